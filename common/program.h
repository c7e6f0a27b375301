/* The tables by which a compiled or interpreted program describes itself to the run time. */
#ifndef COMMON_PROGRAM_H
#define COMMON_PROGRAM_H

#include "common/fault.h"
#include "common/flow.h"
#include "common/scalar.h"

#include <setjmp.h>
#include <stdbool.h>

typedef enum { MR_FILTER, MR_READER, MR_WRITER, MR_DUPLICATE, MR_SPLIT, MR_JOIN } MrNodeKind;

typedef enum { MR_DEVICE_HOST, MR_DEVICE_CPU, MR_DEVICE_GPU } MrDeviceKind;

typedef struct MrAllocation MrAllocation;

/* Consecutive firings of one filter. */
typedef struct {
    const MrScalar *input;
    MrScalar *output;
    MrScalar *state;
    const void *const *tables; /* what sets this instance apart from others with its code */
    int32_t count;
    int32_t completed; /* kept current by code that can fault */
    FILE *printed;
    MrAllocation *allocations; /* the newest first */
    MrFault fault;
    jmp_buf escape; /* taken on a fault */
} MrFiring;

typedef void MrFire(MrFiring *firing);

typedef struct {
    MrNodeKind kind;
    const char *path;
    int32_t region;      /* -1 for readers and writers */
    int64_t startup;     /* firings before the first iteration */
    int64_t repetitions; /* firings in each iteration */
    int32_t input_count, output_count;
    const int32_t *channels; /* the inputs, then the outputs */
    MrFire *work, *prework;
    const void *const *tables;
    int32_t state_length, initial_length; /* the state past its initial part starts as zero */
    const MrScalar *initial;
    bool prints;
    const char *file;
} MrNode;

typedef struct {
    MrFlow flow;
    const MrScalar *enqueued;
} MrChannel;

/* Regions are listed so that data flows only to the same or a later one. */
typedef struct {
    bool parallel;
    int64_t first_iteration; /* the first that depends on no prework */
} MrRegion;

/* Where a partition meets a channel. Its iteration n moves the scalars from origin + n * rate. */
typedef struct {
    int32_t channel;
    bool is_output;
    int32_t rate;
    int64_t origin;
} MrPort;

/* A launch's arguments sit in its batch, in a header of these words and one offset for each port.
 */
enum { MR_HEADER_FAULT, MR_HEADER_STEPS, MR_HEADER_ITERATIONS, MR_HEADER_WORKERS, MR_HEADER_PORTS };

/* Ports that leave the region point into items; those between its partitions, into scratch, which
 * starts with the workers' arenas if those are not private. */
typedef void MrHostKernel(MrScalar *items, MrScalar *scratch, int32_t header);

typedef struct {
    const char *name;
    int32_t id; /* as --dump-graph numbers it */
    int32_t region;
    int64_t scale;        /* its own iterations in one of the graph */
    int64_t lead;         /* its own iterations run ahead of a range, for later partitions' halos */
    int32_t lanes;        /* segments of the stream that one worker computes at once */
    int32_t step;         /* its own iterations in one step of a lane */
    int32_t warm_steps;   /* steps that a lane repeats to fill its peek windows */
    int32_t arena_length; /* scalars of scratch that each worker needs */
    int32_t port_count;
    const MrPort *ports;
    MrHostKernel *host;
} MrPartition;

/* How one kind of device runs the parallel regions. */
typedef struct {
    const char *profile;
    MrDeviceKind kind;
    int32_t work_group_size;
    int32_t partition_count;
    const MrPartition *partitions;
    const bool *pays;     /* by region: whether the device is predicted to beat the host */
    double nanoseconds;   /* predicted for one iteration */
    const char *source;   /* OpenCL C */
    int32_t table_length; /* of tables that do not fit in constant memory */
    const MrScalar *tables;
} MrPlan;

typedef struct {
    int32_t node_count, channel_count, region_count, plan_count;
    const MrNode *nodes; /* in the order written */
    const MrChannel *channels;
    const MrRegion *regions;
    const MrPlan *plans;  /* the host's comes first */
    const char *preamble; /* what init functions printed */
    int64_t iterations;   /* the default for -i */
    bool strict_float;
} MrProgram;

/* The firings of a node after start-up and so many iterations. */
static inline int64_t mr_node_firings(const MrNode *node, int64_t iterations) {
    return node->startup + iterations * node->repetitions;
}

static inline _Noreturn void mr_fault(MrFiring *firing, const MrSite *site, int32_t value,
                                      int32_t bound) {
    firing->fault = (MrFault){site, value, bound};
    longjmp(firing->escape, 1);
}

static inline int32_t mr_check_below(MrFiring *firing, const MrSite *site, int32_t value,
                                     int32_t bound) {
    if ((uint32_t)value >= (uint32_t)bound)
        mr_fault(firing, site, value, bound);
    return value;
}

static inline int32_t mr_check_equal(MrFiring *firing, const MrSite *site, int32_t value,
                                     int32_t bound) {
    if (value != bound)
        mr_fault(firing, site, value, bound);
    return value;
}

static inline int32_t mr_check_divisor(MrFiring *firing, const MrSite *site, int32_t value) {
    if (value == 0)
        mr_fault(firing, site, 0, 0);
    return value;
}

static inline void mr_print_int(MrFiring *firing, int32_t value) {
    fprintf(firing->printed, "%d", value);
}

static inline void mr_print_bool(MrFiring *firing, int32_t value) {
    fputs(value ? "true" : "false", firing->printed);
}

static inline void mr_print_float(MrFiring *firing, float value) {
    /* A NaN's sign differs between devices, so it is not shown. */
    fprintf(firing->printed, "%f", isnan(value) ? (double)NAN : (double)value);
}

static inline void mr_print_text(MrFiring *firing, const char *text) {
    fputs(text, firing->printed);
}

/* A zeroed local array that is too large for the stack, or of a length not known in advance. */
typedef struct {
    MrFiring *firing;
    void *memory;
} MrBlock;

MrBlock mr_allocate(MrFiring *firing, int32_t length);
void mr_release(const MrBlock *block);
#define MR_RELEASED __attribute__((cleanup(mr_release)))

/* An executable's whole life: options, the run and its exit status. */
int mr_main(const MrProgram *program, int argc, char **argv);

#endif
