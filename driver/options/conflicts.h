/* Options that do not go together. */
#ifndef DRIVER_OPTIONS_CONFLICTS_H
#define DRIVER_OPTIONS_CONFLICTS_H

#include "driver/options/options.h"

/* What was given, where that matters beyond its value. */
typedef struct {
    Arena *arena;
    Options *options;
    GPtrArray *outputs;       /* of --output, which means -o unless the program is interpreted */
    const char *action;       /* the option that chose it */
    const char *mapping;      /* an option that only a mapping obeys */
    const char *for_device;   /* one of those that the interpreter cannot obey */
    const char *building;     /* an option that only a build obeys */
    const char *interpreting; /* an option of the program's */
    const char *planning;     /* one of those that calibration cannot obey */
    const char *network;      /* an option that describes one */
    const char *defaulting;   /* an option of the program's that a build makes its default */
    const char *for_output;   /* one of those that --check cannot obey */
    bool device;
    bool iterations;
} Given;

/* Once all are parsed. Fails after a message. */
bool driver_reconcile(Given *given);

#endif
