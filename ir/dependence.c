#include "ir/dependence.h"

typedef struct {
    GHashTable *dependent;
    GHashTable *depths; /* local to the number of dependent conditions around its declaration */
} Spread;

bool ir_depends(const IrExpression *expression, GHashTable *dependent) {
    if (!expression)
        return false;
    if (expression->operation == IR_PEEK ||
        (expression->variable && g_hash_table_contains(dependent, expression->variable)))
        return true;
    for (int i = 0; i < IR_MOST_OPERANDS; i++)
        if (ir_depends(expression->operands[i], dependent))
            return true;
    return false;
}

/* A local that lives wholly under one condition does not depend on it: where the condition is
 * false, nothing sees the local. */
static void spread(const Spread *state, IrBlock block, int depth) {
    IR_EACH (statement, block) {
        const bool reads = ir_depends(statement->index, state->dependent) ||
                           ir_depends(statement->value, state->dependent);
        const IrVariable *variable = statement->variable;
        if (statement->kind == IR_DECLARE || statement->kind == IR_FOR)
            g_hash_table_insert(state->depths, (gpointer)variable, GINT_TO_POINTER(depth));
        if (variable &&
            (reads || depth > GPOINTER_TO_INT(g_hash_table_lookup(state->depths, variable))))
            g_hash_table_add(state->dependent, (gpointer)variable);
        if (statement->kind == IR_RANDOM || statement->kind == IR_NATIVE)
            g_hash_table_add(state->dependent, (gpointer)statement->arguments[0].variable);
        spread(state, statement->body, depth + reads);
        spread(state, statement->otherwise, depth + reads);
    }
}

void ir_spread_dependence(IrBlock block, GHashTable *dependent) {
    g_autoptr(GHashTable) depths = g_hash_table_new(NULL, NULL);
    for (guint before = G_MAXUINT; before != g_hash_table_size(dependent);) {
        before = g_hash_table_size(dependent);
        spread(&(Spread){dependent, depths}, block, 0);
    }
}
