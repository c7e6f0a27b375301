/* Loading a driver takes tens of milliseconds, and building kernels seconds. Neither can be
 * interrupted, so a run that ends first leaves the thread behind. */
#include "runtime/base/support.h"
#include "runtime/workers/select_devices.h"

#include <stdlib.h>
#include <time.h>

enum { POLL_NANOSECONDS = 100000, MOST_POLLS = 200 };

/* Seconds of the thread's processor time: enough to find that there is no driver, and to say so. */
static const double first_look = 0.003;

struct MrDeviceLoader {
    pthread_t thread;
    _Atomic bool is_done;
};

static void *load_devices(void *argument) {
    MrWorkerPool *pool = argument;
    mr_open_devices(pool, NULL);
    pool->loader->is_done = true;
    return NULL;
}

void mr_loader_start(MrWorkerPool *pool) {
    mr_prepare_drivers();
    pool->dispatcher.loading_since = mr_seconds();
    pool->loader = MR_NEW(MrDeviceLoader, 1);
    pool->loader->thread = mr_start_thread(load_devices, pool);
}

static bool has_had_a_look(const MrDeviceLoader *loader) {
    clockid_t clock = 0;
    struct timespec used;
    return pthread_getcpuclockid(loader->thread, &clock) == 0 && clock_gettime(clock, &used) == 0 &&
           (double)used.tv_sec + (double)used.tv_nsec * 1e-9 > first_look;
}

bool mr_loader_stop(MrWorkerPool *pool) {
    if (!pool->loader)
        return true;
    for (int i = 0; i < MOST_POLLS && !pool->loader->is_done && !has_had_a_look(pool->loader); i++)
        nanosleep(&(struct timespec){.tv_nsec = POLL_NANOSECONDS}, NULL);
    pthread_mutex_lock(&pool->lock);
    pool->is_closed = true;
    pthread_mutex_unlock(&pool->lock);
    /* Native functions may count on their exit handlers. */
    if (!pool->loader->is_done && !pool->program->services.natives)
        return false;
    pthread_join(pool->loader->thread, NULL);
    free(pool->loader);
    pool->loader = NULL;
    return true;
}
