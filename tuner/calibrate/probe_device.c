#include "tuner/calibrate/probe_device.h"

#include "codegen/host/emit.h"
#include "common/embedded.h"
#include "common/processor.h"
#include "runtime/base/support.h"
#include "runtime/device/batch_memory.h"

#include <dlfcn.h>
#include <inttypes.h>

enum { LARGEST_GROUP = 256, RESULT_SCALARS = 1 << 22, RING_SCALARS = 1 << 21 };
enum { LENGTH_BITS = 5, MOST_TRIPS = (1 << (32 - LENGTH_BITS)) - 1 }; /* see vector_probes.inc */

/* Between 0.5 and 1, and not alike, since some memories compress. */
static void fill(MrScalar *data, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        data[i].f = 0.5F + (float)(i * 40503 % 65521) / (2 * 65521);
}

static const char *sizes_of(const ProbeDevice *device) {
    return arena_format(device->arena,
                        "#define GROUP_SIZE %d\n#define BARRIER_GROUP_SIZE %d\n#define SCALARS %d\n"
                        "#define CORE_SCALARS %" PRId64 "\n#define RING %" PRId64 "\n",
                        device->group_size, device->barrier_group_size, PROBE_SCALARS,
                        device->core_scalars,
                        device->core_scalars / (PROBE_SCALARS / RING_SCALARS));
}

static void add_kernel_text(const ProbeDevice *device, MrPlan *plan) {
    const bool is_gpu = device->model->kind == MR_DEVICE_GPU;
    g_autoptr(GString) text = g_string_new(NULL);
    codegen_append_helpers(text, (Helpers){.lanes = device->lanes});
    g_string_append_printf(
        text, "%s%s%s\n%s\n%s\n", sizes_of(device), is_gpu ? "#define HAS_GROUPS\n" : "",
        mr_embedded_find("tuner/calibrate/device_probes.inc")->data,
        is_gpu ? "" : mr_embedded_find("tuner/calibrate/memory_probes.inc")->data,
        mr_embedded_find("tuner/calibrate/probes.inc")->data);
    const Kernels kernels =
        codegen_with_preludes(device->arena, text, device->model->kind, device->lanes);
    plan->source = kernels.source;
    memcpy(plan->preludes, kernels.preludes, sizeof plan->preludes);
}

static void *load(const ProbeDevice *device, const char *name, const char *definitions) {
    const char *text =
        arena_format(device->arena, "%s#include \"tuner/calibrate/%s.inc\"\n", definitions, name);
    return device->loader.load(
        device->loader.context,
        (SourceFile){arena_format(device->arena, "%s.c", name), .text = text});
}

static bool load_host_code(ProbeDevice *device) {
    Arena *arena = device->arena;
    device->host_probes =
        load(device, "host_probes",
             arena_format(arena, "#define CORE_SCALARS %d\n", PROBE_HOST_SCALARS));
    if (!device->host_probes || !probe_device_is_host(device))
        return device->host_probes != NULL;
    device->vector_probes =
        load(device, "vector_probes",
             arena_format(
                 arena, "%s#define LANES %d\n#define PROCESSOR_WIDTH %d\n#define LENGTH_BITS %d\n",
                 sizes_of(device), device->lanes, mr_processor_width(), LENGTH_BITS));
    return device->vector_probes != NULL;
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
    if (!load_host_code(device))
        return false;
    MrPlan *plan = ARENA_COPY(device->arena, MrPlan, "the microbenchmarks", device->model->kind,
                              .group_size = device->barrier_group_size);
    if (!probe_device_is_host(device))
        add_kernel_text(device, plan);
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
    const char *name = arena_format(device->arena, "probe_%s", launch->name);
    if (!probe_device_is_host(device))
        return device->driver->create_kernel(device->opened->module, name, &device->error);
    /* The host's module is a plan, which lists its kernels. */
    const MrPartition *kernel = ARENA_COPY(device->arena, MrPartition, .name = name,
                                           .host = dlsym(device->vector_probes, name));
    return device->driver->create_kernel((MrModule *)&(MrPlan){.partitions = kernel}, name,
                                         &device->error);
}

static void enqueue(ProbeDevice *device, MrKernel *kernel, const ProbeLaunch *launch,
                    MrQueue *queue) {
    const uint32_t both =
        (uint32_t)launch->trips << LENGTH_BITS | (g_bit_storage(launch->length) - 1);
    const MrArgument arguments[] = {
        {device->data, .is_buffer = true},
        {device->results, .is_buffer = true},
        {.scalar.i = probe_device_is_host(device) ? (int32_t)both : launch->trips},
        {.scalar.i = launch->length}};
    device->driver->launch((MrCommand){.queue = queue},
                           (MrKernelLaunch){kernel, launch->groups, launch->group_size, arguments,
                                            .argument_count = G_N_ELEMENTS(arguments)},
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
                             (MrCopy){device->results, 0, size, memory->items, .to_host = to_host},
                             &device->error);
        device->driver->finish(device->queues[0], &device->error);
        seconds = fmax(seconds, mr_seconds() - start);
    }
    mr_batch_memory_destroy(memory);
    return (double)size * 1e-9 / seconds;
}
