/* The scheduler for static rates. Reading, each region and writing are the stages of a pipeline,
 * each on a thread of its own. A few batches go round it, so memory does not grow with the input.
 */
#ifndef RUNTIME_SCHEDULE_PIPELINE_H
#define RUNTIME_SCHEDULE_PIPELINE_H

#include "runtime/state/state.h"

/* Runs until the range or the input ends. Only a wholly parallel program can begin past 0. */
bool mr_run_pipeline(MrRun *run, MrRange iterations);

/* The last stage: writes a batch's items and prints. */
bool mr_write_batch(const MrRun *run, MrBatch *batch);

#endif
