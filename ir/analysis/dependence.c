#include "ir/analysis/dependence.h"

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
    for (int i = 0; i < IR_MAX_OPERANDS; i++)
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

static void expose(const IrExpression *expression, GHashTable *assigned, GHashTable *exposed) {
    if (!expression)
        return;
    const IrVariable *variable = expression->variable;
    if (variable && variable->storage == IR_LOCAL && !variable->is_array &&
        !g_hash_table_contains(assigned, variable))
        g_hash_table_add(exposed, (gpointer)variable);
    for (int i = 0; i < IR_MAX_OPERANDS; i++)
        expose(expression->operands[i], assigned, exposed);
}

/* Gives the scalars that the block surely assigns first, and leaves `assigned` as it was. */
static GPtrArray *expose_block(IrBlock block, GHashTable *assigned, GHashTable *exposed) {
    GPtrArray *added = g_ptr_array_new();
    IR_EACH (statement, block) {
        expose(statement->index, assigned, exposed);
        expose(statement->value, assigned, exposed);
        if (statement->variable && g_hash_table_add(assigned, (gpointer)statement->variable))
            g_ptr_array_add(added, (gpointer)statement->variable);
        if (!statement->body.first)
            continue;
        g_autoptr(GPtrArray) in_body = expose_block(statement->body, assigned, exposed);
        g_autoptr(GPtrArray) otherwise = expose_block(statement->otherwise, assigned, exposed);
        FOR_EACH (IrVariable, variable, otherwise)
            if (g_ptr_array_find(in_body, variable, NULL) && g_hash_table_add(assigned, variable))
                g_ptr_array_add(added, variable);
    }
    FOR_EACH (const IrVariable, variable, added)
        g_hash_table_remove(assigned, variable);
    return added;
}

void ir_collect_exposed(IrBlock block, GHashTable *exposed) {
    g_autoptr(GHashTable) assigned = g_hash_table_new(NULL, NULL);
    g_ptr_array_unref(expose_block(block, assigned, exposed));
}
