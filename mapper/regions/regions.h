/* Divides a graph into regions, which are the same for every device. A parallel region is a set of
 * nodes that can start at any iteration, and so can run as kernels. A sequential one runs in order
 * on the host. Data never leaves a region and comes back to it. */
#ifndef MAPPER_REGIONS_REGIONS_H
#define MAPPER_REGIONS_REGIONS_H

#include "ir/recurrence/recurrence.h"
#include "mapper/regions/transformation.h"

enum { MAPPER_LARGEST_FIRING = 1 << 19 }; /* scalars of which each SIMD lane can have a copy */

/* Why a filter or a partition runs where it does. */
typedef struct {
    const char
        *cause; /* a stable word for programs that read the JSON dump; NULL if there is none */
    const char *text;
} Reason;

typedef struct {
    int32_t id;
    bool parallel;
    GPtrArray *nodes;          /* IrNode, in the graph's order */
    int64_t first_iteration;   /* the first that depends on no prework */
    int64_t first_after_zeros; /* the same, if its inputs are zero before their start */
    double operations;         /* in one iteration, roughly */
    int64_t span;              /* iterations of the graph as written in one of its nodes' own */
} Region;

/* How a node of a rewritten graph keeps pace with the graph as written. */
typedef struct {
    int64_t popped, pushed; /* in one iteration of that graph */
    /* The real input of a launch, from the start of the first window; the end moves on with each
     * iteration. */
    int64_t real_from, real_to;
    int64_t firings; /* in an iteration */
    int64_t number;  /* of the firing as written at which it starts */
} Pace;

typedef struct {
    const Region *region;           /* NULL for readers and writers */
    Reason obstacle;                /* why the node itself cannot be parallel */
    bool is_receiver;               /* messages come to it */
    bool is_in_front;               /* see front.c */
    const IrRecurrence *recurrence; /* that it is a node of, or NULL */
    int64_t earliest; /* the first firing that the region's output of iteration 0 depends on */
    int64_t memory;   /* firings before that which it runs again, to refill its state */
    Pace pace;
    bool is_large;   /* its firing moves or holds more than MAPPER_LARGEST_FIRING scalars */
    bool is_serial;  /* and most of it is for one work-item, so that a GPU leaves it to the host */
    bool must_merge; /* its splitjoin fits a kernel only if its equal branches run as one */
    const IrFission *fission; /* by which it runs in a rewritten graph, or NULL */
} Placement;

typedef struct {
    GPtrArray *list;            /* Region; data flows only to the same or a later one */
    Placement *placements;      /* by node */
    int64_t *earliest_reads;    /* by channel: the first position that iteration 0 depends on */
    GPtrArray *transformations; /* Transformation */
    GPtrArray *recurrences;     /* IrRecurrence, in the order of their nodes */
} Regions;

typedef struct {
    bool optimises;
    bool reorders; /* float arithmetic may be reordered */
} RegionOptions;

const Regions *mapper_find_regions(Arena *arena, const IrGraph *graph, RegionOptions options);

/* A line of the node's own file, as in "line 4", or in a library "dsp/fir.str:4". */
const char *mapper_line_in(Arena *arena, const IrNode *node, int32_t line);
/* The user's own statement that led to a library's node. Otherwise the node's own place. */
static inline MrLocation mapper_own_location(const IrNode *node) {
    return node->is_imported && node->origin ? node->origin->location : node->location;
}
/* As in "line 4", or for a library's node "line 9, from dsp/fir.str:4". */
const char *mapper_place_of(Arena *arena, const IrNode *node);
/* Its name, and that place in brackets. */
const char *mapper_name_with_line(Arena *arena, const IrNode *node);

/* Why these nodes of a sequential region are there. */
Reason mapper_explain_sequential(Arena *arena, const GPtrArray *nodes, const Placement *placements);
/* One sequential region that holds everything, as the interpreter wants it. */
const Regions *mapper_single_region(Arena *arena, const IrGraph *graph);

/* obstacles.c: gives each node that cannot be parallel its reason. Returns, by node, those that
 * must share one region to keep the order of their calls. */
bool *mapper_find_sequential(Arena *arena, const IrGraph *graph, Placement *placements);

/* obstacles.c: sets `is_large` and `is_serial`, for the nodes that have no obstacle. */
void mapper_find_large(const IrGraph *graph, Placement *placements, RegionOptions options);

/* obstacles.c: a splitter or joiner with a large firing can be in a kernel only if its branches are
 * merged. This sets `must_merge`, gives the other such junctions an obstacle, and returns whether
 * there were any. */
bool mapper_demote_large_junctions(Arena *arena, const IrGraph *graph, const Regions *regions,
                                   bool merges);

/* obstacles.c: by node, whether its calls must keep their order among those of other filters. */
bool *mapper_find_ordered(Arena *arena, const IrGraph *graph);

/* obstacles.c: whether it is a filter or writer that pushes nothing. */
bool mapper_is_sink(const IrNode *node);

/* long_filters.c: these take a filter. The second says whether one that suits a convolver should
 * stay out of the kernels. */
bool mapper_suits_a_convolver(const IrNode *node);
bool mapper_is_too_long(const IrNode *node);

/* front.c: sets `is_in_front`. The receivers have been marked. */
void mapper_find_front(Arena *arena, const IrGraph *graph, Placement *placements);
/* recurrences.c: gives IrRecurrences, and makes all their nodes sequential. */
GPtrArray *mapper_find_recurrences(Arena *arena, const IrGraph *graph, Placement *placements,
                                   const bool *together, bool reorders);
/* gangs.c: sets the nodes' gangs. Comes after code is shared. */
void mapper_find_gangs(Arena *arena, const IrGraph *graph, const Regions *regions);

/* runtime_tables.c: fills in the run time's tables, all but the filters' code and state and the
 * plans. */
MrProgram mapper_describe(Arena *arena, const IrGraph *graph, const Regions *regions,
                          MrNode **nodes);

#endif
