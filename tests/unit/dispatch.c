/* Which worker gets a batch, and how long it is. Time stands still unless a test moves it. */
#include "runtime/workers/dispatch.h"

#include "tests/unit/suites.h"

/* It has been measured at so many nanoseconds an iteration. */
static MrCandidate measured(double nanoseconds) {
    return (MrCandidate){.usual = 1000,
                         .longest = 100000,
                         .filling = 1,
                         .is_active = true,
                         .pace = {.seconds = nanoseconds * 1e-6, .iterations = 1000}};
}

/* Dispatches until it is better to wait. */
static void fill(MrDispatcher dispatcher) {
    int64_t size = 0;
    for (int count = 0; mr_dispatch(&dispatcher, 0, MR_UNLIMITED, &size); count++)
        ck_assert_int_lt(count, 100);
}

START_TEST(a_lone_worker_has_a_few_batches_under_way) {
    MrCandidate idle = {0};
    MrCandidate worker = measured(10);
    worker.copies = _i;
    MrDispatcher dispatcher = {.candidates = (MrCandidate *[]){&idle, &worker, NULL}};
    int64_t size = 0;
    ck_assert_ptr_eq(mr_dispatch(&dispatcher, 0, 300, &size), &worker);
    ck_assert_int_eq(size, 300);
    fill(dispatcher);
    ck_assert_int_eq(worker.batches_out, _i ? 5 : 4);
    ck_assert_int_eq(worker.pace.backlog, _i ? 4300 : 3300);
}
END_TEST

START_TEST(batches_take_equally_long) {
    MrCandidate fast = measured(10);
    MrCandidate slow = measured(40);
    fill((MrDispatcher){.candidates = (MrCandidate *[]){&slow, &fast, NULL}});
    ck_assert_int_eq(fast.pace.backlog, 1000L * MR_MOST_BATCHES);
    ck_assert_int_eq(slow.pace.backlog, 250L * MR_MOST_BATCHES);
}
END_TEST

START_TEST(a_worker_that_would_hold_up_the_output_gets_nothing) {
    MrCandidate fast = measured(10);
    MrCandidate slow = measured(1000);
    fill((MrDispatcher){(MrCandidate *[]){&slow, &fast, NULL}, .has_fixed_batch = true});
    ck_assert_int_eq(fast.batches_out, MR_MOST_BATCHES);
    ck_assert_int_eq(slow.batches_out, 0);
}
END_TEST

START_TEST(a_starved_gpu_does_not_shut_out_a_faster_cpu) {
    MrCandidate gpu = measured(1);
    MrCandidate cpu = measured(10);
    mr_pace_note_reading(&gpu.pace, 40e-6, 1000);
    MrDispatcher dispatcher = {.candidates = (MrCandidate *[]){&gpu, &cpu, NULL}};
    int64_t size = 0;
    ck_assert_ptr_eq(mr_dispatch(&dispatcher, 0, MR_UNLIMITED, &size), &cpu);
    fill(dispatcher);
    ck_assert_int_eq(cpu.pace.backlog, 4 * gpu.pace.backlog);
}
END_TEST

START_TEST(a_gpu_starts_short_and_stays_clear_of_its_watchdog) {
    MrCandidate gpu = {.usual = 1600, .filling = 10, .has_watchdog = true, .is_active = true};
    MrDispatcher dispatcher = {.candidates = (MrCandidate *[]){&gpu, NULL}};
    int64_t size = 0;
    for (int batch = 0; batch < MR_MOST_BATCHES; batch++) {
        mr_dispatch(&dispatcher, batch, MR_UNLIMITED, &size);
        ck_assert_int_eq(size, 100);
        mr_pace_note_launch(&gpu.pace, batch, 1);
        mr_pace_note_launch(&gpu.pace, batch + (_i ? 0.15 : 0.015), -1);
        mr_pace_note_batch(&gpu.pace, size);
        gpu.batches_out--;
    }
    mr_dispatch(&dispatcher, MR_MOST_BATCHES, MR_UNLIMITED, &size);
    ck_assert_int_eq(size, _i ? 33 : 1600); /* 50 ms, if it is far too slow */
}
END_TEST

START_TEST(an_idle_worker_is_measured_again) {
    MrCandidate fast = measured(10);
    MrCandidate slow = measured(1000);
    MrDispatcher dispatcher = {(MrCandidate *[]){&fast, &slow, NULL}, .has_fixed_batch = true};
    fill(dispatcher);
    int64_t size = 0;
    ck_assert_ptr_null(mr_dispatch(&dispatcher, 4, MR_UNLIMITED, &size));
    ck_assert_ptr_eq(mr_dispatch(&dispatcher, 6, MR_UNLIMITED, &size), &slow);
}
END_TEST

START_TEST(overlapping_launches_count_once) {
    MrPace pace = {0};
    const double busy = mr_pace_note_launch(&pace, 1, 1);
    mr_pace_note_launch(&pace, 2, 1);
    mr_pace_note_launch(&pace, 3, -1);
    mr_pace_note_launch(&pace, 5, -1);
    mr_pace_note_batch(&pace, 100);
    ck_assert_double_eq(busy, 0);
    ck_assert_double_eq(pace.seconds, 4);
}
END_TEST

TCase *dispatch_tests(void) {
    TCase *tests = tcase_create("dispatch");
    tcase_add_loop_test(tests, a_lone_worker_has_a_few_batches_under_way, 0, 2);
    tcase_add_test(tests, batches_take_equally_long);
    tcase_add_test(tests, a_worker_that_would_hold_up_the_output_gets_nothing);
    tcase_add_test(tests, a_starved_gpu_does_not_shut_out_a_faster_cpu);
    tcase_add_loop_test(tests, a_gpu_starts_short_and_stays_clear_of_its_watchdog, 0, 2);
    tcase_add_test(tests, an_idle_worker_is_measured_again);
    tcase_add_test(tests, overlapping_launches_count_once);
    return tests;
}
