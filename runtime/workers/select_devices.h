/* Chooses and opens the devices that --device asks for. Under auto, the host starts at once, and a
 * loader thread does this beside it. */
#ifndef RUNTIME_WORKERS_SELECT_DEVICES_H
#define RUNTIME_WORKERS_SELECT_DEVICES_H

#include "runtime/workers/pool.h"

/* Whether any driver needs to be loaded. */
bool mr_wants_devices(const MrWorkerPool *pool);
/* Adds and activates the workers. Unless it is NULL, `reserve` first marks the devices that are
 * taken. Fails, after a message, for a device that --device names. */
bool mr_open_devices(MrWorkerPool *pool, void (*reserve)(MrDeviceInfo *devices, int count));

void mr_loader_start(MrWorkerPool *pool);
/* Closes the pool. Returns false if the thread is still inside a driver, and then the process must
 * end without freeing the pool or running exit handlers. */
bool mr_loader_stop(MrWorkerPool *pool);

#endif
