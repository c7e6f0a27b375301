/* Building a plan's kernels for a device. */
#include "runtime/base/support.h"
#include "runtime/device/submission.h"
#include "runtime/drivers/cache.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static cl_program load_cached(const MrDevice *device, const char *key, const char *options) {
    size_t size = 0;
    unsigned char *binary = mr_cache_load(key, &size);
    if (!binary)
        return NULL;
    cl_program program = clCreateProgramWithBinary(device->context, 1, &device->info.id, &size,
                                                   (const unsigned char *[]){binary}, NULL, NULL);
    free(binary);
    if (!program || clBuildProgram(program, 1, &device->info.id, options, NULL, NULL) == CL_SUCCESS)
        return program;
    clReleaseProgram(program);
    return NULL;
}

static void store_cached(cl_program program, const char *key) {
    size_t size = 0;
    if (clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL) !=
            CL_SUCCESS ||
        size == 0)
        return;
    unsigned char *binary = MR_NEW(unsigned char, size);
    if (clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL) == CL_SUCCESS)
        mr_cache_store(key, binary, size);
    free(binary);
}

static void show_log(const MrDevice *device, cl_program program) {
    size_t size = 0;
    clGetProgramBuildInfo(program, device->info.id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = MR_NEW(char, size + 1);
    clGetProgramBuildInfo(program, device->info.id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    fputs(log, mr_messages());
    free(log);
}

static cl_int build(const MrDevice *device, const char *source, bool strict_float,
                    cl_program *program) {
    const char *options = !strict_float ? "-w -cl-std=CL1.2 -cl-denorms-are-zero"
                          : device->info.rounds_division
                              ? "-w -cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt"
                              : "-w -cl-std=CL1.2";
    const size_t size = strlen(device->info.identity) + strlen(options) + strlen(source) + 3;
    char *key = MR_NEW(char, size);
    snprintf(key, size, "%s\n%s\n%s", device->info.identity, options, source);
    cl_int status = CL_SUCCESS;
    *program = load_cached(device, key, options);
    if (!*program) {
        *program = clCreateProgramWithSource(device->context, 1, &source, NULL, &status);
        if (status == CL_SUCCESS)
            status = clBuildProgram(*program, 1, &device->info.id, options, NULL, NULL);
        if (status == CL_SUCCESS)
            store_cached(*program, key);
        else if (*program && getenv("MILLRACE_BUILD_LOG"))
            show_log(device, *program);
    }
    free(key);
    return status;
}

static bool fits(const MrDeviceModel *model, const MrPlan *plan) {
    const bool is_too_wide = plan->group_size > model->max_work_group_size;
    if (!is_too_wide && plan->local_bytes <= model->local_memory_bytes)
        return true;
    mr_warning("the plan for %s does not fit %s: it needs %d %s, of %" PRId64, plan->profile,
               model->name, is_too_wide ? plan->group_size : plan->local_bytes,
               is_too_wide ? "work-items in a group" : "bytes of local memory",
               is_too_wide ? model->max_work_group_size : model->local_memory_bytes);
    return false;
}

MrDevice *mr_device_open(const MrDeviceInfo *info, const MrPlan *plan, MrDeviceUse use) {
    if (!fits(&info->model, plan))
        return NULL;
    MrDevice *device = MR_NEW(MrDevice, 1);
    /* On a CPU, a GPU's plan gets a GPU's copies, so that all of it can be tried without one. */
    const bool is_for_gpu = plan->kind == MR_DEVICE_GPU;
    *device = (MrDevice){*info, plan, .times_kernels = use.times_kernels,
                         .copies = !info->shares_memory ||
                                   (is_for_gpu && info->model.kind == MR_DEVICE_CPU)};
    cl_int status = CL_SUCCESS;
    device->context = clCreateContext(NULL, 1, &info->id, NULL, NULL, &status);
    if (status == CL_SUCCESS && device->copies)
        device->pinning = clCreateCommandQueue(device->context, info->id, 0, &status);
    if (status == CL_SUCCESS)
        status = build(device, plan->source, use.strict_float, &device->program);
    if (status == CL_SUCCESS && device->copies && use.converts)
        status = build(device, mr_conversion_source, false, &device->conversions);
    if (status == CL_SUCCESS && plan->table_length)
        device->tables =
            clCreateBuffer(device->context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                           sizeof(MrScalar) * plan->table_length, (void *)plan->tables, &status);
    if (status == CL_SUCCESS)
        return device;
    mr_warning(
        "the plan for %s does not build on %s (OpenCL error %d; MILLRACE_BUILD_LOG=1 shows more)",
        plan->profile, info->model.name, status);
    mr_device_close(device);
    return NULL;
}

void mr_device_close(MrDevice *device) {
    if (device->pinning)
        clReleaseCommandQueue(device->pinning);
    if (device->tables)
        clReleaseMemObject(device->tables);
    if (device->program)
        clReleaseProgram(device->program);
    if (device->conversions)
        clReleaseProgram(device->conversions);
    if (device->context)
        clReleaseContext(device->context);
    free(device);
}
