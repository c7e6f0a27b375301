/* The domain of linear terms, which refines symbolic execution. A term is an atom (a scalar of the
 * window), the constant 1, or a weighted sum of two earlier terms. */
#ifndef IR_LINEAR_TERMS_H
#define IR_LINEAR_TERMS_H

#include "ir/interpret/symbolic.h"

/* Runs one firing of a filter without state, and gives its outputs as rows of weights over the
 * window. Gives NULL unless all are linear. */
IrLinear *ir_sum_outputs(Arena *arena, const IrProgram *program, IrType type, int64_t *budget);

#endif
