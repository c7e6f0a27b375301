#include "ir/state/history_to_peeks.h"

#include "ir/code/walk.h"
#include "ir/transform/make_filter.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_RECORDED = 1 << 23, MOST_TABULATED = 1 << 20, FURTHEST = 1 << 23 };

/* A visit is one execution of a load in a firing. It finds an item at some place in or before the
 * window, or else one of these. */
enum { UNVISITED = INT32_MIN, CONSTANT };

typedef struct {
    int32_t firing;
    GArray *places; /* int32_t, by visit; shared with the row before if they are equal */
} Row;

typedef struct {
    GPtrArray *rows; /* Row: one for each firing that came here */
    int64_t visits;
    int32_t earliest;
    MrNumber constant;
    bool has_constant, has_items, is_refuted;
} Site;

static int32_t place_in(const GArray *places, int64_t visit) {
    return visit < places->len ? g_array_index(places, int32_t, visit) : UNVISITED;
}

static void free_row(gpointer row) {
    g_array_unref(((Row *)row)->places);
}

/* Most loads find the same places in every firing, which then take the room of one row. */
static Row *current_row(IrOrigins *origins, Site *site) {
    Row **end = site->rows->len ? (Row **)site->rows->pdata + site->rows->len : NULL;
    if (end && end[-1]->firing == origins->symbolic.firing)
        return end[-1];
    if (site->rows->len > 1 && end[-1]->places->len == end[-2]->places->len &&
        memcmp(end[-1]->places->data, end[-2]->places->data,
               sizeof(int32_t) * end[-1]->places->len) == 0) {
        origins->recorded -= end[-1]->places->len;
        free_row(end[-1]);
        end[-1]->places = g_array_ref(end[-2]->places);
    }
    Row *row = ARENA_COPY(origins->symbolic.arena, Row, origins->symbolic.firing,
                          g_array_new(FALSE, FALSE, sizeof(int32_t)));
    g_ptr_array_add(site->rows, row);
    return row;
}

static void observe(IrSymbolic *symbolic, const IrExpression *load, int64_t visit, IrSymbol value) {
    IrOrigins *origins = (IrOrigins *)symbolic;
    Site *site = g_hash_table_lookup(origins->sites, load);
    if (!site) {
        site = ARENA_COPY(symbolic->arena, Site, .rows = arena_list(symbolic->arena));
        g_ptr_array_set_free_func(site->rows, free_row);
        g_hash_table_insert(origins->sites, (gpointer)load, site);
    }
    const bool is_item = value.kind == IR_ITEM;
    const int32_t place =
        is_item ? value.bits.i - symbolic->firing * symbolic->program->rates.pop : CONSTANT;
    site->is_refuted |=
        value.kind == IR_DERIVED || visit < 0 || origins->recorded + visit > MOST_RECORDED ||
        (is_item ? place < -FURTHEST : site->has_constant && site->constant.l != value.bits.l);
    if (site->is_refuted)
        return;
    site->has_items |= is_item;
    site->has_constant |= !is_item;
    site->constant = is_item ? site->constant : value.bits;
    site->earliest = is_item ? MIN(site->earliest, place) : site->earliest;
    site->visits = mr_max(site->visits, visit + 1);
    GArray *places = current_row(origins, site)->places;
    for (; places->len <= visit; origins->recorded++)
        g_array_append_vals(places, &(int32_t){UNVISITED}, 1);
    g_array_index(places, int32_t, visit) = place;
}

void ir_watch_origins(IrOrigins *origins) {
    origins->sites = arena_map(origins->symbolic.arena, NULL, NULL);
    origins->symbolic.unproven = arena_map(origins->symbolic.arena, NULL, NULL);
    origins->symbolic.observe = observe;
}

typedef struct {
    IrRewriter rewriter;
    const IrOrigins *origins;
    const IrVariable *old_input;
    IrBody body;
    int32_t behind;
    GPtrArray *loops; /* IrStatement: those around the current statement, the outermost first */
} Peeker;

static const IrExpression *trip_of(Arena *arena, const IrStatement *loop) {
    return ir_offset(arena, ir_read(arena, loop->variable), ir_int(arena, -loop->index->value.i));
}

static const IrExpression *visit_of(const Peeker *peeker) {
    Arena *arena = peeker->rewriter.arena;
    const IrExpression *visit = ir_int(arena, 0);
    FOR_EACH (const IrStatement, loop, peeker->loops)
        visit = ir_offset(arena, ir_scale(arena, visit, ir_trip_count(loop)), trip_of(arena, loop));
    return visit;
}

/* The places as a sum over the loops' counters, if they are one. */
static const IrExpression *fit_strides(const Peeker *peeker, const MrScalar *places,
                                       int64_t count) {
    Arena *arena = peeker->rewriter.arena;
    g_autoptr(Arena) scratch = arena_new();
    int64_t *rest = ARENA_ARRAY(scratch, int64_t, count);
    for (int64_t visit = 0; visit < count; visit++)
        rest[visit] = places[visit].i;
    const IrExpression *sum = ir_int(arena, 0);
    int64_t inner = 1;
    for (guint i = peeker->loops->len; i-- > 0;) {
        const int64_t trips = ir_trip_count(peeker->loops->pdata[i]);
        int64_t stride = 0;
        for (int64_t visit = 0; visit + inner < count; visit++)
            if (places[visit].i >= 0 && places[visit + inner].i >= 0 &&
                visit / inner % trips + 1 < trips)
                stride = places[visit + inner].i - places[visit].i;
        if (llabs(stride) * trips > 4 * (int64_t)FURTHEST)
            return NULL;
        for (int64_t visit = 0; visit < count; visit++)
            rest[visit] -= visit / inner % trips * stride;
        sum =
            ir_offset(arena, ir_scale(arena, trip_of(arena, peeker->loops->pdata[i]), stride), sum);
        inner *= trips;
    }
    const int64_t *start = NULL;
    for (int64_t visit = 0; visit < count; visit++) {
        if (places[visit].i >= 0 && start && *start != rest[visit])
            return NULL;
        start = places[visit].i >= 0 ? &rest[visit] : start;
    }
    return start ? ir_offset(arena, sum, ir_int(arena, *start)) : NULL;
}

static const IrExpression *look_up(Arena *arena, const char *name, MrScalar *values, int64_t count,
                                   const IrExpression *index) {
    for (int64_t i = 0; i < count; i++)
        values[i].i = MAX(values[i].i, 0);
    return ir_load(arena, IR_INT, ir_table(arena, name, IR_INT, values, (int32_t)count), index);
}

/* The one place in the new window that each visit finds, or -1 for none. Gives NULL if a visit's
 * place changes with the firing. */
static MrScalar *merge_rows(const Peeker *peeker, const Site *site) {
    MrScalar *merged = ARENA_ARRAY(peeker->rewriter.arena, MrScalar, site->visits);
    memset(merged, -1, sizeof *merged * site->visits);
    const GArray *last = NULL;
    FOR_EACH (const Row, row, site->rows) {
        for (int64_t visit = 0; visit < site->visits && row->places != last; visit++) {
            const int32_t place = place_in(row->places, visit);
            if (place <= CONSTANT)
                continue;
            if (merged[visit].i >= 0 && merged[visit].i != place + peeker->behind)
                return NULL;
            merged[visit].i = place + peeker->behind;
        }
        last = row->places;
    }
    return merged;
}

static const IrExpression *tick_of(Peeker *peeker) {
    Arena *arena = peeker->rewriter.arena;
    return peeker->body.period > 1 ? ir_read_clock(arena, &peeker->body, IR_TICK)
                                   : ir_int(arena, 0);
}

/* After a reset, a buffer holds the items since then and a constant for the older ones. Gives the
 * first place that is no such constant, if there is one for each firing. */
static const IrExpression *fit_reset(Peeker *peeker, const Site *site, const MrScalar *merged) {
    const int32_t period = peeker->body.period;
    MrScalar *firsts = ARENA_ARRAY(peeker->rewriter.arena, MrScalar, period);
    FOR_EACH (const Row, row, site->rows) {
        int32_t *first = &firsts[row->firing % period].i;
        for (int64_t visit = 0; visit < site->visits; visit++) {
            if (place_in(row->places, visit) == CONSTANT && merged[visit].i < 0)
                return NULL;
            if (place_in(row->places, visit) == CONSTANT)
                *first = MAX(*first, merged[visit].i + 1);
        }
        for (int64_t visit = 0; visit < site->visits; visit++)
            if (place_in(row->places, visit) > CONSTANT && merged[visit].i < *first)
                return NULL;
    }
    return look_up(peeker->rewriter.arena, "since_reset", firsts, period, tick_of(peeker));
}

static const IrExpression *tabulate_rows(Peeker *peeker, const Site *site) {
    Arena *arena = peeker->rewriter.arena;
    const int64_t count = peeker->body.period * site->visits;
    if (count > MOST_TABULATED)
        return NULL;
    MrScalar *places = ARENA_ARRAY(arena, MrScalar, count);
    FOR_EACH (const Row, row, site->rows)
        for (int64_t visit = 0; visit < site->visits; visit++)
            places[row->firing % peeker->body.period * site->visits + visit].i =
                place_in(row->places, visit) + peeker->behind;
    return look_up(
        arena, "places", places, count,
        ir_offset(arena, ir_scale(arena, tick_of(peeker), site->visits), visit_of(peeker)));
}

/* Gives NULL where the load must stay. */
static const IrExpression *peek_at_site(Peeker *peeker, const IrExpression *load,
                                        const Site *site) {
    Arena *arena = peeker->rewriter.arena;
    const IrExpression *constant = ir_literal(arena, load->type, site->constant);
    if (!site->has_items)
        return constant;
    MrScalar *merged = merge_rows(peeker, site);
    const IrExpression *first =
        merged && site->has_constant ? fit_reset(peeker, site, merged) : NULL;
    if (site->has_constant && !first)
        return NULL;
    const IrExpression *place =
        merged ? fit_strides(peeker, merged, site->visits) : tabulate_rows(peeker, site);
    if (merged && !place)
        place = look_up(arena, "places", merged, site->visits, visit_of(peeker));
    if (!place)
        return NULL;
    const IrExpression *item = ir_load(arena, load->type, peeker->body.input, place);
    return first
               ? ir_select(arena, ir_binary(arena, IR_GREATER_EQUAL, place, first), item, constant)
               : item;
}

static bool is_unproven(const Peeker *peeker, const IrExpression *expression) {
    for (int i = 0; expression && expression->checks && i < IR_MAX_OPERANDS; i++)
        if (is_unproven(peeker, expression->operands[i]))
            return true;
    return g_hash_table_contains(peeker->origins->symbolic.unproven, expression);
}

static const IrExpression *peek_expression(IrRewriter *rewriter, const IrExpression *expression) {
    Peeker *peeker = (Peeker *)rewriter;
    Arena *arena = rewriter->arena;
    if (ir_is_check(expression->operation) && !is_unproven(peeker, expression))
        return ir_rewrite_expression(rewriter, expression->operands[0]);
    if (expression->operation != IR_LOAD)
        return NULL;
    if (expression->variable == peeker->old_input)
        return ir_load(arena, expression->type, peeker->body.input,
                       ir_offset(arena, ir_rewrite_expression(rewriter, expression->operands[0]),
                                 ir_int(arena, peeker->behind)));
    if (expression->variable->storage != IR_FIELD || is_unproven(peeker, expression))
        return NULL;
    const Site *site = g_hash_table_lookup(peeker->origins->sites, expression);
    if (!site)
        return ir_zero(arena, expression->type); /* never reached */
    return site->is_refuted ? NULL : peek_at_site(peeker, expression, site);
}

static bool peek_in_loop(IrRewriter *rewriter, const IrStatement *statement, IrBlock *output) {
    GPtrArray *loops = ((Peeker *)rewriter)->loops;
    if (statement->kind != IR_FOR)
        return false;
    g_ptr_array_add(loops, (gpointer)statement);
    ir_copy_statement(rewriter, statement, output);
    g_ptr_array_set_size(loops, (gint)loops->len - 1);
    return true;
}

IrBody ir_peek_at_origins(Arena *arena, IrOrigins *origins, const IrProgram *program,
                          int32_t *behind) {
    GHashTableIter entries;
    const Site *site = NULL;
    for (g_hash_table_iter_init(&entries, origins->sites);
         g_hash_table_iter_next(&entries, NULL, (gpointer *)&site);)
        *behind = MAX(*behind, site->is_refuted ? 0 : -site->earliest);
    g_autoptr(GPtrArray) loops = g_ptr_array_new();
    Peeker peeker = {{arena, peek_expression, .statement = peek_in_loop},
                     origins,
                     program->body.input,
                     program->body,
                     *behind,
                     loops};
    peeker.body.input = ir_new_body(arena, (MrRates){.peek = program->rates.peek + *behind}).input;
    const IrBlock block = ir_rewrite_block(&peeker.rewriter, program->body.block);
    peeker.body.block = block;
    return peeker.body;
}
