/* Measures the roofline of a device, and prints it as JSON. Usage: roofline gpu|cpu|NUMBER */
#include "runtime/base/support.h"
#include "runtime/device/devices.h"

#include <stdlib.h>
#include <string.h>

enum { BYTES = 256 << 20, ROUNDS = 10, ITEMS_PER_UNIT = 1 << 14, TRIPS = 256 };

/* Sixteen independent chains of two multiply-adds. */
enum { OPERATIONS_PER_TRIP = 16 * 2 * 2 };

static const char source[] =
    "kernel void copy(global const float4 *from, global float4 *to) {\n"
    "    to[get_global_id(0)] = from[get_global_id(0)];\n"
    "}\n"
    "kernel void compute(global const float16 *from, global float16 *to) {\n"
    "    float16 x = from[0] + (float)get_global_id(0), y = from[1];\n"
    "    _Pragma(\"unroll 8\") for (int i = 0; i < TRIPS; i++) {\n"
    "        x = x * y + y;\n"
    "        y = y * x + x;\n"
    "    }\n"
    "    if (all(y == 1.0f)) to[0] = x;\n"
    "}\n";

typedef struct {
    cl_command_queue queue;
    cl_program program;
    cl_mem from, to;
    void *pinned;
} Bench;

static void require(cl_int status) {
    if (status == CL_SUCCESS)
        return;
    mr_error("OpenCL error %d", status);
    exit(MR_EXIT_FAULT);
}

static double seconds_of(cl_event event) {
    cl_ulong start = 0;
    cl_ulong end = 0;
    require(clWaitForEvents(1, &event));
    require(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
    require(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    clReleaseEvent(event);
    return (double)(end - start) * 1e-9;
}

/* Without a kernel's name, it times an upload. */
static double best_seconds(const Bench *bench, const char *name, size_t items) {
    cl_int status = CL_SUCCESS;
    cl_kernel kernel = name ? clCreateKernel(bench->program, name, &status) : NULL;
    require(status);
    if (kernel) {
        require(clSetKernelArg(kernel, 0, sizeof(cl_mem), &bench->from));
        require(clSetKernelArg(kernel, 1, sizeof(cl_mem), &bench->to));
    }
    double best = HUGE_VAL;
    for (int round = 0; round < ROUNDS; round++) {
        cl_event event = NULL;
        require(kernel ? clEnqueueNDRangeKernel(bench->queue, kernel, 1, NULL, &items, NULL, 0,
                                                NULL, &event)
                       : clEnqueueWriteBuffer(bench->queue, bench->from, CL_FALSE, 0, BYTES,
                                              bench->pinned, 0, NULL, &event));
        best = fmin(best, seconds_of(event));
    }
    return best;
}

static cl_mem new_buffer(cl_context context, cl_mem_flags flags) {
    cl_int status = CL_SUCCESS;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE | flags, BYTES, NULL, &status);
    require(status);
    return buffer;
}

static Bench open_bench(cl_device_id device) {
    cl_int status = CL_SUCCESS;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    require(status);
    Bench bench = {.from = new_buffer(context, 0), .to = new_buffer(context, 0)};
    bench.queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &status);
    require(status);
    bench.program = clCreateProgramWithSource(context, 1, (const char *[]){source}, NULL, &status);
    require(status);
    char options[32];
    snprintf(options, sizeof options, "-w -DTRIPS=%d", TRIPS);
    require(clBuildProgram(bench.program, 1, &device, options, NULL, NULL));
    bench.pinned = clEnqueueMapBuffer(bench.queue, new_buffer(context, CL_MEM_ALLOC_HOST_PTR),
                                      CL_TRUE, CL_MAP_WRITE, 0, BYTES, 0, NULL, NULL, &status);
    require(status);
    /* Not zeros, which some memories compress. */
    for (size_t i = 0; i < BYTES / sizeof(float); i++)
        ((float *)bench.pinned)[i] = (float)(i * 40503 % 65521);
    return bench;
}

int main(int argc, char **argv) {
    MrDeviceInfo *devices = NULL;
    const int count = mr_list_devices(&devices);
    const MrDeviceInfo *info = argc == 2 ? mr_find_device(argv[1], devices, count) : NULL;
    if (!info) {
        mr_error("there is no such OpenCL device");
        free(devices);
        return MR_EXIT_FAULT;
    }
    const Bench bench = open_bench(info->id);
    const size_t items = (size_t)info->model.compute_units * ITEMS_PER_UNIT;
    const double pinned = BYTES / best_seconds(&bench, NULL, 0);
    const double memory = 2.0 * BYTES / best_seconds(&bench, "copy", BYTES / 16);
    const double operations =
        (double)items * TRIPS * OPERATIONS_PER_TRIP / best_seconds(&bench, "compute", items);
    printf("%s\n{\"pinned\": %g, \"memory\": %g, \"operations\": %g}\n", info->identity, pinned,
           memory, operations);
    free(devices);
    return EXIT_SUCCESS;
}
