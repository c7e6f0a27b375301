#include "runtime/device/batch_memory.h"

#include "runtime/base/support.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE_BYTES = 4096 }; /* an integrated GPU works in place only on whole pages */

MrBatchMemory *mr_batch_memory_create(MrDevice *device, int64_t capacity, bool takes_mappings) {
    const size_t bytes = sizeof(MrScalar) * capacity;
    MrBatchMemory *memory = MR_NEW(MrBatchMemory, 1);
    *memory = (MrBatchMemory){.capacity = capacity, .device = device};
    void *pinned = NULL;
    /* A driver that has no more to pin still copies from ordinary memory, more slowly. */
    if (device && (device->copies || device->info.shares_only_pinned) && device->driver->pin)
        memory->pinned = device->driver->pin(device->context, bytes, &pinned);
    if (memory->pinned) {
        memory->items = memset(pinned, 0, bytes);
    } else if (takes_mappings) {
        memory->items = mr_pages(bytes);
    } else {
        MrScalar *start = memory->allocation = MR_NEW(char, bytes + PAGE_BYTES);
        memory->items = start + (PAGE_BYTES - (uintptr_t)start % PAGE_BYTES) / sizeof *start;
    }
    return memory;
}

void mr_batch_memory_destroy(MrBatchMemory *memory) {
    if (!memory)
        return;
    if (!memory->pinned && !memory->allocation)
        munmap(memory->items, sizeof(MrScalar) * memory->capacity);
    mr_device_release(memory->device, MR_BUFFER, memory->pinned);
    mr_device_release(memory->device, MR_BUFFER, memory->mirror);
    free(memory->allocation);
    free(memory);
}
