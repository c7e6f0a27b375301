/* A worker is a device that takes batches: the host, one of this machine's devices, or one of
 * another MPI rank. It computes all the parallel regions of its batches, or leaves some to the
 * host. */
#ifndef RUNTIME_WORKERS_WORKER_H
#define RUNTIME_WORKERS_WORKER_H

#include "runtime/launch/launcher.h"
#include "runtime/launch/segments.h"
#include "runtime/workers/dispatch.h"

/* A worker's line in --stats. It holds no pointers, since it travels between ranks. */
typedef struct {
    char name[256];
    MrDeviceKind kind;
    MrApi api;
    int32_t rank;
    int64_t iterations; /* the most that it ran of any one region */
    double work;        /* iterations, summed over the parallel regions */
    double seconds;
    int64_t bytes_uploaded, bytes_downloaded;
    char plan[256]; /* its profile; empty if it has opened none */
    char reason[160];
} MrShare;

/* How launches reach a worker of another rank. */
typedef struct {
    void *address;
    MrRemoteLaunch *(*send)(void *address, const MrBatch *batch, int32_t region);
    /* Waits for the launch, and frees it. */
    MrDeviceError (*receive)(MrRemoteLaunch *launch, bool *has_faulted);
} MrRemote;

struct MrWorker {
    MrWorker *next;
    MrShare share;
    const MrPlan *plan;
    MrDevice *device;      /* NULL if it is remote, or is a host that cannot run its kernels */
    MrRemote remote;       /* if it is another rank's */
    MrLauncher *launchers; /* by region; NULL unless it has opened */
    MrSegmentLauncher *segment_launchers; /* likewise, by recurrence */
    int64_t *batch_sizes;                 /* by part; a program without parts has one */
    MrBatchLayout layout;                 /* its margins are NULL until it is first activated */
    MrCandidate candidate;
    bool was_active; /* before the pool was confined */
    _Atomic bool has_failed;
    MrBatch batches[MR_MOST_BATCHES];
    bool is_out[MR_MOST_BATCHES];
};

MrWorker *mr_worker_create(const char *name, MrDeviceKind kind);
/* Waits for all its launches, after a thread has given up among them. */
void mr_worker_finish(const MrWorker *worker, const MrProgram *program);
void mr_worker_destroy(MrWorker *worker, const MrProgram *program);
void mr_worker_create_batch(MrWorker *worker, const MrProgram *program, MrBatch *batch);
/* Sets the reason that --stats gives for its share. */
void mr_worker_explain(MrWorker *worker, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The host runs the regions for which a worker's plan has no kernels. */
typedef struct {
    MrDevice *device;  /* NULL if it has only plain C */
    bool takes_unpaid; /* it also runs those that do not pay on the worker's device */
} MrHostShare;

/* Gives it a launcher for each parallel region. Fails after a warning. */
bool mr_worker_add_launchers(MrWorker *worker, const MrProgram *program, const MrPlan *plan,
                             MrHostShare host);

/* Its share, with the plan and the transfers so far. */
MrShare mr_worker_share(const MrWorker *worker);

/* The plan that suits a device best; the host's, if no other fits. */
const MrPlan *mr_best_plan(const MrProgram *program, const MrDeviceInfo *info);
bool mr_plan_has_work(const MrPlan *plan, bool pay);
/* Tries the plans from the best fit down, and warns of each that does not build or fit. */
bool mr_worker_open(MrWorker *worker, const MrProgram *program, const MrDeviceInfo *info,
                    MrHostShare host, MrDeviceUse use);

static inline bool mr_has_kernels(const MrWorker *worker, int32_t region) {
    const MrLauncher *launcher = &worker->launchers[region];
    return launcher->submitter || (worker->remote.send && launcher->count);
}

/* Whether they run off this process's host. */
static inline bool mr_is_offloaded(const MrWorker *worker, int32_t region) {
    const MrDevice *device = worker->launchers[region].device;
    return mr_has_kernels(worker, region) && !(device && device->info.model.kind == MR_DEVICE_HOST);
}

/* Whether a node's kernels do, be it in a parallel region or in a recurrence. */
bool mr_runs_on_device(const MrWorker *worker, const MrProgram *program, int32_t node);
/* The threads that may read or write a file for it. A CPU has better uses for its cores. */
int32_t mr_file_threads(const MrWorker *worker);

/* Starts a batch's slices of a region that has kernels. One thread at a time may do so. */
void mr_worker_start(MrWorker *worker, MrBatch *batch, int32_t region, MrScalar *const *states);
/* Waits for them, and sets the batch's `error` and `has_faulted`. */
void mr_worker_wait(MrWorker *worker, MrBatch *batch, int32_t region);

#endif
