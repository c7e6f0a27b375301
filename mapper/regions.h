/* The division of a graph into sequential and parallel regions, which holds for every device. */
#ifndef MAPPER_REGIONS_H
#define MAPPER_REGIONS_H

#include "ir/graph.h"

typedef struct {
    int32_t id;
    bool parallel;
    GPtrArray *nodes;        /* IrNode, in the graph's order */
    int64_t first_iteration; /* the first that depends on no prework */
    const char *reason;      /* why it is sequential */
    double operations;       /* in one iteration, roughly */
} Region;

typedef struct {
    const Region *region; /* NULL for readers and writers */
    const char *reason;   /* why the node itself cannot be parallel, or NULL */
    bool is_receiver;     /* it has settings, or messages come to it */
    int64_t earliest;     /* the first firing that the region's output of iteration 0 depends on */
} Placement;

typedef struct {
    GPtrArray *list;       /* Region; data flows only to the same or a later one */
    Placement *placements; /* by node */
} Regions;

const Regions *mapper_find_regions(Arena *arena, const IrGraph *graph);

/* One sequential region that holds everything, as the interpreter wants it. */
const Regions *mapper_single_region(Arena *arena, const IrGraph *graph);

/* sequential.c: gives each node that cannot be parallel its reason. Returns, by node, those that
 * must share one region to keep the order of their calls. */
bool *mapper_find_sequential(Arena *arena, const IrGraph *graph, Placement *placements);

/* sequential.c: by node, whether its calls must keep their order among those of other filters. */
bool *mapper_find_ordered(Arena *arena, const IrGraph *graph);

/* sequential.c: whether it is a filter or writer that pushes nothing. */
bool mapper_is_sink(const IrNode *node);

/* describe.c: fills in the run time's tables, all but the filters' code and state and the plans. */
MrProgram mapper_describe(Arena *arena, const IrGraph *graph, const Regions *regions,
                          MrNode **nodes);

#endif
