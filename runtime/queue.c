/* Launching kernels. A device that shares the host's memory works in the batch itself. */
#include "runtime/opencl.h"
#include "runtime/support.h"

#include <stdlib.h>

typedef struct {
    cl_mem memory;
    int64_t capacity;
} Buffer;

struct MrQueue {
    const MrDevice *device;
    cl_command_queue commands;
    int32_t count;
    cl_kernel *kernels;
    cl_event *events;
    Buffer items, scratch;
    cl_int status; /* the first error, after which the remaining calls are skipped */
};

#define TRY(queue, call)                                                                           \
    ((queue)->status = (queue)->status == CL_SUCCESS ? (call) : (queue)->status)

static void release(Buffer *buffer) {
    if (buffer->memory)
        clReleaseMemObject(buffer->memory);
    *buffer = (Buffer){0};
}

static void reserve(MrQueue *queue, Buffer *buffer, int64_t length, MrScalar *host) {
    if (queue->status != CL_SUCCESS || length <= buffer->capacity)
        return;
    release(buffer);
    *buffer = (Buffer){clCreateBuffer(queue->device->context,
                                      CL_MEM_READ_WRITE | (host ? CL_MEM_USE_HOST_PTR : 0),
                                      sizeof(MrScalar) * length, host, &queue->status),
                       length};
}

static void transfer(MrQueue *queue, const MrLaunch *launch, bool results) {
    for (const MrTransfer *part = launch->transfers;
         part < launch->transfers + launch->transfer_count; part++) {
        const size_t offset = sizeof(MrScalar) * part->range.begin;
        const size_t size = sizeof(MrScalar) * (part->range.end - part->range.begin);
        MrScalar *host = launch->items + part->range.begin;
        if (part->is_result != results)
            continue;
        if (results)
            TRY(queue, clEnqueueReadBuffer(queue->commands, queue->items.memory, CL_FALSE, offset,
                                           size, host, 0, NULL, NULL));
        else
            TRY(queue, clEnqueueWriteBuffer(queue->commands, queue->items.memory, CL_FALSE, offset,
                                            size, host, 0, NULL, NULL));
    }
}

/* Moves nothing, but is what makes the kernels' writes visible to the host. */
static void synchronise(MrQueue *queue, const MrLaunch *launch) {
    if (queue->status != CL_SUCCESS)
        return;
    void *mapped =
        clEnqueueMapBuffer(queue->commands, queue->items.memory, CL_FALSE, CL_MAP_READ, 0,
                           sizeof(MrScalar) * launch->length, 0, NULL, NULL, &queue->status);
    TRY(queue,
        clEnqueueUnmapMemObject(queue->commands, queue->items.memory, mapped, 0, NULL, NULL));
}

static void enqueue_kernel(MrQueue *queue, int32_t index, const MrKernelCall *call) {
    const size_t group = queue->device->plan->work_group_size;
    const size_t workers = mr_divide_up(call->workers, (int64_t)group) * group;
    cl_kernel kernel = queue->kernels[index];
    TRY(queue, clSetKernelArg(kernel, 0, sizeof(cl_mem), &queue->items.memory));
    TRY(queue, clSetKernelArg(kernel, 1, sizeof(cl_mem), &queue->scratch.memory));
    TRY(queue, clSetKernelArg(kernel, 2, sizeof call->header, &call->header));
    TRY(queue, clSetKernelArg(kernel, 3, sizeof(cl_mem), &queue->device->tables));
    TRY(queue, clEnqueueNDRangeKernel(queue->commands, kernel, 1, NULL, &workers, &group, 0, NULL,
                                      &queue->events[index]));
}

static void collect(MrQueue *queue, int32_t index, MrKernelCall *call) {
    cl_event event = queue->events[index];
    if (!event)
        return;
    cl_int outcome = CL_COMPLETE;
    TRY(queue,
        clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof outcome, &outcome, NULL));
    TRY(queue, outcome < 0 ? outcome : CL_SUCCESS);
    if (queue->device->times_kernels) {
        cl_ulong start = 0;
        cl_ulong end = 0;
        TRY(queue,
            clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
        TRY(queue,
            clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
        call->seconds += (double)(end - start) * 1e-9;
    }
    clReleaseEvent(event);
    queue->events[index] = NULL;
}

bool mr_queue_run(MrQueue *queue, const MrLaunch *launch) {
    const bool shares = queue->device->info.shares_memory;
    reserve(queue, &queue->items, launch->length, shares ? launch->items : NULL);
    reserve(queue, &queue->scratch, launch->scratch_length, NULL);
    if (!shares)
        transfer(queue, launch, false);
    for (int32_t i = 0; i < queue->count; i++)
        enqueue_kernel(queue, i, &launch->calls[i]);
    if (shares)
        synchronise(queue, launch);
    else
        transfer(queue, launch, true);
    const cl_int finished = queue->commands ? clFinish(queue->commands) : CL_SUCCESS;
    TRY(queue, finished);
    for (int32_t i = 0; i < queue->count; i++)
        collect(queue, i, &launch->calls[i]);
    if (shares)
        release(&queue->items);
    return queue->status == CL_SUCCESS || mr_error("%s failed with OpenCL error %d",
                                                   queue->device->info.model.name, queue->status);
}

/* Launches each kernel with no steps to run, since some drivers finish building it only then. */
static bool warm_up(MrQueue *queue, const MrPartition *partitions) {
    int32_t longest = 0;
    for (int32_t i = 0; i < queue->count; i++)
        longest =
            (int32_t)mr_most(longest, partitions[i].port_count + partitions[i].setting_length);
    const int64_t length = MR_HEADER_PORTS + longest;
    MrScalar *header = MR_NEW(MrScalar, length);
    header[MR_HEADER_STEPS].i = INT32_MIN;
    MrKernelCall *calls = MR_NEW(MrKernelCall, queue->count);
    int64_t arena = 1;
    for (int32_t i = 0; i < queue->count; i++) {
        calls[i].workers = 1;
        arena = mr_most(arena, partitions[i].arena_length);
    }
    const bool ran = mr_queue_run(
        queue, &(MrLaunch){header, length, arena, calls, &(MrTransfer){{0, length}, false}, 1});
    free(calls);
    free(header);
    return ran;
}

MrQueue *mr_queue_create(const MrDevice *device, const MrPartition *partitions, int32_t count) {
    MrQueue *queue = MR_NEW(MrQueue, 1);
    *queue = (MrQueue){device, .count = count, .kernels = MR_NEW(cl_kernel, count),
                       .events = MR_NEW(cl_event, count)};
    queue->commands =
        clCreateCommandQueue(device->context, device->info.id,
                             device->times_kernels ? CL_QUEUE_PROFILING_ENABLE : 0, &queue->status);
    for (int32_t i = 0; i < count && queue->status == CL_SUCCESS; i++)
        queue->kernels[i] = clCreateKernel(device->program, partitions[i].name, &queue->status);
    if (warm_up(queue, partitions))
        return queue;
    mr_queue_destroy(queue);
    return NULL;
}

void mr_queue_destroy(MrQueue *queue) {
    for (int32_t i = 0; i < queue->count; i++)
        if (queue->kernels[i])
            clReleaseKernel(queue->kernels[i]);
    release(&queue->items);
    release(&queue->scratch);
    if (queue->commands)
        clReleaseCommandQueue(queue->commands);
    free(queue->kernels);
    free(queue->events);
    free(queue);
}
