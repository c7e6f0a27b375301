/* What each arithmetic operation computes. */
#ifndef IR_CODE_OPERATION_H
#define IR_CODE_OPERATION_H

#include "ir/code/code.h"

/* Applies an operation from IR_TO_INT onwards to operands of the given type. A divisor is not 0. */
MrScalar ir_operation_apply(IrOperation operation, IrType type, MrScalar a, MrScalar b);

/* Whether a check lets this value through. */
bool ir_operation_passes(IrOperation check, int32_t value, int32_t bound);

/* An operator's sign, or a function's name, as StreamIt spells it. */
const char *ir_operation_spelling(IrOperation operation);

/* Roughly how many simple instructions it takes. */
int ir_operation_cost(IrOperation operation);

#endif
