#include "runtime/device/devices.h"

#include "runtime/base/support.h"

#include <CL/cl_ext.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_PLATFORMS = 16, USUAL_WARP = 32 };

/* Any numeric property; 0 if the device lacks it. A narrower one fills the low, first, bytes. */
static int64_t number(cl_device_id device, cl_device_info property) {
    uint64_t value = 0;
    return clGetDeviceInfo(device, property, sizeof value, &value, NULL) == CL_SUCCESS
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
        if (clGetDeviceInfo(device, CL_DEVICE_UUID_KHR, sizeof info.serial, info.serial, NULL) !=
            CL_SUCCESS)
            clGetDeviceInfo(device, CL_DEVICE_PCI_BUS_INFO_KHR, sizeof info.serial, info.serial,
                            NULL);
    }
    mr_complete_model(&info.model);
    char versions[3][240] = {0};
    clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof info.model.name, info.model.name, NULL);
    clGetPlatformInfo(platform, CL_PLATFORM_VERSION, sizeof versions[0], versions[0], NULL);
    clGetDeviceInfo(device, CL_DEVICE_VERSION, sizeof versions[1], versions[1], NULL);
    clGetDeviceInfo(device, CL_DRIVER_VERSION, sizeof versions[2], versions[2], NULL);
    snprintf(info.identity, sizeof info.identity, "%s|%s|%s|%s", info.model.name, versions[0],
             versions[1], versions[2]);
    return info;
}

void mr_prepare_drivers(void) {
    /* Kernels state their work-group size, so PoCL would only build each a second time for it. */
    setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);
}

static int list_devices(MrDeviceInfo *devices) {
    mr_prepare_drivers();
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint platform_count = 0;
    if (clGetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        return 0;
    int count = 0;
    for (cl_uint i = 0; i < platform_count && i < MOST_PLATFORMS; i++) {
        cl_device_id ids[MR_MOST_DEVICES];
        cl_uint found = 0;
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, MR_MOST_DEVICES, ids, &found) !=
            CL_SUCCESS)
            continue;
        for (cl_uint j = 0; j < found && count < MR_MOST_DEVICES; j++)
            devices[count++] = describe(platforms[i], ids[j]);
    }
    return count;
}

int mr_list_devices(MrDeviceInfo **devices) {
    /* Drivers start at their first call, and not all are safe if two threads make it. */
    static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
    *devices = MR_NEW(MrDeviceInfo, MR_MOST_DEVICES);
    pthread_mutex_lock(&starting);
    const int count = list_devices(*devices);
    pthread_mutex_unlock(&starting);
    return count;
}

const MrDeviceInfo *mr_find_device(const char *wanted, const MrDeviceInfo *devices, int count) {
    if (wanted[0] >= '0' && wanted[0] <= '9')
        return strtoull(wanted, NULL, 10) < (unsigned)count ? &devices[strtoull(wanted, NULL, 10)]
                                                            : NULL;
    const MrDeviceInfo *found = NULL;
    for (int i = 0; i < count; i++)
        if (strcmp(mr_device_kind_name(devices[i].model.kind), wanted) == 0 &&
            (!found || found->is_taken))
            found = &devices[i];
    return found;
}

int64_t mr_usable_units(const MrDeviceModel *model) {
    return model->kind == MR_DEVICE_CPU ? mr_min(model->compute_units, mr_usable_cores())
                                        : model->compute_units;
}

void mr_mention_hidden_gpu(const MrDeviceInfo *devices, int count) {
    for (int i = 0; i < count; i++)
        if (devices[i].model.kind == MR_DEVICE_GPU)
            return;
    if (getenv("OCL_ICD_VENDORS") || access("/etc/OpenCL/vendors/nvidia.icd", F_OK) == 0)
        return;
    if (dlopen("libnvidia-opencl.so.1", RTLD_LAZY))
        mr_warning("NVIDIA's OpenCL library is installed but not registered; to use it, set "
                   "OCL_ICD_VENDORS=libnvidia-opencl.so.1, or write that name into "
                   "/etc/OpenCL/vendors/nvidia.icd");
}
