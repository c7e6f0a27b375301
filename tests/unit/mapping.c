/* Regions, and what fusion leaves of a partition. */
#include "mapper/profile/profile.h"
#include "tests/unit/suites.h"

#define SUM "add int->int filter { int sum; work pop 1 push 1 { sum += pop(); push(sum); } }"
#define FIR                                                                                        \
    "add int->float filter { work pop 1 push 1 { push(pop()); } }"                                 \
    "add float->int filter { work pop 1 peek 64 push 1 { float sum; for (int i = 0; i < 64; i++) " \
    "sum += peek(i); push((int)sum); pop(); } }"

/* The partition of the first node after the reader. */
static const Partition *map(Arena *arena, const char *statements, int optimisation) {
    const IrGraph *graph = test_graph(arena, statements);
    Profile profile;
    ck_assert(mapper_read_profile(arena, "generic-cpu", &profile, stderr));
    const Plan *plan =
        mapper_plan(arena, graph, mapper_find_regions(arena, graph, (RegionOptions){0}), &profile,
                    (MapperOptions){.optimisation = optimisation}, NULL);
    ck_assert_ptr_null(mapper_verify(graph, plan));
    return plan->partition_of[1];
}

START_TEST(branches_at_one_depth_share_a_region) {
    g_autoptr(Arena) arena = arena_new();
    const IrGraph *graph =
        test_graph(arena, "add splitjoin { split duplicate; for (int i = 0; i < 2; i++) add "
                          "pipeline { add Scale(2); " SUM " add Scale(3); } join roundrobin; }");
    const Regions *regions = mapper_find_regions(arena, graph, (RegionOptions){0});
    ck_assert_int_eq(regions->list->len, 3);
    const int expected[] = {0, 0, 1, 2, 0, 1, 2, 2};
    for (int id = 1; id <= 8; id++)
        ck_assert_int_eq(regions->placements[id].region->id, expected[id - 1]);
}
END_TEST

START_TEST(kernels_wait_for_a_prework_to_pass) {
    g_autoptr(Arena) arena = arena_new();
    const IrGraph *graph =
        test_graph(arena, "add int->int filter { prework push 5 { for (int i = 0; i < 5; i++) "
                          "push(0); } work pop 1 push 1 { push(pop()); } } add Scale(2);");
    ck_assert_int_eq(mapper_find_regions(arena, graph, (RegionOptions){0})
                         ->placements[1]
                         .region->first_iteration,
                     5);
}
END_TEST

START_TEST(routing_and_dropped_firings_cost_nothing) {
    g_autoptr(Arena) arena = arena_new();
    const Partition *partition =
        map(arena,
            "add Scale(2); add splitjoin { split roundrobin; add Identity<int>; add Identity<int>; "
            "join roundrobin(2); }"
            "add int->int filter { work pop 4 push 1 { push(pop()); pop(); pop(); pop(); } }",
            2);
    ck_assert_int_eq(partition->stages->len, 1);
    ck_assert_int_eq(((const Stage *)partition->stages->pdata[0])->output.count, 1);
    ck_assert(partition->adjacent);
}
END_TEST

START_TEST(buffers_share_slots_by_lifetime) {
    g_autoptr(Arena) arena = arena_new();
    ck_assert_int_eq(map(arena, "for (int i = 0; i < 20; i++) add Scale(3);", 2)->slots, 2);
}
END_TEST

START_TEST(a_window_is_kept_and_jammed) {
    g_autoptr(Arena) arena = arena_new();
    const Partition *partition = map(arena, FIR, _i);
    ck_assert(!partition->adjacent);
    ck_assert_int_eq(((const Stage *)partition->stages->pdata[0])->output.kept, 63);
    ck_assert_int_eq(((const Stage *)partition->stages->pdata[1])->jam, _i == 2 ? 8 : 1);
}
END_TEST

TCase *mapping_tests(void) {
    TCase *tests = tcase_create("mapping");
    tcase_add_test(tests, branches_at_one_depth_share_a_region);
    tcase_add_test(tests, kernels_wait_for_a_prework_to_pass);
    tcase_add_test(tests, routing_and_dropped_firings_cost_nothing);
    tcase_add_test(tests, buffers_share_slots_by_lifetime);
    tcase_add_loop_test(tests, a_window_is_kept_and_jammed, 1, 3);
    return tests;
}
