/* Samples the counters often enough that none wraps twice, and that power can be integrated. */
#include "runtime/measure/energy.h"

#include "runtime/base/support.h"

#include <math.h>
#include <semaphore.h>
#include <stdlib.h>
#include <time.h>

enum { PERIOD_NANOSECONDS = 100000000, SECOND = 1000000000 };

struct MrMeter {
    MrCounters counters;
    pthread_t thread;
    sem_t stopping;
    bool is_sampling;
};

static void sample(MrCounters *counters) {
    for (MrCounter *counter = counters->list; counter < counters->list + counters->count;
         counter++) {
        if (counter->problem)
            continue;
        const double value = mr_counter_read(counters, counter);
        const double now = mr_seconds();
        double microjoules = value - counter->last;
        if (counter->kind == MR_COUNTS_MICROWATTS)
            microjoules = (value + counter->last) / 2 * (now - counter->last_seconds);
        else if (microjoules < 0)
            microjoules += counter->range;
        if (microjoules < 0 && !counter->problem)
            counter->problem = "it went back, and its range is not known";
        counter->joules += microjoules * 1e-6;
        counter->last = value;
        counter->last_seconds = now;
    }
}

static void *keep_sampling(void *argument) {
    MrMeter *meter = argument;
    for (;;) {
        struct timespec due;
        clock_gettime(CLOCK_MONOTONIC, &due);
        due.tv_sec += (due.tv_nsec + PERIOD_NANOSECONDS) / SECOND;
        due.tv_nsec = (due.tv_nsec + PERIOD_NANOSECONDS) % SECOND;
        if (sem_clockwait(&meter->stopping, CLOCK_MONOTONIC, &due) == 0)
            return NULL;
        sample(&meter->counters);
    }
}

MrMeter *mr_meter_create(const MrCards *cards) {
    MrMeter *meter = MR_NEW(MrMeter, 1);
    sem_init(&meter->stopping, 0, 0);
    mr_counters_find(&meter->counters, cards);
    return meter;
}

void mr_meter_start(MrMeter *meter) {
    MrCounters *counters = &meter->counters;
    for (MrCounter *counter = counters->list; counter < counters->list + counters->count;
         counter++) {
        counter->problem = NULL;
        counter->joules = 0;
        counter->last = mr_counter_read(counters, counter);
        counter->last_seconds = mr_seconds();
        meter->is_sampling |= !counter->problem;
    }
    if (meter->is_sampling)
        meter->thread = mr_start_thread(keep_sampling, meter);
}

double mr_meter_stop(MrMeter *meter) {
    if (!meter->is_sampling)
        return NAN;
    meter->is_sampling = false;
    sem_post(&meter->stopping);
    pthread_join(meter->thread, NULL);
    MrCounters *counters = &meter->counters;
    sample(counters);
    double parts = 0;
    double whole = 0;
    for (MrCounter *counter = counters->list; counter < counters->list + counters->count;
         counter++) {
        if (!counter->problem && counter->joules <= 0)
            counter->problem = "it did not advance; the run may be too short";
        *(counter->coverage == MR_COVERS_MACHINE ? &whole : &parts) +=
            counter->problem ? 0 : counter->joules;
    }
    return whole > 0 ? whole : parts > 0 ? parts : NAN;
}

bool mr_meter_covers(const MrMeter *meter, bool card) {
    const MrCounters *counters = &meter->counters;
    for (const MrCounter *counter = counters->list; counter < counters->list + counters->count;
         counter++)
        if (!counter->problem && counter->coverage != (card ? MR_COVERS_PROCESSOR : MR_COVERS_CARD))
            return true;
    return false;
}

const MrCounters *mr_meter_counters(const MrMeter *meter) {
    return &meter->counters;
}

void mr_meter_destroy(MrMeter *meter) {
    if (meter)
        mr_counters_close(&meter->counters);
    free(meter);
}
