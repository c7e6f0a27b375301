/* The tables by which a compiled or interpreted program describes itself to the run time.
 *
 * A node is a filter, splitter, joiner, reader or writer. After start-up, the graph repeats an
 * iteration, in which each node fires a fixed number of times. Nodes are grouped into regions,
 * which are either parallel or sequential. For each kind of device, a plan cuts the parallel
 * regions into partitions, and each partition is one kernel. */
#ifndef COMMON_PROGRAM_H
#define COMMON_PROGRAM_H

#include "common/linear.h"
#include "common/printing.h"
#include "common/recurrence.h"
#include "common/route.h"

typedef enum { MR_FILTER, MR_READER, MR_WRITER, MR_DUPLICATE, MR_SPLIT, MR_JOIN } MrNodeKind;

typedef enum { MR_DEVICE_HOST, MR_DEVICE_CPU, MR_DEVICE_GPU } MrDeviceKind;

typedef enum { MR_API_HOST, MR_API_OPENCL, MR_API_CUDA, MR_API_COUNT } MrApi;

typedef enum { MR_FORMAT_WORDS, MR_FORMAT_BITS } MrFormat;

/* What a file's items are made of. A struct's scalars count as floats, whatever they hold. */
typedef struct {
    MrNumberType type;
    bool is_complex, is_struct;
} MrItemKind;

/* A handler, for calls from outside. `kinds` has a letter for each parameter: b, i, l, f or
 * d, or its capital for a final array. It is NULL if the handler takes anything else. */
typedef struct {
    const char *name, *kinds;
    /* Only the compiler has these: the name and the type of each parameter, and then NULL. */
    const char *const *parameters;
} MrHandler;

/* How a filter with state starts at any firing: it sets its counters, and first runs `memory`
 * earlier firings, whose output is dropped. Before its counters `settle`, it starts from 0. */
typedef struct {
    int64_t memory;
    int32_t settle, period; /* the period is 0 if it cannot */
} MrRestart;

enum { MR_PREFETCHER_SCALARS = 10 }; /* see codegen/target/prefetch.inc */

enum { MR_GANG_LANES = 4, MR_GANG_SIZE = 16 };

/* Of all the while loops in one firing. Vector code leaves a longer firing to the plain code. */
enum { MR_MOST_TRIPS = 4096 };

/* Instances that fire together, in the lanes of a few vectors. A short gang repeats its last
 * member. */
typedef struct {
    /* It takes a firing for each, and sets the first one's count to 0 if it gives up. NULL if there
     * is no gang. */
    MrFire *fire;
    int32_t members[MR_GANG_SIZE];
} MrGang;

typedef struct {
    MrNodeKind kind;
    const char *path;
    const MrSite *origin; /* the user's own add that led to it, or NULL */
    int32_t region;       /* -1 for readers and writers */
    int64_t startup;      /* firings before the first iteration */
    int64_t repetitions;  /* firings in each iteration */
    int32_t input_count, output_count;
    const int32_t *channels; /* the inputs, then the outputs */
    MrFire *const *phases;   /* from MR_PREWORK, which may be NULL, to the last handler */
    const MrRules *rules;    /* of prework and work, if the code moves items one at a time */
    /* Optional, under a dynamic rate: runs up to `count` firings that are sure to find their input
     * and room for their output. On a side whose rate varies, it starts none at or past `input_end`
     * or `output_end`. It leaves `input` and `output` after those that it has completed. A poll may
     * lower the count, but must not suspend it. */
    MrFire *fire_several;
    const void *const *tables;
    int32_t state_length, initial_length; /* the state past its initial part starts as zero */
    const MrScalar *initial;
    MrRestart restart;
    const MrLinear *linear; /* of a filter whose work is faster by convolution, or NULL */
    MrGang gang;
    const MrRecurrence *recurrence; /* that it is a node of, or NULL */
    bool prints;
    bool may_fault; /* or never end */
    bool calls_natives;
    bool is_ordered; /* its calls must keep their order among those of other filters */
    const char *file;
    const char *usual_format; /* if no option or extension gives one; may be NULL */
    double stated_rate;       /* that the source says a reader must have, or 0 */
    MrFormat format;
    MrItemKind item;
    bool is_tap; /* a writer that --tap added */
    int32_t handler_count;
    const MrHandler *handlers;

    /* Of a program that runs on demand. */
    int32_t part;
    bool is_dynamic;
    bool is_unbounded; /* nothing proves that its firings end soon */
    bool is_sink;
    bool is_in_front; /* which is what the pipeline runs */
} MrNode;

/* Nodes whose static rates tie their firings together. Each part has an iteration of its own. */
typedef struct {
    bool is_counted; /* it holds a sink, so -i counts its iterations */
} MrPart;

/* Regions are listed so that data flows only to the same or a later one. A slice is the smallest
 * range that a launch can cover. It is one iteration, except in the region of a filter that
 * receives messages, where it is one firing. */
typedef struct {
    bool parallel;
    int64_t first_iteration; /* the first that depends on no prework */
    /* The same on the host, whose launches find zeros before the start of their inputs. A delay of
     * an input needs no prework there. */
    int64_t first_after_zeros;
    int64_t slices;          /* in one iteration */
    int64_t shortest_launch; /* slices; fewer do not pay for one */
} MrRegion;

/* Where a partition meets a channel. Its iteration n moves the scalars from origin + n * rate. */
typedef struct {
    int32_t channel;
    bool is_output;
    int32_t rate;
    int64_t origin;
    /* Of an input that is read in place; otherwise 0. So many iterations share each window, and
     * the rate is then only their average, rounded up. */
    struct {
        int32_t iterations, pop, peek;
    } window;
} MrPort;

/* A filter's count of firings at the start of a launch: origin + rate * slice, modulo the period.
 * Without one it is shifted right, and taken modulo 2^32. */
typedef struct {
    int64_t origin, rate;
    int32_t period, shift;
} MrClock;

/* A launch's arguments sit in its batch, in a header of these words, the place of each port, the
 * clocks and the settings. A place takes two words, the low one first. Only the host's kernels in a
 * library read the second, since the caller's arrays may lie anywhere. */
enum { MR_HEADER_FAULT, MR_HEADER_STEPS, MR_HEADER_ITERATIONS, MR_HEADER_SLICES, MR_HEADER_PORTS };

/* The word at which a port's place starts. The clocks start where a further port's would. */
static inline int32_t mr_header_port(int32_t port) {
    return MR_HEADER_PORTS + 2 * port;
}

/* A launch or a lane should compute at least so many times what it repeats to fill windows. */
enum { MR_WORK_PER_REPEATED = 16 };

enum { MR_MOST_QUEUES = 4 }; /* for the kernels of one launch */

typedef struct {
    const char *name;
    int32_t id; /* as --dump-graph numbers it */
    int32_t region;
    /* In a sequential region, a recurrence has a kernel for MR_KEEP_ALL and then one for
     * MR_KEEP_STATE. Their segments are whole steps long. One with columns has only the first, and
     * a step of them for each work-item. */
    int32_t recurrence;
    int64_t scale; /* its own iterations in `span` of the graph */
    int64_t span;
    int64_t lead;       /* its own iterations run ahead of a range, for later partitions' halos */
    int32_t lanes;      /* segments of the stream that one work-group computes at once */
    int32_t step;       /* its own iterations in one step of a lane */
    int32_t warm_steps; /* steps that a lane repeats to fill its peek windows */
    int32_t shortest_segment; /* steps, or a recurrence's firings, that make a warm-up negligible */
    double share;             /* of the predicted time of its part's fused kernels */
    int32_t alignment;        /* a lane's steps are a multiple of this, so lanes' counters agree */
    int32_t group_size;       /* work-items in a work-group */
    int32_t local_bytes;      /* that they share */
    int32_t residents;        /* work-groups that a compute unit runs at once */
    int32_t arena_length;     /* scalars of scratch that each work-group needs */
    int32_t setting_length;   /* scalars of state that only handlers change */
    const int32_t *settings;  /* the nodes that have them, in the header's order */
    int32_t port_count;
    const MrPort *ports;
    int32_t clock_count;
    const MrClock *clocks;
    int32_t queue;
    int32_t wait_count;
    const int32_t *waits; /* kernels in other queues, counted from the first of the region */
    bool alternates;      /* successive launches of the region have queues of their own */
    MrHostKernel *host;   /* runs one work-group */
} MrPartition;

static inline int32_t mr_header_length(const MrPartition *partition) {
    return mr_header_port(partition->port_count) + partition->setting_length +
           partition->clock_count;
}

/* A filter that the cost model holds responsible for a share of a partition's time. */
typedef struct {
    int32_t partition;
    int32_t region; /* -1 for reading; one past the last for writing */
    const char *name, *source;
    int32_t line;
    double share;
    /* On demand: one of its instances, and what they all take in an iteration of its part. */
    int32_t node;
    double nanoseconds;
} MrBlame;

enum { MR_MOST_BLAMED = 3 }; /* filters that a report names */

/* How one kind of device runs the parallel regions. */
typedef struct {
    const char *profile;
    MrDeviceKind kind;
    int32_t warp_width; /* of the host: the processor that its kernels and gangs are built for */
    int32_t group_size, local_bytes; /* the most that a kernel needs */
    int32_t partition_count;
    const MrPartition *partitions; /* in the order of submission */
    const bool *pays;              /* by region: whether the device is predicted to beat the host */
    bool uses_doubles;             /* so a device that has none cannot run it */
    bool is_placed;                /* a knob or a tuning has settled that, for runs of any length */
    double nanoseconds;            /* predicted for one iteration */
    const double *part_nanoseconds; /* the same for each part, or NULL if there is only one */
    double cost;                    /* that time, or its energy if that is the objective */
    double joules, added_joules;    /* for an iteration: in all, and above the idle machine's */
    const char *tuned_for;          /* the name of the only device that it is for, or NULL */
    const char *device_names;       /* as in its profile, or NULL */
    MrApi api;                      /* of the listed device that it was made for, or 0 */
    int64_t batch;                  /* iterations; 0 lets the run time choose */
    int32_t blame_count;
    const MrBlame *blames;              /* the heaviest partitions first */
    const char *source;                 /* of its kernels */
    const char *preludes[MR_API_COUNT]; /* what each API puts before that; NULL if it cannot */
    int32_t table_length;               /* of tables that do not fit in constant memory */
    const MrScalar *tables;
} MrPlan;

/* What a program gets of an input with several channels, such as stereo sound. */
typedef enum {
    MR_CHANNELS_UNSET, /* the program's first filter or splitter decides */
    MR_CHANNELS_EACH,
    MR_CHANNELS_INTERLEAVED,
    MR_CHANNELS_MIX
} MrChannelMode;

/* What the compiler was told of the executable's options; NULL or 0 where nothing. */
typedef struct {
    const char *input_format, *output_format;
    double input_rate, output_rate;
    int64_t output_channels;
    int32_t output_encoding; /* an MrEncoding */
    MrChannelMode channel_mode;
    /* What -D bound parameters to, and the executable must insist on. */
    bool is_rate_bound;
    int64_t input_channels;
} MrDefaults;

typedef struct {
    int32_t node_count, channel_count, region_count, plan_count;
    const MrNode *nodes; /* in the order written */
    const MrChannel *channels;
    const MrRegion *regions;
    int32_t recurrence_count;
    const MrRecurrence *recurrences; /* in the order of their nodes */
    const MrPlan *plans;             /* the host's comes first */
    const MrPlan *short_plan; /* a second of the host's, for a library's short calls; or NULL */
    const char *preamble;     /* what init functions printed */
    int64_t preamble_size;    /* in bytes */
    int64_t iterations;       /* the default for -i */
    bool flushes_denormals;   /* counts values below 2^-126 as 0 */
    bool has_independent_iterations; /* what one gives depends on its own input alone */
    MrServices services;             /* as they are at the start */

    /* Dynamic rates, messages and searches make a program run on demand, and then it has parts. */
    int32_t part_count, route_count;
    const MrPart *parts;
    const MrRoute *routes;
    bool in_lockstep; /* whatever has an effect fires an iteration at a time, and never ahead */

    bool saves_energy; /* its objective is energy, not time */
    MrDefaults defaults;
} MrProgram;

/* Whether the pipeline runs the node. Only a program with parts has others, which run on demand. */
static inline bool mr_is_in_front(const MrProgram *program, int32_t node) {
    return !program->part_count || program->nodes[node].is_in_front;
}

/* The firings of a node after start-up and so many iterations. */
static inline int64_t mr_node_firings(const MrNode *node, int64_t iterations) {
    return node->startup + iterations * node->repetitions;
}

enum { MR_MOST_FILE_THREADS = 8 }; /* that read or write one file for a GPU */

/* An executable's whole life: options, the run and its exit status. */
int mr_main(const MrProgram *program, int argc, char **argv);
/* The same, as one of the ranks of an MPI job. */
int mr_cluster_main(const MrProgram *program, int argc, char **argv);

#endif
