/* The memory that holds a batch's items. */
#ifndef RUNTIME_DEVICE_BATCH_MEMORY_H
#define RUNTIME_DEVICE_BATCH_MEMORY_H

#include "runtime/device/device.h"

struct MrStore {
    MrScalar *items;
    int64_t capacity;
    void *allocation; /* that the items are aligned in, unless they are pinned or mapped */
    MrDevice *device;
    cl_mem pinned;
    cl_mem mirror; /* on the device, made by the first launch that needs it */
};

/* Zeroed. It is pinned if `device` takes copies, so that files are read and written straight
 * through the memory that transfers use. */
MrStore *mr_store_create(MrDevice *device, int64_t capacity, bool takes_mappings);
void mr_store_destroy(MrStore *store);

#endif
