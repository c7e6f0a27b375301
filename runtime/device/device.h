/* An open device: a driver's context, with the kernels of one plan built for it. */
#ifndef RUNTIME_DEVICE_DEVICE_H
#define RUNTIME_DEVICE_DEVICE_H

#include "runtime/device/devices.h"
#include "runtime/measure/timeline.h"

typedef struct {
    MrDeviceInfo info;
    const MrDriver *driver;
    const MrPlan *plan;
    MrContext *context;
    MrModule *module;
    MrModule *conversions;   /* NULL unless it converts the samples of files */
    MrKernel *converters[2]; /* its two kernels, for the portions of a library */
    MrBuffer *tables;
    bool times_kernels, is_serial;
    bool copies; /* batches are copied to memory of its own, and back */
    _Atomic int64_t bytes_uploaded, bytes_downloaded;
    MrTimeline *timeline;
    int32_t track; /* its number among the run's devices, or -1 until it is in use */
} MrDevice;

typedef struct {
    bool flushes_denormals, times_kernels;
    bool converts;  /* samples, if it takes copies */
    bool is_serial; /* the host computes only in the thread that waits for a launch */
} MrDeviceUse;

/* Builds the plan's kernels, or takes them from the cache. Returns NULL after a warning. */
MrDevice *mr_device_open(const MrDeviceInfo *info, const MrPlan *plan, MrDeviceUse use);
void mr_device_close(MrDevice *device);

/* The most iterations of a part that the host should compute in one thread, since waking others
 * would take longer. It is 0 for any other device. */
int64_t mr_brief_iterations(const MrDevice *device, int32_t part);

/* The handle may be NULL. */
static inline void mr_device_release(const MrDevice *device, MrHandleKind kind, void *handle) {
    if (handle)
        device->driver->release(kind, handle);
}

static inline void mr_device_flush(const MrDevice *device, MrQueue *queue, MrDeviceError *error) {
    if (device->driver->flush)
        device->driver->flush(queue, error);
}

#endif
