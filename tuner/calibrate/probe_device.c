#include "tuner/calibrate/probe_device.h"

#include "codegen/host/emit.h"
#include "common/embedded.h"
#include "runtime/base/support.h"
#include "runtime/device/batch_memory.h"

#include <dlfcn.h>
#include <inttypes.h>

enum { LARGEST_GROUP = 256, RESULT_SCALARS = 1 << 22, RING_SCALARS = 1 << 21 };

#define TRY(rig, call) ((rig)->status = (rig)->status == CL_SUCCESS ? (call) : (rig)->status)

/* Between 0.5 and 1, and not alike, since some memories compress. */
static void fill(MrScalar *data, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        data[i].f = 0.5F + (float)(i * 40503 % 65521) / (2 * 65521);
}

static const char *source_of(const Rig *rig) {
    g_autoptr(GString) text = g_string_new(NULL);
    codegen_append_prelude(rig->arena, text, (Prelude){rig->lanes, .contracts = true});
    g_string_append_printf(
        text,
        "#define GROUP_SIZE %d\n#define BARRIER_GROUP_SIZE %d\n#define SCALARS %d\n"
        "#define SLICE %" PRId64 "\n#define RING %" PRId64 "\n%s%s\n%s\n",
        rig->group_size, rig->barrier_group_size, RIG_SCALARS, rig->slice,
        rig->slice / (RIG_SCALARS / RING_SCALARS),
        rig->model->kind == MR_DEVICE_GPU ? "#define HAS_GROUPS\n" : "",
        mr_embedded_find("tuner/calibrate/device_probes.inc")->data,
        mr_embedded_find("tuner/calibrate/probes.inc")->data);
    return arena_copy(rig->arena, text->str, text->len + 1);
}

static cl_mem new_buffer(Rig *rig, int64_t scalars) {
    g_autofree MrScalar *values = g_new(MrScalar, scalars);
    fill(values, scalars);
    return rig->status != CL_SUCCESS
               ? NULL
               : clCreateBuffer(rig->device->context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR,
                                sizeof *values * scalars, values, &rig->status);
}

static void choose_sizes(Rig *rig) {
    const MrDeviceModel *model = rig->model;
    rig->lanes = mapper_lanes_of(model);
    rig->barrier_group_size = (int32_t)mr_min(model->max_work_group_size, LARGEST_GROUP);
    rig->group_size = model->kind == MR_DEVICE_GPU ? rig->barrier_group_size : 1;
    const Footprint kernel = {1, rig->group_size, .registers = RIG_REGISTERS};
    rig->groups = model->compute_units * mapper_residents(model, &kernel, NULL, 0).groups;
    rig->slice = RIG_SCALARS;
    while (rig->slice * model->compute_units > RIG_SCALARS)
        rig->slice /= 2;
}

bool rig_open(Rig *rig, const MrDeviceInfo *info) {
    rig->host_data = ARENA_ARRAY(rig->arena, MrScalar, RIG_HOST_SLICE);
    rig->host_results = ARENA_ARRAY(rig->arena, MrScalar, RIG_HOST_SLICE);
    fill(rig->host_data, RIG_HOST_SLICE);
    choose_sizes(rig);
    const MrPlan *plan =
        ARENA_COPY(rig->arena, MrPlan, "the microbenchmarks", rig->model->kind,
                   .group_size = rig->barrier_group_size, .source = source_of(rig));
    rig->device = mr_device_open(info, plan, (MrDeviceUse){0});
    if (!rig->device)
        return mr_error("%s cannot be calibrated", info->model.name);
    for (int i = 0; i < MR_MOST_QUEUES && rig->status == CL_SUCCESS; i++)
        rig->queues[i] = clCreateCommandQueue(rig->device->context, info->id, 0, &rig->status);
    rig->data = new_buffer(rig, RIG_SCALARS);
    rig->results = new_buffer(rig, RESULT_SCALARS);
    return true;
}

void rig_close(Rig *rig) {
    for (int i = 0; i < MR_MOST_QUEUES && rig->queues[i]; i++)
        clReleaseCommandQueue(rig->queues[i]);
    if (rig->data)
        clReleaseMemObject(rig->data);
    if (rig->results)
        clReleaseMemObject(rig->results);
    if (rig->device)
        mr_device_close(rig->device);
}

static cl_kernel prepare(Rig *rig, const Shot *shot) {
    g_autofree char *name = g_strconcat("probe_", shot->name, NULL);
    cl_kernel kernel =
        rig->status == CL_SUCCESS ? clCreateKernel(rig->device->program, name, &rig->status) : NULL;
    TRY(rig, clSetKernelArg(kernel, 0, sizeof(cl_mem), &rig->data));
    TRY(rig, clSetKernelArg(kernel, 1, sizeof(cl_mem), &rig->results));
    TRY(rig, clSetKernelArg(kernel, 2, sizeof shot->trips, &shot->trips));
    TRY(rig, clSetKernelArg(kernel, 3, sizeof shot->length, &shot->length));
    return kernel;
}

static void launch(Rig *rig, cl_kernel kernel, const Shot *shot, int queue) {
    const size_t group = shot->group_size;
    const size_t items = group * shot->groups;
    TRY(rig,
        clEnqueueNDRangeKernel(rig->queues[queue], kernel, 1, NULL, &items, &group, 0, NULL, NULL));
    TRY(rig, clFlush(rig->queues[queue]));
}

static double time_on_host(const Rig *rig, const Shot *shot) {
    g_autofree char *name = g_strconcat("probe_", shot->name, NULL);
    void (*probe)(MrScalar *, MrScalar *, int, int) = dlsym(rig->host_probes, name);
    const double start = mr_seconds();
    probe(rig->host_data, rig->host_results, shot->trips, shot->length);
    return mr_seconds() - start;
}

double rig_time(Rig *rig, const Shot *shots, int count) {
    if (shots->on_host)
        return time_on_host(rig, shots);
    cl_kernel kernels[MR_MOST_QUEUES] = {0};
    for (int i = 0; i < count; i++)
        kernels[i] = prepare(rig, &shots[i]);
    const double start = mr_seconds();
    for (int i = 0; i < count; i++)
        launch(rig, kernels[i], &shots[i], i);
    for (int i = 0; i < count; i++)
        TRY(rig, clFinish(rig->queues[i]));
    const double seconds = mr_seconds() - start;
    for (int i = 0; i < count; i++)
        if (kernels[i])
            clReleaseKernel(kernels[i]);
    return seconds;
}

void rig_stretch(Rig *rig, Shot *shot, double seconds) {
    enum { MOST_TRIPS = 1 << 27 };
    shot->trips = 1;
    rig_time(rig, shot, 1);
    double taken = 0;
    /* A disturbance only lengthens a run, so the shorter of two counts. */
    while ((taken = fmin(rig_time(rig, shot, 1), rig_time(rig, shot, 1))) < seconds / 8 &&
           shot->trips < MOST_TRIPS / 8 && rig->status == CL_SUCCESS)
        shot->trips *= 4;
    shot->trips = (int32_t)fmin(MOST_TRIPS, ceil(shot->trips * seconds / taken));
}

double rig_time_launch(Rig *rig, bool waits) {
    enum { LAUNCHES = 200 };
    const Shot shot = {"latency", .groups = rig->model->compute_units, rig->group_size};
    cl_kernel kernel = prepare(rig, &shot);
    const double start = mr_seconds();
    for (int i = 0; i < LAUNCHES && rig->status == CL_SUCCESS; i++) {
        launch(rig, kernel, &shot, 0);
        if (!waits)
            continue;
        void *mapped = clEnqueueMapBuffer(rig->queues[0], rig->results, CL_FALSE, CL_MAP_READ, 0,
                                          sizeof(MrScalar), 0, NULL, NULL, &rig->status);
        TRY(rig, clEnqueueUnmapMemObject(rig->queues[0], rig->results, mapped, 0, NULL, NULL));
        TRY(rig, clFinish(rig->queues[0]));
    }
    TRY(rig, clFinish(rig->queues[0]));
    const double seconds = mr_seconds() - start;
    if (kernel)
        clReleaseKernel(kernel);
    return seconds / LAUNCHES;
}

/* The slower of the two directions. */
double rig_transfer_gb_per_second(Rig *rig) {
    const size_t size = sizeof(MrScalar) * RESULT_SCALARS;
    MrStore *store = mr_store_create(rig->device, RESULT_SCALARS, false);
    fill(store->items, RESULT_SCALARS);
    const double start = mr_seconds();
    TRY(rig, clEnqueueWriteBuffer(rig->queues[0], rig->results, CL_TRUE, 0, size, store->items, 0,
                                  NULL, NULL));
    TRY(rig, clFinish(rig->queues[0]));
    const double middle = mr_seconds();
    TRY(rig, clEnqueueReadBuffer(rig->queues[0], rig->results, CL_TRUE, 0, size, store->items, 0,
                                 NULL, NULL));
    const double seconds = fmax(middle - start, mr_seconds() - middle);
    mr_store_destroy(store);
    return (double)size * 1e-9 / seconds;
}
