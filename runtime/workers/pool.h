/* The pool holds a run's workers, and lends their batches to the threads of the run as the
 * dispatcher decides. A worker is active while it may be given batches. */
#ifndef RUNTIME_WORKERS_POOL_H
#define RUNTIME_WORKERS_POOL_H

#include "runtime/workers/worker.h"

#include <pthread.h>

typedef struct {
    const MrProgram *program;
    const MrOptions *options;
    const MrFiles *files;
    MrWorker *host; /* the first of the list, whether it is active or not */
    MrWorker *only; /* that it is confined to, or NULL */
    bool has_kernels;
    int32_t last_region; /* of the front that has kernels, or -1 */
    int32_t track_count;
    int32_t rank; /* of this process */
    MrDispatcher dispatcher;
    bool is_single_threaded;
    bool has_failed, is_halted;
    pthread_mutex_t lock; /* of the list, and of the workers' activity, paces and reasons */
    pthread_cond_t changed;
} MrWorkerPool;

#define MR_EACH_WORKER(pool, worker)                                                               \
    for (MrWorker *worker = (pool)->host; (worker); (worker) = (worker)->next)

/* It starts with the host, which is not yet active. */
void mr_pool_create(MrWorkerPool *pool, const MrProgram *program, const MrOptions *options,
                    const MrFiles *files);
/* Adds a worker that runs one of the host's plans, and is not yet active. */
MrWorker *mr_pool_add_host(MrWorkerPool *pool, const MrPlan *plan);
void mr_pool_destroy(MrWorkerPool *pool);
/* The caller of these two holds the lock, if other threads run. Only a worker that has its
 * launchers may be activated. */
void mr_pool_add(MrWorkerPool *pool, MrWorker *worker);
void mr_pool_activate(MrWorkerPool *pool, MrWorker *worker);
/* For a library, while no batch is under way. The first makes one worker the only active one, until
 * it is given NULL. The second takes back the batches of a run that has stopped. */
void mr_pool_confine(MrWorkerPool *pool, MrWorker *only);
void mr_pool_rewind(MrWorkerPool *pool);
void mr_pool_trace(MrWorkerPool *pool, MrTimeline *timeline);
/* The first active worker off the host, or else the host. What runs on demand stays in this rank.
 */
MrWorker *mr_pool_first(MrWorkerPool *pool);
/* Whether it pays to have several batches under way. */
bool mr_pool_overlaps(MrWorkerPool *pool);
/* The most batches that its workers can have under way. */
int32_t mr_pool_depth(MrWorkerPool *pool);
/* Takes the worker out of the run, with a message the first time. Returns whether others may do its
 * work. */
bool mr_pool_fail(MrWorkerPool *pool, MrWorker *worker, const MrDeviceError *error);

/* Whether regions that do not pay on a device may stay on the host. */
static inline bool mr_is_automatic(const MrWorkerPool *pool) {
    return pool->options->choice == MR_CHOICE_AUTO;
}

static inline MrDeviceUse mr_device_use(const MrWorkerPool *pool) {
    return (MrDeviceUse){.is_serial = pool->options->is_serial,
                         .flushes_denormals = pool->program->flushes_denormals,
                         .times_kernels = pool->options->wants_stats || pool->options->trace_file};
}

/* Waits for the worker that should have the next iterations, and gives one of its batches, with
 * their number. Gives NULL once the pool is halted. */
MrBatch *mr_pool_take(MrWorkerPool *pool, int64_t most, int64_t *iterations);
void mr_pool_give_back(MrWorkerPool *pool, const MrBatch *batch);
/* Waits until only the batch that was just taken is out. Returns false if the pool is halted. */
bool mr_pool_drain(MrWorkerPool *pool);
void mr_pool_halt(MrWorkerPool *pool);
void mr_pool_note_reading(MrWorkerPool *pool, const MrBatch *batch, double seconds);
/* These time each parallel region of a batch. */
void mr_pool_begin(MrWorkerPool *pool, const MrBatch *batch);
void mr_pool_end(MrWorkerPool *pool, const MrBatch *batch, int32_t region);
/* Adds what was measured to the reasons of workers that had rivals. */
void mr_pool_explain(const MrWorkerPool *pool);

#endif
