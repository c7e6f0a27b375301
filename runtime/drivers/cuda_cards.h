/* What the two halves of the CUDA driver share: libcuda's functions, and the cards that it found.
 */
#ifndef RUNTIME_DRIVERS_CUDA_CARDS_H
#define RUNTIME_DRIVERS_CUDA_CARDS_H

#include "runtime/drivers/cuda_api.h"
#include "runtime/drivers/cuda_compiler.h"

typedef struct {
    MR_CUDA_FUNCTIONS(MR_DECLARE_FUNCTION)
} MrCudaLibrary;

/* A loaded library belongs to the process, so this table does too. */
extern MrCudaLibrary mr_cu;

/* The `id` of a listed device points to one. */
typedef struct {
    CUdevice device;
    int ordinal;
    MrCudaCompiler compiler;
    int64_t plain_local_bytes; /* that a kernel gets without asking for more */
    MrDeviceInfo info;
} MrCudaCard;

int mr_cuda_list(MrDeviceInfo *devices, int most);
/* Puts a status other than success into words. */
void mr_cuda_check(MrDeviceError *error, int status);

#endif
