#include "tuner/search/contest.h"

#include "mapper/cost/cost.h"
#include "runtime/base/support.h"
#include "tuner/base/statistics.h"

enum {
    ROUNDS = 8,
    MOST_LOSSES = 1,
    MOST_INPUT_SCALARS = 64 << 20,
    MOST_CHECKED_SCALARS = 32 << 20,
    CHECKED_BATCHES = 9, /* of the default's: more than two of any candidate's */
    FIRST_SCALARS = 1 << 16,
    FIRST_INT_LIMIT = 256,
    PATIENCE = 5,          /* times what the default took, before a candidate counts as hanging */
    LONGEST_DEFAULT = 600, /* seconds */
};

static const double least_gain = 1.03;
static const double hopeless_gain = 0.85;
static const double timed_seconds = 0.15;
static const double metered_seconds = 1; /* many updates of a counter */

bool contest_is_over(const Contest *contest) {
    return child_is_interrupted() || mr_seconds() > contest->deadline;
}

static bool wants_energy(const Contest *contest) {
    return contest->subject->mapping.objective == OBJECTIVE_ENERGY;
}

static bool build(Contest *contest, Candidate *candidate) {
    g_autoptr(Arena) scratch = arena_new();
    GPtrArray *plans = arena_list(scratch);
    g_ptr_array_add(plans, (gpointer)tuner_plan(scratch, contest->subject, &candidate->tuning));
    candidate->executable = arena_format(contest->arena, "%s/candidate-%d", contest->job->folder,
                                         contest->executables++);
    return contest->job->link(contest->job->context,
                              codegen_emit_replacement(scratch, contest->subject->build, plans),
                              candidate->executable);
}

static Trial run(const Contest *contest, const Candidate *candidate, int64_t iterations,
                 const char *label, double seconds) {
    Trial trial =
        workload_run(&contest->workload, (Order){candidate->executable, contest->job->device,
                                                 iterations, label, seconds});
    if (trial.child.end == CHILD_SUCCEEDED && candidate->needs_device && !trial.used_device)
        trial.child = (ChildResult){CHILD_FAILED, "its kernels do not build or fit"};
    return trial;
}

/* Lengthens the run until it can be timed. Sets `trial` to the last, which may have failed. */
static bool grow(Contest *contest, const Candidate *standard, double target, Trial *trial) {
    Workload *workload = &contest->workload;
    const int64_t scalars = workload_scalars(workload, MR_READER);
    const int64_t most = scalars ? mr_max(1, MOST_INPUT_SCALARS / scalars) : INT64_C(1) << 40;
    int64_t iterations = scalars ? mr_max(1, FIRST_SCALARS / scalars) : 1;
    for (;;) {
        if (!workload_resize(workload, iterations))
            return false;
        const double start = mr_seconds();
        *trial = run(contest, standard, iterations, NULL, LONGEST_DEFAULT);
        contest->run_seconds = mr_seconds() - start;
        contest->build_seconds = fmax(contest->build_seconds, contest->run_seconds);
        if (trial->child.end != CHILD_SUCCEEDED || iterations == most ||
            trial->seconds > target * 0.7)
            return true;
        iterations =
            mr_min(most, (int64_t)ceil((double)iterations * fmin(32, target / trial->seconds)));
    }
}

/* Programs may index with their ints or take them for bits, and may fault where a file repeats. */
static bool find_workload(Contest *contest, const Candidate *standard, Trial *trial) {
    Workload *workload = &contest->workload;
    const double target =
        fmin(wants_energy(contest) ? metered_seconds : timed_seconds, contest->job->seconds / 60);
    workload->int_limit = FIRST_INT_LIMIT;
    workload->repeats = true;
    if (!grow(contest, standard, target, trial))
        return false;
    if (trial->child.end == CHILD_FAILED && workload_scalars(workload, MR_READER)) {
        workload->int_limit = 2;
        workload->repeats = false;
        if (!grow(contest, standard, target, trial))
            return false;
    }
    if (trial->child.end == CHILD_SUCCEEDED || trial->child.end == CHILD_INTERRUPTED)
        return trial->child.end == CHILD_SUCCEEDED;
    if (codegen_natives_source(contest->arena, workload->graph))
        mr_note("the tuner runs the program in a temporary folder, where a native function finds "
                "no file by a relative path");
    if (workload_is_seeded(workload))
        return mr_error("the program does not run on seeded data; give --tune a real file with "
                        "--input\nOn that data, %s",
                        trial->child.problem);
    return mr_error("the program cannot be tuned, because %s", trial->child.problem);
}

static bool keep_references(Contest *contest, const Candidate *standard) {
    const Workload *workload = &contest->workload;
    contest->checked_iterations =
        mr_max(1, mr_min(mr_min(workload->iterations, CHECKED_BATCHES * standard->batch),
                         MOST_CHECKED_SCALARS / mr_max(1, workload_scalars(workload, MR_WRITER))));
    Trial trial =
        workload_run(workload, (Order){standard->executable, "host", contest->checked_iterations,
                                       "host", LONGEST_DEFAULT});
    if (trial.child.end == CHILD_SUCCEEDED)
        trial = run(contest, standard, contest->checked_iterations, "default", LONGEST_DEFAULT);
    if (trial.child.end != CHILD_SUCCEEDED)
        return trial.child.end != CHILD_INTERRUPTED &&
               mr_error("the program cannot be tuned, because %s", trial.child.problem);
    const char *difference = workload_compare(workload, "default", "host");
    if (difference)
        mr_warning("the default plan and the host disagree: %s. The program may magnify rounding; "
                   "a candidate must match one of the two",
                   difference);
    return true;
}

bool contest_open(Contest *contest, Candidate *standard) {
    Trial trial = {0};
    if (!build(contest, standard) || !find_workload(contest, standard, &trial))
        return false;
    standard->batch = trial.batch;
    contest->measures_joules =
        wants_energy(contest) && !isnan(trial.joules) && trial.seconds > metered_seconds / 2;
    if (wants_energy(contest))
        mr_note("candidates are judged by %s",
                contest->measures_joules
                    ? "measured joules"
                    : arena_format(contest->arena,
                                   "their busy times and the device's power (%s), since no counter "
                                   "measured it for half a second",
                                   mapper_power_source_name(contest->subject->own->power)));
    return keep_references(contest, standard);
}

static double patience(const Contest *contest, double usual) {
    return fmin(PATIENCE * (usual + 0.5), contest->deadline - mr_seconds());
}

const char *contest_admit(Contest *contest, Candidate *candidate) {
    if (!build(contest, candidate))
        return "it does not link";
    const Trial trial = run(contest, candidate, contest->checked_iterations, "candidate",
                            patience(contest, contest->build_seconds));
    if (trial.child.end != CHILD_SUCCEEDED)
        return trial.child.problem;
    const char *difference = workload_compare(&contest->workload, "candidate", "default");
    return difference && workload_compare(&contest->workload, "candidate", "host")
               ? arena_format(contest->arena, "its output is wrong: %s", difference)
               : NULL;
}

static double cost_of(const Contest *contest, Trial trial) {
    const Profile *profile = contest->subject->own;
    if (!wants_energy(contest))
        return trial.seconds;
    return contest->measures_joules
               ? trial.joules
               : cost_in_joules(profile, trial.seconds * 1e9,
                                fmin(1, trial.kernel_seconds / trial.seconds)) +
                     trial.host_seconds * profile->host[FIGURE_CORE_WATTS];
}

static Verdict compete(const Contest *contest, Candidate *challenger, const Candidate *holder,
                       bool may_stop) {
    const Candidate *const sides[] = {challenger, holder};
    double gains[ROUNDS];
    int rounds = 0;
    int losses = 0;
    do {
        double costs[2];
        for (int turn = 0; turn < 2; turn++) {
            const int side = (turn + rounds) % 2;
            const Trial trial = run(contest, sides[side], contest->workload.iterations, NULL,
                                    patience(contest, contest->run_seconds));
            if (trial.child.end != CHILD_SUCCEEDED)
                return (Verdict){.problem = side ? "its rival did not run" : trial.child.problem};
            costs[side] = cost_of(contest, trial);
            challenger->batch = side ? challenger->batch : trial.batch;
        }
        gains[rounds] = costs[0] > 0 && costs[1] > 0 ? costs[1] / costs[0] : 1;
        losses += gains[rounds] < hopeless_gain && rounds == 0 ? ROUNDS : gains[rounds] <= 1;
    } while (++rounds < ROUNDS && (!may_stop || losses <= MOST_LOSSES));
    const double gain = tuner_median(gains, rounds);
    return (Verdict){gain, .has_won = may_stop ? losses <= MOST_LOSSES && gain >= least_gain
                                               : gain >= sqrt(least_gain)};
}

Verdict contest_duel(const Contest *contest, Candidate *challenger, const Candidate *holder) {
    return compete(contest, challenger, holder, true);
}

Verdict contest_confirm(const Contest *contest, Candidate *challenger, const Candidate *holder) {
    return compete(contest, challenger, holder, false);
}

double contest_confirming_seconds(const Contest *contest) {
    return 2 * ROUNDS * contest->run_seconds;
}
