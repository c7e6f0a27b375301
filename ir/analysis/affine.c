#include "ir/analysis/affine.h"

#include "ir/analysis/dependence.h"
#include "ir/code/walk.h"

typedef struct {
    GHashTable *carried;  /* the fields, and all that is computed from them */
    GHashTable *changing; /* likewise */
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

static bool is_affine(Prover *prover, const IrExpression *expression) {
    if (!ir_depends(expression, prover->carried))
        return true;
    const IrExpression *const *operands = expression->operands;
    switch (expression->operation) {
    case IR_LOAD: return is_steady(prover, operands[0]);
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
        return is_steady(prover, operands[0]) && is_affine(prover, operands[1]) &&
               is_affine(prover, operands[2]);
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

/* `is_sure` says that the block runs equally often in every firing. */
static bool block_is_affine(Prover *prover, IrBlock block, bool is_sure) {
    IR_EACH (statement, block) {
        if (statement->body.first) {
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
    Prover prover = {carried, changed, 0};
    const bool holds = block_is_affine(&prover, block, true);
    *modulus = prover.modulus;
    return holds;
}
