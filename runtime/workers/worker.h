/* Something that computes parallel regions: the host, an OpenCL device, or one of another rank. */
#ifndef RUNTIME_WORKERS_WORKER_H
#define RUNTIME_WORKERS_WORKER_H

#include "runtime/launch/launcher.h"

enum { MR_MOST_BATCHES = 6 }; /* of one worker */

/* A worker's line in --stats. It holds no pointers, since it travels between ranks. */
typedef struct {
    char name[256];
    MrDeviceKind kind;
    int32_t rank;
    int64_t iterations; /* the most that it ran of any one region */
    double work;        /* iterations, summed over the parallel regions */
    double seconds;
    char reason[160];
} MrShare;

/* Takes launches to another rank. */
typedef struct {
    void *address;
    MrRemoteLaunch *(*send)(void *address, const MrBatch *batch, int32_t region);
    /* Waits and frees the remote_launch. Gives an OpenCL status. */
    cl_int (*receive)(MrRemoteLaunch *remote_launch, bool *has_faulted);
} MrRemote;

/* A worker's measured speed. Recent batches count most. */
typedef struct {
    double seconds, iterations; /* while it was busy */
    double elapsed;             /* over the same batches, busy or not */
    double pending;             /* busy seconds since the last batch */
    double changed_at, finished_at;
    int32_t launches; /* under way */
    int64_t backlog;  /* iterations that it has been given and not finished */
    int32_t trials;   /* batches that it is owed, for a new measurement */
    int32_t retrials; /* such measurements after the first */
} MrPace;

struct MrWorker {
    MrWorker *next;
    MrShare share;
    const MrPlan *plan;
    MrDevice *device;      /* or NULL */
    MrRemote remote;       /* if it is another rank's */
    MrLauncher *launchers; /* by region; NULL unless it has opened */
    int64_t *batch_sizes;  /* by part; a program without parts has one */
    int64_t longest;       /* iterations that a batch may have, to keep step with other workers */
    int64_t filling;       /* iterations that leave no unit idle */
    int64_t amortising;    /* iterations over which its launches pay */
    int64_t *margins;      /* by channel: scalars on each side that a launch may touch */
    int32_t header_length; /* scalars at the start of a batch, for launches */
    int64_t page;          /* scalars in one, if its input is mapped */
    int64_t cores;         /* of this process, that it keeps busy */
    bool has_watchdog;
    bool is_active; /* it takes batches */
    _Atomic bool has_failed;
    MrPace pace;
    MrBatch batches[MR_MOST_BATCHES];
    bool is_out[MR_MOST_BATCHES];
};

MrWorker *mr_worker_create(const char *name, MrDeviceKind kind);
void mr_worker_destroy(MrWorker *worker, const MrProgram *program);
void mr_worker_explain(MrWorker *worker, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Gives it a launcher for each parallel region, or only those that `pay`. With no device, they are
 * the host's. Fails after a warning. */
bool mr_worker_add_launchers(MrWorker *worker, const MrProgram *program, const MrPlan *plan,
                             bool pay);

/* The host's, if no other fits. */
const MrPlan *mr_best_plan(const MrProgram *program, const MrDeviceInfo *info);
bool mr_plan_has_work(const MrPlan *plan, bool pay);
/* Tries the plans from the best fit down, and warns of each that does not build or fit. */
bool mr_worker_open(MrWorker *worker, const MrProgram *program, const MrDeviceInfo *info, bool pay,
                    MrDeviceUse use);

/* Whether it computes the region off the host. */
static inline bool mr_is_offloaded(const MrWorker *worker, int32_t region) {
    const MrLauncher *launcher = &worker->launchers[region];
    return launcher->submitter || (worker->remote.send && launcher->count);
}

/* Starts a batch's slices of a region that is away. One thread at a time may do so. */
void mr_worker_start(MrWorker *worker, MrBatch *batch, int32_t region, const MrScalar *settings);
/* Waits for them, and sets the batch's `status` and `has_faulted`. */
void mr_worker_wait(MrWorker *worker, MrBatch *batch, int32_t region);

#endif
