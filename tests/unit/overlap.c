/* Occupancy and overlap on an H100: 132 units, each of 64 warps, 65,536 registers and 228 KB. */
#include "mapper/profile/profile.h"
#include "runtime/drivers/nvidia.h"
#include "tests/unit/suites.h"

enum { UNITS = 132 };

static Profile h100(void) {
    g_autoptr(Arena) arena = arena_new();
    Profile profile;
    ck_assert(mapper_read_profile(arena, "nvidia-h100", &profile, stderr));
    return profile;
}

/* The groups are those that cuda_occupancy.h of CUDA 13.0 gives for compute capability 9.0. */
static const struct {
    int32_t size, registers, bytes, groups;
    const char *limit;
} occupancies[] = {
    {32, 16, 0, 32, "work-items"}, /* no more than 32 groups */
    {256, 30, 0, 8, "work-items"}, /* 2,048 work-items */
    {256, 37, 0, 6, "registers"},  /* 37 count as 40 */
    {256, 65, 0, 3, "registers"},  /* 72: seven warps in each of four files */
    {96, 44, 0, 13, "registers"},  /* 40 warps, although the sum has room for 42 */
    {1024, 58, 0, 1, "registers"},
    {128, 30, 23600, 9, "local memory"}, /* each group takes 1 KB more */
    {64, 30, 47200, 4, "local memory"},
};

START_TEST(residents_follow_the_occupancy_calculator) {
    const Profile profile = h100();
    const Footprint kernel = {1, occupancies[_i].size, occupancies[_i].registers,
                              .local_bytes = occupancies[_i].bytes};
    const Residents residents = mapper_residents(&profile.model, &kernel, NULL, 0);
    ck_assert_int_eq(residents.groups, occupancies[_i].groups);
    ck_assert_str_eq(residents.limit, occupancies[_i].limit);
}
END_TEST

/* What cuda_occupancy.h gives for groups of one warp, of eight, and of 30 KB. */
static const struct {
    int32_t architecture, small, large, with_memory;
} architectures[] = {{75, 16, 4, 2}, {80, 32, 8, 5},  {86, 16, 6, 3}, {87, 16, 6, 5},
                     {89, 24, 6, 3}, {103, 32, 8, 7}, {110, 24, 6, 7}};

START_TEST(each_architecture_has_its_own_limits) {
    MrDeviceModel model = {.kind = MR_DEVICE_GPU, .warp_width = 32};
    mr_add_nvidia_figures(&model, architectures[_i].architecture);
    const Footprint kernels[] = {
        {1, 32, .registers = 16}, {1, 256, .registers = 16}, {1, 32, 16, .local_bytes = 30 << 10}};
    const int32_t wanted[] = {architectures[_i].small, architectures[_i].large,
                              architectures[_i].with_memory};
    for (size_t i = 0; i < G_N_ELEMENTS(kernels); i++)
        ck_assert_int_eq(mapper_residents(&model, &kernels[i], NULL, 0).groups, wanted[i]);
}
END_TEST

START_TEST(a_known_card_takes_its_shipped_profile) {
    g_autoptr(Arena) arena = arena_new();
    const MrDeviceModel card = {"NVIDIA H100 PCIe",   MR_DEVICE_GPU,
                                .compute_units = 114, .local_memory_bytes = 49152,
                                .warp_width = 32,     .max_work_group_size = 1024};
    const Profile profile = mapper_profile_of(arena, &card);
    ck_assert_int_eq(profile.model.transfer_gb_per_second, h100().model.transfer_gb_per_second);
    ck_assert_int_eq(profile.model.compute_units, 114);
}
END_TEST

/* Groups of 256 work-items and 32 registers fit eight to a unit. Times are of one wave each. */
static const struct {
    Footprint first, second;
    Overlap wanted;
} pairs[] = {
    /* Each takes half the places, and a third of the throughput. */
    {{4L * UNITS, 256, 32, 0, 100, 0.3},
     {4L * UNITS, 256, 32, 0, 100, 0.3},
     {OVERLAP_FULL, {1, 1}, 100}},
    /* Together they ask for 1.5 times the throughput. */
    {{4L * UNITS, 256, 32, 0, 100, 0.75},
     {4L * UNITS, 256, 32, 0, 100, 0.75},
     {OVERLAP_FULL, {1.5, 1.5}, 150}},
    /* The first fills every place. */
    {{8L * UNITS, 256, 32, 0, 100, 0.3},
     {UNITS, 256, 32, 0, 100, 0.1},
     {OVERLAP_NONE, {1, 1}, 200}},
    /* Its second wave leaves half of them. */
    {{12L * UNITS, 256, 32, 0, 200, 0.3},
     {4L * UNITS, 256, 32, 0, 100, 0.2},
     {OVERLAP_PARTIAL, {1, 1}, 200}},
    /* Two places are left for four groups, so the second is half done when the first ends. */
    {{6L * UNITS, 256, 32, 0, 100, 0.3},
     {4L * UNITS, 256, 32, 0, 100, 0.2},
     {OVERLAP_PARTIAL, {1, 1.5}, 150}},
    /* Half the work-items, but at 64 registers all of those. */
    {{4L * UNITS, 256, 64, 0, 100, 0.3},
     {UNITS, 256, 32, 0, 100, 0.1},
     {OVERLAP_NONE, {1, 1}, 200}},
    /* Four groups of 49 KB leave 32 KB: room for one of 30 KB, and none of 32. */
    {{4L * UNITS, 64, 32, 48 << 10, 100, 0.3},
     {UNITS, 64, 32, 30 << 10, 100, 0.1},
     {OVERLAP_FULL, {1, 1}, 100}},
    {{4L * UNITS, 64, 32, 48 << 10, 100, 0.3},
     {UNITS, 64, 32, 32 << 10, 100, 0.1},
     {OVERLAP_NONE, {1, 1}, 200}},
};

START_TEST(the_second_kernel_gets_what_is_left) {
    const Profile profile = h100();
    const Overlap overlap = mapper_estimate_overlap(&profile, &pairs[_i].first, &pairs[_i].second);
    ck_assert_int_eq(overlap.kind, pairs[_i].wanted.kind);
    ck_assert_double_eq_tol(overlap.slowdowns[0], pairs[_i].wanted.slowdowns[0], 1e-9);
    ck_assert_double_eq_tol(overlap.slowdowns[1], pairs[_i].wanted.slowdowns[1], 1e-9);
    ck_assert_double_eq_tol(overlap.nanoseconds, pairs[_i].wanted.nanoseconds, 1e-9);
}
END_TEST

START_TEST(a_driver_that_runs_one_kernel_overlaps_none) {
    Profile profile = h100();
    profile.device[FIGURE_CONCURRENT_KERNELS] = 1;
    ck_assert_int_eq(mapper_estimate_overlap(&profile, &pairs->first, &pairs->second).kind,
                     OVERLAP_NONE);
}
END_TEST

TCase *overlap_tests(void) {
    TCase *tests = tcase_create("overlap");
    tcase_add_loop_test(tests, residents_follow_the_occupancy_calculator, 0,
                        G_N_ELEMENTS(occupancies));
    tcase_add_loop_test(tests, the_second_kernel_gets_what_is_left, 0, G_N_ELEMENTS(pairs));
    tcase_add_loop_test(tests, each_architecture_has_its_own_limits, 0,
                        G_N_ELEMENTS(architectures));
    tcase_add_test(tests, a_known_card_takes_its_shipped_profile);
    tcase_add_test(tests, a_driver_that_runs_one_kernel_overlaps_none);
    return tests;
}
