#include "frontend/lower/definition.h"
#include "frontend/syntax/parse.h"
#include "ir/graph/balance.h"
#include "ir/graph/schedule.h"
#include "ir/transform/share.h"
#include "ir/transform/specialise.h"
#include "tests/unit/suites.h"

#include <string.h>

const IrGraph *test_graph(Arena *arena, const char *statements) {
    const char *text =
        arena_format(arena,
                     "void->void pipeline Top { add FileReader<int>(\"in\"); %s add "
                     "FileWriter<int>(\"out\"); }\n"
                     "int->int filter Scale(int by) { work pop 1 push 1 { push(by * pop()); } }",
                     statements);
    Diagnostics *diagnostics = diagnostics_new(arena, stderr);
    AstModule *syntax = parse_new_module(arena);
    ck_assert(parse_source(arena, diagnostics, "test.str", text, strlen(text), syntax));
    const Definitions *definitions = lower_program(arena, diagnostics, syntax);
    ck_assert_ptr_nonnull(definitions);
    IrGraph *graph = elaborate_program(arena, diagnostics, definitions, (GraphRequest){0});
    ck_assert(graph && ir_specialise(arena, diagnostics, graph, true));
    ck_assert(ir_balance(graph, diagnostics) && ir_schedule(graph, diagnostics));
    ir_share_code(arena, graph);
    return graph;
}

int main(void) {
    Suite *suite = suite_create("millrace");
    suite_add_tcase(suite, arithmetic_tests());
    suite_add_tcase(suite, flow_tests());
    suite_add_tcase(suite, geometry_tests());
    suite_add_tcase(suite, dispatch_tests());
    suite_add_tcase(suite, analysis_tests());
    suite_add_tcase(suite, loop_tests());
    suite_add_tcase(suite, mapping_tests());
    suite_add_tcase(suite, overlap_tests());
    suite_add_tcase(suite, sound_tests());
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_NORMAL);
    const int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed != 0;
}
