/* Preloaded, it leaves out every kernel and transfer, so that a run takes only the host's time. The
 * output is meaningless. */
#include "runtime/drivers/driver.h"

enum { COMPUTE_UNITS = 132 }; /* as an H100 has, since they set the size of a batch */

static MrDriver wrapper;

static void launch(MrCommand command, MrKernelLaunch kernel, MrDeviceError *error) {
    (void)kernel;
    wrapper.mark(command, error);
}

static void copy(MrCommand command, MrCopy transfer, MrDeviceError *error) {
    (void)transfer;
    wrapper.mark(command, error);
}

void millrace_wrap_device(MrDeviceInfo *info) {
    if (info->model.api != MR_API_OPENCL)
        return;
    wrapper = *info->driver;
    wrapper.launch = launch;
    wrapper.copy = copy;
    info->driver = &wrapper;
    info->model.compute_units = COMPUTE_UNITS;
}
