/* Finds splitjoins whose branches are equal and remember nothing from one block to the next. One
 * branch can then take the blocks of all in turn, with a fraction of the code and working set. */
#ifndef MAPPER_REGIONS_BRANCHES_H
#define MAPPER_REGIONS_BRANCHES_H

#include "mapper/regions/regions.h"

/* A splitjoin whose first branch can do the work of all. A block is the least that a branch takes
 * and gives without leaving items inside it. */
typedef struct {
    int32_t join;             /* the joiner's id */
    int32_t length;           /* nodes in a branch */
    int64_t blocks;           /* of each branch, in an iteration */
    IrFilter *before, *after; /* put the items in the order of the blocks, and back */
} EqualBranches;

/* Takes any node of `graph`, and returns whether it starts such a splitjoin. That graph, whose
 * regions these are, is the one as written or a rewritten copy. The blocks of all the branches
 * must come to `fewest` scalars. */
bool mapper_find_equal_branches(Arena *arena, const IrGraph *written, const IrGraph *graph,
                                const Regions *regions, const IrNode *split, int64_t fewest,
                                EqualBranches *found);

#endif
