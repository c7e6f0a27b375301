/* The compiler's command line: its own options, and those of the program that it builds or runs.
 *
 * An action is what one call of the compiler does. Each option is obeyed or refused, never ignored,
 * so its row in table.c lists the modes in which it applies. */
#ifndef DRIVER_OPTIONS_OPTIONS_H
#define DRIVER_OPTIONS_OPTIONS_H

#include "codegen/report/dump.h"
#include "frontend/syntax/import.h"
#include "runtime/base/options.h"

typedef enum {
    ACTION_BUILD,
    ACTION_RUN,
    ACTION_INTERPRET,
    ACTION_CHECK,
    ACTION_DUMP,
    ACTION_DUMP_IR,
    ACTION_PREDICT,
    ACTION_CALIBRATE,
    ACTION_LIST_DEVICES,
    ACTION_COUNT
} Action;

/* A mode is an action, as the bit 1 << action. A build with --shared has a mode of its own instead,
 * and --tune adds one. */
enum { MODE_LIBRARY = 1 << ACTION_COUNT, MODE_TUNING = MODE_LIBRARY << 1 };

/* Every list holds strings. */
typedef struct {
    Arena *arena;
    char *const *words; /* the whole command line */
    Action action;
    GPtrArray *sources, *profiles;
    const Source *standard_source;        /* what the source "-" stands for */
    GPtrArray *libraries;                 /* C files, libraries, and -l and -L options */
    GPtrArray *run_arguments;             /* for the program, where the compiler runs it */
    GPtrArray *inputs, *outputs;          /* of --input and --output */
    GPtrArray *compared;                  /* of --compare */
    GPtrArray *settings, *taps, *folders; /* of -D, --tap and -I */
    const char *output, *top, *emit, *dependency_file, *parameter_file, *dumped_pass;
    const char *device; /* to calibrate or tune for; "auto" unless it is named */
    DumpFormat format;
    MapperOptions mapping;
    bool flushes_denormals;
    bool has_knobs;         /* which then replace any stored tuning */
    int64_t tuning_seconds; /* 0 for no tuning */
    MrOptions run;          /* the program's options; its lists last only while they are parsed */
    MrDefaults defaults;
    bool for_mpi, is_shared;
    Network network;
} Options;

/* Gives the compiler's rows and then the executable's, which start at the index `first_shared`. */
const MrOption *driver_option_table(Arena *arena, int *first_shared);

/* Returns -1 if there is work to do, or else the status to exit with. */
int driver_parse_options(Arena *arena, Options *options, int argc, char **argv);

static inline bool driver_builds(const Options *options) {
    return options->action == ACTION_BUILD || options->action == ACTION_RUN;
}

static inline bool driver_runs_program(const Options *options) {
    return options->action == ACTION_RUN || options->action == ACTION_INTERPRET ||
           options->action == ACTION_CHECK;
}

/* Once the graph is known: reports a default for an input or output that it does not have. */
bool driver_check_defaults(const Options *options, const IrGraph *graph);

/* The argv of the program that is run. */
char **driver_program_words(Arena *arena, const Options *options, const char *name);

#endif
