/* Energy. A counter is one source of readings: a RAPL zone, an NVML card or a hwmon sensor. A meter
 * samples the counters of the processor, and of the cards in use, while a run goes on. */
#ifndef RUNTIME_MEASURE_ENERGY_H
#define RUNTIME_MEASURE_ENERGY_H

#include <limits.h>
#include <stdbool.h>

enum { MR_MOST_COUNTERS = 64 };

typedef enum { MR_COUNTS_MICROJOULES, MR_COUNTS_MICROWATTS, MR_COUNTS_BY_NVML } MrCounterKind;

typedef enum { MR_COVERS_PROCESSOR, MR_COVERS_CARD, MR_COVERS_MACHINE } MrCoverage;

typedef struct {
    char name[96];
    MrCounterKind kind;
    MrCoverage coverage;
    char path[PATH_MAX];
    bool is_battery;
    void *card;   /* of NVML */
    double range; /* after which it starts again from 0; 0 if that is not known */
    double last, last_seconds;
    double joules;
    const char *problem; /* why it is unavailable, or NULL */
} MrCounter;

typedef struct {
    int count;
    MrCounter list[MR_MOST_COUNTERS];
    void *nvml;
    int (*read_card)(void *card, unsigned long long *millijoules);
} MrCounters;

/* The GPUs that a run uses. An address that is empty may be that of any card. */
typedef struct {
    int count;
    const char *bus_addresses[MR_MOST_COUNTERS];
} MrCards;

void mr_counters_find(MrCounters *counters, const MrCards *cards);
/* In microjoules or microwatts. A failure sets its problem. */
double mr_counter_read(const MrCounters *counters, MrCounter *counter);
void mr_counters_close(MrCounters *counters);

typedef struct MrMeter MrMeter;

MrMeter *mr_meter_create(const MrCards *cards);
void mr_meter_start(MrMeter *meter);
/* Gives the joules of the available counters since the start, or NAN if none is. */
double mr_meter_stop(MrMeter *meter);
/* Whether the available counters cover a graphics card or, without `card`, the processor. */
bool mr_meter_covers(const MrMeter *meter, bool card);
const MrCounters *mr_meter_counters(const MrMeter *meter);
void mr_meter_destroy(MrMeter *meter);

#endif
