/* Fusion maps the nodes of one partition onto slots. map.c calls the functions below in turn: it
 * finds the live firings, lays the buffers out, and then finds the addresses and clocks. */
#ifndef MAPPER_FUSION_FUSION_H
#define MAPPER_FUSION_FUSION_H

#include "mapper/plan/index_formulas.h"

typedef struct {
    Arena *arena;
    const IrGraph *graph;
    const Regions *regions;
    const Plan *plan;
    const bool *wanted; /* by channel: a partition that is already mapped reads it */
    GHashTable *tables;
    GHashTable *traits; /* IrCode to its Traits */
    Partition *partition;
    GHashTable *members; /* node to itself */
    GHashTable *stages;  /* node to its Stage */
    GHashTable *inputs_by_channel;
    GPtrArray *inputs;     /* Input */
    GHashTable *constants; /* bits to slot, plus one */
    GHashTable *offsets;   /* splitter or joiner to the running sums of its weights */
} Fusion;

/* The mapper's scratch notes on a buffer. Codegen never sees them. */
struct Usage {
    /* Which firings are live repeats every `period` firings from `start`. For an input, read
     * "positions" for "firings"; all of them are live. */
    int64_t start, period;
    int32_t *ranks; /* by place in the period, and one more: how many live firings precede it */
    int32_t *live;  /* the places that are live */
    int64_t edge;   /* the number of entry 0, among the live firings counted from `start` */
    int64_t lowest, highest;      /* of the firings that iteration 0 reads */
    int32_t readers, last_reader; /* the latter is a node's id, or INT32_MAX for an output */
    const Reading *listed_by;     /* the latest reader, so that each lists the buffer once */

    /* In a tile. */
    int32_t depth;   /* the most stages on a path from an input */
    int64_t peers;   /* firings in an iteration, of all the stages at that depth */
    bool is_in_step; /* each firing reads only the entry of the same number from other stages */
    int32_t first_phase, written_phase, last_phase; /* in which the tile holds it */
    int32_t last_job;
    int64_t heaviest;  /* the most accesses that one job makes to it */
    int32_t narrowest; /* width, among the jobs that make many */
    int32_t grain;     /* slots that stay together and aligned, for wide accesses */
};

/* Where a scalar on a channel comes from: part of a firing or input, or else a constant. */
typedef struct {
    Buffer *buffer;
    int64_t firing;
    int32_t part;
    MrScalar constant;
} Origin;

/* live_firings.c */

static inline bool fusion_in_region(const Fusion *fusion, const IrNode *node) {
    return fusion->regions->placements[node->id].region == fusion->partition->region;
}

/* Follows a position back through whatever only moves data. */
Origin fusion_resolve(Fusion *fusion, const IrChannel *channel, int64_t position);
/* The entry of a live firing; for another, that of the next live one. */
int64_t fusion_entry(const Buffer *buffer, int64_t firing);
int64_t fusion_firing(const Buffer *buffer, int64_t entry);
/* Its number among the scalars of its buffer. */
int64_t fusion_scalar(Origin origin);
/* The position on its input channel at which the window for an entry of a stage starts. */
int64_t fusion_window(const Stage *stage, int64_t entry);
/* Whether the partition must deliver what one of its nodes pushes on the channel. */
bool fusion_is_wanted(const Fusion *fusion, const IrChannel *channel);
/* Makes the port for such a channel, and lengthens the lead to what its readers need. */
Port *fusion_new_output(const Fusion *fusion, const IrChannel *channel, int32_t rate);
/* Works backwards from the outputs to the ports, the stages and what each must compute and keep. */
void fusion_find_demand(Fusion *fusion);

/* in_place.c */

bool fusion_is_in_place(const Plan *plan, const Placement *placement, const IrNode *node);
/* Whether the partition is one light filter, which is faster in place even if it would fit. */
bool fusion_is_light_window(const Plan *plan, const Partition *partition);
/* Makes the stage and the ports for either kind. This takes the place of fusion_find_demand, and
 * leaves fusion_address nothing to do. */
void fusion_read_in_place(Fusion *fusion, const IrNode *node);

/* layout.c */

/* Chooses the step and the jamming, and places the buffers. Returns whether they fit the budget. */
bool fusion_lay_out(Fusion *fusion);
/* Places the buffers of the thread shape, whose slots become registers. */
void fusion_lay_out_registers(Fusion *fusion);
int64_t fusion_budget(const MrDeviceModel *model);

/* The steps of the shortest segment beside which the work ahead of it is negligible. */
int32_t fusion_shortest_segment(const Partition *partition);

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

bool fusion_has_clock(const Stage *stage);
/* A tick is a firing's place in the period of its filter's counters. Lanes share a tick whose
 * period is short, and must then lie a multiple of the returned iterations apart. */
int64_t fusion_align_ticks(const Partition *partition);
/* Comes after the layout. */
void fusion_set_clocks(Fusion *fusion);

/* addressing.c */

/* In the first strip, once the buffers are placed. */
int32_t fusion_slot(const Fusion *fusion, Origin origin);
void fusion_address(Fusion *fusion);

/* explain.c */

/* `cut` is a clause on why the region was cut, or empty. */
Reason fusion_explain(const Fusion *fusion, const char *cut);

#endif
