#include "ir/analysis/parallel_loops.h"

#include "ir/analysis/dependence.h"
#include "ir/code/walk.h"
#include "ir/interpret/ranges.h"

enum { FEWEST_TRIPS = 4, MOST_LOOPS = 16, RANGES_BUDGET = 20000 };

/* An outermost statement. */
typedef struct {
    IrStatement statement;
    GHashTable *live_before, *live_after; /* of a loop: the scalars whose values are still read */
} Outermost;

typedef struct {
    Arena *arena, *scratch;
    IrBody body;
    IrSections *sections;
    GPtrArray *scalars; /* IrVariable: those of the outermost block */
    GHashTable *cells;  /* scalar to the array of one that holds it between sections */
} Splitter;

static void add_array(const Splitter *splitter, const IrVariable *array) {
    g_ptr_array_add(splitter->sections->arrays, (gpointer)array);
    splitter->sections->scalars += array->length;
}

/* Declarations become assignments, since each section declares what it uses. */
static GPtrArray *list_outermost(const Splitter *splitter) {
    Arena *arena = splitter->arena;
    IrBlock block = {0};
    IR_EACH (statement, splitter->body.block) {
        const IrVariable *variable = statement->variable;
        if (statement->kind != IR_DECLARE) {
            ir_append(arena, &block, *statement);
        } else if (!variable->is_array) {
            g_ptr_array_add(splitter->scalars, (gpointer)variable);
            ir_assign(arena, &block, variable, NULL, statement->value);
        } else {
            add_array(splitter, variable);
            if (statement->value)
                ir_fill(arena, &block, (IrArgument){variable, ir_int(arena, 0)}, statement->index,
                        statement->value);
        }
    }
    GPtrArray *outermost = arena_list(splitter->scratch);
    IR_EACH (statement, block)
        g_ptr_array_add(outermost,
                        ARENA_COPY(splitter->scratch, Outermost, .statement = *statement));
    FOR_EACH (Outermost, outer, outermost)
        outer->statement.next = NULL;
    return outermost;
}

static GHashTable *copy_set(Arena *arena, GHashTable *set) {
    GHashTable *copy = arena_map(arena, NULL, NULL);
    IR_EACH_IN_SET (variable, set)
        g_hash_table_add(copy, (gpointer)variable);
    return copy;
}

/* Drops the assignments that nothing reads, and marks the loops that might be shared. */
static void find_liveness(const Splitter *splitter, GPtrArray *outermost) {
    g_autoptr(GHashTable) live = g_hash_table_new(NULL, NULL);
    int loops = 0;
    for (guint i = outermost->len; i-- > 0;) {
        Outermost *outer = outermost->pdata[i];
        IrStatement *statement = &outer->statement;
        if (statement->kind == IR_ASSIGN && !statement->index &&
            !g_hash_table_remove(live, statement->variable) && !statement->value->checks) {
            g_ptr_array_remove_index(outermost, i);
            continue;
        }
        if (statement->kind == IR_FOR && ir_is_int(statement->index, 0) &&
            ir_trip_count(statement) >= FEWEST_TRIPS && loops++ < MOST_LOOPS)
            outer->live_after = copy_set(splitter->scratch, live);
        ir_collect_exposed((IrBlock){statement, statement}, live);
        if (outer->live_after)
            outer->live_before = copy_set(splitter->scratch, live);
    }
}

/* Whether the trips pass no scalar to each other or to what follows, and no element either. */
static bool can_share(const Splitter *splitter, IrSection *section, GHashTable *live_after) {
    g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) exposed = g_hash_table_new(NULL, NULL);
    IR_EACH (statement, section->block)
        ir_collect_written(statement, written);
    ir_collect_exposed(section->block, exposed);
    IR_EACH_IN_SET (variable, written)
        if (g_hash_table_contains(exposed, variable) || g_hash_table_contains(live_after, variable))
            return false;
    section->touches = ir_prove_independence(splitter->arena, splitter->body, section->block,
                                             section->counter, section->trips);
    return section->touches;
}

/* Neighbouring loops over one range become one, which saves a barrier and shares their loads. */
static bool fuse(const Splitter *splitter, IrSection *first, const IrSection *second,
                 GHashTable *live_after) {
    Arena *arena = splitter->arena;
    if (first->trips != second->trips)
        return false;
    IrSection fused = *first;
    fused.block = ir_rewrite_block(&(IrRewriter){.arena = arena}, first->block);
    ir_substitute(arena, second->block, second->counter, ir_read(arena, first->counter),
                  &fused.block);
    if (!can_share(splitter, &fused, live_after))
        return false;
    *first = fused;
    return true;
}

/* Declares the outermost scalars that the section uses, and passes on those in `live`. */
static void isolate(const Splitter *splitter, IrSection *section, GHashTable *live) {
    Arena *arena = splitter->arena;
    g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) exposed = g_hash_table_new(NULL, NULL);
    IR_EACH (statement, section->block)
        ir_collect_written(statement, written);
    ir_collect_exposed(section->block, exposed);
    IrBlock block = {0};
    IrBlock stores = {0};
    const IrExpression *zero = ir_int(arena, 0);
    FOR_EACH (const IrVariable, scalar, splitter->scalars) {
        const bool is_written = g_hash_table_contains(written, scalar);
        const bool is_read = g_hash_table_contains(exposed, scalar);
        const bool passes = is_written && live && g_hash_table_contains(live, scalar);
        const IrType type = ir_types[scalar->type].stored;
        const IrVariable *cell = g_hash_table_lookup(splitter->cells, scalar);
        const IrExpression *value =
            cell && (is_read || passes) ? ir_load(arena, type, cell, zero) : ir_zero(arena, type);
        if (is_written || is_read)
            ir_declare(arena, &block, scalar,
                       scalar->type == IR_BOOL ? ir_binary(arena, IR_NOT_EQUAL, value, zero)
                                               : value);
        if (!passes)
            continue;
        if (!cell) {
            add_array(splitter,
                      cell = ir_array(arena, scalar->name, type, IR_LOCAL, ir_words(type)));
            g_hash_table_insert(splitter->cells, (gpointer)scalar, (gpointer)cell);
        }
        value = ir_read(arena, scalar);
        ir_assign(arena, &stores, cell, zero,
                  scalar->type == IR_BOOL ? ir_unary(arena, IR_TO_INT, value) : value);
    }
    ir_rewrite_into(&(IrRewriter){.arena = arena}, section->block, &block);
    ir_splice(&block, stores);
    section->block = block;
}

static void finish(const Splitter *splitter, IrSection *section, GHashTable *live) {
    if (!section->block.first)
        return;
    isolate(splitter, section, live);
    g_autoptr(IrRanges) ranges = ir_find_ranges(
        splitter->arena,
        (IrBody){section->block, splitter->body.input, .output = splitter->body.output},
        RANGES_BUDGET);
    section->work = ranges->work;
    section->is_straight = ir_is_straight(splitter->body, section->block);
    g_ptr_array_add(splitter->sections->list,
                    arena_copy(splitter->arena, section, sizeof *section));
    *section = (IrSection){.trips = 1};
}

static void cut(const Splitter *splitter, const GPtrArray *outermost) {
    IrSection open = {.trips = 1};
    FOR_EACH (const Outermost, outer, outermost) {
        const IrStatement *statement = &outer->statement;
        IrSection loop = {statement->body, statement->variable,
                          .trips = outer->live_after ? (int32_t)ir_trip_count(statement) : 1};
        if (!outer->live_after || !can_share(splitter, &loop, outer->live_after)) {
            if (open.counter)
                finish(splitter, &open, NULL);
            ir_append(splitter->arena, &open.block, *statement);
        } else if (!open.counter || !fuse(splitter, &open, &loop, outer->live_after)) {
            finish(splitter, &open, open.counter ? NULL : outer->live_before);
            open = loop;
        }
    }
    finish(splitter, &open, NULL);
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
    const Splitter splitter = {
        arena,
        scratch,
        body,
        ARENA_COPY(arena, IrSections, arena_list(arena), .arrays = arena_list(arena)),
        arena_list(scratch),
        arena_map(scratch, NULL, NULL)};
    GPtrArray *outermost = list_outermost(&splitter);
    find_liveness(&splitter, outermost);
    cut(&splitter, outermost);
    double balance = 0;
    FOR_EACH (const IrSection, section, splitter.sections->list)
        balance += (section->counter ? section->trips : -1) *
                   (section->work.arithmetic + section->work.accesses);
    return balance > 0 ? splitter.sections : NULL;
}
