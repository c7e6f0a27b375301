#include "ir/analysis/slice.h"

#include "ir/code/walk.h"

typedef struct {
    IrVisitor visitor;
    Arena *arena;
    GHashTable *wanted;
    bool keeps_checks;
} Slicer;

static void want_load(IrVisitor *visitor, const IrExpression *expression) {
    if (expression->variable)
        g_hash_table_add(((Slicer *)visitor)->wanted, (gpointer)expression->variable);
}

/* Goes backwards, so that one round follows a chain of any length. */
static IrBlock cut(Slicer *slicer, IrBlock block) {
    g_autoptr(GPtrArray) statements = g_ptr_array_new();
    IR_EACH (statement, block)
        g_ptr_array_add(statements, (gpointer)statement);
    IrBlock rest = {0};
    for (guint i = statements->len; i-- > 0;) {
        IrStatement copy = *(const IrStatement *)statements->pdata[i];
        copy.body = cut(slicer, copy.body);
        copy.otherwise = cut(slicer, copy.otherwise);
        const bool checks =
            (copy.index && copy.index->checks) || (copy.value && copy.value->checks);
        if (!copy.body.first && !copy.otherwise.first && !(checks && slicer->keeps_checks) &&
            (copy.kind == IR_FOR || !g_hash_table_contains(slicer->wanted, copy.variable)))
            continue;
        if (copy.variable)
            g_hash_table_add(slicer->wanted, (gpointer)copy.variable);
        ir_visit_expression(&slicer->visitor, copy.index);
        ir_visit_expression(&slicer->visitor, copy.value);
        IrBlock front = {0};
        if (copy.kind == IR_IF)
            ir_if(slicer->arena, &front, copy.value, copy.body, copy.otherwise);
        else
            ir_append(slicer->arena, &front, copy);
        ir_splice(&front, rest);
        rest = front;
    }
    return rest;
}

IrBlock ir_slice(Arena *arena, IrBlock block, GHashTable *wanted, bool keeps_checks) {
    Slicer slicer = {{.expression = want_load}, .wanted = wanted, keeps_checks};
    for (guint before = G_MAXUINT; before != g_hash_table_size(wanted);) {
        g_autoptr(Arena) trial = slicer.arena = arena_new();
        before = g_hash_table_size(wanted);
        cut(&slicer, block);
    }
    slicer.arena = arena;
    return cut(&slicer, block);
}

bool ir_reads(IrBlock block, const IrVariable *variable) {
    g_autoptr(GHashTable) read = g_hash_table_new(NULL, NULL);
    ir_collect_read(block, read);
    return g_hash_table_contains(read, variable);
}
