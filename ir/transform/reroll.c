/* A few stages of an FFT, say, fall into groups of eight points that have nothing in common. Each
 * group then runs from its loads to its stores in registers. */
#include "ir/interpret/value_graph.h"
#include "ir/transform/make_filter.h"

#include <string.h>

enum {
    OPERATIONS_PER_HELD = 25, /* that a group may have, for each input that it may */
    MOST_WRITTEN = 1500,      /* operations in all the loops */
};

/* A group's values, with operands first, and its holes: the places and constants in which it may
 * differ from others of its form. */
typedef struct {
    GPtrArray *values; /* IrValue, other than constants and products with them */
    GArray *outputs;   /* int32_t: places */
    GArray *holes;     /* MrNumber: in the order of the values' own, then of the outputs' */
    GString *form;
    int inputs, products;
} Group;

typedef struct {
    Arena *scratch;
    const IrValue *const *outputs;
    int32_t *parents; /* union-find, by value: its parent plus 1, or 0 if unseen */
    int32_t *orders;  /* by value: its place in its group, plus 1 */
    GPtrArray *groups;
    int32_t most_held;
} Sorter;

static bool is_constant(const IrValue *value) {
    return value->operation == IR_LITERAL;
}

/* A product with a constant is written out wherever it is used. Otherwise a group in which two
 * constants happen to be equal, as in a twiddle of 45 degrees, would have a form of its own. */
static bool is_scaled(const IrValue *value) {
    const IrValue *const *operands = value->operands;
    return value->operation == IR_MULTIPLY &&
           (is_constant(operands[0]) || is_constant(operands[1])) &&
           operands[0]->operation != IR_MULTIPLY && operands[1]->operation != IR_MULTIPLY;
}

static int32_t root_of(const Sorter *sorter, int32_t number) {
    while (sorter->parents[number] != number + 1)
        number = (sorter->parents[number] = sorter->parents[sorter->parents[number] - 1]) - 1;
    return number;
}

/* Returns false for a chain too long for any group. */
static bool unite(const Sorter *sorter, const IrValue *value, int depth) {
    if (sorter->parents[value->number])
        return true;
    sorter->parents[value->number] = value->number + 1;
    for (int i = 0; i < IR_MAX_OPERANDS && value->operands[i]; i++) {
        if (is_constant(value->operands[i]))
            continue;
        if (depth > OPERATIONS_PER_HELD * sorter->most_held ||
            !unite(sorter, value->operands[i], depth + 1))
            return false;
        const int32_t root = root_of(sorter, value->number);
        sorter->parents[root] = root_of(sorter, value->operands[i]->number) + 1;
    }
    return true;
}

static void describe_operand(const Sorter *sorter, Group *group, const IrValue *operand) {
    if (is_scaled(operand)) {
        g_string_append_c(group->form, '*');
        describe_operand(sorter, group, operand->operands[0]);
        describe_operand(sorter, group, operand->operands[1]);
        group->products++;
        return;
    }
    g_string_append_printf(group->form, "%d,",
                           is_constant(operand) ? -1 - (int)operand->type
                                                : sorter->orders[operand->number]);
    if (is_constant(operand))
        g_array_append_val(group->holes, operand->value);
}

static void list_value(const Sorter *sorter, Group *group, const IrValue *value) {
    if (is_constant(value) || sorter->orders[value->number])
        return;
    for (int i = 0; i < IR_MAX_OPERANDS && value->operands[i]; i++)
        list_value(sorter, group, value->operands[i]);
    if (is_scaled(value))
        return;
    g_ptr_array_add(group->values, (gpointer)value);
    sorter->orders[value->number] = (int32_t)group->values->len;
    g_string_append_printf(group->form, ";%d:%d:%d:", value->operation, value->type, value->fused);
    for (int i = 0; i < IR_MAX_OPERANDS && value->operands[i]; i++)
        describe_operand(sorter, group, value->operands[i]);
    if (value->operation == IR_LOAD)
        g_array_append_val(group->holes, value->value);
    group->inputs += value->operation == IR_LOAD;
}

static void free_group(gpointer data) {
    Group *group = data;
    g_array_unref(group->outputs);
    g_array_unref(group->holes);
    g_string_free(group->form, TRUE);
}

static bool find_groups(Sorter *sorter, int32_t count) {
    for (int32_t place = 0; place < count; place++)
        if (!is_constant(sorter->outputs[place]) && !unite(sorter, sorter->outputs[place], 0))
            return false;
    GHashTable *by_root = arena_map(sorter->scratch, NULL, NULL);
    for (int32_t place = 0; place < count; place++) {
        const IrValue *output = sorter->outputs[place];
        gpointer root =
            GINT_TO_POINTER(is_constant(output) ? -1 - place : root_of(sorter, output->number));
        Group *group = g_hash_table_lookup(by_root, root);
        if (!group) {
            group =
                ARENA_COPY(sorter->scratch, Group, arena_list(sorter->scratch),
                           g_array_new(FALSE, FALSE, sizeof(int32_t)),
                           g_array_new(FALSE, FALSE, sizeof(MrNumber)), .form = g_string_new(NULL));
            g_hash_table_insert(by_root, root, group);
            g_ptr_array_add(sorter->groups, group);
        }
        list_value(sorter, group, output);
        g_array_append_val(group->outputs, place);
        if (MAX(group->inputs, (int)group->outputs->len) > sorter->most_held ||
            (int)group->values->len + group->products > OPERATIONS_PER_HELD * sorter->most_held)
            return false;
    }
    FOR_EACH (Group, group, sorter->groups) {
        for (guint i = 0; i < group->outputs->len; i++) {
            const MrNumber place = {.l = g_array_index(group->outputs, int32_t, i)};
            describe_operand(sorter, group, sorter->outputs[place.i]);
            g_array_append_val(group->holes, place);
        }
    }
    return true;
}

/* One loop, with a trip for each group of a form. */
typedef struct {
    Arena *arena;
    const GPtrArray *groups;
    const IrExpression *trip;
    IrBlock body;
    GPtrArray *columns; /* Column */
    guint hole;
    const IrExpression **written; /* by order in the group */
} Loop;

/* A hole's values by trip; for an int, less the first. */
typedef struct {
    IrType type;
    const MrScalar *values;
    const IrExpression *expression;
} Column;

static const IrExpression *read_column(Loop *loop, IrType type, const MrScalar *values) {
    Arena *arena = loop->arena;
    const int32_t count = (int32_t)loop->groups->len * ir_words(type);
    FOR_EACH (const Column, column, loop->columns)
        if (column->type == type && memcmp(column->values, values, sizeof *values * count) == 0)
            return column->expression;
    const IrVariable *table = ir_table(arena, "column", type, values, count);
    const IrExpression *read =
        ir_read(arena, ir_let(arena, &loop->body, "entry",
                              ir_load(arena, type, table, ir_index_of(arena, type, loop->trip))));
    g_ptr_array_add(loop->columns, ARENA_COPY(arena, Column, type, values, read));
    return read;
}

/* A common factor stays outside the table, so that a device's compiler sees what is aligned. */
static const IrExpression *read_places(Loop *loop, MrScalar *values) {
    int32_t bits = 0;
    for (guint i = 0; i < loop->groups->len; i++)
        bits |= values[i].i;
    const int32_t factor = MAX(bits & -bits, 1);
    for (guint i = 0; i < loop->groups->len; i++)
        values[i].i /= factor;
    return ir_scale(loop->arena, read_column(loop, IR_INT, values), factor);
}

/* Places that move together share one table, or need none. */
static const IrExpression *fill_hole(Loop *loop, IrType type, bool is_place) {
    Arena *arena = loop->arena;
    const size_t words = ir_words(type);
    MrScalar *values = ARENA_ARRAY(arena, MrScalar, (words * loop->groups->len + 1));
    const MrNumber first =
        g_array_index(((const Group *)loop->groups->pdata[0])->holes, MrNumber, loop->hole);
    bool is_even = true;
    FOR_EACH (const Group, group, loop->groups) {
        MrNumber value = g_array_index(group->holes, MrNumber, loop->hole);
        value.i -= is_place ? first.i : 0;
        mr_store_number(values + words * group_index, (int32_t)words, value);
        is_even &= is_place ? value.i == (int32_t)group_index * values[1].i : value.l == first.l;
    }
    loop->hole++;
    if (is_place)
        return ir_offset(
            arena, is_even ? ir_scale(arena, loop->trip, values[1].i) : read_places(loop, values),
            ir_int(arena, first.i));
    if (is_even)
        return ir_literal(arena, type, first);
    const IrExpression *entry = read_column(loop, ir_types[type].stored, values);
    return type == IR_BOOL ? ir_binary(arena, IR_NOT_EQUAL, entry, ir_int(arena, 0)) : entry;
}

static const IrExpression *write_operand(const Sorter *sorter, Loop *loop, const IrValue *operand) {
    if (is_constant(operand))
        return fill_hole(loop, operand->type, false);
    if (!is_scaled(operand))
        return loop->written[sorter->orders[operand->number]];
    const IrExpression *first = write_operand(sorter, loop, operand->operands[0]);
    return ir_binary(loop->arena, IR_MULTIPLY, first,
                     write_operand(sorter, loop, operand->operands[1]));
}

/* A product stays inside the sum that takes it, where a device may fuse the two. */
static void append_loop(Arena *arena, const Sorter *sorter, const GPtrArray *groups, IrBody *body) {
    const IrVariable *counter = ir_counter(arena, "group");
    Loop loop = {arena, groups, groups->len > 1 ? ir_read(arena, counter) : ir_int(arena, 0),
                 .columns = arena_list(sorter->scratch)};
    const Group *group = groups->pdata[0];
    loop.written = ARENA_ARRAY(sorter->scratch, const IrExpression *, group->values->len + 1);
    FOR_EACH (const IrValue, value, group->values) {
        IrExpression pattern = {value->operation, .type = value->type, .fused = value->fused};
        bool holds_product = false;
        for (int i = 0; i < IR_MAX_OPERANDS && value->operands[i]; i++) {
            pattern.operands[i] = write_operand(sorter, &loop, value->operands[i]);
            holds_product |= pattern.operands[i]->operation == IR_MULTIPLY;
        }
        const IrExpression *result =
            value->operation == IR_LOAD
                ? ir_load(arena, value->type, body->input, fill_hole(&loop, IR_INT, true))
                : ir_expression(arena, pattern);
        loop.written[value_index + 1] =
            value->operation == IR_MULTIPLY && !holds_product
                ? result
                : ir_read(arena, ir_let(arena, &loop.body, "v", result));
    }
    for (guint i = 0; i < group->outputs->len; i++) {
        const IrValue *output = sorter->outputs[g_array_index(group->outputs, int32_t, i)];
        const IrExpression *value = write_operand(sorter, &loop, output);
        const IrExpression *place = fill_hole(&loop, IR_INT, true);
        ir_assign(arena, &loop.body, body->output, place, value);
    }
    if (groups->len == 1)
        ir_splice(&body->block, loop.body);
    else
        ir_for(arena, &body->block, counter, ir_int(arena, 0), ir_int(arena, groups->len),
               loop.body);
}

bool ir_reroll(Arena *arena, const IrValueGraph *graph, const IrValue *const *outputs,
               MrRates rates, int32_t most_held, IrBody *body) {
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(free_group);
    const guint count = g_hash_table_size(graph->values);
    Sorter sorter = {scratch,
                     outputs,
                     ARENA_ARRAY(scratch, int32_t, count),
                     ARENA_ARRAY(scratch, int32_t, count),
                     groups,
                     most_held};
    if (!find_groups(&sorter, rates.push))
        return false;
    GHashTable *by_form = arena_map(scratch, g_str_hash, g_str_equal);
    GPtrArray *loops = arena_list(scratch);
    guint written = 0;
    FOR_EACH (Group, group, groups) {
        GPtrArray *alike = g_hash_table_lookup(by_form, group->form->str);
        if (!alike) {
            g_ptr_array_add(loops, alike = arena_list(scratch));
            g_hash_table_insert(by_form, group->form->str, alike);
            written += group->values->len + group->products;
        }
        g_ptr_array_add(alike, group);
    }
    if (written > MOST_WRITTEN || !arena)
        return written <= MOST_WRITTEN;
    *body = ir_new_body(arena, rates);
    FOR_EACH (const GPtrArray, alike, loops)
        append_loop(arena, &sorter, alike, body);
    return true;
}
