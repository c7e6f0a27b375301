#include "frontend/lower/whole.h"

#include "frontend/lower/lower.h"
#include "ir/code/walk.h"

enum { LARGEST_REPEATED = 16 }; /* nodes */

static bool keeps_whole(IrOperation operation) {
    return operation == IR_MINIMUM || operation == IR_MAXIMUM || operation == IR_ABS ||
           operation == IR_NEGATE || operation == IR_ADD || operation == IR_SUBTRACT ||
           operation == IR_MULTIPLY;
}

Operand whole_record(Lowering *lowering, Operand result, IrOperation operation,
                     const Operand *operands, int count) {
    if (result.type->kind != TYPE_FLOAT || !keeps_whole(operation))
        return result;
    const Whole *parts[2] = {0};
    for (int i = 0; i < count; i++) {
        if (operands[i].type->kind > TYPE_INT && !operands[i].whole)
            return result;
        parts[i] = operands[i].whole ? operands[i].whole
                                     : ARENA_COPY(lowering->arena, Whole,
                                                  .value = operand_stored(lowering, operands[i]));
    }
    result.whole = ARENA_COPY(lowering->arena, Whole, NULL, operation, parts[0], parts[1]);
    return result;
}

/* A number that may be beyond an int's range: exactly modulo 2^32, and roughly in full. */
typedef struct {
    const IrExpression *wrapped, *rough;
    bool fits; /* it is within the range, so `wrapped` is all of it */
} Number;

/* A small expression is repeated, since a temporary in a loop's condition hides its count. */
static const IrExpression *repeatable(Lowering *lowering, const IrExpression *value) {
    IrStatement probe = {IR_EVALUATE, .value = value};
    return ir_summarise((IrBlock){&probe, &probe}).nodes <= LARGEST_REPEATED
               ? value
               : scope_temporary(lowering, "whole", value);
}

static Number of_int(Arena *arena, const IrExpression *value) {
    return (Number){value, ir_unary(arena, IR_TO_FLOAT, value), true};
}

/* The floats decide between numbers that are far apart, and the wrapped difference otherwise. */
static const IrExpression *is_less(Arena *arena, Number a, Number b) {
    if (a.fits && b.fits)
        return ir_binary(arena, IR_LESS, a.wrapped, b.wrapped);
    const IrExpression *distance =
        ir_unary(arena, IR_ABS, ir_binary(arena, IR_SUBTRACT, a.rough, b.rough));
    return ir_select(arena, ir_binary(arena, IR_LESS, distance, ir_float(arena, 0x1p30F)),
                     ir_binary(arena, IR_LESS, ir_binary(arena, IR_SUBTRACT, a.wrapped, b.wrapped),
                               ir_int(arena, 0)),
                     ir_binary(arena, IR_LESS, a.rough, b.rough));
}

static Number compute(Lowering *lowering, const Whole *whole);

static Number compute_part(Lowering *lowering, const Whole *whole) {
    const Number number = compute(lowering, whole);
    const IrExpression *wrapped = repeatable(lowering, number.wrapped);
    return number.fits ? of_int(lowering->arena, wrapped)
                       : (Number){wrapped, repeatable(lowering, number.rough), false};
}

static Number compute(Lowering *lowering, const Whole *whole) {
    Arena *arena = lowering->arena;
    if (whole->value)
        return of_int(arena, whole->value);
    const IrOperation operation = whole->operation;
    const Number a = compute_part(lowering, whole->left);
    const Number b = whole->right ? compute_part(lowering, whole->right) : (Number){0};
    const IrExpression *rough = ir_binary(arena, operation, a.rough, b.rough);
    switch (operation) {
    case IR_ABS:
        return (Number){ir_select(arena, is_less(arena, a, of_int(arena, ir_int(arena, 0))),
                                  ir_unary(arena, IR_NEGATE, a.wrapped), a.wrapped),
                        rough, false};
    case IR_MINIMUM:
        return (Number){ir_select(arena, is_less(arena, a, b), a.wrapped, b.wrapped), rough,
                        a.fits && b.fits};
    case IR_MAXIMUM:
        return (Number){ir_select(arena, is_less(arena, a, b), b.wrapped, a.wrapped), rough,
                        a.fits && b.fits};
    default: return (Number){ir_binary(arena, operation, a.wrapped, b.wrapped), rough, false};
    }
}

const IrExpression *whole_to_int(Lowering *lowering, const Whole *whole) {
    Arena *arena = lowering->arena;
    const Number number = compute(lowering, whole);
    if (number.fits)
        return number.wrapped;
    /* What wrapping took away is near a multiple of 2^32, and is near 0 only within the range. */
    const IrExpression *wrapped = repeatable(lowering, number.wrapped);
    const IrExpression *lost =
        ir_binary(arena, IR_SUBTRACT, number.rough, ir_unary(arena, IR_TO_FLOAT, wrapped));
    return ir_select(arena, ir_binary(arena, IR_GREATER, lost, ir_float(arena, 0x1p31F)),
                     ir_int(arena, INT32_MAX),
                     ir_select(arena, ir_binary(arena, IR_LESS, lost, ir_float(arena, -0x1p31F)),
                               ir_int(arena, INT32_MIN), wrapped));
}
