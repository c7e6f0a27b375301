/* Turns push, pop and peek into checked accesses to two arrays, the tapes of one firing. */
#ifndef IR_TRANSFORM_TAPES_H
#define IR_TRANSFORM_TAPES_H

#include "ir/graph/graph.h"

/* Sets `pops` to the number in every firing, or to -1 if that is not evident. */
IrBody ir_lower_tapes(Arena *arena, IrBlock block, MrRates rates, MrLocation location,
                      int64_t *pops);

/* The scalars that a firing has moved. */
typedef struct {
    const IrExpression *popped, *pushed;
} IrMoved;

/* The same for dynamic rates that have bounds, which are the lengths of the arrays. `behind` is how
 * far a peek may look behind the head of the tape, or 0 if only the window limits that. */
IrBody ir_lower_dynamic_tapes(Arena *arena, IrBlock block, const IrPhase *phase, int32_t behind,
                              IrMoved *moved);

#endif
