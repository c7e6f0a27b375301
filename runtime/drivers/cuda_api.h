/* The little that Millrace uses of NVIDIA's cuda.h and nvrtc.h, so that it builds without them.
 * Each list gives a function's name in its library, less the prefix, and its parameters. All return
 * 0 for success. tests/devices/test_cuda_api.py compares them with NVIDIA's headers. */
#ifndef RUNTIME_DRIVERS_CUDA_API_H
#define RUNTIME_DRIVERS_CUDA_API_H

#include <stddef.h>

typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef struct CUctx_st *CUcontext;
typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;
typedef struct CUuuid_st CUuuid; /* 16 bytes */
typedef struct CUprogram_st *NvrtcProgram;

enum {
    CUDA_ERROR_NO_DEVICE = 100,
    CUDA_ERROR_NOT_READY = 600,
    CU_STREAM_NON_BLOCKING = 1,
    CU_EVENT_BLOCKING_SYNC = 1,
    CU_EVENT_DISABLE_TIMING = 2,
    CU_MEMHOSTALLOC_PORTABLE = 1,
    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,

    CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 1,
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK = 8,
    CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY = 9,
    CU_DEVICE_ATTRIBUTE_WARP_SIZE = 10,
    CU_DEVICE_ATTRIBUTE_CLOCK_RATE = 13,
    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
    CU_DEVICE_ATTRIBUTE_PCI_BUS_ID = 33,
    CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID = 34,
    CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE = 36,
    CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH = 37,
    CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR = 39,
    CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID = 50,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR = 81,
    CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR = 82,
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,
    CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR = 106,
    CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK = 111,
};

/* All are there from CUDA 11.4 on. */
#define MR_CUDA_FUNCTIONS(F)                                                                       \
    F(Init, unsigned)                                                                              \
    F(DriverGetVersion, int *)                                                                     \
    F(GetErrorName, int, const char **)                                                            \
    F(DeviceGetCount, int *)                                                                       \
    F(DeviceGet, CUdevice *, int)                                                                  \
    F(DeviceGetName, char *, int, CUdevice)                                                        \
    F(DeviceGetUuid_v2, CUuuid *, CUdevice)                                                        \
    F(DeviceGetAttribute, int *, int, CUdevice)                                                    \
    F(DevicePrimaryCtxRetain, CUcontext *, CUdevice)                                               \
    F(DevicePrimaryCtxRelease_v2, CUdevice)                                                        \
    F(CtxPushCurrent_v2, CUcontext)                                                                \
    F(CtxPopCurrent_v2, CUcontext *)                                                               \
    F(CtxSynchronize, void)                                                                        \
    F(ModuleLoadData, CUmodule *, const void *)                                                    \
    F(ModuleUnload, CUmodule)                                                                      \
    F(ModuleGetFunction, CUfunction *, CUmodule, const char *)                                     \
    F(FuncSetAttribute, CUfunction, int, int)                                                      \
    F(LaunchKernel, CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,        \
      unsigned, CUstream, void **, void **)                                                        \
    F(MemAlloc_v2, CUdeviceptr *, size_t)                                                          \
    F(MemFree_v2, CUdeviceptr)                                                                     \
    F(MemHostAlloc, void **, size_t, unsigned)                                                     \
    F(MemFreeHost, void *)                                                                         \
    F(MemcpyHtoDAsync_v2, CUdeviceptr, const void *, size_t, CUstream)                             \
    F(MemcpyDtoHAsync_v2, void *, CUdeviceptr, size_t, CUstream)                                   \
    F(MemcpyDtoDAsync_v2, CUdeviceptr, CUdeviceptr, size_t, CUstream)                              \
    F(StreamCreate, CUstream *, unsigned)                                                          \
    F(StreamDestroy_v2, CUstream)                                                                  \
    F(StreamWaitEvent, CUstream, CUevent, unsigned)                                                \
    F(StreamSynchronize, CUstream)                                                                 \
    F(EventCreate, CUevent *, unsigned)                                                            \
    F(EventDestroy_v2, CUevent)                                                                    \
    F(EventRecord, CUevent, CUstream)                                                              \
    F(EventQuery, CUevent)                                                                         \
    F(EventSynchronize, CUevent)                                                                   \
    F(EventElapsedTime, float *, CUevent, CUevent)

/* All are there from CUDA 11.2 on. */
#define MR_NVRTC_FUNCTIONS(F)                                                                      \
    F(Version, int *, int *)                                                                       \
    F(GetNumSupportedArchs, int *)                                                                 \
    F(GetSupportedArchs, int *)                                                                    \
    F(CreateProgram, NvrtcProgram *, const char *, const char *, int, const char *const *,         \
      const char *const *)                                                                         \
    F(DestroyProgram, NvrtcProgram *)                                                              \
    F(CompileProgram, NvrtcProgram, int, const char *const *)                                      \
    F(GetProgramLogSize, NvrtcProgram, size_t *)                                                   \
    F(GetProgramLog, NvrtcProgram, char *)                                                         \
    F(GetCUBINSize, NvrtcProgram, size_t *)                                                        \
    F(GetCUBIN, NvrtcProgram, char *)                                                              \
    F(GetPTXSize, NvrtcProgram, size_t *)                                                          \
    F(GetPTX, NvrtcProgram, char *)

#define MR_DECLARE_FUNCTION(name, ...) int (*name)(__VA_ARGS__);

#endif
