/* The driver for CUDA. It loads libcuda and NVRTC when devices are first listed, and lists only the
 * cards that it can compile for. It works in a card's primary context, which the other CUDA
 * libraries of a process share. */
#ifndef RUNTIME_DRIVERS_CUDA_H
#define RUNTIME_DRIVERS_CUDA_H

#include "runtime/drivers/driver.h"

extern const MrDriver mr_cuda_driver;

/* The card that CUDA gives that number, or NULL. */
const MrDeviceInfo *mr_cuda_find_card(int ordinal);

/* For a message, once the driver has listed its devices: why it lists none, or leaves one out. */
const char *mr_cuda_problem(void);
/* Whether it found a card that it has no compiler for. */
bool mr_cuda_lacks_compiler(void);

#endif
