/* Which loops become tables, and which may be shared among work-items. */
#include "ir/analysis/parallel_loops.h"
#include "ir/transform/tabulate.h"
#include "tests/unit/suites.h"

#define EACH "for (int i = 0; i < 8; i++) "
#define OUT EACH "push(a[i] + peek(i) * peek(7 - i));"

/* `sections` has an S for each shared loop and a 1 for what one work-item runs. */
static const struct {
    const char *work, *sections;
} cases[] = {
    {EACH "push(peek(i) * 2);", "S"},
    {EACH "a[i] = peek(i);" EACH "push(a[i] * 2);", "S"},
    {EACH "a[i] = peek(i);" EACH "push(a[7 - i] * 2);", "SS"},
    {"int w = 1;" EACH "{ push(peek(i) * w); w = w * w + 2; }", "S"},
    {"int k = 0;" EACH "{ a[k] = peek(i); k = (k + 3) % 8; }" OUT, "SS"},
    {"int g = peek(0);" EACH "push(peek(i) * g);", "1S"},
    {"int t;" EACH "{ if (peek(i) > 0) t = 1; else t = 2; push(t * peek(i)); }", "S"},
    {EACH "{ int s; for (int j = i; j < 8; j++) s += peek(j); push(s); }", "S"},
    /* Near misses. */
    {"int w = peek(0);" EACH "{ push(peek(i) * w); w = w * w + 2; }", ""},
    {"int t;" EACH "{ if (peek(i) > 0) t = 1; push(t * peek(i)); }", ""},
    {"int t;" EACH "{ t = peek(i); a[i] = t; }" EACH "push(t * t * t + a[i] * peek(i));", "1S"},
    {EACH "{ a[i] = peek(i); push(a[i / 2] * 2); }", ""},
    {EACH "{ a[i / 2] = peek(i); push(peek(i) * a[i / 2]); }", ""},
    {EACH "{ a[peek(i) & 7] = i; push(a[i] * 2); }", ""},
    {EACH "{ a[i] = peek(i); push(2 * a[peek(i) & 7]); }", ""},
};

START_TEST(only_independent_trips_are_shared) {
    g_autoptr(Arena) arena = arena_new();
    const IrGraph *graph = test_graph(
        arena, arena_format(arena, "add int->int filter { work pop 8 push 8 { int[8] a; %s %s } }",
                            cases[_i].work, EACH "pop();"));
    ir_tabulate(arena, graph);
    const IrSections *sections =
        ir_find_sections(arena, ir_graph_node(graph, 1)->filter->code->bodies[MR_WORK]);
    g_autoptr(GString) found = g_string_new(NULL);
    for (guint i = 0; sections && i < sections->list->len; i++)
        g_string_append_c(found,
                          ((const IrSection *)sections->list->pdata[i])->counter ? 'S' : '1');
    ck_assert_str_eq(found->str, cases[_i].sections);
}
END_TEST

TCase *loop_tests(void) {
    TCase *tests = tcase_create("loops");
    tcase_add_loop_test(tests, only_independent_trips_are_shared, 0, G_N_ELEMENTS(cases));
    return tests;
}
