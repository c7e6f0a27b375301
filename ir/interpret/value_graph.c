#include "ir/interpret/value_graph.h"

#include <string.h>

typedef struct {
    IrValueGraph *graph;
    IrBody body;
    const IrValue *const *inputs;
    int32_t start;
    GHashTable *cells; /* variable to its values */
} Analysis;

typedef const IrValue *Value; /* NULL in a cell that holds zero, as declared */
#include "ir/interpret/walker.h"

static guint hash_value(gconstpointer key) {
    const IrValue *value = key;
    guint hash = value->operation * 31 + g_int64_hash(&value->value.l) * 2654435761U;
    for (int i = 0; i < IR_MAX_OPERANDS && value->operands[i]; i++)
        hash = hash * 40503 + value->operands[i]->number;
    return hash;
}

static gboolean same_value(gconstpointer first, gconstpointer second) {
    const IrValue *a = first;
    const IrValue *b = second;
    return a->operation == b->operation && a->type == b->type && a->value.l == b->value.l &&
           a->fused == b->fused && memcmp(a->operands, b->operands, sizeof a->operands) == 0;
}

IrValueGraph ir_value_graph(Arena *arena, int64_t *budget) {
    return (IrValueGraph){arena, arena_map(arena, hash_value, same_value), budget};
}

static Value intern(const Walker *walker, IrValue value) {
    const IrValueGraph *graph = walker->analysis->graph;
    IrValue *found = g_hash_table_lookup(graph->values, &value);
    if (!found) {
        value.number = (int32_t)g_hash_table_size(graph->values);
        g_hash_table_add(graph->values, found = arena_copy(graph->arena, &value, sizeof value));
    }
    return found;
}

static Value known(const Walker *walker, IrType type, MrNumber value) {
    return intern(walker, (IrValue){IR_LITERAL, type, .value = ir_canonical(type, value)});
}

static IrInterval bounds(Value value) {
    const int32_t bits = value ? value->value.i : 0;
    return !value || value->operation == IR_LITERAL ? (IrInterval){bits, bits} : IR_ANY_INT;
}

static Value constant(Walker *walker, const IrExpression *literal) {
    *walker->budget -= literal != NULL;
    return literal ? known(walker, literal->type, literal->value) : NULL;
}

static bool is_inside(Walker *walker, const IrVariable *variable, Value index) {
    walker->has_failed |= !ir_interval_within(bounds(index), 0, variable->length - 1);
    return !walker->has_failed;
}

static Value *cells_of(const Walker *walker, const IrVariable *variable) {
    Value *cells = g_hash_table_lookup(walker->analysis->cells, variable);
    if (!cells)
        g_hash_table_insert(
            walker->analysis->cells, (gpointer)variable,
            cells = ARENA_ARRAY(walker->analysis->graph->arena, Value, variable->length));
    return cells;
}

static Value load(Walker *walker, const IrExpression *expression, Value index) {
    const Analysis *firing = walker->analysis;
    const IrVariable *variable = expression->variable;
    const IrType type = expression->type;
    const int32_t at = (int32_t)bounds(index).low;
    if (!is_inside(walker, variable, index))
        return known(walker, type, (MrNumber){0});
    if (variable->storage == IR_TABLE)
        return known(walker, type, mr_load_number(variable->values + at, 1));
    const bool is_input = variable == firing->body.input;
    const Value found = is_input ? firing->inputs[at] : cells_of(walker, variable)[at];
    walker->has_failed |= found && found->type != type;
    return found      ? found
           : is_input ? intern(walker, (IrValue){IR_LOAD, type, .value.l = firing->start + at})
                      : known(walker, type, (MrNumber){0});
}

static Value operate(Walker *walker, const IrExpression *expression, Value a, Value b) {
    const IrOperation operation = expression->operation;
    if (ir_is_join(operation) && a->operation == IR_LOW && b->operation == IR_HIGH &&
        a->operands[0] == b->operands[0] && a->operands[0]->type == expression->type)
        return a->operands[0];
    if ((operation == IR_LOW || operation == IR_HIGH) && ir_is_join(a->operation))
        return a->operands[operation == IR_HIGH];
    if (!is_constant(a) || !is_constant(b) || walker->has_failed)
        return intern(walker, (IrValue){operation, expression->type, .operands = {a, b},
                                        .fused = expression->fused});
    return known(walker, expression->type,
                 ir_operation_apply(operation, a->type, a->value, b ? b->value : (MrNumber){0}));
}

static Value choose(Walker *walker, const IrExpression *select, Value choice, Value yes, Value no) {
    return intern(walker, (IrValue){IR_SELECT, select->type, .operands = {choice, yes, no}});
}

static void store(Walker *walker, const IrStatement *statement, Value index, Value value) {
    const IrVariable *variable = statement->variable;
    if (statement->kind == IR_DECLARE && variable->is_array) {
        memset(cells_of(walker, variable), 0, sizeof(Value) * variable->length);
        *walker->budget -= variable->length / 8;
    } else if (is_inside(walker, variable, index)) {
        cells_of(walker, variable)[bounds(index).low] = value;
    }
}

static void set_counter(Walker *walker, const IrVariable *counter, int32_t value) {
    *cells_of(walker, counter) = known(walker, IR_INT, (MrNumber){.i = value});
}

static const Domain domain = {
    bounds, constant, load, operate, choose, store, .set_counter = set_counter};

bool ir_value_graph_fire(IrValueGraph *graph, IrBody body, const IrValue *const *inputs,
                         int32_t start, const IrValue **outputs) {
    g_autoptr(GHashTable) cells = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(cells, (gpointer)body.output, outputs);
    Walker walker = {&(Analysis){graph, body, inputs, start, cells}, .budget = graph->budget};
    run(&walker, body.block);
    for (int32_t i = 0; i < body.output->length; i++)
        walker.has_failed |= !outputs[i];
    return !walker.has_failed && *graph->budget >= 0;
}
