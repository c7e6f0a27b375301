#include "runtime/segments/seams.h"

#include "runtime/base/support.h"

#include <math.h>
#include <stdlib.h>

/* How far a scanned float may be from the run before it, in parts of the largest that reaches it.
 * The two differ by the roundings that the filter has not yet forgotten. */
static const double least_tolerance = 0x1p-12, most_tolerance = 0x1p-6;
static const double tolerance_by_gain = 32 * 0x1p-24;
/* A double has so many more digits. */
static const double finer = 0x1p-29;

static MrScalar *new_states(const MrSeams *seams, int64_t count) {
    return MR_NEW(MrScalar, count * seams->segmenter->recurrence->state_length);
}

void mr_seams_create(MrSeams *seams, MrSegmenter *segmenter, MrCut cut) {
    *seams = (MrSeams){segmenter, cut,
                       .rounds = MR_NEW(MrRound, segmenter->recurrence->most_rounds + 1)};
    seams->starts = new_states(seams, cut.segments);
    seams->reached = new_states(seams, 1);
}

void mr_seams_destroy(MrSeams *seams) {
    for (const MrRound *round = seams->rounds; round < seams->rounds + seams->round_count;
         round++) {
        free(round->starts);
        free(round->ends);
        free(round->has_faulted);
    }
    free(seams->rounds);
    free(seams->starts);
    free(seams->reached);
}

MrRound *mr_seams_add_round(MrSeams *seams) {
    MrRound *round = &seams->rounds[seams->round_count++];
    *round = (MrRound){seams->starts, new_states(seams, seams->cut.segments),
                       MR_NEW(bool, seams->cut.segments)};
    seams->starts = new_states(seams, seams->cut.segments);
    return round;
}

static bool is_rounded(const MrSeams *seams, int32_t cell) {
    const MrField *field = seams->segmenter->fields[cell];
    return field->way == MR_WAY_SCAN && field->algebra == MR_REALS && !seams->cut.slices;
}

static double size_of_sources(const MrAffineMap *map, const MrAffineCell *cell,
                              const MrScalar *state) {
    double size = 0;
    for (uint64_t sources = cell->sources; sources; sources &= sources - 1) {
        const double value = fabs(mr_cell_real(&map->cells[__builtin_ctzll(sources)], state));
        size = isfinite(value) && value > size ? value : size;
    }
    return size;
}

/* Whether the scanned floats of two states differ by no more than rounding. */
static bool are_close(const MrSeams *seams, const MrScalar *a, const MrScalar *b) {
    const MrAffineMap *map = &seams->segmenter->scanned;
    const double tolerance =
        fmin(most_tolerance,
             fmax(least_tolerance, tolerance_by_gain * seams->segmenter->fading.noise_gain));
    for (const MrAffineCell *cell = map->cells; cell < map->cells + map->count; cell++) {
        if (mr_cell_value(cell, a).l == mr_cell_value(cell, b).l || !is_rounded(seams, cell->place))
            continue;
        const double size = size_of_sources(map, cell, a);
        if (!(size > mr_cell_least_normal(cell) &&
              fabs(mr_cell_real(cell, a) - mr_cell_real(cell, b)) <=
                  tolerance * size * (cell->is_wide ? finer : 1)))
            return false;
    }
    return true;
}

static bool meet(const MrSeams *seams, const MrScalar *a, const MrScalar *b) {
    bool are_equal = true;
    for (int32_t cell = 0; cell < seams->segmenter->recurrence->state_length; cell++) {
        if (a[cell].i != b[cell].i && !is_rounded(seams, cell))
            return false;
        are_equal &= a[cell].i == b[cell].i;
    }
    return are_equal || are_close(seams, a, b);
}

static MrScalar *start_of(const MrSeams *seams, const MrRound *round, int32_t segment) {
    return mr_state_at(seams->segmenter, round->starts, segment);
}

static MrScalar *end_of(const MrSeams *seams, const MrRound *round, int32_t segment) {
    return mr_state_at(seams->segmenter, round->ends, segment);
}

/* The latest round in which the segment started from that state, or NULL. */
static const MrRound *find_run(const MrSeams *seams, int32_t segment, const MrScalar *state) {
    for (int32_t number = seams->round_count; number-- > 0;)
        if (meet(seams, start_of(seams, &seams->rounds[number], segment), state))
            return &seams->rounds[number];
    return NULL;
}

/* A kernel gives all its lanes the uniform fields of the first. */
static bool is_uniform(const MrSeams *seams, const MrScalar *state) {
    const MrSegmenter *segmenter = seams->segmenter;
    for (int32_t cell = 0; cell < segmenter->recurrence->state_length; cell++)
        if (mr_is_uniform(segmenter->fields[cell]->way) &&
            state[cell].i != segmenter->state[cell].i)
            return false;
    return true;
}

/* Where a loop can lock in several ways, nobody knows which is true until the chain arrives. So a
 * segment that has nothing else to do tries an end of the one before it that is new to it. */
static void try_rival(const MrSeams *seams, int32_t segment, MrScalar *start) {
    for (int32_t number = seams->round_count; number-- > 0;) {
        const MrRound *round = &seams->rounds[number];
        const MrScalar *end = end_of(seams, round, segment - 1);
        if (!round->has_faulted[segment - 1] && is_uniform(seams, end) &&
            !find_run(seams, segment, end)) {
            mr_copy_state(seams->segmenter, start, end);
            return;
        }
    }
}

/* Sets a segment's next start to `state`, and `state` to the end that it is expected to reach. What
 * is guessed is taken to forget its start. Once that has failed, a cell that the last run left as
 * it was is taken for a held value. */
static void foretell(const MrSeams *seams, int32_t segment, MrScalar *state) {
    MrSegmenter *segmenter = seams->segmenter;
    const MrRound *last = &seams->rounds[seams->round_count - 1];
    const MrScalar *tried = start_of(seams, last, segment);
    MrScalar *start = mr_state_at(segmenter, seams->starts, segment);
    const bool keeps_floats = are_close(seams, tried, state);
    for (int32_t cell = 0; cell < segmenter->recurrence->state_length; cell++) {
        const MrWay way = segmenter->fields[cell]->way;
        const bool is_kept = mr_is_uniform(way) || (keeps_floats && is_rounded(seams, cell));
        start[cell] = is_kept ? tried[cell] : state[cell];
        state[cell] = end_of(seams, last, segment)[cell];
        if (way == MR_WAY_GUESS && seams->round_count > 1 && state[cell].i == tried[cell].i)
            state[cell] = start[cell];
    }
    mr_affine_correct(&segmenter->scanned, seams->cut.length, tried, start, state);
}

static void plan_the_rest(MrSeams *seams) {
    MrSegmenter *segmenter = seams->segmenter;
    MrScalar *state = new_states(seams, 1);
    mr_copy_state(segmenter, state, seams->reached);
    for (int32_t segment = seams->confirmed; segment < seams->cut.segments; segment++) {
        const MrRound *run = find_run(seams, segment, state);
        MrScalar *start = mr_state_at(segmenter, seams->starts, segment);
        if (!run) {
            foretell(seams, segment, state);
            continue;
        }
        seams->prepared++;
        mr_copy_state(segmenter, start, start_of(seams, run, segment));
        mr_copy_state(segmenter, state, end_of(seams, run, segment));
        if (segment && !segmenter->scanned.count &&
            (seams->round_count > 1 || segmenter->has_rivals))
            try_rival(seams, segment, start);
    }
    free(state);
}

void mr_seams_check(MrSeams *seams) {
    const MrSegmenter *segmenter = seams->segmenter;
    const MrRound *last = &seams->rounds[seams->round_count - 1];
    seams->prepared = seams->misses = 0;
    seams->is_latest = true;
    seams->is_blocked = false;
    for (int32_t segment = 1; segment < seams->cut.segments; segment++)
        seams->misses +=
            !meet(seams, start_of(seams, last, segment), end_of(seams, last, segment - 1));
    mr_copy_state(segmenter, seams->reached, segmenter->state);
    for (seams->confirmed = 0; seams->confirmed < seams->cut.segments; seams->confirmed++) {
        const int32_t segment = seams->confirmed;
        const MrRound *run = find_run(seams, segment, seams->reached);
        seams->is_blocked =
            !is_uniform(seams, seams->reached) || (run && run->has_faulted[segment]);
        if (!run || seams->is_blocked)
            break;
        seams->is_latest &= run == last;
        mr_copy_state(segmenter, mr_state_at(segmenter, seams->starts, segment),
                      start_of(seams, run, segment));
        mr_copy_state(segmenter, seams->reached, end_of(seams, run, segment));
    }
    plan_the_rest(seams);
}
