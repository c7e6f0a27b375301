#include "ir/analysis/parallel_loops.h"

#include "ir/analysis/dependence.h"
#include "ir/code/walk.h"
#include "ir/interpret/ranges.h"

enum { FEWEST_TRIPS = 4, MOST_LOOPS = 16, TRACE_BUDGET = 20000 };

/* An outermost statement. */
typedef struct {
    IrStatement statement;
    GHashTable *live_before, *live_after; /* of a loop: the scalars whose values are still read */
} Step;

typedef struct {
    Arena *arena, *scratch;
    IrBody body;
    IrSections *segments;
    GPtrArray *scalars; /* IrVariable: those of the outermost block */
    GHashTable *cells;  /* scalar to the array of one that holds it between segments */
} Cutter;

static void add_array(const Cutter *cutter, const IrVariable *array) {
    g_ptr_array_add(cutter->segments->arrays, (gpointer)array);
    cutter->segments->scalars += array->length;
}

/* Declarations become assignments, since each segment declares what it uses. */
static GPtrArray *list_steps(const Cutter *cutter) {
    Arena *arena = cutter->arena;
    IrBlock block = {0};
    IR_EACH (statement, cutter->body.block) {
        const IrVariable *variable = statement->variable;
        if (statement->kind != IR_DECLARE) {
            ir_append(arena, &block, *statement);
        } else if (!variable->is_array) {
            g_ptr_array_add(cutter->scalars, (gpointer)variable);
            ir_assign(arena, &block, variable, NULL, statement->value);
        } else {
            add_array(cutter, variable);
            const IrVariable *element = ir_counter(arena, "element");
            IrBlock clear = {0};
            if (statement->value)
                ir_assign(arena, &clear, variable, ir_read(arena, element), statement->value);
            ir_for(arena, &block, element, ir_int(arena, 0), statement->index, clear);
        }
    }
    GPtrArray *steps = arena_list(cutter->scratch);
    IR_EACH (statement, block)
        g_ptr_array_add(steps, ARENA_COPY(cutter->scratch, Step, .statement = *statement));
    FOR_EACH (Step, step, steps)
        step->statement.next = NULL;
    return steps;
}

static GHashTable *copy_set(Arena *arena, GHashTable *set) {
    GHashTable *copy = arena_map(arena, NULL, NULL);
    IR_EACH_IN_SET (variable, set)
        g_hash_table_add(copy, (gpointer)variable);
    return copy;
}

/* Drops the assignments that nothing reads, and marks the loops that might be shared. */
static void find_liveness(const Cutter *cutter, GPtrArray *steps) {
    g_autoptr(GHashTable) live = g_hash_table_new(NULL, NULL);
    int loops = 0;
    for (guint i = steps->len; i-- > 0;) {
        Step *step = steps->pdata[i];
        IrStatement *statement = &step->statement;
        if (statement->kind == IR_ASSIGN && !statement->index &&
            !g_hash_table_remove(live, statement->variable) && !statement->value->checks) {
            g_ptr_array_remove_index(steps, i);
            continue;
        }
        if (statement->kind == IR_FOR && ir_is_int(statement->index, 0) &&
            ir_trip_count(statement) >= FEWEST_TRIPS && loops++ < MOST_LOOPS)
            step->live_after = copy_set(cutter->scratch, live);
        ir_collect_exposed((IrBlock){statement, statement}, live);
        if (step->live_after)
            step->live_before = copy_set(cutter->scratch, live);
    }
}

/* Whether the trips pass no scalar to each other or to what follows, and no element either. */
static bool can_share(const Cutter *cutter, IrSection *segment, GHashTable *live_after) {
    g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) exposed = g_hash_table_new(NULL, NULL);
    IR_EACH (statement, segment->block)
        ir_collect_written(statement, written);
    ir_collect_exposed(segment->block, exposed);
    IR_EACH_IN_SET (variable, written)
        if (g_hash_table_contains(exposed, variable) || g_hash_table_contains(live_after, variable))
            return false;
    segment->touches = ir_prove_independence(cutter->arena, cutter->body, segment);
    return segment->touches;
}

/* Neighbouring loops over one range become one, which saves a barrier and shares their loads. */
static bool fuse(const Cutter *cutter, IrSection *first, const IrSection *second,
                 GHashTable *live_after) {
    Arena *arena = cutter->arena;
    if (first->trips != second->trips)
        return false;
    IrSection fused = *first;
    fused.block = ir_rewrite_block(&(IrRewriter){.arena = arena}, first->block);
    ir_substitute(arena, second->block, second->counter, ir_read(arena, first->counter),
                  &fused.block);
    if (!can_share(cutter, &fused, live_after))
        return false;
    *first = fused;
    return true;
}

/* Declares the outermost scalars that the segment uses, and passes on those in `live`. */
static void isolate(const Cutter *cutter, IrSection *segment, GHashTable *live) {
    Arena *arena = cutter->arena;
    g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) exposed = g_hash_table_new(NULL, NULL);
    IR_EACH (statement, segment->block)
        ir_collect_written(statement, written);
    ir_collect_exposed(segment->block, exposed);
    IrBlock block = {0};
    IrBlock stores = {0};
    const IrExpression *zero = ir_int(arena, 0);
    FOR_EACH (const IrVariable, scalar, cutter->scalars) {
        const bool is_written = g_hash_table_contains(written, scalar);
        const bool is_read = g_hash_table_contains(exposed, scalar);
        const bool passes = is_written && live && g_hash_table_contains(live, scalar);
        const IrType type = ir_types[scalar->type].stored;
        const IrVariable *cell = g_hash_table_lookup(cutter->cells, scalar);
        const IrExpression *value =
            cell && (is_read || passes) ? ir_load(arena, type, cell, zero) : ir_zero(arena, type);
        if (is_written || is_read)
            ir_declare(arena, &block, scalar,
                       scalar->type == IR_BOOL ? ir_binary(arena, IR_NOT_EQUAL, value, zero)
                                               : value);
        if (!passes)
            continue;
        if (!cell) {
            add_array(cutter, cell = ir_array(arena, scalar->name, type, IR_LOCAL, 1));
            g_hash_table_insert(cutter->cells, (gpointer)scalar, (gpointer)cell);
        }
        value = ir_read(arena, scalar);
        ir_assign(arena, &stores, cell, zero,
                  scalar->type == IR_BOOL ? ir_unary(arena, IR_TO_INT, value) : value);
    }
    ir_rewrite_into(&(IrRewriter){.arena = arena}, segment->block, &block);
    ir_splice(&block, stores);
    segment->block = block;
}

static void finish(const Cutter *cutter, IrSection *segment, GHashTable *live) {
    if (!segment->block.first)
        return;
    isolate(cutter, segment, live);
    g_autoptr(IrRanges) trace = ir_find_ranges(
        cutter->arena, (IrBody){segment->block, cutter->body.input, .output = cutter->body.output},
        TRACE_BUDGET);
    segment->work = trace->work;
    g_ptr_array_add(cutter->segments->list, arena_copy(cutter->arena, segment, sizeof *segment));
    *segment = (IrSection){.trips = 1};
}

static void cut(const Cutter *cutter, const GPtrArray *steps) {
    IrSection open = {.trips = 1};
    FOR_EACH (const Step, step, steps) {
        const IrStatement *statement = &step->statement;
        IrSection loop = {statement->body, statement->variable,
                          .trips = step->live_after ? (int32_t)ir_trip_count(statement) : 1};
        if (!step->live_after || !can_share(cutter, &loop, step->live_after)) {
            if (open.counter)
                finish(cutter, &open, NULL);
            ir_append(cutter->arena, &open.block, *statement);
        } else if (!open.counter || !fuse(cutter, &open, &loop, step->live_after)) {
            finish(cutter, &open, open.counter ? NULL : step->live_before);
            open = loop;
        }
    }
    finish(cutter, &open, NULL);
}

const IrSections *ir_find_sections(Arena *arena, IrBody body) {
    /* An array inside a loop would need room for each trip. */
    g_autoptr(GHashTable) inner_arrays = g_hash_table_new(NULL, NULL);
    bool has_loop = false;
    IR_EACH (statement, body.block) {
        has_loop |= statement->kind == IR_FOR;
        ir_collect_arrays(statement->body, inner_arrays);
        ir_collect_arrays(statement->otherwise, inner_arrays);
    }
    if (!has_loop || g_hash_table_size(inner_arrays))
        return NULL;
    g_autoptr(Arena) scratch = arena_new();
    const Cutter cutter = {
        arena,
        scratch,
        body,
        ARENA_COPY(arena, IrSections, arena_list(arena), .arrays = arena_list(arena)),
        arena_list(scratch),
        arena_map(scratch, NULL, NULL)};
    GPtrArray *steps = list_steps(&cutter);
    find_liveness(&cutter, steps);
    cut(&cutter, steps);
    double balance = 0;
    FOR_EACH (const IrSection, segment, cutter.segments->list)
        balance += (segment->counter ? segment->trips : -1) *
                   (segment->work.arithmetic + segment->work.accesses);
    return balance > 0 ? cutter.segments : NULL;
}
