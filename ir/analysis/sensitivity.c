#include "ir/analysis/sensitivity.h"

#include "ir/analysis/dependence.h"
#include "ir/analysis/fields.h"
#include "ir/code/walk.h"

typedef struct {
    IrVisitor visitor;
    GHashTable *dependent;
    bool is_sensitive;
} Finder;

static void note_operation(IrVisitor *visitor, const IrExpression *expression) {
    Finder *finder = (Finder *)visitor;
    const IrOperationInfo *info = ir_operation_info(expression->operation);
    for (int i = 0; i < IR_MAX_OPERANDS && !finder->is_sensitive; i++) {
        const IrExpression *operand = expression->operands[i];
        finder->is_sensitive = info->steep & 1U << i && operand && ir_is_floating(operand->type) &&
                               ir_depends(operand, finder->dependent);
    }
}

static bool is_sensitive(const IrFilter *filter) {
    /* What happens to the values in a call or a message is not followed. */
    if (filter->calls_natives || filter->sends->len || filter->code->functions->len)
        return true;
    g_autoptr(GHashTable) dependent = ir_find_dependent(filter);
    Finder finder = {{.expression = note_operation}, .dependent = dependent};
    for (int phase = 0; phase < filter->phase_count; phase++)
        ir_visit_block(&finder.visitor, filter->code->bodies[phase].block);
    return finder.is_sensitive;
}

bool *ir_find_sensitive(Arena *arena, const IrGraph *graph) {
    bool *marks = ARENA_ARRAY(arena, bool, graph->nodes->len);
    FOR_EACH (const IrNode, node, graph->nodes)
        marks[node->id] = node->filter && is_sensitive(node->filter);
    ir_graph_spread(graph, marks, true, true, NULL);
    return marks;
}
