/* A device, and the host, with the probes built for them. A probe is a microbenchmark: a kernel or
 * a C function that repeats one kind of operation for a given number of trips. */
#ifndef TUNER_CALIBRATE_PROBE_DEVICE_H
#define TUNER_CALIBRATE_PROBE_DEVICE_H

#include "codegen/print/printer.h"
#include "mapper/profile/prices.h"
#include "runtime/device/device.h"
#include "support/arena.h"

enum {
    PROBE_HOST_SCALARS = 1 << 20, /* scalars of the host's data */
    PROBE_SCALARS = 1 << 25,      /* of a device's: more than its caches hold */
    PROBE_REGISTERS = 32,         /* that a work-item is taken to need */
};

/* Builds a C file as a shared library, and opens that. It gives NULL after a message. */
typedef struct {
    void *(*load)(const void *context, SourceFile source);
    const void *context;
} ProbeLoader;

typedef struct {
    Arena *arena;
    const MrDeviceModel *model;
    ProbeLoader loader;
    void *host_probes;
    void *vector_probes; /* the kernels, if the device is the host itself */
    MrScalar *host_data, *host_results;

    MrDevice *opened;
    const MrDriver *driver;
    MrQueue *queues[MR_MOST_QUEUES];
    MrBuffer *data, *results;
    int32_t lanes, group_size, barrier_group_size;
    int64_t groups;       /* that fill the device */
    int64_t core_scalars; /* of the data, for each core of a CPU */
    MrDeviceError error;  /* the first, after which times mean nothing */
} ProbeDevice;

static inline bool probe_device_is_host(const ProbeDevice *device) {
    return device->model->api == MR_API_HOST;
}

/* One launch of a probe. */
typedef struct {
    const char *name;
    int64_t groups;
    int32_t group_size, trips, length;
    bool on_host;
} ProbeLaunch;

/* Returns false after a message. Close it either way. */
bool probe_device_open(ProbeDevice *device, const MrDeviceInfo *info);
void probe_device_close(ProbeDevice *device);

/* Starts each in a queue of its own, and gives the seconds until all have ended. */
double probe_time(ProbeDevice *device, const ProbeLaunch *launches, int count);
/* Sets the trips, so that it takes about so long. */
void probe_set_duration(ProbeDevice *device, ProbeLaunch *launch, double seconds);

/* Seconds for an empty kernel and, with `waits`, for mapping its results. */
double probe_time_empty_launch(ProbeDevice *device, bool waits);
double probe_transfer_gb_per_second(ProbeDevice *device);

#endif
