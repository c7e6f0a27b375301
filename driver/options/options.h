/* The compiler's command line. */
#ifndef DRIVER_OPTIONS_OPTIONS_H
#define DRIVER_OPTIONS_OPTIONS_H

#include "codegen/report/dump.h"

typedef enum {
    ACTION_BUILD,
    ACTION_RUN,
    ACTION_INTERPRET,
    ACTION_CHECK,
    ACTION_DUMP,
    ACTION_PREDICT,
    ACTION_CALIBRATE,
    ACTION_LIST_DEVICES
} Action;

typedef struct {
    Action action;
    GPtrArray *sources, *profiles; /* strings */
    GPtrArray *libraries;          /* strings: C files, libraries, and -l and -L options */
    GPtrArray *run_arguments;      /* strings: for the program, under --run and --interpret */
    GPtrArray *inputs;             /* strings: of --input, for the tuner */
    GPtrArray *settings, *taps, *folders; /* strings: of -D, --tap and -I */
    const char *output, *top, *emit, *dependency_file;
    const char *device; /* to calibrate or tune for; "auto" unless it is named */
    DumpFormat format;
    MapperOptions mapping;
    bool has_knobs;         /* which then replace any stored tuning */
    int64_t tuning_seconds; /* 0 for no tuning */
    int64_t iterations;
    MrDefaults defaults;
    bool for_mpi, is_shared;
    Network network;
} Options;

/* Returns -1 if there is work to do, or else the status to exit with. */
int driver_parse_options(Arena *arena, Options *options, int argc, char **argv);

/* The argv of the program that is run. */
char **driver_program_words(Arena *arena, const Options *options, const char *name);

#endif
