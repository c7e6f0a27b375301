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
    [IR_LITERAL] = {"literal", IR_CLASS_VALUE, 0, ANY, .cost = IR_COST_FREE},
    [IR_LOAD] = {"load", IR_CLASS_VALUE, 0, ANY, .cost = IR_COST_FREE},
    [IR_PEEK] = {"peek", IR_CLASS_VALUE, 1, INTS, .cost = IR_COST_SIMPLE},
    [IR_SELECT] = {"select", IR_CLASS_VALUE, 3, ANY, .cost = IR_COST_SIMPLE},
    [IR_CHECK_BELOW] = {"below", IR_CLASS_CHECK, 2, INTS, .cost = IR_COST_SIMPLE},
    [IR_CHECK_EQUAL] = {"equal", IR_CLASS_CHECK, 2, INTS, .cost = IR_COST_SIMPLE},
    [IR_CHECK_DIVISOR] = {"divisor", IR_CLASS_CHECK, 1, INTS, .cost = IR_COST_SIMPLE},
    [IR_CONFINE] = {"confine", IR_CLASS_LANES, 2, INTS, .cost = IR_COST_SIMPLE},
    [IR_ANY] = {"any_lane", IR_CLASS_LANES, 1, BOOLS, .cost = IR_COST_SIMPLE},
    [IR_SELDOM] = {"seldom", IR_CLASS_LANES, 1, BOOLS, IR_COST_FREE},
    [IR_TO_INT] = {"(int)", IR_CLASS_CONVERSION, 1, BOOLS | FLOATS, .cost = IR_COST_SIMPLE},
    [IR_TO_FLOAT] = {"(float)", IR_CLASS_CONVERSION, 1, INTS, .cost = IR_COST_SIMPLE},
    [IR_NEGATE] = {"-", IR_CLASS_PREFIX, 1, NUMBERS, .cost = IR_COST_SIMPLE},
    [IR_NOT] = {"!", IR_CLASS_PREFIX, 1, BOOLS, .cost = IR_COST_SIMPLE},
    [IR_COMPLEMENT] = {"~", IR_CLASS_PREFIX, 1, INTS, .cost = IR_COST_SIMPLE},
    [IR_ADD] = {"+", IR_CLASS_SUM, 2, NUMBERS, .cost = IR_COST_SIMPLE},
    [IR_SUBTRACT] = {"-", IR_CLASS_SUM, 2, NUMBERS, .cost = IR_COST_SIMPLE},
    [IR_MULTIPLY] = {"*", IR_CLASS_PRODUCT, 2, NUMBERS, .cost = IR_COST_SIMPLE},
    [IR_DIVIDE] = {"/", IR_CLASS_PRODUCT, 2, NUMBERS, .cost = IR_COST_DIVISION},
    [IR_REMAINDER] = {"%", IR_CLASS_PRODUCT, 2, INTS, .cost = IR_COST_DIVISION},
    [IR_SHIFT_LEFT] = {"<<", IR_CLASS_SHIFT, 2, INTS, .cost = IR_COST_SIMPLE},
    [IR_SHIFT_RIGHT] = {">>", IR_CLASS_SHIFT, 2, INTS, .cost = IR_COST_SIMPLE},
    [IR_AND] = {"&", IR_CLASS_BITWISE, 2, BOOLS | INTS, .cost = IR_COST_SIMPLE},
    [IR_OR] = {"|", IR_CLASS_BITWISE, 2, BOOLS | INTS, .cost = IR_COST_SIMPLE},
    [IR_XOR] = {"^", IR_CLASS_BITWISE, 2, BOOLS | INTS, .cost = IR_COST_SIMPLE},
    [IR_LESS] = {"<", IR_CLASS_ORDER, 2, NUMBERS, .cost = IR_COST_SIMPLE},
    [IR_LESS_EQUAL] = {"<=", IR_CLASS_ORDER, 2, NUMBERS, .cost = IR_COST_SIMPLE},
    [IR_GREATER] = {">", IR_CLASS_ORDER, 2, NUMBERS, .cost = IR_COST_SIMPLE},
    [IR_GREATER_EQUAL] = {">=", IR_CLASS_ORDER, 2, NUMBERS, .cost = IR_COST_SIMPLE},
    [IR_EQUAL] = {"==", IR_CLASS_EQUALITY, 2, NUMBERS, .cost = IR_COST_SIMPLE},
    [IR_NOT_EQUAL] = {"!=", IR_CLASS_EQUALITY, 2, NUMBERS, .cost = IR_COST_SIMPLE},
    [IR_SIN] = {"sin", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_SINE, .unary = sinf},
    [IR_COS] = {"cos", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_SINE, .unary = cosf},
    [IR_TAN] = {"tan", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_SINE, .unary = tanf},
    [IR_ASIN] = {"asin", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_ARCTANGENT, .unary = asinf},
    [IR_ACOS] = {"acos", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_ARCTANGENT, .unary = acosf},
    [IR_ATAN] = {"atan", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_ARCTANGENT, .unary = atanf},
    [IR_SINH] = {"sinh", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_EXPONENTIAL, .unary = sinhf},
    [IR_COSH] = {"cosh", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_EXPONENTIAL, .unary = coshf},
    [IR_TANH] = {"tanh", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_EXPONENTIAL, .unary = tanhf},
    [IR_EXP] = {"exp", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_EXPONENTIAL, .unary = expf},
    [IR_LOG] = {"log", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_EXPONENTIAL, .unary = logf},
    [IR_LOG10] = {"log10", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_EXPONENTIAL, .unary = log10f},
    [IR_SQRT] = {"sqrt", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_DIVISION, .unary = sqrtf},
    [IR_ABS] = {"abs", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_SIMPLE, .unary = fabsf},
    [IR_FLOOR] = {"floor", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_SIMPLE, .unary = floorf},
    [IR_CEIL] = {"ceil", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_SIMPLE, .unary = ceilf},
    [IR_ROUND] = {"round", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_SIMPLE, .unary = mr_round},
    [IR_RINT] = {"rint", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_SIMPLE, .unary = rintf},
    [IR_ATAN2] = {"atan2", IR_CLASS_FUNCTION, 2, FLOATS, IR_COST_ARCTANGENT, .binary = atan2f},
    [IR_POW] = {"pow", IR_CLASS_FUNCTION, 2, FLOATS, IR_COST_EXPONENTIAL, .binary = powf},
    [IR_MINIMUM] = {"min", IR_CLASS_FUNCTION, 2, FLOATS, IR_COST_SIMPLE, .binary = mr_minimum},
    [IR_MAXIMUM] = {"max", IR_CLASS_FUNCTION, 2, FLOATS, IR_COST_SIMPLE, .binary = mr_maximum},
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
    default: g_assert_not_reached();
    }
}

/* A double holds every int and every float exactly. */
static bool compare(IrOperation operation, double a, double b) {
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
    default: {
        const IrOperationInfo *info = &operations[operation];
        return info->unary ? info->unary(a) : info->binary(a, b);
    }
    }
}

MrScalar ir_operation_apply(IrOperation operation, IrType type, MrScalar a, MrScalar b) {
    const bool compares = ir_is_comparison(operation);
    switch (type) {
    case IR_BOOL:
    case IR_INT:
        if (operation == IR_TO_FLOAT)
            return (MrScalar){.f = (float)a.i};
        return (MrScalar){.i = compares ? compare(operation, a.i, b.i)
                                        : apply_to_ints(operation, a.i, b.i)};
    case IR_FLOAT:
        if (compares || operation == IR_TO_INT)
            return (MrScalar){.i = compares ? compare(operation, a.f, b.f) : mr_to_int(a.f)};
        return (MrScalar){.f = apply_to_floats(operation, a.f, b.f)};
    case IR_WORD: break;
    }
    g_assert_not_reached();
}

bool ir_operation_passes(IrOperation check, int32_t value, int32_t bound) {
    if (check == IR_CHECK_DIVISOR)
        return value != 0;
    return check == IR_CHECK_EQUAL ? value == bound : (uint32_t)value < (uint32_t)bound;
}
