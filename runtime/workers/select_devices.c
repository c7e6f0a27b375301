/* Which devices a run uses, as --device says. Under auto, this runs beside the pipeline. */
#include "runtime/base/support.h"
#include "runtime/launch/packing.h"
#include "runtime/workers/pool.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    MrCrew *crew;
    const MrPlan *primary; /* of the first device that opened */
    int64_t cores;         /* that the open devices take */
    bool has_tried, is_settled;
} Hiring;

bool mr_wants_devices(const MrCrew *crew) {
    bool wants = !mr_is_automatic(crew) && strcmp(crew->options->device, "host") != 0;
    for (int32_t i = 1; i < crew->program->plan_count; i++)
        wants |= mr_is_automatic(crew) && mr_plan_has_work(&crew->program->plans[i], true);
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

/* Each iteration that it takes over saves one of the primary's, idle power included. */
static bool wastes_energy(const Hiring *hiring, const MrPlan *plan) {
    return hiring->crew->program->saves_energy && hiring->primary &&
           plan->added_joules >= hiring->primary->joules;
}

/* Why a device is not worth opening, or NULL. */
static const char *objection_to(Hiring *hiring, const MrDeviceInfo *info) {
    const MrCrew *crew = hiring->crew;
    const MrPlan *plan = mr_best_plan(crew->program, info);
    if (info->is_taken)
        return "another rank has it";
    if (!mr_plan_has_work(plan, false))
        return "the program has no kernels";
    if (hiring->primary && crew->program->part_count)
        return "dynamic rates and messages run on one device at a time";
    if (!mr_is_automatic(crew))
        return NULL;
    if (hiring->is_settled || !mr_plan_has_work(plan, true)) {
        /* The tuner measured the host to beat the best device. */
        hiring->is_settled |= !hiring->primary && plan->tuned_for;
        return crew->program->saves_energy ? "the host is predicted to take no more energy"
                                           : "the host is predicted to be as fast";
    }
    if (crew->options->choice == MR_CHOICE_BEST)
        return hiring->primary ? "another device is predicted to do as well" : NULL;
    if (info->is_simulator)
        return "it is a simulator";
    if (wastes_energy(hiring, plan))
        return "it is predicted to cost more joules than it saves";
    if (info->model.kind == MR_DEVICE_CPU && hiring->cores >= crew->cores)
        return "another device has its cores";
    return NULL;
}

/* Once the crew is dismissed, --stats may be reading it. */
static void announce(MrCrew *crew, MrWorker *worker, const char *reason, bool enlists) {
    pthread_mutex_lock(&crew->lock);
    if (!crew->is_dismissed) {
        mr_worker_explain(worker, "%s", reason);
        if (enlists)
            mr_crew_enlist(crew, worker);
    }
    pthread_mutex_unlock(&crew->lock);
}

static void rest_host(MrCrew *crew, const char *reason) {
    pthread_mutex_lock(&crew->lock);
    if (!crew->is_dismissed && crew->host->is_active && mr_crew_count_active(crew) > 1) {
        mr_worker_explain(crew->host, "%s", reason);
        crew->host->is_active = false;
    }
    pthread_mutex_unlock(&crew->lock);
}

/* Fails if it has work, and no plan runs on it. */
static bool consider(Hiring *hiring, const MrDeviceInfo *info, const char *reason) {
    MrCrew *crew = hiring->crew;
    const MrOptions *options = crew->options;
    const char *objection = objection_to(hiring, info);
    MrWorker *worker = mr_worker_create(info->model.name, info->model.kind);
    mr_worker_explain(worker, "%s",
                      objection ? objection
                                : "the run ended before its kernels were ready; --device best "
                                  "waits for them, and keeps them for later runs");
    pthread_mutex_lock(&crew->lock);
    const bool is_wanted = !crew->is_dismissed;
    if (is_wanted)
        mr_crew_add(crew, worker);
    pthread_mutex_unlock(&crew->lock);
    if (!is_wanted)
        free(worker);
    if (objection || !is_wanted)
        return true;
    hiring->has_tried = true;
    const MrDeviceUse use = {.strict_float = crew->program->strict_float,
                             .times_kernels = options->wants_stats || options->trace_file,
                             .converts = mr_files_may_pack(crew->files)};
    const bool opened = mr_worker_open(worker, crew->program, info, mr_is_automatic(crew), use);
    announce(crew, worker, opened ? reason : "no plan runs on it", opened);
    if (opened && !hiring->primary)
        hiring->primary = worker->plan;
    if (opened && info->model.kind == MR_DEVICE_CPU)
        hiring->cores += mr_usable_units(&info->model);
    return opened;
}

static void hire_any(Hiring *hiring, MrDeviceInfo *devices, int count) {
    MrCrew *crew = hiring->crew;
    if (count > 1)
        qsort_r(devices, count, sizeof *devices, compare_devices, (void *)crew->program);
    for (int i = 0; i < count; i++) {
        consider(hiring, &devices[i],
                 !mr_is_automatic(crew)        ? "--device all asks for it"
                 : crew->program->saves_energy ? "it is predicted to save energy"
                                               : "it is predicted to beat the host");
        if (mr_is_automatic(crew) && wastes_energy(hiring, crew->program->plans))
            rest_host(crew, "it is predicted to cost more joules than it saves");
    }
    if (!hiring->primary && (count == 0 || hiring->has_tried))
        mr_warning("%s; running on the host",
                   count ? "no kernels could be built" : "there is no OpenCL platform or device");
    if (!hiring->primary)
        announce(crew, crew->host, count ? "no device is in use" : "there is no OpenCL device",
                 !crew->scout);
    else if (!hiring->cores && !crew->scout &&
             (crew->options->choice == MR_CHOICE_ALL ||
              (crew->options->choice == MR_CHOICE_AUTO &&
               !wastes_energy(hiring, crew->program->plans))))
        announce(crew, crew->host, "no device uses the processor", true);
}

static bool hire_named(Hiring *hiring, const MrDeviceInfo *devices, int count) {
    MrCrew *crew = hiring->crew;
    bool *is_named = MR_NEW(bool, count);
    char *names = strdup(crew->options->device);
    bool ok = true;
    bool is_taken = false;
    for (char *rest = names; rest && ok;) {
        const char *name = strsep(&rest, ",");
        const MrDeviceInfo *info = mr_find_device(name, devices, count);
        if (strcmp(name, "host") == 0) {
            announce(crew, crew->host, "--device names it", true);
        } else if (!info) {
            ok = mr_error("there is no OpenCL device '%s'; %s", name,
                          count ? "millrace --devices lists them"
                                : "no OpenCL platform is installed, or none could start");
        } else if (!is_named[info - devices]) {
            is_named[info - devices] = true;
            is_taken |= info->is_taken;
            ok = consider(hiring, info, "--device names it") ||
                 mr_error("no plan runs on %s", info->model.name);
        }
    }
    if (ok && !is_taken && mr_crew_count_active(crew) == 0)
        announce(crew, crew->host, "no device is in use", true);
    free(names);
    free(is_named);
    return ok;
}

bool mr_hire(MrCrew *crew, MrDeviceInfo *devices, int count) {
    const MrChoice choice = crew->options->choice;
    if (!mr_wants_devices(crew)) {
        announce(crew, crew->host,
                 !mr_is_automatic(crew)  ? "--device names it"
                 : crew->last_region < 0 ? "the program has no kernels"
                                         : "no device is predicted to beat it",
                 true);
        return true;
    }
    const bool names = choice == MR_CHOICE_ONE || choice == MR_CHOICE_LIST;
    if (!names || strstr(crew->options->device, "gpu"))
        mr_mention_hidden_gpu(devices, count);
    Hiring hiring = {.crew = crew};
    if (names)
        return hire_named(&hiring, devices, count);
    hire_any(&hiring, devices, count);
    return true;
}

bool mr_hire_now(MrCrew *crew) {
    MrDeviceInfo *devices = NULL;
    const int count = mr_wants_devices(crew) ? mr_list_devices(&devices) : 0;
    const bool ok = mr_hire(crew, devices, count);
    free(devices);
    return ok;
}
