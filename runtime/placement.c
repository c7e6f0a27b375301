/* Which device runs the parallel regions, and with which of the executable's plans. */
#include "runtime/run.h"
#include "runtime/support.h"

#include <stdlib.h>
#include <string.h>

static bool is_auto(const MrRun *run) {
    return strcmp(run->options->device, "auto") == 0;
}

static bool takes_region(const MrRun *run, const MrPlan *plan, int32_t region) {
    return !is_auto(run) || plan->pays[region];
}

static bool has_work(const MrRun *run, const MrPlan *plan) {
    for (int32_t i = 0; i < plan->partition_count; i++)
        if (plan->source && takes_region(run, plan, plan->partitions[i].region))
            return true;
    return false;
}

/* 2 for a plan made for this very device, 1 for one of its kind, 0 for any other. */
static int fit_of(const MrPlan *plan, const MrDeviceInfo *info) {
    return plan->kind != info->model.kind                 ? 0
           : strcmp(plan->profile, info->model.name) == 0 ? 2
                                                          : 1;
}

/* Gives every parallel region a launcher, on the run's device where its plan takes the region. */
static bool create_launchers(MrRun *run) {
    const MrProgram *program = run->program;
    run->header_length = 0;
    bool created = true;
    for (int32_t region = 0; region < program->region_count && created; region++) {
        MrLauncher *launcher = &run->stages[region].launcher;
        MrDevice *device =
            run->device && takes_region(run, run->device->plan, region) ? run->device : NULL;
        if (program->regions[region].parallel)
            created = mr_launcher_create(launcher, program, region,
                                         device ? device->plan : program->plans, device,
                                         &run->header_length);
    }
    for (int32_t region = 0; region < program->region_count && !created; region++) {
        mr_launcher_destroy(&run->stages[region].launcher);
        run->stages[region].launcher = (MrLauncher){0};
    }
    return created;
}

/* Tries the plans from the best fit down. Sets `tried` if there was one to try. */
static bool try_device(MrRun *run, const MrDeviceInfo *info, bool *tried) {
    const MrProgram *program = run->program;
    for (int fit = 2; fit >= 0; fit--) {
        for (const MrPlan *plan = program->plans + 1; plan < program->plans + program->plan_count;
             plan++) {
            if (fit_of(plan, info) != fit)
                continue;
            /* The best plan's verdict that the host is as fast stands. */
            if (!has_work(run, plan))
                return false;
            *tried = true;
            run->device =
                mr_device_open(info, plan, program->strict_float, run->options->wants_stats);
            if (run->device && create_launchers(run))
                return true;
            if (run->device)
                mr_device_close(run->device);
            run->device = NULL;
        }
    }
    return false;
}

/* CPUs come first under auto, since the lanes shape is made for them. */
static const MrDeviceInfo *pick_device(const MrRun *run, const MrDeviceInfo *devices, int count) {
    const char *wanted = is_auto(run) ? "cpu" : run->options->device;
    if (wanted[0] >= '0' && wanted[0] <= '9')
        return strtoull(wanted, NULL, 10) < (unsigned)count ? &devices[strtoull(wanted, NULL, 10)]
                                                            : NULL;
    for (int i = 0; i < count; i++)
        if (strcmp(mr_device_kind_name(devices[i].model.kind), wanted) == 0)
            return &devices[i];
    return is_auto(run) && count ? devices : NULL;
}

static bool place_on_device(MrRun *run) {
    MrDeviceInfo *devices = NULL;
    const int count = mr_list_devices(&devices);
    const MrDeviceInfo *info = pick_device(run, devices, count);
    bool tried = false;
    bool placed = info && try_device(run, info, &tried);
    if (!placed && is_auto(run)) {
        if (!info || tried)
            mr_warning("%s; running on the host", info ? "no kernels could be built"
                                                       : "there is no OpenCL platform or device");
        placed = create_launchers(run);
    } else if (!info) {
        mr_error("there is no OpenCL device '%s'; %s", run->options->device,
                 count ? "millrace --devices lists them"
                       : "no OpenCL platform is installed, or none could start");
    } else if (!placed) {
        placed = tried ? mr_error("no plan runs on %s", info->model.name) : create_launchers(run);
    }
    free(devices);
    return placed;
}

bool mr_place_regions(MrRun *run) {
    bool wants_device = !is_auto(run) && strcmp(run->options->device, "host") != 0;
    for (int32_t i = 1; i < run->program->plan_count; i++)
        wants_device |= is_auto(run) && has_work(run, &run->program->plans[i]);
    return wants_device ? place_on_device(run) : create_launchers(run);
}
