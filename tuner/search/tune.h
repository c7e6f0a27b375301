/* --tune: searches for the knobs that make a program fastest on one device. A knob overrides one of
 * the mapper's choices, and a tuning is a set of knobs. */
#ifndef TUNER_SEARCH_TUNE_H
#define TUNER_SEARCH_TUNE_H

#include "codegen/host/emit.h"
#include "mapper/rewrite/rewrite.h"
#include "tuner/base/store.h"
#include "tuner/compare/reference.h"

/* A program on one device: all that it takes to turn a Tuning into a plan. */
typedef struct {
    const Build *build; /* with the host's plan */
    Variants *variants;
    MapperOptions mapping;
    const MrDeviceInfo *device;
    const Profile *given, *own; /* from --profile, and the device's; the same without --profile */
} Subject;

Plan *tuner_plan(Arena *arena, const Subject *subject, const Tuning *tuning);
const char *tuner_describe(Arena *arena, const Tuning *tuning);

typedef struct {
    double seconds;
    const char *device;      /* as candidates are to get it */
    const GPtrArray *inputs; /* of --input */
    const char *folder;      /* for the tuner's own files */
    TuningKey key;
    /* Makes an executable, or returns false after a message. */
    bool (*build)(const void *context, const Build *build, const char *executable);
    const void *context;
    const char *input_format; /* or NULL */
    const char *columns;      /* likewise */
    int decimal_mark;
    const Interpreter *interpreter;
} TuningJob;

/* Stores each new best tuning at once. Returns false after a message. The caller must have called
 * child_hold_signals. */
bool tuner_tune(Arena *arena, const Subject *subject, const TuningJob *job);

#endif
