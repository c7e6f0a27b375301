/* Positions on a channel, and the schedule made from them. */
#include "tests/unit/suites.h"

static const MrFlow flows[] = {
    {.steady = {3, 2, 5}, .first = {3, 2, 5}},
    {.steady = {1, 4, 4}, .first = {7, 0, 9}, .enqueued = 2},
    {.steady = {2, 1, 3}, .first = {0, 6, 6}},
};

START_TEST(counts_invert_each_other) {
    const MrFlow *flow = &flows[_i];
    for (int64_t fired = 0; fired < 40; fired++) {
        const int64_t scalars = mr_flow_produced(flow, fired);
        const int64_t allowed = mr_flow_firings_allowed(flow, fired);
        ck_assert_int_le(mr_flow_needed(flow, allowed), scalars);
        ck_assert_int_gt(mr_flow_needed(flow, allowed + 1), scalars);
        ck_assert_int_eq(mr_flow_firings_to_produce(flow, scalars + 1),
                         fired == 0 && flow->first.push == 0 ? 2 : fired + 1);
    }
}
END_TEST

START_TEST(positions_pass_32_bits) {
    ck_assert_int_eq(mr_flow_produced(&flows[0], 1LL << 40), 3LL << 40);
    ck_assert_int_eq(mr_flow_writer_of(&flows[0], -1), -1);
}
END_TEST

START_TEST(the_schedule_is_minimal) {
    g_autoptr(Arena) arena = arena_new();
    const IrGraph *graph = test_graph(
        arena,
        "add int->int filter { work pop 2 peek 5 push 3 { push(pop()); push(pop()); push(0); } }"
        "add int->int filter { prework pop 4 { pop(); pop(); pop(); pop(); } work pop 2 push 1 { "
        "push(pop() + pop()); } }");
    const int64_t repetitions[] = {4, 2, 3, 3};
    const int64_t startup[] = {7, 2, 1, 0};
    for (int id = 0; id < 4; id++) {
        ck_assert_int_eq(ir_graph_node(graph, id)->repetitions, repetitions[id]);
        ck_assert_int_eq(ir_graph_node(graph, id)->startup, startup[id]);
    }
}
END_TEST

TCase *flow_tests(void) {
    TCase *tests = tcase_create("flow");
    tcase_add_loop_test(tests, counts_invert_each_other, 0, G_N_ELEMENTS(flows));
    tcase_add_test(tests, positions_pass_32_bits);
    tcase_add_test(tests, the_schedule_is_minimal);
    return tests;
}
