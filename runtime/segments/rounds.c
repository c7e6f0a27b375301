/* One stretch: the first starts of its segments, the rounds, and the output. */
#include "runtime/base/support.h"
#include "runtime/segments/seams.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { HOPEFUL_SHARE = 8 }; /* of the open segments, one in so many must have met another run */

typedef struct {
    MrSegmenter *segmenter;
    MrSegmentLauncher *launcher;
    MrCut cut;
    MrSeams seams;
    MrScalar *known; /* at each seam and at the end: the state, with what a jump or slice gives */
    MrScalar *early; /* the same, where the warm-up for the next segment starts */
    bool has_output; /* of the last round */
} Rounds;

static bool advance_known(const Rounds *rounds, MrScalar *state, MrStretch *stretch,
                          int64_t firings) {
    MrSegmenter *segmenter = rounds->segmenter;
    const MrKeep keep = rounds->cut.slices ? MR_KEEP_STATE : MR_KEEP_SLICE;
    stretch->count = firings;
    if (!rounds->cut.slices)
        mr_affine_jump(&segmenter->jumped, firings, state);
    return !firings || !segmenter->recurrence->serial[keep] ||
           mr_run_serial(segmenter, keep, state, stretch);
}

static bool find_known(const Rounds *rounds, MrStretch stretch) {
    const MrSegmenter *segmenter = rounds->segmenter;
    const MrCut cut = rounds->cut;
    if (cut.slices || segmenter->recurrence->slice_reads_input)
        mr_segments_fetch_input(segmenter->recurrence, stretch, stretch.count,
                                &rounds->launcher->error);
    mr_copy_state(segmenter, rounds->known, segmenter->state);
    for (int32_t segment = 0; segment < cut.segments; segment++) {
        MrScalar *early = mr_state_at(segmenter, rounds->early, segment);
        MrScalar *end = mr_state_at(segmenter, rounds->known, segment + 1);
        mr_copy_state(segmenter, early, mr_state_at(segmenter, rounds->known, segment));
        if (!advance_known(rounds, early, &stretch, cut.length - cut.warm_up))
            return false;
        mr_copy_state(segmenter, end, early);
        if (!advance_known(rounds, end, &stretch, cut.warm_up))
            return false;
    }
    return true;
}

/* Moves states between a list and the launcher's rows. */
static void move_states(const Rounds *rounds, MrScalar *states, bool to_rows) {
    const int32_t length = rounds->segmenter->recurrence->state_length;
    for (int32_t cell = 0; cell < length; cell++) {
        MrScalar *row = mr_segments_row(rounds->launcher, MR_ROW_CELLS + cell);
        for (int64_t segment = 0; segment < rounds->cut.segments; segment++)
            if (to_rows)
                row[segment] = states[segment * length + cell];
            else
                states[segment * length + cell] = row[segment];
    }
}

static int64_t slab_length(const Rounds *rounds) {
    return rounds->cut.length * rounds->segmenter->recurrence->rates.push;
}

/* Each segment pushes into a slab of its own, unless `cursors` say otherwise. */
static bool launch(const Rounds *rounds, MrKeep keep, MrScalar *starts, int64_t firings,
                   const int32_t *cursors) {
    move_states(rounds, starts, true);
    for (int32_t segment = 0; segment < rounds->cut.segments; segment++) {
        mr_segments_row(rounds->launcher, MR_ROW_FIRED)[segment].i = 0;
        mr_segments_row(rounds->launcher, MR_ROW_CURSOR)[segment].i =
            cursors ? cursors[segment] : (int32_t)(segment * slab_length(rounds));
    }
    return mr_segments_launch(rounds->launcher, keep, firings);
}

/* A scan from zero rounds no worse than each segment's own input does. A state that has stuck in
 * silence, or at a NaN, is a better guess than that. */
static void clear_floats(const MrSegmenter *segmenter, MrScalar *state) {
    const MrAffineMap *map = &segmenter->scanned;
    for (const MrAffineCell *cell = map->cells; cell < map->cells + map->count; cell++) {
        const double size = fabs(mr_cell_real(cell, state));
        if (cell->algebra == MR_REALS && isfinite(size) && size >= mr_cell_least_normal(cell))
            mr_set_cell(cell, state, (MrNumber){0});
    }
}

static bool guess_starts(Rounds *rounds) {
    const MrSegmenter *segmenter = rounds->segmenter;
    const MrCut cut = rounds->cut;
    if (cut.warm_up && !launch(rounds, MR_KEEP_STATE, rounds->early, cut.warm_up, NULL))
        return false;
    if (cut.warm_up)
        move_states(rounds, rounds->early, false);
    for (int32_t segment = 0; segment < cut.segments; segment++) {
        MrScalar *start = mr_state_at(segmenter, rounds->seams.starts, segment);
        mr_copy_state(segmenter, start, mr_state_at(segmenter, rounds->known, segment));
        if (segment && cut.warm_up &&
            !mr_segments_row(rounds->launcher, MR_ROW_FAULT)[segment - 1].i)
            mr_copy_fields(segmenter, start, mr_state_at(segmenter, rounds->early, segment - 1),
                           1U << MR_WAY_GUESS | 1U << MR_WAY_SCAN);
        if (segment && cut.scans)
            clear_floats(segmenter, start);
    }
    return true;
}

/* The slice is the authority on its fields, since a device may round a setting's sine otherwise. */
static bool run_round(Rounds *rounds, MrKeep keep) {
    const MrSegmenter *segmenter = rounds->segmenter;
    MrRound *round = mr_seams_add_round(&rounds->seams);
    if (!launch(rounds, keep, round->starts, rounds->cut.length, NULL))
        return false;
    move_states(rounds, round->ends, false);
    for (int32_t segment = 0; segment < rounds->cut.segments; segment++) {
        round->has_faulted[segment] = mr_segments_row(rounds->launcher, MR_ROW_FAULT)[segment].i;
        mr_copy_fields(segmenter, mr_state_at(segmenter, round->ends, segment),
                       mr_state_at(segmenter, rounds->known, segment + 1), 1U << MR_WAY_SLICE);
    }
    rounds->has_output = keep == MR_KEEP_ALL;
    mr_seams_check(&rounds->seams);
    return true;
}

/* Returns false if nothing is worth keeping. */
static bool find_true_run(Rounds *rounds, MrOutcome *outcome) {
    const MrSeams *seams = &rounds->seams;
    const int32_t expected = 1 + rounds->cut.scans;
    const bool has_rivals = rounds->segmenter->has_rivals && !rounds->cut.slices;
    const int32_t most = rounds->segmenter->recurrence->most_rounds;
    /* Neighbours may lock in different ways for several rounds before any two runs meet. */
    const int32_t patience = expected + (most + 1) / 4;
    for (int32_t round = 1; round <= most; round++) {
        const bool may_be_last = !has_rivals && round >= expected && round <= expected + 1;
        if (!run_round(rounds, may_be_last ? MR_KEEP_ALL : MR_KEEP_STATE))
            return false;
        const int32_t open = rounds->cut.segments - seams->confirmed;
        outcome->rounds = round;
        outcome->misses = round == expected ? seams->misses : outcome->misses;
        if (!open || seams->is_blocked)
            break;
        if (round >= patience && seams->prepared * HOPEFUL_SHARE < open && open > seams->confirmed)
            return false;
    }
    /* The whole code has checks that the code of the state lacks. */
    return seams->confirmed &&
           ((rounds->has_output && seams->is_latest) || run_round(rounds, MR_KEEP_ALL)) &&
           seams->confirmed && seams->is_latest;
}

/* Puts the slabs end to end. A GPU does that itself, by running once more.
 */
static bool keep_slabs(Rounds *rounds, MrStretch *stretch) {
    MrSegmentLauncher *launcher = rounds->launcher;
    const int32_t done = rounds->seams.confirmed;
    int64_t fired = 0;
    int32_t *cursors = MR_NEW(int32_t, rounds->cut.segments + 1);
    for (int32_t segment = 0; segment < rounds->cut.segments; segment++) {
        const int64_t pushed =
            mr_segments_row(launcher, MR_ROW_CURSOR)[segment].i - segment * slab_length(rounds);
        cursors[segment + 1] =
            cursors[segment] + (int32_t)(segment < done ? pushed : slab_length(rounds));
        fired += segment < done ? mr_segments_row(launcher, MR_ROW_FIRED)[segment].i : 0;
    }
    const int64_t length = cursors[done];
    const bool is_gpu = launcher->device->plan->kind == MR_DEVICE_GPU;
    if (is_gpu)
        launch(rounds, MR_KEEP_ALL, rounds->seams.rounds[rounds->seams.round_count - 1].starts,
               rounds->cut.length, cursors);
    mr_segments_keep(launcher, is_gpu ? length : done * slab_length(rounds));
    for (int32_t segment = 1; segment < done && !is_gpu; segment++)
        memmove(stretch->output + cursors[segment], stretch->output + segment * slab_length(rounds),
                sizeof(MrScalar) * (cursors[segment + 1] - cursors[segment]));
    free(cursors);
    if (mr_is_error(&launcher->error))
        return false;
    stretch->fired += fired;
    mr_advance(rounds->segmenter->recurrence, stretch, done * rounds->cut.length, length);
    return true;
}

/* For static rates. The segmenter still has the state from which those firings started. */
static bool keep_firings(const MrSegmenter *segmenter, MrSegmentLauncher *launcher,
                         MrStretch *stretch, int64_t firings) {
    const MrRecurrence *recurrence = segmenter->recurrence;
    if (mr_segments_keep(launcher, firings * recurrence->rates.push)) {
        MrRedo *redo = &stretch->batch->redos[recurrence->output];
        redo->state = redo->state ? redo->state : MR_NEW(MrScalar, recurrence->state_length);
        redo->stretch = *stretch;
        redo->stretch.count = mr_is_error(&launcher->error) ? 0 : firings;
        mr_copy_state(segmenter, redo->state, segmenter->state);
    }
    if (!mr_is_error(&launcher->error))
        mr_advance(recurrence, stretch, firings, firings * recurrence->rates.push);
    return !mr_is_error(&launcher->error);
}

static bool keep_output(Rounds *rounds, MrStretch *stretch) {
    MrSegmenter *segmenter = rounds->segmenter;
    const bool is_kept = segmenter->recurrence->is_dynamic
                             ? keep_slabs(rounds, stretch)
                             : keep_firings(segmenter, rounds->launcher, stretch,
                                            rounds->seams.confirmed * rounds->cut.length);
    if (is_kept)
        mr_copy_state(segmenter, segmenter->state, rounds->seams.reached);
    return is_kept;
}

void mr_run_columns(MrSegmenter *segmenter, MrSegmentLauncher *launcher, MrStretch *stretch) {
    const int64_t count = stretch->count;
    mr_segments_open(launcher, *stretch, 1);
    MrScalar *state = mr_segments_row(launcher, MR_ROW_CELLS);
    mr_copy_state(segmenter, state, segmenter->state);
    if (!mr_segments_launch(launcher, MR_KEEP_ALL, count) ||
        !keep_firings(segmenter, launcher, stretch, count))
        return;
    mr_copy_state(segmenter, segmenter->state, state);
    segmenter->counts.in_segments += count;
}

MrOutcome mr_run_rounds(MrSegmenter *segmenter, MrSegmentLauncher *launcher, MrStretch *stretch,
                        MrCut cut) {
    const int64_t length = segmenter->recurrence->state_length;
    Rounds rounds = {segmenter, launcher, cut,
                     .known = MR_NEW(MrScalar, (cut.segments + 1) * length),
                     .early = MR_NEW(MrScalar, cut.segments * length)};
    MrStretch whole = *stretch;
    whole.count = cut.segments * cut.length;
    mr_seams_create(&rounds.seams, segmenter, cut);
    mr_segments_open(launcher, whole, cut.segments);
    MrOutcome outcome = {0};
    if (find_known(&rounds, whole) && guess_starts(&rounds) && find_true_run(&rounds, &outcome) &&
        keep_output(&rounds, stretch))
        outcome.segments = rounds.seams.confirmed;
    mr_seams_destroy(&rounds.seams);
    free(rounds.known);
    free(rounds.early);
    return outcome;
}
