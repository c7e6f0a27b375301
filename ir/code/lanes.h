/* Ints that go up by a constant stride from each SIMD lane to the next. */
#ifndef IR_CODE_LANES_H
#define IR_CODE_LANES_H

#include "ir/code/code.h"

/* The variable of the kernels' prelude that holds 0, 1, 2 and so on. */
const IrVariable *ir_lane_numbers(Arena *arena);

/* Gives the int less those of its terms that are multiples of the lanes' numbers, and adds their
 * factors to `stride`. If what is left does not vary, it is the value in lane 0. */
const IrExpression *ir_in_first_lane(Arena *arena, const IrExpression *value, int32_t *stride);

#endif
