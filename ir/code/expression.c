/* Constructors of expressions, which fold as they build. */
#include "ir/code/code.h"

const IrExpression *ir_literal(Arena *arena, IrType type, MrNumber value) {
    return ARENA_COPY(arena, IrExpression, .operation = IR_LITERAL, .type = type,
                      .value = ir_canonical(type, value));
}

const IrExpression *ir_int(Arena *arena, int64_t value) {
    g_assert(value >= INT32_MIN && value <= INT32_MAX);
    return ir_literal(arena, IR_INT, (MrNumber){.i = (int32_t)value});
}

const IrExpression *ir_float(Arena *arena, float value) {
    return ir_literal(arena, IR_FLOAT, (MrNumber){.f = value});
}

const IrExpression *ir_real(Arena *arena, IrType type, double value) {
    return ir_literal(arena, type, mr_number_of(ir_types[type].number, value));
}

const IrExpression *ir_bool(Arena *arena, bool value) {
    return ir_literal(arena, IR_BOOL, (MrNumber){.i = value});
}

const IrExpression *ir_zero(Arena *arena, IrType type) {
    return ir_literal(arena, type, (MrNumber){0});
}

static IrType result_type(const IrExpression *pattern) {
    const IrOperation operation = pattern->operation;
    if (operation == IR_LITERAL || operation == IR_LOAD || operation == IR_PEEK)
        return pattern->type;
    if (ir_is_comparison(operation))
        return IR_BOOL;
    if (ir_changes_type(operation))
        return ir_operation_info(operation)->result;
    return pattern->operands[operation == IR_SELECT]->type;
}

static const IrExpression *arithmetic(Arena *arena, IrOperation operation, const IrExpression *left,
                                      const IrExpression *right, bool exact) {
    return ir_expression(
        arena, (IrExpression){.operation = operation, .operands = {left, right}, .exact = exact});
}

static bool has_constant_term(const IrExpression *sum) {
    return sum->operation == IR_ADD && ir_is_literal(sum->operands[1]);
}

/* Moving a constant term keeps a sum exact only if no part comes near the limits of an int. Exact
 * values are below 2^30, and this bounds what is added to or taken from them. */
static bool stays_exact(const IrExpression *outer, const IrExpression *sum, int32_t factor) {
    return outer->exact && sum->exact &&
           llabs((int64_t)sum->operands[1]->value.i * factor) < (1 << 20);
}

/* Equal indices then come out as equal expressions, whose loads the device's compiler can share. */
static const IrExpression *fold_sum(Arena *arena, const IrExpression *sum) {
    const IrExpression *left = sum->operands[0];
    const IrExpression *right = sum->operands[1];
    if (ir_is_int(right, 0))
        return left;
    if (ir_is_literal(left))
        return arithmetic(arena, IR_ADD, right, left, sum->exact);
    if (has_constant_term(left)) {
        const bool exact = stays_exact(sum, left, 1);
        if (ir_is_literal(right))
            return arithmetic(arena, IR_ADD, left->operands[0],
                              ir_binary(arena, IR_ADD, left->operands[1], right), exact);
        return arithmetic(arena, IR_ADD, arithmetic(arena, IR_ADD, left->operands[0], right, exact),
                          left->operands[1], exact);
    }
    if (!has_constant_term(right))
        return NULL;
    const bool exact = stays_exact(sum, right, 1);
    return arithmetic(arena, IR_ADD, arithmetic(arena, IR_ADD, left, right->operands[0], exact),
                      right->operands[1], exact);
}

static const IrExpression *fold_product(Arena *arena, const IrExpression *product) {
    const IrExpression *left = product->operands[0];
    const IrExpression *right = product->operands[1];
    if (ir_is_literal(left))
        return arithmetic(arena, IR_MULTIPLY, right, left, product->exact);
    if (ir_is_int(right, 1))
        return left;
    if (ir_is_int(right, 0) && !left->checks)
        return right;
    if (!ir_is_literal(right) || !has_constant_term(left))
        return NULL;
    const bool exact = stays_exact(product, left, right->value.i);
    return arithmetic(arena, IR_ADD,
                      arithmetic(arena, IR_MULTIPLY, left->operands[0], right, exact),
                      ir_binary(arena, IR_MULTIPLY, left->operands[1], right), exact);
}

static const IrExpression *fold_logic(const IrExpression *logic) {
    const int32_t neutral = logic->operation == IR_AND;
    for (int side = 0; side < 2; side++) {
        const IrExpression *other = logic->operands[1 - side];
        if (ir_is_int(logic->operands[side], neutral))
            return other;
        if (ir_is_int(logic->operands[side], !neutral) && !other->checks)
            return logic->operands[side];
    }
    return NULL;
}

static const IrExpression *fold_load(Arena *arena, const IrExpression *load) {
    const IrVariable *table = load->variable;
    const IrExpression *index = load->operands[0];
    if (table->storage != IR_TABLE || !ir_is_literal(index))
        return NULL;
    /* An index is out of range here only in code that never runs. */
    const bool inside = index->value.i >= 0 && index->value.i < table->length;
    return inside ? ir_literal(arena, load->type, mr_load_number(table->values + index->value.i, 1))
                  : ir_zero(arena, load->type);
}

static const IrExpression *fold_select(Arena *arena, const IrExpression *select) {
    const IrExpression *const *operands = select->operands;
    g_assert(operands[1] && operands[2]);
    if (ir_is_literal(operands[0]))
        return operands[operands[0]->value.i ? 1 : 2];
    if (select->type != IR_BOOL || operands[1]->checks || operands[2]->checks)
        return NULL;
    if (ir_is_literal(operands[1]) && ir_is_literal(operands[2]) &&
        operands[1]->value.i == operands[2]->value.i && !operands[0]->checks)
        return ir_bool(arena, operands[1]->value.i);
    return ir_is_int(operands[1], 1) && ir_is_int(operands[2], 0) ? operands[0] : NULL;
}

static const IrExpression *fold_constants(Arena *arena, const IrExpression *pattern) {
    const IrExpression *left = pattern->operands[0];
    const IrExpression *right = pattern->operands[1];
    const MrNumber second = right ? right->value : (MrNumber){0};
    if (ir_is_check(pattern->operation))
        return ir_operation_passes(pattern->operation, left->value.i, second.i) ? left : NULL;
    if (pattern->operation == IR_CONFINE)
        return ir_operation_passes(IR_CHECK_BELOW, left->value.i, second.i) ? left
                                                                            : ir_int(arena, 0);
    const bool divides = pattern->operation == IR_DIVIDE || pattern->operation == IR_REMAINDER;
    if (divides && !ir_is_floating(left->type) && second.l == 0)
        return ir_zero(arena, left->type); /* never runs */
    return ir_literal(arena, pattern->type,
                      ir_operation_apply(pattern->operation, left->type, left->value, second));
}

/* Only a word that cannot fault is dropped. */
static const IrExpression *fold_words(Arena *arena, const IrExpression *pattern) {
    const IrExpression *first = pattern->operands[0];
    const IrExpression *second = pattern->operands[1];
    if (!second) {
        /* This is how a program takes the high word. */
        if (pattern->operation == IR_LOW && first->operation == IR_SHIFT_RIGHT &&
            ir_is_literal(first->operands[1]) && first->operands[1]->value.l == 32)
            return ir_unary(arena, IR_HIGH, first->operands[0]);
        const int half = pattern->operation == IR_HIGH;
        return ir_is_join(first->operation) && !first->checks ? first->operands[half] : NULL;
    }
    const bool rejoins = first->operation == IR_LOW && second->operation == IR_HIGH &&
                         first->operands[0] == second->operands[0] &&
                         first->operands[0]->type == pattern->type;
    return rejoins ? first->operands[0] : NULL;
}

/* Returns NULL where nothing folds. */
static const IrExpression *fold(Arena *arena, const IrExpression *pattern) {
    const IrOperation operation = pattern->operation;
    const IrExpression *left = pattern->operands[0];
    const IrExpression *right = pattern->operands[1];
    if (!left || operation == IR_PEEK)
        return NULL;
    if (operation == IR_LOAD)
        return fold_load(arena, pattern);
    if (operation == IR_SELECT)
        return fold_select(arena, pattern);
    if (operation == IR_ANY)
        return left->varying ? NULL : left;
    if (operation == IR_SELDOM)
        return ir_is_literal(left) ? left : NULL;
    if (ir_is_literal(left) && (!right || ir_is_literal(right)))
        return fold_constants(arena, pattern);
    if (ir_operation_class(operation) == IR_CLASS_WORDS)
        return fold_words(arena, pattern);
    if (!ir_is_integral(left->type))
        return NULL;
    if (!right)
        return operation == IR_NOT && left->operation == IR_NOT ? left->operands[0] : NULL;
    switch (operation) {
    case IR_ADD: return fold_sum(arena, pattern);
    case IR_MULTIPLY: return fold_product(arena, pattern);
    case IR_SUBTRACT:
        return ir_is_literal(right) && right->value.i != INT32_MIN
                   ? arithmetic(arena, IR_ADD, left, ir_unary(arena, IR_NEGATE, right),
                                pattern->exact)
                   : NULL;
    case IR_AND:
    case IR_OR: return left->type == IR_BOOL ? fold_logic(pattern) : NULL;
    case IR_SHIFT_LEFT:
    case IR_SHIFT_RIGHT: return ir_is_int(right, 0) ? left : NULL;
    case IR_NOT_EQUAL: {
        const bool from_bool = left->operation == IR_TO_INT && left->operands[0]->type == IR_BOOL;
        return from_bool && ir_is_int(right, 0) ? left->operands[0] : NULL;
    }
    default: return NULL;
    }
}

const IrExpression *ir_expression(Arena *arena, IrExpression pattern) {
    if (pattern.operation == IR_LOAD && ir_splits(pattern.variable, pattern.type)) {
        const IrExpression *index = pattern.operands[0];
        return ir_join(
            arena, pattern.type, ir_load(arena, IR_INT, pattern.variable, index),
            ir_load(arena, IR_INT, pattern.variable, ir_offset(arena, index, ir_int(arena, 1))));
    }
    pattern.type = result_type(&pattern);
    pattern.fused = pattern.fused && (pattern.operands[0]->operation == IR_MULTIPLY ||
                                      pattern.operands[1]->operation == IR_MULTIPLY);
    pattern.varying = pattern.variable && pattern.variable->varying;
    pattern.checks = ir_is_check(pattern.operation) || pattern.operation == IR_PEEK;
    for (int i = 0; i < IR_MAX_OPERANDS; i++) {
        if (!pattern.operands[i])
            continue;
        pattern.varying |= pattern.operands[i]->varying;
        pattern.checks |= pattern.operands[i]->checks;
    }
    /* A check of one shared value gives one shared value, whatever its mask. */
    if (ir_is_check(pattern.operation) && pattern.operands[0])
        pattern.varying =
            pattern.operands[0]->varying || (pattern.operands[1] && pattern.operands[1]->varying);
    if (pattern.operation == IR_ANY)
        pattern.varying = false;
    const IrExpression *folded = fold(arena, &pattern);
    return folded ? folded : arena_copy(arena, &pattern, sizeof pattern);
}

const IrExpression *ir_load(Arena *arena, IrType type, const IrVariable *variable,
                            const IrExpression *index) {
    return ir_expression(
        arena, (IrExpression){
                   .operation = IR_LOAD, .type = type, .variable = variable, .operands = {index}});
}

const IrExpression *ir_read(Arena *arena, const IrVariable *variable) {
    return ir_load(arena, variable->type, variable, NULL);
}

const IrExpression *ir_join(Arena *arena, IrType type, const IrExpression *low,
                            const IrExpression *high) {
    return ir_binary(arena, type == IR_LONG ? IR_JOIN_LONG : IR_JOIN_DOUBLE, low, high);
}

const IrExpression *ir_convert(Arena *arena, const IrExpression *value, IrType type) {
    const IrType from = value->type;
    if (from == type)
        return value;
    if (type == IR_BOOL)
        return ir_binary(arena, IR_NOT_EQUAL, value, ir_zero(arena, from));
    if (from == IR_BOOL)
        return ir_convert(arena, ir_unary(arena, IR_TO_INT, value), type);
    if (ir_is_floating(type))
        return ir_unary(arena, type == IR_FLOAT ? IR_TO_FLOAT : IR_TO_DOUBLE, value);
    if (type == IR_LONG)
        return ir_unary(arena, IR_TO_LONG,
                        from == IR_FLOAT ? ir_convert(arena, value, IR_DOUBLE) : value);
    if (from != IR_DOUBLE)
        return ir_unary(arena, from == IR_LONG ? IR_LOW : IR_TO_INT, value);
    value = ir_binary(arena, IR_MAXIMUM, value, ir_real(arena, from, INT32_MIN));
    value = ir_binary(arena, IR_MINIMUM, value, ir_real(arena, from, INT32_MAX));
    return ir_unary(arena, IR_LOW, ir_unary(arena, IR_TO_LONG, value));
}

const IrExpression *ir_index_of(Arena *arena, IrType type, const IrExpression *element) {
    return ir_is_wide(type) ? ir_scale(arena, element, ir_words(type)) : element;
}

const IrExpression *ir_unary(Arena *arena, IrOperation operation, const IrExpression *operand) {
    return arithmetic(arena, operation, operand, NULL, false);
}

const IrExpression *ir_binary(Arena *arena, IrOperation operation, const IrExpression *left,
                              const IrExpression *right) {
    return arithmetic(arena, operation, left, right, false);
}

const IrExpression *ir_fused(Arena *arena, IrOperation operation, const IrExpression *left,
                             const IrExpression *right) {
    return ir_expression(
        arena, (IrExpression){.operation = operation, .operands = {left, right}, .fused = true});
}

const IrExpression *ir_offset(Arena *arena, const IrExpression *left, const IrExpression *right) {
    return arithmetic(arena, IR_ADD, left, right, true);
}

const IrExpression *ir_product(Arena *arena, const IrExpression *left, const IrExpression *right) {
    return arithmetic(arena, IR_MULTIPLY, left, right, true);
}

const IrExpression *ir_quotient(Arena *arena, const IrExpression *value, int64_t divisor) {
    return divisor == 1 ? value : ir_binary(arena, IR_DIVIDE, value, ir_int(arena, divisor));
}

const IrExpression *ir_scale(Arena *arena, const IrExpression *value, int64_t factor) {
    return ir_product(arena, value, ir_int(arena, factor));
}

const IrExpression *ir_select(Arena *arena, const IrExpression *condition, const IrExpression *yes,
                              const IrExpression *no) {
    return ir_expression(arena,
                         (IrExpression){.operation = IR_SELECT, .operands = {condition, yes, no}});
}

const IrExpression *ir_extreme(Arena *arena, IrOperation order, const IrExpression *a,
                               const IrExpression *b) {
    return ir_select(arena, ir_binary(arena, order, a, b), a, b);
}

const IrExpression *ir_check(Arena *arena, IrOperation operation, const IrExpression *value,
                             const IrExpression *bound, const MrSite *site) {
    return ir_expression(
        arena, (IrExpression){.operation = operation, .operands = {value, bound}, .site = site});
}
