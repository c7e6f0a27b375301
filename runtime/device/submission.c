/* Starting launches. A device that shares the host's memory works in the batch itself. Any other
 * also has two queues for transfers, so that one batch goes up and another comes down while a third
 * computes. */
#include "runtime/device/submission.h"
#include "runtime/base/support.h"
#include "runtime/device/batch_memory.h"

#include <stdlib.h>

static cl_mem new_buffer(MrSubmission *submission, int64_t length, cl_mem_flags use,
                         MrScalar *host) {
    if (submission->status != CL_SUCCESS)
        return NULL;
    return clCreateBuffer(submission->queue->device->context, CL_MEM_READ_WRITE | (host ? use : 0),
                          sizeof(MrScalar) * length, host, &submission->status);
}

/* Kernels read margins that nothing writes. That is harmless, but a simulator would report it. */
static void reserve_scratch(MrSubmission *submission, int64_t length) {
    MrSubmitter *queue = submission->queue;
    if (length <= queue->scratch_capacity[submission->side])
        return;
    if (queue->scratch[submission->side])
        clReleaseMemObject(queue->scratch[submission->side]);
    MrScalar *zeros = queue->device->info.is_simulator ? MR_NEW(MrScalar, length) : NULL;
    queue->scratch[submission->side] = new_buffer(submission, length, CL_MEM_COPY_HOST_PTR, zeros);
    queue->scratch_capacity[submission->side] = queue->scratch[submission->side] ? length : 0;
    free(zeros);
}

static cl_command_queue kernel_queue(const MrSubmission *submission, int32_t number) {
    return submission->queue->commands[submission->side * MR_MOST_QUEUES + number];
}

static cl_event *next_event(MrCommands *commands) {
    if (commands->last)
        clReleaseEvent(commands->last);
    commands->last = NULL;
    return commands->first ? &commands->last : &commands->first;
}

/* The last command so far of those in the queues of kernels. */
static cl_event last_computed(const MrSubmission *submission) {
    cl_event narrowed = mr_last_of(submission->conversions[true]);
    return narrowed             ? narrowed
           : submission->joined ? submission->joined
                                : submission->computed[submission->queue->count - 1];
}

/* The first queue runs in order, and any others fork from it and join it. */
static void convert(MrSubmission *submission, const MrLaunch *launch, bool results) {
    for (int32_t i = 0; i < launch->conversion_count; i++)
        if (launch->conversions[i].is_result == results)
            mr_enqueue_conversion(submission, &launch->conversions[i], kernel_queue(submission, 0),
                                  results ? NULL : mr_last_of(submission->uploads),
                                  next_event(&submission->conversions[results]));
}

static void transfer(MrSubmission *submission, const MrLaunch *launch, bool results) {
    cl_command_queue commands = submission->queue->commands[results ? MR_DOWNLOAD : MR_UPLOAD];
    cl_event computed = last_computed(submission);
    for (const MrTransfer *part = launch->transfers;
         part < launch->transfers + launch->transfer_count; part++) {
        const size_t offset = sizeof(MrScalar) * part->range.begin;
        const size_t size = sizeof(MrScalar) * (part->range.end - part->range.begin);
        MrScalar *host = launch->store->items + part->range.begin;
        if (part->is_result != results || size == 0)
            continue;
        if (results)
            MR_TRY(submission,
                   clEnqueueReadBuffer(commands, submission->items, CL_FALSE, offset, size, host, 1,
                                       &computed, next_event(&submission->downloads)));
        else
            MR_TRY(submission,
                   clEnqueueWriteBuffer(commands, submission->items, CL_FALSE, offset, size, host,
                                        0, NULL, next_event(&submission->uploads)));
    }
    MR_TRY(submission, clFlush(commands));
}

/* `before` may be NULL. */
static void enqueue_kernel(MrSubmission *submission, int32_t number, cl_event before) {
    const MrSubmitter *queue = submission->queue;
    const MrPartition *partition = &queue->partitions[number];
    const MrKernelCall *call = &submission->calls[number];
    const size_t group = partition->group_size;
    const size_t items = group * call->workers;
    cl_event *waits = MR_NEW(cl_event, partition->wait_count + 1);
    cl_uint count = 0;
    for (; count < (cl_uint)partition->wait_count; count++)
        waits[count] = submission->computed[partition->waits[count]];
    if (before)
        waits[count++] = before;
    cl_kernel kernel = queue->kernels[number];
    MR_TRY(submission, clSetKernelArg(kernel, 0, sizeof(cl_mem), &submission->items));
    MR_TRY(submission,
           clSetKernelArg(kernel, 1, sizeof(cl_mem), &queue->scratch[submission->side]));
    MR_TRY(submission, clSetKernelArg(kernel, 2, sizeof call->header, &call->header));
    MR_TRY(submission, clSetKernelArg(kernel, 3, sizeof(cl_mem), &queue->device->tables));
    if (partition->local_bytes)
        MR_TRY(submission, clSetKernelArg(kernel, 4, partition->local_bytes, NULL));
    MR_TRY(submission, clEnqueueNDRangeKernel(kernel_queue(submission, partition->queue), kernel, 1,
                                              NULL, &items, &group, count, count ? waits : NULL,
                                              &submission->computed[number]));
    if (queue->width > 1)
        MR_TRY(submission, clFlush(kernel_queue(submission, partition->queue)));
    free(waits);
}

/* Several queues fork from the first and join it again, so that the side's next launch finds its
 * scratch free. */
static void enqueue_kernels(MrSubmission *submission) {
    const MrSubmitter *queue = submission->queue;
    cl_command_queue first = kernel_queue(submission, 0);
    cl_event start = mr_last_of(submission->uploads);
    if (queue->width > 1) {
        MR_TRY(submission, clEnqueueMarkerWithWaitList(first, start != NULL, start ? &start : NULL,
                                                       &submission->forked));
        start = submission->forked;
    }
    cl_event lasts[MR_MOST_QUEUES] = {0};
    submission->started = mr_seconds();
    for (int32_t i = 0; i < queue->count; i++) {
        cl_event *last = &lasts[queue->partitions[i].queue];
        enqueue_kernel(submission, i, *last ? NULL : start);
        *last = submission->computed[i];
    }
    if (queue->width > 1)
        MR_TRY(submission,
               clEnqueueMarkerWithWaitList(first, queue->width, lasts, &submission->joined));
}

static void start_with_copies(MrSubmission *submission, const MrLaunch *launch) {
    MrBatchMemory *store = launch->store;
    reserve_scratch(submission, launch->scratch_length);
    if (!store->mirror)
        store->mirror = new_buffer(submission, store->capacity, 0, NULL);
    submission->items = store->mirror;
    /* At each write, Oclgrind forgets that the rest of the buffer is defined. */
    const MrLaunch whole = {store, .transfers = &(MrTransfer){{0, launch->length}, false},
                            .transfer_count = 1};
    transfer(submission, submission->queue->device->info.is_simulator ? &whole : launch, false);
    convert(submission, launch, false);
    enqueue_kernels(submission);
    convert(submission, launch, true);
    MR_TRY(submission, clFlush(kernel_queue(submission, 0)));
    transfer(submission, launch, true);
}

/* The mapping moves nothing, but is what makes the kernels' writes visible to the host. */
static void start_in_place(MrSubmission *submission, const MrLaunch *launch) {
    cl_command_queue commands = kernel_queue(submission, 0);
    reserve_scratch(submission, launch->scratch_length);
    submission->items =
        new_buffer(submission, launch->length, CL_MEM_USE_HOST_PTR, launch->store->items);
    enqueue_kernels(submission);
    if (submission->status != CL_SUCCESS)
        return;
    void *mapped =
        clEnqueueMapBuffer(commands, submission->items, CL_FALSE, CL_MAP_READ, 0,
                           sizeof(MrScalar) * launch->length, 0, NULL, NULL, &submission->status);
    MR_TRY(submission, clEnqueueUnmapMemObject(commands, submission->items, mapped, 0, NULL,
                                               &submission->downloads.first));
    MR_TRY(submission, clFlush(commands));
}

MrSubmission *mr_submit(MrSubmitter *queue, const MrLaunch *launch) {
    MrSubmission *submission = MR_NEW(MrSubmission, 1);
    *submission =
        (MrSubmission){queue, launch->calls,
                       queue->partitions->alternates ? (int)(queue->launches++ % MR_SIDES) : 0,
                       .computed = MR_NEW(cl_event, queue->count)};
    (queue->device->copies ? start_with_copies : start_in_place)(submission, launch);
    return submission;
}

/* Launches each kernel with no steps to run, since some drivers finish building it only then, and
 * only then say whether it fits. */
static cl_int warm_up(MrSubmitter *queue) {
    MrKernelCall *calls = MR_NEW(MrKernelCall, queue->count);
    int64_t length = 0;
    int64_t arena = 1;
    for (int32_t i = 0; i < queue->count; i++) {
        const MrPartition *partition = &queue->partitions[i];
        calls[i].workers = 1;
        length = mr_max(length, mr_header_length(partition));
        arena = mr_max(arena, partition->arena_length);
    }
    MrBatchMemory *store = mr_batch_memory_create(queue->device, ++length, false);
    store->items[MR_HEADER_FAULT].i = (int32_t)length - 1;
    store->items[MR_HEADER_STEPS].i = INT32_MIN;
    MrTransfer transfers[] = {{{0, length}, false}, {{0, 1}, true}};
    MrConversion conversions[] = {{MR_CODING_U8, .is_result = false},
                                  {MR_CODING_U8, .is_result = true}};
    const MrLaunch launch = {store,     length, arena,       calls,
                             transfers, 2,      conversions, queue->device->conversions ? 2 : 0};
    const cl_int status = mr_submission_wait(mr_submit(queue, &launch));
    mr_batch_memory_destroy(store);
    free(calls);
    return status;
}

MrSubmitter *mr_submitter_create(MrDevice *device, const MrPartition *partitions, int32_t count) {
    MrSubmitter *queue = MR_NEW(MrSubmitter, 1);
    *queue = (MrSubmitter){device, .partitions = partitions, .count = count,
                           .kernels = MR_NEW(cl_kernel, count)};
    cl_int status = CL_SUCCESS;
    for (int32_t i = 0; i < count; i++)
        queue->width = (int32_t)mr_max(queue->width, partitions[i].queue + 1);
    for (int i = 0; i < MR_COMMAND_QUEUES && status == CL_SUCCESS; i++)
        if (i >= MR_UPLOAD ? device->copies
                           : i % MR_MOST_QUEUES < queue->width &&
                                 (i < MR_MOST_QUEUES || partitions->alternates))
            queue->commands[i] = clCreateCommandQueue(
                device->context, device->info.id,
                device->times_kernels ? CL_QUEUE_PROFILING_ENABLE : 0, &status);
    for (int32_t i = 0; i < count && status == CL_SUCCESS; i++)
        queue->kernels[i] = clCreateKernel(device->program, partitions[i].name, &status);
    if (status == CL_SUCCESS)
        status = mr_create_converters(queue);
    if (status == CL_SUCCESS)
        status = warm_up(queue);
    if (status == CL_SUCCESS)
        return queue;
    mr_warning("the plan for %s does not launch on %s (OpenCL error %d)", device->plan->profile,
               device->info.model.name, status);
    mr_submitter_destroy(queue);
    return NULL;
}

void mr_submitter_destroy(MrSubmitter *queue) {
    for (int32_t i = 0; i < queue->count; i++)
        if (queue->kernels[i])
            clReleaseKernel(queue->kernels[i]);
    for (int i = 0; i < 2; i++)
        if (queue->converters[i])
            clReleaseKernel(queue->converters[i]);
    for (int side = 0; side < MR_SIDES; side++)
        if (queue->scratch[side])
            clReleaseMemObject(queue->scratch[side]);
    for (int i = 0; i < MR_COMMAND_QUEUES; i++)
        if (queue->commands[i])
            clReleaseCommandQueue(queue->commands[i]);
    free(queue->kernels);
    free(queue);
}
