/* What the two halves of the OpenCL driver share: libOpenCL's functions, and the devices that it
 * lists. */
#ifndef RUNTIME_DRIVERS_OPENCL_DEVICES_H
#define RUNTIME_DRIVERS_OPENCL_DEVICES_H

#include "runtime/drivers/driver.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_ext.h>

/* clang-format off */
#define MR_OPENCL_FUNCTIONS(F)                                                                     \
    F(GetPlatformIDs) F(GetPlatformInfo) F(GetDeviceIDs) F(GetDeviceInfo) F(CreateContext)         \
    F(CreateProgramWithSource) F(CreateProgramWithBinary) F(BuildProgram) F(GetProgramInfo)        \
    F(GetProgramBuildInfo) F(CreateKernel) F(CreateCommandQueue) F(CreateBuffer) F(SetKernelArg)   \
    F(EnqueueNDRangeKernel) F(EnqueueReadBuffer) F(EnqueueWriteBuffer) F(EnqueueMapBuffer)         \
    F(EnqueueUnmapMemObject) F(EnqueueMarkerWithWaitList) F(Flush) F(Finish) F(WaitForEvents)      \
    F(GetEventInfo) F(GetEventProfilingInfo) F(ReleaseContext) F(ReleaseProgram) F(ReleaseKernel)  \
    F(ReleaseMemObject) F(ReleaseCommandQueue) F(ReleaseEvent)
/* clang-format on */

#define MR_DECLARE_OPENCL(name) __typeof__(&cl##name) name;
typedef struct {
    bool is_loaded;
    MR_OPENCL_FUNCTIONS(MR_DECLARE_OPENCL)
} MrOpenclLibrary;

/* A loaded library belongs to the process, so this table does too. */
extern MrOpenclLibrary mr_cl;

int mr_opencl_list(MrDeviceInfo *devices, int most);

#endif
