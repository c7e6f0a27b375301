/* Measures the roofline of a device. Usage: roofline DEVICE MEGABYTES
 *
 * It prints the device's kind and identity, and then the figures as JSON. With 0 megabytes it only
 * builds its kernels. The status is 1 if there is no such device, and 3 if the device fails. */
#include "runtime/base/support.h"
#include "runtime/device/devices.h"

#include <stdlib.h>
#include <string.h>

enum { NO_DEVICE = 1, FAILED = 3, ROUNDS = 10, ITEMS_PER_UNIT = 1 << 14, GROUP_SIZE = 256 };

#define TRIPS 256
#define QUOTED(text) #text
#define SPELLED(macro) QUOTED(macro)

/* Sixteen independent chains of two multiply-adds. */
enum { OPERATIONS_PER_TRIP = 16 * 2 * 2 };

static const char source[] =
    "KERNEL void copy(GLOBAL const float4 *from, GLOBAL float4 *to) {\n"
    "    to[ITEM] = from[ITEM];\n"
    "}\n"
    "#define CHAINS _Pragma(\"unroll\") for (int k = 0; k < 16; k++)\n"
    "KERNEL void compute(GLOBAL const float *from, GLOBAL float *to) {\n"
    "    float x[16], y[16], sum = 0;\n"
    "    CHAINS x[k] = from[k] + (float)ITEM, y[k] = from[16 + k];\n"
    "    _Pragma(\"unroll 8\") for (int i = 0; i < " SPELLED(
        TRIPS) "; i++)\n"
               "        CHAINS x[k] = fma(x[k], y[k], y[k]), y[k] = fma(y[k], x[k], x[k]);\n"
               "    CHAINS sum += y[k];\n"
               "    if (sum == 1.0f) to[0] = sum;\n"
               "}\n";

static const MrPlan plan = {
    .source = source,
    .preludes = {[MR_API_OPENCL] = "#define KERNEL kernel\n#define GLOBAL global\n"
                                   "#define ITEM get_global_id(0)\n",
                 [MR_API_CUDA] = "#define KERNEL extern \"C\" __global__\n#define GLOBAL\n"
                                 "#define ITEM (blockIdx.x * blockDim.x + threadIdx.x)\n"}};

typedef struct {
    const MrDriver *driver;
    MrContext *context;
    MrQueue *queue;
    MrModule *module;
    MrBuffer *from, *to, *pinning;
    void *pinned;
    int64_t group_size, bytes;
    MrDeviceError error;
} Bench;

/* Without a kernel's name, it times an upload. */
static double best_seconds(Bench *bench, const char *name, int64_t items) {
    const MrDriver *driver = bench->driver;
    MrDeviceError *error = &bench->error;
    const MrArgument arguments[] = {{bench->from, .is_buffer = true},
                                    {bench->to, .is_buffer = true}};
    const MrKernelLaunch launch = {name ? driver->create_kernel(bench->module, name, error) : NULL,
                                   items / bench->group_size,
                                   bench->group_size,
                                   arguments,
                                   2,
                                   0};
    double best = HUGE_VAL;
    for (int round = 0; round < ROUNDS; round++) {
        MrEvent *event = NULL;
        const MrCommand command = {bench->queue, .done = &event};
        if (name)
            driver->launch(command, launch, error);
        else
            driver->copy(command, (MrCopy){bench->from, 0, bench->bytes, bench->pinned, false},
                         error);
        driver->finish(bench->queue, error);
        best = fmin(best, driver->time_of(event, MR_TIME_ENDED, error) -
                              driver->time_of(event, MR_TIME_STARTED, error));
        if (mr_is_error(error)) {
            mr_error("%s", error->text);
            exit(FAILED);
        }
        driver->release(MR_EVENT, event);
    }
    if (name)
        driver->release(MR_KERNEL, launch.kernel);
    return best;
}

static Bench open_bench(const MrDeviceInfo *info, int64_t bytes) {
    const MrDriver *driver = info->driver;
    Bench bench = {driver, .group_size = mr_min(GROUP_SIZE, info->model.max_work_group_size),
                   bytes};
    MrContext *context = bench.context = driver->open(info, &bench.error);
    bench.from = driver->create_buffer(context, MR_BUFFER_WRITABLE, bytes, NULL, &bench.error);
    bench.to = driver->create_buffer(context, MR_BUFFER_WRITABLE, bytes, NULL, &bench.error);
    bench.queue = driver->create_queue(context, true, &bench.error);
    bench.module = driver->build(context, &plan, false, &bench.error);
    if (!mr_is_error(&bench.error) && driver->pin)
        bench.pinning = driver->pin(context, bytes, &bench.pinned);
    if (!bench.pinning) {
        mr_error("%s", mr_is_error(&bench.error) ? bench.error.text : "no memory can be pinned");
        exit(FAILED);
    }
    /* Not zeros, which some memories compress. */
    for (size_t i = 0; i < (size_t)bytes / sizeof(float); i++)
        ((float *)bench.pinned)[i] = (float)(i * 40503 % 65521);
    return bench;
}

static void close_bench(const Bench *bench) {
    MrBuffer *const buffers[] = {bench->from, bench->to, bench->pinning};
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++)
        bench->driver->release(MR_BUFFER, buffers[i]);
    bench->driver->release(MR_MODULE, bench->module);
    bench->driver->release(MR_QUEUE, bench->queue);
    bench->driver->release(MR_CONTEXT, bench->context);
}

int main(int argc, char **argv) {
    if (argc != 3) {
        mr_error("usage: roofline DEVICE MEGABYTES");
        return MR_EXIT_USAGE;
    }
    MrDeviceInfo *devices = NULL;
    const int count = mr_list_devices(&devices);
    const MrDeviceInfo *info = mr_find_device(argv[1], devices, count);
    if (!info) {
        mr_report_no_device(argv[1], count);
        free(devices);
        return NO_DEVICE;
    }
    const int64_t bytes = strtoll(argv[2], NULL, 10) << 20;
    Bench bench = open_bench(info, mr_max(bytes, 1 << 20));
    printf("%s %s\n", mr_device_kind_name(info->model.kind), info->identity);
    if (bytes > 0) {
        const int64_t items = info->model.compute_units * ITEMS_PER_UNIT;
        const double pinned = (double)bytes / best_seconds(&bench, NULL, 0);
        const double memory = 2.0 * (double)bytes / best_seconds(&bench, "copy", bytes / 16);
        const double operations =
            (double)items * TRIPS * OPERATIONS_PER_TRIP / best_seconds(&bench, "compute", items);
        printf("{\"pinned\": %g, \"memory\": %g, \"operations\": %g}\n", pinned, memory,
               operations);
    }
    close_bench(&bench);
    free(devices);
    return EXIT_SUCCESS;
}
