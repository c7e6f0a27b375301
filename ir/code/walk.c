#include "ir/code/walk.h"

void ir_visit_expression(IrVisitor *visitor, const IrExpression *expression) {
    if (!expression || !visitor->expression)
        return;
    visitor->expression(visitor, expression);
    for (int i = 0; i < IR_MAX_OPERANDS; i++)
        ir_visit_expression(visitor, expression->operands[i]);
}

void ir_visit_statement(IrVisitor *visitor, const IrStatement *statement) {
    if (visitor->statement)
        visitor->statement(visitor, statement);
    ir_visit_expression(visitor, statement->index);
    ir_visit_expression(visitor, statement->value);
    for (int i = 0; i < statement->argument_count; i++)
        ir_visit_expression(visitor, statement->arguments[i].value);
    ir_visit_block(visitor, statement->body);
    ir_visit_block(visitor, statement->otherwise);
}

void ir_visit_block(IrVisitor *visitor, IrBlock block) {
    IR_EACH (statement, block)
        ir_visit_statement(visitor, statement);
}

typedef struct {
    IrVisitor visitor;
    GHashTable *set;
} Collector;

static void collect(IrVisitor *visitor, const IrVariable *variable) {
    if (variable)
        g_hash_table_add(((Collector *)visitor)->set, (gpointer)variable);
}

static void note_references(IrVisitor *visitor, const IrStatement *statement) {
    for (int i = 0; i < statement->argument_count; i++)
        collect(visitor, statement->arguments[i].variable);
}

static void note_written(IrVisitor *visitor, const IrStatement *statement) {
    collect(visitor, statement->variable);
    note_references(visitor, statement);
}

static void note_read(IrVisitor *visitor, const IrExpression *expression) {
    collect(visitor, expression->variable);
}

void ir_collect_written(const IrStatement *statement, GHashTable *set) {
    Collector collector = {{.statement = note_written}, set};
    ir_visit_statement(&collector.visitor, statement);
}

void ir_collect_read(IrBlock block, GHashTable *set) {
    Collector collector = {{note_references, note_read}, set};
    ir_visit_block(&collector.visitor, block);
}

static void note_array(IrVisitor *visitor, const IrStatement *statement) {
    if (statement->kind == IR_DECLARE && statement->variable->is_array)
        collect(visitor, statement->variable);
}

void ir_collect_assigned(IrBlock block, GHashTable *set) {
    IR_EACH (statement, block) {
        if (statement->kind == IR_ASSIGN)
            g_hash_table_add(set, (gpointer)statement->variable);
        ir_collect_assigned(statement->body, set);
        ir_collect_assigned(statement->otherwise, set);
    }
}

void ir_collect_arrays(IrBlock block, GHashTable *set) {
    Collector collector = {{.statement = note_array}, set};
    ir_visit_block(&collector.visitor, block);
}

typedef struct {
    IrVisitor visitor;
    IrSummary summary;
    GHashTable *reached; /* NULL if calls are not followed */
} Summariser;

static void summarise_statement(IrVisitor *visitor, const IrStatement *statement) {
    IrSummary *summary = &((Summariser *)visitor)->summary;
    GHashTable *reached = ((Summariser *)visitor)->reached;
    summary->kinds |= 1U << statement->kind;
    summary->nodes++;
    if (statement->kind == IR_DECLARE && statement->variable->is_array)
        summary->local_scalars += MAX(statement->variable->length, 0);
    if (reached && statement->function && g_hash_table_add(reached, (gpointer)statement->function))
        ir_visit_block(visitor, statement->function->body);
}

static void summarise_expression(IrVisitor *visitor, const IrExpression *expression) {
    IrSummary *summary = &((Summariser *)visitor)->summary;
    summary->checks |= expression->checks;
    summary->types |= 1U << expression->type;
    summary->peeks |= expression->operation == IR_PEEK;
    summary->nodes++;
}

IrSummary ir_summarise(IrBlock block) {
    return ir_summarise_with_calls(block, NULL);
}

IrSummary ir_summarise_with_calls(IrBlock block, GHashTable *reached) {
    Summariser summariser = {{summarise_statement, summarise_expression}, .reached = reached};
    ir_visit_block(&summariser.visitor, block);
    return summariser.summary;
}

const IrVariable *ir_rewrite_variable(const IrRewriter *rewriter, const IrVariable *variable) {
    const IrVariable *replacement =
        rewriter->variables ? g_hash_table_lookup(rewriter->variables, variable) : NULL;
    return replacement ? replacement : variable;
}

const IrExpression *ir_copy_expression(IrRewriter *rewriter, const IrExpression *expression) {
    IrExpression pattern = *expression;
    if (pattern.variable) {
        const IrExpression *value =
            rewriter->values ? g_hash_table_lookup(rewriter->values, pattern.variable) : NULL;
        if (value)
            return value;
        pattern.variable = ir_rewrite_variable(rewriter, pattern.variable);
    }
    bool changed = pattern.variable != expression->variable;
    for (int i = 0; i < IR_MAX_OPERANDS; i++) {
        pattern.operands[i] = ir_rewrite_expression(rewriter, pattern.operands[i]);
        changed |= pattern.operands[i] != expression->operands[i];
    }
    return changed ? ir_expression(rewriter->arena, pattern) : expression;
}

const IrExpression *ir_rewrite_expression(IrRewriter *rewriter, const IrExpression *expression) {
    if (!expression)
        return NULL;
    const IrExpression *replacement =
        rewriter->expression ? rewriter->expression(rewriter, expression) : NULL;
    return replacement ? replacement : ir_copy_expression(rewriter, expression);
}

static const IrArgument *copy_arguments(IrRewriter *rewriter, const IrStatement *statement) {
    IrArgument *arguments = ARENA_ARRAY(rewriter->arena, IrArgument, statement->argument_count);
    for (int i = 0; i < statement->argument_count; i++) {
        arguments[i].variable = ir_rewrite_variable(rewriter, statement->arguments[i].variable);
        arguments[i].value = ir_rewrite_expression(rewriter, statement->arguments[i].value);
    }
    return arguments;
}

void ir_copy_statement(IrRewriter *rewriter, const IrStatement *statement, IrBlock *output) {
    Arena *arena = rewriter->arena;
    IrStatement copy = *statement;
    copy.index = ir_rewrite_expression(rewriter, copy.index);
    copy.value = ir_rewrite_expression(rewriter, copy.value);
    if (copy.kind == IR_IF && ir_is_literal(copy.value)) {
        ir_rewrite_into(rewriter, copy.value->value.i ? copy.body : copy.otherwise, output);
        return;
    }
    if (rewriter->renames && (copy.kind == IR_DECLARE || copy.kind == IR_FOR))
        g_hash_table_insert(rewriter->variables, (gpointer)copy.variable,
                            ir_variable_copy(arena, copy.variable));
    copy.variable = ir_rewrite_variable(rewriter, copy.variable);
    if (copy.argument_count)
        copy.arguments = copy_arguments(rewriter, statement);
    copy.body = ir_rewrite_block(rewriter, copy.body);
    copy.otherwise = ir_rewrite_block(rewriter, copy.otherwise);
    switch (copy.kind) {
    case IR_IF: ir_if(arena, output, copy.value, copy.body, copy.otherwise); break;
    case IR_FOR: ir_for(arena, output, copy.variable, copy.index, copy.value, copy.body); break;
    case IR_EVALUATE: ir_require(arena, output, copy.value); break;
    case IR_ASSIGN:
        ir_assign(arena, output, copy.variable, copy.index, copy.value);
        output->last->line = copy.line;
        break;
    default: ir_append(arena, output, copy);
    }
}

void ir_rewrite_into(IrRewriter *rewriter, IrBlock block, IrBlock *output) {
    IR_EACH (statement, block)
        if (!rewriter->statement || !rewriter->statement(rewriter, statement, output))
            ir_copy_statement(rewriter, statement, output);
}

IrBlock ir_rewrite_block(IrRewriter *rewriter, IrBlock block) {
    IrBlock output = {0};
    ir_rewrite_into(rewriter, block, &output);
    return output;
}

GHashTable *ir_save_values(const IrRewriter *rewriter, const IrStatement *statement) {
    GHashTable *saved = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
    ir_collect_written(statement, written);
    IR_EACH_IN_SET (variable, written)
        g_hash_table_insert(saved, (gpointer)variable,
                            g_hash_table_lookup(rewriter->values, variable));
    return saved;
}

void ir_restore_values(IrRewriter *rewriter, GHashTable *saved) {
    IR_EACH_IN_SET (variable, saved)
        g_hash_table_insert(rewriter->values, (gpointer)variable,
                            g_hash_table_lookup(saved, variable));
}

void ir_forget_values(IrRewriter *rewriter, GHashTable *saved) {
    IR_EACH_IN_SET (variable, saved)
        g_hash_table_remove(rewriter->values, variable);
}

void ir_propagate_branch(IrRewriter *rewriter, const IrStatement *branch, IrBlock *output) {
    const IrExpression *condition = ir_rewrite_expression(rewriter, branch->value);
    if (ir_is_literal(condition)) {
        ir_rewrite_into(rewriter, condition->value.i ? branch->body : branch->otherwise, output);
        return;
    }
    g_autoptr(GHashTable) before = ir_save_values(rewriter, branch);
    const IrBlock body = ir_rewrite_block(rewriter, branch->body);
    ir_restore_values(rewriter, before);
    const IrBlock otherwise = ir_rewrite_block(rewriter, branch->otherwise);
    ir_forget_values(rewriter, before);
    ir_if(rewriter->arena, output, condition, body, otherwise);
}

void ir_substitute(Arena *arena, IrBlock block, const IrVariable *variable,
                   const IrExpression *value, IrBlock *output) {
    g_autoptr(GHashTable) variables = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) values = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(values, (gpointer)variable, (gpointer)value);
    IrRewriter rewriter = {arena, .variables = variables, .values = values, .renames = true};
    ir_rewrite_into(&rewriter, block, output);
}

const IrExpression *ir_rewrite_terms(IrTermRewriter *rewriter, const IrExpression *value,
                                     uint32_t factor) {
    const IrExpression *replacement = rewriter->term(rewriter, value, factor);
    if (replacement)
        return replacement;
    const IrOperation operation = value->operation;
    const IrExpression *const *operands = value->operands;
    if (operation == IR_ADD || operation == IR_SUBTRACT)
        return ir_binary(
            rewriter->arena, operation, ir_rewrite_terms(rewriter, operands[0], factor),
            ir_rewrite_terms(rewriter, operands[1], operation == IR_ADD ? factor : -factor));
    for (int i = 0; i < 2 && operation == IR_MULTIPLY; i++)
        if (ir_is_literal(operands[i]))
            return ir_binary(rewriter->arena, IR_MULTIPLY,
                             ir_rewrite_terms(rewriter, operands[1 - i],
                                              factor * (uint32_t)operands[i]->value.i),
                             operands[i]);
    return value;
}
