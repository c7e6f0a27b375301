#include "runtime/device/batch_memory.h"

#include "runtime/base/support.h"

#include <stdlib.h>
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
        memory->items = pinned;
    } else if (takes_mappings || bytes >= MR_HUGE_PAGE_BYTES) {
        memory->capacity =
            mr_round_up((int64_t)bytes, MR_HUGE_PAGE_BYTES) / (int64_t)sizeof(MrScalar);
        memory->items = mr_pages(sizeof(MrScalar) * memory->capacity);
    } else {
        MrScalar *start = memory->allocation = MR_NEW(char, bytes + PAGE_BYTES);
        memory->items = start + (PAGE_BYTES - (uintptr_t)start % PAGE_BYTES) / sizeof *start;
    }
    return memory;
}

void mr_batch_memory_use_huge_pages(const MrBatchMemory *memory, int64_t length) {
    if (!memory->pinned)
        mr_use_huge_pages(memory->items, sizeof(MrScalar) * length);
}

void mr_batch_memory_destroy(MrBatchMemory *memory) {
    if (!memory)
        return;
    if (!memory->pinned && !memory->allocation)
        munmap(memory->items, sizeof(MrScalar) * memory->capacity);
    mr_device_release(memory->device, MR_BUFFER, memory->pinned);
    mr_device_release(memory->device, MR_BUFFER, memory->mirror);
    mr_device_release(memory->device, MR_QUEUE, memory->queue);
    free(memory->allocation);
    free(memory);
}

MrBuffer *mr_batch_memory_mirror(MrBatchMemory *memory, MrDeviceError *error) {
    const MrDevice *device = memory->device;
    if (!memory->mirror)
        memory->mirror = device->driver->create_buffer(
            device->context, MR_BUFFER_WRITABLE, sizeof(MrScalar) * memory->capacity, NULL, error);
    return memory->mirror;
}

MrQueue *mr_batch_memory_queue(MrBatchMemory *memory, MrDeviceError *error) {
    if (!memory->queue)
        memory->queue = memory->device->driver->create_queue(memory->device->context, false, error);
    return memory->queue;
}

void mr_batch_memory_copy(const MrBatchMemory *memory, MrCommand command, MrRange range,
                          bool to_host, MrDeviceError *error) {
    MrDevice *device = memory->device;
    const MrCopy copy = {memory->mirror, sizeof(MrScalar) * range.begin,
                         sizeof(MrScalar) * (range.end - range.begin), memory->items + range.begin,
                         .to_host = to_host};
    device->driver->copy(command, copy, error);
    if (!mr_is_error(error))
        *(to_host ? &device->bytes_downloaded : &device->bytes_uploaded) += (int64_t)copy.bytes;
}

/* After a failure too, no command may be left to write into the items. */
void mr_batch_memory_fetch(MrBatchMemory *memory, MrRange range, MrDeviceError *error) {
    const MrDevice *device = memory->device;
    MrEvent *done = NULL;
    mr_batch_memory_copy(memory, (MrCommand){mr_batch_memory_queue(memory, error), .done = &done},
                         range, true, error);
    device->driver->has_ended(done, true, error);
    if (mr_is_error(error) && memory->queue)
        device->driver->finish(memory->queue, &(MrDeviceError){0});
    mr_device_release(device, MR_EVENT, done);
}
