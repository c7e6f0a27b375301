/* The steps of calibration. Each adds figures, which are the prices of the cost model, to a
 * profile. */
#ifndef TUNER_CALIBRATE_CALIBRATION_H
#define TUNER_CALIBRATE_CALIBRATION_H

#include "tuner/calibrate/probe_device.h"

#include <jansson.h>

/* Every figure is the median of so many rounds, spread over the whole calibration, so that a
 * passing disturbance spoils none. */
enum { CALIBRATION_ROUNDS = 9 };

typedef struct Probes Probes;

Probes *probes_prepare(ProbeDevice *device);
/* Sets the figures that kernels and the host's code can time. */
void probes_run(Probes *probes, Profile *profile);

/* Sets the figures of files and threads. Returns false after a message. */
bool calibration_time_system(Profile *profile);

/* Sets how many kernels run at once, and gives the model's estimates for some pairs
 * beside their measurements. */
json_t *calibration_check_overlap(ProbeDevice *device, Profile *profile);

/* Returns whether a counter covers the device. */
bool calibration_measure_power(ProbeDevice *device, Profile *profile);

#endif
