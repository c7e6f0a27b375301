/* Chooses, for one profile, which candidates run as one filter, and which of those use an FFT.
 * Times are the cost model's, for one iteration of the graph. */
#include "mapper/cost/cost.h"
#include "mapper/rewrite/rewrite.h"

#include <math.h>

/* A rewrite changes the rounding, so it must gain more than the cost model's error. */
static const double least_gain = 1.25;
/* What a knob asks for counts as this much of its time, so that the fastest such way wins. */
static const double share_if_asked = 1e-9;

enum {
    LEAST_SAVING = 1, /* multiply-adds for each scalar pushed, beyond that gain */
    MOST_RETRIES = 8,
    RETRY_MARGIN = 4,
};

typedef struct {
    Arena *arena;
    const Profile *profile;
    const Knobs *knobs;
} Chooser;

/* The best way found to run a stream. */
typedef struct {
    double score;               /* its time, with the margins above */
    double written_nanoseconds; /* without any combination */
    GPtrArray *chosen;          /* Combination; or NULL */
} Solution;

/* In one iteration. However short a launch is, each lane transforms a block. */
static double count_blocks(const Profile *profile, const LinearCandidate *candidate,
                           IrConvolution convolution) {
    const double needed = candidate->firings / convolution.block;
    return profile->short_launch
               ? fmax(needed, mapper_lanes_of(&profile->model) / profile->short_launch)
               : needed;
}

/* The FFT of the size that the knob gives, if that suits, or else of the fastest size. */
static Combination choose_fft(const Profile *profile, int32_t wanted, LinearCandidate *candidate) {
    Combination best = {candidate, .nanoseconds = INFINITY};
    for (int32_t points = IR_FEWEST_POINTS; points <= IR_MOST_POINTS && !best.is_asked;
         points *= 2) {
        const IrConvolution convolution = ir_plan_convolution(candidate->planes, points);
        if (!convolution.points)
            continue;
        const IrSketch sketch = ir_sketch_convolution(candidate->planes, convolution);
        const double nanoseconds =
            cost_of_sketch(profile, &sketch) * count_blocks(profile, candidate, convolution);
        if (points == wanted || nanoseconds < best.nanoseconds)
            best = (Combination){candidate, convolution, nanoseconds, .is_asked = points == wanted};
    }
    return best;
}

/* The best way to run a candidate as one filter. Its time is infinite if the knobs allow none. */
static Combination choose_way(const Profile *profile, const Knobs *knobs,
                              LinearCandidate *candidate) {
    Combination best = {candidate, .nanoseconds = INFINITY};
    const int32_t combine = knobs_get(knobs, KNOB_COMBINE, -1);
    const bool is_lone = candidate->first == candidate->last;
    if (!is_lone && combine == KNOB_NEVER)
        return best;
    const double direct = cost_of_sketch(profile, &candidate->sums) * candidate->firings;
    if (knobs_get(knobs, KNOB_FFT, -1) != KNOB_NEVER)
        best = choose_fft(profile, knobs_get(knobs, KNOB_FFT, 0), candidate);
    best.convolution.is_shared = profile->model.kind == MR_DEVICE_GPU;
    /* Together, the retries take well under the time of summing every output directly. */
    if (!best.convolution.is_shared)
        best.convolution.retries =
            (int32_t)fmin(direct / best.nanoseconds / RETRY_MARGIN, MOST_RETRIES);
    if (candidate->can_be_sums && !best.is_asked && direct <= best.nanoseconds * least_gain)
        best = (Combination){candidate, .nanoseconds = direct};
    best.is_asked |= !is_lone && combine == KNOB_ALWAYS;
    return best;
}

static void adopt(const Chooser *chooser, Solution *solution, Solution part) {
    solution->score += part.score;
    solution->written_nanoseconds += part.written_nanoseconds;
    if (part.chosen && !solution->chosen)
        solution->chosen = arena_list(chooser->arena);
    if (part.chosen)
        g_ptr_array_extend(solution->chosen, part.chosen, NULL, NULL);
}

static bool covers(const void *argument, int32_t filter) {
    const LinearCandidate *candidate = argument;
    return candidate->first->id <= filter && filter <= candidate->last->id;
}

/* Filters that only move data cost nothing as they are, and are never combined by themselves. */
static Solution as_one(const Chooser *chooser, LinearCandidate *candidate,
                       double written_nanoseconds) {
    if (!candidate || !written_nanoseconds)
        return (Solution){.score = INFINITY};
    Combination way =
        choose_way(chooser->profile,
                   knobs_within(chooser->arena, chooser->knobs, covers, candidate), candidate);
    way.gain = written_nanoseconds / way.nanoseconds;
    const double least_saving = LEAST_SAVING * chooser->profile->device[FIGURE_MULTIPLY_ADD] *
                                candidate->firings * candidate->sums.rates.push;
    const Solution solution = {way.is_asked ? way.nanoseconds * share_if_asked
                                            : way.nanoseconds * least_gain + least_saving,
                               written_nanoseconds, arena_list(chooser->arena)};
    g_ptr_array_add(solution.chosen, arena_copy(chooser->arena, &way, sizeof way));
    return solution;
}

static Solution solve(const Chooser *chooser, const Part *part);

/* The best way to run a pipeline's parts up to one of them. */
typedef struct {
    double score, written_nanoseconds;
    guint start;   /* of the last run of parts that become one */
    Solution last; /* of that run */
} Prefix;

static Solution solve_pipeline(const Chooser *chooser, const GPtrArray *parts) {
    Prefix *prefixes = ARENA_ARRAY(chooser->arena, Prefix, parts->len + 1);
    FOR_EACH (const Part, part, parts) {
        const Solution alone = solve(chooser, part);
        Prefix *best = &prefixes[part_index + 1];
        *best =
            (Prefix){best[-1].score + alone.score,
                     best[-1].written_nanoseconds + alone.written_nanoseconds, part_index, alone};
        for (guint i = 0; part->runs && i < part->runs->len; i++) {
            LinearCandidate *run = part->runs->pdata[i];
            const guint start = part_index + 1 - run->part_count;
            const Solution whole = as_one(
                chooser, run, best->written_nanoseconds - prefixes[start].written_nanoseconds);
            if (prefixes[start].score + whole.score < best->score)
                *best = (Prefix){prefixes[start].score + whole.score, best->written_nanoseconds,
                                 start, whole};
        }
    }
    Solution solution = {0};
    for (guint end = parts->len; end > 0; end = prefixes[end].start)
        adopt(chooser, &solution, prefixes[end].last);
    return solution;
}

static Solution solve(const Chooser *chooser, const Part *part) {
    if (part->kind == IR_PIPELINE)
        return solve_pipeline(chooser, part->children);
    Solution apart = {0};
    if (part->children) {
        FOR_EACH (const Part, branch, part->children)
            adopt(chooser, &apart, solve(chooser, branch));
    } else if (part->form) {
        apart.score = apart.written_nanoseconds =
            cost_of_filter(chooser->profile, mapper_running_filter(part->first)) *
            (double)part->first->repetitions;
    }
    const Solution whole = as_one(chooser, part->whole, apart.written_nanoseconds);
    return whole.score < apart.score ? whole : apart;
}

GPtrArray *mapper_combine(Arena *arena, const Candidates *candidates, const Profile *profile,
                          const Knobs *knobs) {
    GPtrArray *chosen = solve(&(Chooser){arena, profile, knobs}, candidates->top).chosen;
    return chosen ? chosen : arena_list(arena);
}
