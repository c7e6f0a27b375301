/* What is known of a device: read from a profile, or queried from OpenCL. */
#ifndef COMMON_DEVICE_H
#define COMMON_DEVICE_H

#include "common/program.h"

typedef struct {
    char name[256];
    MrDeviceKind kind;
    int64_t compute_units;
    int64_t local_memory_bytes; /* on a CPU, the cache that one core has to itself */
    int64_t warp_width;         /* on a CPU, the floats in a vector */
    int64_t max_work_group_size;
    int64_t constant_memory_bytes;
    int64_t clock_mhz;
} MrDeviceModel;

static inline const char *mr_device_kind_name(MrDeviceKind kind) {
    return kind == MR_DEVICE_HOST ? "host" : kind == MR_DEVICE_CPU ? "cpu" : "gpu";
}

#endif
