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
} Region;

typedef struct {
    const Region *region; /* NULL for readers and writers */
    const char *reason;   /* why the node itself cannot be parallel, or NULL */
    int64_t earliest;     /* the first firing that the region's output of iteration 0 depends on */
} Placement;

typedef struct {
    GPtrArray *list;       /* Region; data flows only to the same or a later one */
    Placement *placements; /* by node */
} Regions;

const Regions *mapper_find_regions(Arena *arena, const IrGraph *graph);

/* One sequential region that holds everything, as the interpreter wants it. */
const Regions *mapper_single_region(Arena *arena, const IrGraph *graph);

/* Fills in the run time's tables of nodes, channels and regions, all but the filters' code and
 * state. */
MrProgram mapper_describe(Arena *arena, const IrGraph *graph, const Regions *regions,
                          MrNode **nodes);

#endif
