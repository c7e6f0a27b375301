/* The workers of a run, and how batches are shared among them. Each batch belongs to one worker,
 * which computes all its parallel regions. */
#ifndef RUNTIME_WORKERS_POOL_H
#define RUNTIME_WORKERS_POOL_H

#include "runtime/io/files.h"
#include "runtime/workers/worker.h"

#include <pthread.h>

typedef struct MrScout MrScout;

typedef struct {
    const MrProgram *program;
    const MrOptions *options;
    const MrFiles *files;
    MrWorker *host; /* the first of the list, whether it is active or not */
    MrTimeline *timeline;
    MrScout *scout;
    int32_t last_region; /* that is parallel, or -1 */
    int32_t track_count;
    int32_t rank;      /* of this process */
    double scouted_at; /* by mr_seconds; 0 without a scout */
    double retrial_at; /* the earliest for the next */
    int cores;
    bool works_alone; /* on one thread, whatever it has */
    bool has_failed, is_halted, is_dismissed;
    pthread_mutex_t lock; /* of the list, and of the workers' activity, paces and reasons */
    pthread_cond_t changed;
} MrCrew;

#define MR_EACH_WORKER(crew, worker)                                                               \
    for (MrWorker *worker = (crew)->host; (worker); (worker) = (worker)->next)

/* crew.c */

/* With an idle host. The inputs must be open. */
void mr_crew_create(MrCrew *crew, const MrProgram *program, const MrOptions *options,
                    const MrFiles *files);
void mr_crew_destroy(MrCrew *crew);
/* These two take the lock's holder. A worker that is enlisted must have its launchers. */
void mr_crew_add(MrCrew *crew, MrWorker *worker);
void mr_crew_enlist(MrCrew *crew, MrWorker *worker);
void mr_crew_trace(MrCrew *crew, MrTimeline *timeline);
int32_t mr_crew_count_active(const MrCrew *crew);
/* The first active worker off the host, or else the host. */
MrWorker *mr_crew_first(MrCrew *crew);
/* Whether it pays to have several batches under way. */
bool mr_crew_overlaps(MrCrew *crew);
/* Takes the worker out of the run, with a message the first time. Returns whether others may do its
 * work. */
bool mr_crew_fail(MrCrew *crew, MrWorker *worker, cl_int status);

/* Whether regions that do not pay on a device may stay on the host. */
static inline bool mr_is_automatic(const MrCrew *crew) {
    return crew->options->choice == MR_CHOICE_AUTO || crew->options->choice == MR_CHOICE_BEST;
}

static inline MrLauncher *mr_launcher_of(const MrCrew *crew, const MrWorker *worker,
                                         int32_t region) {
    return &(worker->device && mr_is_away(worker, region) ? worker : crew->host)->launchers[region];
}

/* dispatch.c */

/* Waits for the worker that should have the next iterations, and gives one of its batches, with
 * their number. Gives NULL once the crew is halted. */
MrBatch *mr_crew_take(MrCrew *crew, int64_t most, int64_t *iterations);
void mr_crew_give_back(MrCrew *crew, const MrBatch *batch);
/* Waits until only the batch that was just taken is out. Returns false if the crew is halted. */
bool mr_crew_drain(MrCrew *crew);
void mr_crew_halt(MrCrew *crew);
/* Around each parallel region of a batch. */
void mr_crew_begin(MrCrew *crew, const MrBatch *batch);
void mr_crew_end(MrCrew *crew, const MrBatch *batch, int32_t region);
/* Adds what was measured to the reasons of workers that had rivals. */
void mr_crew_explain(const MrCrew *crew);

/* sizing.c: sets a worker's batch sizes, margins and header. */
void mr_size_worker(const MrCrew *crew, MrWorker *worker);
/* sizing.c: fails, after a message, if --batch asks for too many iterations. */
bool mr_check_batch(const MrCrew *crew);

/* hiring.c */

/* Whether --device calls for OpenCL at all. */
bool mr_wants_devices(const MrCrew *crew);
/* Opens and enlists those that --device asks for. Fails, after a message, for one that it names. */
bool mr_hire(MrCrew *crew, MrDeviceInfo *devices, int count);

/* The same, for all the devices of the machine. */
bool mr_hire_now(MrCrew *crew);

/* scout.c: under auto, the host starts at once, and a thread hires the devices. */
void mr_scout_start(MrCrew *crew);
/* Ends the hiring. Returns false if the thread is still inside a driver, and then the process must
 * end without freeing the crew or running exit handlers. */
bool mr_scout_recall(MrCrew *crew);

#endif
