/* Floats so small that code tests for them only to avoid denormals. */
#ifndef IR_CODE_NEGLIGIBLE_H
#define IR_CODE_NEGLIGIBLE_H

#include "ir/code/code.h"

#include <math.h>

static inline bool ir_is_small_literal(const IrExpression *expression, double most) {
    return ir_is_literal(expression) && ir_is_floating(expression->type) &&
           fabs(expression->type == IR_DOUBLE ? expression->value.d : expression->value.f) <= most;
}

/* Code flushes a state below 2^-49 in order to avoid denormals, and not to shape a signal. */
static inline bool ir_is_negligible(const IrExpression *bound) {
    return ir_is_small_literal(bound, 0x1p-49) && !ir_is_small_literal(bound, 0);
}

#endif
