/* Complex arithmetic, written out in floats. */
#include "frontend/lower/lower.h"

/* The parts of a complex number, as expressions that are cheap to repeat. */
typedef struct {
    const IrExpression *real, *imaginary;
} Parts;

static Parts in_temporaries(Lowering *lowering, const IrExpression *real,
                            const IrExpression *imaginary) {
    const IrExpression *first = scope_temporary(lowering, "real", real);
    return (Parts){first, scope_temporary(lowering, "imag", imaginary)};
}

static Parts parts_of(Lowering *lowering, Operand operand) {
    const Type *type = lowering->primitives[TYPE_COMPLEX];
    operand = operand_convert(lowering, (MrLocation){0}, operand, type, false);
    return in_temporaries(
        lowering, operand_value(lowering, operand_member(operand, type->members->pdata[0])),
        operand_value(lowering, operand_member(operand, type->members->pdata[1])));
}

static const IrExpression *times(Arena *arena, const IrExpression *a, const IrExpression *b) {
    return ir_binary(arena, IR_MULTIPLY, a, b);
}

static const IrExpression *norm(Arena *arena, Parts z) {
    return ir_binary(arena, IR_ADD, times(arena, z.real, z.real),
                     times(arena, z.imaginary, z.imaginary));
}

static Parts multiply(Lowering *lowering, Parts a, Parts b) {
    Arena *arena = lowering->arena;
    return in_temporaries(lowering,
                          ir_binary(arena, IR_SUBTRACT, times(arena, a.real, b.real),
                                    times(arena, a.imaginary, b.imaginary)),
                          ir_binary(arena, IR_ADD, times(arena, a.real, b.imaginary),
                                    times(arena, a.imaginary, b.real)));
}

static Operand each_part(Lowering *lowering, IrOperation operation, Parts a, Parts b) {
    return operand_complex(lowering, ir_binary(lowering->arena, operation, a.real, b.real),
                           ir_binary(lowering->arena, operation, a.imaginary, b.imaginary));
}

Operand complex_arithmetic(Lowering *lowering, MrLocation location, IrOperation operation,
                           Operand left, Operand right) {
    Arena *arena = lowering->arena;
    const Parts a = parts_of(lowering, left);
    const Parts b = parts_of(lowering, right);
    const bool scales = operation == IR_MULTIPLY || operation == IR_DIVIDE;
    if (scales && right.type->kind != TYPE_COMPLEX)
        return each_part(lowering, operation, a, (Parts){b.real, b.real});
    switch (operation) {
    case IR_ADD:
    case IR_SUBTRACT: return each_part(lowering, operation, a, b);
    case IR_MULTIPLY: {
        if (left.type->kind != TYPE_COMPLEX)
            return each_part(lowering, operation, (Parts){a.real, a.real}, b);
        const Parts product = multiply(lowering, a, b);
        return operand_complex(lowering, product.real, product.imaginary);
    }
    case IR_DIVIDE: {
        const IrExpression *divisor = scope_temporary(lowering, "norm", norm(arena, b));
        return each_part(
            lowering, IR_DIVIDE,
            multiply(lowering, a, (Parts){b.real, ir_unary(arena, IR_NEGATE, b.imaginary)}),
            (Parts){divisor, divisor});
    }
    case IR_EQUAL:
    case IR_NOT_EQUAL:
        return operand_scalar(lowering,
                              ir_binary(arena, operation == IR_EQUAL ? IR_AND : IR_OR,
                                        ir_binary(arena, operation, a.real, b.real),
                                        ir_binary(arena, operation, a.imaginary, b.imaginary)));
    default:
        return operand_error(lowering, location, "'%s' does not apply to complex numbers",
                             ir_operation_spelling(operation));
    }
}

static const IrExpression *magnitude(Arena *arena, Parts z) {
    return ir_unary(arena, IR_SQRT, norm(arena, z));
}

static const IrExpression *angle(Arena *arena, Parts z) {
    return ir_binary(arena, IR_ATAN2, z.imaginary, z.real);
}

static Operand from_polar(Lowering *lowering, const IrExpression *radius,
                          const IrExpression *phase) {
    Arena *arena = lowering->arena;
    const Parts polar = in_temporaries(lowering, radius, phase);
    return operand_complex(lowering,
                           times(arena, polar.real, ir_unary(arena, IR_COS, polar.imaginary)),
                           times(arena, polar.real, ir_unary(arena, IR_SIN, polar.imaginary)));
}

static Operand exponential(Lowering *lowering, Parts z) {
    return from_polar(lowering, ir_unary(lowering->arena, IR_EXP, z.real), z.imaginary);
}

static Parts logarithm(Lowering *lowering, Parts z) {
    return in_temporaries(lowering,
                          ir_unary(lowering->arena, IR_LOG, magnitude(lowering->arena, z)),
                          angle(lowering->arena, z));
}

/* Computes the larger part first, so that the root of a real number is exactly real or imaginary.
 */
static Operand square_root(Lowering *lowering, Parts z) {
    Arena *arena = lowering->arena;
    const IrExpression *zero = ir_float(arena, 0);
    const IrExpression *sum =
        ir_binary(arena, IR_ADD, magnitude(arena, z), ir_unary(arena, IR_ABS, z.real));
    const IrExpression *larger = scope_temporary(
        lowering, "larger", ir_unary(arena, IR_SQRT, times(arena, sum, ir_float(arena, 0.5F))));
    const IrExpression *quotient = ir_binary(arena, IR_DIVIDE, ir_unary(arena, IR_ABS, z.imaginary),
                                             ir_binary(arena, IR_ADD, larger, larger));
    const IrExpression *smaller =
        scope_temporary(lowering, "smaller",
                        ir_select(arena, ir_binary(arena, IR_EQUAL, larger, zero), zero, quotient));
    const IrExpression *is_left = ir_binary(arena, IR_LESS, z.real, zero);
    const IrExpression *height = ir_select(arena, is_left, larger, smaller);
    return operand_complex(lowering, ir_select(arena, is_left, smaller, larger),
                           ir_select(arena, ir_binary(arena, IR_LESS, z.imaginary, zero),
                                     ir_unary(arena, IR_NEGATE, height), height));
}

static Operand power(Lowering *lowering, Parts base, Parts exponent) {
    Arena *arena = lowering->arena;
    const IrExpression *zero = ir_float(arena, 0);
    const Parts result = parts_of(
        lowering, exponential(lowering, multiply(lowering, exponent, logarithm(lowering, base))));
    /* Zero has no logarithm. */
    const IrExpression *is_zero = ir_binary(arena, IR_EQUAL, norm(arena, base), zero);
    return operand_complex(
        lowering,
        ir_select(arena, is_zero, ir_binary(arena, IR_POW, zero, exponent.real), result.real),
        ir_select(arena, is_zero, zero, result.imaginary));
}

Operand complex_function(Lowering *lowering, MrLocation location, IrOperation operation,
                         const Operand *arguments) {
    Arena *arena = lowering->arena;
    const Parts z = parts_of(lowering, arguments[0]);
    const IrExpression *sine = ir_unary(arena, IR_SIN, z.real);
    const IrExpression *cosine = ir_unary(arena, IR_COS, z.real);
    const Parts hyperbolic = {ir_unary(arena, IR_COSH, z.imaginary),
                              ir_unary(arena, IR_SINH, z.imaginary)};
    switch (operation) {
    case IR_NEGATE:
        return operand_complex(lowering, ir_unary(arena, IR_NEGATE, z.real),
                               ir_unary(arena, IR_NEGATE, z.imaginary));
    case IR_ABS: return operand_scalar(lowering, magnitude(arena, z));
    case IR_ATAN2: return operand_scalar(lowering, angle(arena, z));
    case IR_EXP: return exponential(lowering, z);
    case IR_LOG: {
        const Parts result = logarithm(lowering, z);
        return operand_complex(lowering, result.real, result.imaginary);
    }
    case IR_SIN: return each_part(lowering, IR_MULTIPLY, (Parts){sine, cosine}, hyperbolic);
    case IR_COS:
        return each_part(lowering, IR_MULTIPLY, (Parts){cosine, ir_unary(arena, IR_NEGATE, sine)},
                         hyperbolic);
    case IR_SQRT: return square_root(lowering, z);
    case IR_POW: return power(lowering, z, parts_of(lowering, arguments[1]));
    default:
        return operand_error(lowering, location, "'%s' does not apply to complex numbers",
                             ir_operation_spelling(operation));
    }
}
