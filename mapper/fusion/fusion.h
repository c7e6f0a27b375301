/* What the steps of mapping one partition share. */
#ifndef MAPPER_FUSION_FUSION_H
#define MAPPER_FUSION_FUSION_H

#include "mapper/plan/plan.h"

typedef struct {
    Arena *arena;
    const IrGraph *graph;
    const Regions *regions;
    const Plan *plan;
    const bool *wanted; /* by channel: a partition that is already mapped reads it */
    GHashTable *tables;
    GHashTable *traits; /* IrCode to its Traits */
    Partition *partition;
    GHashTable *members;   /* node to itself */
    GHashTable *buffers;   /* node or input channel to its Buffer */
    GPtrArray *inputs;     /* Buffer */
    GHashTable *constants; /* bits to slot, plus one */
    GHashTable *offsets;   /* splitter or joiner to the running sums of its weights */
} Fusion;

/* Where a scalar on a channel comes from: part of a firing or input, or else a constant. */
typedef struct {
    Buffer *buffer;
    int64_t firing;
    int32_t part;
    MrScalar constant;
} Origin;

/* demand.c */

Origin fusion_resolve(Fusion *fusion, const IrChannel *channel, int64_t position);
/* The entry of a live firing; for another, that of the next live one. */
int64_t fusion_entry(const Buffer *buffer, int64_t firing);
int64_t fusion_firing(const Buffer *buffer, int64_t entry);
/* Works backwards from the outputs to the ports, the stages and what each must compute and keep. */
void fusion_find_demand(Fusion *fusion);

/* layout.c */

/* Chooses the step and the jamming, and places the buffers. Returns whether they fit the budget. */
bool fusion_lay_out(Fusion *fusion);
/* Places the buffers of the thread shape, whose slots become registers. */
void fusion_lay_out_registers(Fusion *fusion);
int64_t fusion_budget(const MrDeviceModel *model);

/* The steps over which what a worker does ahead of its segment is negligible in its region. */
int32_t fusion_shortest_segment(const Partition *partition);

/* The most private memory that a worker of a CPU is given. Thread stacks have 2 MB or more. */
enum { FUSION_PRIVATE_BYTES = 1 << 20 };

typedef struct {
    int64_t start, end;
    int32_t last_use;
} Extent;

/* First fit, among the Extents that are still in use `now`. Returns the start. */
int64_t fusion_reserve(GArray *extents, int64_t floor, int64_t size, int32_t now, int32_t last_use);

/* blocking.c */

/* Sets the passes, and the buffers that they fill. */
void fusion_block(Fusion *fusion);

/* clocks.c */

bool fusion_has_clock(const Buffer *stage);
/* Lets lanes share a stage's tick where its period is short. Gives the iterations by whose
 * multiples the lanes must then lie apart. */
int64_t fusion_align_ticks(const Partition *partition);
/* Comes after the layout. */
void fusion_set_clocks(Fusion *fusion);

/* addressing.c */

void fusion_address(Fusion *fusion);

/* explain.c */

/* `cut` is the end of the sentence. */
Reason fusion_explain(const Fusion *fusion, const char *cut);

#endif
