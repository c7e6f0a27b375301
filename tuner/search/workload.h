/* A workload is what every candidate is run on: input files in the tuner's folder, and a number of
 * iterations. A reader without --input gets seeded random data. A trial is one run, and a label
 * names the outputs that it leaves, so that they can be checked. */
#ifndef TUNER_SEARCH_WORKLOAD_H
#define TUNER_SEARCH_WORKLOAD_H

#include "codegen/host/emit.h"
#include "tuner/base/child.h"
#include "tuner/compare/outputs.h"

typedef struct {
    const MrScalar *scalars;
    int64_t count;
} Decoded;

typedef struct {
    Arena *arena;
    const IrGraph *graph;
    const char *folder;
    const char **given;       /* by node: the file that --input names, or NULL */
    const char *input_format; /* for those whose extension gives none; may be NULL */
    const char *columns;      /* and the decimal mark, for tables */
    int decimal_mark;
    Decoded *decoded;  /* by node: the start of such a file, unless it holds the items' own form */
    int32_t int_limit; /* seeded ints are below this */
    bool repeats;      /* a given file that is too short is repeated */
    int64_t iterations;
} Workload;

/* Returns false after a message, if the options do not suit the program. */
bool workload_take_inputs(Workload *workload, const Build *build, const GPtrArray *inputs);
bool workload_is_seeded(const Workload *workload);

/* Scalars that the files of one kind move in an iteration. */
int64_t workload_scalars(const Workload *workload, MrNodeKind kind);
/* Writes the input for so many iterations. Returns false after a message. */
bool workload_resize(Workload *workload, int64_t iterations);

typedef struct {
    ChildResult child;
    double seconds, kernel_seconds, host_seconds;
    double joules; /* NAN if they were not measured */
    int64_t batch;
    bool used_device;
} Trial;

typedef struct {
    const char *executable, *device;
    int64_t iterations;
    int64_t batch;     /* 0 for the plan's own */
    const char *label; /* under which the output is kept; NULL to discard it */
    double seconds;    /* that it may take */
} RunRequest;

Trial workload_run(const Workload *workload, RunRequest request);

Outputs workload_outputs(const Workload *workload);
/* The options that give the program this input, and end it after so many iterations. */
GPtrArray *workload_arguments(const Workload *workload, int64_t iterations);

#endif
