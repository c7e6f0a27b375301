/* The counters of a filter with handlers, which may change them and their strides at any firing.
 *
 * Such a field holds the value that would have led to the present one from firing 0, had its stride
 * always been what it is now. That makes it a setting. The seek adds any number of strides, so the
 * run time goes forward to the present firing for a handler, and back again after it. */
#include "ir/code/walk.h"
#include "ir/state/steps.h"
#include "ir/transform/make_filter.h"

static bool is_setting(const IrExpression *expression, GHashTable *written) {
    if (expression->checks || expression->operation == IR_PEEK)
        return false;
    const IrVariable *variable = expression->variable;
    if (variable && (variable->storage != IR_FIELD || g_hash_table_contains(written, variable)))
        return false;
    for (int i = 0; i < IR_MAX_OPERANDS; i++)
        if (expression->operands[i] && !is_setting(expression->operands[i], written))
            return false;
    return true;
}

/* The new value of a field that one statement moves on by a setting in every firing, or NULL. */
static const IrExpression *find_step(IrBlock work, const IrVariable *field, GHashTable *written) {
    if (field->is_array || (field->type != IR_INT && field->type != IR_LONG))
        return NULL;
    const IrExpression *step = NULL;
    IR_EACH (statement, work) {
        g_autoptr(GHashTable) changed = g_hash_table_new(NULL, NULL);
        ir_collect_written(statement, changed);
        if (!g_hash_table_contains(changed, field))
            continue;
        if (step || statement->kind != IR_ASSIGN)
            return NULL;
        step = statement->value;
    }
    return step && (step->operation == IR_ADD || step->operation == IR_SUBTRACT) &&
                   step->operands[0]->variable == field && is_setting(step->operands[1], written)
               ? step
               : NULL;
}

bool ir_remove_strides(IrRemover *remover, IrBody *seek) {
    Arena *arena = remover->arena;
    const IrFilter *filter = remover->filter;
    const IrBlock work = remover->body.block;
    if (filter->phases[MR_PREWORK].function)
        return false;
    g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
    IR_EACH (statement, work)
        ir_collect_written(statement, written);

    g_autoptr(GHashTable) locals = g_hash_table_new(NULL, NULL);
    IrBlock setting = {0};
    IrBlock block = {0};
    FOR_EACH (IrVariable, field, filter->code->fields) {
        if (!g_hash_table_contains(written, field))
            continue;
        const IrExpression *step = find_step(work, field, written);
        if (!step)
            return false;
        const IrExpression *value =
            ir_binary(arena, step->operation, step->operands[0],
                      ir_binary(arena, IR_MULTIPLY, step->operands[1],
                                ir_read_number(arena, &remover->body, field->type)));
        ir_assign(arena, &setting, field, NULL, value);
        g_hash_table_insert(locals, field, ir_let(arena, &block, field->name, value));
    }
    *seek = ir_write_seek(remover, setting);
    ir_rewrite_into(&(IrRewriter){arena, .variables = locals, .renames = true}, work, &block);
    remover->body.block = block;
    remover->removal.period = remover->body.period = 1;
    return true;
}
