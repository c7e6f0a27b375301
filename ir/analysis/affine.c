#include "ir/analysis/affine.h"

#include "ir/analysis/dependence.h"
#include "ir/code/negligible.h"
#include "ir/code/walk.h"

#include <math.h>

typedef struct {
    GHashTable *carried;  /* the fields, and all that is computed from them */
    GHashTable *changing; /* likewise */
    GHashTable *sizes;    /* variables that hold a sum of magnitudes */
    GHashTable *faded;    /* variables that tell whether such a sum is negligible */
    uint64_t modulus;
} Prover;

static bool is_steady(const Prover *prover, const IrExpression *expression) {
    return !ir_depends(expression, prover->changing);
}

static bool reduces(Prover *prover, const IrExpression *expression) {
    const IrExpression *right = expression->operands[1];
    const int64_t value = right->type == IR_LONG ? right->value.l : right->value.i;
    if (expression->type == IR_BOOL || !ir_is_literal(right) || value <= 0)
        return false;
    const bool masks = expression->operation == IR_AND;
    const uint64_t modulus = (uint64_t)value + masks;
    if ((masks && modulus & (modulus - 1)) || (prover->modulus && prover->modulus != modulus))
        return false;
    prover->modulus = modulus;
    return true;
}

static bool is_size(const Prover *prover, const IrExpression *expression) {
    const IrExpression *const *operands = expression->operands;
    switch (expression->operation) {
    case IR_ABS: return true;
    case IR_LOAD: return g_hash_table_contains(prover->sizes, expression->variable);
    case IR_ADD: return is_size(prover, operands[0]) && is_size(prover, operands[1]);
    default: return ir_is_small_literal(expression, 0);
    }
}

static bool tests_for_fading(const Prover *prover, const IrExpression *expression) {
    const IrExpression *const *operands = expression->operands;
    switch (expression->operation) {
    case IR_LOAD: return g_hash_table_contains(prover->faded, expression->variable);
    case IR_TO_INT: return tests_for_fading(prover, operands[0]);
    case IR_NOT_EQUAL: return ir_is_int(operands[1], 0) && tests_for_fading(prover, operands[0]);
    case IR_LESS:
    case IR_LESS_EQUAL: return is_size(prover, operands[0]) && ir_is_negligible(operands[1]);
    default: return false;
    }
}

static bool is_affine(Prover *prover, const IrExpression *expression) {
    if (!ir_depends(expression, prover->carried))
        return true;
    const IrExpression *const *operands = expression->operands;
    switch (expression->operation) {
    case IR_LOAD:
        return is_steady(prover, operands[0]) && !is_size(prover, expression) &&
               !tests_for_fading(prover, expression);
    case IR_LOW:
    case IR_HIGH:
    case IR_JOIN_LONG:
    case IR_JOIN_DOUBLE:
    case IR_ADD:
    case IR_SUBTRACT:
    case IR_NEGATE: return is_affine(prover, operands[0]) && is_affine(prover, operands[1]);
    case IR_MULTIPLY:
        return (is_steady(prover, operands[0]) && is_affine(prover, operands[1])) ||
               (is_steady(prover, operands[1]) && is_affine(prover, operands[0]));
    case IR_DIVIDE:
    case IR_SHIFT_LEFT:
        return ir_is_floating(expression->type) == (expression->operation == IR_DIVIDE) &&
               is_steady(prover, operands[1]) && is_affine(prover, operands[0]);
    case IR_REMAINDER:
    case IR_AND: return reduces(prover, expression) && is_affine(prover, operands[0]);
    case IR_SELECT:
        return (is_steady(prover, operands[0]) ||
                (ir_depends(operands[0], prover->carried) &&
                 tests_for_fading(prover, operands[0]) && ir_is_small_literal(operands[1], 0))) &&
               is_affine(prover, operands[1]) && is_affine(prover, operands[2]);
    default: return false;
    }
}

/* Such a count of events has the same coefficient whether the statement runs or not. */
static bool only_adds(const Prover *prover, const IrStatement *statement) {
    const IrExpression *sum = statement->value;
    return statement->kind == IR_ASSIGN && !ir_is_floating(sum->type) && !statement->index &&
           ir_operation_class(sum->operation) == IR_CLASS_SUM &&
           sum->operands[0]->variable == statement->variable &&
           !ir_depends(sum->operands[1], prover->carried);
}

/* Records whether the statement computes a size, or the test of one. */
static bool prepares_flush(const Prover *prover, const IrStatement *statement) {
    if ((statement->kind != IR_ASSIGN && statement->kind != IR_DECLARE) || !statement->value ||
        statement->index || statement->variable->storage != IR_LOCAL)
        return false;
    const bool measures = !is_steady(prover, statement->value) && is_size(prover, statement->value);
    const bool tests = tests_for_fading(prover, statement->value);
    g_hash_table_remove(prover->sizes, statement->variable);
    g_hash_table_remove(prover->faded, statement->variable);
    if (measures || tests)
        g_hash_table_add(measures ? prover->sizes : prover->faded, (gpointer)statement->variable);
    return measures || tests;
}

/* Whether the statement only sets a faded state to 0. Tests may be nested, with variables of their
 * own between them. One of the tests must be of the state, and `is_tested` says that one was. */
static bool flushes(const Prover *prover, const IrStatement *statement, bool is_tested) {
    if (statement->kind != IR_IF || !tests_for_fading(prover, statement->value))
        return false;
    is_tested |= ir_depends(statement->value, prover->carried);
    g_autoptr(GHashTable) own = g_hash_table_new(NULL, NULL);
    IR_EACH (inner, statement->body) {
        if (inner->kind == IR_DECLARE)
            g_hash_table_add(own, (gpointer)inner->variable);
        if (g_hash_table_contains(own, inner->variable))
            prepares_flush(prover, inner);
        else if (inner->kind == IR_ASSIGN
                     ? !is_tested || !ir_is_small_literal(inner->value, 0)
                     : inner->otherwise.first || !flushes(prover, inner, is_tested))
            return false;
    }
    return true;
}

/* `is_sure` says that the block runs equally often in every firing. */
static bool block_is_affine(Prover *prover, IrBlock block, bool is_sure) {
    IR_EACH (statement, block) {
        if (prepares_flush(prover, statement))
            continue;
        if (flushes(prover, statement, false)) {
            if (!block_is_affine(prover, statement->otherwise, is_sure))
                return false;
        } else if (statement->body.first) {
            const bool steady = is_sure && is_steady(prover, statement->value);
            if (ir_depends(statement->value, prover->carried) ||
                !block_is_affine(prover, statement->body, steady) ||
                !block_is_affine(prover, statement->otherwise, steady))
                return false;
        } else if (g_hash_table_contains(prover->carried, statement->variable) &&
                   !(is_sure ? is_steady(prover, statement->index) &&
                                   is_affine(prover, statement->value)
                             : only_adds(prover, statement))) {
            return false;
        }
    }
    return true;
}

static GHashTable *spread_from(IrBlock block, GHashTable *roots) {
    GHashTable *reached = g_hash_table_new(NULL, NULL);
    IR_EACH_IN_SET (variable, roots)
        g_hash_table_add(reached, (gpointer)variable);
    ir_spread_dependence(block, reached);
    return reached;
}

bool ir_is_affine(IrBlock block, GHashTable *fields, GHashTable *changing, uint64_t *modulus) {
    g_autoptr(GHashTable) carried = spread_from(block, fields);
    g_autoptr(GHashTable) changed = spread_from(block, changing);
    g_autoptr(GHashTable) sizes = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) faded = g_hash_table_new(NULL, NULL);
    Prover prover = {carried, changed, sizes, faded, 0};
    const bool holds = block_is_affine(&prover, block, true);
    *modulus = prover.modulus;
    return holds;
}
