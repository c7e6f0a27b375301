#include "runtime/device/devices.h"

#include "runtime/base/support.h"
#include "runtime/drivers/host.h"
#include "runtime/drivers/opencl.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const MrDriver *const drivers[] = {&mr_opencl_driver};

void mr_prepare_drivers(void) {
    /* Kernels state their work-group size, so PoCL would only build each a second time for it. */
    setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);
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
    return count;
}

MrDeviceInfo mr_host_device(void) {
    MrDeviceInfo host;
    mr_host_driver.list(&host, 1);
    return host;
}

/* The kernel's drivers for GPUs that compute each make one of these files. */
bool mr_may_have_gpu(void) {
    glob_t found;
    const bool has_files = glob("/dev/{dri/renderD*,nvidiactl,nvgpu,kfd,dxg,mali*,kgsl*,galcore}",
                                GLOB_BRACE | GLOB_NOSORT, NULL, &found) == 0;
    globfree(&found);
    return has_files || dlsym(RTLD_DEFAULT, "millrace_wrap_device");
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

int64_t mr_batch_units(const MrDeviceModel *model) {
    return model->kind == MR_DEVICE_CPU ? mr_min(model->compute_units, mr_usable_cores())
                                        : model->compute_units;
}

int64_t mr_usable_units(const MrDeviceModel *model) {
    return model->kind == MR_DEVICE_HOST ? mr_host_threads() : mr_batch_units(model);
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
