/* Loading a driver takes tens of milliseconds, and building kernels seconds. Neither can be
 * interrupted, so a run that ends first leaves the thread behind. */
#include "runtime/base/support.h"
#include "runtime/workers/pool.h"

#include <stdlib.h>
#include <time.h>

enum { POLL_NANOSECONDS = 100000, MOST_POLLS = 200 };

/* Of the thread's own time. It is enough to find that there is no driver, and to say so. */
static const double first_look = 0.003;

struct MrScout {
    pthread_t thread;
    _Atomic bool is_back;
};

static void *scout(void *argument) {
    MrCrew *crew = argument;
    MrDeviceInfo *devices = NULL;
    const int count = mr_list_devices(&devices);
    mr_hire(crew, devices, count);
    free(devices);
    crew->scout->is_back = true;
    return NULL;
}

void mr_scout_start(MrCrew *crew) {
    mr_prepare_drivers();
    crew->scouted_at = mr_seconds();
    crew->scout = MR_NEW(MrScout, 1);
    crew->scout->thread = mr_start_thread(scout, crew);
}

static bool has_had_a_look(const MrScout *scout) {
    clockid_t clock = 0;
    struct timespec used;
    return pthread_getcpuclockid(scout->thread, &clock) == 0 && clock_gettime(clock, &used) == 0 &&
           (double)used.tv_sec + (double)used.tv_nsec * 1e-9 > first_look;
}

bool mr_scout_recall(MrCrew *crew) {
    if (!crew->scout)
        return true;
    for (int i = 0; i < MOST_POLLS && !crew->scout->is_back && !has_had_a_look(crew->scout); i++)
        nanosleep(&(struct timespec){.tv_nsec = POLL_NANOSECONDS}, NULL);
    pthread_mutex_lock(&crew->lock);
    crew->is_dismissed = true;
    pthread_mutex_unlock(&crew->lock);
    /* Native functions may count on their exit handlers. */
    if (!crew->scout->is_back && !crew->program->services.natives)
        return false;
    pthread_join(crew->scout->thread, NULL);
    free(crew->scout);
    crew->scout = NULL;
    return true;
}
