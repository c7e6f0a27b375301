#include "runtime/device/submission.h"

#include "runtime/base/support.h"
#include "runtime/device/devices.h"

#include <stdlib.h>

/* Successive launches may take two sides in turn, each with its own queues and scratch. */
enum { SIDES = 2, UPLOAD_QUEUE = SIDES * MR_MOST_QUEUES, DOWNLOAD_QUEUE, QUEUE_COUNT };

struct MrSubmitter {
    MrDevice *device;
    MrQueue *queues[QUEUE_COUNT]; /* NULL where unused */
    const MrPartition *partitions;
    int32_t count;
    int32_t width;      /* queues for the kernels of one side */
    MrKernel **kernels; /* by partition, and then `widen` and `narrow` */
    MrBuffer *scratch[SIDES];
    int64_t scratch_capacity[SIDES];
    bool alternates;
    int64_t launches;
    double clock_offset; /* mr_seconds less the device's time, once it is known */
};

/* The steps of a launch other than its kernels, in order. With several queues, FORK and JOIN are
 * markers before and after all the kernels. */
typedef enum { UPLOAD, WIDEN, FORK, JOIN, NARROW, DOWNLOAD, STEP_COUNT } Step;

/* The first and last of several commands in one queue; the latter is NULL if there is only one. */
typedef struct {
    MrEvent *first, *last;
} Events;

struct MrSubmission {
    MrSubmitter *submitter;
    const MrDevice *device;
    MrKernelCall *calls;
    int side;
    bool is_brief;
    MrBuffer *items;
    double started; /* by mr_seconds, as its first kernel was enqueued */
    Events steps[STEP_COUNT];
    MrEvent **computed; /* by kernel */
    MrDeviceError error;
};

static MrEvent *last_of(Events events) {
    return events.last ? events.last : events.first;
}

/* The next command of a step. It waits for `*before`, unless that is NULL. */
static MrCommand next_command(MrSubmission *submission, Step step, MrQueue *queue,
                              MrEvent *const *before) {
    Events *events = &submission->steps[step];
    mr_device_release(submission->device, MR_EVENT, events->last);
    events->last = NULL;
    return (MrCommand){queue, before, *before != NULL,
                       events->first ? &events->last : &events->first};
}

static MrQueue *kernel_queue(const MrSubmission *submission, int32_t number) {
    return submission->submitter->queues[submission->side * MR_MOST_QUEUES + number];
}

static MrBuffer *new_buffer(MrSubmission *submission, MrBufferKind kind, int64_t length,
                            MrScalar *host) {
    const MrDevice *device = submission->device;
    return device->driver->create_buffer(device->context, kind, sizeof *host * length, host,
                                         &submission->error);
}

/* Kernels read margins that nothing writes. That is harmless, but a simulator would report it. */
static void reserve_scratch(MrSubmission *submission, int64_t length) {
    MrSubmitter *submitter = submission->submitter;
    const int side = submission->side;
    if (length <= submitter->scratch_capacity[side])
        return;
    mr_device_release(submission->device, MR_BUFFER, submitter->scratch[side]);
    submitter->scratch[side] = NULL;
    MrScalar *zeros = submission->device->info.is_simulator ? MR_NEW(MrScalar, length) : NULL;
    submitter->scratch[side] = new_buffer(submission, MR_BUFFER_WRITABLE, length, zeros);
    submitter->scratch_capacity[side] = submitter->scratch[side] ? length : 0;
    free(zeros);
}

/* Conversions go in the first queue, from which any others fork and which they join. */
static void convert(MrSubmission *submission, const MrLaunch *launch, bool results) {
    const MrSubmitter *submitter = submission->submitter;
    MrEvent *before = results ? NULL : last_of(submission->steps[UPLOAD]);
    for (int32_t i = 0; i < launch->conversion_count; i++)
        if (launch->conversions[i].is_result == results)
            mr_launch_conversion(submission->device,
                                 next_command(submission, results ? NARROW : WIDEN,
                                              kernel_queue(submission, 0), &before),
                                 submitter->kernels[submitter->count + results], submission->items,
                                 &launch->conversions[i], &submission->error);
}

/* The last command of those in the queues of kernels. */
static MrEvent *last_computed(const MrSubmission *submission) {
    MrEvent *last = last_of(submission->steps[submission->steps[NARROW].first ? NARROW : JOIN]);
    return last ? last : submission->computed[submission->submitter->count - 1];
}

static void transfer(MrSubmission *submission, const MrLaunch *launch, bool results) {
    MrQueue *queue = submission->submitter->queues[results ? DOWNLOAD_QUEUE : UPLOAD_QUEUE];
    MrEvent *before = results ? last_computed(submission) : NULL;
    for (int32_t i = 0; i < launch->transfer_count; i++) {
        const MrRange range = launch->transfers[i].range;
        if (launch->transfers[i].is_result == results && range.begin < range.end)
            mr_batch_memory_copy(
                launch->memory,
                next_command(submission, results ? DOWNLOAD : UPLOAD, queue, &before), range,
                results, &submission->error);
    }
    mr_device_flush(submission->device, queue, &submission->error);
}

/* `before` may be NULL. */
static void enqueue_kernel(MrSubmission *submission, int32_t number, MrEvent *before) {
    const MrSubmitter *submitter = submission->submitter;
    const MrPartition *partition = &submitter->partitions[number];
    MrEvent **waits = MR_NEW(MrEvent *, partition->wait_count + 1);
    for (int32_t i = 0; i < partition->wait_count; i++)
        waits[i] = submission->computed[partition->waits[i]];
    waits[partition->wait_count] = before;
    const MrCommand command = {kernel_queue(submission, partition->queue), waits,
                               partition->wait_count + (before != NULL),
                               &submission->computed[number]};
    const MrArgument arguments[] = {{submission->items, .is_buffer = true},
                                    {submitter->scratch[submission->side], .is_buffer = true},
                                    {.scalar.i = submission->calls[number].header},
                                    {submission->device->tables, .is_buffer = true}};
    const MrKernelLaunch launch = {submitter->kernels[number],
                                   submission->calls[number].groups,
                                   partition->group_size,
                                   arguments,
                                   sizeof arguments / sizeof *arguments,
                                   partition->local_bytes,
                                   submission->is_brief};
    submission->device->driver->launch(command, launch, &submission->error);
    if (submitter->width > 1)
        mr_device_flush(submission->device, command.queue, &submission->error);
    free(waits);
}

/* Several queues fork from the first and join it again, so that the side's next launch finds its
 * scratch free. */
static void enqueue_kernels(MrSubmission *submission) {
    const MrSubmitter *submitter = submission->submitter;
    const MrDriver *driver = submission->device->driver;
    MrQueue *first = kernel_queue(submission, 0);
    MrEvent *start = last_of(submission->steps[UPLOAD]);
    if (submitter->width > 1) {
        driver->mark(next_command(submission, FORK, first, &start), &submission->error);
        start = submission->steps[FORK].first;
    }
    MrEvent *lasts[MR_MOST_QUEUES] = {0};
    submission->started = mr_seconds();
    for (int32_t i = 0; i < submitter->count; i++) {
        MrEvent **last = &lasts[submitter->partitions[i].queue];
        enqueue_kernel(submission, i, *last ? NULL : start);
        *last = submission->computed[i];
    }
    if (submitter->width > 1)
        driver->mark((MrCommand){first, lasts, submitter->width, &submission->steps[JOIN].first},
                     &submission->error);
}

static void start_with_copies(MrSubmission *submission, const MrLaunch *launch) {
    MrBatchMemory *memory = launch->memory;
    submission->items = mr_batch_memory_mirror(memory, &submission->error);
    /* At each write, Oclgrind forgets that the rest of the buffer is defined. */
    const MrLaunch whole = {memory, .transfers = &(MrTransfer){{0, launch->length}, false},
                            .transfer_count = 1};
    transfer(submission, submission->device->info.is_simulator ? &whole : launch, false);
    convert(submission, launch, false);
    enqueue_kernels(submission);
    convert(submission, launch, true);
    mr_device_flush(submission->device, kernel_queue(submission, 0), &submission->error);
    transfer(submission, launch, true);
}

static void start_in_place(MrSubmission *submission, const MrLaunch *launch) {
    const MrCommand command = {kernel_queue(submission, 0),
                               .done = &submission->steps[DOWNLOAD].first};
    submission->items =
        new_buffer(submission, MR_BUFFER_SHARED, launch->length, launch->memory->items);
    enqueue_kernels(submission);
    submission->device->driver->publish(command, submission->items,
                                        sizeof(MrScalar) * launch->length, &submission->error);
    mr_device_flush(submission->device, command.queue, &submission->error);
}

MrSubmission *mr_submit(MrSubmitter *submitter, const MrLaunch *launch) {
    MrSubmission *submission = MR_NEW(MrSubmission, 1);
    const int side = submitter->alternates ? (int)(submitter->launches++ % SIDES) : 0;
    *submission = (MrSubmission){submitter,        submitter->device,
                                 launch->calls,    side,
                                 launch->is_brief, .computed = MR_NEW(MrEvent *, submitter->count)};
    reserve_scratch(submission, launch->scratch_length);
    (submitter->device->copies ? start_with_copies : start_in_place)(submission, launch);
    return submission;
}

void mr_submitter_finish(const MrSubmitter *submitter) {
    for (int i = 0; i < QUEUE_COUNT; i++)
        if (submitter->queues[i])
            submitter->device->driver->finish(submitter->queues[i], &(MrDeviceError){0});
}

void mr_submission_compute(const MrSubmission *submission) {
    const MrDevice *device = submission->device;
    if (device->info.model.kind == MR_DEVICE_HOST)
        device->driver->has_ended(last_of(submission->steps[DOWNLOAD]), true, &(MrDeviceError){0});
}

/* The waits of GPU drivers spin a core, so this polls and sleeps instead. After a failure, no
 * command may be left to write into the batch. */
static void await(MrSubmission *submission) {
    const MrDevice *device = submission->device;
    const bool blocks = !device->copies && device->info.model.kind != MR_DEVICE_GPU;
    MrEvent *last = last_of(submission->steps[DOWNLOAD]);
    for (int64_t slept = 0; !device->driver->has_ended(last, blocks, &submission->error);)
        mr_back_off(&slept);
    if (mr_is_error(&submission->error))
        mr_submitter_finish(submission->submitter);
}

/* Notes any failure of commands that are over. If they are timed, it puts them on the timeline and
 * returns their seconds. */
static double account_for(MrSubmission *submission, Events events, MrSpan span) {
    MrSubmitter *submitter = submission->submitter;
    const MrDevice *device = submission->device;
    MrDeviceError *error = &submission->error;
    if (events.first && span.kind == MR_TRACK_KERNELS)
        device->driver->has_ended(last_of(events), false, error);
    if (!events.first || !device->times_kernels)
        return 0;
    if (!submitter->clock_offset && device->timeline)
        submitter->clock_offset =
            submission->started -
            device->driver->time_of(submission->computed[0], MR_TIME_QUEUED, error);
    const double offset = submitter->clock_offset;
    span.region = submitter->partitions->region;
    span.device = device->track;
    span.start = offset + device->driver->time_of(events.first, MR_TIME_STARTED, error);
    span.end = offset + device->driver->time_of(last_of(events), MR_TIME_ENDED, error);
    if (!mr_is_error(error))
        mr_timeline_add(device->timeline, span);
    return span.end - span.start;
}

MrDeviceError mr_submission_wait(MrSubmission *submission) {
    const MrSubmitter *submitter = submission->submitter;
    const MrDevice *device = submission->device;
    const Events *steps = submission->steps;
    const int32_t queue = submission->side * submitter->width;
    await(submission);
    for (int32_t i = 0; i < submitter->count; i++) {
        const MrPartition *partition = &submitter->partitions[i];
        const MrSpan span = {MR_TRACK_KERNELS, .queue = queue + partition->queue, partition->name};
        submission->calls[i].seconds +=
            account_for(submission, (Events){.first = submission->computed[i]}, span);
    }
    account_for(submission, steps[WIDEN],
                (MrSpan){MR_TRACK_KERNELS, .queue = queue, "widen samples"});
    account_for(submission, steps[NARROW],
                (MrSpan){MR_TRACK_KERNELS, .queue = queue, "narrow samples"});
    if (device->copies && device->timeline) {
        account_for(submission, steps[UPLOAD], (MrSpan){.kind = MR_TRACK_UPLOAD});
        account_for(submission, steps[DOWNLOAD], (MrSpan){.kind = MR_TRACK_DOWNLOAD});
    }
    for (Step step = 0; step < STEP_COUNT; step++) {
        mr_device_release(device, MR_EVENT, steps[step].first);
        mr_device_release(device, MR_EVENT, steps[step].last);
    }
    for (int32_t i = 0; i < submitter->count; i++)
        mr_device_release(device, MR_EVENT, submission->computed[i]);
    mr_device_release(device, MR_BUFFER, device->copies ? NULL : submission->items);
    const MrDeviceError error = submission->error;
    free(submission->computed);
    free(submission);
    return error;
}

/* Launches each kernel with no steps to run, since some drivers finish building it only then, and
 * only then say whether it fits. */
static MrDeviceError warm_up(MrSubmitter *submitter) {
    MrKernelCall *calls = MR_NEW(MrKernelCall, submitter->count);
    int64_t length = 0;
    int64_t scratch_length = 1;
    for (int32_t i = 0; i < submitter->count; i++) {
        calls[i].groups = 1;
        length = mr_max(length, mr_header_length(&submitter->partitions[i]));
        scratch_length = mr_max(scratch_length, submitter->partitions[i].arena_length);
    }
    MrBatchMemory *memory = mr_batch_memory_create(submitter->device, ++length, false);
    memset(memory->items, 0, sizeof(MrScalar) * length);
    memory->items[MR_HEADER_FAULT].i = (int32_t)length - 1;
    memory->items[MR_HEADER_STEPS].i = INT32_MIN;
    MrTransfer transfers[] = {{{0, length}, false}, {{0, 1}, true}};
    MrConversion conversions[] = {{MR_CODING_U8, .is_result = false},
                                  {MR_CODING_U8, .is_result = true}};
    const MrLaunch launch = {
        memory,         length,
        scratch_length, calls,
        transfers,      2,
        conversions,    .conversion_count = submitter->device->conversions ? 2 : 0};
    const MrDeviceError error = mr_submission_wait(mr_submit(submitter, &launch));
    mr_batch_memory_destroy(memory);
    free(calls);
    return error;
}

MrSubmitter *mr_submitter_create(MrDevice *device, const MrPartition *partitions, int32_t count) {
    const MrDriver *driver = device->driver;
    MrSubmitter *submitter = MR_NEW(MrSubmitter, 1);
    *submitter = (MrSubmitter){device, .partitions = partitions, .count = count,
                               .kernels = MR_NEW(MrKernel *, count + 2)};
    /* One core runs one launch at a time, and a second scratch would only fill its cache. */
    const MrDeviceModel *model = &device->info.model;
    submitter->alternates = count && partitions->alternates &&
                            (model->kind != MR_DEVICE_HOST || mr_usable_units(model) > 1);
    MrDeviceError error = {0};
    for (int32_t i = 0; i < count; i++) {
        submitter->width = (int32_t)mr_max(submitter->width, partitions[i].queue + 1);
        submitter->kernels[i] = driver->create_kernel(device->module, partitions[i].name, &error);
    }
    if (device->conversions)
        mr_create_converters(device, submitter->kernels + count, &error);
    for (int i = 0; i < QUEUE_COUNT; i++)
        if (i >= UPLOAD_QUEUE ? device->copies
                              : i % MR_MOST_QUEUES < submitter->width &&
                                    (i < MR_MOST_QUEUES || submitter->alternates))
            submitter->queues[i] =
                driver->create_queue(device->context, device->times_kernels, &error);
    error = mr_is_error(&error) || !device->plan->source ? error : warm_up(submitter);
    if (!mr_is_error(&error))
        return submitter;
    mr_warning("the plan for %s does not launch on %s (%s)", device->plan->profile,
               device->info.model.name, error.text);
    mr_submitter_destroy(submitter);
    return NULL;
}

void mr_submitter_destroy(MrSubmitter *submitter) {
    for (int32_t i = 0; i < submitter->count + 2; i++)
        mr_device_release(submitter->device, MR_KERNEL, submitter->kernels[i]);
    for (int side = 0; side < SIDES; side++)
        mr_device_release(submitter->device, MR_BUFFER, submitter->scratch[side]);
    for (int i = 0; i < QUEUE_COUNT; i++)
        mr_device_release(submitter->device, MR_QUEUE, submitter->queues[i]);
    free(submitter->kernels);
    free(submitter);
}
