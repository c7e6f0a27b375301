#include "runtime/workers/select_devices.h"

#include "runtime/base/support.h"
#include "runtime/launch/packing.h"

#include <stdlib.h>
#include <string.h>

static const double pipe_nanoseconds = 2; /* for a scalar, at a pipe's fastest */

typedef struct {
    MrWorkerPool *pool;
    MrDeviceInfo *devices;
    int count;
    double iterations; /* that the run is expected to have */
    double piping;     /* the nanoseconds of an iteration that go into reading pipes */
    bool has_device, uses_processor;
} Selection;

/* A file's bytes are taken for scalars, which is right to within the width of its samples. Of a
 * library's stream, only the length so far is known. */
static void estimate_length(Selection *selection) {
    const MrFiles *files = selection->pool->files;
    for (const MrFile *file = files->list; file < files->prints; file++) {
        if (file->portion)
            selection->iterations = fmin(selection->iterations,
                                         (double)mr_iteration_of(file->node, mr_portion_end(file)));
        if (!file->path || file->is_output || file->portion)
            continue;
        const double scalars =
            (double)file->node->repetitions * file->width * (double)mr_file_words(file);
        if (!S_ISREG(file->status.st_mode))
            selection->piping += scalars * pipe_nanoseconds;
        else if (!files->options->repeats)
            selection->iterations =
                fmin(selection->iterations,
                     (double)file->status.st_size / sizeof(MrScalar) / fmax(1, scalars));
    }
}

/* Why auto leaves a plan unused, or NULL. */
static const char *reason_against(const Selection *selection, const MrPlan *plan) {
    const MrProgram *program = selection->pool->program;
    if (!mr_plan_has_work(plan, true))
        return program->saves_energy ? "the host is predicted to take no more energy"
                                     : "the host is predicted to be as fast";
    const double on_device = fmax(selection->piping, program->saves_energy ? 0 : plan->nanoseconds);
    return plan->is_placed || selection->iterations * (program->plans->nanoseconds - on_device) >
                                  MR_STARTING_NANOSECONDS
               ? NULL
               : "the run is too short, or its input too slow, to pay for starting a device";
}

/* Why no driver needs to be loaded, or NULL. */
static const char *reason_for_host(const Selection *selection) {
    const MrWorkerPool *pool = selection->pool;
    if (!mr_is_automatic(pool))
        return strcmp(pool->options->device, "host") == 0 ? "--device names it" : NULL;
    if (!pool->has_kernels)
        return "the program has no kernels";
    const char *reason = "no device is predicted to beat it";
    for (int32_t i = 1; i < pool->program->plan_count && reason; i++) {
        const MrPlan *plan = &pool->program->plans[i];
        if (mr_plan_has_work(plan, true))
            reason = plan->kind == MR_DEVICE_GPU && !mr_may_have_gpu()
                         ? "the machine has no GPU"
                         : reason_against(selection, plan);
    }
    return reason;
}

static double cost_on(const MrProgram *program, const MrDeviceInfo *info) {
    const MrPlan *best = mr_best_plan(program, info);
    return best->kind == info->model.kind ? best->cost : HUGE_VAL;
}

/* A CPU wins a tie, since it needs no copies, and then the larger device does. */
static int compare_devices(const void *first, const void *second, void *program) {
    const MrDeviceInfo *a = *(const MrDeviceInfo *const *)first;
    const MrDeviceInfo *b = *(const MrDeviceInfo *const *)second;
    const double costs[] = {cost_on(program, a), cost_on(program, b)};
    return costs[0] != costs[1] ? (costs[0] > costs[1]) - (costs[0] < costs[1])
           : a->model.kind != b->model.kind
               ? (int)a->model.kind - (int)b->model.kind
               : (int)(b->model.compute_units - a->model.compute_units);
}

static bool misses_doubles(const MrProgram *program, const MrDeviceInfo *info) {
    const MrPlan *plan = mr_best_plan(program, info);
    return info->lacks_doubles && plan->uses_doubles && mr_plan_has_work(plan, false);
}

/* Why a device is not worth opening, or NULL. */
static const char *reason_to_skip(const Selection *selection, const MrDeviceInfo *info) {
    const MrWorkerPool *pool = selection->pool;
    const MrPlan *plan = mr_best_plan(pool->program, info);
    if (info->is_taken)
        return "another rank has it";
    if (!mr_plan_has_work(plan, false))
        return "the program has no kernels";
    if (misses_doubles(pool->program, info))
        return "it has no doubles, which the kernels use";
    if (selection->has_device && pool->last_region < 0)
        return "what runs on demand takes one device at a time";
    if (!mr_is_automatic(pool))
        return NULL;
    if (selection->has_device)
        return "another device is predicted to do as well";
    if (info->model.kind == MR_DEVICE_CPU && !plan->is_placed)
        return "the host runs on the same cores";
    if (mr_float_shortfall(info, pool->program->flushes_denormals) && !plan->is_placed)
        return "its floats would differ from the host's; naming it says how";
    return reason_against(selection, plan);
}

static void use_host(MrWorkerPool *pool, const char *reason) {
    const bool is_plain = !pool->host->device && pool->has_kernels;
    mr_worker_explain(pool->host, "%s%s", reason,
                      is_plain ? "; it runs plain code, since it lacks the vectors" : "");
    if (is_plain && mr_is_automatic(pool))
        mr_warning("this processor lacks the vectors that the program was built for, so it runs "
                   "slowly; build it again here");
    mr_pool_activate(pool, pool->host);
}

static bool open_worker(MrWorkerPool *pool, MrWorker *worker, const MrDeviceInfo *info) {
    MrDeviceUse use = mr_device_use(pool);
    use.converts = mr_files_may_pack(pool->files);
    const MrHostShare host = {pool->host->device, pool->host->device && mr_is_automatic(pool)};
    if (!mr_worker_open(worker, pool->program, info, host, use))
        return false;
    worker->share.api = info->model.api;
    const char *shortfall = mr_float_shortfall(info, pool->program->flushes_denormals);
    if (shortfall)
        mr_warning("%s %s, so its results may differ from the host's", info->model.name, shortfall);
    return true;
}

/* Opens a device unless there is a reason to skip it. Fails if no plan runs on it. With
 * `any_driver`, a card that fails under one driver is tried under its other. */
static bool consider(Selection *selection, const MrDeviceInfo *info, bool any_driver,
                     const char *reason) {
    MrWorkerPool *pool = selection->pool;
    const char *skipped_for = reason_to_skip(selection, info);
    MrWorker *worker = mr_worker_create(info->model.name, info->model.kind);
    worker->share.api = info->model.api;
    mr_pool_add(pool, worker);
    if (skipped_for) {
        mr_worker_explain(worker, "%s", skipped_for);
        return true;
    }
    const bool opened = open_worker(pool, worker, info) ||
                        (any_driver && info->twin >= 0 &&
                         open_worker(pool, worker, &selection->devices[info->twin]));
    mr_worker_explain(worker, "%s", opened ? reason : "no plan runs on it");
    if (opened)
        mr_pool_activate(pool, worker);
    selection->has_device |= opened;
    selection->uses_processor |= opened && info->model.kind == MR_DEVICE_CPU;
    return opened;
}

static void open_any(Selection *selection) {
    MrWorkerPool *pool = selection->pool;
    const bool wants_all = !mr_is_automatic(pool);
    bool has_failed = false;
    const MrDeviceInfo *devices[MR_MOST_DEVICES];
    int count = 0;
    for (int i = 0; i < selection->count; i++)
        if (!mr_needs_naming(&selection->devices[i]))
            devices[count++] = &selection->devices[i];
    qsort_r(devices, count, sizeof *devices, compare_devices, (void *)pool->program);
    for (int i = 0; i < count; i++)
        has_failed |= !consider(selection, devices[i], true,
                                wants_all                     ? "--device all asks for it"
                                : pool->program->saves_energy ? "it is predicted to save energy"
                                                              : "it is predicted to beat the host");
    if (!selection->has_device && (has_failed || (wants_all && count == 0)))
        mr_warning("%s; running on the host",
                   count ? "no kernels could be built" : "there is no OpenCL platform or device");
    if (!selection->has_device)
        use_host(pool, count ? "no device is in use" : "there is no device");
    else if (wants_all && !selection->uses_processor)
        use_host(pool, "no device uses the processor");
}

static bool open_named(Selection *selection) {
    MrWorkerPool *pool = selection->pool;
    const MrDeviceInfo *devices = selection->devices;
    const int count = selection->count;
    bool *is_named = MR_NEW(bool, count);
    char *names = strdup(pool->options->device);
    bool ok = true;
    bool is_taken = false;
    for (char *rest = names; rest && ok;) {
        const char *name = strsep(&rest, ",");
        const MrDeviceInfo *info = mr_find_device(name, devices, count);
        if (strcmp(name, "host") == 0) {
            use_host(pool, "--device names it");
        } else if (!info) {
            ok = mr_report_no_device(name, count);
        } else if (misses_doubles(pool->program, info)) {
            ok = mr_error("%s has no doubles, which this program's kernels use; give --device "
                          "host, or write the program with floats",
                          info->model.name);
        } else if (!is_named[info - devices] && (info->twin < 0 || !is_named[info->twin])) {
            is_named[info - devices] = true;
            is_taken |= info->is_taken;
            ok = consider(selection, info, strcmp(name, "gpu") == 0, "--device names it") ||
                 mr_error("no plan runs on %s", info->model.name);
        }
    }
    if (ok && !is_taken && mr_count_active(&pool->dispatcher) == 0)
        use_host(pool, "no device is in use");
    free(names);
    free(is_named);
    return ok;
}

MrWorker *mr_open_further_device(MrWorkerPool *pool, const MrDeviceInfo *info) {
    if (misses_doubles(pool->program, info))
        return NULL;
    MrWorker *worker = mr_worker_create(info->model.name, info->model.kind);
    mr_pool_add(pool, worker);
    return open_worker(pool, worker, info) ? worker : NULL;
}

bool mr_open_devices(MrWorkerPool *pool, void (*reserve)(MrDeviceInfo *devices, int count)) {
    Selection selection = {pool, .iterations = (double)pool->options->iterations};
    /* Only the first rank of a job has opened the files, and a job is long. */
    if (!reserve)
        estimate_length(&selection);
    const char *host_reason = reason_for_host(&selection);
    selection.count = host_reason ? 0 : mr_list_devices(&selection.devices);
    if (reserve)
        reserve(selection.devices, selection.count);
    const MrChoice choice = pool->options->choice;
    const bool names = choice == MR_CHOICE_ONE || choice == MR_CHOICE_LIST;
    if (!host_reason)
        mr_mention_hidden_gpu(names ? pool->options->device : "all", selection.devices,
                              selection.count);
    bool ok = true;
    if (host_reason)
        use_host(pool, host_reason);
    else if (names)
        ok = open_named(&selection);
    else
        open_any(&selection);
    free(selection.devices);
    return ok;
}
