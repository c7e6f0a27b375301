#include "runtime/workers/pool.h"

#include "common/processor.h"
#include "runtime/base/support.h"
#include "runtime/drivers/host.h"
#include "runtime/workers/batch_size.h"

#include <stdlib.h>

enum { FIRST_TRIALS = 3 };

void mr_pool_create(MrWorkerPool *pool, const MrProgram *program, const MrOptions *options,
                    const MrFiles *files) {
    *pool = (MrWorkerPool){program,
                           options,
                           files,
                           .last_region = -1,
                           .is_single_threaded = options->is_serial,
                           .dispatcher = {.has_fixed_batch = options->batch != 0},
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .changed = PTHREAD_COND_INITIALIZER};
    for (int32_t id = 0; id < program->node_count; id++) {
        const int32_t region = program->nodes[id].region;
        if (region < 0 || !mr_region_has_kernels(program, region))
            continue;
        pool->has_kernels = true;
        if (mr_is_in_front(program, id))
            pool->last_region = (int32_t)mr_max(pool->last_region, region);
    }
    mr_pool_add_host(pool, program->plans);
    mr_worker_explain(pool->host, "it reads, writes and runs the sequential filters");
}

MrWorker *mr_pool_add_host(MrWorkerPool *pool, const MrPlan *plan) {
    MrWorker *worker = mr_worker_create("host", MR_DEVICE_HOST);
    mr_pool_add(pool, worker);
    const MrDeviceInfo host = mr_host_device();
    if (mr_processor_runs(plan->warp_width))
        worker->device = mr_device_open(&host, plan, mr_device_use(pool));
    mr_worker_add_launchers(worker, pool->program, plan,
                            (MrHostShare){.device = pool->host->device});
    return worker;
}

/* The others may have launchers on the host's device. */
void mr_pool_destroy(MrWorkerPool *pool) {
    for (MrWorker *worker = pool->host->next, *next = NULL; worker; worker = next) {
        next = worker->next;
        mr_worker_destroy(worker, pool->program);
    }
    mr_worker_destroy(pool->host, pool->program);
    free(pool->dispatcher.candidates);
}

void mr_pool_add(MrWorkerPool *pool, MrWorker *worker) {
    MrWorker **link = &pool->host;
    int count = 1;
    for (; *link; link = &(*link)->next)
        count++;
    MrCandidate **candidates = MR_NEW(MrCandidate *, count + 1);
    *link = worker;
    free(pool->dispatcher.candidates);
    pool->dispatcher.candidates = candidates;
    MR_EACH_WORKER (pool, each)
        *candidates++ = &each->candidate;
}

static bool maps_input(const MrWorkerPool *pool) {
    for (int32_t id = 0; id < pool->program->node_count; id++)
        if (pool->files->list[id].is_mappable)
            return true;
    return false;
}

/* Whether it computes on this process's cores, in the batches themselves. */
static bool works_in_place_here(const MrWorker *worker) {
    return worker->share.kind != MR_DEVICE_GPU && !worker->remote.send && !worker->candidate.copies;
}

static void give_track(MrWorkerPool *pool, MrDevice *device) {
    if (device && device->track < 0)
        device->track = pool->track_count++;
}

void mr_pool_activate(MrWorkerPool *pool, MrWorker *worker) {
    MrCandidate *candidate = &worker->candidate;
    worker->layout.device = worker->device;
    candidate->is_remote = worker->remote.send;
    candidate->copies = worker->device && worker->device->copies;
    candidate->threads =
        worker->share.kind == MR_DEVICE_HOST && !candidate->is_remote ? mr_host_threads() : 0;
    /* A GPU's driver would hold on to the old pages. */
    worker->layout.maps_input = works_in_place_here(worker) && maps_input(pool);
    for (int32_t region = 0; region < pool->program->region_count; region++)
        give_track(pool, worker->launchers[region].device);
    for (int32_t i = 0; i < pool->program->recurrence_count; i++)
        give_track(pool, worker->segment_launchers[i].device);
    if (!worker->layout.margins)
        mr_size_worker(pool, worker);
    candidate->pace.trials = FIRST_TRIALS;
    candidate->is_active = true;
    pthread_cond_signal(&pool->changed);
}

void mr_pool_confine(MrWorkerPool *pool, MrWorker *only) {
    if (only == pool->only)
        return;
    MR_EACH_WORKER (pool, worker) {
        worker->was_active = pool->only ? worker->was_active : worker->candidate.is_active;
        worker->candidate.is_active = !only && worker->was_active;
    }
    pool->only = only;
    if (only)
        mr_pool_activate(pool, only);
}

void mr_pool_rewind(MrWorkerPool *pool) {
    pool->is_halted = false;
    MR_EACH_WORKER (pool, worker) {
        memset(worker->is_out, 0, sizeof worker->is_out);
        worker->candidate.batches_out = worker->candidate.pace.launches = 0;
        worker->candidate.pace.backlog = 0;
    }
}

void mr_pool_trace(MrWorkerPool *pool, MrTimeline *timeline) {
    MR_EACH_WORKER (pool, worker)
        if (worker->device)
            worker->device->timeline = timeline;
}

MrWorker *mr_pool_first(MrWorkerPool *pool) {
    pthread_mutex_lock(&pool->lock);
    MrWorker *first = pool->host->next;
    while (first &&
           (!first->candidate.is_active || (first->remote.send && pool->program->part_count)))
        first = first->next;
    pthread_mutex_unlock(&pool->lock);
    return first ? first : pool->host;
}

bool mr_pool_overlaps(MrWorkerPool *pool) {
    if (pool->is_single_threaded)
        return false;
    bool overlaps = mr_usable_cores() > 1;
    bool simulates = false;
    pthread_mutex_lock(&pool->lock);
    MR_EACH_WORKER (pool, worker) {
        if (!worker->candidate.is_active)
            continue;
        overlaps |= !works_in_place_here(worker);
        simulates |= worker->device && worker->device->info.is_simulator;
    }
    pthread_mutex_unlock(&pool->lock);
    return overlaps && !simulates;
}

int32_t mr_pool_depth(MrWorkerPool *pool) {
    int32_t depth = 0;
    pthread_mutex_lock(&pool->lock);
    const bool is_shared = mr_count_active(&pool->dispatcher) > 1;
    MR_EACH_WORKER (pool, worker)
        depth += worker->candidate.is_active ? mr_most_batches(&worker->candidate, is_shared) : 0;
    pthread_mutex_unlock(&pool->lock);
    return depth;
}

bool mr_pool_fail(MrWorkerPool *pool, MrWorker *worker, const MrDeviceError *error) {
    const bool recovers = pool->options->choice != MR_CHOICE_ONE;
    pthread_mutex_lock(&pool->lock);
    if (!worker->has_failed) {
        char place[32] = "";
        if (worker->share.rank || pool->rank)
            snprintf(place, sizeof place, " of rank %d",
                     pool->rank ? pool->rank : worker->share.rank);
        if (recovers)
            mr_warning("%s%s failed with %s; its work is done elsewhere", worker->share.name, place,
                       error->text);
        else if (!pool->has_failed)
            mr_error("%s%s failed with %s", worker->share.name, place, error->text);
        mr_worker_explain(worker, "it failed with %s", error->text);
        worker->has_failed = pool->has_failed = true;
        worker->candidate.is_active = !recovers;
    }
    if (mr_count_active(&pool->dispatcher) == 0) {
        mr_worker_explain(pool->host, "it took over when the devices failed");
        mr_pool_activate(pool, pool->host);
    }
    pthread_cond_signal(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
    return recovers;
}

MrBatch *mr_pool_take(MrWorkerPool *pool, int64_t most, int64_t *iterations) {
    pthread_mutex_lock(&pool->lock);
    const MrCandidate *chosen = NULL;
    while (!pool->is_halted &&
           !(chosen = mr_dispatch(&pool->dispatcher, mr_seconds(), most, iterations)))
        pthread_cond_wait(&pool->changed, &pool->lock);
    if (!chosen) {
        pthread_mutex_unlock(&pool->lock);
        return NULL;
    }
    MrWorker *worker = (MrWorker *)((const char *)chosen - offsetof(MrWorker, candidate));
    int place = 0;
    while (worker->is_out[place])
        place++;
    worker->is_out[place] = true;
    pthread_mutex_unlock(&pool->lock);
    MrBatch *batch = &worker->batches[place];
    if (!batch->worker)
        mr_worker_create_batch(worker, pool->program, batch);
    batch->granted = *iterations;
    return batch;
}

void mr_pool_give_back(MrWorkerPool *pool, const MrBatch *batch) {
    pthread_mutex_lock(&pool->lock);
    batch->worker->is_out[batch - batch->worker->batches] = false;
    batch->worker->candidate.batches_out--;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_signal(&pool->changed);
}

static int count_all_out(const MrWorkerPool *pool) {
    int count = 0;
    MR_EACH_WORKER (pool, worker)
        count += worker->candidate.batches_out;
    return count;
}

bool mr_pool_drain(MrWorkerPool *pool) {
    pthread_mutex_lock(&pool->lock);
    while (!pool->is_halted && count_all_out(pool) > 1)
        pthread_cond_wait(&pool->changed, &pool->lock);
    const bool is_drained = !pool->is_halted;
    pthread_mutex_unlock(&pool->lock);
    return is_drained;
}

void mr_pool_halt(MrWorkerPool *pool) {
    pthread_mutex_lock(&pool->lock);
    pool->is_halted = true;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_signal(&pool->changed);
}

void mr_pool_note_reading(MrWorkerPool *pool, const MrBatch *batch, double seconds) {
    pthread_mutex_lock(&pool->lock);
    mr_pace_note_reading(&batch->worker->candidate.pace, seconds, batch->last - batch->first);
    pthread_mutex_unlock(&pool->lock);
}

void mr_pool_begin(MrWorkerPool *pool, const MrBatch *batch) {
    MrWorker *worker = batch->worker;
    pthread_mutex_lock(&pool->lock);
    worker->share.seconds += mr_pace_note_launch(&worker->candidate.pace, mr_seconds(), 1);
    pthread_mutex_unlock(&pool->lock);
}

void mr_pool_end(MrWorkerPool *pool, const MrBatch *batch, int32_t region) {
    MrPace *pace = &batch->worker->candidate.pace;
    pthread_mutex_lock(&pool->lock);
    batch->worker->share.seconds += mr_pace_note_launch(pace, mr_seconds(), -1);
    if (region == pool->last_region) {
        mr_pace_note_batch(pace, batch->last - batch->first);
        pace->backlog -= batch->granted;
    }
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_signal(&pool->changed);
}

void mr_pool_explain(const MrWorkerPool *pool) {
    MR_EACH_WORKER (pool, worker)
        if (!worker->has_failed && pool->last_region >= 0)
            mr_dispatch_explain(&pool->dispatcher, &worker->candidate, worker->share.reason,
                                sizeof worker->share.reason);
}
