/* The host's memory that holds a batch's items, and its twin on a device that takes copies. */
#ifndef RUNTIME_DEVICE_BATCH_MEMORY_H
#define RUNTIME_DEVICE_BATCH_MEMORY_H

#include "runtime/device/device.h"

typedef struct {
    MrScalar *items;
    int64_t capacity;
    void *allocation; /* that the items are aligned in, unless they are pinned or mapped */
    MrDevice *device;
    MrBuffer *pinned;
    MrBuffer *mirror; /* on the device */
    MrQueue *queue;   /* for commands outside a launch */
} MrBatchMemory;

/* It is pinned if `device` takes copies, so that files are read and written straight
 * through the memory that transfers use. With `takes_mappings`, a file may be mapped over it. */
MrBatchMemory *mr_batch_memory_create(MrDevice *device, int64_t capacity, bool takes_mappings);
void mr_batch_memory_destroy(MrBatchMemory *memory);
/* For the first `length` scalars. Touching small pages for the first time would take most of a
 * short run, but a huge one is resident as a whole. */
void mr_batch_memory_use_huge_pages(const MrBatchMemory *memory, int64_t length);

/* These make them, if they are not there yet. */
MrBuffer *mr_batch_memory_mirror(MrBatchMemory *memory, MrDeviceError *error);
MrQueue *mr_batch_memory_queue(MrBatchMemory *memory, MrDeviceError *error);

/* Starts to copy a range of the items to the mirror, or from it. */
void mr_batch_memory_copy(const MrBatchMemory *memory, MrCommand command, MrRange range,
                          bool to_host, MrDeviceError *error);
/* Copies a range from the mirror, which no launch is using, and waits for it. */
void mr_batch_memory_fetch(MrBatchMemory *memory, MrRange range, MrDeviceError *error);

#endif
