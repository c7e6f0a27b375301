/* Cuts one firing into sections that run one after another, so that several work-items can share
 * the outermost loops whose trips are proven independent. */
#ifndef IR_ANALYSIS_PARALLEL_LOOPS_H
#define IR_ANALYSIS_PARALLEL_LOOPS_H

#include "ir/graph/graph.h"

/* Indices into a firing's input and output, or -1. */
typedef struct {
    int32_t read, write;
} IrTouch;

typedef struct {
    IrBlock block;             /* one trip. It shares no scalar with another section */
    const IrVariable *counter; /* NULL unless the section is a shared loop */
    int32_t trips;
    const IrTouch *touches; /* by trip of a shared loop: its first accesses */
    IrWork work;            /* of one trip */
} IrSection;

typedef struct {
    GPtrArray *list;   /* IrSection */
    GPtrArray *arrays; /* IrVariable: what passes between the sections, which none declares */
    int32_t scalars;   /* in those */
} IrSections;

/* Returns NULL unless most of the work can be shared. */
const IrSections *ir_find_sections(Arena *arena, IrBody body);

/* independence.c: if no trip of a section touches an element that another writes, gives what each
 * touches first; or else NULL. */
const IrTouch *ir_prove_independence(Arena *arena, IrBody body, const IrSection *section);

#endif
