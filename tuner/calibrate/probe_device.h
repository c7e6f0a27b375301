/* A device, or the host, with the microbenchmarks built for it. */
#ifndef TUNER_CALIBRATE_PROBE_DEVICE_H
#define TUNER_CALIBRATE_PROBE_DEVICE_H

#include "mapper/profile/prices.h"
#include "runtime/device/device.h"
#include "support/arena.h"

enum {
    RIG_HOST_SLICE = 1 << 20, /* scalars of the host's data */
    RIG_SCALARS = 1 << 25,    /* of a device's: more than its caches hold */
    RIG_REGISTERS = 32,       /* that a work-item is taken to need */
};

typedef struct {
    Arena *arena;
    const MrDeviceModel *model;
    void *host_probes;
    MrScalar *host_data, *host_results;

    MrDevice *device;
    cl_command_queue queues[MR_MOST_QUEUES];
    cl_mem data, results;
    int32_t lanes, group_size, barrier_group_size;
    int64_t groups; /* that fill the device */
    int64_t slice;  /* of the data, for each of a CPU's workers */
    cl_int status;  /* the first error, after which times mean nothing */
} Rig;

/* One launch of a microbenchmark. */
typedef struct {
    const char *name;
    int64_t groups;
    int32_t group_size, trips, length;
    bool on_host;
} Shot;

/* Returns false after a message. Close it either way. */
bool rig_open(Rig *rig, const MrDeviceInfo *info);
void rig_close(Rig *rig);

/* Starts each in a queue of its own, and gives the seconds until all have ended. */
double rig_time(Rig *rig, const Shot *shots, int count);
/* Sets the trips, so that it takes about so long. */
void rig_stretch(Rig *rig, Shot *shot, double seconds);

/* Seconds for an empty kernel and, with `waits`, for mapping its results. */
double rig_time_launch(Rig *rig, bool waits);
double rig_transfer_gb_per_second(Rig *rig);

#endif
