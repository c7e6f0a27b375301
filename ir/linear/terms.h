/* The domain of linear terms, which refines symbolic execution. A term is an atom (a scalar of the
 * window or of the state), the constant 1, or a weighted sum of two earlier terms. */
#ifndef IR_LINEAR_TERMS_H
#define IR_LINEAR_TERMS_H

#include "ir/interpret/symbolic.h"

/* Runs one firing, and gives what the cells then hold as rows of weights over the window and then
 * the state. The first `field_count` cells are the state's, and the rest the output's. Gives NULL
 * unless all are linear. */
IrLinear *ir_sum_cells(Arena *arena, const IrProgram *program, const int32_t *cells, int32_t count,
                       int32_t field_count, int64_t *budget);

#endif
