/* Compiles kernels for CUDA with NVRTC, NVIDIA's compiler library. A machine may have several
 * versions of it, and each card gets the newest that suits both it and the driver. */
#ifndef RUNTIME_DRIVERS_CUDA_COMPILER_H
#define RUNTIME_DRIVERS_CUDA_COMPILER_H

#include "runtime/drivers/driver.h"

typedef struct MrNvrtc MrNvrtc;

typedef struct {
    const MrNvrtc *library;
    int major, minor; /* its version */
    int architecture; /* that it compiles for, such as 90 */
    bool makes_ptx;   /* the card is newer than it, so the driver must finish the build */
} MrCudaCompiler;

/* Returns why there is none, or NULL. Only one thread at a time may call it. */
const char *mr_cuda_find_compiler(int architecture, int driver_major, MrCudaCompiler *compiler);

/* Gives what cuModuleLoadData takes, from the cache if it is there. The caller frees it. */
void *mr_cuda_compile(const MrCudaCompiler *compiler, const MrDeviceInfo *info, const MrPlan *plan,
                      bool flushes_denormals, MrDeviceError *error);

#endif
