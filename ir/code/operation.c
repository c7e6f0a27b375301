#include "ir/code/operation.h"

#include <glib.h>

enum {
    BOOLS = 1U << IR_BOOL,
    INTS = 1U << IR_INT,
    LONGS = 1U << IR_LONG,
    SINGLES = 1U << IR_FLOAT,
    DOUBLES = 1U << IR_DOUBLE,
    INTEGERS = INTS | LONGS,
    FLOATS = SINGLES | DOUBLES,
    NUMBERS = INTEGERS | FLOATS,
    ANY = BOOLS | NUMBERS,
};

/* A function of C's library, or of common/arithmetic.h. */
#define UNARY(name) .unary = name##f, .wide_unary = name
#define BINARY(name) .binary = name##f, .wide_binary = name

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
    [IR_TO_INT] = {"(int)", IR_CLASS_CONVERSION, 1, BOOLS | SINGLES, IR_COST_SIMPLE,
                   .result = IR_INT},
    [IR_TO_FLOAT] = {"(float)", IR_CLASS_CONVERSION, 1, INTEGERS | DOUBLES, IR_COST_SIMPLE,
                     .result = IR_FLOAT},
    [IR_TO_LONG] = {"(long)", IR_CLASS_CONVERSION, 1, INTS | DOUBLES, IR_COST_SIMPLE,
                    .result = IR_LONG},
    [IR_TO_DOUBLE] = {"(double)", IR_CLASS_CONVERSION, 1, INTEGERS | SINGLES, IR_COST_SIMPLE,
                      .result = IR_DOUBLE},
    [IR_LOW] = {"low", IR_CLASS_WORDS, 1, LONGS | DOUBLES, IR_COST_FREE, .result = IR_INT},
    [IR_HIGH] = {"high", IR_CLASS_WORDS, 1, LONGS | DOUBLES, IR_COST_FREE, .result = IR_INT},
    [IR_JOIN_LONG] = {"long", IR_CLASS_WORDS, 2, INTS, IR_COST_FREE, .result = IR_LONG},
    [IR_JOIN_DOUBLE] = {"double", IR_CLASS_WORDS, 2, INTS, IR_COST_FREE, .result = IR_DOUBLE},
    [IR_NEGATE] = {"-", IR_CLASS_PREFIX, 1, NUMBERS, .cost = IR_COST_SIMPLE},
    [IR_NOT] = {"!", IR_CLASS_PREFIX, 1, BOOLS, .cost = IR_COST_SIMPLE},
    [IR_COMPLEMENT] = {"~", IR_CLASS_PREFIX, 1, INTEGERS, .cost = IR_COST_SIMPLE},
    [IR_ADD] = {"+", IR_CLASS_SUM, 2, NUMBERS, .cost = IR_COST_SIMPLE},
    [IR_SUBTRACT] = {"-", IR_CLASS_SUM, 2, NUMBERS, .cost = IR_COST_SIMPLE},
    [IR_MULTIPLY] = {"*", IR_CLASS_PRODUCT, 2, NUMBERS, .cost = IR_COST_SIMPLE},
    [IR_DIVIDE] = {"/", IR_CLASS_PRODUCT, 2, NUMBERS, .cost = IR_COST_DIVISION},
    [IR_REMAINDER] = {"%", IR_CLASS_PRODUCT, 2, INTEGERS, .cost = IR_COST_DIVISION},
    [IR_SHIFT_LEFT] = {"<<", IR_CLASS_SHIFT, 2, INTEGERS, .cost = IR_COST_SIMPLE},
    [IR_SHIFT_RIGHT] = {">>", IR_CLASS_SHIFT, 2, INTEGERS, .cost = IR_COST_SIMPLE},
    [IR_AND] = {"&", IR_CLASS_BITWISE, 2, BOOLS | INTEGERS, .cost = IR_COST_SIMPLE},
    [IR_OR] = {"|", IR_CLASS_BITWISE, 2, BOOLS | INTEGERS, .cost = IR_COST_SIMPLE},
    [IR_XOR] = {"^", IR_CLASS_BITWISE, 2, BOOLS | INTEGERS, .cost = IR_COST_SIMPLE},
    [IR_LESS] = {"<", IR_CLASS_ORDER, 2, NUMBERS, .cost = IR_COST_SIMPLE},
    [IR_LESS_EQUAL] = {"<=", IR_CLASS_ORDER, 2, NUMBERS, .cost = IR_COST_SIMPLE},
    [IR_GREATER] = {">", IR_CLASS_ORDER, 2, NUMBERS, .cost = IR_COST_SIMPLE},
    [IR_GREATER_EQUAL] = {">=", IR_CLASS_ORDER, 2, NUMBERS, .cost = IR_COST_SIMPLE},
    [IR_EQUAL] = {"==", IR_CLASS_EQUALITY, 2, NUMBERS, .cost = IR_COST_SIMPLE},
    [IR_NOT_EQUAL] = {"!=", IR_CLASS_EQUALITY, 2, NUMBERS, .cost = IR_COST_SIMPLE},
    [IR_SIN] = {"sin", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_SINE, UNARY(sin)},
    [IR_COS] = {"cos", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_SINE, UNARY(cos)},
    [IR_TAN] = {"tan", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_SINE, UNARY(tan)},
    [IR_ASIN] = {"asin", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_ARCTANGENT, UNARY(asin)},
    [IR_ACOS] = {"acos", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_ARCTANGENT, UNARY(acos)},
    [IR_ATAN] = {"atan", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_ARCTANGENT, UNARY(atan)},
    [IR_SINH] = {"sinh", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_EXPONENTIAL, UNARY(sinh)},
    [IR_COSH] = {"cosh", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_EXPONENTIAL, UNARY(cosh)},
    [IR_TANH] = {"tanh", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_EXPONENTIAL, UNARY(tanh)},
    [IR_EXP] = {"exp", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_EXPONENTIAL, UNARY(exp)},
    [IR_LOG] = {"log", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_EXPONENTIAL, UNARY(log)},
    [IR_LOG10] = {"log10", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_EXPONENTIAL, UNARY(log10)},
    [IR_LOG2] = {"log2", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_EXPONENTIAL, UNARY(log2)},
    [IR_SQRT] = {"sqrt", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_DIVISION, UNARY(sqrt)},
    [IR_ABS] = {"abs", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_SIMPLE, UNARY(fabs)},
    [IR_FLOOR] = {"floor", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_SIMPLE, UNARY(floor)},
    [IR_CEIL] = {"ceil", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_SIMPLE, UNARY(ceil)},
    [IR_ROUND] = {"round", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_SIMPLE, .unary = mr_round,
                  .wide_unary = mr_round_wide},
    [IR_RINT] = {"rint", IR_CLASS_FUNCTION, 1, FLOATS, IR_COST_SIMPLE, UNARY(rint)},
    [IR_ATAN2] = {"atan2", IR_CLASS_FUNCTION, 2, FLOATS, IR_COST_ARCTANGENT, BINARY(atan2)},
    [IR_POW] = {"pow", IR_CLASS_FUNCTION, 2, FLOATS, IR_COST_EXPONENTIAL, BINARY(pow)},
    [IR_MINIMUM] = {"min", IR_CLASS_FUNCTION, 2, FLOATS, IR_COST_SIMPLE, .binary = mr_minimum,
                    .wide_binary = mr_minimum_wide},
    [IR_MAXIMUM] = {"max", IR_CLASS_FUNCTION, 2, FLOATS, IR_COST_SIMPLE, .binary = mr_maximum,
                    .wide_binary = mr_maximum_wide},
    [IR_FMOD] = {"fmod", IR_CLASS_FUNCTION, 2, FLOATS, IR_COST_EXPONENTIAL, BINARY(fmod)},
    [IR_POPCOUNT] = {"popcount", IR_CLASS_FUNCTION, 1, INTEGERS, .cost = IR_COST_DIVISION},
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
    case IR_POPCOUNT: return mr_popcount(a);
    default: g_assert_not_reached();
    }
}

static int64_t apply_to_longs(IrOperation operation, int64_t a, int64_t b) {
    switch (operation) {
    case IR_NEGATE: return mr_negate_wide(a);
    case IR_COMPLEMENT: return ~a;
    case IR_ADD: return mr_add_wide(a, b);
    case IR_SUBTRACT: return mr_subtract_wide(a, b);
    case IR_MULTIPLY: return mr_multiply_wide(a, b);
    case IR_DIVIDE: return mr_divide_wide(a, b);
    case IR_REMAINDER: return mr_remainder_wide(a, b);
    case IR_SHIFT_LEFT: return mr_shift_left_wide(a, b);
    case IR_SHIFT_RIGHT: return mr_shift_right_wide(a, b);
    case IR_AND: return a & b;
    case IR_OR: return a | b;
    case IR_XOR: return a ^ b;
    case IR_POPCOUNT: return mr_popcount_wide(a);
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

static double apply_to_doubles(IrOperation operation, double a, double b) {
    switch (operation) {
    case IR_NEGATE: return -a;
    case IR_ADD: return a + b;
    case IR_SUBTRACT: return a - b;
    case IR_MULTIPLY: return a * b;
    case IR_DIVIDE: return a / b;
    default: {
        const IrOperationInfo *info = &operations[operation];
        return info->wide_unary ? info->wide_unary(a) : info->wide_binary(a, b);
    }
    }
}

static MrNumber of_int(int32_t value) {
    return (MrNumber){.l = (uint32_t)value};
}

static MrNumber of_float(float value) {
    return of_int((MrScalar){.f = value}.i);
}

static MrNumber change_type(IrOperation operation, IrType type, MrNumber a, MrNumber b) {
    const double value = mr_number_value(ir_types[type].number, a);
    switch (operation) {
    case IR_TO_INT: return of_int(type == IR_FLOAT ? mr_to_int(a.f) : a.i);
    case IR_TO_FLOAT: return of_float(type == IR_LONG ? (float)a.l : (float)value);
    case IR_TO_LONG: return (MrNumber){.l = mr_to_int_wide(value)};
    case IR_TO_DOUBLE: return (MrNumber){.d = value};
    case IR_LOW: return of_int(a.words[0].i);
    case IR_HIGH: return of_int(a.words[1].i);
    default: return (MrNumber){.words = {a.words[0], b.words[0]}};
    }
}

MrNumber ir_operation_apply(IrOperation operation, IrType type, MrNumber a, MrNumber b) {
    if (ir_changes_type(operation))
        return change_type(operation, type, a, b);
    const bool compares = ir_is_comparison(operation);
    switch (type) {
    case IR_BOOL:
    case IR_INT:
        return of_int(compares ? compare(operation, a.i, b.i) : apply_to_ints(operation, a.i, b.i));
    case IR_FLOAT:
        return compares ? of_int(compare(operation, a.f, b.f))
                        : of_float(apply_to_floats(operation, a.f, b.f));
    case IR_LONG:
        return compares ? of_int(compare(operation, a.l > b.l, a.l < b.l))
                        : (MrNumber){.l = apply_to_longs(operation, a.l, b.l)};
    case IR_DOUBLE:
        return compares ? of_int(compare(operation, a.d, b.d))
                        : (MrNumber){.d = apply_to_doubles(operation, a.d, b.d)};
    case IR_WORD: break;
    }
    g_assert_not_reached();
}

bool ir_operation_passes(IrOperation check, int32_t value, int32_t bound) {
    if (check == IR_CHECK_DIVISOR)
        return value != 0;
    return check == IR_CHECK_EQUAL ? value == bound : (uint32_t)value < (uint32_t)bound;
}
