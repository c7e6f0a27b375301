#include "ir/code/operation.h"

static int32_t apply_to_ints(IrOperation operation, int32_t a, int32_t b) {
    switch (operation) {
    case IR_TO_INT: return a;
    case IR_NEGATE: return mr_negate(a);
    case IR_NOT: return !a;
    case IR_COMPLEMENT: return ~a;
    case IR_ADD: return mr_add(a, b);
    case IR_SUBTRACT: return mr_subtract(a, b);
    case IR_MULTIPLY: return mr_multiply(a, b);
    case IR_DIVIDE: return mr_divide(a, b);
    case IR_REMAINDER: return mr_remainder(a, b);
    case IR_SHIFT_LEFT: return mr_shift_left(a, b);
    case IR_SHIFT_RIGHT: return mr_shift_right(a, b);
    case IR_AND: return a & b;
    case IR_OR: return a | b;
    case IR_XOR: return a ^ b;
    case IR_LESS: return a < b;
    case IR_LESS_EQUAL: return a <= b;
    case IR_GREATER: return a > b;
    case IR_GREATER_EQUAL: return a >= b;
    case IR_EQUAL: return a == b;
    case IR_NOT_EQUAL: return a != b;
    default: g_assert_not_reached();
    }
}

static int32_t compare_floats(IrOperation operation, float a, float b) {
    switch (operation) {
    case IR_LESS: return a < b;
    case IR_LESS_EQUAL: return a <= b;
    case IR_GREATER: return a > b;
    case IR_GREATER_EQUAL: return a >= b;
    case IR_EQUAL: return a == b;
    default: return a != b;
    }
}

static float apply_to_floats(IrOperation operation, float a, float b) {
    switch (operation) {
    case IR_NEGATE: return -a;
    case IR_ADD: return a + b;
    case IR_SUBTRACT: return a - b;
    case IR_MULTIPLY: return a * b;
    case IR_DIVIDE: return a / b;
    case IR_SIN: return sinf(a);
    case IR_COS: return cosf(a);
    case IR_TAN: return tanf(a);
    case IR_ASIN: return asinf(a);
    case IR_ACOS: return acosf(a);
    case IR_ATAN: return atanf(a);
    case IR_SINH: return sinhf(a);
    case IR_COSH: return coshf(a);
    case IR_TANH: return tanhf(a);
    case IR_EXP: return expf(a);
    case IR_LOG: return logf(a);
    case IR_LOG10: return log10f(a);
    case IR_SQRT: return sqrtf(a);
    case IR_ABS: return fabsf(a);
    case IR_FLOOR: return floorf(a);
    case IR_CEIL: return ceilf(a);
    case IR_ROUND: return mr_round(a);
    case IR_RINT: return rintf(a);
    case IR_ATAN2: return atan2f(a, b);
    case IR_POW: return powf(a, b);
    case IR_MINIMUM: return mr_minimum(a, b);
    case IR_MAXIMUM: return mr_maximum(a, b);
    default: g_assert_not_reached();
    }
}

MrScalar ir_operation_apply(IrOperation operation, IrType type, MrScalar a, MrScalar b) {
    if (operation == IR_TO_FLOAT)
        return (MrScalar){.f = (float)a.i};
    if (type != IR_FLOAT)
        return (MrScalar){.i = apply_to_ints(operation, a.i, b.i)};
    if (operation == IR_TO_INT)
        return (MrScalar){.i = mr_to_int(a.f)};
    if (ir_is_comparison(operation))
        return (MrScalar){.i = compare_floats(operation, a.f, b.f)};
    return (MrScalar){.f = apply_to_floats(operation, a.f, b.f)};
}

bool ir_operation_passes(IrOperation check, int32_t value, int32_t bound) {
    if (check == IR_CHECK_DIVISOR)
        return value != 0;
    return check == IR_CHECK_EQUAL ? value == bound : (uint32_t)value < (uint32_t)bound;
}

const char *ir_operation_spelling(IrOperation operation) {
    static const char *const spellings[IR_OPERATION_COUNT] = {
        [IR_NEGATE] = "-",
        [IR_NOT] = "!",
        [IR_COMPLEMENT] = "~",
        [IR_ADD] = "+",
        [IR_SUBTRACT] = "-",
        [IR_MULTIPLY] = "*",
        [IR_DIVIDE] = "/",
        [IR_REMAINDER] = "%",
        [IR_SHIFT_LEFT] = "<<",
        [IR_SHIFT_RIGHT] = ">>",
        [IR_AND] = "&",
        [IR_OR] = "|",
        [IR_XOR] = "^",
        [IR_LESS] = "<",
        [IR_LESS_EQUAL] = "<=",
        [IR_GREATER] = ">",
        [IR_GREATER_EQUAL] = ">=",
        [IR_EQUAL] = "==",
        [IR_NOT_EQUAL] = "!=",
        [IR_SIN] = "sin",
        [IR_COS] = "cos",
        [IR_TAN] = "tan",
        [IR_ASIN] = "asin",
        [IR_ACOS] = "acos",
        [IR_ATAN] = "atan",
        [IR_SINH] = "sinh",
        [IR_COSH] = "cosh",
        [IR_TANH] = "tanh",
        [IR_EXP] = "exp",
        [IR_LOG] = "log",
        [IR_LOG10] = "log10",
        [IR_SQRT] = "sqrt",
        [IR_ABS] = "abs",
        [IR_FLOOR] = "floor",
        [IR_CEIL] = "ceil",
        [IR_ROUND] = "round",
        [IR_RINT] = "rint",
        [IR_ATAN2] = "atan2",
        [IR_POW] = "pow",
        [IR_MINIMUM] = "min",
        [IR_MAXIMUM] = "max",
    };
    return spellings[operation];
}

int ir_operation_cost(IrOperation operation) {
    if (operation == IR_LITERAL || operation == IR_LOAD)
        return 0;
    if (operation == IR_DIVIDE || operation == IR_REMAINDER || operation == IR_SQRT)
        return 8;
    const bool transcendental = (operation >= IR_SIN && operation <= IR_LOG10) ||
                                operation == IR_ATAN2 || operation == IR_POW;
    return transcendental ? 40 : 1;
}
