#include "runtime/device/conversion.h"

static const char source[] =
    "#define ARGUMENTS GLOBAL int *items, GLOBAL int *packed, int scalars, int count, int samples, "
    "int clipped, "
    "int size, float least, float most, float factor, float centre\n"
    "#define SAMPLE(type) ((GLOBAL type *)(packed + samples))[i]\n"
    "KERNEL void widen(ARGUMENTS) {\n"
    "    const int i = get_global_id(0);\n"
    "    if (i >= count)\n"
    "        return;\n"
    "    const int sample = size == 2 ? SAMPLE(short) : least < 0 ? SAMPLE(signed char) : "
    "SAMPLE(uchar);\n"
    "    items[scalars + i] = factor != 0 ? as_int((sample - centre) * factor) : sample;\n"
    "}\n"
    "KERNEL void narrow(ARGUMENTS) {\n"
    "    const int i = get_global_id(0);\n"
    "    if (i >= count)\n"
    "        return;\n"
    "    const int word = items[scalars + i];\n"
    "    const float value = factor != 0 ? as_float(word) * factor + centre : word;\n"
    "    const float rounded = isnan(value) ? centre : rint(value);\n"
    "    if (rounded < least || rounded > most)\n"
    "        atomic_inc(items + clipped);\n"
    "    const int sample = (int)fmin(fmax(rounded, least), most);\n"
    "    if (size == 2)\n"
    "        SAMPLE(ushort) = sample;\n"
    "    else\n"
    "        SAMPLE(uchar) = sample;\n"
    "}\n";

MrPlan mr_conversion_plan(const MrPlan *plan) {
    MrPlan conversions = {.source = source};
    memcpy(conversions.preludes, plan->preludes, sizeof plan->preludes);
    return conversions;
}

void mr_create_converters(const MrDevice *device, MrKernel **kernels, MrDeviceError *error) {
    kernels[0] = device->driver->create_kernel(device->conversions, "widen", error);
    kernels[1] = device->driver->create_kernel(device->conversions, "narrow", error);
}

void mr_launch_conversion(const MrDevice *device, MrCommand command, MrKernel *kernel,
                          MrBuffer *items, const MrConversion *conversion, MrDeviceError *error) {
    enum { WIDEST_GROUP = 256, ARGUMENTS = 11 };
    const MrSampleRange range = mr_sample_range(conversion->coding);
    const int64_t count = conversion->scalars.end - conversion->scalars.begin;
    const float factor = conversion->is_result ? range.scale : 1 / range.scale;
    const MrArgument arguments[ARGUMENTS] = {
        {items, .is_buffer = true},
        {conversion->foreign ? conversion->foreign : items, .is_buffer = true},
        {.scalar.i = (int32_t)conversion->scalars.begin},
        {.scalar.i = (int32_t)count},
        {.scalar.i = (int32_t)conversion->samples},
        {.scalar.i = (int32_t)conversion->clipped},
        {.scalar.i = mr_sample_size(conversion->coding)},
        {.scalar.f = (float)range.least},
        {.scalar.f = (float)range.most},
        {.scalar.f = conversion->scales ? factor : 0},
        {.scalar.f = range.centre}};
    const int64_t size = mr_min(WIDEST_GROUP, device->info.model.max_work_group_size);
    const int64_t groups = mr_max(1, mr_divide_up(count, size));
    device->driver->launch(
        command, (MrKernelLaunch){kernel, groups, size, arguments, .argument_count = ARGUMENTS},
        error);
}
