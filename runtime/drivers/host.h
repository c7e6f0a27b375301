/* The driver for the host itself. Its kernels are functions of the executable, which work in the
 * batches where they lie, on a pool of threads. It lists one device, which has no number. */
#ifndef RUNTIME_DRIVERS_HOST_H
#define RUNTIME_DRIVERS_HOST_H

#include "runtime/drivers/driver.h"

extern const MrDriver mr_host_driver;

/* The threads that compute: $MILLRACE_THREADS, or else one for each core that the process may use.
 */
int mr_host_threads(void);

/* Keeps helpers off so many more cores, or fewer if it is negative, for threads that have their own
 * work. A helper comes to a core that is given back only when some thread next starts a work-group,
 * so a short wait moves no work away from its cache. */
void mr_host_reserve_cores(MrContext *context, int count);
/* Brings helpers to the spare cores at once. */
void mr_host_offer_cores(MrContext *context);

/* A child of fork has none of its parent's threads, so it calls this before it uses a context. */
void mr_host_forget_lost_threads(MrContext *context);

#endif
