/* What specialisation proves of a filter, and what it must not claim. */
#include "ir/graph/verify.h"
#include "ir/linear/linear.h"
#include "ir/linear/sums.h"
#include "tests/unit/suites.h"

static const IrFilter *analyse(Arena *arena, const char *work) {
    const char *text = "add int->int filter { int a = 3; int[4] t; work pop 2 push 1 { int x = "
                       "pop(); pop(); %s } }";
    return ir_graph_node(test_graph(arena, arena_format(arena, text, work)), 1)->filter;
}

static const struct {
    const char *work;
    IrState state;
    bool prints, may_fault, only_moves;
} cases[] = {
    {"push(x * a + t[1]);", IR_STATE_NONE, false, false, false},
    {"a = x; push(a);", IR_STATE_NONE, false, false, true},
    {"if (x > 0) a = 1; else a = 2; push(a);", IR_STATE_NONE, false, false, false},
    {"for (int i = 0; i < 4; i++) t[i] = x; push(t[x & 3]);", IR_STATE_NONE, false, false, true},
    {"if (a == 4) { t[0]++; println(x); } push(t[0]);", IR_STATE_NONE, false, false, true},
    {"if (x > 0) a = 1; push(a);", IR_STATE_RECURRENCE, false, false, false},
    {"for (int i = 0; i < 3; i++) t[i] = x; push(t[x & 3]);", IR_STATE_RECURRENCE, false, false,
     false},
    {"t[x & 3] = 1; push(t[0]);", IR_STATE_RECURRENCE, false, false, false},
    {"while (x > 0) { a = x; x--; } push(a);", IR_STATE_RECURRENCE, false, true, false},
    {"push(a); a = (a + 1) % 7;", IR_STATE_COUNTER, false, false, false},
    {"println(x); push(1);", IR_STATE_NONE, true, false, true},
    {"push((x + t[x & 3]) / ((x & 1) + 1));", IR_STATE_NONE, false, false, false},
    {"push(t[x & 7]);", IR_STATE_NONE, false, true, false},
    {"push(t[x % 4]);", IR_STATE_NONE, false, true, false},
    {"push(1 / x);", IR_STATE_NONE, false, true, false},
};

START_TEST(filters_are_classified) {
    g_autoptr(Arena) arena = arena_new();
    const IrFilter *filter = analyse(arena, cases[_i].work);
    ck_assert_int_eq(filter->state, cases[_i].state);
    ck_assert_int_eq(filter->prints, cases[_i].prints);
    ck_assert_int_eq(filter->may_fault, cases[_i].may_fault);
    ck_assert_int_eq(filter->sources != NULL, cases[_i].only_moves);
}
END_TEST

START_TEST(a_permutation_is_traced) {
    g_autoptr(Arena) arena = arena_new();
    const IrGraph *graph = test_graph(arena, "add int->int filter { work pop 2 push 3 { int x = "
                                             "pop(); push(pop()); push(7); push(x); } }");
    const IrSource *sources = ir_graph_node(graph, 1)->filter->sources;
    ck_assert_ptr_nonnull(sources);
    ck_assert(sources[0].offset == 1 && sources[1].offset == -1 && sources[1].constant.i == 7 &&
              sources[2].offset == 0);
}
END_TEST

START_TEST(instances_share_code) {
    g_autoptr(Arena) arena = arena_new();
    const IrGraph *graph = test_graph(arena, "add Scale(2); add Scale(3); add Scale(2);");
    const IrFilter *filters[] = {ir_graph_node(graph, 1)->filter, ir_graph_node(graph, 2)->filter,
                                 ir_graph_node(graph, 3)->filter};
    ck_assert_ptr_eq(filters[0]->code, filters[1]->code);
    ck_assert_ptr_ne(filters[0]->tables->pdata[0], filters[1]->tables->pdata[0]);
    ck_assert_ptr_eq(filters[0]->tables->pdata[0], filters[2]->tables->pdata[0]);
}
END_TEST

START_TEST(the_verifier_checks_replaced_filters) {
    g_autoptr(Arena) arena = arena_new();
    const IrGraph *graph = test_graph(arena, "add Scale(2); add Scale(3);");
    IrNode *node = ir_graph_node(graph, 2);
    ck_assert_ptr_null(ir_verify_graph(graph));
    node->repetitions++;
    ck_assert_pstr_eq(ir_verify_graph(graph), "the schedule does not balance");
    node->repetitions--;

    node->filter = ir_linear_filter(arena, "written", ir_new_linear(arena, IR_FLOAT, 2, 1, 1));
    ck_assert_pstr_eq(ir_verify_graph(graph), "a channel's rates are not those of its filters");
    ir_graph_update_rates(node);
    ir_graph_node(graph, 3)->repetitions *= 2;
    ck_assert_ptr_null(ir_verify_graph(graph));

    IrBody *work = &node->filter->code->bodies[MR_WORK];
    work->output = ir_array(arena, "out", IR_WORD, IR_REFERENCE, 1);
    ck_assert_pstr_eq(ir_verify_graph(graph), "a body's tapes do not match its rates");
    ir_assign(arena, &work->block, work->input, ir_int(arena, 0), ir_int(arena, 0));
    ck_assert_pstr_eq(ir_verify_graph(graph), "a constant is assigned");
}
END_TEST

TCase *analysis_tests(void) {
    TCase *tests = tcase_create("analysis");
    tcase_add_loop_test(tests, filters_are_classified, 0, G_N_ELEMENTS(cases));
    tcase_add_test(tests, a_permutation_is_traced);
    tcase_add_test(tests, instances_share_code);
    tcase_add_test(tests, the_verifier_checks_replaced_filters);
    return tests;
}
