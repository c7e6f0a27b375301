/* What is known of a device: read from a profile, or queried from OpenCL. */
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
    int64_t registers_per_work_item;
    int64_t reserved_bytes_per_group; /* of a unit's local memory; may be 0 */
    int64_t memory_gb_per_second, transfer_gb_per_second;
} MrDeviceModel;

/* Gives modest values to the figures that are still 0. */
static inline void mr_complete_model(MrDeviceModel *model) {
    const struct {
        int64_t *value;
        int64_t assumed;
    } figures[] = {
        {&model->constant_memory_bytes, 64 << 10},
        {&model->clock_mhz, model->kind == MR_DEVICE_CPU ? 3000 : 1000},
        {&model->lanes_per_unit, mr_max(64, model->warp_width)},
        {&model->work_items_per_unit, mr_max(1024, model->max_work_group_size)},
        {&model->local_memory_bytes_per_unit, mr_max(64 << 10, model->local_memory_bytes)},
        {&model->registers_per_unit, 64 << 10},
        {&model->registers_per_work_item, 128},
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

/* The scalars that any batch holds, unless its lanes need more. */
static inline int64_t mr_batch_scalars(MrDeviceKind kind, int64_t compute_units) {
    return kind == MR_DEVICE_GPU   ? mr_gpu_batch_scalars(compute_units)
           : kind == MR_DEVICE_CPU ? mr_max(3, mr_min(compute_units, 8)) << 18
                                   : 1 << 16;
}

enum { MR_LARGEST_BATCH_SCALARS = 8 << 20, MR_LONGEST_BATCH_NANOSECONDS = 50000000 };

/* How well a plan suits a device. */
enum { MR_FIT_NONE, MR_FIT_ANY, MR_FIT_KIND, MR_FIT_WARP, MR_FIT_NAME, MR_FIT_TUNED };

static inline int mr_fit_of(const char *profile, MrDeviceKind kind, int64_t warp_width,
                            const MrDeviceModel *device) {
    if (kind != device->kind)
        return MR_FIT_ANY;
    if (strcmp(profile, device->name) == 0)
        return MR_FIT_NAME;
    return kind == MR_DEVICE_GPU && warp_width == device->warp_width ? MR_FIT_WARP : MR_FIT_KIND;
}

static inline const char *mr_device_kind_name(MrDeviceKind kind) {
    return kind == MR_DEVICE_HOST ? "host" : kind == MR_DEVICE_CPU ? "cpu" : "gpu";
}

#endif
