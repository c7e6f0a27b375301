#include "ir/graph/verify.h"

#include "ir/code/intrinsic.h"

#include <stdlib.h>

typedef struct {
    const char *problem; /* the first that was found */
    GHashTable *scope;   /* the locals that may be used */
} Verifier;

static void expect(Verifier *verifier, bool holds, const char *problem) {
    if (!holds && !verifier->problem)
        verifier->problem = problem;
}

static void verify_access(Verifier *verifier, const IrVariable *variable, const IrExpression *index,
                          IrType type) {
    expect(verifier,
           variable->storage != IR_LOCAL || g_hash_table_contains(verifier->scope, variable),
           "a local is used outside its scope");
    expect(verifier, variable->is_array == (index != NULL), "an index does not match its variable");
    expect(verifier, !index || index->type == IR_INT, "an index is not an int");
    expect(verifier,
           type == (variable->type == IR_WORD ? ir_types[type].stored : variable->type) &&
               !ir_splits(variable, type),
           "an access has the wrong type");
}

static bool operands_agree(const IrExpression *expression) {
    const IrOperation operation = expression->operation;
    const IrExpression *const *operands = expression->operands;
    const IrType type = operands[0]->type;
    if (operation == IR_SELECT)
        return type == IR_BOOL && operands[1]->type == operands[2]->type;
    return (!operands[1] || operands[1]->type == type) && ir_operation_takes(operation, type);
}

static void verify_expression(Verifier *verifier, const IrExpression *expression) {
    if (!expression || ir_is_literal(expression))
        return;
    for (int i = 0; i < IR_MAX_OPERANDS; i++)
        verify_expression(verifier, expression->operands[i]);
    if (expression->operation == IR_LOAD)
        verify_access(verifier, expression->variable, expression->operands[0], expression->type);
    else
        expect(verifier, operands_agree(expression), "an operand has the wrong type");
}

static void verify_statement(Verifier *verifier, const IrStatement *statement) {
    const IrStatementKind kind = statement->kind;
    const IrVariable *variable = statement->variable;
    const IrExpression *value = statement->value;
    const IrFunction *function = statement->function;
    const bool varies =
        (value && value->varying) || (statement->index && statement->index->varying);
    verify_expression(verifier, statement->index);
    verify_expression(verifier, value);
    for (int i = 0; i < statement->argument_count; i++) {
        const IrArgument argument = statement->arguments[i];
        if (argument.variable)
            verify_access(verifier, argument.variable, argument.value, argument.variable->type);
        verify_expression(verifier, argument.value);
    }
    if (kind == IR_DECLARE || kind == IR_FOR)
        expect(verifier, g_hash_table_add(verifier->scope, (gpointer)variable),
               "a variable is declared twice");
    if (kind == IR_DECLARE || kind == IR_ASSIGN) {
        expect(verifier, !varies || variable->varying || variable->space == IR_GLOBAL,
               "a value of one lane is stored in a shared variable");
        expect(verifier, variable->storage != IR_TABLE && !variable->read_only,
               "a constant is assigned");
        verify_access(verifier, variable, statement->index, value ? value->type : variable->type);
    }
    if (kind == IR_IF || kind == IR_WHILE)
        expect(verifier, value && value->type == IR_BOOL, "a condition is not a boolean");
    if (kind == IR_IF || kind == IR_WHILE || kind == IR_FOR)
        expect(verifier, !varies, "control flow differs between lanes");
    if (kind == IR_INTRINSIC)
        expect(verifier, ir_intrinsic_accepts(statement), "an intrinsic has the wrong arguments");
    if (function && function->body.first)
        expect(verifier, function->parameters->len == (guint)statement->argument_count,
               "a call has the wrong number of arguments");
}

static void verify_nested(Verifier *verifier, IrBlock block) {
    IR_EACH (statement, block) {
        verify_statement(verifier, statement);
        verify_nested(verifier, statement->body);
        verify_nested(verifier, statement->otherwise);
        if (statement->kind == IR_FOR)
            g_hash_table_remove(verifier->scope, statement->variable);
    }
    IR_EACH (statement, block)
        if (statement->kind == IR_DECLARE)
            g_hash_table_remove(verifier->scope, statement->variable);
}

const char *ir_verify_block(IrBlock block, const GPtrArray *parameters) {
    g_autoptr(GHashTable) scope = g_hash_table_new(NULL, NULL);
    for (guint i = 0; parameters && i < parameters->len; i++)
        g_hash_table_add(scope, parameters->pdata[i]);
    Verifier verifier = {.scope = scope};
    verify_nested(&verifier, block);
    return verifier.problem;
}

/* `verified` has the blocks that an earlier instance shares. */
static void verify_filter(Verifier *verifier, const IrFilter *filter, GHashTable *verified) {
    const IrCode *code = filter->code;
    for (int phase = 0; phase < filter->phase_count && !verifier->problem; phase++) {
        const IrFunction *function = filter->phases[phase].function;
        const IrBlock *block = !function ? NULL
                               : code    ? &code->bodies[phase].block
                                         : &function->body;
        if (block && g_hash_table_add(verified, (gpointer)block))
            verifier->problem = ir_verify_block(*block, NULL);
    }
    if (!code)
        return;
    FOR_EACH (const IrFunction, function, code->functions)
        if (!verifier->problem)
            verifier->problem = ir_verify_block(function->body, function->parameters);
    expect(verifier, code->parameters->len == filter->tables->len,
           "an instance's tables do not match its code");
    const IrBody *work = &code->bodies[MR_WORK];
    const MrRates rates = filter->phases[MR_WORK].rates;
    expect(verifier,
           filter->is_streamed ||
               (work->input->length == rates.peek && work->output->length == rates.push),
           "a body's tapes do not match its rates");
    if (filter->removal)
        verify_filter(verifier, filter->removal->stateless, verified);
}

static void verify_channel(Verifier *verifier, const IrChannel *channel) {
    const MrFlow *flow = &channel->flow;
    const MrRates rates = flow->steady;
    const IrNode *from = channel->producer;
    const IrNode *to = channel->consumer;
    expect(verifier, flow->producer == from->id && flow->consumer == to->id,
           "a channel names the wrong nodes");
    expect(verifier, from->id < to->id || to->in_loop,
           "a channel leads backwards outside a feedback loop");
    /* A filter that the compiler wrote may leave the end of what it pops out of its window. */
    expect(verifier, rates.peek >= rates.pop || (to->filter && !to->filter->handlers),
           "a window is narrower than its pop rate");
    expect(verifier,
           (!to->filter || rates.pop == to->filter->phases[MR_WORK].rates.pop) &&
               (!from->filter || rates.push == from->filter->phases[MR_WORK].rates.push),
           "a channel's rates are not those of its filters");
    expect(verifier,
           mr_flow_is_dynamic(flow) ||
               from->repetitions * rates.push == to->repetitions * rates.pop,
           "the schedule does not balance");
}

static int64_t total_pushed(const IrNode *node) {
    int64_t total = 0;
    FOR_EACH (const IrChannel, output, node->outputs)
        total += output->flow.steady.push;
    return total;
}

static int64_t total_popped(const IrNode *node) {
    int64_t total = 0;
    FOR_EACH (const IrChannel, input, node->inputs)
        total += input->flow.steady.pop;
    return total;
}

/* A channel that moves nothing at this node may have any type. */
static bool has_one_type(const IrNode *node) {
    FOR_EACH (const IrChannel, input, node->inputs)
        FOR_EACH (const IrChannel, output, node->outputs)
            if (input->flow.steady.pop && output->flow.steady.push &&
                !ir_item_types_match(input->item, output->item))
                return false;
    return true;
}

static bool has_its_tapes(const IrNode *node) {
    for (int phase = 0; phase < MR_FIRST_HANDLER; phase++) {
        const MrRates most = node->filter->phases[phase].most;
        if (node->filter->phases[phase].function &&
            ((most.peek && !node->inputs->len) || (most.push && !node->outputs->len)))
            return false;
    }
    return true;
}

static bool has_its_channels(const IrNode *node) {
    const guint inputs = node->inputs->len;
    const guint outputs = node->outputs->len;
    const int64_t popped = total_popped(node);
    const int64_t pushed = total_pushed(node);
    switch (node->kind) {
    case MR_FILTER: return inputs <= 1 && outputs <= 1 && node->filter && has_its_tapes(node);
    case MR_READER:
        return inputs == 0 && outputs == 1 &&
               pushed == ((const IrChannel *)node->outputs->pdata[0])->item.width;
    case MR_WRITER:
        return inputs == 1 && outputs == 0 &&
               popped == ((const IrChannel *)node->inputs->pdata[0])->item.width;
    case MR_DUPLICATE: return inputs <= 1 && pushed == popped * outputs;
    case MR_SPLIT: return inputs <= 1 && pushed == popped;
    case MR_JOIN: return outputs <= 1 && pushed == popped;
    }
    return false;
}

static void verify_node(Verifier *verifier, const IrNode *node) {
    FOR_EACH (const IrChannel, input, node->inputs)
        expect(verifier, input->flow.consumer == node->id, "a node has another's input");
    FOR_EACH (const IrChannel, output, node->outputs)
        expect(verifier, output->flow.producer == node->id, "a node has another's output");
    expect(verifier, has_its_channels(node), "a node's channels do not fit its kind and rates");
    expect(verifier, !ir_node_is_junction(node) || has_one_type(node),
           "a splitter or joiner changes the type of its items");
}

const char *ir_verify_graph(const IrGraph *graph) {
    g_autoptr(GHashTable) verified = g_hash_table_new(NULL, NULL);
    Verifier verifier = {0};
    FOR_EACH (const IrChannel, channel, graph->channels)
        verify_channel(&verifier, channel);
    FOR_EACH (const IrNode, node, graph->nodes) {
        verify_node(&verifier, node);
        if (node->filter)
            verify_filter(&verifier, node->filter, verified);
    }
    return verifier.problem;
}

void ir_verify_after(const char *pass, const char *problem) {
    if (!problem)
        return;
    fprintf(stderr, "millrace: internal error after the pass '%s': %s\n", pass, problem);
    abort();
}
