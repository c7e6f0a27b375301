#include "runtime/device/batch_memory.h"

#include "runtime/base/support.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE_BYTES = 4096 }; /* an integrated GPU works in place only on whole pages */

/* A driver that has no more to pin still copies from ordinary memory, more slowly. */
static void pin(MrBatchMemory *store) {
    MrDevice *device = store->device;
    const size_t size = sizeof(MrScalar) * store->capacity;
    store->pinned = clCreateBuffer(device->context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, size,
                                   NULL, NULL);
    if (store->pinned)
        store->items = clEnqueueMapBuffer(device->pinning, store->pinned, CL_TRUE,
                                          CL_MAP_READ | CL_MAP_WRITE, 0, size, 0, NULL, NULL, NULL);
    if (store->items)
        memset(store->items, 0, size);
}

MrBatchMemory *mr_batch_memory_create(MrDevice *device, int64_t capacity, bool takes_mappings) {
    MrBatchMemory *store = MR_NEW(MrBatchMemory, 1);
    *store =
        (MrBatchMemory){.capacity = capacity, .device = device && device->copies ? device : NULL};
    if (store->device)
        pin(store);
    if (store->items)
        return store;
    if (takes_mappings) {
        store->items = mr_pages(sizeof(MrScalar) * capacity);
        return store;
    }
    MrScalar *memory = store->allocation = MR_NEW(MrScalar, capacity + PAGE_BYTES / sizeof *memory);
    store->items = memory + (PAGE_BYTES - (uintptr_t)memory % PAGE_BYTES) / sizeof *memory;
    return store;
}

void mr_batch_memory_destroy(MrBatchMemory *store) {
    if (!store)
        return;
    MrDevice *device = store->device;
    if (device) {
        if (!store->allocation) {
            clEnqueueUnmapMemObject(device->pinning, store->pinned, store->items, 0, NULL, NULL);
            clFinish(device->pinning);
        }
        if (store->pinned)
            clReleaseMemObject(store->pinned);
        if (store->mirror)
            clReleaseMemObject(store->mirror);
    }
    if (!device && !store->allocation)
        munmap(store->items, sizeof(MrScalar) * store->capacity);
    free(store->allocation);
    free(store);
}
