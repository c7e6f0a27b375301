#include "ir/interpret/partial_evaluation.h"

#include "ir/code/walk.h"

typedef struct {
    IrRewriter rewriter;
    IrPartialEvaluation *evaluation;
} Evaluator;

static const IrExpression *charge(IrRewriter *rewriter,
                                  G_GNUC_UNUSED const IrExpression *expression) {
    ((Evaluator *)rewriter)->evaluation->budget--;
    return NULL;
}

static bool touches(const IrStatement *loop, GHashTable *arrays) {
    g_autoptr(GHashTable) used = g_hash_table_new(NULL, NULL);
    ir_collect_written(loop, used);
    ir_collect_read(loop->body, used);
    IR_EACH_IN_SET (variable, used)
        if (g_hash_table_contains(arrays, variable))
            return true;
    return false;
}

/* Returns whether the loop has ended. */
static bool unroll(Evaluator *evaluator, const IrStatement *loop, IrBlock *output) {
    IrRewriter *rewriter = &evaluator->rewriter;
    for (int64_t trip = 0; evaluator->evaluation->budget-- > 0; trip++) {
        if (loop->kind == IR_FOR) {
            if (ir_trip_count(loop) < 0 || trip == ir_trip_count(loop))
                return ir_trip_count(loop) >= 0;
            g_hash_table_insert(rewriter->values, (gpointer)loop->variable,
                                (gpointer)ir_int(rewriter->arena, loop->index->value.i + trip));
        } else {
            const IrExpression *condition = ir_rewrite_expression(rewriter, loop->value);
            if (!ir_is_int(condition, 1))
                return ir_is_literal(condition);
        }
        ir_rewrite_into(rewriter, loop->body, output);
    }
    return true;
}

static void evaluate_loop(Evaluator *evaluator, const IrStatement *loop, IrBlock *output) {
    IrRewriter *rewriter = &evaluator->rewriter;
    if (touches(loop, evaluator->evaluation->arrays) && unroll(evaluator, loop, output))
        return;
    g_autoptr(GHashTable) written = ir_save_values(rewriter, loop);
    ir_forget_values(rewriter, written);
    ir_copy_statement(rewriter, loop, output);
    ir_forget_values(rewriter, written);
}

static bool evaluate_statement(IrRewriter *rewriter, const IrStatement *statement,
                               IrBlock *output) {
    Evaluator *evaluator = (Evaluator *)rewriter;
    const IrVariable *variable = statement->variable;
    if (evaluator->evaluation->budget-- <= 0)
        return true;
    if (statement->kind == IR_IF) {
        ir_propagate_branch(rewriter, statement, output);
    } else if (statement->kind == IR_FOR || statement->kind == IR_WHILE) {
        evaluate_loop(evaluator, statement, output);
    } else {
        ir_copy_statement(rewriter, statement, output);
        if (!variable || variable->is_array || variable->storage != IR_LOCAL)
            return true;
        if (ir_is_literal(output->last->value))
            g_hash_table_insert(rewriter->values, (gpointer)variable,
                                (gpointer)output->last->value);
        else
            g_hash_table_remove(rewriter->values, variable);
    }
    return true;
}

IrBlock ir_evaluate_partly(Arena *arena, IrBlock block, IrPartialEvaluation *evaluation) {
    g_autoptr(GHashTable) variables = g_hash_table_new(NULL, NULL);
    Evaluator evaluator = {{arena, charge, evaluate_statement, variables, evaluation->known, true},
                           evaluation};
    return ir_rewrite_block(&evaluator.rewriter, block);
}
