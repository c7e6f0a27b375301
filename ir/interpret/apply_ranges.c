/* Rewrites a body by what range analysis has found. */
#include "ir/code/walk.h"
#include "ir/interpret/ranges.h"

typedef struct {
    IrRewriter rewriter;
    const IrRanges *ranges;
    const IrVariable *staging;
} Applier;

static const IrExpression *apply_marks(IrRewriter *rewriter, const IrExpression *expression) {
    const int marks =
        GPOINTER_TO_INT(g_hash_table_lookup(((Applier *)rewriter)->ranges->marks, expression));
    /* What was never seen never runs. Its index becomes one that is harmless to fold. */
    if (!marks && expression->operation == IR_CHECK_BELOW &&
        ir_is_literal(expression->operands[1]) && expression->operands[1]->value.i > 0)
        return ir_int(rewriter->arena, 0);
    if (marks != IR_SEEN)
        return NULL;
    if (ir_is_check(expression->operation))
        return ir_rewrite_expression(rewriter, expression->operands[0]);
    IrExpression exact = *expression;
    exact.exact = true;
    for (int i = 0; i < IR_MAX_OPERANDS; i++)
        exact.operands[i] = ir_rewrite_expression(rewriter, exact.operands[i]);
    return ir_expression(rewriter->arena, exact);
}

static bool apply_to_arrays(IrRewriter *rewriter, const IrStatement *statement, IrBlock *output) {
    const Applier *applier = (Applier *)rewriter;
    const IrVariable *variable = statement->variable;
    if (applier->staging && variable == applier->ranges->body.output) {
        ir_require(rewriter->arena, output, ir_rewrite_expression(rewriter, statement->index));
        return true;
    }
    if (statement->kind != IR_DECLARE || !variable->is_array ||
        ir_ranges_reads_initial(applier->ranges, variable))
        return false;
    if (variable != applier->staging)
        ir_append(rewriter->arena, output,
                  (IrStatement){IR_DECLARE, variable,
                                .index = ir_rewrite_expression(rewriter, statement->index)});
    return true;
}

IrBlock ir_ranges_apply(const IrRanges *ranges) {
    g_autoptr(GHashTable) variables = g_hash_table_new(NULL, NULL);
    const bool stages = ranges->staging && !ranges->staging_refuted &&
                        !ir_ranges_reads_initial(ranges, ranges->staging);
    Applier applier = {{ranges->arena, apply_marks, apply_to_arrays, .variables = variables},
                       ranges,
                       stages ? ranges->staging : NULL};
    if (stages)
        g_hash_table_insert(variables, (gpointer)ranges->staging, (gpointer)ranges->body.output);
    return ir_rewrite_block(&applier.rewriter, ranges->body.block);
}
