/* An OpenCL device with a plan built for it, and the queues that launch its kernels. */
#ifndef RUNTIME_OPENCL_H
#define RUNTIME_OPENCL_H

#include "runtime/batch.h"
#include "runtime/devices.h"

typedef struct {
    MrDeviceInfo info;
    const MrPlan *plan;
    cl_context context;
    cl_program program;
    cl_mem tables;
    bool times_kernels;
} MrDevice;

/* Builds the plan's kernels, or takes them from the cache. Returns NULL after a warning. */
MrDevice *mr_device_open(const MrDeviceInfo *info, const MrPlan *plan, bool strict_float,
                         bool times_kernels);
void mr_device_close(MrDevice *device);
/* The compute units that this process can keep busy. */
int64_t mr_device_units(const MrDevice *device);

typedef struct {
    int32_t header;
    int64_t workers;
    double seconds; /* over all launches, if kernels are timed */
} MrKernelCall;

/* Part of the items that a device with its own memory needs, or gives back. */
typedef struct {
    MrRange range;
    bool is_result;
} MrTransfer;

typedef struct {
    MrScalar *items;
    int64_t length, scratch_length;
    MrKernelCall *calls; /* one for each of the queue's partitions */
    const MrTransfer *transfers;
    int32_t transfer_count;
} MrLaunch;

/* For one thread at a time. */
typedef struct MrQueue MrQueue;

/* Returns NULL after a message. */
MrQueue *mr_queue_create(const MrDevice *device, const MrPartition *partitions, int32_t count);
void mr_queue_destroy(MrQueue *queue);
/* Runs the partitions in order and waits for their results. Returns false after a message. */
bool mr_queue_run(MrQueue *queue, const MrLaunch *launch);

#endif
