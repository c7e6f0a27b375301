#include "runtime/workers/pool.h"

#include "runtime/base/support.h"

#include <unistd.h>

enum { FIRST_TRIALS = 3 };

void mr_pool_create(MrWorkerPool *pool, const MrProgram *program, const MrOptions *options,
                    const MrFiles *files) {
    *pool = (MrWorkerPool){program,
                           options,
                           files,
                           mr_worker_create("host", MR_DEVICE_HOST),
                           .last_region = -1,
                           .cores = mr_usable_cores(),
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .changed = PTHREAD_COND_INITIALIZER};
    for (int32_t region = 0; region < program->region_count; region++)
        pool->last_region = program->regions[region].parallel ? region : pool->last_region;
    mr_worker_add_launchers(pool->host, program, program->plans, false);
    mr_worker_explain(pool->host, "it reads, writes and runs the sequential filters");
}

void mr_pool_destroy(MrWorkerPool *pool) {
    while (pool->host) {
        MrWorker *next = pool->host->next;
        mr_worker_destroy(pool->host, pool->program);
        pool->host = next;
    }
}

void mr_pool_add(MrWorkerPool *pool, MrWorker *worker) {
    MrWorker *last = pool->host;
    while (last->next)
        last = last->next;
    last->next = worker;
}

static bool maps_input(const MrWorkerPool *pool) {
    for (int32_t id = 0; id < pool->program->node_count; id++)
        if (pool->files->list[id].is_mappable)
            return true;
    return false;
}

void mr_pool_activate(MrWorkerPool *pool, MrWorker *worker) {
    MrDevice *device = worker->device;
    const bool is_on_cpu = device && device->info.model.kind == MR_DEVICE_CPU;
    worker->cores = is_on_cpu ? mr_usable_units(&device->info.model) : worker == pool->host;
    /* A GPU's driver would hold on to the old pages. */
    if (worker->cores && !(device && device->copies) && maps_input(pool))
        worker->page = sysconf(_SC_PAGESIZE) / (int64_t)sizeof(MrScalar);
    if (device) {
        device->timeline = pool->timeline;
        device->track = pool->track_count++;
    }
    if (!worker->margins)
        mr_size_worker(pool, worker);
    worker->pace.trials = FIRST_TRIALS;
    worker->is_active = true;
    pthread_cond_signal(&pool->changed);
}

void mr_pool_trace(MrWorkerPool *pool, MrTimeline *timeline) {
    pool->timeline = timeline;
    MR_EACH_WORKER (pool, worker)
        if (worker->device)
            worker->device->timeline = timeline;
}

int32_t mr_pool_count_active(const MrWorkerPool *pool) {
    int32_t count = 0;
    MR_EACH_WORKER (pool, worker)
        count += worker->is_active;
    return count;
}

MrWorker *mr_pool_first(MrWorkerPool *pool) {
    pthread_mutex_lock(&pool->lock);
    MrWorker *first = pool->host->next;
    while (first && !first->is_active)
        first = first->next;
    pthread_mutex_unlock(&pool->lock);
    return first ? first : pool->host;
}

bool mr_pool_overlaps(MrWorkerPool *pool) {
    bool overlaps = pool->cores > 1;
    bool simulates = false;
    pthread_mutex_lock(&pool->lock);
    MR_EACH_WORKER (pool, worker) {
        if (!worker->is_active)
            continue;
        overlaps |= !worker->cores || (worker->device && worker->device->copies);
        simulates |= worker->device && worker->device->info.is_simulator;
    }
    pthread_mutex_unlock(&pool->lock);
    return overlaps && !simulates && !pool->is_single_threaded;
}

bool mr_pool_fail(MrWorkerPool *pool, MrWorker *worker, cl_int status) {
    const bool recovers = pool->options->choice != MR_CHOICE_ONE;
    pthread_mutex_lock(&pool->lock);
    if (!worker->has_failed) {
        char place[32] = "";
        if (worker->share.rank || pool->rank)
            snprintf(place, sizeof place, " of rank %d",
                     pool->rank ? pool->rank : worker->share.rank);
        if (recovers)
            mr_warning("%s%s failed with OpenCL error %d; its work is done elsewhere",
                       worker->share.name, place, status);
        else if (!pool->has_failed)
            mr_error("%s%s failed with OpenCL error %d", worker->share.name, place, status);
        mr_worker_explain(worker, "it failed with OpenCL error %d", status);
        worker->has_failed = pool->has_failed = true;
        worker->is_active = !recovers;
    }
    if (mr_pool_count_active(pool) == 0) {
        mr_worker_explain(pool->host, "it took over when the devices failed");
        mr_pool_activate(pool, pool->host);
    }
    pthread_cond_signal(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
    return recovers;
}
