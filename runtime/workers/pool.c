#include "runtime/workers/pool.h"

#include "runtime/base/support.h"

#include <unistd.h>

enum { FIRST_TRIALS = 3 };

void mr_crew_create(MrCrew *crew, const MrProgram *program, const MrOptions *options,
                    const MrFiles *files) {
    *crew = (MrCrew){program,
                     options,
                     files,
                     mr_worker_create("host", MR_DEVICE_HOST),
                     .last_region = -1,
                     .cores = mr_usable_cores(),
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .changed = PTHREAD_COND_INITIALIZER};
    for (int32_t region = 0; region < program->region_count; region++)
        crew->last_region = program->regions[region].parallel ? region : crew->last_region;
    mr_worker_equip(crew->host, program, program->plans, false);
    mr_worker_explain(crew->host, "it reads, writes and runs the sequential filters");
}

void mr_crew_destroy(MrCrew *crew) {
    while (crew->host) {
        MrWorker *next = crew->host->next;
        mr_worker_destroy(crew->host, crew->program);
        crew->host = next;
    }
}

void mr_crew_add(MrCrew *crew, MrWorker *worker) {
    MrWorker *last = crew->host;
    while (last->next)
        last = last->next;
    last->next = worker;
}

static bool maps_input(const MrCrew *crew) {
    for (int32_t id = 0; id < crew->program->node_count; id++)
        if (crew->files->list[id].is_mappable)
            return true;
    return false;
}

void mr_crew_enlist(MrCrew *crew, MrWorker *worker) {
    MrDevice *device = worker->device;
    const bool is_on_cpu = device && device->info.model.kind == MR_DEVICE_CPU;
    worker->cores = is_on_cpu ? mr_usable_units(&device->info.model) : worker == crew->host;
    /* A GPU's driver would hold on to the old pages. */
    if (worker->cores && !(device && device->copies) && maps_input(crew))
        worker->page = sysconf(_SC_PAGESIZE) / (int64_t)sizeof(MrScalar);
    if (device) {
        device->timeline = crew->timeline;
        device->track = crew->track_count++;
    }
    if (!worker->margins)
        mr_size_worker(crew, worker);
    worker->pace.trials = FIRST_TRIALS;
    worker->is_active = true;
    pthread_cond_signal(&crew->changed);
}

void mr_crew_trace(MrCrew *crew, MrTimeline *timeline) {
    crew->timeline = timeline;
    MR_EACH_WORKER (crew, worker)
        if (worker->device)
            worker->device->timeline = timeline;
}

int32_t mr_crew_count_active(const MrCrew *crew) {
    int32_t count = 0;
    MR_EACH_WORKER (crew, worker)
        count += worker->is_active;
    return count;
}

MrWorker *mr_crew_first(MrCrew *crew) {
    pthread_mutex_lock(&crew->lock);
    MrWorker *first = crew->host->next;
    while (first && !first->is_active)
        first = first->next;
    pthread_mutex_unlock(&crew->lock);
    return first ? first : crew->host;
}

bool mr_crew_overlaps(MrCrew *crew) {
    bool overlaps = crew->cores > 1;
    bool simulates = false;
    pthread_mutex_lock(&crew->lock);
    MR_EACH_WORKER (crew, worker) {
        if (!worker->is_active)
            continue;
        overlaps |= !worker->cores || (worker->device && worker->device->copies);
        simulates |= worker->device && worker->device->info.is_simulator;
    }
    pthread_mutex_unlock(&crew->lock);
    return overlaps && !simulates && !crew->works_alone;
}

bool mr_crew_fail(MrCrew *crew, MrWorker *worker, cl_int status) {
    const bool recovers = crew->options->choice != MR_CHOICE_ONE;
    pthread_mutex_lock(&crew->lock);
    if (!worker->has_failed) {
        char place[32] = "";
        if (worker->share.rank || crew->rank)
            snprintf(place, sizeof place, " of rank %d",
                     crew->rank ? crew->rank : worker->share.rank);
        if (recovers)
            mr_warning("%s%s failed with OpenCL error %d; its work is done elsewhere",
                       worker->share.name, place, status);
        else if (!crew->has_failed)
            mr_error("%s%s failed with OpenCL error %d", worker->share.name, place, status);
        mr_worker_explain(worker, "it failed with OpenCL error %d", status);
        worker->has_failed = crew->has_failed = true;
        worker->is_active = !recovers;
    }
    if (mr_crew_count_active(crew) == 0) {
        mr_worker_explain(crew->host, "it took over when the devices failed");
        mr_crew_enlist(crew, crew->host);
    }
    pthread_cond_signal(&crew->changed);
    pthread_mutex_unlock(&crew->lock);
    return recovers;
}
