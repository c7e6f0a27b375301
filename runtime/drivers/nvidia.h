/* The sizes of NVIDIA's compute units, for the figures that a driver does not report. */
#ifndef RUNTIME_DRIVERS_NVIDIA_H
#define RUNTIME_DRIVERS_NVIDIA_H

#include "common/device.h"

/* Sets those that are still 0. The architecture is the compute capability, such as 86 for 8.6. One
 * that is not known is taken for the nearest before it. */
void mr_add_nvidia_figures(MrDeviceModel *model, int architecture);

#endif
