#include "tuner/search/testbed.h"

#include "mapper/cost/cost.h"
#include "runtime/base/support.h"
#include "tuner/base/statistics.h"

enum {
    MOST_ROUNDS = 12,
    SCREENED_SHARE = 3,    /* one part in so many of the workload times a new candidate, */
    SCREENED_BATCHES = 24, /* or this many of the default's batches, if that is more */
    MOST_INPUT_SCALARS = 64 << 20,
    MOST_CHECKED_SCALARS = 8 << 20,
    CHECKED_BATCHES = 9, /* of the default's: more than two of any candidate's */
    SHORT_BATCHES = 3,
    FIRST_SCALARS = 1 << 16,
    FIRST_INT_LIMIT = 256,
    TIME_LIMIT_FACTOR = 5, /* times what the default took, before a candidate counts as hanging */
    LONGEST_DEFAULT = 600, /* seconds */
};

static const double interpreted_share = 0.005; /* of the search's time, for one run */
static const double timed_seconds = 0.15;
static const double metered_seconds = 1; /* many updates of a counter */

bool testbed_must_stop(const Testbed *testbed) {
    return child_is_interrupted() || mr_seconds() > testbed->deadline;
}

static bool wants_energy(const Testbed *testbed) {
    return testbed->subject->mapping.objective == OBJECTIVE_ENERGY;
}

static bool build(Testbed *testbed, Candidate *candidate) {
    g_autoptr(Arena) scratch = arena_new();
    Plan *plan = tuner_plan(scratch, testbed->subject, &candidate->tuning);
    Build alone = *testbed->subject->build;
    alone.plans = arena_list(scratch);
    if (!plan->is_host)
        g_ptr_array_add(alone.plans, testbed->subject->build->plans->pdata[0]);
    g_ptr_array_add(alone.plans, plan);
    candidate->executable = arena_format(testbed->arena, "%s/candidate-%d", testbed->job->folder,
                                         testbed->executables++);
    return testbed->job->build(testbed->job->context, &alone, candidate->executable);
}

static Trial run(const Testbed *testbed, const Candidate *candidate, int64_t iterations,
                 const char *label, double seconds) {
    Trial trial = workload_run(&testbed->workload,
                               (RunRequest){candidate->executable, testbed->job->device, iterations,
                                            label ? testbed->checked_batch : 0, label, seconds});
    if (trial.child.end == CHILD_SUCCEEDED && candidate->needs_device && !trial.used_device)
        trial.child = (ChildResult){CHILD_FAILED, "its kernels do not build or fit"};
    return trial;
}

/* Lengthens the run until it can be timed. Sets `trial` to the last, which may have failed. */
static bool grow(Testbed *testbed, const Candidate *baseline, double target, Trial *trial) {
    Workload *workload = &testbed->workload;
    const int64_t scalars = workload_scalars(workload, MR_READER);
    const int64_t most = scalars ? mr_max(1, MOST_INPUT_SCALARS / scalars) : INT64_C(1) << 40;
    int64_t iterations = scalars ? mr_max(1, FIRST_SCALARS / scalars) : 1;
    for (;;) {
        if (!workload_resize(workload, iterations))
            return false;
        const double start = mr_seconds();
        *trial = run(testbed, baseline, iterations, NULL, LONGEST_DEFAULT);
        testbed->run_seconds = mr_seconds() - start;
        testbed->build_seconds = fmax(testbed->build_seconds, testbed->run_seconds);
        if (trial->child.end != CHILD_SUCCEEDED || iterations == most ||
            trial->seconds > target * 0.7)
            return true;
        iterations =
            mr_min(most, (int64_t)ceil((double)iterations * fmin(32, target / trial->seconds)));
    }
}

/* Programs may index with their ints or take them for bits, and may fault where a file repeats. */
static bool find_workload(Testbed *testbed, const Candidate *baseline, Trial *trial) {
    Workload *workload = &testbed->workload;
    const double target =
        fmin(wants_energy(testbed) ? metered_seconds : timed_seconds, testbed->job->seconds / 60);
    workload->int_limit = FIRST_INT_LIMIT;
    workload->repeats = true;
    if (!grow(testbed, baseline, target, trial))
        return false;
    if (trial->child.end == CHILD_FAILED && workload_scalars(workload, MR_READER)) {
        workload->int_limit = 2;
        workload->repeats = false;
        if (!grow(testbed, baseline, target, trial))
            return false;
    }
    if (trial->child.end == CHILD_SUCCEEDED || trial->child.end == CHILD_INTERRUPTED)
        return trial->child.end == CHILD_SUCCEEDED;
    if (codegen_natives_source(testbed->arena, workload->graph))
        mr_note("the tuner runs the program in a temporary folder, where a native function finds "
                "no file by a relative path");
    if (workload_is_seeded(workload))
        return mr_error("the program does not run on seeded data; give --tune a real file with "
                        "--input\nOn that data, %s",
                        trial->child.problem);
    return mr_error("the program cannot be tuned, because %s", trial->child.problem);
}

/* The interpreter is far slower than a plan, and may run many times. Where it has no time for
 * several of the default's batches, candidates are checked on shorter ones. */
static bool run_interpreter(Testbed *testbed, const Candidate *baseline) {
    const Workload *workload = &testbed->workload;
    const Interpreter *interpreter = testbed->job->interpreter;
    int64_t first = 0;
    FOR_EACH (const Region, region, testbed->subject->build->regions->list)
        first = mr_max(first, region->first_iteration);
    const double affordable = interpreted_share * testbed->job->seconds * 1e9 /
                              fmax(interpreter->program.plans->nanoseconds, 1);
    const int64_t wanted = mr_min(workload->iterations, CHECKED_BATCHES * baseline->batch);
    const int64_t most =
        mr_min((int64_t)affordable,
               MOST_CHECKED_SCALARS / mr_max(1, workload_scalars(workload, MR_WRITER)));
    testbed->checked_iterations = mr_min(wanted, first + mr_max(most, SHORT_BATCHES));
    if (testbed->checked_iterations < mr_min(wanted, SHORT_BATCHES * baseline->batch))
        testbed->checked_batch = mr_divide_up(testbed->checked_iterations, SHORT_BATCHES);
    Reference *reference = &testbed->reference;
    *reference = (Reference){workload_outputs(workload), interpreter,
                             workload_arguments(workload, testbed->checked_iterations), "/dev/null",
                             .runs_in_folder = true};
    reference_start(reference);
    if (reference->status == 0 || child_is_interrupted())
        return !child_is_interrupted();
    outputs_show_messages(&reference->outputs, reference_label);
    return mr_error("the program cannot be tuned, because it fails in the interpreter");
}

bool testbed_open(Testbed *testbed, Candidate *baseline) {
    Trial trial = {0};
    if (!build(testbed, baseline) || !find_workload(testbed, baseline, &trial))
        return false;
    baseline->batch = testbed->usual_batch = trial.batch;
    testbed->measures_joules =
        wants_energy(testbed) && !isnan(trial.joules) && trial.seconds > metered_seconds / 2;
    if (wants_energy(testbed))
        mr_note("candidates are judged by %s",
                testbed->measures_joules
                    ? "measured joules"
                    : arena_format(testbed->arena,
                                   "their busy times and the device's power (%s), since no counter "
                                   "measured it for half a second",
                                   mapper_power_source_name(testbed->subject->own->power)));
    return run_interpreter(testbed, baseline);
}

static double time_limit(const Testbed *testbed, double usual) {
    return fmin(TIME_LIMIT_FACTOR * (usual + 0.5), testbed->deadline - mr_seconds());
}

const char *testbed_prepare(Testbed *testbed, Candidate *candidate) {
    if (!build(testbed, candidate))
        return "it does not compile";
    const Trial trial = run(testbed, candidate, testbed->checked_iterations, "candidate",
                            time_limit(testbed, testbed->build_seconds));
    if (trial.child.end != CHILD_SUCCEEDED)
        return trial.child.problem;
    const char *difference = reference_compare_run(&testbed->reference, "candidate");
    return difference ? arena_format(testbed->arena, "its output is wrong: %s", difference) : NULL;
}

static double cost_of(const Testbed *testbed, Trial trial) {
    const Profile *profile = testbed->subject->own;
    if (!wants_energy(testbed))
        return trial.seconds;
    return testbed->measures_joules
               ? trial.joules
               : cost_in_joules(profile, trial.seconds * 1e9,
                                fmin(1, trial.kernel_seconds / trial.seconds)) +
                     trial.host_seconds * profile->host[FIGURE_CORE_WATTS];
}

typedef struct {
    int rounds, most_lost;
    int64_t iterations;
    double least_gain;
    double hopeless; /* a gain in the first round that ends the comparison */
} Contest;

static Comparison compare(const Testbed *testbed, Candidate *candidate, const Candidate *reference,
                          Contest contest) {
    const Candidate *const sides[] = {candidate, reference};
    double gains[MOST_ROUNDS];
    int rounds = 0;
    int lost = 0;
    do {
        double costs[2];
        for (int turn = 0; turn < 2; turn++) {
            const int side = (turn + rounds) % 2;
            const Trial trial = run(testbed, sides[side], contest.iterations, NULL,
                                    time_limit(testbed, testbed->run_seconds));
            if (trial.child.end != CHILD_SUCCEEDED)
                return (Comparison){.problem =
                                        side ? "its rival did not run" : trial.child.problem};
            costs[side] = cost_of(testbed, trial);
            candidate->batch = side ? candidate->batch : trial.batch;
        }
        gains[rounds] = costs[0] > 0 && costs[1] > 0 ? costs[1] / costs[0] : 1;
        lost += rounds == 0 && gains[0] < contest.hopeless ? contest.rounds : gains[rounds] <= 1;
    } while (++rounds < contest.rounds && lost <= contest.most_lost);
    const double gain = tuner_median(gains, rounds);
    return (Comparison){gain, .is_better = lost <= contest.most_lost && gain >= contest.least_gain};
}

/* An energy counter needs the whole workload. */
Comparison testbed_compare(const Testbed *testbed, Candidate *candidate,
                           const Candidate *reference) {
    const int64_t whole = testbed->workload.iterations;
    const int64_t part = mr_max(whole / SCREENED_SHARE, SCREENED_BATCHES * testbed->usual_batch);
    return compare(
        testbed, candidate, reference,
        (Contest){10, 2, testbed->measures_joules ? whole : mr_min(whole, part), 1.03, 0.75});
}

/* A smaller gain may be a loss on another input, or on another day. */
Comparison testbed_confirm(const Testbed *testbed, Candidate *candidate,
                           const Candidate *reference) {
    return compare(testbed, candidate, reference,
                   (Contest){MOST_ROUNDS, 2, testbed->workload.iterations, 1.06, .hopeless = 0});
}

double testbed_confirming_seconds(const Testbed *testbed) {
    return 2 * MOST_ROUNDS * testbed->run_seconds;
}
