#include "ir/analysis/nesting.h"

#include "ir/code/walk.h"

enum { LONGEST_CHAIN = 32 };

/* A first operand is evaluated first and always, so it may move ahead of its statement. */
static const IrExpression *break_chain(Arena *arena, const IrExpression *expression, int depth,
                                       IrBlock *output) {
    if (!expression->operands[0])
        return expression;
    IrExpression pattern = *expression;
    pattern.operands[0] = break_chain(arena, expression->operands[0], depth + 1, output);
    if (pattern.operands[0] != expression->operands[0])
        expression = ir_expression(arena, pattern);
    return depth % LONGEST_CHAIN ? expression
                                 : ir_read(arena, ir_let(arena, output, "partial", expression));
}

static bool break_statement(IrRewriter *rewriter, const IrStatement *statement, IrBlock *output) {
    const IrStatementKind kind = statement->kind;
    if ((kind != IR_DECLARE && kind != IR_ASSIGN && kind != IR_PUSH) || !statement->value ||
        (statement->index && statement->index->checks))
        return false;
    IrStatement copy = *statement;
    copy.value = break_chain(rewriter->arena, statement->value, 1, output);
    ir_append(rewriter->arena, output, copy);
    return true;
}

IrBlock ir_break_chains(Arena *arena, IrBlock block) {
    return ir_nesting(block) < LONGEST_CHAIN
               ? block
               : ir_rewrite_block(&(IrRewriter){arena, .statement = break_statement}, block);
}

static int depth_of(const IrExpression *expression) {
    int deepest = 0;
    for (int i = 0; expression && i < IR_MAX_OPERANDS; i++) {
        const int depth = 1 + depth_of(expression->operands[i]);
        deepest = MAX(deepest, depth);
    }
    return deepest;
}

static int nesting_from(IrBlock block, int level) {
    int deepest = level;
    IR_EACH (statement, block) {
        const int depths[] = {depth_of(statement->index), depth_of(statement->value),
                              nesting_from(statement->body, level + 1),
                              nesting_from(statement->otherwise, level + 1)};
        for (size_t i = 0; i < G_N_ELEMENTS(depths); i++)
            deepest = MAX(deepest, depths[i]);
    }
    return deepest;
}

int ir_nesting(IrBlock block) {
    return nesting_from(block, 0);
}
