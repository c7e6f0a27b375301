/* A run on demand waits for each launch, so a device may lose where it was predicted to win. Under
 * auto, it and the host take turns now and then, and the one that gets further keeps the run. */
#ifndef RUNTIME_WORKERS_DEVICE_TRIAL_H
#define RUNTIME_WORKERS_DEVICE_TRIAL_H

#include "runtime/workers/pool.h"

/* Starts as zero. The device is side 0, and the host side 1. */
typedef struct {
    int32_t turn, side;
    double began, ends; /* of the turn, by mr_seconds */
    double firings;     /* when it began */
    double speeds[2];   /* the best of each side's turns */
    double rest;        /* seconds */
} MrDeviceTrial;

/* The worker to go on with, given each node's firings so far. */
MrWorker *mr_trial_choose(MrDeviceTrial *trial, MrWorkerPool *pool, const int64_t *fired);

#endif
