#include "runtime/drivers/opencl.h"

#include "runtime/base/support.h"
#include "runtime/drivers/cache.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_ext.h>
#include <dlfcn.h>
#include <stdlib.h>

enum { MOST_PLATFORMS = 16, USUAL_WARP = 32 };

/* clang-format off */
#define FUNCTIONS(F)                                                                               \
    F(GetPlatformIDs) F(GetPlatformInfo) F(GetDeviceIDs) F(GetDeviceInfo) F(CreateContext)         \
    F(CreateProgramWithSource) F(CreateProgramWithBinary) F(BuildProgram) F(GetProgramInfo)        \
    F(GetProgramBuildInfo) F(CreateKernel) F(CreateCommandQueue) F(CreateBuffer) F(SetKernelArg)   \
    F(EnqueueNDRangeKernel) F(EnqueueReadBuffer) F(EnqueueWriteBuffer) F(EnqueueMapBuffer)         \
    F(EnqueueUnmapMemObject) F(EnqueueMarkerWithWaitList) F(Flush) F(Finish) F(WaitForEvents)      \
    F(GetEventInfo) F(GetEventProfilingInfo) F(ReleaseContext) F(ReleaseProgram) F(ReleaseKernel)  \
    F(ReleaseMemObject) F(ReleaseCommandQueue) F(ReleaseEvent)
/* clang-format on */

/* A loaded library belongs to the process, so this table does too. */
#define DECLARE(name) __typeof__(&cl##name) name;
static struct {
    bool is_loaded;
    FUNCTIONS(DECLARE)
} cl;

/* Modules, kernels, queues and events are OpenCL's own handles. */
struct MrContext {
    cl_context context;
    cl_device_id id;
    MrDeviceInfo info;
    cl_command_queue pinning;
};

struct MrBuffer {
    cl_mem memory;
    void *mapped; /* of a pinned one */
    cl_command_queue pinning;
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

/* A preloaded implementation, such as Oclgrind, comes before the library's. */
static void *find(void *library, const char *name) {
    void *function = dlsym(RTLD_DEFAULT, name);
    function = function || !library ? function : dlsym(library, name);
    cl.is_loaded &= function != NULL;
    return function;
}

static void load(void) {
    void *library = dlopen("libOpenCL.so.1", RTLD_NOW);
    cl.is_loaded = true;
#define FIND(name) cl.name = find(library, "cl" #name);
    FUNCTIONS(FIND)
}

const char *mr_opencl_problem(void) {
    return cl.is_loaded ? "no OpenCL platform is installed, or none could start"
                        : "libOpenCL.so.1 cannot be loaded";
}

/* Any numeric property; 0 if the device lacks it. A narrower one fills the low, first, bytes. */
static int64_t number(cl_device_id device, cl_device_info property) {
    uint64_t value = 0;
    return cl.GetDeviceInfo(device, property, sizeof value, &value, NULL) == CL_SUCCESS
               ? (int64_t)value
               : 0;
}

static int64_t warp_width(cl_device_id device, MrDeviceKind kind) {
    if (kind == MR_DEVICE_CPU)
        return mr_max(1, number(device, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT));
    const int64_t width = mr_max(number(device, CL_DEVICE_WARP_SIZE_NV),
                                 number(device, CL_DEVICE_WAVEFRONT_WIDTH_AMD));
    return width ? width : USUAL_WARP;
}

/* From the table of compute capabilities in NVIDIA's programming guide. */
static void add_nvidia_figures(cl_device_id device, MrDeviceModel *model) {
    const int64_t major = number(device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV);
    const int64_t minor = number(device, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV);
    if (major < 5)
        return;
    const bool is_for_servers = major >= 7 && major <= 10 && minor == 0;
    const int64_t kilobytes = is_for_servers ? (major == 7   ? 96
                                                : major == 8 ? 164
                                                             : 228)
                              : major >= 8   ? 100
                                             : 64;
    model->local_memory_bytes_per_unit = kilobytes << 10;
    model->work_items_per_unit = is_for_servers || major < 7 ? 2048 : major == 7 ? 1024 : 1536;
    model->lanes_per_unit = major == 7 || (major == 8 && minor == 0) ? 64 : 128;
    model->registers_per_work_item = 255;
    model->reserved_bytes_per_group = major >= 8 ? 1024 : 0;
}

static MrDeviceInfo describe(cl_platform_id platform, cl_device_id device) {
    /* Oclgrind claims to be every kind at once. It counts as a CPU. */
    const int64_t type = number(device, CL_DEVICE_TYPE);
    const bool is_simulator = (type & CL_DEVICE_TYPE_CPU) && (type & CL_DEVICE_TYPE_GPU);
    const MrDeviceKind kind = type & CL_DEVICE_TYPE_CPU ? MR_DEVICE_CPU : MR_DEVICE_GPU;
    /* Intel counts vector engines, of which several share a local memory. */
    const int64_t engines = kind == MR_DEVICE_GPU
                                ? mr_max(1, number(device, CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL))
                                : 1;
    MrDeviceInfo info = {
        &mr_opencl_driver,
        device,
        {.kind = kind,
         .compute_units = mr_max(1, number(device, CL_DEVICE_MAX_COMPUTE_UNITS) / engines),
         .local_memory_bytes = number(device, CL_DEVICE_LOCAL_MEM_SIZE),
         .warp_width = warp_width(device, kind),
         .max_work_group_size = mr_max(1, number(device, CL_DEVICE_MAX_WORK_GROUP_SIZE)),
         .constant_memory_bytes = number(device, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE),
         .clock_mhz = number(device, CL_DEVICE_MAX_CLOCK_FREQUENCY)},
        .is_simulator = is_simulator,
        .shares_memory = !is_simulator && number(device, CL_DEVICE_HOST_UNIFIED_MEMORY),
        .rounds_division =
            number(device, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT};
    /* Some virtual machines report no clock. */
    if (info.model.clock_mhz < 100)
        info.model.clock_mhz = 0;
    if (kind == MR_DEVICE_GPU) {
        add_nvidia_figures(device, &info.model);
        if (cl.GetDeviceInfo(device, CL_DEVICE_UUID_KHR, sizeof info.serial, info.serial, NULL) !=
            CL_SUCCESS)
            cl.GetDeviceInfo(device, CL_DEVICE_PCI_BUS_INFO_KHR, sizeof info.serial, info.serial,
                             NULL);
    }
    mr_complete_model(&info.model);
    char versions[3][240] = {0};
    cl.GetDeviceInfo(device, CL_DEVICE_NAME, sizeof info.model.name, info.model.name, NULL);
    cl.GetPlatformInfo(platform, CL_PLATFORM_VERSION, sizeof versions[0], versions[0], NULL);
    cl.GetDeviceInfo(device, CL_DEVICE_VERSION, sizeof versions[1], versions[1], NULL);
    cl.GetDeviceInfo(device, CL_DRIVER_VERSION, sizeof versions[2], versions[2], NULL);
    snprintf(info.identity, sizeof info.identity, "%s|%s|%s|%s", info.model.name, versions[0],
             versions[1], versions[2]);
    return info;
}

static int list(MrDeviceInfo *devices, int most) {
    static pthread_once_t loading = PTHREAD_ONCE_INIT;
    pthread_once(&loading, load);
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint platform_count = 0;
    if (!cl.is_loaded ||
        cl.GetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        return 0;
    cl_device_id *ids = MR_NEW(cl_device_id, most);
    int count = 0;
    for (cl_uint i = 0; i < platform_count && i < MOST_PLATFORMS; i++) {
        cl_uint found = 0;
        if (cl.GetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, most, ids, &found) == CL_SUCCESS)
            for (cl_uint j = 0; j < found && count < most; j++)
                devices[count++] = describe(platforms[i], ids[j]);
    }
    free(ids);
    return count;
}

static MrContext *open_device(const MrDeviceInfo *info, MrDeviceError *error) {
    MrContext *context = MR_NEW(MrContext, 1);
    *context = (MrContext){.id = info->id, .info = *info};
    context->context = CREATE(error, cl.CreateContext, NULL, 1, &context->id, NULL, NULL);
    context->pinning = CREATE(error, cl.CreateCommandQueue, context->context, context->id, 0);
    return context;
}

static cl_program load_cached(const MrContext *context, const char *key, const char *options) {
    size_t size = 0;
    unsigned char *binary = mr_cache_load("kernels", key, &size);
    if (!binary)
        return NULL;
    cl_program program = cl.CreateProgramWithBinary(context->context, 1, &context->id, &size,
                                                    (const unsigned char *[]){binary}, NULL, NULL);
    free(binary);
    if (!program || cl.BuildProgram(program, 1, &context->id, options, NULL, NULL) == CL_SUCCESS)
        return program;
    cl.ReleaseProgram(program);
    return NULL;
}

static void store_cached(cl_program program, const char *key) {
    size_t size = 0;
    if (cl.GetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL) !=
            CL_SUCCESS ||
        size == 0)
        return;
    unsigned char *binary = MR_NEW(unsigned char, size);
    if (cl.GetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL) == CL_SUCCESS)
        mr_cache_store("kernels", key, binary, size);
    free(binary);
}

static void show_log(const MrContext *context, cl_program program) {
    size_t size = 0;
    cl.GetProgramBuildInfo(program, context->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = MR_NEW(char, size + 1);
    cl.GetProgramBuildInfo(program, context->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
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
    const char *source = plan->source;
    const size_t size = strlen(context->info.identity) + strlen(options) + strlen(source) + 3;
    char *key = MR_NEW(char, size);
    snprintf(key, size, "%s\n%s\n%s", context->info.identity, options, source);
    cl_program program = load_cached(context, key, options);
    if (!program) {
        program = CREATE(error, cl.CreateProgramWithSource, context->context, 1, &source, NULL);
        TRY(error, cl.BuildProgram(program, 1, &context->id, options, NULL, NULL));
        if (!mr_is_error(error))
            store_cached(program, key);
        else if (program && getenv("MILLRACE_BUILD_LOG"))
            show_log(context, program);
    }
    free(key);
    return (MrModule *)program;
}

static MrKernel *create_kernel(MrModule *module, const char *name, MrDeviceError *error) {
    return CREATE(error, cl.CreateKernel, (cl_program)module, name);
}

static MrQueue *create_queue(MrContext *context, bool is_timed, MrDeviceError *error) {
    return CREATE(error, cl.CreateCommandQueue, context->context, context->id,
                  is_timed ? CL_QUEUE_PROFILING_ENABLE : 0);
}

static MrBuffer *new_buffer(cl_mem memory) {
    return memory ? memcpy(MR_NEW(MrBuffer, 1), &(MrBuffer){.memory = memory}, sizeof(MrBuffer))
                  : NULL;
}

static MrBuffer *create_buffer(MrContext *context, MrBufferKind kind, size_t bytes, void *host,
                               MrDeviceError *error) {
    const cl_mem_flags access = kind == MR_BUFFER_CONSTANT ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE;
    const cl_mem_flags use = kind == MR_BUFFER_SHARED ? CL_MEM_USE_HOST_PTR : CL_MEM_COPY_HOST_PTR;
    return new_buffer(
        CREATE(error, cl.CreateBuffer, context->context, access | (host ? use : 0), bytes, host));
}

static void release_buffer(MrBuffer *buffer) {
    if (buffer->mapped) {
        cl.EnqueueUnmapMemObject(buffer->pinning, buffer->memory, buffer->mapped, 0, NULL, NULL);
        cl.Finish(buffer->pinning);
    }
    cl.ReleaseMemObject(buffer->memory);
    free(buffer);
}

static MrBuffer *pin(MrContext *context, size_t bytes, void **memory) {
    MrBuffer *buffer = new_buffer(cl.CreateBuffer(
        context->context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes, NULL, NULL));
    if (!buffer)
        return NULL;
    buffer->pinning = context->pinning;
    *memory = buffer->mapped =
        cl.EnqueueMapBuffer(context->pinning, buffer->memory, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                            0, bytes, 0, NULL, NULL, NULL);
    if (buffer->mapped)
        return buffer;
    release_buffer(buffer);
    return NULL;
}

static void close_device(MrContext *context) {
    if (context->pinning)
        cl.ReleaseCommandQueue(context->pinning);
    if (context->context)
        cl.ReleaseContext(context->context);
    free(context);
}

static void release(MrHandleKind kind, void *handle) {
    switch (kind) {
    case MR_CONTEXT: close_device(handle); break;
    case MR_MODULE: cl.ReleaseProgram(handle); break;
    case MR_KERNEL: cl.ReleaseKernel(handle); break;
    case MR_BUFFER: release_buffer(handle); break;
    case MR_QUEUE: cl.ReleaseCommandQueue(handle); break;
    case MR_EVENT: cl.ReleaseEvent(handle); break;
    }
}

/* Local memory is the kernel's last argument. */
static void launch(MrCommand command, MrKernelLaunch launch, MrDeviceError *error) {
    cl_kernel kernel = (cl_kernel)launch.kernel;
    for (int32_t i = 0; i < launch.argument_count; i++) {
        const MrArgument *argument = &launch.arguments[i];
        cl_mem memory = argument->buffer ? argument->buffer->memory : NULL;
        TRY(error, argument->is_buffer
                       ? cl.SetKernelArg(kernel, i, sizeof(cl_mem), &memory)
                       : cl.SetKernelArg(kernel, i, sizeof(MrScalar), &argument->scalar));
    }
    if (launch.local_bytes)
        TRY(error, cl.SetKernelArg(kernel, launch.argument_count, launch.local_bytes, NULL));
    const size_t group = launch.group_size;
    const size_t items = group * launch.groups;
    TRY(error, cl.EnqueueNDRangeKernel((cl_command_queue)command.queue, kernel, 1, NULL, &items,
                                       &group, EVENTS(command)));
}

static void copy(MrCommand command, MrCopy copy, MrDeviceError *error) {
    cl_command_queue queue = (cl_command_queue)command.queue;
    TRY(error, copy.to_host
                   ? cl.EnqueueReadBuffer(queue, copy.buffer->memory, CL_FALSE, copy.offset,
                                          copy.bytes, copy.host, EVENTS(command))
                   : cl.EnqueueWriteBuffer(queue, copy.buffer->memory, CL_FALSE, copy.offset,
                                           copy.bytes, copy.host, EVENTS(command)));
}

static void mark(MrCommand command, MrDeviceError *error) {
    TRY(error, cl.EnqueueMarkerWithWaitList((cl_command_queue)command.queue, EVENTS(command)));
}

/* Mapping a shared buffer moves nothing, but is what makes the writes visible. */
static void publish(MrCommand command, MrBuffer *buffer, size_t bytes, MrDeviceError *error) {
    cl_command_queue queue = (cl_command_queue)command.queue;
    const MrCommand first = {.waits = command.waits, .wait_count = command.wait_count};
    void *mapped = CREATE(error, cl.EnqueueMapBuffer, queue, buffer->memory, CL_FALSE, CL_MAP_READ,
                          0, bytes, EVENTS(first));
    TRY(error,
        cl.EnqueueUnmapMemObject(queue, buffer->memory, mapped, 0, NULL, (cl_event *)command.done));
}

static void flush(MrQueue *queue, MrDeviceError *error) {
    TRY(error, cl.Flush((cl_command_queue)queue));
}

static void finish(MrQueue *queue, MrDeviceError *error) {
    TRY(error, cl.Finish((cl_command_queue)queue));
}

static bool has_ended(MrEvent *event, bool blocks, MrDeviceError *error) {
    cl_int state = CL_COMPLETE;
    if (blocks)
        TRY(error, cl.WaitForEvents(1, &(cl_event){(cl_event)event}));
    TRY(error, cl.GetEventInfo((cl_event)event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state,
                               &state, NULL));
    TRY(error, state < 0 ? state : CL_SUCCESS);
    return state <= CL_COMPLETE;
}

static double time_of(MrEvent *event, MrMoment moment, MrDeviceError *error) {
    static const cl_profiling_info names[] = {CL_PROFILING_COMMAND_QUEUED,
                                              CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END};
    cl_ulong nanoseconds = 0;
    TRY(error, cl.GetEventProfilingInfo((cl_event)event, names[moment], sizeof nanoseconds,
                                        &nanoseconds, NULL));
    return (double)nanoseconds * 1e-9;
}

const MrDriver mr_opencl_driver = {
    list,   open_device, build, create_kernel, create_queue, create_buffer, pin,       release,
    launch, copy,        mark,  publish,       flush,        finish,        has_ended, time_of};
