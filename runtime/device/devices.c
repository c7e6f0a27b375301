#include "runtime/device/devices.h"

#include "runtime/base/support.h"
#include "runtime/drivers/cuda.h"
#include "runtime/drivers/host.h"
#include "runtime/drivers/opencl.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A new driver goes last, so that the devices of the others keep their numbers. */
static const MrDriver *const drivers[] = {&mr_opencl_driver, &mr_cuda_driver};

void mr_prepare_drivers(void) {
    /* Kernels state their work-group size, so PoCL would only build each a second time for it. */
    setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);
}

static bool is_same_card(const MrDeviceInfo *a, const MrDeviceInfo *b) {
    return (mr_has_serial(a) && memcmp(a->serial, b->serial, sizeof a->serial) == 0) ||
           (a->bus_address[0] && strcmp(a->bus_address, b->bus_address) == 0);
}

static void pair_twins(MrDeviceInfo *devices, int count) {
    for (int i = 0; i < count; i++) {
        devices[i].twin = -1;
        for (int j = 0; j < i && devices[i].twin < 0; j++) {
            if (devices[j].twin >= 0 || devices[j].model.api == devices[i].model.api ||
                !is_same_card(&devices[i], &devices[j]))
                continue;
            devices[i].twin = j;
            devices[j].twin = i;
        }
    }
}

int mr_list_devices(MrDeviceInfo **devices) {
    /* Drivers start at their first call, and not all are safe if two threads make it. */
    static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
    *devices = MR_NEW(MrDeviceInfo, MR_MOST_DEVICES);
    pthread_mutex_lock(&starting);
    mr_prepare_drivers();
    int count = 0;
    for (size_t i = 0; i < sizeof drivers / sizeof *drivers; i++)
        count += drivers[i]->list(*devices + count, MR_MOST_DEVICES - count);
    pthread_mutex_unlock(&starting);
    __typeof__(&millrace_wrap_device) wrap = dlsym(RTLD_DEFAULT, "millrace_wrap_device");
    for (int i = 0; wrap && i < count; i++)
        wrap(&(*devices)[i]);
    pair_twins(*devices, count);
    return count;
}

MrDeviceInfo mr_host_device(void) {
    MrDeviceInfo host;
    mr_host_driver.list(&host, 1);
    return host;
}

/* The kernel's drivers for GPUs that compute each make one of these files. NVIDIA's may be made
 * only when its library starts. */
bool mr_may_have_gpu(void) {
    glob_t found;
    const bool has_files = glob("/dev/{dri/renderD*,nvidiactl,nvgpu,kfd,dxg,mali*,kgsl*,galcore}",
                                GLOB_BRACE | GLOB_NOSORT, NULL, &found) == 0;
    globfree(&found);
    return has_files || dlsym(RTLD_DEFAULT, "millrace_wrap_device") ||
           dlopen("libcuda.so.1", RTLD_LAZY);
}

/* A GPU comes before a CPU, and then one that is not taken. */
static int rank_of(const MrDeviceInfo *info) {
    return 2 * (info->model.kind == MR_DEVICE_GPU) + !info->is_taken;
}

const MrDeviceInfo *mr_find_device(const char *wanted, const MrDeviceInfo *devices, int count) {
    if (wanted[0] >= '0' && wanted[0] <= '9')
        return strtoull(wanted, NULL, 10) < (unsigned)count ? &devices[strtoull(wanted, NULL, 10)]
                                                            : NULL;
    const MrDeviceInfo *found = NULL;
    for (const MrDeviceInfo *info = devices; info < devices + count; info++) {
        const bool has_kind = strcmp(mr_device_kind_name(info->model.kind), wanted) == 0;
        if (!info->is_accelerator &&
            (has_kind || strcmp(mr_api_name(info->model.api), wanted) == 0) &&
            (!found || rank_of(info) > rank_of(found)))
            found = has_kind && mr_needs_naming(info) ? &devices[info->twin] : info;
    }
    return found;
}

bool mr_report_no_device(const char *wanted, int count) {
    if (strcmp(wanted, "cuda") == 0)
        return mr_error("there is no CUDA device: %s", mr_cuda_problem());
    const bool means_either = strcmp(wanted, "cpu") != 0 && strcmp(wanted, "opencl") != 0;
    return mr_error("there is no OpenCL device '%s'%s; %s", wanted,
                    means_either ? ", nor a CUDA one" : "",
                    count ? "millrace --devices lists them" : mr_opencl_problem());
}

const char *mr_float_shortfall(const MrDeviceInfo *info, bool flushes_denormals) {
    const bool flushes = !info->keeps_denormals && !flushes_denormals;
    if (info->is_simulator || (info->rounds_division && !flushes))
        return NULL;
    return info->rounds_division ? "counts values below 2^-126 as 0"
           : flushes             ? "counts values below 2^-126 as 0, and does not round divisions "
                                   "and square roots correctly"
                                 : "does not round divisions and square roots correctly";
}

int64_t mr_batch_units(const MrDeviceModel *model) {
    return model->kind == MR_DEVICE_CPU ? mr_min(model->compute_units, mr_usable_cores())
                                        : model->compute_units;
}

int64_t mr_usable_units(const MrDeviceModel *model) {
    return model->kind == MR_DEVICE_HOST ? mr_host_threads() : mr_batch_units(model);
}

/* Of OpenCL's two loaders, only ocl-icd takes a library's name in OCL_ICD_VENDORS. Both take a
 * folder. */
static void mention_unregistered_library(void) {
    if (!getenv("OCL_ICD_VENDORS") && access("/etc/OpenCL/vendors/nvidia.icd", F_OK) != 0 &&
        dlopen("libnvidia-opencl.so.1", RTLD_LAZY))
        mr_warning("NVIDIA's OpenCL library is installed but not registered; to use it, write the "
                   "line libnvidia-opencl.so.1 into /etc/OpenCL/vendors/nvidia.icd, or into "
                   "FOLDER/nvidia.icd and set OCL_ICD_VENDORS=FOLDER/");
}

void mr_mention_hidden_gpu(const char *wanted, const MrDeviceInfo *devices, int count) {
    const bool wants_opencl = strstr(wanted, "opencl");
    const bool wants_any = strstr(wanted, "gpu") || strcmp(wanted, "all") == 0;
    bool has_gpu = false;
    for (const MrDeviceInfo *info = devices; info < devices + count; info++)
        has_gpu |= info->model.kind == MR_DEVICE_GPU &&
                   (!wants_opencl || info->model.api == MR_API_OPENCL);
    if (wants_any && mr_cuda_lacks_compiler())
        mr_report(has_gpu ? "note" : "warning", "an NVIDIA card %s: %s",
                  has_gpu ? "can be used only through OpenCL" : "cannot be used",
                  mr_cuda_problem());
    if ((wants_any || wants_opencl) && !has_gpu)
        mention_unregistered_library();
}
