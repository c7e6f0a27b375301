/* Waiting for a launch, and timing what it did. */
#include "runtime/base/support.h"
#include "runtime/device/submission.h"

#include <stdlib.h>

/* Whether an event is over. Its failure becomes the flight's. */
static bool has_ended(MrFlight *flight, cl_event event) {
    cl_int state = CL_COMPLETE;
    MR_TRY(flight,
           clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL));
    MR_TRY(flight, state < 0 ? state : CL_SUCCESS);
    return state <= CL_COMPLETE;
}

/* The waits of GPU drivers spin a core, so this sleeps. */
static void await(MrFlight *flight) {
    const MrQueue *queue = flight->queue;
    cl_event last = mr_last_of(flight->downloads);
    if (!queue->device->copies && queue->device->info.model.kind == MR_DEVICE_CPU)
        MR_TRY(flight, clWaitForEvents(1, &last));
    for (int64_t slept = 0; !has_ended(flight, last);)
        mr_doze(&slept);
    for (int i = 0; i < MR_COMMAND_QUEUES && flight->status != CL_SUCCESS; i++)
        if (queue->commands[i])
            clFinish(queue->commands[i]);
}

static double time_of(MrFlight *flight, cl_event event, cl_profiling_info moment) {
    cl_ulong nanoseconds = 0;
    MR_TRY(flight, clGetEventProfilingInfo(event, moment, sizeof nanoseconds, &nanoseconds, NULL));
    return (double)nanoseconds * 1e-9;
}

/* Gives their seconds, if commands are timed, and puts them on the timeline. */
static double account_for(MrFlight *flight, MrCommands commands, MrSpan span) {
    MrQueue *queue = flight->queue;
    if (!queue->device->times_kernels)
        return 0;
    if (!queue->clock_offset && queue->device->timeline)
        queue->clock_offset =
            flight->started - time_of(flight, flight->computed[0], CL_PROFILING_COMMAND_QUEUED);
    span.region = queue->partitions->region;
    span.device = queue->device->track;
    span.start = queue->clock_offset + time_of(flight, commands.first, CL_PROFILING_COMMAND_START);
    span.end =
        queue->clock_offset + time_of(flight, mr_last_of(commands), CL_PROFILING_COMMAND_END);
    if (flight->status == CL_SUCCESS)
        mr_timeline_add(queue->device->timeline, span);
    return span.end - span.start;
}

static void release_events(const cl_event *events, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (events[i])
            clReleaseEvent(events[i]);
}

cl_int mr_flight_finish(MrFlight *flight) {
    const MrQueue *queue = flight->queue;
    await(flight);
    for (int32_t i = 0; i < queue->count; i++) {
        const MrPartition *partition = &queue->partitions[i];
        has_ended(flight, flight->computed[i]);
        flight->calls[i].seconds += account_for(
            flight, (MrCommands){.first = flight->computed[i]},
            (MrSpan){MR_TRACK_KERNELS, .queue = flight->side * queue->width + partition->queue,
                     partition->name});
    }
    for (int i = 0; i < 2; i++) {
        const MrCommands commands = flight->conversions[i];
        if (!commands.first)
            continue;
        has_ended(flight, mr_last_of(commands));
        account_for(flight, commands,
                    (MrSpan){MR_TRACK_KERNELS, .queue = flight->side * queue->width,
                             i ? "narrow samples" : "widen samples"});
        release_events((cl_event[]){commands.first, commands.last}, 2);
    }
    if (queue->device->copies && queue->device->timeline) {
        account_for(flight, flight->uploads, (MrSpan){.kind = MR_TRACK_UPLOAD});
        account_for(flight, flight->downloads, (MrSpan){.kind = MR_TRACK_DOWNLOAD});
    }
    const cl_event others[] = {flight->uploads.first,   flight->uploads.last,
                               flight->downloads.first, flight->downloads.last,
                               flight->forked,          flight->joined};
    release_events(others, sizeof others / sizeof *others);
    release_events(flight->computed, queue->count);
    if (!queue->device->copies && flight->items)
        clReleaseMemObject(flight->items);
    const cl_int status = flight->status;
    free(flight->computed);
    free(flight);
    return status;
}
