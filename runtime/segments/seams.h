/* The runs that the segments of a stretch have made, each from a start to an end. A chain of runs
 * that leads on from the true state is the true run. This finds it, and says what to run next. */
#ifndef RUNTIME_SEGMENTS_SEAMS_H
#define RUNTIME_SEGMENTS_SEAMS_H

#include "runtime/segments/segmenter.h"

/* By segment. */
typedef struct {
    MrScalar *starts, *ends;
    bool *has_faulted;
} MrRound;

typedef struct {
    MrSegmenter *segmenter;
    MrCut cut;
    MrRound *rounds;
    int32_t round_count;
    MrScalar *starts;  /* for the next round */
    MrScalar *reached; /* the true state after the confirmed segments */
    int32_t confirmed; /* segments, from the first, whose true run is known */
    int32_t prepared;  /* later ones that have made the run that they are expected to need */
    int32_t misses;    /* seams at which the runs of the last round do not meet */
    bool is_blocked;   /* by a fault in the true run, or a field that is not uniform after all */
    bool is_latest;    /* the confirmed runs are all those of the last round */
} MrSeams;

void mr_seams_create(MrSeams *seams, MrSegmenter *segmenter, MrCut cut);
void mr_seams_destroy(MrSeams *seams);
/* Adds a round with the present starts, whose ends the caller fills in. */
MrRound *mr_seams_add_round(MrSeams *seams);
/* Follows the chain through all the rounds so far, and sets the starts of the next. */
void mr_seams_check(MrSeams *seams);

#endif
