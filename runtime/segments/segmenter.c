/* How long the segments and their warm-up are, and when to retreat. */
#include "runtime/segments/segmenter.h"

#include "runtime/base/support.h"

#include <stdlib.h>

enum {
    SHORTEST_SEGMENT = 64, /* firings, as are the next three */
    PAYING_SEGMENT = 256,  /* that is worth a further thread */
    SHORTEST_WARM_UP = 32,

    LONGEST_WARM_UP = 1 << 16,
    CLEAN_BEFORE_SHORTENING = 8, /* stretches */
    MOST_FAILURES = 3,           /* each of which quadruples the rest that follows */
    RIVALS_ROUNDS = 4,
    LEFT_OVER = 16, /* one part in so many of a stretch may go in order */
};

void mr_segmenter_create(MrSegmenter *segmenter, const MrRecurrence *recurrence) {
    const int32_t length = recurrence->state_length;
    *segmenter =
        (MrSegmenter){recurrence,
                      MR_NEW(MrScalar, length),
                      .fields = MR_NEW(const MrField *, length),
                      .serial = MR_NEW(MrScalar, MR_SEGMENTS_HEADER + MR_ROW_CELLS + length),
                      .measured_at = MR_NEW(MrScalar, length),
                      .warm_up = recurrence->warm_up};
    for (const MrField *field = recurrence->fields;
         field < recurrence->fields + recurrence->field_count; field++) {
        for (int32_t cell = field->first; cell < field->first + field->length; cell++)
            segmenter->fields[cell] = field;
        if (field->way == MR_WAY_JUMP || field->way == MR_WAY_SCAN)
            mr_affine_add(field->way == MR_WAY_JUMP ? &segmenter->jumped : &segmenter->scanned,
                          *field);
    }
    segmenter->jumped.matrices = MR_NEW(MrEntry, mr_affine_length(&segmenter->jumped));
    segmenter->scanned.matrices = MR_NEW(MrEntry, mr_affine_length(&segmenter->scanned));
}

void mr_segmenter_rewind(MrSegmenter *segmenter) {
    segmenter->counts = (MrSeamCounts){0};
    segmenter->warm_up = segmenter->recurrence->warm_up;
    segmenter->has_rivals = false;
    segmenter->rest = segmenter->clean_stretches = segmenter->failures = 0;
}

void mr_segmenter_destroy(MrSegmenter *segmenter) {
    free(segmenter->state);
    free(segmenter->records);
    free((void *)segmenter->fields);
    free(segmenter->serial);
    free(segmenter->measured_at);
    free(segmenter->jumped.matrices);
    free(segmenter->scanned.matrices);
}

/* The firings that every length is a multiple of: whole periods, and whole steps of the kernel. */
static int64_t quantum_of(const MrSegmentLauncher *launcher) {
    int64_t quantum = launcher->recurrence->period;
    while (quantum % launcher->partitions->step)
        quantum *= 2;
    return quantum;
}

static bool scans_ints(const MrAffineMap *map) {
    for (int32_t i = 0; i < map->count; i++)
        if (map->cells[i].algebra != MR_REALS)
            return true;
    return false;
}

/* Floats that fade soon need no scan, but only a warm-up. */
static MrCut choose_cut(const MrSegmenter *segmenter, const MrSegmentLauncher *launcher,
                        int64_t count, bool slices) {
    const int64_t quantum = quantum_of(launcher);
    const int64_t guessing =
        !slices && mr_has_way(segmenter, MR_WAY_GUESS) ? segmenter->warm_up : 0;
    const int64_t wanted = count / mr_max(quantum, mr_max(guessing, PAYING_SEGMENT));
    const int64_t lanes = launcher->partitions->lanes;
    MrCut cut = {(int32_t)mr_max(MR_FEWEST_SEGMENTS,
                                 mr_min(wanted, launcher->most_segments) / lanes * lanes),
                 .slices = slices};
    /* Segments that lie a large power of two apart would share a few sets of the cache. */
    const int64_t quanta = count / cut.segments / quantum;
    cut.length = (quanta - (quanta % 2 == 0 && quanta >= PAYING_SEGMENT / 8)) * quantum;
    /* The margin is for a signal that becomes quieter during the warm-up. */
    const int64_t fading =
        !slices && segmenter->scanned.count ? mr_divide_up(3 * segmenter->fading.firings, 2) : 0;
    cut.scans = fading && (scans_ints(&segmenter->scanned) || 4 * fading > 3 * cut.length);
    cut.warm_up =
        mr_min(cut.length, mr_round_up(mr_max(guessing, cut.scans ? 0 : fading), quantum));
    return cut;
}

/* A warm-up that was too short shows as a repair that works at once, or as no hope at all. */
static void learn(MrSegmenter *segmenter, MrCut cut, MrOutcome outcome, int64_t count) {
    const int32_t repairs = outcome.rounds - 1 - cut.scans;
    const bool is_done = outcome.segments == cut.segments;
    segmenter->counts.checked += outcome.rounds ? cut.segments - 1 : 0;
    segmenter->counts.repaired += outcome.segments ? outcome.misses : 0;
    segmenter->has_rivals = is_done && repairs >= RIVALS_ROUNDS - 1;
    segmenter->clean_stretches = is_done && repairs <= 0 ? segmenter->clean_stretches + 1 : 0;
    if (segmenter->clean_stretches && segmenter->clean_stretches % CLEAN_BEFORE_SHORTENING == 0)
        segmenter->warm_up = mr_max(SHORTEST_WARM_UP, segmenter->warm_up * 3 / 4);
    else if (!is_done || (repairs == 1 && 4 * outcome.misses > cut.segments))
        segmenter->warm_up = mr_min(LONGEST_WARM_UP, 4 * segmenter->warm_up);
    else if (repairs == 1)
        segmenter->warm_up = mr_min(LONGEST_WARM_UP, segmenter->warm_up * 3 / 2);
    segmenter->failures = is_done ? 0 : (int32_t)mr_min(MOST_FAILURES, segmenter->failures + 1);
    segmenter->rest = is_done ? 0 : count << 2 * segmenter->failures;
}

/* Returns whether to go on with what is left. */
static bool fire_segments(MrSegmenter *segmenter, MrSegmentLauncher *launcher, MrStretch *stretch) {
    const int64_t count = stretch->count;
    const bool tries = segmenter->rest <= 0 &&
                       mr_measure_maps(segmenter, *stretch, &launcher->error) &&
                       segmenter->fading.firings;
    if (!tries && !segmenter->recurrence->has_retreat)
        return false;
    const MrCut cut = choose_cut(segmenter, launcher, count, !tries);
    const MrOutcome outcome = mr_run_rounds(segmenter, launcher, stretch, cut);
    segmenter->counts.in_segments += count - stretch->count;
    if (tries) {
        learn(segmenter, cut, outcome, count);
    } else {
        segmenter->counts.by_slice += count - stretch->count;
        segmenter->rest -= count - stretch->count;
    }
    return !mr_is_error(&launcher->error) && (tries || outcome.segments == cut.segments);
}

static bool fire_in_order(MrSegmenter *segmenter, MrSegmentLauncher *launcher, MrStretch *stretch,
                          int64_t count) {
    const int64_t later = stretch->count - count;
    mr_segments_fetch_input(segmenter->recurrence, *stretch, count, &launcher->error);
    stretch->count = count;
    const bool has_run = !mr_is_error(&launcher->error) &&
                         mr_run_serial(segmenter, MR_KEEP_ALL, segmenter->state, stretch);
    stretch->count += later;
    segmenter->counts.in_order += has_run ? count : 0;
    segmenter->rest -= count;
    return has_run;
}

void mr_segmenter_fire(MrSegmenter *segmenter, MrSegmentLauncher *launcher, MrStretch *stretch) {
    if (segmenter->recurrence->columns && launcher->device) {
        mr_run_columns(segmenter, launcher, stretch);
        return;
    }
    const int64_t unsettled =
        mr_min(stretch->count, segmenter->recurrence->settle - segmenter->counts.in_order -
                                   segmenter->counts.in_segments);
    if (unsettled > 0 && !fire_in_order(segmenter, launcher, stretch, unsettled))
        return;
    const int64_t quantum = launcher->device ? quantum_of(launcher) : 0;
    /* The few firings that whole segments leave over would teach the wrong lesson. */
    const int64_t least = quantum
                              ? mr_max(MR_FEWEST_SEGMENTS * mr_round_up(SHORTEST_SEGMENT, quantum),
                                       stretch->count / LEFT_OVER)
                              : MR_UNLIMITED;
    while (stretch->count >= least && fire_segments(segmenter, launcher, stretch))
        continue;
    if (stretch->count)
        fire_in_order(segmenter, launcher, stretch, stretch->count);
}
