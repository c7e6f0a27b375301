/* The graph that kernels run. The run time keeps to the graph as written, so the two agree on every
 * position of every channel that both have, and share their ids. */
#ifndef MAPPER_REWRITE_REWRITE_H
#define MAPPER_REWRITE_REWRITE_H

#include "ir/linear/convolution.h"
#include "mapper/regions/regions.h"

typedef struct {
    const IrGraph *graph; /* a node that stands for several is listed under each of their ids */
    const Regions *regions;
} Rewritten;

/* Puts filters without state in place of those with a removal, and combines linear ones where that
 * is predicted to gain on that kind of device. With `chains`, it fuses neighbours in registers. */
Rewritten mapper_rewrite(Arena *arena, const IrGraph *graph, const Regions *regions,
                         bool is_for_gpu, bool chains);

/* Linear nodes with consecutive ids, one input and one output, to be run as one filter. */
typedef struct {
    const IrNode *first, *last;
    const IrLinear *form; /* from the end of start-up */
    IrConvolution convolution;
    double cost, written_cost; /* in one iteration */
} Combination;

/* combine.c */
GPtrArray *mapper_combine(Arena *arena, const IrGraph *graph, const Regions *regions,
                          bool is_for_gpu);

/* Neighbours in a pipeline, and the filter that does their work. */
typedef struct {
    const IrNode *first, *last;
    IrFilter *filter;
} Chain;

/* chains.c */
GPtrArray *mapper_find_chains(Arena *arena, const IrGraph *graph, const Regions *regions,
                              bool is_for_gpu);

#endif
