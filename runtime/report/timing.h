/* Where a run's time goes, and the bar that shows its progress on a terminal. */
#ifndef RUNTIME_REPORT_TIMING_H
#define RUNTIME_REPORT_TIMING_H

#include "runtime/state/state.h"

/* Each notes work of the host that began at `start` and has just ended. */
void mr_note_reading(MrRun *run, double start);
void mr_note_writing(MrRun *run, double start);
void mr_note_region(MrRun *run, MrStage *stage, const MrBatch *batch, double start);

typedef struct {
    MrBlame blames[MR_MOST_BLAMED];
    int32_t count;
    double seconds;
} MrSlowest;

/* The partition that was measured to take longest. */
MrSlowest mr_find_slowest(const MrRun *run);

void mr_start_progress(MrRun *run);
void mr_show_progress(MrRun *run, double now);
void mr_hide_progress(MrRun *run);

#endif
