/* A segmenter fires one recurrence (common/recurrence.h), and learns how best to do so.
 *
 * It cuts a stretch of firings into segments, and finds a start for each: exactly, by a jump or a
 * slice, or else by a guess. It launches them all, and checks the seams in order. A seam that fails
 * shows a better start, and the launch is repeated. Each such launch is a round. Where rounds lead
 * nowhere, it retreats to the slice or to one plain loop, and tries again later.
 *
 * What it does depends only on the data and the model of the device, never on the time. */
#ifndef RUNTIME_SEGMENTS_SEGMENTER_H
#define RUNTIME_SEGMENTS_SEGMENTER_H

#include "common/affine.h"
#include "runtime/launch/segments.h"

typedef struct {
    int64_t checked, repaired;               /* seams */
    int64_t in_segments, by_slice, in_order; /* firings; the second are among the first */
} MrSeamCounts;

typedef struct {
    const MrRecurrence *recurrence;
    MrScalar *state; /* its caller sets it before a call, and takes it back after */
    MrSeamCounts counts;
    MrScalar *records; /* if it prints: its caller's room for what it pushes */
    /* The rest is for this folder. */
    const MrField **fields; /* by cell */
    MrScalar *serial;       /* the header and rows of a serial kernel */
    MrAffineMap jumped, scanned;
    MrScalar *measured_at; /* the state at which they were measured, if they were */
    bool is_measured;
    MrFading fading;
    int64_t warm_up;         /* firings by which a guess starts early */
    int32_t clean_stretches; /* in a row, that needed no repair */
    bool has_rivals;  /* the last stretch took many rounds, as when a loop locks in several ways */
    int64_t rest;     /* firings until the next try */
    int32_t failures; /* of tries, in a row */
} MrSegmenter;

void mr_segmenter_create(MrSegmenter *segmenter, const MrRecurrence *recurrence);
/* Forgets what it has learnt, so that the same input gives the same output again. */
void mr_segmenter_rewind(MrSegmenter *segmenter);
void mr_segmenter_destroy(MrSegmenter *segmenter);

/* Moves the stretch past what it fires. It leaves some where the plain code has a fault to find, a
 * long loop to run or, if the launcher has an error, a device to stand in for. */
void mr_segmenter_fire(MrSegmenter *segmenter, MrSegmentLauncher *launcher, MrStretch *stretch);

/* Computes again the output that a recurrence has left on a device. */
void mr_segmenter_redo(const MrRecurrence *recurrence, MrRedo *redo);

/* The rest of this header is for the files of this folder. */

static inline MrScalar *mr_state_at(const MrSegmenter *segmenter, MrScalar *states,
                                    int64_t number) {
    return states + number * segmenter->recurrence->state_length;
}

void mr_copy_state(const MrSegmenter *segmenter, MrScalar *target, const MrScalar *source);
/* Copies only the fields whose ways have their bit, 1 << way, in `ways`. */
void mr_copy_fields(const MrSegmenter *segmenter, MrScalar *target, const MrScalar *source,
                    unsigned ways);
bool mr_has_way(const MrSegmenter *segmenter, MrWay way);

/* serial.c */
/* Runs the whole stretch in order on `state`, which stays as it was if that fails. */
bool mr_run_serial(MrSegmenter *segmenter, MrKeep keep, MrScalar *state, MrStretch *stretch);
/* Measures the affine maps, unless that was done for these settings. */
bool mr_measure_maps(MrSegmenter *segmenter, MrStretch stretch, MrDeviceError *error);
/* Moves the start of a stretch on. */
void mr_advance(const MrRecurrence *recurrence, MrStretch *stretch, int64_t firings,
                int64_t pushed);

/* rounds.c: how a stretch is cut, and how its starts are found. */
typedef struct {
    int32_t segments;
    int64_t length, warm_up; /* firings */
    bool slices;             /* all the state goes by a slice */
    bool scans;              /* the first round is only there to be corrected */
} MrCut;

typedef struct {
    int32_t segments; /* that are done */
    int32_t rounds;
    int32_t misses; /* seams that failed in the round that should have been the last */
} MrOutcome;

MrOutcome mr_run_rounds(MrSegmenter *segmenter, MrSegmentLauncher *launcher, MrStretch *stretch,
                        MrCut cut);
/* The columns of a long feedback loop take one launch. */
void mr_run_columns(MrSegmenter *segmenter, MrSegmentLauncher *launcher, MrStretch *stretch);

#endif
