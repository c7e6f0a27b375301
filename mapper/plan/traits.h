/* Traits say what a GPU may do with a filter's code. A section is a part of a firing: a loop whose
 * trips work-items can share, or the code between such loops. */
#ifndef MAPPER_PLAN_TRAITS_H
#define MAPPER_PLAN_TRAITS_H

#include "ir/analysis/parallel_loops.h"
#include "mapper/plan/jamming.h"

typedef struct {
    /* The work function unrolled until every index into its tapes and arrays is constant, which
     * lets them live in registers. */
    bool can_flatten;
    IrBlock flat;
    int64_t flat_nodes;
    bool is_straight;           /* that code has no branch or loop around an access to its tapes */
    const IrSections *sections; /* or NULL */
    const IrSections *split; /* those that it has once its long sums are cut into parts, or NULL */
    Jamming jamming;
    bool may_spin; /* on the values that follow another firing's fault */
} Traits;

/* `cache` maps IrCode to Traits. */
const Traits *mapper_traits(Arena *arena, GHashTable *cache, const IrFilter *filter,
                            const Knobs *knobs, bool strict_float);

#endif
