/* The kernels that convert a file's narrow samples on a device: `widen` makes scalars of an input's
 * samples, and `narrow` makes samples of results. They agree with runtime/io/samples.c bit for bit,
 * since every factor is a power of two. */
#ifndef RUNTIME_DEVICE_CONVERSION_H
#define RUNTIME_DEVICE_CONVERSION_H

#include "runtime/device/device.h"

/* Its places are counted in scalars from the start of a batch's memory. */
typedef struct {
    MrCoding coding;
    bool scales, is_result;
    MrRange scalars;
    int64_t samples, clipped; /* where the samples start, and where the clipped are counted */
    MrBuffer *foreign;        /* that holds the samples in place of the batch's memory, or NULL */
} MrConversion;

/* The two kernels, under the preludes of the program's own plan. */
MrPlan mr_conversion_plan(const MrPlan *plan);

/* Makes `widen` and then `narrow`. */
void mr_create_converters(const MrDevice *device, MrKernel **kernels, MrDeviceError *error);

void mr_launch_conversion(const MrDevice *device, MrCommand command, MrKernel *kernel,
                          MrBuffer *items, const MrConversion *conversion, MrDeviceError *error);

#endif
