/* A branch on stream data is hard to predict, and a C compiler cannot know that. */
#include "codegen/loops/loops.h"
#include "ir/analysis/dependence.h"
#include "ir/code/walk.h"

enum { LARGEST_ARM = 12 }; /* nodes */

typedef struct {
    IrRewriter rewriter;
    GHashTable *dependent;
} Converter;

/* Whether it is safe and cheap to evaluate where the program would not have. */
static bool is_harmless(const IrExpression *value) {
    if (!value)
        return true;
    if (value->checks || value->exact || (value->variable && value->variable->is_array) ||
        ir_operation_cost(value->operation) > 1)
        return false;
    return is_harmless(value->operands[0]) && is_harmless(value->operands[1]) &&
           is_harmless(value->operands[2]);
}

/* Records each int's value after the arm in terms of the values before it. */
static bool summarise_arm(Arena *arena, IrBlock arm, GHashTable *values, GPtrArray *assigned) {
    IrRewriter substitution = {arena, .values = values};
    if (ir_summarise(arm).nodes > LARGEST_ARM)
        return false;
    IR_EACH (statement, arm) {
        const IrVariable *variable = statement->variable;
        if (statement->kind != IR_ASSIGN || variable->is_array || variable->type != IR_INT ||
            !is_harmless(statement->value))
            return false;
        g_hash_table_insert(values, (gpointer)variable,
                            (gpointer)ir_rewrite_expression(&substitution, statement->value));
        if (!g_ptr_array_find(assigned, variable, NULL))
            g_ptr_array_add(assigned, (gpointer)variable);
    }
    return true;
}

static bool convert_branch(IrRewriter *rewriter, const IrStatement *branch, IrBlock *output) {
    Arena *arena = rewriter->arena;
    if (branch->kind != IR_IF || !ir_depends(branch->value, ((Converter *)rewriter)->dependent))
        return false;
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) skipped = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) assigned = g_ptr_array_new();
    if (!summarise_arm(arena, branch->body, taken, assigned) ||
        !summarise_arm(arena, branch->otherwise, skipped, assigned))
        return false;
    const IrExpression *condition =
        ir_read(arena, ir_let(arena, output, "condition", branch->value));
    IrBlock stores = {0};
    FOR_EACH (const IrVariable, variable, assigned) {
        const IrExpression *before = ir_read(arena, variable);
        const IrExpression *yes =
            ir_rewrite_expression(&(IrRewriter){arena, .values = taken}, before);
        const IrExpression *no =
            ir_rewrite_expression(&(IrRewriter){arena, .values = skipped}, before);
        ir_assign(
            arena, &stores, variable, NULL,
            ir_read(arena, ir_let(arena, output, "chosen", ir_select(arena, condition, yes, no))));
    }
    ir_splice(output, stores);
    return true;
}

IrBlock codegen_remove_branches(Arena *arena, IrBody body) {
    g_autoptr(GHashTable) dependent = g_hash_table_new(NULL, NULL);
    g_hash_table_add(dependent, (gpointer)body.input);
    ir_spread_dependence(body.block, dependent);
    Converter converter = {{arena, .statement = convert_branch}, dependent};
    return ir_rewrite_block(&converter.rewriter, body.block);
}
