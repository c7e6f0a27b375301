#include "runtime/drivers/opencl.h"

#include "runtime/base/support.h"
#include "runtime/drivers/cache.h"
#include "runtime/drivers/opencl_devices.h"

#include <stdlib.h>

/* Modules, kernels, queues and events are OpenCL's own handles. */
struct MrContext {
    cl_context context;
    cl_device_id id;
    MrDeviceInfo info;
    cl_command_queue pinning;
    pthread_mutex_t lock; /* of the list below */
    MrBuffer *pinned;
};

/* A device that shares only pinned memory borrows a pinned buffer for a launch, in place of a new
 * shared one. It is unmapped while the kernels run, and mapped again when it is published. */
struct MrBuffer {
    cl_mem memory;

    /* Of a pinned one. */
    MrContext *context;
    MrBuffer *next;
    void *host;
    size_t bytes;
    bool is_mapped, is_borrowed;
};

static void check(MrDeviceError *error, cl_int status) {
    if (status != CL_SUCCESS)
        snprintf(error->text, sizeof error->text, "OpenCL error %d", status);
}

/* These make a call unless an earlier one has failed. */
#define TRY(error, call) (mr_is_error(error) ? (void)0 : check(error, call))
#define CREATE(error, function, ...)                                                               \
    __extension__({                                                                                \
        cl_int status = CL_SUCCESS;                                                                \
        void *created = mr_is_error(error) ? NULL : function(__VA_ARGS__, &status);                \
        check(error, status);                                                                      \
        created;                                                                                   \
    })

/* The last three arguments of every clEnqueue function. */
#define EVENTS(command)                                                                            \
    (command).wait_count, (command).wait_count ? (const cl_event *)(command).waits : NULL,         \
        (cl_event *)(command).done

static MrContext *open_device(const MrDeviceInfo *info, MrDeviceError *error) {
    MrContext *context = MR_NEW(MrContext, 1);
    *context = (MrContext){.id = info->id, .info = *info, .lock = PTHREAD_MUTEX_INITIALIZER};
    context->context = CREATE(error, mr_cl.CreateContext, NULL, 1, &context->id, NULL, NULL);
    context->pinning = CREATE(error, mr_cl.CreateCommandQueue, context->context, context->id, 0);
    return context;
}

static cl_program load_cached(const MrContext *context, const char *key, const char *options) {
    size_t size = 0;
    unsigned char *binary = mr_cache_load("kernels", key, &size);
    if (!binary)
        return NULL;
    cl_program program = mr_cl.CreateProgramWithBinary(
        context->context, 1, &context->id, &size, (const unsigned char *[]){binary}, NULL, NULL);
    free(binary);
    if (!program || mr_cl.BuildProgram(program, 1, &context->id, options, NULL, NULL) == CL_SUCCESS)
        return program;
    mr_cl.ReleaseProgram(program);
    return NULL;
}

static void store_cached(cl_program program, const char *key) {
    size_t size = 0;
    if (mr_cl.GetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL) !=
            CL_SUCCESS ||
        size == 0)
        return;
    unsigned char *binary = MR_NEW(unsigned char, size);
    if (mr_cl.GetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL) ==
        CL_SUCCESS)
        mr_cache_store("kernels", key, binary, size);
    free(binary);
}

static void show_log(const MrContext *context, cl_program program) {
    size_t size = 0;
    mr_cl.GetProgramBuildInfo(program, context->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = MR_NEW(char, size + 1);
    mr_cl.GetProgramBuildInfo(program, context->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    fputs(log, mr_messages());
    free(log);
}

static MrModule *build(MrContext *context, const MrPlan *plan, bool flushes_denormals,
                       MrDeviceError *error) {
    if (mr_is_error(error))
        return NULL;
    char options[128];
    snprintf(options, sizeof options, "-w -cl-std=CL1.2%s%s",
             context->info.rounds_division ? " -cl-fp32-correctly-rounded-divide-sqrt" : "",
             flushes_denormals ? " -cl-denorms-are-zero" : "");
    const char *source = NULL;
    char *key = mr_cache_key_of(&context->info, options, plan, &source);
    cl_program program = load_cached(context, key, options);
    if (!program) {
        program = CREATE(error, mr_cl.CreateProgramWithSource, context->context, 1, &source, NULL);
        TRY(error, mr_cl.BuildProgram(program, 1, &context->id, options, NULL, NULL));
        if (!mr_is_error(error))
            store_cached(program, key);
        else if (program && getenv("MILLRACE_BUILD_LOG"))
            show_log(context, program);
    }
    free(key);
    return (MrModule *)program;
}

static MrKernel *create_kernel(MrModule *module, const char *name, MrDeviceError *error) {
    return CREATE(error, mr_cl.CreateKernel, (cl_program)module, name);
}

static MrQueue *create_queue(MrContext *context, bool is_timed, MrDeviceError *error) {
    return CREATE(error, mr_cl.CreateCommandQueue, context->context, context->id,
                  is_timed ? CL_QUEUE_PROFILING_ENABLE : 0);
}

static MrBuffer *new_buffer(cl_mem memory) {
    return memory ? memcpy(MR_NEW(MrBuffer, 1), &(MrBuffer){.memory = memory}, sizeof(MrBuffer))
                  : NULL;
}

static void unmap(MrBuffer *buffer, MrDeviceError *error) {
    cl_command_queue queue = buffer->context->pinning;
    TRY(error, mr_cl.EnqueueUnmapMemObject(queue, buffer->memory, buffer->host, 0, NULL, NULL));
    buffer->is_mapped = mr_is_error(error);
    TRY(error, mr_cl.Finish(queue));
}

/* Without a command's queue, it waits. The batch has to stay where it was. */
static void map(MrBuffer *buffer, MrCommand command, MrDeviceError *error) {
    void *host = CREATE(error, mr_cl.EnqueueMapBuffer,
                        command.queue ? (cl_command_queue)command.queue : buffer->context->pinning,
                        buffer->memory, !command.queue, CL_MAP_READ | CL_MAP_WRITE, 0,
                        buffer->bytes, EVENTS(command));
    buffer->is_mapped = host != NULL;
    buffer->host = buffer->host ? buffer->host : host;
    TRY(error, host == buffer->host ? CL_SUCCESS : CL_MAP_FAILURE);
}

/* The link to the pinned buffer with that memory, or to the list's end. The caller holds the lock.
 */
static MrBuffer **find_pinned(MrContext *context, const void *host) {
    MrBuffer **link = &context->pinned;
    while (*link && (*link)->host != host)
        link = &(*link)->next;
    return link;
}

static MrBuffer *create_buffer(MrContext *context, MrBufferKind kind, size_t bytes, void *host,
                               MrDeviceError *error) {
    pthread_mutex_lock(&context->lock);
    MrBuffer *pinned = kind == MR_BUFFER_SHARED ? *find_pinned(context, host) : NULL;
    pthread_mutex_unlock(&context->lock);
    if (pinned) {
        pinned->is_borrowed = true;
        unmap(pinned, error);
        return pinned;
    }
    const cl_mem_flags access = kind == MR_BUFFER_CONSTANT ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE;
    const cl_mem_flags use = kind == MR_BUFFER_SHARED ? CL_MEM_USE_HOST_PTR : CL_MEM_COPY_HOST_PTR;
    return new_buffer(CREATE(error, mr_cl.CreateBuffer, context->context, access | (host ? use : 0),
                             bytes, host));
}

static void release_buffer(MrBuffer *buffer) {
    if (buffer->is_borrowed) {
        buffer->is_borrowed = false;
        if (!buffer->is_mapped)
            map(buffer, (MrCommand){0}, &(MrDeviceError){0});
        return;
    }
    if (buffer->is_mapped)
        unmap(buffer, &(MrDeviceError){0});
    if (buffer->host) {
        pthread_mutex_lock(&buffer->context->lock);
        *find_pinned(buffer->context, buffer->host) = buffer->next;
        pthread_mutex_unlock(&buffer->context->lock);
    }
    mr_cl.ReleaseMemObject(buffer->memory);
    free(buffer);
}

static MrBuffer *pin(MrContext *context, size_t bytes, void **memory) {
    MrBuffer *buffer = new_buffer(mr_cl.CreateBuffer(
        context->context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes, NULL, NULL));
    if (!buffer)
        return NULL;
    buffer->context = context;
    buffer->bytes = bytes;
    map(buffer, (MrCommand){0}, &(MrDeviceError){0});
    if (!buffer->host) {
        release_buffer(buffer);
        return NULL;
    }
    pthread_mutex_lock(&context->lock);
    buffer->next = context->pinned;
    context->pinned = buffer;
    pthread_mutex_unlock(&context->lock);
    *memory = buffer->host;
    return buffer;
}

static void close_device(MrContext *context) {
    if (context->pinning)
        mr_cl.ReleaseCommandQueue(context->pinning);
    if (context->context)
        mr_cl.ReleaseContext(context->context);
    free(context);
}

static void release(MrHandleKind kind, void *handle) {
    switch (kind) {
    case MR_CONTEXT: close_device(handle); break;
    case MR_MODULE: mr_cl.ReleaseProgram(handle); break;
    case MR_KERNEL: mr_cl.ReleaseKernel(handle); break;
    case MR_BUFFER: release_buffer(handle); break;
    case MR_QUEUE: mr_cl.ReleaseCommandQueue(handle); break;
    case MR_EVENT: mr_cl.ReleaseEvent(handle); break;
    }
}

/* Local memory is the kernel's last argument. */
static void launch(MrCommand command, MrKernelLaunch launch, MrDeviceError *error) {
    cl_kernel kernel = (cl_kernel)launch.kernel;
    for (int32_t i = 0; i < launch.argument_count; i++) {
        const MrArgument *argument = &launch.arguments[i];
        cl_mem memory = argument->buffer ? argument->buffer->memory : NULL;
        TRY(error, argument->is_buffer
                       ? mr_cl.SetKernelArg(kernel, i, sizeof(cl_mem), &memory)
                       : mr_cl.SetKernelArg(kernel, i, sizeof(MrScalar), &argument->scalar));
    }
    if (launch.local_bytes)
        TRY(error, mr_cl.SetKernelArg(kernel, launch.argument_count, launch.local_bytes, NULL));
    const size_t group = launch.group_size;
    const size_t items = group * launch.groups;
    TRY(error, mr_cl.EnqueueNDRangeKernel((cl_command_queue)command.queue, kernel, 1, NULL, &items,
                                          &group, EVENTS(command)));
}

static void copy(MrCommand command, MrCopy copy, MrDeviceError *error) {
    cl_command_queue queue = (cl_command_queue)command.queue;
    TRY(error, copy.to_host
                   ? mr_cl.EnqueueReadBuffer(queue, copy.buffer->memory, CL_FALSE, copy.offset,
                                             copy.bytes, copy.host, EVENTS(command))
                   : mr_cl.EnqueueWriteBuffer(queue, copy.buffer->memory, CL_FALSE, copy.offset,
                                              copy.bytes, copy.host, EVENTS(command)));
}

static void mark(MrCommand command, MrDeviceError *error) {
    TRY(error, mr_cl.EnqueueMarkerWithWaitList((cl_command_queue)command.queue, EVENTS(command)));
}

/* Mapping a shared buffer moves nothing, but is what makes the writes visible. */
static void publish(MrCommand command, MrBuffer *buffer, size_t bytes, MrDeviceError *error) {
    if (buffer->is_borrowed) {
        map(buffer, command, error);
        return;
    }
    cl_command_queue queue = (cl_command_queue)command.queue;
    const MrCommand first = {.waits = command.waits, .wait_count = command.wait_count};
    void *mapped = CREATE(error, mr_cl.EnqueueMapBuffer, queue, buffer->memory, CL_FALSE,
                          CL_MAP_READ, 0, bytes, EVENTS(first));
    TRY(error, mr_cl.EnqueueUnmapMemObject(queue, buffer->memory, mapped, 0, NULL,
                                           (cl_event *)command.done));
}

static void flush(MrQueue *queue, MrDeviceError *error) {
    TRY(error, mr_cl.Flush((cl_command_queue)queue));
}

static void finish(MrQueue *queue, MrDeviceError *error) {
    TRY(error, mr_cl.Finish((cl_command_queue)queue));
}

static bool has_ended(MrEvent *event, bool blocks, MrDeviceError *error) {
    cl_int state = CL_COMPLETE;
    if (blocks)
        TRY(error, mr_cl.WaitForEvents(1, &(cl_event){(cl_event)event}));
    TRY(error, mr_cl.GetEventInfo((cl_event)event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state,
                                  &state, NULL));
    TRY(error, state < 0 ? state : CL_SUCCESS);
    return state <= CL_COMPLETE;
}

static double time_of(MrEvent *event, MrMoment moment, MrDeviceError *error) {
    static const cl_profiling_info names[] = {CL_PROFILING_COMMAND_QUEUED,
                                              CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END};
    cl_ulong nanoseconds = 0;
    TRY(error, mr_cl.GetEventProfilingInfo((cl_event)event, names[moment], sizeof nanoseconds,
                                           &nanoseconds, NULL));
    return (double)nanoseconds * 1e-9;
}

const MrDriver mr_opencl_driver = {mr_opencl_list, open_device,   build,     create_kernel,
                                   create_queue,   create_buffer, pin,       release,
                                   launch,         copy,          mark,      publish,
                                   flush,          finish,        has_ended, .time_of = time_of};
