/* --calibrate: measures a device and the host, and writes their profile for the cost model. */
#ifndef TUNER_CALIBRATE_CALIBRATE_H
#define TUNER_CALIBRATE_CALIBRATE_H

#include "codegen/print/printer.h"
#include "mapper/profile/prices.h"
#include "runtime/device/devices.h"

/* The C file of the host's microbenchmarks, for a shared library. */
SourceFile tuner_host_probes(Arena *arena);

/* Gives the text of a profile, or NULL after a message. `host_probes` is that library, opened. A
 * `sheet` (a profile from a data sheet), if there is one, gives the kind and the sizes that the
 * driver does not report. */
const char *tuner_calibrate(Arena *arena, const MrDeviceInfo *info, const Profile *sheet,
                            void *host_probes);

#endif
