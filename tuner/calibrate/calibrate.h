/* --calibrate: measures a device and the host, and writes their profile for the cost model. */
#ifndef TUNER_CALIBRATE_CALIBRATE_H
#define TUNER_CALIBRATE_CALIBRATE_H

#include "tuner/calibrate/probe_device.h"

/* Gives the text of a profile, or NULL after a message. The device may be the host. A `sheet` (a
 * profile from a data sheet), if there is one, gives the kind and the sizes that the driver does
 * not report. */
const char *tuner_calibrate(Arena *arena, const MrDeviceInfo *info, const Profile *sheet,
                            ProbeLoader loader);

#endif
