#include "ir/interpret/operation_counts.h"

#include <string.h>

enum {
    CONSTANT_DIVISION = 4, /* a multiplication and shifts */
    CHECK = 3,             /* a test, a flag and a harmless value */
    POWER = 3,             /* a logarithm and an exponential, with further digits */
    VECTOR_TABLE = 16,     /* entries that one shuffle picks from */
    LONGEST_SHUFFLED = 64,
    LONGEST_IN_REGISTERS = 16,
    DIVISION_WAIT = 4,
    FUNCTION_WAIT = 12,
    CHARACTERS_PER_TEXT = 4, /* that are printed in the time of one longer text */
};

/* A C compiler multiplies instead, since the result is the same. */
static bool divides_by_power_of_two(const IrExpression *expression) {
    const IrExpression *divisor = expression->operands[1];
    return expression->operation == IR_DIVIDE && expression->type == IR_FLOAT &&
           ir_is_literal(divisor) && frexpf(fabsf(divisor->value.f), &(int){0}) == 0.5F;
}

static IrWorkKind kind_of(const IrExpression *expression) {
    const bool on_floats = ir_is_floating(expression->operands[0]->type);
    if (divides_by_power_of_two(expression))
        return IR_WORK_FLOAT;
    switch (ir_operation_info(expression->operation)->cost) {
    case IR_COST_DIVISION: return on_floats ? IR_WORK_DIVISION : IR_WORK_INTEGER_DIVISION;
    case IR_COST_SINE: return IR_WORK_SINE;
    case IR_COST_ARCTANGENT: return IR_WORK_ARCTANGENT;
    case IR_COST_EXPONENTIAL: return IR_WORK_EXPONENTIAL;
    case IR_COST_FREE:
    case IR_COST_SIMPLE: break;
    }
    return expression->fused ? IR_WORK_FUSED : on_floats ? IR_WORK_FLOAT : IR_WORK_INTEGER;
}

/* Those that common/arithmetic.h spells with selections, to be exact for NaNs and large values. */
static int blends_in(const IrExpression *expression) {
    switch (expression->operation) {
    case IR_TO_INT: return expression->operands[0]->type == IR_BOOL ? 0 : 5;
    case IR_MINIMUM:
    case IR_MAXIMUM: return 3;
    case IR_ROUND: return 2;
    default: return 0;
    }
}

static bool divides_by_constant(const IrExpression *expression) {
    return !expression->operands[1] || ir_is_literal(expression->operands[1]);
}

float ir_operation_wait(const IrExpression *expression) {
    static const float on_ints = 0.3F;
    if (ir_operation_cost(expression->operation) == 0)
        return 0;
    const float blending = on_ints * (float)blends_in(expression);
    switch (kind_of(expression)) {
    case IR_WORK_INTEGER: return expression->operation == IR_MULTIPLY ? 1 : on_ints + blending;
    case IR_WORK_INTEGER_DIVISION: return divides_by_constant(expression) ? 2 : DIVISION_WAIT;
    case IR_WORK_DIVISION: return DIVISION_WAIT;
    case IR_WORK_SINE:
    case IR_WORK_ARCTANGENT:
    case IR_WORK_EXPONENTIAL: return FUNCTION_WAIT;
    default: return 1 + blending;
    }
}

void ir_count_operation(IrWork *work, const IrExpression *expression, bool is_shared,
                        double times) {
    const IrWorkKind kind = kind_of(expression);
    const IrType type = expression->operands[0]->type;
    const int cost = ir_operation_cost(expression->operation);
    if (cost == 0)
        return;
    times *= type == IR_LONG ? 2 : 1;
    const double integers = work->counts[IR_WORK_INTEGER];
    if (type == IR_DOUBLE || expression->type == IR_DOUBLE)
        work->counts[IR_WORK_DOUBLE] += expression->fused ? 0 : times * cost;
    else if (kind == IR_WORK_INTEGER_DIVISION && divides_by_constant(expression))
        work->counts[IR_WORK_INTEGER] += times * CONSTANT_DIVISION;
    else if (expression->operation == IR_POW)
        work->counts[kind] += times * POWER;
    else
        work->counts[kind] += times * (ir_is_check(expression->operation) ? CHECK : 1);
    if (kind == IR_WORK_FLOAT && type == IR_FLOAT &&
        ir_operation_class(expression->operation) == IR_CLASS_SUM)
        work->counts[IR_WORK_SUM] += times;
    if (is_shared)
        work->counts[IR_WORK_SHARED] += work->counts[IR_WORK_INTEGER] - integers;
    else
        work->counts[IR_WORK_BLEND] += times * blends_in(expression);
}

/* A short array of the filter's own becomes registers, as far as its indices are known. */
static bool is_in_registers(const IrVariable *array, bool has_known_index) {
    return has_known_index && (array->storage == IR_LOCAL || array->storage == IR_FIELD) &&
           array->length >= 0 && array->length <= LONGEST_IN_REGISTERS;
}

void ir_count_load(IrWork *work, const IrVariable *array, bool has_known_index, double times) {
    const bool is_table = array->storage == IR_TABLE;
    if (is_in_registers(array, has_known_index))
        return;
    if (has_known_index)
        work->counts[is_table ? IR_WORK_TABLE_LOAD : IR_WORK_LOAD] += times;
    else if (is_table && array->length <= LONGEST_SHUFFLED)
        work->counts[IR_WORK_INTEGER] += times * 2 * ceil((double)array->length / VECTOR_TABLE);
    else
        work->counts[IR_WORK_GATHER] += times;
}

void ir_count_store(IrWork *work, const IrVariable *array, bool has_known_index, double times) {
    if (!is_in_registers(array, has_known_index))
        work->counts[has_known_index ? IR_WORK_STORE : IR_WORK_GATHER] += times;
}

void ir_count_print(IrWork *work, const IrStatement *print, double times) {
    /* The C compiler turns a text of one character into a call that does far less. */
    if (!print->value && strlen(print->text) == 1)
        times /= CHARACTERS_PER_TEXT;
    const IrType type =
        print->value && print->number == IR_PRINT_VALUE ? print->value->type : IR_BOOL;
    work->counts[type == IR_BOOL        ? IR_WORK_PRINT_TEXT
                 : ir_is_floating(type) ? IR_WORK_PRINT_FLOAT
                                        : IR_WORK_PRINT_INT] += times;
}
