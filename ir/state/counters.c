/* A counter either grows by a constant for ever, or is followed until its values repeat. */
#include "ir/analysis/slice.h"
#include "ir/code/walk.h"
#include "ir/interpret/symbolic.h"
#include "ir/state/steps.h"
#include "ir/transform/make_filter.h"

#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_GUESS = 1 << 16, /* firings to follow, unless the code names a larger number */
    LONGEST_PERIOD = 1 << 22,
    MOST_RECORDED = 1 << 24, /* scalars */
    MOST_TABULATED = 1 << 18,
    LARGEST_EXACT = 1 << 29,
};

/* The state at the start of each firing, from the first of work. */
typedef struct {
    GArray *states;
    GArray *cells; /* int32_t: those that must repeat */
    int32_t length;
    int32_t settle, period;
} Cycle;

/* Whether every firing adds the same to the field, and how much. */
static bool find_stride(IrBlock block, const IrVariable *field, uint64_t *stride) {
    IR_EACH (statement, block) {
        const IrExpression *value = statement->value;
        uint64_t inner = 0;
        uint64_t other = 0;
        if (!find_stride(statement->body, field, &inner) ||
            !find_stride(statement->otherwise, field, &other))
            return false;
        if (statement->variable == field) {
            if (value->operation != IR_ADD || value->operands[0]->variable != field ||
                !ir_is_literal(value->operands[1]))
                return false;
            *stride += (uint64_t)value->operands[1]->value.l;
        } else if (statement->kind == IR_FOR && ir_trip_count(statement) >= 0) {
            *stride += inner * (uint64_t)ir_trip_count(statement);
        } else if (inner != other) {
            return false;
        } else {
            *stride += inner;
        }
    }
    return true;
}

static bool grows_for_ever(const IrRemover *remover, const IrVariable *field, uint64_t *stride) {
    return !field->is_array && (field->type == IR_INT || field->type == IR_LONG) &&
           find_stride(remover->filter->code->bodies[MR_WORK].block, field, stride) &&
           (field->type == IR_LONG ? *stride : (uint32_t)*stride);
}

const IrExpression *ir_read_number(Arena *arena, IrBody *body, IrType type) {
    const IrExpression *number = ir_read_clock(arena, body, IR_NUMBER);
    if (type == IR_INT)
        return number;
    const IrExpression *epoch = ir_read_clock(arena, body, IR_EPOCH);
    const IrExpression *start = ir_binary(arena, IR_MULTIPLY, ir_convert(arena, epoch, IR_LONG),
                                          ir_real(arena, IR_LONG, 1 << MR_EPOCH_BITS));
    const IrExpression *since =
        ir_binary(arena, IR_SUBTRACT, number, ir_convert(arena, start, IR_INT));
    return ir_binary(arena, IR_ADD, start, ir_convert(arena, since, IR_LONG));
}

typedef struct {
    IrVisitor visitor;
    int64_t firings;
} Limit;

static void note_literal(IrVisitor *visitor, const IrExpression *expression) {
    Limit *limit = (Limit *)visitor;
    const int64_t size = llabs(expression->value.i);
    if (ir_is_literal(expression) && expression->type == IR_INT && size <= LONGEST_PERIOD)
        limit->firings = mr_max(limit->firings, 2 * size + 2);
}

static const MrScalar *state_at(const Cycle *cycle, int64_t firing) {
    return &g_array_index(cycle->states, MrScalar, firing * cycle->length);
}

static bool repeats(const Cycle *cycle, int32_t earlier, int32_t later) {
    for (guint i = 0; i < cycle->cells->len; i++) {
        const int32_t cell = g_array_index(cycle->cells, int32_t, i);
        if (state_at(cycle, earlier)[cell].i != state_at(cycle, later)[cell].i)
            return false;
    }
    return true;
}

/* Brent's search for a cycle. Most counters come back to where they start, which ends it sooner. */
static bool follow(IrSymbolic *symbolic, const IrProgram *work, const GPtrArray *counters,
                   Cycle *cycle) {
    Limit limit = {{.expression = note_literal}, LONGEST_GUESS};
    ir_visit_block(&limit.visitor, work->body.block);
    for (int32_t now = 0, mark = 0; !cycle->period; now++) {
        if (now > limit.firings || (int64_t)now * cycle->length > MOST_RECORDED ||
            (now && !ir_symbolic_fire(symbolic, work)))
            return false;
        FOR_EACH (const IrVariable, field, counters)
            for (int32_t i = 0; i < field->length; i++)
                g_array_append_val(cycle->states, symbolic->cells[field->slot + i].bits.words[0]);
        if (now)
            cycle->period = repeats(cycle, 0, now)      ? now
                            : repeats(cycle, mark, now) ? now - mark
                                                        : 0;
        mark = now >= 2 * mark ? now : mark;
    }
    while (!repeats(cycle, cycle->settle, cycle->settle + cycle->period))
        cycle->settle++;
    return true;
}

static bool find_cycle(IrRemover *remover, const GPtrArray *counters, Cycle *cycle) {
    const IrFilter *filter = remover->filter;
    g_autoptr(Arena) scratch = arena_new();
    GHashTable *wanted = arena_map(scratch, NULL, NULL);
    FOR_EACH (IrVariable, field, counters) {
        const bool is_periodic = !grows_for_ever(remover, field, &(uint64_t){0});
        if (is_periodic)
            g_hash_table_add(wanted, field);
        for (int32_t i = 0; i < field->length; i++, cycle->length++)
            if (is_periodic)
                g_array_append_val(cycle->cells, cycle->length);
    }
    ir_slice(scratch, filter->code->bodies[MR_WORK].block, wanted, false);
    FOR_EACH (IrVariable, field, counters)
        if (!g_hash_table_add(wanted, field) && grows_for_ever(remover, field, &(uint64_t){0}))
            return false;
    IrProgram programs[MR_FIRST_HANDLER] = {0};
    for (int phase = !filter->phases[MR_PREWORK].function; phase < MR_FIRST_HANDLER; phase++) {
        IrBody body = filter->code->bodies[phase];
        body.block = ir_slice(scratch, body.block, wanted, false);
        programs[phase] = ir_prepare(scratch, body, (MrRates){0}, filter->code->state_length);
    }
    IrSymbolic symbolic = ir_symbolic(
        scratch, filter->initial, filter->code->state_length,
        MAX(programs[MR_PREWORK].cell_count, programs[MR_WORK].cell_count), &remover->budget);
    symbolic.trusts_floats = true;
    if (filter->phases[MR_PREWORK].function && !ir_symbolic_fire(&symbolic, &programs[MR_PREWORK]))
        return false;
    return follow(&symbolic, &programs[MR_WORK], counters, cycle);
}

/* Gives low + (start + stride * tick) % modulus, if that is what the cell holds. */
static const IrExpression *fit_formula(Arena *arena, const Cycle *cycle, int32_t cell,
                                       const IrExpression *tick) {
    const int64_t first = state_at(cycle, cycle->settle)[cell].i;
    const int64_t stride = state_at(cycle, cycle->settle + 1)[cell].i - first;
    int64_t low = first;
    int64_t modulus = 0;
    for (int32_t i = 0; i < cycle->period; i++) {
        const int64_t value = state_at(cycle, cycle->settle + i)[cell].i;
        low = mr_min(low, value);
        if (!modulus)
            modulus = llabs(state_at(cycle, cycle->settle + i + 1)[cell].i - value - stride);
    }
    if (!modulus)
        return ir_int(arena, first);
    const int64_t step = (stride % modulus + modulus) % modulus;
    const int64_t reach = first - low + step * (cycle->period - 1);
    if (mr_max(mr_max(modulus, reach), llabs(low)) > LARGEST_EXACT)
        return NULL;
    for (int32_t i = 0; i < cycle->period; i++)
        if (state_at(cycle, cycle->settle + i)[cell].i != low + (first - low + step * i) % modulus)
            return NULL;
    const IrExpression *sum =
        ir_offset(arena, ir_scale(arena, tick, step), ir_int(arena, first - low));
    return ir_offset(
        arena, reach < modulus ? sum : ir_binary(arena, IR_REMAINDER, sum, ir_int(arena, modulus)),
        ir_int(arena, low));
}

static bool set_from_table(Arena *arena, const Cycle *cycle, const IrVariable *field, int32_t cell,
                           const IrExpression *tick, IrBlock *output) {
    if ((int64_t)cycle->period * field->length > mr_max(MOST_TABULATED, field->length))
        return false;
    MrScalar *values = ARENA_ARRAY(arena, MrScalar, cycle->period * field->length);
    for (int64_t i = 0; i < cycle->period; i++)
        memcpy(values + i * field->length, state_at(cycle, cycle->settle + i) + cell,
               sizeof *values * field->length);
    const IrType type = ir_types[field->type].stored;
    const IrVariable *element = ir_counter(arena, "element");
    const IrExpression *index =
        field->is_array ? ir_index_of(arena, type, ir_read(arena, element)) : NULL;
    const IrExpression *value = ir_load(
        arena, type, ir_table(arena, field->name, type, values, cycle->period * field->length),
        index ? ir_offset(arena, ir_scale(arena, tick, field->length), index)
              : ir_index_of(arena, type, tick));
    IrBlock body = {0};
    ir_assign(arena, index ? &body : output, field, index,
              type == field->type ? value
                                  : ir_binary(arena, IR_NOT_EQUAL, value, ir_int(arena, 0)));
    ir_for(arena, output, element, ir_int(arena, 0), ir_int(arena, field->length / ir_words(type)),
           body);
    return true;
}

/* Appends assignments that give each counter its value at the start of a firing. */
static bool set_counters(IrRemover *remover, const GPtrArray *counters, const Cycle *cycle,
                         IrBlock *output) {
    Arena *arena = remover->arena;
    const IrExpression *tick =
        cycle->period > 1 ? ir_read_clock(arena, &remover->body, IR_TICK) : ir_int(arena, 0);
    int32_t cell = 0;
    FOR_EACH (const IrVariable, field, counters) {
        uint64_t stride = 0;
        const IrExpression *value = NULL;
        if (grows_for_ever(remover, field, &stride))
            value = ir_binary(
                arena, IR_ADD,
                ir_binary(arena, IR_MULTIPLY, ir_read_number(arena, &remover->body, field->type),
                          ir_literal(arena, field->type, (MrNumber){.l = (int64_t)stride})),
                ir_literal(arena, field->type,
                           mr_load_number(state_at(cycle, cycle->settle) + cell, field->length)));
        else if (field->type == IR_INT && !field->is_array)
            value = fit_formula(arena, cycle, cell, tick);
        if (value)
            ir_assign(arena, output, field, NULL, value);
        else if (!set_from_table(arena, cycle, field, cell, tick, output))
            return false;
        cell += field->length;
    }
    return true;
}

IrBody ir_write_seek(const IrRemover *remover, IrBlock setting) {
    Arena *arena = remover->arena;
    IrBody seek = ir_new_body(arena, (MrRates){.peek = IR_EPOCH + 1});
    g_autoptr(GHashTable) values = g_hash_table_new(NULL, NULL);
    for (int part = IR_TICK; part <= IR_EPOCH; part++)
        if (remover->body.clock[part])
            g_hash_table_insert(values, (gpointer)remover->body.clock[part],
                                (gpointer)ir_load(arena, IR_INT, seek.input, ir_int(arena, part)));
    seek.block = ir_rewrite_block(&(IrRewriter){arena, .values = values}, setting);
    return seek;
}

bool ir_remove_counters(IrRemover *remover, IrBody *seek) {
    Arena *arena = remover->arena;
    const IrFilter *filter = remover->filter;
    g_autoptr(GPtrArray) counters = g_ptr_array_new();
    FOR_EACH (IrVariable, field, filter->code->fields)
        if (!g_hash_table_contains(remover->dependent, field) && field->length)
            g_ptr_array_add(counters, field);
    g_autoptr(GArray) states = g_array_new(FALSE, FALSE, sizeof(MrScalar));
    g_autoptr(GArray) cells = g_array_new(FALSE, FALSE, sizeof(int32_t));
    Cycle cycle = {states, .cells = cells};
    IrBlock setting = {0};
    if (!find_cycle(remover, counters, &cycle) ||
        !set_counters(remover, counters, &cycle, &setting))
        return false;
    remover->removal.settle = cycle.settle + (filter->phases[MR_PREWORK].function != NULL);
    remover->removal.period = remover->body.period = cycle.period;
    *seek = ir_write_seek(remover, setting);

    g_autoptr(GHashTable) variables = g_hash_table_new(NULL, NULL);
    IrBlock block = {0};
    FOR_EACH (IrVariable, field, counters) {
        IrVariable *local = ir_variable_copy(arena, field);
        local->storage = IR_LOCAL;
        g_hash_table_insert(variables, field, local);
        ir_declare(arena, &block, local, field->is_array ? NULL : ir_zero(arena, field->type));
    }
    IrRewriter rewriter = {arena, .variables = variables, .renames = true};
    ir_rewrite_into(&rewriter, setting, &block);
    ir_rewrite_into(&rewriter, remover->body.block, &block);
    remover->body.block = block;
    return true;
}
