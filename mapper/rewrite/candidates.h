/* A candidate is a part of the graph that could run as one linear filter: a filter, a splitjoin or
 * neighbours in a pipeline. The candidates are the same for every device, so they are found once,
 * and combine.c chooses among them for each profile. */
#ifndef MAPPER_REWRITE_CANDIDATES_H
#define MAPPER_REWRITE_CANDIDATES_H

#include "ir/linear/convolution.h"
#include "mapper/regions/regions.h"

typedef struct Part Part;

/* Its nodes have consecutive ids, one input and one output. */
typedef struct {
    const IrNode *first, *last;
    double firings;   /* of its form, in one iteration */
    bool can_be_sums; /* it may run as direct sums */
    IrSketch sums;
    IrPlanes planes; /* whether it may run by FFT, and how */

    /* Most candidates are never chosen, so a run of neighbours does not keep its form. */
    const IrLinear *form;
    Part *const *parts;
    guint part_count;
} LinearCandidate;

/* A stream of the graph. Nested pipelines are flattened into one. */
struct Part {
    IrStreamKind kind;
    const IrNode *first, *last;
    const IrLinear *form; /* from the end of start-up; NULL unless it is linear and in one region */
    GPtrArray *children;  /* Part */
    LinearCandidate *whole; /* of a filter or a splitjoin; or NULL */
    GPtrArray *runs; /* LinearCandidate: of a pipeline's children, those that end with this one */
};

typedef struct {
    Arena *arena;
    Part *top;
    GPtrArray *all; /* LinearCandidate */
} Candidates;

const Candidates *mapper_find_candidates(Arena *arena, const IrGraph *graph,
                                         const Regions *regions);
const IrLinear *mapper_form_of(const Candidates *candidates, LinearCandidate *candidate);

/* The filter that a kernel runs for the node, unless that is combined. */
static inline const IrFilter *mapper_running_filter(const IrNode *node) {
    return node->filter->removal ? node->filter->removal->stateless : node->filter;
}

#endif
