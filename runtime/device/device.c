#include "runtime/device/device.h"

#include "runtime/base/support.h"
#include "runtime/device/conversion.h"

#include <inttypes.h>
#include <stdlib.h>

static bool fits(const MrDeviceModel *model, const MrPlan *plan) {
    if (plan->source && !plan->preludes[model->api]) {
        mr_warning("the plan for %s is a CPU's, which CUDA cannot run", plan->profile);
        return false;
    }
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
    *device = (MrDevice){*info,
                         info->driver,
                         plan,
                         .times_kernels = use.times_kernels,
                         .is_serial = use.is_serial,
                         .track = -1,
                         .copies = !info->shares_memory ||
                                   (is_for_gpu && info->model.kind == MR_DEVICE_CPU)};
    const MrDriver *driver = info->driver;
    MrDeviceError error = {0};
    device->context = driver->open(info, &error);
    device->module = driver->build(device->context, plan, use.flushes_denormals, &error);
    const MrPlan conversions = mr_conversion_plan(plan);
    if (device->copies && use.converts)
        device->conversions = driver->build(device->context, &conversions, false, &error);
    if (device->conversions && driver->finish_foreign)
        mr_create_converters(device, device->converters, &error);
    if (plan->table_length)
        device->tables = driver->create_buffer(device->context, MR_BUFFER_CONSTANT,
                                               sizeof(MrScalar) * plan->table_length,
                                               (void *)plan->tables, &error);
    if (!mr_is_error(&error))
        return device;
    mr_warning("the plan for %s does not build on %s (%s; MILLRACE_BUILD_LOG=1 shows more)",
               plan->profile, info->model.name, error.text);
    mr_device_close(device);
    return NULL;
}

int64_t mr_brief_iterations(const MrDevice *device, int32_t part) {
    static const double brief_nanoseconds = 1e5; /* on one core */
    const MrPlan *plan = device->plan;
    const double each =
        (plan->part_nanoseconds ? plan->part_nanoseconds[part] : plan->nanoseconds) *
        (double)device->info.model.compute_units;
    if (device->info.model.kind != MR_DEVICE_HOST)
        return 0;
    return device->is_serial ? INT32_MAX : (int64_t)(brief_nanoseconds / fmax(0.1, each));
}

void mr_device_close(MrDevice *device) {
    for (int i = 0; i < 2; i++)
        mr_device_release(device, MR_KERNEL, device->converters[i]);
    mr_device_release(device, MR_BUFFER, device->tables);
    mr_device_release(device, MR_MODULE, device->module);
    mr_device_release(device, MR_MODULE, device->conversions);
    mr_device_release(device, MR_CONTEXT, device->context);
    free(device);
}
