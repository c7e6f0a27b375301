/* Chooses and opens the devices that --device asks for. Under auto, the choice depends only on the
 * program, the machine's devices and the length of the run, so it is the same each time. */
#ifndef RUNTIME_WORKERS_SELECT_DEVICES_H
#define RUNTIME_WORKERS_SELECT_DEVICES_H

#include "runtime/workers/pool.h"

/* Loading a driver and building kernels. It counts even if they are cached, so that the first run
 * and the later ones choose alike. */
enum { MR_STARTING_NANOSECONDS = 1000000000 };

/* Adds and activates the workers. A rank of an MPI job passes `reserve`, which marks the devices
 * that are taken. Fails, after a message, for a device that --device names. */
bool mr_open_devices(MrWorkerPool *pool, void (*reserve)(MrDeviceInfo *devices, int count));
/* Adds a worker that is not yet active, or gives NULL if no plan has kernels that run there. */
MrWorker *mr_open_further_device(MrWorkerPool *pool, const MrDeviceInfo *info);

#endif
