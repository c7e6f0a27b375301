/* Runs kernels side by side, to check the estimate of their overlap. */
#include "mapper/plan/overlap.h"
#include "tuner/base/statistics.h"
#include "tuner/calibrate/calibration.h"

static const double launch_seconds = 0.02;

static double median_time(ProbeDevice *device, const ProbeLaunch *launches, int count) {
    double times[CALIBRATION_ROUNDS];
    for (int round = 0; round < CALIBRATION_ROUNDS; round++)
        times[round] = probe_time(device, launches, count);
    return tuner_median(times, CALIBRATION_ROUNDS);
}

/* With a single group each, they are held back only by the driver. */
static double count_concurrent(ProbeDevice *device, ProbeLaunch launch) {
    const int count = (int)mr_min(device->model->compute_units, MR_MOST_QUEUES);
    launch.groups = 1;
    const ProbeLaunch launches[MR_MOST_QUEUES] = {launch, launch, launch, launch};
    return fmax(1, fmin(count, round(count * median_time(device, launches, 1) /
                                     median_time(device, launches, count))));
}

json_t *calibration_check_overlap(ProbeDevice *device, Profile *profile) {
    /* In halves of the groups that fill the device. */
    static const int64_t pairs[][2] = {{1, 1}, {1, 2}, {2, 1}, {3, 1}, {2, 2}};
    ProbeLaunch launch = {"multiply_add", .groups = device->groups, device->group_size};
    probe_set_duration(device, &launch, launch_seconds);
    profile->device[FIGURE_CONCURRENT_KERNELS] = count_concurrent(device, launch);
    const double filled = median_time(device, &launch, 1);
    json_t *checks = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        ProbeLaunch launches[2] = {launch, launch};
        Footprint footprints[2];
        for (int side = 0; side < 2; side++) {
            const int64_t groups = launches[side].groups =
                mr_max(1, device->groups * pairs[i][side] / 2);
            const double seconds = median_time(device, &launches[side], 1);
            footprints[side] =
                (Footprint){groups,
                            device->group_size,
                            PROBE_REGISTERS,
                            0,
                            seconds * 1e9,
                            fmin(1, filled / seconds * (double)groups / (double)device->groups)};
        }
        const Overlap overlap = mapper_estimate_overlap(profile, &footprints[0], &footprints[1]);
        const double apart = footprints[0].nanoseconds + footprints[1].nanoseconds;
        json_array_append_new(checks, json_pack("{s[II] ss sf sf}", "groups",
                                                (json_int_t)launches[0].groups,
                                                (json_int_t)launches[1].groups, "overlap",
                                                mapper_overlap_name(overlap.kind), "predicted",
                                                overlap.nanoseconds / apart, "measured",
                                                median_time(device, launches, 2) * 1e9 / apart));
    }
    return checks;
}
