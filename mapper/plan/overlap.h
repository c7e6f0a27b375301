/* How many groups of a kernel a compute unit holds, and how two kernels share a device.
 *
 * A device places all the groups of the first kernel before any of the second, which therefore gets
 * only what the first one's last wave leaves over. */
#ifndef MAPPER_PLAN_OVERLAP_H
#define MAPPER_PLAN_OVERLAP_H

#include "mapper/profile/prices.h"

/* What one launch of a kernel takes of a device. */
typedef struct {
    int64_t groups;
    int32_t group_size, registers; /* the latter for each work-item */
    int64_t local_bytes;
    double nanoseconds; /* with the device to itself */
    double load;        /* the share of the device's throughput that it then takes */
} Footprint;

typedef struct {
    int64_t groups;
    const char *limit;
} Residents;

/* The groups that fit on one unit beside so many of another kernel, which may be NULL. */
Residents mapper_residents(const MrDeviceModel *model, const Footprint *kernel,
                           const Footprint *other, int64_t others);

typedef enum {
    OVERLAP_NONE,
    OVERLAP_PARTIAL, /* the second starts late, or with too little room */
    OVERLAP_FULL,    /* all the groups of both start at once */
} OverlapKind;

typedef struct {
    OverlapKind kind;
    double slowdowns[2]; /* of each, from its own start to its end */
    double nanoseconds;  /* for both */
} Overlap;

Overlap mapper_estimate_overlap(const Profile *profile, const Footprint *first,
                                const Footprint *second);

static inline const char *mapper_overlap_name(OverlapKind kind) {
    static const char *const names[] = {"none", "partial", "full"};
    return names[kind];
}

#endif
