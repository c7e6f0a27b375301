#include "tuner/calibrate/probe_device.h"

#include "codegen/host/emit.h"
#include "common/embedded.h"
#include "runtime/base/support.h"
#include "runtime/device/batch_memory.h"

#include <dlfcn.h>
#include <inttypes.h>

enum { LARGEST_GROUP = 256, RESULT_SCALARS = 1 << 22, RING_SCALARS = 1 << 21 };

#define TRY(device, call)                                                                          \
    ((device)->status = (device)->status == CL_SUCCESS ? (call) : (device)->status)

/* Between 0.5 and 1, and not alike, since some memories compress. */
static void fill(MrScalar *data, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        data[i].f = 0.5F + (float)(i * 40503 % 65521) / (2 * 65521);
}

static const char *source_of(const ProbeDevice *device) {
    g_autoptr(GString) text = g_string_new(NULL);
    codegen_append_prelude(device->arena, text, (Prelude){device->lanes, .contracts = true});
    g_string_append_printf(
        text,
        "#define GROUP_SIZE %d\n#define BARRIER_GROUP_SIZE %d\n#define SCALARS %d\n"
        "#define CORE_SCALARS %" PRId64 "\n#define RING %" PRId64 "\n%s%s\n%s\n",
        device->group_size, device->barrier_group_size, PROBE_SCALARS, device->core_scalars,
        device->core_scalars / (PROBE_SCALARS / RING_SCALARS),
        device->model->kind == MR_DEVICE_GPU ? "#define HAS_GROUPS\n" : "",
        mr_embedded_find("tuner/calibrate/device_probes.inc")->data,
        mr_embedded_find("tuner/calibrate/probes.inc")->data);
    return arena_copy(device->arena, text->str, text->len + 1);
}

static cl_mem new_buffer(ProbeDevice *device, int64_t scalars) {
    g_autofree MrScalar *values = g_new(MrScalar, scalars);
    fill(values, scalars);
    return device->status != CL_SUCCESS
               ? NULL
               : clCreateBuffer(device->opened->context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR,
                                sizeof *values * scalars, values, &device->status);
}

static void choose_sizes(ProbeDevice *device) {
    const MrDeviceModel *model = device->model;
    device->lanes = mapper_lanes_of(model);
    device->barrier_group_size = (int32_t)mr_min(model->max_work_group_size, LARGEST_GROUP);
    device->group_size = model->kind == MR_DEVICE_GPU ? device->barrier_group_size : 1;
    const Footprint kernel = {1, device->group_size, .registers = PROBE_REGISTERS};
    device->groups = model->compute_units * mapper_residents(model, &kernel, NULL, 0).groups;
    device->core_scalars = PROBE_SCALARS;
    while (device->core_scalars * model->compute_units > PROBE_SCALARS)
        device->core_scalars /= 2;
}

bool probe_device_open(ProbeDevice *device, const MrDeviceInfo *info) {
    device->host_data = ARENA_ARRAY(device->arena, MrScalar, PROBE_HOST_SCALARS);
    device->host_results = ARENA_ARRAY(device->arena, MrScalar, PROBE_HOST_SCALARS);
    fill(device->host_data, PROBE_HOST_SCALARS);
    choose_sizes(device);
    const MrPlan *plan =
        ARENA_COPY(device->arena, MrPlan, "the microbenchmarks", device->model->kind,
                   .group_size = device->barrier_group_size, .source = source_of(device));
    device->opened = mr_device_open(info, plan, (MrDeviceUse){0});
    if (!device->opened)
        return mr_error("%s cannot be calibrated", info->model.name);
    for (int i = 0; i < MR_MOST_QUEUES && device->status == CL_SUCCESS; i++)
        device->queues[i] =
            clCreateCommandQueue(device->opened->context, info->id, 0, &device->status);
    device->data = new_buffer(device, PROBE_SCALARS);
    device->results = new_buffer(device, RESULT_SCALARS);
    return true;
}

void probe_device_close(ProbeDevice *device) {
    for (int i = 0; i < MR_MOST_QUEUES && device->queues[i]; i++)
        clReleaseCommandQueue(device->queues[i]);
    if (device->data)
        clReleaseMemObject(device->data);
    if (device->results)
        clReleaseMemObject(device->results);
    if (device->opened)
        mr_device_close(device->opened);
}

static cl_kernel prepare(ProbeDevice *device, const ProbeLaunch *launch) {
    g_autofree char *name = g_strconcat("probe_", launch->name, NULL);
    cl_kernel kernel = device->status == CL_SUCCESS
                           ? clCreateKernel(device->opened->program, name, &device->status)
                           : NULL;
    TRY(device, clSetKernelArg(kernel, 0, sizeof(cl_mem), &device->data));
    TRY(device, clSetKernelArg(kernel, 1, sizeof(cl_mem), &device->results));
    TRY(device, clSetKernelArg(kernel, 2, sizeof launch->trips, &launch->trips));
    TRY(device, clSetKernelArg(kernel, 3, sizeof launch->length, &launch->length));
    return kernel;
}

static void enqueue(ProbeDevice *device, cl_kernel kernel, const ProbeLaunch *launch, int queue) {
    const size_t group = launch->group_size;
    const size_t items = group * launch->groups;
    TRY(device, clEnqueueNDRangeKernel(device->queues[queue], kernel, 1, NULL, &items, &group, 0,
                                       NULL, NULL));
    TRY(device, clFlush(device->queues[queue]));
}

static double time_on_host(const ProbeDevice *device, const ProbeLaunch *launch) {
    g_autofree char *name = g_strconcat("probe_", launch->name, NULL);
    void (*probe)(MrScalar *, MrScalar *, int, int) = dlsym(device->host_probes, name);
    const double start = mr_seconds();
    probe(device->host_data, device->host_results, launch->trips, launch->length);
    return mr_seconds() - start;
}

double probe_time(ProbeDevice *device, const ProbeLaunch *launches, int count) {
    if (launches->on_host)
        return time_on_host(device, launches);
    cl_kernel kernels[MR_MOST_QUEUES] = {0};
    for (int i = 0; i < count; i++)
        kernels[i] = prepare(device, &launches[i]);
    const double start = mr_seconds();
    for (int i = 0; i < count; i++)
        enqueue(device, kernels[i], &launches[i], i);
    for (int i = 0; i < count; i++)
        TRY(device, clFinish(device->queues[i]));
    const double seconds = mr_seconds() - start;
    for (int i = 0; i < count; i++)
        if (kernels[i])
            clReleaseKernel(kernels[i]);
    return seconds;
}

void probe_set_duration(ProbeDevice *device, ProbeLaunch *launch, double seconds) {
    enum { MOST_TRIPS = 1 << 27 };
    launch->trips = 1;
    probe_time(device, launch, 1);
    double taken = 0;
    /* A disturbance only lengthens a run, so the shorter of two counts. */
    while ((taken = fmin(probe_time(device, launch, 1), probe_time(device, launch, 1))) <
               seconds / 8 &&
           launch->trips < MOST_TRIPS / 8 && device->status == CL_SUCCESS)
        launch->trips *= 4;
    launch->trips = (int32_t)fmin(MOST_TRIPS, ceil(launch->trips * seconds / taken));
}

double probe_time_empty_launch(ProbeDevice *device, bool waits) {
    enum { LAUNCHES = 200 };
    const ProbeLaunch launch = {"latency", .groups = device->model->compute_units,
                                device->group_size};
    cl_kernel kernel = prepare(device, &launch);
    const double start = mr_seconds();
    for (int i = 0; i < LAUNCHES && device->status == CL_SUCCESS; i++) {
        enqueue(device, kernel, &launch, 0);
        if (!waits)
            continue;
        void *mapped = clEnqueueMapBuffer(device->queues[0], device->results, CL_FALSE, CL_MAP_READ,
                                          0, sizeof(MrScalar), 0, NULL, NULL, &device->status);
        TRY(device,
            clEnqueueUnmapMemObject(device->queues[0], device->results, mapped, 0, NULL, NULL));
        TRY(device, clFinish(device->queues[0]));
    }
    TRY(device, clFinish(device->queues[0]));
    const double seconds = mr_seconds() - start;
    if (kernel)
        clReleaseKernel(kernel);
    return seconds / LAUNCHES;
}

/* The slower of the two directions. */
double probe_transfer_gb_per_second(ProbeDevice *device) {
    const size_t size = sizeof(MrScalar) * RESULT_SCALARS;
    MrBatchMemory *store = mr_batch_memory_create(device->opened, RESULT_SCALARS, false);
    fill(store->items, RESULT_SCALARS);
    const double start = mr_seconds();
    TRY(device, clEnqueueWriteBuffer(device->queues[0], device->results, CL_TRUE, 0, size,
                                     store->items, 0, NULL, NULL));
    TRY(device, clFinish(device->queues[0]));
    const double middle = mr_seconds();
    TRY(device, clEnqueueReadBuffer(device->queues[0], device->results, CL_TRUE, 0, size,
                                    store->items, 0, NULL, NULL));
    const double seconds = fmax(middle - start, mr_seconds() - middle);
    mr_batch_memory_destroy(store);
    return (double)size * 1e-9 / seconds;
}
