#include "ir/transform/fission.h"

#include "ir/code/walk.h"
#include "ir/interpret/interval.h"
#include "ir/transform/make_filter.h"

#include <stdlib.h>

enum {
    SMALLEST_FIRING = 12 << 10, /* scalars; a smaller one fits a GPU's local memory as it is */
    FEWEST_TRIPS = 64,
    LARGEST_TRIP = 1 << 16, /* scalars that it pushes or keeps in arrays */
    DEEPEST = 3,            /* loops, as over rows, columns and colours */
    SIDE_BY_SIDE = 8,       /* trips */
    FAR_APART = 64,         /* scalars */
};

/* Rewrites one trip, so that it writes from the start of its own share of the output. */
typedef struct {
    IrRewriter rewriter;
    IrBody whole, trip;
    int32_t push; /* of a trip */
    int depth;
    const IrStatement *loops[DEEPEST];
    GHashTable *assigned;
    GHashTable *definitions; /* an int that never changes, to its value if that never does */
    GHashTable *ranges;      /* the counter of a loop inside the trip, to its IrInterval */
    bool keeps_to_share, is_scattered;
} Splitter;

static IrInterval range_of(const Splitter *splitter, const IrExpression *value) {
    if (!value || value->type != IR_INT || value->operation == IR_SELECT)
        return IR_ANY_INT;
    if (ir_is_literal(value))
        return (IrInterval){value->value.i, value->value.i};
    if (value->operation == IR_LOAD) {
        const IrInterval *known = g_hash_table_lookup(splitter->ranges, value->variable);
        return known ? *known : IR_ANY_INT;
    }
    const IrInterval range =
        ir_interval_apply(value->operation, range_of(splitter, value->operands[0]),
                          range_of(splitter, value->operands[1]));
    return ir_interval_within(range, INT32_MIN, INT32_MAX) ? range : IR_ANY_INT;
}

static bool never_changes(const Splitter *splitter, const IrExpression *value) {
    if (!value)
        return true;
    bool is_fixed = !g_hash_table_contains(splitter->assigned, value->variable);
    for (int i = 0; i < IR_MAX_OPERANDS; i++)
        is_fixed = is_fixed && never_changes(splitter, value->operands[i]);
    return is_fixed;
}

/* Finds how far an index moves with each trip of each loop, and takes those terms out of it. */
typedef struct {
    IrTermRewriter rewriter;
    const Splitter *splitter;
    uint32_t strides[DEEPEST];
} StrideFinder;

static const IrExpression *drop_counters(IrTermRewriter *rewriter, const IrExpression *term,
                                         uint32_t factor) {
    StrideFinder *finder = (StrideFinder *)rewriter;
    const Splitter *splitter = finder->splitter;
    for (int i = 0; i < splitter->depth; i++)
        if (term->variable == splitter->loops[i]->variable) {
            finder->strides[i] += factor;
            return ir_int(rewriter->arena, 0);
        }
    const IrExpression *definition = g_hash_table_lookup(splitter->definitions, term->variable);
    return definition ? ir_rewrite_terms(rewriter, definition, factor) : NULL;
}

/* Whether the trips that run side by side read far apart at this index of the input. */
static bool is_scattered(const Splitter *splitter, const IrExpression *index) {
    StrideFinder finder = {{splitter->rewriter.arena, drop_counters}, .splitter = splitter};
    ir_rewrite_terms(&finder.rewriter, ir_is_check(index->operation) ? index->operands[0] : index,
                     1);
    int64_t trips = 1;
    for (int i = splitter->depth; i-- > 0 && trips < SIDE_BY_SIDE;
         trips *= ir_trip_count(splitter->loops[i]))
        if (llabs((int32_t)finder.strides[i]) >= FAR_APART)
            return true;
    return false;
}

/* The index from the start of the trip's share of the output. */
static const IrExpression *place_in_share(Splitter *splitter, const IrExpression *index,
                                          IrType type) {
    Arena *arena = splitter->rewriter.arena;
    StrideFinder finder = {{arena, drop_counters}, .splitter = splitter};
    const IrExpression *place = ir_rewrite_terms(&finder.rewriter, index, 1);
    uint32_t stride = (uint32_t)splitter->push;
    for (int i = splitter->depth; i-- > 0; stride *= (uint32_t)ir_trip_count(splitter->loops[i])) {
        const uint32_t first = (uint32_t)splitter->loops[i]->index->value.i;
        place = ir_binary(arena, IR_ADD, place, ir_int(arena, (int32_t)(first * stride)));
        splitter->keeps_to_share &= finder.strides[i] == stride;
    }
    splitter->keeps_to_share &=
        ir_interval_within(range_of(splitter, place), 0, splitter->push - ir_words(type));
    return ir_rewrite_expression(&splitter->rewriter, place);
}

static const IrExpression *split_load(IrRewriter *rewriter, const IrExpression *load) {
    Splitter *splitter = (Splitter *)rewriter;
    if (load->variable == splitter->whole.input)
        splitter->is_scattered |= is_scattered(splitter, load->operands[0]);
    return load->variable == splitter->whole.output
               ? ir_load(rewriter->arena, load->type, splitter->trip.output,
                         place_in_share(splitter, load->operands[0], load->type))
               : NULL;
}

static bool split_statement(IrRewriter *rewriter, const IrStatement *statement, IrBlock *output) {
    Splitter *splitter = (Splitter *)rewriter;
    const IrVariable *variable = statement->variable;
    const IrExpression *value = statement->value;
    if (statement->kind == IR_FOR) {
        const int64_t low = range_of(splitter, statement->index).low;
        const int64_t high = MAX(low, range_of(splitter, value).high - 1);
        g_hash_table_insert(splitter->ranges, (gpointer)variable,
                            ARENA_COPY(rewriter->arena, IrInterval, low, high));
    } else if (statement->kind == IR_DECLARE && value && variable->type == IR_INT &&
               !variable->is_array && !g_hash_table_contains(splitter->assigned, variable) &&
               never_changes(splitter, value)) {
        g_hash_table_insert(splitter->definitions, (gpointer)variable, (gpointer)value);
    } else if (value && variable == splitter->whole.output) {
        const IrExpression *place = place_in_share(splitter, statement->index, value->type);
        ir_assign(rewriter->arena, output, splitter->trip.output, place,
                  ir_rewrite_expression(rewriter, value));
        return true;
    }
    return false;
}

/* The loop that ends the block, if all before it only names values that never change. */
static const IrStatement *only_loop(const Splitter *splitter, IrBlock block) {
    IR_EACH (statement, block) {
        if (statement->kind == IR_FOR && !statement->next && ir_is_literal(statement->index) &&
            ir_trip_count(statement) > 1)
            return statement;
        if (statement->kind != IR_DECLARE ||
            g_hash_table_contains(splitter->assigned, statement->variable))
            break;
    }
    return NULL;
}

static void write_trip(Splitter *splitter, int32_t trips) {
    Arena *arena = splitter->rewriter.arena;
    IrBody *trip = &splitter->trip;
    trip->period = trips;
    g_hash_table_insert(splitter->rewriter.variables, (gpointer)splitter->whole.input,
                        (gpointer)trip->input);
    const IrExpression *rest = ir_read_clock(arena, trip, IR_TICK);
    IrBlock block = splitter->whole.block;
    for (int i = 0; i < splitter->depth; i++) {
        const IrStatement *loop = splitter->loops[i];
        for (const IrStatement *before = block.first; before != loop; before = before->next)
            if (!split_statement(&splitter->rewriter, before, &trip->block))
                ir_copy_statement(&splitter->rewriter, before, &trip->block);
        trips /= (int32_t)ir_trip_count(loop);
        const IrExpression *turns = ir_quotient(arena, rest, trips);
        g_hash_table_insert(splitter->rewriter.variables, (gpointer)loop->variable,
                            ir_let(arena, &trip->block, loop->variable->name,
                                   ir_binary(arena, IR_ADD, turns, loop->index)));
        rest = ir_binary(arena, IR_REMAINDER, rest, ir_int(arena, trips));
        block = loop->body;
    }
    ir_rewrite_into(&splitter->rewriter, block, &trip->block);
}

/* Makes a firing of each trip of so many nested loops, or returns NULL. */
static IrFission *split(Arena *arena, const IrFilter *filter, int depth, bool *scatters) {
    MrRates rates = filter->phases[MR_WORK].rates;
    Splitter splitter = {
        {arena, split_load, split_statement, arena_map(arena, NULL, NULL), .renames = true},
        filter->code->bodies[MR_WORK],
        .depth = depth,
        .assigned = arena_map(arena, NULL, NULL),
        .definitions = arena_map(arena, NULL, NULL),
        .ranges = arena_map(arena, NULL, NULL),
        .keeps_to_share = true};
    ir_collect_assigned(splitter.whole.block, splitter.assigned);
    int64_t trips = 1;
    for (int i = 0; i < depth; i++) {
        splitter.loops[i] =
            only_loop(&splitter, i ? splitter.loops[i - 1]->body : splitter.whole.block);
        if (!splitter.loops[i] || rates.push % (trips *= ir_trip_count(splitter.loops[i])))
            return NULL;
    }
    splitter.push = rates.push /= (int32_t)trips;
    if (trips < FEWEST_TRIPS || rates.push + filter->local_scalars > LARGEST_TRIP)
        return NULL;
    splitter.trip = ir_new_body(arena, rates);
    write_trip(&splitter, (int32_t)trips);
    if (!splitter.keeps_to_share)
        return NULL;
    *scatters = splitter.is_scattered;
    IrFilter *trip = ir_make_filter(arena, filter->code->name, rates, splitter.trip);
    return trip->sources ? NULL : ARENA_COPY(arena, IrFission, trip, .trips = (int32_t)trips);
}

static bool is_candidate(const IrFilter *filter) {
    const unsigned plain = 1U << IR_DECLARE | 1U << IR_ASSIGN | 1U << IR_EVALUATE | 1U << IR_IF |
                           1U << IR_FOR | 1U << IR_WHILE | 1U << IR_EXPLAIN;
    if (!filter || ir_filter_is_dynamic(filter) || filter->is_streamed ||
        filter->code->state_length || filter->phase_count > MR_FIRST_HANDLER)
        return false;
    const MrRates rates = filter->phases[MR_WORK].rates;
    return rates.push && (int64_t)rates.pop + rates.push > SMALLEST_FIRING &&
           !(ir_summarise(filter->code->bodies[MR_WORK].block).kinds & ~plain);
}

static const IrFission *find_fission(Arena *arena, const IrFilter *filter) {
    IrFission *finest = NULL;
    for (int depth = DEEPEST; depth > 0; depth--) {
        bool scatters = false;
        IrFission *fission = split(arena, filter, depth, &scatters);
        finest = finest ? finest : fission;
        if (fission && !scatters) {
            finest->coarser = fission == finest ? NULL : fission;
            break;
        }
    }
    return finest;
}

void ir_find_fissions(Arena *arena, const IrGraph *graph) {
    FOR_EACH (const IrNode, node, graph->nodes)
        if (!node->is_twin && is_candidate(node->filter))
            node->filter->fission = find_fission(arena, node->filter);
}
