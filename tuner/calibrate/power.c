/* Idle and busy power. */
#include "runtime/base/support.h"
#include "runtime/measure/energy.h"
#include "tuner/calibrate/calibration.h"

static const double window_seconds = 2; /* many updates of the slowest counter */

/* The power while a launch is repeated or, without one, at rest. */
static double watts(ProbeDevice *device, MrMeter *meter, ProbeLaunch *launch) {
    if (launch)
        probe_set_duration(device, launch, window_seconds / 40);
    mr_meter_start(meter);
    const double start = mr_seconds();
    if (!launch)
        g_usleep((gulong)(window_seconds * G_USEC_PER_SEC));
    while (launch && mr_seconds() - start < window_seconds)
        probe_time(device, launch, 1);
    const double seconds = mr_seconds() - start;
    return mr_meter_stop(meter) / seconds;
}

static bool measure(ProbeDevice *device, MrMeter *meter, Profile *profile) {
    if (mr_meter_counters(meter)->count == 0)
        return false;
    const double idle = watts(device, meter, NULL);
    if (!mr_meter_covers(meter, !device->opened->info.shares_memory))
        return false;
    const double core =
        watts(device, meter, &(ProbeLaunch){"multiply_add", .on_host = true}) - idle;
    if (core > 1e-3 && mr_meter_covers(meter, false))
        profile->host[FIGURE_CORE_WATTS] = core;
    const double busy =
        watts(device, meter,
              &(ProbeLaunch){"multiply_add", .groups = device->groups, device->group_size});
    if (isnan(busy))
        return false;
    profile->device[FIGURE_IDLE_WATTS] = idle;
    profile->device[FIGURE_BUSY_WATTS] = fmax(busy, idle);
    return true;
}

bool calibration_measure_power(ProbeDevice *device, Profile *profile) {
    const MrDeviceInfo *info = &device->opened->info;
    MrMeter *meter =
        mr_meter_create(&(MrCards){info->model.kind == MR_DEVICE_GPU, {info->bus_address}});
    const bool is_measured = measure(device, meter, profile);
    mr_meter_destroy(meter);
    return is_measured;
}
