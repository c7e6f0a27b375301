/* Filters that the compiler writes, to run in place of the user's. */
#ifndef IR_TRANSFORM_MAKE_FILTER_H
#define IR_TRANSFORM_MAKE_FILTER_H

#include "ir/graph/graph.h"

/* An empty body, with tapes for those rates. */
IrBody ir_new_body(Arena *arena, MrRates rates);

/* Gives the body that part of a clock, and reads it. */
const IrExpression *ir_read_clock(Arena *arena, IrBody *body, IrClock part);

/* A filter without state, specialised like any other. */
IrFilter *ir_make_filter(Arena *arena, const char *name, MrRates rates, IrBody body);

/* Appends a copy of the body, with new locals, whose tapes start at these places in another's.
 * `clock` holds what replaces each part of its clock. `variables` maps its fields to others. */
void ir_embed_body(Arena *arena, IrBody body, const IrBody *outer, const IrExpression *read_at,
                   const IrExpression *write_at, const IrExpression *const *clock,
                   GHashTable *variables, IrBlock *output);

#endif
