/* Chooses and opens the devices that --device asks for. Under auto, the choice depends only on the
 * program, the machine's devices and the length of the run, so it is the same each time. */
#ifndef RUNTIME_WORKERS_SELECT_DEVICES_H
#define RUNTIME_WORKERS_SELECT_DEVICES_H

#include "runtime/workers/pool.h"

/* Adds and activates the workers. A rank of an MPI job passes `reserve`, which marks the devices
 * that are taken. Fails, after a message, for a device that --device names. */
bool mr_open_devices(MrWorkerPool *pool, void (*reserve)(MrDeviceInfo *devices, int count));

#endif
