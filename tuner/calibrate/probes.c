/* Turns the times of the microbenchmarks into figures. */
#include "tuner/calibrate/calibration.h"

#include <string.h>

static const double launch_seconds = 0.025;

enum { NEAR_BYTES = 8 << 10, FAR_BYTES = 256 << 10, ROW = 64, MOST_PROBES = 64 };

/* In one trip of each. */
static const double operations[FIGURE_COUNT] = {
    [FIGURE_MULTIPLY_ADD] = 12,  [FIGURE_MIXED] = 28,         [FIGURE_LATENCY] = 8,
    [FIGURE_INTEGER] = 24,       [FIGURE_DIVISION] = 8,       [FIGURE_INTEGER_DIVISION] = 4,
    [FIGURE_SINE] = 4,           [FIGURE_ARCTANGENT] = 4,     [FIGURE_EXPONENTIAL] = 8,
    [FIGURE_LOAD] = 16,          [FIGURE_STORE] = 8,          [FIGURE_GATHER] = 8,
    [FIGURE_STREAM] = 2 * ROW,   [FIGURE_TRANSPOSE_IN] = ROW, [FIGURE_TRANSPOSE_OUT] = ROW,
    [FIGURE_MEMORY_LATENCY] = 1, [FIGURE_BARRIER] = 2,        [FIGURE_CALL] = 1,
    [FIGURE_PRINT_TEXT] = 1,     [FIGURE_PRINT_INT] = 1,      [FIGURE_PRINT_FLOAT] = 1,
};

typedef struct {
    Figure figure; /* FIGURE_COUNT for the copy */
    ProbeLaunch launch;
    double operations; /* of one unit, in a trip */
} Probe;

struct Probes {
    ProbeDevice *device;
    Probe list[MOST_PROBES];
    int count;
};

static Probe probe_for(const ProbeDevice *device, Figure figure, bool on_host) {
    const char *key = mapper_figure_key(figure);
    const int32_t lanes = on_host ? 1 : device->lanes;
    const bool is_transpose = figure == FIGURE_TRANSPOSE_IN || figure == FIGURE_TRANSPOSE_OUT;
    Probe probe = {figure,
                   {arena_format(device->arena, "%.*s", (int)(strlen(key) - strlen("_ns")), key),
                    device->groups, device->group_size, .on_host = on_host,
                    .length = is_transpose ? ROW : NEAR_BYTES / (int32_t)sizeof(MrScalar) / lanes},
                   operations[figure]};
    const int64_t units = device->model->compute_units;
    if (on_host) {
        /* The model counts the host's multiplications and sums apart. */
        probe.operations *= figure == FIGURE_MULTIPLY_ADD ? 2 : figure == FIGURE_STREAM ? 0.25 : 1;
    } else if (figure == FIGURE_BARRIER || figure == FIGURE_MEMORY_LATENCY) {
        probe.launch.groups = units;
        probe.launch.group_size = figure == FIGURE_BARRIER ? device->barrier_group_size : 1;
    } else if (device->model->kind == MR_DEVICE_GPU && figure != FIGURE_LATENCY) {
        probe.operations *= (double)(device->groups * device->group_size) /
                            (double)(units * device->model->warp_width);
    } else {
        probe.launch.groups = units;
    }
    return probe;
}

static void add(Probes *probes, Probe probe) {
    probe_set_duration(probes->device, &probe.launch, launch_seconds);
    probes->list[probes->count++] = probe;
}

Probes *probes_prepare(ProbeDevice *device) {
    Probes *probes = ARENA_COPY(device->arena, Probes, .device = device);
    const MrDeviceKind kind = device->model->kind;
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++) {
        const bool needs_lanes = figure == FIGURE_GATHER || figure == FIGURE_TRANSPOSE_IN ||
                                 figure == FIGURE_TRANSPOSE_OUT;
        const bool is_absent = figure == FIGURE_BARRIER && probe_device_is_host(device);
        if (operations[figure] && mapper_figure_applies(figure, kind) && !is_absent &&
            (device->lanes > 1 || !needs_lanes))
            add(probes, probe_for(device, figure, false));
        if (operations[figure] && mapper_figure_applies(figure, MR_DEVICE_HOST))
            add(probes, probe_for(device, figure, true));
    }
    /* Loads from ever larger arrays show where the first cache ends. */
    Probe farther = probe_for(device, FIGURE_LOAD, false);
    farther.figure = FIGURE_SECOND_CACHE;
    for (int64_t bytes = 2L * NEAR_BYTES;
         kind == MR_DEVICE_CPU && bytes <= mr_min(FAR_BYTES, device->core_scalars * 4);
         bytes *= 2) {
        farther.launch.length *= 2;
        add(probes, farther);
    }
    const int64_t scalars =
        kind == MR_DEVICE_GPU ? PROBE_SCALARS : device->core_scalars * device->groups;
    add(probes, (Probe){FIGURE_COUNT,
                        {"copy", .groups = device->groups, device->group_size},
                        (double)scalars * sizeof(MrScalar)});
    return probes;
}

/* The first cache ends where a load's time has gone half the way to that of the largest array. */
static double find_first_cache(const double *times, int count) {
    double least = times[0];
    for (int i = 0; i < count; i++)
        least = fmin(least, times[i]);
    int last = count - 1;
    while (last > 0 && times[last] > (least + times[count - 1]) / 2)
        last--;
    return (double)((int64_t)NEAR_BYTES << last);
}

void probes_run(Probes *probes, Profile *profile) {
    ProbeDevice *device = probes->device;
    double loads[MOST_PROBES]; /* from arrays of NEAR_BYTES, twice that, and so on */
    int sizes = 0;
    for (const Probe *probe = probes->list; probe < probes->list + probes->count; probe++) {
        const double nanoseconds =
            probe_time(device, &probe->launch, 1) * 1e9 / probe->launch.trips / probe->operations;
        if (probe->figure == FIGURE_COUNT)
            profile->model.memory_gb_per_second = llround(fmax(1, 1 / nanoseconds));
        else
            (probe->launch.on_host ? profile->host : profile->device)[probe->figure] = nanoseconds;
        if (!probe->launch.on_host &&
            (probe->figure == FIGURE_LOAD || probe->figure == FIGURE_SECOND_CACHE))
            loads[sizes++] = nanoseconds;
    }
    if (sizes > 1)
        profile->device[FIGURE_FIRST_CACHE_BYTES] = find_first_cache(loads, sizes);
    profile->device[FIGURE_LAUNCH] = probe_time_empty_launch(device, false) * 1e9;
    profile->device[FIGURE_WAIT] =
        fmax(1, probe_time_empty_launch(device, true) * 1e9 - profile->device[FIGURE_LAUNCH]);
    if (!probe_device_is_host(device))
        profile->model.transfer_gb_per_second =
            llround(fmax(1, probe_transfer_gb_per_second(device)));
}
