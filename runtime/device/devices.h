/* The machine's devices, as the drivers list them. */
#ifndef RUNTIME_DEVICE_DEVICES_H
#define RUNTIME_DEVICE_DEVICES_H

#include "runtime/drivers/driver.h"

enum { MR_MOST_DEVICES = 64 };

/* Sets the drivers' environment, which is not safe once other threads run. Listing does it too. */
void mr_prepare_drivers(void);

/* Lists them in the order that numbers them for --device, in memory that the caller frees. Returns
 * how many there are. */
int mr_list_devices(MrDeviceInfo **devices);

/* The host is not among them. */
MrDeviceInfo mr_host_device(void);

/* A test that starts no driver. */
bool mr_may_have_gpu(void);

/* Whether `auto`, `all` and the name of its kind pass it over. A card under two drivers is one
 * device to them, which is CUDA's. */
static inline bool mr_needs_naming(const MrDeviceInfo *info) {
    return info->is_accelerator || (info->twin >= 0 && info->model.api != MR_API_CUDA);
}

/* Finds one by its number, its kind or its API, preferring a GPU that is not taken. NULL if there
 * is none. */
const MrDeviceInfo *mr_find_device(const char *wanted, const MrDeviceInfo *devices, int count);
/* Says so, and returns false. */
bool mr_report_no_device(const char *wanted, int count);

/* What it does to floats that a program does not allow, as words to follow its name; or NULL. */
const char *mr_float_shortfall(const MrDeviceInfo *info, bool flushes_denormals);

/* The compute units that this process can keep busy. */
int64_t mr_usable_units(const MrDeviceModel *model);

/* Those that batches are sized for. The host's do not depend on its threads. */
int64_t mr_batch_units(const MrDeviceModel *model);

/* Warns if a GPU that the words of --device would reach is not listed although its driver is there,
 * as in many containers. */
void mr_mention_hidden_gpu(const char *wanted, const MrDeviceInfo *devices, int count);

#endif
