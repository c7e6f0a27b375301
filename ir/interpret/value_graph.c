#include "ir/interpret/value_graph.h"

#include <string.h>

typedef struct {
    IrValueGraph *flow;
    IrBody body;
    const IrValue *const *inputs;
    int32_t start;
    GHashTable *cells; /* variable to its values */
    bool has_failed;
} Firing;

static guint hash_value(gconstpointer key) {
    const IrValue *value = key;
    guint hash = value->operation * 31 + (guint)value->value.i * 2654435761U;
    for (int i = 0; i < IR_MAX_OPERANDS && value->operands[i]; i++)
        hash = hash * 40503 + value->operands[i]->number;
    return hash;
}

static gboolean same_value(gconstpointer first, gconstpointer second) {
    const IrValue *a = first;
    const IrValue *b = second;
    return a->operation == b->operation && a->type == b->type && a->value.i == b->value.i &&
           memcmp(a->operands, b->operands, sizeof a->operands) == 0;
}

IrValueGraph ir_value_graph(Arena *arena, int64_t *budget) {
    return (IrValueGraph){arena, arena_map(arena, hash_value, same_value), budget};
}

static const IrValue *intern(const Firing *firing, IrValue value) {
    IrValue *found = g_hash_table_lookup(firing->flow->values, &value);
    if (!found) {
        value.number = (int32_t)g_hash_table_size(firing->flow->values);
        g_hash_table_add(firing->flow->values,
                         found = arena_copy(firing->flow->arena, &value, sizeof value));
    }
    return found;
}

static const IrValue *constant(const Firing *firing, IrType type, MrScalar value) {
    return intern(firing, (IrValue){IR_LITERAL, type, .value = value});
}

static const IrValue *evaluate(Firing *firing, const IrExpression *expression);

static int32_t known_value(Firing *firing, const IrExpression *expression) {
    const IrValue *value = expression ? evaluate(firing, expression) : NULL;
    firing->has_failed |= value && value->operation != IR_LITERAL;
    return value && !firing->has_failed ? value->value.i : 0;
}

static int32_t index_into(Firing *firing, const IrVariable *variable, const IrExpression *index) {
    const int32_t place = known_value(firing, index);
    firing->has_failed |= place < 0 || place >= variable->length;
    return place;
}

static const IrValue *load(Firing *firing, const IrExpression *expression) {
    const IrVariable *variable = expression->variable;
    const int32_t index = index_into(firing, variable, expression->operands[0]);
    const IrValue *found = NULL;
    if (firing->has_failed)
        return constant(firing, expression->type, (MrScalar){0});
    if (variable->storage == IR_TABLE)
        return constant(firing, expression->type, variable->values[index]);
    if (variable == firing->body.input)
        found = firing->inputs[index] ? firing->inputs[index]
                                      : intern(firing, (IrValue){IR_LOAD, expression->type,
                                                                 .value.i = firing->start + index});
    else
        found = ((const IrValue **)g_hash_table_lookup(firing->cells, variable))[index];
    firing->has_failed |= found && found->type != expression->type;
    return found ? found : constant(firing, expression->type, (MrScalar){0});
}

static const IrValue *evaluate(Firing *firing, const IrExpression *expression) {
    firing->has_failed |= --*firing->flow->budget < 0;
    if (ir_is_literal(expression))
        return constant(firing, expression->type, expression->value);
    if (expression->operation == IR_LOAD)
        return load(firing, expression);
    const IrValue *first = evaluate(firing, expression->operands[0]);
    bool is_known = first->operation == IR_LITERAL;
    if (expression->operation == IR_SELECT && is_known)
        return evaluate(firing, expression->operands[first->value.i ? 1 : 2]);
    IrValue value = {expression->operation, expression->type, .operands = {first}};
    for (int i = 1; i < IR_MAX_OPERANDS && expression->operands[i]; i++) {
        value.operands[i] = evaluate(firing, expression->operands[i]);
        is_known &= value.operands[i]->operation == IR_LITERAL;
    }
    if (!is_known || firing->has_failed)
        return intern(firing, value);
    return constant(
        firing, value.type,
        ir_operation_apply(value.operation, first->type, first->value,
                           value.operands[1] ? value.operands[1]->value : (MrScalar){0}));
}

static const IrValue **declare(Firing *firing, const IrVariable *variable) {
    const IrValue **cells = g_hash_table_lookup(firing->cells, variable);
    if (!cells)
        g_hash_table_insert(
            firing->cells, (gpointer)variable,
            cells = ARENA_ARRAY(firing->flow->arena, const IrValue *, variable->length));
    *firing->flow->budget -= variable->length / 8;
    return memset(cells, 0, sizeof *cells * variable->length);
}

static void run(Firing *firing, IrBlock block);

static void run_statement(Firing *firing, const IrStatement *statement) {
    const IrVariable *variable = statement->variable;
    if (statement->kind == IR_DECLARE) {
        const IrValue *value = variable->is_array ? NULL : evaluate(firing, statement->value);
        const IrValue **cells = declare(firing, variable);
        if (value)
            *cells = value;
    } else if (statement->kind == IR_ASSIGN) {
        const int32_t index = index_into(firing, variable, statement->index);
        const IrValue *value = evaluate(firing, statement->value);
        if (!firing->has_failed)
            ((const IrValue **)g_hash_table_lookup(firing->cells, variable))[index] = value;
    } else if (statement->kind == IR_IF) {
        run(firing, known_value(firing, statement->value) ? statement->body : statement->otherwise);
    } else if (statement->kind == IR_WHILE) {
        while (known_value(firing, statement->value))
            run(firing, statement->body);
    } else if (statement->kind == IR_FOR) {
        const int32_t end = known_value(firing, statement->value);
        for (int32_t i = known_value(firing, statement->index); i < end && !firing->has_failed;
             i++) {
            *declare(firing, variable) = constant(firing, IR_INT, (MrScalar){.i = i});
            run(firing, statement->body);
        }
    } else {
        firing->has_failed = true;
    }
}

static void run(Firing *firing, IrBlock block) {
    for (const IrStatement *statement = block.first; statement && !firing->has_failed;
         statement = statement->next)
        run_statement(firing, statement);
}

bool ir_value_graph_fire(IrValueGraph *flow, IrBody body, const IrValue *const *inputs,
                         int32_t start, const IrValue **outputs) {
    g_autoptr(GHashTable) cells = g_hash_table_new(NULL, NULL);
    Firing firing = {flow, body, inputs, start, .cells = cells};
    g_hash_table_insert(cells, (gpointer)body.output, outputs);
    run(&firing, body.block);
    for (int32_t i = 0; i < body.output->length; i++)
        firing.has_failed |= !outputs[i];
    return !firing.has_failed;
}
