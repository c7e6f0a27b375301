#include "runtime/workers/select_devices.h"

#include "runtime/base/support.h"
#include "runtime/drivers/opencl.h"
#include "runtime/launch/packing.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    MrWorkerPool *pool;
    const MrPlan *primary; /* of the first device that opened */
    int64_t cores;         /* that the open devices take */
    bool has_tried, is_settled;
} Selection;

bool mr_wants_devices(const MrWorkerPool *pool) {
    bool wants = !mr_is_automatic(pool) && strcmp(pool->options->device, "host") != 0;
    for (int32_t i = 1; i < pool->program->plan_count; i++)
        wants |= mr_is_automatic(pool) && mr_plan_has_work(&pool->program->plans[i], true);
    return wants;
}

static double cost_on(const MrProgram *program, const MrDeviceInfo *info) {
    const MrPlan *best = mr_best_plan(program, info);
    return best->kind == info->model.kind ? best->cost : HUGE_VAL;
}

/* A CPU wins a tie, since it needs no copies, and then the larger device does. */
static int compare_devices(const void *first, const void *second, void *program) {
    const MrDeviceInfo *a = first;
    const MrDeviceInfo *b = second;
    const double costs[] = {cost_on(program, a), cost_on(program, b)};
    return costs[0] != costs[1] ? (costs[0] > costs[1]) - (costs[0] < costs[1])
           : a->model.kind != b->model.kind
               ? (int)a->model.kind - (int)b->model.kind
               : (int)(b->model.compute_units - a->model.compute_units);
}

/* Each iteration that a further device takes saves one on the first, idle power included. */
static bool wastes_energy(const Selection *selection, const MrPlan *plan) {
    return selection->pool->program->saves_energy && selection->primary &&
           plan->added_joules >= selection->primary->joules;
}

/* Why a device is not worth opening, or NULL. */
static const char *reason_to_skip(Selection *selection, const MrDeviceInfo *info) {
    const MrWorkerPool *pool = selection->pool;
    const MrPlan *plan = mr_best_plan(pool->program, info);
    if (info->is_taken)
        return "another rank has it";
    if (!mr_plan_has_work(plan, false))
        return "the program has no kernels";
    if (selection->primary && pool->program->part_count)
        return "dynamic rates and messages run on one device at a time";
    if (!mr_is_automatic(pool))
        return NULL;
    if (selection->is_settled || !mr_plan_has_work(plan, true)) {
        /* The tuner measured the host to beat the best device. */
        selection->is_settled |= !selection->primary && plan->tuned_for;
        return pool->program->saves_energy ? "the host is predicted to take no more energy"
                                           : "the host is predicted to be as fast";
    }
    if (pool->options->choice == MR_CHOICE_BEST)
        return selection->primary ? "another device is predicted to do as well" : NULL;
    if (info->is_simulator)
        return "it is a simulator";
    if (wastes_energy(selection, plan))
        return "it is predicted to cost more joules than it saves";
    if (info->model.kind == MR_DEVICE_CPU && selection->cores >= pool->dispatcher.cores)
        return "another device has its cores";
    return NULL;
}

/* Once the pool is closed, --stats may be reading it. */
static void announce(MrWorkerPool *pool, MrWorker *worker, const char *reason, bool activates) {
    pthread_mutex_lock(&pool->lock);
    if (!pool->is_closed) {
        mr_worker_explain(worker, "%s", reason);
        if (activates)
            mr_pool_activate(pool, worker);
    }
    pthread_mutex_unlock(&pool->lock);
}

static void deactivate_host(MrWorkerPool *pool, const char *reason) {
    pthread_mutex_lock(&pool->lock);
    if (!pool->is_closed && pool->host->candidate.is_active &&
        mr_count_active(&pool->dispatcher) > 1) {
        mr_worker_explain(pool->host, "%s", reason);
        pool->host->candidate.is_active = false;
    }
    pthread_mutex_unlock(&pool->lock);
}

/* Opens a device unless there is a reason to skip it. Fails if no plan runs on it. */
static bool consider(Selection *selection, const MrDeviceInfo *info, const char *reason) {
    MrWorkerPool *pool = selection->pool;
    const MrOptions *options = pool->options;
    const char *skipped_for = reason_to_skip(selection, info);
    MrWorker *worker = mr_worker_create(info->model.name, info->model.kind);
    mr_worker_explain(worker, "%s",
                      skipped_for ? skipped_for
                                  : "the run ended before its kernels were ready; --device best "
                                    "waits for them, and keeps them for later runs");
    pthread_mutex_lock(&pool->lock);
    const bool is_wanted = !pool->is_closed;
    if (is_wanted)
        mr_pool_add(pool, worker);
    pthread_mutex_unlock(&pool->lock);
    if (!is_wanted)
        free(worker);
    if (skipped_for || !is_wanted)
        return true;
    selection->has_tried = true;
    const MrDeviceUse use = {.flushes_denormals = pool->program->flushes_denormals,
                             .times_kernels = options->wants_stats || options->trace_file,
                             .converts = mr_files_may_pack(pool->files)};
    const bool opened = mr_worker_open(worker, pool->program, info, mr_is_automatic(pool), use);
    announce(pool, worker, opened ? reason : "no plan runs on it", opened);
    if (opened && !selection->primary)
        selection->primary = worker->plan;
    if (opened && info->model.kind == MR_DEVICE_CPU)
        selection->cores += mr_usable_units(&info->model);
    return opened;
}

static void open_any(Selection *selection, MrDeviceInfo *devices, int count) {
    MrWorkerPool *pool = selection->pool;
    if (count > 1)
        qsort_r(devices, count, sizeof *devices, compare_devices, (void *)pool->program);
    for (int i = 0; i < count; i++) {
        consider(selection, &devices[i],
                 !mr_is_automatic(pool)        ? "--device all asks for it"
                 : pool->program->saves_energy ? "it is predicted to save energy"
                                               : "it is predicted to beat the host");
        if (mr_is_automatic(pool) && wastes_energy(selection, pool->program->plans))
            deactivate_host(pool, "it is predicted to cost more joules than it saves");
    }
    if (!selection->primary && (count == 0 || selection->has_tried))
        mr_warning("%s; running on the host",
                   count ? "no kernels could be built" : "there is no OpenCL platform or device");
    if (!selection->primary)
        announce(pool, pool->host, count ? "no device is in use" : "there is no OpenCL device",
                 !pool->loader);
    else if (!selection->cores && !pool->loader &&
             (pool->options->choice == MR_CHOICE_ALL ||
              (pool->options->choice == MR_CHOICE_AUTO &&
               !wastes_energy(selection, pool->program->plans))))
        announce(pool, pool->host, "no device uses the processor", true);
}

static bool open_named(Selection *selection, const MrDeviceInfo *devices, int count) {
    MrWorkerPool *pool = selection->pool;
    bool *is_named = MR_NEW(bool, count);
    char *names = strdup(pool->options->device);
    bool ok = true;
    bool is_taken = false;
    for (char *rest = names; rest && ok;) {
        const char *name = strsep(&rest, ",");
        const MrDeviceInfo *info = mr_find_device(name, devices, count);
        if (strcmp(name, "host") == 0) {
            announce(pool, pool->host, "--device names it", true);
        } else if (!info) {
            ok = mr_error("there is no OpenCL device '%s'; %s", name,
                          count ? "millrace --devices lists them" : mr_opencl_problem());
        } else if (!is_named[info - devices]) {
            is_named[info - devices] = true;
            is_taken |= info->is_taken;
            ok = consider(selection, info, "--device names it") ||
                 mr_error("no plan runs on %s", info->model.name);
        }
    }
    if (ok && !is_taken && mr_count_active(&pool->dispatcher) == 0)
        announce(pool, pool->host, "no device is in use", true);
    free(names);
    free(is_named);
    return ok;
}

static bool open_listed(MrWorkerPool *pool, MrDeviceInfo *devices, int count) {
    const MrChoice choice = pool->options->choice;
    if (!mr_wants_devices(pool)) {
        announce(pool, pool->host,
                 !mr_is_automatic(pool)  ? "--device names it"
                 : pool->last_region < 0 ? "the program has no kernels"
                                         : "no device is predicted to beat it",
                 true);
        return true;
    }
    const bool names = choice == MR_CHOICE_ONE || choice == MR_CHOICE_LIST;
    if (!names || strstr(pool->options->device, "gpu"))
        mr_mention_hidden_gpu(devices, count);
    Selection selection = {.pool = pool};
    if (names)
        return open_named(&selection, devices, count);
    open_any(&selection, devices, count);
    return true;
}

bool mr_open_devices(MrWorkerPool *pool, void (*reserve)(MrDeviceInfo *devices, int count)) {
    MrDeviceInfo *devices = NULL;
    const int count = mr_wants_devices(pool) ? mr_list_devices(&devices) : 0;
    if (reserve)
        reserve(devices, count);
    const bool ok = open_listed(pool, devices, count);
    free(devices);
    return ok;
}
