/* Runs kernels side by side, to check the estimate of their overlap. */
#include "mapper/plan/overlap.h"
#include "tuner/base/statistics.h"
#include "tuner/calibrate/calibration.h"

static const double shot_seconds = 0.02;

static double median_time(Rig *rig, const Shot *shots, int count) {
    double times[CALIBRATION_ROUNDS];
    for (int round = 0; round < CALIBRATION_ROUNDS; round++)
        times[round] = rig_time(rig, shots, count);
    return tuner_median(times, CALIBRATION_ROUNDS);
}

/* With a single group each, they are held back only by the driver. */
static double count_concurrent(Rig *rig, Shot shot) {
    const int count = (int)mr_min(rig->model->compute_units, MR_MOST_QUEUES);
    shot.groups = 1;
    const Shot shots[MR_MOST_QUEUES] = {shot, shot, shot, shot};
    return fmax(
        1, fmin(count, round(count * median_time(rig, shots, 1) / median_time(rig, shots, count))));
}

json_t *calibration_check_overlap(Rig *rig, Profile *profile) {
    /* In halves of the groups that fill the device. */
    static const int64_t pairs[][2] = {{1, 1}, {1, 2}, {2, 1}, {3, 1}, {2, 2}};
    Shot shot = {"multiply_add", .groups = rig->groups, rig->group_size};
    rig_stretch(rig, &shot, shot_seconds);
    profile->device[FIGURE_CONCURRENT_KERNELS] = count_concurrent(rig, shot);
    const double filled = median_time(rig, &shot, 1);
    json_t *checks = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        Shot shots[2] = {shot, shot};
        Footprint footprints[2];
        for (int side = 0; side < 2; side++) {
            const int64_t groups = shots[side].groups = mr_max(1, rig->groups * pairs[i][side] / 2);
            const double seconds = median_time(rig, &shots[side], 1);
            footprints[side] = (Footprint){
                groups,        rig->group_size,
                RIG_REGISTERS, 0,
                seconds * 1e9, fmin(1, filled / seconds * (double)groups / (double)rig->groups)};
        }
        const Overlap overlap = mapper_estimate_overlap(profile, &footprints[0], &footprints[1]);
        const double apart = footprints[0].nanoseconds + footprints[1].nanoseconds;
        json_array_append_new(checks,
                              json_pack("{s[II] ss sf sf}", "groups", (json_int_t)shots[0].groups,
                                        (json_int_t)shots[1].groups, "overlap",
                                        mapper_overlap_name(overlap.kind), "predicted",
                                        overlap.nanoseconds / apart, "measured",
                                        median_time(rig, shots, 2) * 1e9 / apart));
    }
    return checks;
}
