/* The pipeline runs the front of a program, which with static rates is all of it. Reading and each
 * region are its stages. One thread takes a batch through all of them, so that the items stay in
 * one core's cache, and the threads take turns wherever order matters. Only a few batches are under
 * way, so memory does not grow with the input. The pipeline's caller is the last stage, which
 * writes the batches or runs what follows the front. */
#ifndef RUNTIME_SCHEDULE_PIPELINE_H
#define RUNTIME_SCHEDULE_PIPELINE_H

#include "runtime/state/state.h"

/* It runs until the range or the input ends. Only a wholly parallel program can begin past 0. If
 * `take_calls` is given, that makes the calls from outside, in the caller's own thread. */
MrPipeline *mr_pipeline_create(MrRun *run, MrRange iterations, void (*take_calls)(void *),
                               void *context);
/* Waits for the next batch, once the one before has been given back. Gives NULL if the run must
 * pause, or has had its last batch. */
MrBatch *mr_pipeline_take(MrPipeline *pipeline);
/* With `stops`, or after the last batch, there are no more. */
void mr_pipeline_give_back(MrPipeline *pipeline, MrBatch *batch, bool stops);
/* Reads no further batches, until mr_pipeline_take has given NULL. */
void mr_pipeline_pause(MrPipeline *pipeline);
/* Stops and destroys the run's pipeline, if it has one. */
void mr_close_pipeline(MrRun *run);

/* output.c: runs a program that is all front, and writes its items and prints. After a pause,
 * it goes on where it was. */
MrRunStatus mr_run_pipeline(MrRun *run, MrRange iterations);

#endif
