/* Finds the parallel loops inside one firing, so that several work-items can share it.
 *
 * The firing is cut into sections, which run one after another. A section is either an outermost
 * loop whose trips are proved independent, or the sequential code between two such loops. */
#ifndef IR_ANALYSIS_PARALLEL_LOOPS_H
#define IR_ANALYSIS_PARALLEL_LOOPS_H

#include "ir/analysis/independence.h"

typedef struct {
    IrBlock block;             /* one trip. It shares no scalar with another section */
    const IrVariable *counter; /* NULL unless the section is a shared loop */
    int32_t trips;
    const IrTouch *touches; /* by trip of a shared loop */
    IrWork work;            /* of one trip */
    bool is_straight;       /* as ir_is_straight says */
} IrSection;

typedef struct {
    GPtrArray *list;   /* IrSection */
    GPtrArray *arrays; /* IrVariable: what passes between the sections, which none declares */
    int32_t scalars;   /* in those arrays */
} IrSections;

/* Returns NULL unless most of the work can be shared. */
const IrSections *ir_find_sections(Arena *arena, IrBody body);

#endif
