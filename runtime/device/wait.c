/* Waiting for a launch, and timing what it did. */
#include "runtime/base/support.h"
#include "runtime/device/submission.h"

#include <stdlib.h>

/* Whether an event is over. Its failure becomes the submission's. */
static bool has_ended(MrSubmission *submission, cl_event event) {
    cl_int state = CL_COMPLETE;
    MR_TRY(submission,
           clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL));
    MR_TRY(submission, state < 0 ? state : CL_SUCCESS);
    return state <= CL_COMPLETE;
}

/* The waits of GPU drivers spin a core, so this sleeps. */
static void await(MrSubmission *submission) {
    const MrSubmitter *queue = submission->queue;
    cl_event last = mr_last_of(submission->downloads);
    if (!queue->device->copies && queue->device->info.model.kind == MR_DEVICE_CPU)
        MR_TRY(submission, clWaitForEvents(1, &last));
    for (int64_t slept = 0; !has_ended(submission, last);)
        mr_back_off(&slept);
    for (int i = 0; i < MR_COMMAND_QUEUES && submission->status != CL_SUCCESS; i++)
        if (queue->commands[i])
            clFinish(queue->commands[i]);
}

static double time_of(MrSubmission *submission, cl_event event, cl_profiling_info moment) {
    cl_ulong nanoseconds = 0;
    MR_TRY(submission,
           clGetEventProfilingInfo(event, moment, sizeof nanoseconds, &nanoseconds, NULL));
    return (double)nanoseconds * 1e-9;
}

/* Gives their seconds, if commands are timed, and puts them on the timeline. */
static double account_for(MrSubmission *submission, MrCommands commands, MrSpan span) {
    MrSubmitter *queue = submission->queue;
    if (!queue->device->times_kernels)
        return 0;
    if (!queue->clock_offset && queue->device->timeline)
        queue->clock_offset = submission->started - time_of(submission, submission->computed[0],
                                                            CL_PROFILING_COMMAND_QUEUED);
    span.region = queue->partitions->region;
    span.device = queue->device->track;
    span.start =
        queue->clock_offset + time_of(submission, commands.first, CL_PROFILING_COMMAND_START);
    span.end =
        queue->clock_offset + time_of(submission, mr_last_of(commands), CL_PROFILING_COMMAND_END);
    if (submission->status == CL_SUCCESS)
        mr_timeline_add(queue->device->timeline, span);
    return span.end - span.start;
}

static void release_events(const cl_event *events, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (events[i])
            clReleaseEvent(events[i]);
}

cl_int mr_submission_wait(MrSubmission *submission) {
    const MrSubmitter *queue = submission->queue;
    await(submission);
    for (int32_t i = 0; i < queue->count; i++) {
        const MrPartition *partition = &queue->partitions[i];
        has_ended(submission, submission->computed[i]);
        submission->calls[i].seconds += account_for(
            submission, (MrCommands){.first = submission->computed[i]},
            (MrSpan){MR_TRACK_KERNELS, .queue = submission->side * queue->width + partition->queue,
                     partition->name});
    }
    for (int i = 0; i < 2; i++) {
        const MrCommands commands = submission->conversions[i];
        if (!commands.first)
            continue;
        has_ended(submission, mr_last_of(commands));
        account_for(submission, commands,
                    (MrSpan){MR_TRACK_KERNELS, .queue = submission->side * queue->width,
                             i ? "narrow samples" : "widen samples"});
        release_events((cl_event[]){commands.first, commands.last}, 2);
    }
    if (queue->device->copies && queue->device->timeline) {
        account_for(submission, submission->uploads, (MrSpan){.kind = MR_TRACK_UPLOAD});
        account_for(submission, submission->downloads, (MrSpan){.kind = MR_TRACK_DOWNLOAD});
    }
    const cl_event others[] = {submission->uploads.first,   submission->uploads.last,
                               submission->downloads.first, submission->downloads.last,
                               submission->forked,          submission->joined};
    release_events(others, sizeof others / sizeof *others);
    release_events(submission->computed, queue->count);
    if (!queue->device->copies && submission->items)
        clReleaseMemObject(submission->items);
    const cl_int status = submission->status;
    free(submission->computed);
    free(submission);
    return status;
}
