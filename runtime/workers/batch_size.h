/* Sizes a worker's batches. It adds up what an iteration takes, for mr_batch_size in
 * common/device.h, and applies the run's options and the limits of kernels' offsets. */
#ifndef RUNTIME_WORKERS_BATCH_SIZE_H
#define RUNTIME_WORKERS_BATCH_SIZE_H

#include "runtime/workers/pool.h"

/* Sets its batch sizes, and the margins and header of its layout. */
void mr_size_worker(const MrWorkerPool *pool, MrWorker *worker);
/* Fails, after a message, if --batch asks for too many iterations. */
bool mr_check_batch(const MrWorkerPool *pool);

#endif
