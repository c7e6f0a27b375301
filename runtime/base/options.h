/* The options of a run. */
#ifndef RUNTIME_BASE_OPTIONS_H
#define RUNTIME_BASE_OPTIONS_H

#include "common/program.h"

typedef enum {
    MR_CHOICE_AUTO,
    MR_CHOICE_BEST,
    MR_CHOICE_ALL,
    MR_CHOICE_ONE,
    MR_CHOICE_LIST
} MrChoice;

typedef struct {
    int64_t iterations;
    int64_t batch; /* 0 lets the run time choose */
    const char *device;
    MrChoice choice;                /* what kind of value that is */
    const char **inputs, **outputs; /* each list ends with NULL */
    const char **input_formats, **output_formats, **calls;
    double input_rate, output_rate; /* 0 if they are not given */
    int64_t output_channels;
    double latency; /* seconds */
    bool repeats, pads;
    const char *control_file;
    bool wants_stats;
    const char *stats_file; /* NULL for a summary on standard error */
    const char *trace_file;
} MrOptions;

/* For getopt: longer options would make these ambiguous. */
#define MR_ABBREVIATIONS(input, output)                                                            \
    {"inp", required_argument, NULL, input}, {"inpu", required_argument, NULL, input},             \
        {"ou", required_argument, NULL, output}, {"out", required_argument, NULL, output},         \
        {"outp", required_argument, NULL, output}, {                                               \
        "outpu", required_argument, NULL, output                                                   \
    }

/* Returns -1 if the program should run, or else the status to exit with. */
int mr_options_parse(MrOptions *options, const MrProgram *program, int argc, char **argv);
void mr_options_free(MrOptions *options);

/* Reports a value of --device that names none. */
bool mr_parse_device(const char *device, MrChoice *choice);

/* Reads a whole number that is at least `least`, or reports what is wrong with it. */
bool mr_parse_count(const char *option, const char *text, int64_t least, int64_t *count);

/* Likewise for a sample rate, which may end in k or M, and for a number of channels. */
bool mr_parse_rate(const char *option, const char *text, double *rate);
bool mr_parse_channels(const char *text, int64_t *count);

#endif
