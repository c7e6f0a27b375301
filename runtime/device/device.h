/* An OpenCL device with a plan built for it, and the queues that launch its kernels. */
#ifndef RUNTIME_DEVICE_DEVICE_H
#define RUNTIME_DEVICE_DEVICE_H

#include "runtime/device/devices.h"
#include "runtime/launch/batch.h"
#include "runtime/measure/timeline.h"

struct MrDevice {
    MrDeviceInfo info;
    const MrPlan *plan;
    cl_context context;
    cl_program program;
    cl_program conversions; /* NULL unless it converts the samples of files */
    cl_mem tables;
    bool times_kernels;
    bool copies; /* batches go to memory of its own, and back */
    cl_command_queue pinning;
    MrTimeline *timeline;
    int32_t track; /* its number among the run's devices */
};

typedef struct {
    bool strict_float, times_kernels;
    bool converts; /* if it has memory of its own */
} MrDeviceUse;

/* Builds the plan's kernels, or takes them from the cache. Returns NULL after a warning. */
MrDevice *mr_device_open(const MrDeviceInfo *info, const MrPlan *plan, MrDeviceUse use);
void mr_device_close(MrDevice *device);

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

/* Samples that become scalars before a launch's kernels, or the reverse after them. */
typedef struct {
    MrCoding coding;
    bool scales, is_result;
    MrRange scalars;          /* among the items, like the rest */
    int64_t samples, clipped; /* where those start, and their count of the clipped */
} MrConversion;

typedef struct {
    MrBatchMemory *store;
    int64_t length, scratch_length;
    MrKernelCall *calls; /* one for each of the queue's partitions */
    MrTransfer *transfers;
    int32_t transfer_count;
    MrConversion *conversions;
    int32_t conversion_count;
} MrLaunch;

/* One thread at a time may start launches, and another finish them. */
typedef struct MrSubmitter MrSubmitter;

/* Returns NULL after a warning. */
MrSubmitter *mr_submitter_create(MrDevice *device, const MrPartition *partitions, int32_t count);
void mr_submitter_destroy(MrSubmitter *queue);
/* Starts the partitions, each in its queue, and does not wait. */
MrSubmission *mr_submit(MrSubmitter *queue, const MrLaunch *launch);
/* Waits for the results, and frees the submission. */
cl_int mr_submission_wait(MrSubmission *submission);

#endif
