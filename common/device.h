/* What the mapper and the run time both know of a device: its model, which comes from a profile or
 * from its driver, the size of its batches, and how well a plan suits it. */
#ifndef COMMON_DEVICE_H
#define COMMON_DEVICE_H

#include "common/program.h"

#include <string.h>

typedef struct {
    char name[256];
    MrDeviceKind kind;
    int64_t compute_units;
    int64_t local_memory_bytes; /* on a CPU, the cache that one core has to itself */
    int64_t warp_width;         /* on a CPU, the floats in a vector */
    int64_t max_work_group_size;
    int64_t constant_memory_bytes;
    int64_t clock_mhz;

    /* Of a GPU. OpenCL reports none of these. */
    int64_t lanes_per_unit; /* multiply-adds that a compute unit starts in one cycle */
    int64_t work_items_per_unit, local_memory_bytes_per_unit, registers_per_unit;
    int64_t registers_per_work_item, groups_per_unit;
    int64_t granule_bytes_per_group;  /* its local memory is rounded up to a multiple of this */
    int64_t reserved_bytes_per_group; /* of a unit's local memory; may be 0 */
    int64_t memory_gb_per_second, transfer_gb_per_second;

    char device_names[128]; /* of a profile: parts of the names of its devices, joined by "|" */
    MrApi api; /* that reaches it; 0 also for a profile that is not of a listed device */
} MrDeviceModel;

/* Gives modest values to the figures that are still 0. */
static inline void mr_complete_model(MrDeviceModel *model) {
    const struct {
        int64_t *value;
        int64_t assumed;
    } figures[] = {
        {&model->constant_memory_bytes, 64 << 10},
        {&model->clock_mhz, model->kind == MR_DEVICE_GPU ? 1000 : 3000},
        {&model->lanes_per_unit, mr_max(64, model->warp_width)},
        {&model->work_items_per_unit, mr_max(1024, model->max_work_group_size)},
        {&model->local_memory_bytes_per_unit, mr_max(64 << 10, model->local_memory_bytes)},
        {&model->registers_per_unit, 64 << 10},
        {&model->registers_per_work_item, 128},
        {&model->groups_per_unit, 32},
        {&model->granule_bytes_per_group, 128},
        {&model->memory_gb_per_second, 12 * model->compute_units},
        {&model->transfer_gb_per_second, 12},
    };
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++)
        *figures[i].value = *figures[i].value ? *figures[i].value : figures[i].assumed;
}

/* The scalars that a GPU's batch holds, unless they would take too long. */
static inline int64_t mr_gpu_batch_scalars(int64_t compute_units) {
    return mr_min(compute_units, 64) << 18;
}

enum { MR_FEWEST_SEGMENTS = 16, MR_SEGMENTS_IN_GPU_GROUP = 64 };

/* Into which a launch cuts a recurrence. The host visits every seam, so more would not pay. */
static inline int64_t mr_most_segments(MrDeviceKind kind, int64_t units, int32_t lanes) {
    return kind == MR_DEVICE_GPU ? mr_min(units, 128) * MR_SEGMENTS_IN_GPU_GROUP
                                 : mr_max(MR_FEWEST_SEGMENTS, units * lanes);
}

enum {
    MR_LARGEST_BATCH_SCALARS = 8 << 20,
    MR_LONGEST_BATCH_NANOSECONDS = 50000000,
    MR_BRIEF_LAUNCH_NANOSECONDS = 200000,
};

/* What one iteration takes, and what the kernels ask of a batch. */
typedef struct {
    int64_t scalars, mapped; /* in all, and those of them that are mapped from a file */
    double nanoseconds;
    int64_t filling, amortising; /* iterations that leave no unit idle, and that pay for a launch */
    int64_t launches;            /* of each batch */
} MrIterationLoad;

/* The iterations in a batch. It should stay in cache, yet be long enough to pay for its launches.
 * On a GPU it should fill the device, yet end long before a watchdog would take it for a hang.
 * There are no `units` if no kernel runs. */
static inline int64_t mr_batch_size(MrDeviceKind kind, int64_t units, MrIterationLoad load) {
    const int64_t room = kind == MR_DEVICE_GPU ? mr_gpu_batch_scalars(units)
                         : units               ? mr_max(3, mr_min(units, 8)) << 18
                                               : 1 << 16;
    const int64_t prompt = (int64_t)(MR_LONGEST_BATCH_NANOSECONDS / fmax(1e-3, load.nanoseconds));
    /* Mapped input passes through the cache once, and need not stay there. */
    const int64_t fitting = 4 * room / (4 * load.scalars - 3 * load.mapped);
    /* Each of several brief launches needs only its own channels there, and costs a hand-over. */
    const double lasting =
        (double)load.launches * MR_BRIEF_LAUNCH_NANOSECONDS / fmax(1e-3, load.nanoseconds);
    const int64_t cached =
        kind == MR_DEVICE_GPU
            ? fitting
            : mr_max(fitting, mr_min((int64_t)lasting, fitting * mr_min(load.launches, 3)));
    const int64_t paying =
        kind == MR_DEVICE_GPU ? mr_min(load.amortising, prompt) : load.amortising;
    const int64_t filling = mr_max(1, load.filling);
    const int64_t wanted = mr_round_up(mr_max(mr_max(1, mr_min(cached, prompt)), paying), filling);
    /* A core may take two huge iterations at once, which costs no memory where they are mapped. */
    const int64_t fewest = load.scalars - load.mapped < room ? 2 : 1;
    return mr_min(wanted, mr_max(fewest, mr_max(room, MR_LARGEST_BATCH_SCALARS) / load.scalars));
}

/* Whether a device's name holds one of the parts, which are joined by "|". They may be NULL. */
static inline bool mr_names_device(const char *parts, const char *name) {
    for (size_t length = 0; parts && *parts; parts += length + (parts[length] != 0)) {
        length = strcspn(parts, "|");
        if (length && memmem(name, strlen(name), parts, length))
            return true;
    }
    return false;
}

/* How well a plan suits a device. */
enum { MR_FIT_NONE, MR_FIT_ANY, MR_FIT_KIND, MR_FIT_WARP, MR_FIT_MODEL, MR_FIT_NAME, MR_FIT_TUNED };

static inline int mr_fit_of(const MrPlan *plan, const MrDeviceModel *device) {
    const bool has_api = !plan->api || plan->api == device->api;
    if (plan->tuned_for)
        return has_api && strcmp(plan->tuned_for, device->name) == 0 ? MR_FIT_TUNED : MR_FIT_NONE;
    if (plan->kind != device->kind)
        return MR_FIT_ANY;
    if (strcmp(plan->profile, device->name) == 0)
        return has_api ? MR_FIT_NAME : MR_FIT_MODEL;
    if (mr_names_device(plan->device_names, device->name))
        return MR_FIT_MODEL;
    return plan->kind == MR_DEVICE_GPU && plan->warp_width == device->warp_width ? MR_FIT_WARP
                                                                                 : MR_FIT_KIND;
}

/* As --device and --stats spell it. */
static inline const char *mr_api_name(MrApi api) {
    return api == MR_API_HOST ? "host" : api == MR_API_OPENCL ? "opencl" : "cuda";
}

static inline const char *mr_device_kind_name(MrDeviceKind kind) {
    return kind == MR_DEVICE_HOST ? "host" : kind == MR_DEVICE_CPU ? "cpu" : "gpu";
}

#endif
