#include "ir/graph/verify.h"

#include "ir/code/intrinsic.h"

#include <stdlib.h>

static const char *verify_access(const IrVariable *variable, const IrExpression *index, IrType type,
                                 GHashTable *scope) {
    if (variable->storage == IR_LOCAL && !g_hash_table_contains(scope, variable))
        return "a local is used outside its scope";
    if (variable->is_array != (index != NULL))
        return "an index does not match its variable";
    if (index && index->type != IR_INT)
        return "an index is not an int";
    return variable->type == type || (variable->type == IR_WORD && type != IR_BOOL)
               ? NULL
               : "an access has the wrong type";
}

static bool operands_agree(const IrExpression *expression) {
    const IrOperation operation = expression->operation;
    const IrExpression *const *operands = expression->operands;
    const IrType type = operands[0]->type;
    if (operation == IR_SELECT)
        return type == IR_BOOL && operands[1]->type == operands[2]->type;
    return (!operands[1] || operands[1]->type == type) && ir_operation_takes(operation, type);
}

static const char *verify_expression(const IrExpression *expression, GHashTable *scope) {
    if (!expression || ir_is_literal(expression))
        return NULL;
    for (int i = 0; i < IR_MAX_OPERANDS; i++) {
        const char *problem = verify_expression(expression->operands[i], scope);
        if (problem)
            return problem;
    }
    if (expression->operation == IR_LOAD)
        return verify_access(expression->variable, expression->operands[0], expression->type,
                             scope);
    return operands_agree(expression) ? NULL : "an operand has the wrong type";
}

static const char *verify_statement(const IrStatement *statement, GHashTable *scope) {
    const IrVariable *variable = statement->variable;
    const IrExpression *value = statement->value;
    const bool varies =
        (value && value->varying) || (statement->index && statement->index->varying);
    switch (statement->kind) {
    case IR_DECLARE:
    case IR_ASSIGN:
        if (varies && !variable->varying && variable->space != IR_GLOBAL)
            return "a value of one lane is stored in a shared variable";
        if (variable->storage == IR_TABLE || variable->read_only)
            return "a constant is assigned";
        return verify_access(variable, statement->index, value ? value->type : variable->type,
                             scope);
    case IR_IF:
    case IR_WHILE:
        return value->type != IR_BOOL ? "a condition is not a boolean"
               : varies               ? "control flow differs between lanes"
                                      : NULL;
    case IR_FOR: return varies ? "control flow differs between lanes" : NULL;
    case IR_RANDOM:
    case IR_NATIVE:
    case IR_SEND:
    case IR_CALL:
    case IR_INTRINSIC:
        if (statement->kind == IR_INTRINSIC && !ir_intrinsic_accepts(statement))
            return "an intrinsic has the wrong arguments";
        for (int i = 0; i < statement->argument_count; i++) {
            const IrArgument argument = statement->arguments[i];
            const char *problem =
                argument.variable
                    ? verify_access(argument.variable, argument.value,
                                    argument.variable->type == IR_WORD ? IR_INT
                                                                       : argument.variable->type,
                                    scope)
                    : NULL;
            problem = problem ? problem : verify_expression(argument.value, scope);
            if (problem)
                return problem;
        }
        return !statement->function || !statement->function->body.first ||
                       statement->function->parameters->len == (guint)statement->argument_count
                   ? NULL
                   : "a call has the wrong number of arguments";
    default: return NULL;
    }
}

static const char *verify_nested(IrBlock block, GHashTable *scope) {
    const char *problem = NULL;
    for (const IrStatement *statement = block.first; statement && !problem;
         statement = statement->next) {
        problem = verify_expression(statement->index, scope);
        problem = problem ? problem : verify_expression(statement->value, scope);
        if ((statement->kind == IR_DECLARE || statement->kind == IR_FOR) &&
            !g_hash_table_add(scope, (gpointer)statement->variable))
            return "a variable is declared twice";
        problem = problem ? problem : verify_statement(statement, scope);
        problem = problem ? problem : verify_nested(statement->body, scope);
        problem = problem ? problem : verify_nested(statement->otherwise, scope);
        if (statement->kind == IR_FOR)
            g_hash_table_remove(scope, statement->variable);
    }
    IR_EACH (statement, block)
        if (statement->kind == IR_DECLARE)
            g_hash_table_remove(scope, statement->variable);
    return problem;
}

const char *ir_verify_block(IrBlock block, const GPtrArray *parameters) {
    g_autoptr(GHashTable) scope = g_hash_table_new(NULL, NULL);
    for (guint i = 0; parameters && i < parameters->len; i++)
        g_hash_table_add(scope, parameters->pdata[i]);
    return verify_nested(block, scope);
}

static const char *verify_filter(const IrFilter *filter, GHashTable *verified) {
    const IrCode *code = filter->code;
    if (code && code->parameters->len != filter->tables->len)
        return "an instance's tables do not match its code";
    const char *problem = NULL;
    for (int phase = 0; phase < filter->phase_count && !problem; phase++) {
        const IrFunction *function = filter->phases[phase].function;
        const IrBlock *block = !function ? NULL
                               : code    ? &code->bodies[phase].block
                                         : &function->body;
        if (block && g_hash_table_add(verified, (gpointer)block))
            problem = ir_verify_block(*block, NULL);
    }
    for (guint i = 0; code && i < code->functions->len && !problem; i++) {
        const IrFunction *function = code->functions->pdata[i];
        problem = ir_verify_block(function->body, function->parameters);
    }
    return problem;
}

const char *ir_verify_graph(const IrGraph *graph) {
    FOR_EACH (const IrChannel, channel, graph->channels) {
        const MrFlow *flow = &channel->flow;
        if (flow->producer != channel->producer->id || flow->consumer != channel->consumer->id)
            return "a channel names the wrong nodes";
        if (flow->producer >= flow->consumer && !channel->consumer->in_loop)
            return "a channel leads backwards outside a feedback loop";
        if (flow->steady.peek < flow->steady.pop)
            return "a window is narrower than its pop rate";
        if (!mr_flow_is_dynamic(flow) && channel->producer->repetitions * flow->steady.push !=
                                             channel->consumer->repetitions * flow->steady.pop)
            return "the schedule does not balance";
    }
    g_autoptr(GHashTable) verified = g_hash_table_new(NULL, NULL);
    FOR_EACH (const IrNode, node, graph->nodes) {
        const char *problem = node->filter ? verify_filter(node->filter, verified) : NULL;
        if (problem)
            return problem;
    }
    return NULL;
}

void ir_verify_after(const char *pass, const char *problem) {
    if (!problem)
        return;
    fprintf(stderr, "millrace: internal error after the pass '%s': %s\n", pass, problem);
    abort();
}
