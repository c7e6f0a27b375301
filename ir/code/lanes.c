#include "ir/code/lanes.h"

const IrVariable *ir_lane_numbers(Arena *arena) {
    IrVariable *numbers = ir_scalar(arena, "LANE_NUMBERS", IR_INT);
    numbers->storage = IR_STATIC;
    numbers->verbatim = numbers->varying = true;
    return numbers;
}

/* Like the code itself, this works modulo 2^32. */
static const IrExpression *other_terms(Arena *arena, const IrExpression *value, uint32_t factor,
                                       uint32_t *stride) {
    const IrOperation operation = value->operation;
    const IrExpression *const *operands = value->operands;
    if (!value->varying)
        return value;
    if (operation == IR_LOAD && value->variable->storage == IR_STATIC) {
        *stride += factor;
        return ir_int(arena, 0);
    }
    if (operation == IR_ADD || operation == IR_SUBTRACT)
        return ir_binary(
            arena, operation, other_terms(arena, operands[0], factor, stride),
            other_terms(arena, operands[1], operation == IR_ADD ? factor : -factor, stride));
    for (int i = 0; i < 2 && operation == IR_MULTIPLY; i++)
        if (ir_is_literal(operands[i]))
            return ir_binary(arena, IR_MULTIPLY,
                             other_terms(arena, operands[1 - i],
                                         factor * (uint32_t)operands[i]->value.i, stride),
                             operands[i]);
    return value;
}

const IrExpression *ir_in_first_lane(Arena *arena, const IrExpression *value, int32_t *stride) {
    return other_terms(arena, value, 1, (uint32_t *)stride);
}
