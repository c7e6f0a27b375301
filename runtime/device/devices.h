/* The machine's OpenCL devices. */
#ifndef RUNTIME_DEVICE_DEVICES_H
#define RUNTIME_DEVICE_DEVICES_H

#include "common/device.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

enum { MR_MOST_DEVICES = 64 };

typedef struct {
    cl_device_id id;
    MrDeviceModel model;
    char identity[1024]; /* the platform, device and driver, with their versions */
    bool is_simulator;   /* Oclgrind, whose checks need copies, all made by one thread */
    bool shares_memory;
    bool rounds_division;
    uint8_t serial[16]; /* tells a GPU from others of its name, if the driver has a way */
    bool is_taken;      /* by another rank */
} MrDeviceInfo;

/* Sets the drivers' environment, which is not safe once other threads run. Listing does it too. */
void mr_prepare_drivers(void);

/* Lists them in the loader's order, in memory that the caller frees. Returns how many there are. */
int mr_list_devices(MrDeviceInfo **devices);

/* By its number, or the first of a kind that is not taken, if any is not; or NULL. */
const MrDeviceInfo *mr_find_device(const char *wanted, const MrDeviceInfo *devices, int count);

/* The compute units that this process can keep busy. */
int64_t mr_usable_units(const MrDeviceModel *model);

/* Warns if no GPU is listed although its driver is there, as in many containers. */
void mr_mention_hidden_gpu(const MrDeviceInfo *devices, int count);

#endif
