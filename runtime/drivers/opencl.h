/* The driver for OpenCL 1.2. It loads libOpenCL when devices are first listed. */
#ifndef RUNTIME_DRIVERS_OPENCL_H
#define RUNTIME_DRIVERS_OPENCL_H

#include "runtime/drivers/driver.h"

extern const MrDriver mr_opencl_driver;

/* For a message, once the driver has listed no devices: the reason. */
const char *mr_opencl_problem(void);

#endif
