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
    const IrSections *sections; /* or NULL */
    Jamming jamming;
    bool may_spin; /* on the values that follow another firing's fault */
} Traits;

/* `cache` maps IrCode to Traits. */
const Traits *mapper_traits(Arena *arena, GHashTable *cache, const IrFilter *filter,
                            const Knobs *knobs);

#endif
