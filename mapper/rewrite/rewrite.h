/* The graph that kernels run. The run time keeps to the graph as written, so the two agree on every
 * position of every channel that both have, and share their ids. */
#ifndef MAPPER_REWRITE_REWRITE_H
#define MAPPER_REWRITE_REWRITE_H

#include "mapper/plan/plan.h"
#include "mapper/rewrite/candidates.h"

typedef struct {
    const IrGraph *graph; /* a node that stands for several is listed under each of their ids */
    const Regions *regions;
} Rewritten;

/* A graph, and the rewritten graphs that have been made of it. Profiles and knobs that lead to the
 * same choices share one. */
typedef struct Variants Variants;

/* variants.c: comes after the graph's code is shared. With `chains`, the variants fuse neighbours
 * in registers. */
Variants *mapper_new_variants(Arena *arena, const IrGraph *graph, const Regions *regions,
                              bool chains);
/* Chooses the rewrites for a profile. The arena takes only the record of the reasons. */
Rewritten mapper_choose_variant(Arena *arena, Variants *variants, const Profile *profile,
                                const Knobs *knobs);
/* A rewritten graph still lists the nodes and channels that were replaced. This leaves them out. */
const IrGraph *mapper_live_part(Arena *arena, Rewritten rewritten);

/* A candidate, and the way in which it is to run. */
typedef struct {
    LinearCandidate *candidate;
    IrConvolution convolution; /* of 0 points for direct sums */
    double nanoseconds;        /* in one iteration */
    double gain;               /* its time as written, over that */
    bool is_asked;             /* a knob has chosen it */
} Combination;

/* combine.c: gives Combinations. */
GPtrArray *mapper_combine(Arena *arena, const Candidates *candidates, const Profile *profile,
                          const Knobs *knobs);

/* rewrite.c: makes the combinations, whose candidates have their forms, and puts filters without
 * state in place of those with a removal. The first transformations are those of the combinations,
 * in reverse order. */
Rewritten mapper_rewrite(Arena *arena, const IrGraph *graph, const Regions *regions,
                         const GPtrArray *combinations, bool is_for_gpu, bool chains);

/* Neighbours in a pipeline, and the filter that does their work. */
typedef struct {
    const IrNode *first, *last;
    IrFilter *filter;
} Chain;

/* chains.c */
GPtrArray *mapper_find_chains(Arena *arena, const IrGraph *graph, const Regions *regions,
                              bool is_for_gpu);

#endif
