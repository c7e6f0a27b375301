/* The workers of a run, and how batches are shared among them. Each batch belongs to one worker,
 * which computes all its parallel regions. */
#ifndef RUNTIME_WORKERS_POOL_H
#define RUNTIME_WORKERS_POOL_H

#include "runtime/io/files.h"
#include "runtime/workers/worker.h"

#include <pthread.h>

typedef struct MrDeviceLoader MrDeviceLoader;

typedef struct {
    const MrProgram *program;
    const MrOptions *options;
    const MrFiles *files;
    MrWorker *host; /* the first of the list, whether it is active or not */
    MrTimeline *timeline;
    MrDeviceLoader *loader;
    int32_t last_region; /* that is parallel, or -1 */
    int32_t track_count;
    int32_t rank;         /* of this process */
    double loading_since; /* by mr_seconds; 0 without a loader */
    double retrial_at;    /* the earliest for the next */
    int cores;
    bool is_single_threaded; /* on one thread, whatever it has */
    bool has_failed, is_halted, is_closed;
    pthread_mutex_t lock; /* of the list, and of the workers' activity, paces and reasons */
    pthread_cond_t changed;
} MrWorkerPool;

#define MR_EACH_WORKER(pool, worker)                                                               \
    for (MrWorker *worker = (pool)->host; (worker); (worker) = (worker)->next)

/* pool.c */

/* With an idle host. The inputs must be open. */
void mr_pool_create(MrWorkerPool *pool, const MrProgram *program, const MrOptions *options,
                    const MrFiles *files);
void mr_pool_destroy(MrWorkerPool *pool);
/* These two take the lock's holder. A worker that is activated must have its launchers. */
void mr_pool_add(MrWorkerPool *pool, MrWorker *worker);
void mr_pool_activate(MrWorkerPool *pool, MrWorker *worker);
void mr_pool_trace(MrWorkerPool *pool, MrTimeline *timeline);
int32_t mr_pool_count_active(const MrWorkerPool *pool);
/* The first active worker off the host, or else the host. */
MrWorker *mr_pool_first(MrWorkerPool *pool);
/* Whether it pays to have several batches under way. */
bool mr_pool_overlaps(MrWorkerPool *pool);
/* Takes the worker out of the run, with a message the first time. Returns whether others may do its
 * work. */
bool mr_pool_fail(MrWorkerPool *pool, MrWorker *worker, cl_int status);

/* Whether regions that do not pay on a device may stay on the host. */
static inline bool mr_is_automatic(const MrWorkerPool *pool) {
    return pool->options->choice == MR_CHOICE_AUTO || pool->options->choice == MR_CHOICE_BEST;
}

static inline MrLauncher *mr_launcher_of(const MrWorkerPool *pool, const MrWorker *worker,
                                         int32_t region) {
    return &(worker->device && mr_is_offloaded(worker, region) ? worker : pool->host)
                ->launchers[region];
}

/* dispatch.c */

/* Waits for the worker that should have the next iterations, and gives one of its batches, with
 * their number. Gives NULL once the pool is halted. */
MrBatch *mr_pool_take(MrWorkerPool *pool, int64_t most, int64_t *iterations);
void mr_pool_give_back(MrWorkerPool *pool, const MrBatch *batch);
/* Waits until only the batch that was just taken is out. Returns false if the pool is halted. */
bool mr_pool_drain(MrWorkerPool *pool);
void mr_pool_halt(MrWorkerPool *pool);
/* Around each parallel region of a batch. */
void mr_pool_begin(MrWorkerPool *pool, const MrBatch *batch);
void mr_pool_end(MrWorkerPool *pool, const MrBatch *batch, int32_t region);
/* Adds what was measured to the reasons of workers that had rivals. */
void mr_pool_explain(const MrWorkerPool *pool);

/* sizing.c: sets a worker's batch sizes, margins and header. */
void mr_size_worker(const MrWorkerPool *pool, MrWorker *worker);
/* sizing.c: fails, after a message, if --batch asks for too many iterations. */
bool mr_check_batch(const MrWorkerPool *pool);

/* selection.c */

/* Whether --device calls for OpenCL at all. */
bool mr_wants_devices(const MrWorkerPool *pool);
/* Opens and activates those that --device asks for. Fails, after a message, for one that it names.
 */
bool mr_open_devices(MrWorkerPool *pool, MrDeviceInfo *devices, int count);

/* The same, for all the devices of the machine. */
bool mr_open_machine_devices(MrWorkerPool *pool);

/* loader.c: under auto, the host starts at once, and a thread hires the devices. */
void mr_loader_start(MrWorkerPool *pool);
/* Ends the selection. Returns false if the thread is still inside a driver, and then the process
 * must end without freeing the pool or running exit handlers. */
bool mr_loader_stop(MrWorkerPool *pool);

#endif
