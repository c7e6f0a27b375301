/* Complex arithmetic, written out in floats or doubles.
 *
 * Magnitudes and quotients square their operands' parts, which would overflow or underflow for half
 * of all floats. So a number that is huge or tiny is first scaled by a power of two, which rounds
 * nothing. Selections choose the scale, because this code runs in SIMD lanes. */
#include "frontend/lower/lower.h"

#include <float.h>

/* Exponents of two. For floats, scaling leaves the sum of the parts' magnitudes between 2^-51 and
 * 2^63, where products and quotients of two such numbers are normal. Both scales have exact roots.
 */
typedef struct {
    int tiny_below, huge_above, scale_of_tiny, scale_of_huge;
    double least_normal, greatest;
} Limits;

static const Limits limits[] = {[IR_FLOAT] = {-36, 63, 98, -66, FLT_MIN, FLT_MAX},
                                [IR_DOUBLE] = {-300, 511, 600, -514, DBL_MIN, DBL_MAX}};

/* The parts of a complex number, as expressions that are cheap to repeat. */
typedef struct {
    const IrExpression *real, *imaginary;
} Parts;

static Parts in_temporaries(Lowering *lowering, const IrExpression *real,
                            const IrExpression *imaginary) {
    const IrExpression *first = scope_temporary(lowering, "real", real);
    return (Parts){first, scope_temporary(lowering, "imag", imaginary)};
}

static Parts parts_of(Lowering *lowering, Operand operand, TypeKind kind) {
    const Type *type = lowering->primitives[kind];
    operand = operand_convert(lowering, (MrLocation){0}, operand, type, false);
    return in_temporaries(
        lowering, operand_value(lowering, operand_member(operand, type->members->pdata[0])),
        operand_value(lowering, operand_member(operand, type->members->pdata[1])));
}

/* A constant of the same type as the number's parts. */
static const IrExpression *like(Arena *arena, Parts z, double value) {
    return ir_real(arena, z.real->type, value);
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

typedef struct {
    Parts parts; /* after scaling */
    const IrExpression *is_tiny, *is_huge;
} Scaled;

/* The factor that a number was scaled by, to a power. */
static const IrExpression *scale_to(Arena *arena, Scaled z, double power) {
    const Limits *own = &limits[z.parts.real->type];
    return ir_select(arena, z.is_tiny, like(arena, z.parts, exp2(own->scale_of_tiny * power)),
                     ir_select(arena, z.is_huge,
                               like(arena, z.parts, exp2(own->scale_of_huge * power)),
                               like(arena, z.parts, 1)));
}

static Scaled scale(Lowering *lowering, Parts z) {
    Arena *arena = lowering->arena;
    const IrExpression *size =
        scope_temporary(lowering, "size",
                        ir_binary(arena, IR_ADD, ir_unary(arena, IR_ABS, z.real),
                                  ir_unary(arena, IR_ABS, z.imaginary)));
    const Limits *own = &limits[size->type];
    Scaled scaled = {
        z, .is_tiny = ir_binary(arena, IR_LESS, size, like(arena, z, exp2(own->tiny_below))),
        .is_huge = ir_binary(arena, IR_GREATER, size, like(arena, z, exp2(own->huge_above)))};
    const IrExpression *factor = scope_temporary(lowering, "scale", scale_to(arena, scaled, 1));
    scaled.parts =
        in_temporaries(lowering, times(arena, z.real, factor), times(arena, z.imaginary, factor));
    return scaled;
}

static const IrExpression *is_infinite(Arena *arena, const IrExpression *part) {
    return ir_binary(arena, IR_GREATER, ir_unary(arena, IR_ABS, part),
                     ir_real(arena, part->type, limits[part->type].greatest));
}

/* As in C, a number with an infinite part is infinite even if its other part is NaN. */
static const IrExpression *has_infinite_part(Arena *arena, Parts z) {
    return ir_binary(arena, IR_OR, is_infinite(arena, z.real), is_infinite(arena, z.imaginary));
}

/* A divisor of zero divides each part by zero, and an infinite one multiplies each by zero. */
static Operand divide(Lowering *lowering, Parts a, Parts b) {
    Arena *arena = lowering->arena;
    const IrExpression *zero = like(arena, a, 0);
    const IrExpression *one = like(arena, a, 1);
    const Scaled dividend = scale(lowering, a);
    const Scaled divisor = scale(lowering, b);
    const IrExpression *vanishes =
        scope_temporary(lowering, "vanishes", has_infinite_part(arena, b));
    const IrExpression *square = scope_temporary(
        lowering, "norm", ir_select(arena, vanishes, one, norm(arena, divisor.parts)));
    const IrExpression *real =
        ir_select(arena, ir_binary(arena, IR_EQUAL, square, zero), one, divisor.parts.real);
    const Parts conjugate = in_temporaries(
        lowering, ir_select(arena, vanishes, zero, real),
        ir_select(arena, vanishes, zero, ir_unary(arena, IR_NEGATE, divisor.parts.imaginary)));
    const Parts product = multiply(lowering, dividend.parts, conjugate);
    /* The ratio of the scales may be beyond a float's range, so its root is applied twice. */
    const IrExpression *root = scope_temporary(
        lowering, "root",
        times(arena, scale_to(arena, divisor, 0.5), scale_to(arena, dividend, -0.5)));
    return each_part(
        lowering, IR_MULTIPLY,
        (Parts){times(arena, ir_binary(arena, IR_DIVIDE, product.real, square), root),
                times(arena, ir_binary(arena, IR_DIVIDE, product.imaginary, square), root)},
        (Parts){root, root});
}

Operand complex_arithmetic(Lowering *lowering, MrLocation location, IrOperation operation,
                           Operand left, Operand right) {
    Arena *arena = lowering->arena;
    const TypeKind kind = type_common_kind(left.type->kind, right.type->kind);
    const Parts a = parts_of(lowering, left, kind);
    const Parts b = parts_of(lowering, right, kind);
    const bool scales = operation == IR_MULTIPLY || operation == IR_DIVIDE;
    if (scales && !type_is_complex(right.type))
        return each_part(lowering, operation, a, (Parts){b.real, b.real});
    switch (operation) {
    case IR_ADD:
    case IR_SUBTRACT: return each_part(lowering, operation, a, b);
    case IR_MULTIPLY: {
        if (!type_is_complex(left.type))
            return each_part(lowering, operation, (Parts){a.real, a.real}, b);
        const Parts product = multiply(lowering, a, b);
        return operand_complex(lowering, product.real, product.imaginary);
    }
    case IR_DIVIDE: return divide(lowering, a, b);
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

static const IrExpression *unless_infinite(Arena *arena, Parts z, const IrExpression *value) {
    return ir_select(arena, has_infinite_part(arena, z), like(arena, z, INFINITY), value);
}

static const IrExpression *scaled_magnitude(Arena *arena, Parts z, Scaled scaled) {
    return unless_infinite(arena, z, ir_unary(arena, IR_SQRT, norm(arena, scaled.parts)));
}

static const IrExpression *magnitude(Lowering *lowering, Parts z) {
    Arena *arena = lowering->arena;
    const Scaled scaled = scale(lowering, z);
    return times(arena, scaled_magnitude(arena, z, scaled), scale_to(arena, scaled, -1));
}

const IrExpression *complex_magnitude(Lowering *lowering, const IrExpression *real,
                                      const IrExpression *imaginary) {
    return magnitude(lowering, in_temporaries(lowering, real, imaginary));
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

/* A magnitude that is no normal float stays scaled, and the scale's logarithm is taken away. */
static Parts logarithm(Lowering *lowering, Parts z) {
    Arena *arena = lowering->arena;
    const Scaled scaled = scale(lowering, z);
    const IrExpression *radius =
        scope_temporary(lowering, "radius", scaled_magnitude(arena, z, scaled));
    const IrExpression *full =
        scope_temporary(lowering, "magnitude", times(arena, radius, scale_to(arena, scaled, -1)));
    const Limits *own = &limits[full->type];
    const IrExpression *is_small =
        ir_binary(arena, IR_LESS, full, like(arena, z, own->least_normal));
    const IrExpression *is_large = is_infinite(arena, full);
    const IrExpression *argument =
        ir_select(arena, ir_binary(arena, IR_OR, is_small, is_large), radius, full);
    const IrExpression *excess = ir_select(
        arena, is_small, like(arena, z, own->scale_of_tiny * G_LN2),
        ir_select(arena, is_large, like(arena, z, own->scale_of_huge * G_LN2), like(arena, z, 0)));
    return in_temporaries(lowering,
                          ir_binary(arena, IR_SUBTRACT, ir_unary(arena, IR_LOG, argument), excess),
                          angle(arena, z));
}

/* Computes the larger part first, so that the root of a real number is exactly real or imaginary.
 */
static Operand square_root(Lowering *lowering, Parts z) {
    Arena *arena = lowering->arena;
    const IrExpression *zero = like(arena, z, 0);
    const Scaled scaled = scale(lowering, z);
    const IrExpression *sum = unless_infinite(
        arena, z,
        ir_binary(arena, IR_ADD, ir_unary(arena, IR_SQRT, norm(arena, scaled.parts)),
                  ir_unary(arena, IR_ABS, scaled.parts.real)));
    const IrExpression *larger = scope_temporary(
        lowering, "larger",
        times(arena, ir_unary(arena, IR_SQRT, times(arena, sum, like(arena, z, 0.5))),
              scale_to(arena, scaled, -0.5)));
    const IrExpression *across = ir_unary(arena, IR_ABS, z.imaginary);
    const IrExpression *has_no_quotient = ir_binary(
        arena, IR_OR, ir_binary(arena, IR_EQUAL, larger, zero), is_infinite(arena, z.imaginary));
    const IrExpression *smaller = scope_temporary(
        lowering, "smaller",
        ir_select(arena, has_no_quotient, across,
                  ir_binary(arena, IR_DIVIDE, across, ir_binary(arena, IR_ADD, larger, larger))));
    const IrExpression *is_left = ir_binary(arena, IR_LESS, z.real, zero);
    const IrExpression *height = ir_select(arena, is_left, larger, smaller);
    return operand_complex(lowering, ir_select(arena, is_left, smaller, larger),
                           ir_select(arena, ir_binary(arena, IR_LESS, z.imaginary, zero),
                                     ir_unary(arena, IR_NEGATE, height), height));
}

static Operand power(Lowering *lowering, Parts base, Parts exponent) {
    Arena *arena = lowering->arena;
    const IrExpression *zero = like(arena, base, 0);
    const Operand raised =
        exponential(lowering, multiply(lowering, exponent, logarithm(lowering, base)));
    const Parts result = parts_of(lowering, raised, raised.type->kind);
    /* Zero has no logarithm. */
    const IrExpression *is_zero =
        ir_binary(arena, IR_AND, ir_binary(arena, IR_EQUAL, base.real, zero),
                  ir_binary(arena, IR_EQUAL, base.imaginary, zero));
    return operand_complex(
        lowering,
        ir_select(arena, is_zero, ir_binary(arena, IR_POW, zero, exponent.real), result.real),
        ir_select(arena, is_zero, zero, result.imaginary));
}

Operand complex_function(Lowering *lowering, MrLocation location, IrOperation operation,
                         const Operand *arguments) {
    Arena *arena = lowering->arena;
    TypeKind kind = type_common_kind(arguments[0].type->kind, TYPE_COMPLEX);
    kind = operation == IR_POW ? type_common_kind(arguments[1].type->kind, kind) : kind;
    const Parts z = parts_of(lowering, arguments[0], kind);
    const IrExpression *sine = ir_unary(arena, IR_SIN, z.real);
    const IrExpression *cosine = ir_unary(arena, IR_COS, z.real);
    const Parts hyperbolic = {ir_unary(arena, IR_COSH, z.imaginary),
                              ir_unary(arena, IR_SINH, z.imaginary)};
    switch (operation) {
    case IR_NEGATE:
        return operand_complex(lowering, ir_unary(arena, IR_NEGATE, z.real),
                               ir_unary(arena, IR_NEGATE, z.imaginary));
    case IR_ABS: return operand_scalar(lowering, magnitude(lowering, z));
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
    case IR_POW: return power(lowering, z, parts_of(lowering, arguments[1], kind));
    default:
        return operand_error(lowering, location, "'%s' does not apply to complex numbers",
                             ir_operation_spelling(operation));
    }
}
