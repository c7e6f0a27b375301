/* A queue is a stream, and an event is recorded after its command. Any thread may call here, so
 * each operation makes the context current, and then restores the thread's own. */
#include "runtime/drivers/cuda.h"

#include "runtime/base/support.h"
#include "runtime/drivers/cuda_cards.h"

#include <stdlib.h>

struct MrContext {
    const MrCudaCard *card;
    CUcontext context;
    CUstream stream; /* for what is waited for at once */

    /* CUDA tells only the time between two events, as a float, which is coarse if they are far
     * apart. So the origin of the clock moves on to a recent event. */
    pthread_mutex_t clock_lock;
    MrEvent *origin;
    double origin_seconds;
};

struct MrModule {
    MrContext *context;
    CUmodule module;
};

struct MrKernel {
    CUfunction function;
    int64_t local_bytes; /* that it may use */
};

struct MrBuffer {
    MrContext *context;
    CUdeviceptr memory;
    void *pinned; /* or else this */
    bool is_foreign;
};

struct MrQueue {
    MrContext *context;
    CUstream stream;
    bool is_timed;
};

struct MrEvent {
    _Atomic int users;
    MrContext *context;
    CUevent start, end; /* it has a start only if it is timed */
    double moments[MR_TIME_ENDED + 1];
};

/* Makes a call unless an earlier one has failed. */
#define TRY(error, call) (mr_is_error(error) ? (void)0 : mr_cuda_check(error, mr_cu.call))

static bool enter(const MrContext *context, MrDeviceError *error) {
    TRY(error, CtxPushCurrent_v2(context->context));
    return !mr_is_error(error);
}

static void leave(void) {
    mr_cu.CtxPopCurrent_v2(&(CUcontext){NULL});
}

/* Destroying an event or a stream waits for nothing, and harms no command that is still to run. */
static void release_event(MrEvent *event) {
    if (!event || --event->users)
        return;
    if (event->start)
        mr_cu.EventDestroy_v2(event->start);
    if (event->end)
        mr_cu.EventDestroy_v2(event->end);
    free(event);
}

static void record(CUevent *event, const MrQueue *queue, MrDeviceError *error) {
    TRY(error, EventCreate(event, CU_EVENT_BLOCKING_SYNC |
                                      (queue->is_timed ? 0 : CU_EVENT_DISABLE_TIMING)));
    TRY(error, EventRecord(*event, queue->stream));
}

/* What comes before every command. If it succeeds, `end_command` must follow. */
static bool begin_command(MrCommand command, MrEvent **event, MrDeviceError *error) {
    const MrQueue *queue = command.queue;
    if (mr_is_error(error) || !enter(queue->context, error))
        return false;
    for (int32_t i = 0; i < command.wait_count; i++)
        TRY(error, StreamWaitEvent(queue->stream, command.waits[i]->end, 0));
    if (!command.done)
        return true;
    *event = MR_NEW(MrEvent, 1);
    **event = (MrEvent){1, queue->context, .moments[MR_TIME_QUEUED] = mr_seconds()};
    if (queue->is_timed)
        record(&(*event)->start, queue, error);
    return true;
}

static void end_command(MrCommand command, MrEvent *event, MrDeviceError *error) {
    if (event)
        record(&event->end, command.queue, error);
    if (mr_is_error(error))
        release_event(event);
    else if (command.done)
        *command.done = event;
    leave();
}

static void mark(MrCommand command, MrDeviceError *error) {
    MrEvent *event = NULL;
    if (begin_command(command, &event, error))
        end_command(command, event, error);
}

static bool has_ended(MrEvent *event, bool blocks, MrDeviceError *error) {
    if (mr_is_error(error) || !enter(event->context, error))
        return true;
    const int status = (blocks ? mr_cu.EventSynchronize : mr_cu.EventQuery)(event->end);
    mr_cuda_check(error, status == CUDA_ERROR_NOT_READY ? 0 : status);
    leave();
    return status != CUDA_ERROR_NOT_READY;
}

static MrContext *open_device(const MrDeviceInfo *info, MrDeviceError *error) {
    MrContext *context = MR_NEW(MrContext, 1);
    *context = (MrContext){info->id, .clock_lock = PTHREAD_MUTEX_INITIALIZER};
    TRY(error, DevicePrimaryCtxRetain(&context->context, context->card->device));
    if (!enter(context, error))
        return context;
    TRY(error, StreamCreate(&context->stream, CU_STREAM_NON_BLOCKING));
    leave();
    MrQueue timed = {context, context->stream, true};
    mark((MrCommand){&timed, .done = &context->origin}, error);
    has_ended(context->origin, true, error);
    context->origin_seconds = mr_seconds();
    return context;
}

static MrModule *build(MrContext *context, const MrPlan *plan, bool flushes_denormals,
                       MrDeviceError *error) {
    if (!enter(context, error))
        return NULL;
    const MrCudaCard *card = context->card;
    MrModule *module = MR_NEW(MrModule, 1);
    module->context = context;
    void *image = mr_cuda_compile(&card->compiler, &card->info, plan, flushes_denormals, error);
    TRY(error, ModuleLoadData(&module->module, image));
    free(image);
    leave();
    return module;
}

static MrKernel *create_kernel(MrModule *module, const char *name, MrDeviceError *error) {
    if (mr_is_error(error) || !enter(module->context, error))
        return NULL;
    MrKernel *kernel = MR_NEW(MrKernel, 1);
    kernel->local_bytes = module->context->card->plain_local_bytes;
    TRY(error, ModuleGetFunction(&kernel->function, module->module, name));
    leave();
    return kernel;
}

static MrQueue *create_queue(MrContext *context, bool is_timed, MrDeviceError *error) {
    if (!enter(context, error))
        return NULL;
    MrQueue queue = {context, .is_timed = is_timed};
    TRY(error, StreamCreate(&queue.stream, CU_STREAM_NON_BLOCKING));
    leave();
    return mr_is_error(error) ? NULL : memcpy(MR_NEW(MrQueue, 1), &queue, sizeof queue);
}

/* A plain cuMemcpy may return before its data has arrived, and our streams would not wait for it.
 */
static MrBuffer *create_buffer(MrContext *context, MrBufferKind kind, size_t bytes, void *host,
                               MrDeviceError *error) {
    if (kind == MR_BUFFER_FOREIGN) {
        MrBuffer *foreign = MR_NEW(MrBuffer, 1);
        *foreign = (MrBuffer){context, (uintptr_t)host, .is_foreign = true};
        return foreign;
    }
    if (!enter(context, error))
        return NULL;
    MrBuffer buffer = {.context = context};
    TRY(error, MemAlloc_v2(&buffer.memory, bytes));
    const bool is_allocated = !mr_is_error(error);
    if (host) {
        TRY(error, MemcpyHtoDAsync_v2(buffer.memory, host, bytes, context->stream));
        TRY(error, StreamSynchronize(context->stream));
    }
    leave();
    return is_allocated ? memcpy(MR_NEW(MrBuffer, 1), &buffer, sizeof buffer) : NULL;
}

static MrBuffer *pin(MrContext *context, size_t bytes, void **memory) {
    if (!enter(context, &(MrDeviceError){0}))
        return NULL;
    const int status = mr_cu.MemHostAlloc(memory, bytes, CU_MEMHOSTALLOC_PORTABLE);
    leave();
    const MrBuffer buffer = {context, .pinned = *memory};
    return status == 0 ? memcpy(MR_NEW(MrBuffer, 1), &buffer, sizeof buffer) : NULL;
}

/* CUDA does not keep memory or code for commands that are still to run, so these wait for them. */
static void release_in_context(MrHandleKind kind, void *handle) {
    const MrContext *context = handle;
    const MrModule *module = handle;
    const MrBuffer *buffer = handle;
    if (kind == MR_BUFFER && buffer->is_foreign)
        return;
    if (kind == MR_MODULE || kind == MR_BUFFER)
        mr_cu.CtxSynchronize();
    if (kind == MR_MODULE && module->module)
        mr_cu.ModuleUnload(module->module);
    else if (kind == MR_BUFFER && buffer->pinned)
        mr_cu.MemFreeHost(buffer->pinned);
    else if (kind == MR_BUFFER)
        mr_cu.MemFree_v2(buffer->memory);
    else if (kind == MR_QUEUE)
        mr_cu.StreamDestroy_v2(((const MrQueue *)handle)->stream);
    else if (kind == MR_CONTEXT && context->stream)
        mr_cu.StreamDestroy_v2(context->stream);
    if (kind == MR_CONTEXT || kind == MR_EVENT)
        release_event(kind == MR_EVENT ? handle : context->origin);
}

static const MrContext *owner_of(MrHandleKind kind, const void *handle) {
    switch (kind) {
    case MR_CONTEXT: return handle;
    case MR_MODULE: return ((const MrModule *)handle)->context;
    case MR_BUFFER: return ((const MrBuffer *)handle)->context;
    case MR_QUEUE: return ((const MrQueue *)handle)->context;
    case MR_EVENT: return ((const MrEvent *)handle)->context;
    case MR_KERNEL: break;
    }
    return NULL;
}

static void release(MrHandleKind kind, void *handle) {
    const MrContext *context = owner_of(kind, handle);
    if (context && context->context && enter(context, &(MrDeviceError){0})) {
        release_in_context(kind, handle);
        leave();
    }
    if (kind == MR_CONTEXT && context && context->context)
        mr_cu.DevicePrimaryCtxRelease_v2(context->card->device);
    if (kind != MR_EVENT)
        free(handle);
}

static void launch(MrCommand command, MrKernelLaunch launch, MrDeviceError *error) {
    static const CUdeviceptr none = 0;
    MrEvent *event = NULL;
    if (!begin_command(command, &event, error))
        return;
    MrKernel *kernel = launch.kernel;
    if (launch.local_bytes > kernel->local_bytes) {
        TRY(error,
            FuncSetAttribute(kernel->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                             launch.local_bytes));
        kernel->local_bytes = launch.local_bytes;
    }
    const void **values = MR_NEW(const void *, launch.argument_count);
    for (int32_t i = 0; i < launch.argument_count; i++) {
        const MrArgument *argument = &launch.arguments[i];
        const void *address = argument->buffer ? &argument->buffer->memory : &none;
        values[i] = argument->is_buffer ? address : &argument->scalar;
    }
    TRY(error, LaunchKernel(kernel->function, launch.groups, 1, 1, launch.group_size, 1, 1,
                            launch.local_bytes, command.queue->stream, (void **)values, NULL));
    free(values);
    end_command(command, event, error);
}

static void copy(MrCommand command, MrCopy copy, MrDeviceError *error) {
    MrEvent *event = NULL;
    if (!begin_command(command, &event, error))
        return;
    const CUdeviceptr place = copy.buffer->memory + copy.offset;
    if (copy.foreign)
        TRY(error, MemcpyDtoDAsync_v2(copy.to_host ? copy.foreign->memory : place,
                                      copy.to_host ? place : copy.foreign->memory, copy.bytes,
                                      command.queue->stream));
    else if (copy.to_host)
        TRY(error, MemcpyDtoHAsync_v2(copy.host, place, copy.bytes, command.queue->stream));
    else
        TRY(error, MemcpyHtoDAsync_v2(place, copy.host, copy.bytes, command.queue->stream));
    end_command(command, event, error);
}

static void finish(MrQueue *queue, MrDeviceError *error) {
    if (mr_is_error(error) || !enter(queue->context, error))
        return;
    TRY(error, StreamSynchronize(queue->stream));
    leave();
}

static void finish_foreign(MrContext *context, void *stream, MrDeviceError *error) {
    finish(&(MrQueue){context, .stream = stream}, error);
}

static double seconds_between(CUevent from, CUevent to, MrDeviceError *error) {
    float milliseconds = 0;
    TRY(error, EventElapsedTime(&milliseconds, from, to));
    return 1e-3 * milliseconds;
}

/* The device's clock is set to mr_seconds when it opens. */
static double time_of(MrEvent *event, MrMoment moment, MrDeviceError *error) {
    if (mr_is_error(error))
        return 0;
    MrContext *context = event->context;
    double *moments = event->moments;
    if (moments[moment] || !enter(context, error))
        return moments[moment];
    pthread_mutex_lock(&context->clock_lock);
    moments[MR_TIME_STARTED] =
        context->origin_seconds + seconds_between(context->origin->end, event->start, error);
    moments[MR_TIME_ENDED] =
        moments[MR_TIME_STARTED] + seconds_between(event->start, event->end, error);
    if (!mr_is_error(error) && moments[MR_TIME_ENDED] > context->origin_seconds + 1) {
        event->users++;
        release_event(context->origin);
        context->origin = event;
        context->origin_seconds = moments[MR_TIME_ENDED];
    }
    pthread_mutex_unlock(&context->clock_lock);
    leave();
    return moments[moment];
}

/* A stream starts its commands by itself. Only under Windows may the driver hold them back, until
 * an event is asked about. */
const MrDriver mr_cuda_driver = {mr_cuda_list,
                                 open_device,
                                 build,
                                 create_kernel,
                                 create_queue,
                                 create_buffer,
                                 pin,
                                 release,
                                 launch,
                                 copy,
                                 mark,
                                 .finish = finish,
                                 .finish_foreign = finish_foreign,
                                 .has_ended = has_ended,
                                 .time_of = time_of};
