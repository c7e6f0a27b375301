#include "runtime/drivers/opencl_devices.h"

#include "runtime/base/support.h"
#include "runtime/drivers/nvidia.h"
#include "runtime/drivers/opencl.h"

#include <dlfcn.h>
#include <stdlib.h>

enum { MOST_PLATFORMS = 16, USUAL_WARP = 32, WIDEST_WARP = 64 };

/* Queries that the headers of OpenCL 1.2 lack. */
enum {
    PREFERRED_GROUP_MULTIPLE = 0x1067,
    PCI_BUS_NV = 0x4008,
    PCI_SLOT_NV = 0x4009,
    PCI_DOMAIN_NV = 0x400A,
};

MrOpenclLibrary mr_cl;

/* A preloaded implementation, such as Oclgrind, comes before the library's. */
static void *find(void *library, const char *name) {
    void *function = dlsym(RTLD_DEFAULT, name);
    function = function || !library ? function : dlsym(library, name);
    mr_cl.is_loaded &= function != NULL;
    return function;
}

static void load(void) {
    void *library = dlopen("libOpenCL.so.1", RTLD_NOW);
    mr_cl.is_loaded = true;
#define FIND(name) mr_cl.name = find(library, "cl" #name);
    MR_OPENCL_FUNCTIONS(FIND)
}

const char *mr_opencl_problem(void) {
    return mr_cl.is_loaded ? "no OpenCL platform is installed, or none could start"
                           : "libOpenCL.so.1 cannot be loaded";
}

static bool query(cl_device_id device, cl_device_info property, void *value, size_t size) {
    return mr_cl.GetDeviceInfo(device, property, size, value, NULL) == CL_SUCCESS;
}

/* Any numeric property; 0 if the device lacks it. A narrower one fills the low, first, bytes. */
static int64_t number(cl_device_id device, cl_device_info property) {
    uint64_t value = 0;
    return query(device, property, &value, sizeof value) ? (int64_t)value : 0;
}

/* Intel's compiler picks one of several widths for each kernel, most often 16. */
static int64_t warp_width(cl_device_id device, MrDeviceKind kind) {
    if (kind == MR_DEVICE_CPU)
        return mr_max(1, number(device, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT));
    const int64_t width = mr_max(number(device, CL_DEVICE_WARP_SIZE_NV),
                                 number(device, CL_DEVICE_WAVEFRONT_WIDTH_AMD));
    if (width)
        return width;
    size_t widths[8] = {0};
    if (query(device, CL_DEVICE_SUB_GROUP_SIZES_INTEL, widths, sizeof widths) && widths[0])
        return mr_max(16, (int64_t)widths[0]);
    const int64_t multiple = number(device, PREFERRED_GROUP_MULTIPLE);
    return multiple >= 4 && multiple <= WIDEST_WARP ? multiple : USUAL_WARP;
}

/* Each vendor had a query of its own before there was a common one. */
static void identify(cl_device_id device, MrDeviceInfo *info) {
    query(device, CL_DEVICE_UUID_KHR, info->serial, sizeof info->serial);
    cl_device_pci_bus_info_khr common;
    struct {
        cl_uint type;
        uint8_t unused[17], bus, device, function;
    } amd;
    cl_uint bus = 0;
    const int64_t slot = number(device, PCI_SLOT_NV);
    if (query(device, CL_DEVICE_PCI_BUS_INFO_KHR, &common, sizeof common))
        mr_set_bus_address(info, common.pci_domain, common.pci_bus, common.pci_device,
                           common.pci_function);
    else if (query(device, CL_DEVICE_TOPOLOGY_AMD, &amd, sizeof amd) && amd.type == 1)
        mr_set_bus_address(info, 0, amd.bus, amd.device, amd.function);
    else if (query(device, PCI_BUS_NV, &bus, sizeof bus))
        mr_set_bus_address(info, number(device, PCI_DOMAIN_NV), bus, slot >> 3, slot & 7);
}

static void describe_gpu(cl_device_id device, MrDeviceInfo *info) {
    /* Intel counts vector engines, of which several share a local memory. */
    const int64_t engines = mr_max(1, number(device, CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL));
    info->model.compute_units = mr_max(1, info->model.compute_units / engines);
    mr_add_nvidia_figures(&info->model,
                          (int)(10 * number(device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) +
                                number(device, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV)));
    identify(device, info);
    /* A Mali copies a CL_MEM_USE_HOST_PTR buffer in and out. */
    char vendor[64] = {0};
    query(device, CL_DEVICE_VENDOR, vendor, sizeof vendor - 1);
    info->shares_only_pinned = info->shares_memory && strcasecmp(vendor, "ARM") == 0;
}

static MrDeviceInfo describe(cl_platform_id platform, cl_device_id device) {
    /* Oclgrind claims to be every kind at once. It counts as a CPU. */
    const int64_t type = number(device, CL_DEVICE_TYPE) & (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU);
    const bool is_simulator = type == (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU);
    const MrDeviceKind kind = type == CL_DEVICE_TYPE_GPU ? MR_DEVICE_GPU : MR_DEVICE_CPU;
    const int64_t floats = number(device, CL_DEVICE_SINGLE_FP_CONFIG);
    MrDeviceInfo info = {
        &mr_opencl_driver,
        device,
        {.kind = kind,
         .compute_units = mr_max(1, number(device, CL_DEVICE_MAX_COMPUTE_UNITS)),
         .local_memory_bytes = number(device, CL_DEVICE_LOCAL_MEM_SIZE),
         .warp_width = warp_width(device, kind),
         .max_work_group_size = mr_max(1, number(device, CL_DEVICE_MAX_WORK_GROUP_SIZE)),
         .constant_memory_bytes = number(device, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE),
         .clock_mhz = number(device, CL_DEVICE_MAX_CLOCK_FREQUENCY),
         .api = MR_API_OPENCL},
        .is_simulator = is_simulator,
        .is_accelerator = type == 0,
        .shares_memory = !is_simulator && number(device, CL_DEVICE_HOST_UNIFIED_MEMORY),
        .rounds_division = floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
        .keeps_denormals = floats & CL_FP_DENORM,
        .lacks_doubles = !number(device, CL_DEVICE_DOUBLE_FP_CONFIG)};
    /* Some virtual machines report no clock. */
    if (info.model.clock_mhz < 100)
        info.model.clock_mhz = 0;
    if (kind == MR_DEVICE_GPU)
        describe_gpu(device, &info);
    char versions[3][240] = {0};
    query(device, CL_DEVICE_NAME, info.model.name, sizeof info.model.name);
    mr_cl.GetPlatformInfo(platform, CL_PLATFORM_VERSION, sizeof versions[0], versions[0], NULL);
    query(device, CL_DEVICE_VERSION, versions[1], sizeof versions[1]);
    query(device, CL_DRIVER_VERSION, versions[2], sizeof versions[2]);
    snprintf(info.identity, sizeof info.identity, "%s|%s|%s|%s", info.model.name, versions[0],
             versions[1], versions[2]);
    return info;
}

int mr_opencl_list(MrDeviceInfo *devices, int most) {
    static pthread_once_t loading = PTHREAD_ONCE_INIT;
    pthread_once(&loading, load);
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint platform_count = 0;
    if (!mr_cl.is_loaded ||
        mr_cl.GetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        return 0;
    cl_device_id *ids = MR_NEW(cl_device_id, most);
    int count = 0;
    for (cl_uint i = 0; i < platform_count && i < MOST_PLATFORMS; i++) {
        cl_uint found = 0;
        if (mr_cl.GetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, most, ids, &found) == CL_SUCCESS)
            for (cl_uint j = 0; j < found && count < most; j++)
                devices[count++] = describe(platforms[i], ids[j]);
    }
    free(ids);
    return count;
}
