/* Writes a linear form as code that sums its products directly. */
#ifndef IR_LINEAR_SUMS_H
#define IR_LINEAR_SUMS_H

#include "ir/linear/linear.h"

/* How many multiply-adds a firing of that code takes. */
double ir_linear_cost(const IrLinear *form);
/* Whether `ir_linear_filter` can write it. Many rows share one loop, so they must end alike. */
bool ir_can_be_sums(const IrLinear *form);
IrSketch ir_sketch_sums(const IrLinear *form);

/* Appends the sums over a window that starts at `input[start]`, and gives them by row, without
 * their finishes. */
const IrExpression **ir_append_sums(Arena *arena, const IrLinear *form, const IrVariable *input,
                                    const IrExpression *start, IrBlock *output);
const IrExpression *ir_apply_finish(Arena *arena, IrFinish finish, const IrExpression *sum);

IrFilter *ir_linear_filter(Arena *arena, const char *name, const IrLinear *form);

#endif
