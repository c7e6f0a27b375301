/* Calibration and tuning, as the command line asks for them. */
#ifndef DRIVER_TUNING_H
#define DRIVER_TUNING_H

#include "driver/machine.h"
#include "tuner/search/tune.h"

/* Returns the exit status. */
int driver_calibrate(Arena *arena, const Options *options);

/* A program that has been mapped, with all that is needed to find or make its tunings. */
typedef struct {
    const Options *options;
    Machine *machine;
    Subject subject;           /* without a device or profiles */
    const GPtrArray *profiles; /* that the build is for */
    GChecksum *text;           /* of the sources and -D */
} Tunable;

/* Returns false after a message. */
bool driver_tune(Arena *arena, const Tunable *tunable);

/* Adds a plan for each present device with a stored tuning, ahead of the one that it improves. The
 * host's plan is replaced. */
void driver_apply_tunings(Arena *arena, const Tunable *tunable);

#endif
