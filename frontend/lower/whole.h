/* Exact casts of `min`, `max` and `abs` of ints.
 *
 * These functions give floats, which have only 24 bits. A Whole records how such a float was
 * computed from ints, so that a cast can compute it again without rounding. It adds no code unless
 * it is cast. */
#ifndef FRONTEND_LOWER_WHOLE_H
#define FRONTEND_LOWER_WHOLE_H

#include "frontend/lower/operand.h"

struct Whole {
    const IrExpression *value; /* an int; or NULL for an operation on other Wholes */
    IrOperation operation;
    const Whole *left, *right;
};

/* Gives `result`, which an operation made from `count` operands, with its Whole if it has one. */
Operand whole_record(Lowering *lowering, Operand result, IrOperation operation,
                     const Operand *operands, int count);
/* The true value, saturated at the ends of an int's range. */
const IrExpression *whole_to_int(Lowering *lowering, const Whole *whole);

#endif
