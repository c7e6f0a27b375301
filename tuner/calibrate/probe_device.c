#include "tuner/calibrate/probe_device.h"

#include "codegen/host/emit.h"
#include "common/embedded.h"
#include "runtime/base/support.h"
#include "runtime/device/batch_memory.h"

#include <dlfcn.h>
#include <inttypes.h>

enum { LARGEST_GROUP = 256, RESULT_SCALARS = 1 << 22, RING_SCALARS = 1 << 21 };

/* Between 0.5 and 1, and not alike, since some memories compress. */
static void fill(MrScalar *data, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        data[i].f = 0.5F + (float)(i * 40503 % 65521) / (2 * 65521);
}

static Kernels kernels_of(const ProbeDevice *device) {
    g_autoptr(GString) text = g_string_new(NULL);
    codegen_append_helpers(text, (Helpers){.lanes = device->lanes});
    g_string_append_printf(
        text,
        "#define GROUP_SIZE %d\n#define BARRIER_GROUP_SIZE %d\n#define SCALARS %d\n"
        "#define CORE_SCALARS %" PRId64 "\n#define RING %" PRId64 "\n%s%s\n%s\n",
        device->group_size, device->barrier_group_size, PROBE_SCALARS, device->core_scalars,
        device->core_scalars / (PROBE_SCALARS / RING_SCALARS),
        device->model->kind == MR_DEVICE_GPU ? "#define HAS_GROUPS\n" : "",
        mr_embedded_find("tuner/calibrate/device_probes.inc")->data,
        mr_embedded_find("tuner/calibrate/probes.inc")->data);
    return codegen_with_preludes(device->arena, text, device->model->kind, device->lanes);
}

static MrBuffer *new_buffer(ProbeDevice *device, int64_t scalars) {
    g_autofree MrScalar *values = g_new(MrScalar, scalars);
    fill(values, scalars);
    return device->driver->create_buffer(device->opened->context, MR_BUFFER_WRITABLE,
                                         sizeof *values * scalars, values, &device->error);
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
    const Kernels kernels = kernels_of(device);
    MrPlan *plan = ARENA_COPY(device->arena, MrPlan, "the microbenchmarks", device->model->kind,
                              .group_size = device->barrier_group_size, .source = kernels.source);
    memcpy(plan->preludes, kernels.preludes, sizeof plan->preludes);
    device->opened = mr_device_open(info, plan, (MrDeviceUse){0});
    if (!device->opened)
        return mr_error("%s cannot be calibrated", info->model.name);
    device->driver = info->driver;
    for (int i = 0; i < MR_MOST_QUEUES; i++)
        device->queues[i] =
            info->driver->create_queue(device->opened->context, false, &device->error);
    device->data = new_buffer(device, PROBE_SCALARS);
    device->results = new_buffer(device, RESULT_SCALARS);
    return true;
}

void probe_device_close(ProbeDevice *device) {
    for (int i = 0; i < MR_MOST_QUEUES; i++)
        mr_device_release(device->opened, MR_QUEUE, device->queues[i]);
    mr_device_release(device->opened, MR_BUFFER, device->data);
    mr_device_release(device->opened, MR_BUFFER, device->results);
    if (device->opened)
        mr_device_close(device->opened);
}

static MrKernel *create_kernel(ProbeDevice *device, const ProbeLaunch *launch) {
    g_autofree char *name = g_strconcat("probe_", launch->name, NULL);
    return device->driver->create_kernel(device->opened->module, name, &device->error);
}

static void enqueue(ProbeDevice *device, MrKernel *kernel, const ProbeLaunch *launch,
                    MrQueue *queue) {
    const MrArgument arguments[] = {{device->data, .is_buffer = true},
                                    {device->results, .is_buffer = true},
                                    {.scalar.i = launch->trips},
                                    {.scalar.i = launch->length}};
    device->driver->launch((MrCommand){.queue = queue},
                           (MrKernelLaunch){kernel, launch->groups, launch->group_size, arguments,
                                            G_N_ELEMENTS(arguments), 0},
                           &device->error);
    mr_device_flush(device->opened, queue, &device->error);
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
    MrKernel *kernels[MR_MOST_QUEUES] = {0};
    for (int i = 0; i < count; i++)
        kernels[i] = create_kernel(device, &launches[i]);
    const double start = mr_seconds();
    for (int i = 0; i < count; i++)
        enqueue(device, kernels[i], &launches[i], device->queues[i]);
    for (int i = 0; i < count; i++)
        device->driver->finish(device->queues[i], &device->error);
    const double seconds = mr_seconds() - start;
    for (int i = 0; i < count; i++)
        mr_device_release(device->opened, MR_KERNEL, kernels[i]);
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
           launch->trips < MOST_TRIPS / 8 && !mr_is_error(&device->error))
        launch->trips *= 4;
    launch->trips = (int32_t)fmin(MOST_TRIPS, ceil(launch->trips * seconds / taken));
}

double probe_time_empty_launch(ProbeDevice *device, bool waits) {
    enum { LAUNCHES = 200 };
    const ProbeLaunch launch = {"latency", .groups = device->model->compute_units,
                                device->group_size};
    MrKernel *kernel = create_kernel(device, &launch);
    const double start = mr_seconds();
    for (int i = 0; i < LAUNCHES && !mr_is_error(&device->error); i++) {
        enqueue(device, kernel, &launch, device->queues[0]);
        if (!waits)
            continue;
        if (device->driver->publish)
            device->driver->publish((MrCommand){.queue = device->queues[0]}, device->results,
                                    sizeof(MrScalar), &device->error);
        device->driver->finish(device->queues[0], &device->error);
    }
    device->driver->finish(device->queues[0], &device->error);
    const double seconds = mr_seconds() - start;
    mr_device_release(device->opened, MR_KERNEL, kernel);
    return seconds / LAUNCHES;
}

/* In the slower of the two directions. */
double probe_transfer_gb_per_second(ProbeDevice *device) {
    const size_t size = sizeof(MrScalar) * RESULT_SCALARS;
    MrBatchMemory *memory = mr_batch_memory_create(device->opened, RESULT_SCALARS, false);
    fill(memory->items, RESULT_SCALARS);
    double seconds = 0;
    for (int to_host = 0; to_host < 2; to_host++) {
        const double start = mr_seconds();
        device->driver->copy((MrCommand){.queue = device->queues[0]},
                             (MrCopy){device->results, 0, size, memory->items, to_host},
                             &device->error);
        device->driver->finish(device->queues[0], &device->error);
        seconds = fmax(seconds, mr_seconds() - start);
    }
    mr_batch_memory_destroy(memory);
    return (double)size * 1e-9 / seconds;
}
