#include "ir/code/operation.h"

#include <glib.h>

enum {
    BOOLS = 1U << IR_BOOL,
    INTS = 1U << IR_INT,
    FLOATS = 1U << IR_FLOAT,
    NUMBERS = INTS | FLOATS,
    ANY = BOOLS | NUMBERS,
};

static const IrOperationInfo operations[IR_OPERATION_COUNT] = {
    [IR_LITERAL] = {"literal", IR_CLASS_VALUE, 0, ANY, IR_COST_FREE},
    [IR_LOAD] = {"load", IR_CLASS_VALUE, 0, ANY, IR_COST_FREE},
    [IR_PEEK] = {"peek", IR_CLASS_VALUE, 1, INTS, IR_COST_SIMPLE},
    [IR_SELECT] = {"select", IR_CLASS_VALUE, 3, ANY, IR_COST_SIMPLE},
    [IR_CHECK_BELOW] = {"below", IR_CLASS_CHECK, 2, INTS, IR_COST_SIMPLE},
    [IR_CHECK_EQUAL] = {"equal", IR_CLASS_CHECK, 2, INTS, IR_COST_SIMPLE},
    [IR_CHECK_DIVISOR] = {"divisor", IR_CLASS_CHECK, 1, INTS, IR_COST_SIMPLE},
    [IR_CONFINE] = {"confine", IR_CLASS_LANES, 2, INTS, IR_COST_SIMPLE},
    [IR_ANY] = {"any_lane", IR_CLASS_LANES, 1, BOOLS, IR_COST_SIMPLE},
    [IR_TO_INT] = {"(int)", IR_CLASS_CONVERSION, 1, BOOLS | FLOATS, IR_COST_SIMPLE},
    [IR_TO_FLOAT] = {"(float)", IR_CLASS_CONVERSION, 1, INTS, IR_COST_SIMPLE},
    [IR_NEGATE] = {"-", IR_CLASS_PREFIX, 1, NUMBERS, IR_COST_SIMPLE},
    [IR_NOT] = {"!", IR_CLASS_PREFIX, 1, BOOLS, IR_COST_SIMPLE},
    [IR_COMPLEMENT] = {"~", IR_CLASS_PREFIX, 1, INTS, IR_COST_SIMPLE},
    [IR_ADD] = {"+", IR_CLASS_SUM, 2, NUMBERS, IR_COST_SIMPLE},
    [IR_SUBTRACT] = {"-", IR_CLASS_SUM, 2, NUMBERS, IR_COST_SIMPLE},
    [IR_MULTIPLY] = {"*", IR_CLASS_PRODUCT, 2, NUMBERS, IR_COST_SIMPLE},
    [IR_DIVIDE] = {"/", IR_CLASS_PRODUCT, 2, NUMBERS, IR_COST_DIVISION},
    [IR_REMAINDER] = {"%", IR_CLASS_PRODUCT, 2, INTS, IR_COST_DIVISION},
    [IR_SHIFT_LEFT] = {"<<", IR_CLASS_SHIFT, 2, INTS, IR_COST_SIMPLE},
    [IR_SHIFT_RIGHT] = {">>", IR_CLASS_SHIFT, 2, INTS, IR_COST_SIMPLE},
    [IR_AND] = {"&", IR_CLASS_BITWISE, 2, BOOLS | INTS, IR_COST_SIMPLE},
    [IR_OR] = {"|", IR_CLASS_BITWISE, 2, BOOLS | INTS, IR_COST_SIMPLE},
    [IR_XOR] = {"^", IR_CLASS_BITWISE, 2, BOOLS | INTS, IR_COST_SIMPLE},
    [IR_LESS] = {"<", IR_CLASS_ORDER, 2, NUMBERS, IR_COST_SIMPLE},
    [IR_LESS_EQUAL] = {"<=", IR_CLASS_ORDER, 2, NUMBERS, IR_COST_SIMPLE},
    [IR_GREATER] = {">", IR_CLASS_ORDER, 2, NUMBERS, IR_COST_SIMPLE},
    [IR_GREATER_EQUAL] = {">=", IR_CLASS_ORDER, 2, NUMBERS, IR_COST_SIMPLE},
    [IR_EQUAL] = {"==", IR_CLASS_EQUALITY, 2, NUMBERS, IR_COST_SIMPLE},
    [IR_NOT_EQUAL] = {"!=", IR_CLASS_EQUALITY, 2, NUMBERS, IR_COST_SIMPLE},
    [IR_SIN] = {"sin", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_SINE},
    [IR_COS] = {"cos", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_SINE},
    [IR_TAN] = {"tan", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_SINE},
    [IR_ASIN] = {"asin", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_ARCTANGENT},
    [IR_ACOS] = {"acos", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_ARCTANGENT},
    [IR_ATAN] = {"atan", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_ARCTANGENT},
    [IR_SINH] = {"sinh", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_EXPONENTIAL},
    [IR_COSH] = {"cosh", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_EXPONENTIAL},
    [IR_TANH] = {"tanh", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_EXPONENTIAL},
    [IR_EXP] = {"exp", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_EXPONENTIAL},
    [IR_LOG] = {"log", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_EXPONENTIAL},
    [IR_LOG10] = {"log10", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_EXPONENTIAL},
    [IR_SQRT] = {"sqrt", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_DIVISION},
    [IR_ABS] = {"abs", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_SIMPLE},
    [IR_FLOOR] = {"floor", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_SIMPLE},
    [IR_CEIL] = {"ceil", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_SIMPLE},
    [IR_ROUND] = {"round", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_SIMPLE},
    [IR_RINT] = {"rint", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_SIMPLE},
    [IR_ATAN2] = {"atan2", IR_CLASS_FUNCTION, 2, FLOATS, IR_COST_ARCTANGENT},
    [IR_POW] = {"pow", IR_CLASS_FUNCTION, 2, FLOATS, IR_COST_EXPONENTIAL},
    [IR_MINIMUM] = {"min", IR_CLASS_FUNCTION, 2, FLOATS, IR_COST_SIMPLE},
    [IR_MAXIMUM] = {"max", IR_CLASS_FUNCTION, 2, FLOATS, IR_COST_SIMPLE},
};

const IrOperationInfo *ir_operation_info(IrOperation operation) {
    return &operations[operation];
}

int ir_operation_cost(IrOperation operation) {
    static const int instructions[] = {
        [IR_COST_FREE] = 0,  [IR_COST_SIMPLE] = 1,      [IR_COST_DIVISION] = 8,
        [IR_COST_SINE] = 40, [IR_COST_ARCTANGENT] = 40, [IR_COST_EXPONENTIAL] = 40};
    return instructions[operations[operation].cost];
}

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
