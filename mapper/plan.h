/* How one device model runs a graph: partitions, their layout, and the reason for each.
 *
 * A partition runs in steps of a few of its own iterations. Within a step everything is static: the
 * items live in the slots of one arena, each slot holding a scalar for every lane. Only filters
 * that compute become stages. Splitters, joiners and filters that only move data are resolved into
 * the addresses that stages read from, and firings whose output nothing reads are left out. */
#ifndef MAPPER_PLAN_H
#define MAPPER_PLAN_H

#include "common/device.h"
#include "mapper/regions.h"

typedef enum { SHAPE_HOST, SHAPE_LANES } Shape;

/* The slot of scalar i in window g is base + row(g) + column(i), or base + indirect[row(g) + i].
 * Rows and columns go by their stride unless they have a table. */
typedef struct {
    int32_t base, row_stride, column_stride;
    const IrVariable *rows, *columns, *indirect;
} Addressing;

/* The slots that a stage or an input fills. They hold entries: the firings of a stage that are
 * live, or the scalars of an input. Entries are numbered from the first that iteration 0 makes. */
typedef struct {
    const IrNode *node;       /* of a stage */
    const IrChannel *channel; /* of an input */
    int32_t width;            /* slots in an entry */
    int32_t count;            /* entries in an iteration */
    int32_t kept;             /* entries of earlier steps that are still read */
    int32_t warm;             /* iterations that a lane computes ahead of its segment */
    int32_t base;             /* the first slot; the kept entries come first */

    /* Of a stage. */
    Addressing input;
    int32_t jam;         /* neighbouring firings that run as one */
    int32_t workspace;   /* the slot of its local arrays, or -1 if they are private */
    int64_t first_valid; /* entries before this, counted from the start of a launch, have no real
                            input */

    /* The rest is the mapper's working. Firings, or an input's positions, repeat with the period.
     */
    int64_t start, period;
    int32_t
        *ranks; /* by place in the period: how many live firings precede it; one more at the end */
    int32_t *live; /* the places that are live */
    int64_t edge;  /* the number of entry 0, among the live firings counted from `start` */
    int64_t lowest, highest; /* of the firings that iteration 0 reads */
    int32_t last_reader;     /* as a node's id; beyond them all for an output */
} Buffer;

/* How a port's scalars get between the order of the stream and the lanes: one by one, by square
 * transposes, or by the few shuffles that suffice when a short step's lanes lie side by side. */
typedef enum { TRANSFER_ITEMS, TRANSFER_ROWS, TRANSFER_PACKED } Transfer;

typedef struct {
    MrPort port;
    Transfer transfer;
    bool in_scratch;      /* it leads to or from another partition of the region */
    const Buffer *buffer; /* of an input */
    Addressing source;    /* of an output, as one window */
} Port;

typedef struct {
    int32_t id;
    Shape shape;
    const Region *region; /* NULL for files */
    GPtrArray *nodes;
    const char *reason;
    double nanoseconds; /* predicted for one iteration of the graph */

    /* Of a partition of a parallel region. */
    int64_t scale, lead; /* as in MrPartition */
    int32_t lanes, step, warm_steps;
    bool adjacent; /* neighbouring lanes take neighbouring steps, not segments of their own */
    bool risky;
    GPtrArray *stages;   /* Buffer, in order */
    GPtrArray *ports;    /* Port: inputs, then outputs */
    MrScalar *constants; /* what the first slots hold */
    int32_t constant_count;
    int32_t slots;
    int64_t bytes; /* the working set of one worker */
} Partition;

typedef struct {
    MrDeviceModel model;
    int optimisation;
    int32_t work_group_size;
    bool arena_in_scratch;
    GPtrArray *partitions; /* Partition, of every region and the files, in order of data flow */
    const Partition **partition_of; /* by node */
    bool *pays;                     /* by region */
    double nanoseconds;
} Plan;

/* `host` is the plan for the host, or NULL when that is the one being made. */
const Plan *mapper_plan(Arena *arena, const IrGraph *graph, const Regions *regions,
                        const MrDeviceModel *model, int optimisation, const Plan *host);

/* Returns what is wrong, or NULL. */
const char *mapper_verify(const IrGraph *graph, const Plan *plan);

/* Whether the partition has anything to compute, as a kernel or as its twin on the host. */
static inline bool mapper_is_fused(const Partition *partition) {
    return partition->ports && partition->ports->len > 0;
}

/* A filter with settings is alone in its partition. */
static inline int32_t mapper_setting_length(const Partition *partition) {
    const IrFilter *filter = ((const IrNode *)partition->nodes->pdata[0])->filter;
    return filter ? filter->code->state_length : 0;
}

static inline const char *mapper_shape_name(Shape shape) {
    return shape == SHAPE_HOST ? "host" : "lanes";
}

#endif
