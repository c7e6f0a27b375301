/* How a launch is spread over work-groups, and which positions it touches. */
#include "runtime/launch/geometry.h"

#include "tests/unit/suites.h"

/* The example of geometry.h. */
static const MrPartition example = {.scale = 1,
                                    .span = 1,
                                    .lanes = 4,
                                    .step = 8,
                                    .warm_steps = 2,
                                    .shortest_segment = 5,
                                    .share = 1,
                                    .alignment = 1,
                                    .residents = 1};
static const MrLaunchTarget two_cores = {2, 1, .is_gpu = false};

START_TEST(the_example_holds) {
    const MrGeometry geometry = mr_geometry_of(&example, two_cores, 1000);
    ck_assert_int_eq(geometry.groups, 6);
    ck_assert_int_eq(geometry.steps, 6);
    const MrPort input = {.rate = 3, .origin = 7};
    const MrRange reach = mr_port_reach(&example, two_cores, &input, (MrRange){100, 1100});
    ck_assert_int_eq(reach.begin, 7 + 3 * (100 - 16));
    ck_assert_int_eq(reach.end, 7 + 3 * (100 + 1152));
    const MrPort output = {.is_output = true, .rate = 1};
    const MrRange on_gpu = mr_port_reach(&example, (MrLaunchTarget){2, 1, .is_gpu = true}, &output,
                                         (MrRange){0, 1000});
    ck_assert_int_eq(on_gpu.begin, 0);
    ck_assert_int_eq(on_gpu.end, 1024);
}
END_TEST

START_TEST(the_least_batch_fills_the_units) {
    ck_assert_int_eq(mr_least_batch(&example, two_cores, false), 64);
    ck_assert_int_eq(mr_least_batch(&example, two_cores, true), 320);
    ck_assert_int_eq(mr_geometry_of(&example, two_cores, 64).groups, 2);
    ck_assert_int_eq(mr_geometry_of(&example, two_cores, 320).steps, 5);
}
END_TEST

START_TEST(large_work_groups_are_few) {
    MrPartition large = example;
    large.arena_length = 8 << 20;
    ck_assert_int_eq(
        mr_geometry_of(&large, (MrLaunchTarget){64, 1, .is_gpu = false}, 1 << 20).groups, 2);
}
END_TEST

/* A launch that left its margins would write over a neighbouring channel. */
START_TEST(a_launch_covers_its_range_and_keeps_within_its_margins) {
    g_autoptr(GRand) random = g_rand_new_with_seed(12);
    for (int trial = 0; trial < 5000; trial++) {
        MrPartition partition = {.scale = 1, .span = 1};
        *(trial % 2 ? &partition.scale : &partition.span) = g_rand_int_range(random, 1, 9);
        partition.lead = g_rand_int_range(random, 0, 20);
        partition.lanes = 1 << g_rand_int_range(random, 0, 5);
        partition.step = g_rand_int_range(random, 1, 17);
        partition.warm_steps = g_rand_int_range(random, 0, 4);
        partition.shortest_segment = g_rand_int_range(random, 1, 65);
        partition.alignment = g_rand_int_range(random, 1, 5);
        partition.residents = g_rand_int_range(random, 1, 4);
        const MrLaunchTarget target = {g_rand_int_range(random, 1, 33), 1, trial % 3 == 0,
                                       trial % 4 == 1};
        const MrPort port = {.rate = (int32_t)partition.span * g_rand_int_range(random, 1, 5)};
        const int64_t longest = 1 << g_rand_int_range(random, 0, 18);
        const int64_t length = g_rand_int_range(random, 1, (int32_t)longest + 1);
        const MrRange range = {1LL << 33, (1LL << 33) + length};

        const MrGeometry geometry = mr_geometry_of(&partition, target, length);
        const int64_t per_group = geometry.steps * partition.step * partition.lanes;
        const int64_t begin = mr_port_position(&partition, target, &port, range.begin);
        const int64_t end = mr_port_position(&partition, target, &port, range.end);
        const MrRange reach = mr_port_reach(&partition, target, &port, range);
        const int64_t margin = mr_port_margin(&partition, target, &port, longest);
        ck_assert_int_eq(geometry.steps % partition.alignment, 0);
        ck_assert_int_eq(geometry.groups, mr_divide_up(geometry.iterations, per_group));
        ck_assert(reach.begin <= begin && begin - reach.begin <= margin);
        ck_assert(reach.end >= end && reach.end - end <= margin);
    }
}
END_TEST

TCase *geometry_tests(void) {
    TCase *tests = tcase_create("geometry");
    tcase_add_test(tests, the_example_holds);
    tcase_add_test(tests, the_least_batch_fills_the_units);
    tcase_add_test(tests, large_work_groups_are_few);
    tcase_add_test(tests, a_launch_covers_its_range_and_keeps_within_its_margins);
    return tests;
}
