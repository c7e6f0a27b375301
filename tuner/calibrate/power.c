/* Idle and busy power. */
#include "runtime/base/support.h"
#include "runtime/measure/energy.h"
#include "tuner/calibrate/calibration.h"

static const double window_seconds = 2; /* many updates of the slowest counter */

/* While a shot is repeated or, without one, at rest. */
static double watts(Rig *rig, MrMeter *meter, Shot *shot) {
    if (shot)
        rig_stretch(rig, shot, window_seconds / 40);
    mr_meter_start(meter);
    const double start = mr_seconds();
    if (!shot)
        g_usleep((gulong)(window_seconds * G_USEC_PER_SEC));
    while (shot && mr_seconds() - start < window_seconds)
        rig_time(rig, shot, 1);
    const double seconds = mr_seconds() - start;
    return mr_meter_stop(meter) / seconds;
}

static bool measure(Rig *rig, MrMeter *meter, Profile *profile) {
    if (mr_meter_counters(meter)->count == 0)
        return false;
    const double idle = watts(rig, meter, NULL);
    if (!mr_meter_covers(meter, !rig->device->info.shares_memory))
        return false;
    const double core = watts(rig, meter, &(Shot){"multiply_add", .on_host = true}) - idle;
    if (core > 1e-3 && mr_meter_covers(meter, false))
        profile->host[FIGURE_CORE_WATTS] = core;
    const double busy =
        watts(rig, meter, &(Shot){"multiply_add", .groups = rig->groups, rig->group_size});
    if (isnan(busy))
        return false;
    profile->device[FIGURE_IDLE_WATTS] = idle;
    profile->device[FIGURE_BUSY_WATTS] = fmax(busy, idle);
    return true;
}

bool calibration_measure_power(Rig *rig, Profile *profile) {
    MrMeter *meter = mr_meter_create();
    const bool is_measured = measure(rig, meter, profile);
    mr_meter_destroy(meter);
    return is_measured;
}
