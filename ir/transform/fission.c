#include "ir/transform/fission.h"

#include "ir/code/walk.h"
#include "ir/interpret/interval.h"
#include "ir/transform/make_filter.h"

enum {
    SMALLEST_FIRING = 1 << 16, /* scalars; a smaller one stays in a CPU's cache as it is */
    SHORTEST_ROW = 32,         /* scalars; in shorter ones, finding the place would be most work */
    LEAST_GAIN = 4,            /* by which the window must shrink */
    DEEPEST = 2,               /* loops that become firings */
    ALIGNMENT = 4,             /* of the window's start, which keeps wide values and quads whole */
};

/* Rewrites one trip, so that its indices count from its own share of each tape. */
typedef struct {
    IrRewriter rewriter;
    IrBody whole, trip;
    MrRates rates; /* of a trip */
    int depth;
    const IrStatement *loops[DEEPEST];
    GHashTable *assigned;
    GHashTable *definitions; /* an int that never changes, to its value if that never does */
    GHashTable *ranges;      /* an int that never changes, to its IrInterval at this point */
    int32_t behind;
    IrInterval reads, writes;
} Splitter;

static IrInterval range_of_table(const IrVariable *table) {
    IrInterval range = {INT32_MAX, INT32_MIN};
    for (int32_t i = 0; i < table->length; i++)
        range = ir_interval_join(range, (IrInterval){table->values[i].i, table->values[i].i});
    return table->length ? range : IR_ANY_INT;
}

static IrInterval range_of(const Splitter *splitter, const IrExpression *value) {
    if (!value || value->type != IR_INT)
        return IR_ANY_INT;
    const IrExpression *const *operands = value->operands;
    if (ir_is_literal(value))
        return (IrInterval){value->value.i, value->value.i};
    if (value->operation == IR_LOAD) {
        const IrInterval *known = g_hash_table_lookup(splitter->ranges, value->variable);
        return value->variable->storage == IR_TABLE ? range_of_table(value->variable)
               : known                              ? *known
                                                    : IR_ANY_INT;
    }
    if (value->operation == IR_SELECT)
        return ir_interval_join(range_of(splitter, operands[1]), range_of(splitter, operands[2]));
    const IrInterval range = ir_interval_apply(value->operation, range_of(splitter, operands[0]),
                                               range_of(splitter, operands[1]));
    return ir_interval_within(range, INT32_MIN, INT32_MAX) ? range : IR_ANY_INT;
}

static void set_range(Splitter *splitter, const IrVariable *variable, IrInterval range) {
    g_hash_table_insert(splitter->ranges, (gpointer)variable,
                        arena_copy(splitter->rewriter.arena, &range, sizeof range));
}

static void narrow(Splitter *splitter, const IrExpression *value, int64_t low, int64_t high) {
    const IrInterval *known = g_hash_table_lookup(splitter->ranges, value->variable);
    if (known && MAX(low, known->low) <= MIN(high, known->high))
        set_range(splitter, value->variable,
                  (IrInterval){MAX(low, known->low), MIN(high, known->high)});
}

/* Narrows the ranges to those in which the condition has that truth. */
static void assume(Splitter *splitter, const IrExpression *condition, bool truth) {
    const IrExpression *const *operands = condition->operands;
    const IrOperation operation = condition->operation;
    if (operation == IR_NOT) {
        assume(splitter, operands[0], !truth);
    } else if (operation == IR_SELECT && ir_is_int(operands[truth ? 2 : 1], !truth)) {
        assume(splitter, operands[0], truth);
        assume(splitter, operands[truth ? 1 : 2], truth);
    } else if (ir_operation_class(operation) == IR_CLASS_ORDER && operands[0]->type == IR_INT) {
        const bool rises = (operation == IR_LESS || operation == IR_LESS_EQUAL) == truth;
        const bool is_strict = (operation == IR_LESS || operation == IR_GREATER) == truth;
        const IrExpression *lesser = operands[!rises];
        const IrExpression *greater = operands[rises];
        narrow(splitter, lesser, INT32_MIN, range_of(splitter, greater).high - is_strict);
        narrow(splitter, greater, range_of(splitter, lesser).low + is_strict, INT32_MAX);
    }
}

static bool never_changes(const Splitter *splitter, const IrExpression *value) {
    if (!value)
        return true;
    bool is_fixed = !g_hash_table_contains(splitter->assigned, value->variable);
    for (int i = 0; i < IR_MAX_OPERANDS; i++)
        is_fixed = is_fixed && never_changes(splitter, value->operands[i]);
    return is_fixed;
}

/* Gives `factor` times the value, less the multiples of the loops' counters that are its terms.
 * Those are added to `multiples`. Like the code itself, this works modulo 2^32. */
static const IrExpression *other_terms(const Splitter *splitter, const IrExpression *value,
                                       uint32_t factor, uint32_t *multiples) {
    Arena *arena = splitter->rewriter.arena;
    const IrExpression *const *operands = value->operands;
    const IrOperation operation = value->operation;
    for (int i = 0; i < splitter->depth; i++)
        if (value->variable == splitter->loops[i]->variable) {
            multiples[i] += factor;
            return ir_int(arena, 0);
        }
    const IrExpression *definition = g_hash_table_lookup(splitter->definitions, value->variable);
    if (definition)
        return other_terms(splitter, definition, factor, multiples);
    if (operation == IR_ADD || operation == IR_SUBTRACT)
        return ir_binary(
            arena, IR_ADD, other_terms(splitter, operands[0], factor, multiples),
            other_terms(splitter, operands[1], operation == IR_ADD ? factor : -factor, multiples));
    for (int i = 0; i < 2 && operation == IR_MULTIPLY; i++)
        if (ir_is_literal(operands[i]))
            return other_terms(splitter, operands[1 - i], factor * (uint32_t)operands[i]->value.i,
                               multiples);
    return ir_binary(arena, IR_MULTIPLY, value, ir_int(arena, (int32_t)factor));
}

/* The index from the start of the trip's share of a tape. A check that might fail stays. */
static const IrExpression *place_of(Splitter *splitter, const IrExpression *index, IrType type,
                                    bool is_input) {
    Arena *arena = splitter->rewriter.arena;
    const IrExpression *bare = index->operation == IR_CHECK_BELOW ? index->operands[0] : index;
    uint32_t multiples[DEEPEST] = {0};
    const IrExpression *place = other_terms(splitter, bare, 1, multiples);
    uint32_t stride = (uint32_t)(is_input ? splitter->rates.pop : splitter->rates.push);
    for (int i = splitter->depth; i-- > 0; stride *= (uint32_t)ir_trip_count(splitter->loops[i]))
        place =
            ir_binary(arena, IR_ADD, place,
                      ir_binary(arena, IR_MULTIPLY, ir_read(arena, splitter->loops[i]->variable),
                                ir_int(arena, (int32_t)(multiples[i] - stride))));
    IrInterval range = range_of(splitter, place);
    range.high += ir_words(type) - 1;
    IrInterval *all = is_input ? &splitter->reads : &splitter->writes;
    *all = ir_interval_join(*all, range);

    place = ir_binary(arena, IR_ADD, place, ir_int(arena, is_input ? splitter->behind : 0));
    if (bare != index && !ir_interval_within(range_of(splitter, bare), 0,
                                             range_of(splitter, index->operands[1]).low - 1))
        place = ir_select(arena, ir_binary(arena, IR_EQUAL, index, bare), place, ir_int(arena, 0));
    return ir_rewrite_expression(&splitter->rewriter, place);
}

static const IrExpression *split_load(IrRewriter *rewriter, const IrExpression *load) {
    Splitter *splitter = (Splitter *)rewriter;
    const bool is_input = load->variable == splitter->whole.input;
    if (!is_input && load->variable != splitter->whole.output)
        return NULL;
    return ir_load(rewriter->arena, load->type,
                   is_input ? splitter->trip.input : splitter->trip.output,
                   place_of(splitter, load->operands[0], load->type, is_input));
}

static IrBlock split_arm(Splitter *splitter, const IrStatement *branch, bool truth) {
    GHashTable *outer = splitter->ranges;
    g_autoptr(GHashTable) inner = g_hash_table_new(NULL, NULL);
    IR_EACH_IN_SET (variable, outer)
        g_hash_table_insert(inner, (gpointer)variable, g_hash_table_lookup(outer, variable));
    splitter->ranges = inner;
    assume(splitter, branch->value, truth);
    const IrBlock arm =
        ir_rewrite_block(&splitter->rewriter, truth ? branch->body : branch->otherwise);
    splitter->ranges = outer;
    return arm;
}

static bool split_statement(IrRewriter *rewriter, const IrStatement *statement, IrBlock *output) {
    Splitter *splitter = (Splitter *)rewriter;
    const IrVariable *variable = statement->variable;
    const IrExpression *value = statement->value;
    if (statement->kind == IR_FOR) {
        const int64_t low = range_of(splitter, statement->index).low;
        set_range(splitter, variable,
                  (IrInterval){low, MAX(low, range_of(splitter, value).high - 1)});
    } else if (statement->kind == IR_DECLARE && value && variable->type == IR_INT &&
               !variable->is_array && !g_hash_table_contains(splitter->assigned, variable)) {
        set_range(splitter, variable, range_of(splitter, value));
        if (never_changes(splitter, value))
            g_hash_table_insert(splitter->definitions, (gpointer)variable, (gpointer)value);
    } else if (statement->kind == IR_IF) {
        const IrExpression *condition = ir_rewrite_expression(rewriter, value);
        const IrBlock body = split_arm(splitter, statement, true);
        ir_if(rewriter->arena, output, condition, body, split_arm(splitter, statement, false));
        return true;
    } else if (value && variable == splitter->whole.output) {
        const IrExpression *place = place_of(splitter, statement->index, value->type, false);
        ir_assign(rewriter->arena, output, splitter->trip.output, place,
                  ir_rewrite_expression(rewriter, value));
        return true;
    }
    return false;
}

/* The loop from 0 that ends the block, if all before it only names values that never change. */
static const IrStatement *only_loop(const Splitter *splitter, IrBlock block) {
    IR_EACH (statement, block) {
        if (statement->kind == IR_FOR && !statement->next && ir_is_int(statement->index, 0) &&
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
    *trip = ir_new_body(arena, splitter->rates);
    trip->period = trips;
    const IrExpression *tick = ir_read_clock(arena, trip, IR_TICK);
    splitter->reads = (IrInterval){0, splitter->rates.pop - 1};
    splitter->writes = (IrInterval){0, 0};
    IrBlock block = splitter->whole.block;
    for (int i = 0; i < splitter->depth; i++) {
        const IrStatement *loop = splitter->loops[i];
        for (const IrStatement *before = block.first; before != loop; before = before->next)
            if (!split_statement(&splitter->rewriter, before, &trip->block))
                ir_copy_statement(&splitter->rewriter, before, &trip->block);
        const int32_t count = (int32_t)ir_trip_count(loop);
        trips /= count;
        const IrExpression *turns = ir_binary(arena, IR_DIVIDE, tick, ir_int(arena, trips));
        g_hash_table_insert(
            splitter->rewriter.variables, (gpointer)loop->variable,
            ir_let(arena, &trip->block, loop->variable->name,
                   i ? ir_binary(arena, IR_REMAINDER, turns, ir_int(arena, count)) : turns));
        set_range(splitter, loop->variable, (IrInterval){0, count - 1});
        block = loop->body;
    }
    ir_rewrite_into(&splitter->rewriter, block, &trip->block);
}

typedef struct {
    IrVisitor visitor;
    GHashTable *assigned;
} Assignments;

static void note_assignment(IrVisitor *visitor, const IrStatement *statement) {
    if (statement->kind == IR_ASSIGN)
        g_hash_table_add(((Assignments *)visitor)->assigned, (gpointer)statement->variable);
}

/* Makes a firing of each trip of so many nested loops, or returns NULL. */
static const IrFission *split(Arena *arena, const IrFilter *filter, int depth) {
    const MrRates rates = filter->phases[MR_WORK].rates;
    Splitter splitter = {
        {arena, split_load, split_statement, arena_map(arena, NULL, NULL), .renames = true},
        filter->code->bodies[MR_WORK],
        .depth = depth,
        .assigned = arena_map(arena, NULL, NULL),
        .definitions = arena_map(arena, NULL, NULL),
        .ranges = arena_map(arena, NULL, NULL)};
    Assignments assignments = {{.statement = note_assignment}, splitter.assigned};
    ir_visit_block(&assignments.visitor, splitter.whole.block);
    int64_t trips = 1;
    for (int i = 0; i < depth; i++) {
        splitter.loops[i] =
            only_loop(&splitter, i ? splitter.loops[i - 1]->body : splitter.whole.block);
        if (!splitter.loops[i])
            return NULL;
        trips *= ir_trip_count(splitter.loops[i]);
    }
    if (rates.pop % trips || rates.push % trips)
        return NULL;
    splitter.rates = (MrRates){.pop = (int32_t)(rates.pop / trips),
                               .peek = rates.peek,
                               .push = (int32_t)(rates.push / trips)};
    /* The first time only finds the window. */
    write_trip(&splitter, (int32_t)trips);
    const int64_t behind = mr_divide_up(-splitter.reads.low, ALIGNMENT) * ALIGNMENT;
    const int64_t window = behind + splitter.reads.high + 1;
    if (window * LEAST_GAIN > rates.peek ||
        !ir_interval_within(splitter.writes, 0, splitter.rates.push - 1))
        return NULL;
    splitter.behind = (int32_t)behind;
    splitter.rates.peek = (int32_t)window;
    write_trip(&splitter, (int32_t)trips);
    return ARENA_COPY(arena, IrFission,
                      ir_make_filter(arena, filter->code->name, splitter.rates, splitter.trip),
                      (int32_t)trips, splitter.behind);
}

static bool is_candidate(const IrFilter *filter) {
    const unsigned plain = 1U << IR_DECLARE | 1U << IR_ASSIGN | 1U << IR_EVALUATE | 1U << IR_IF |
                           1U << IR_FOR | 1U << IR_EXPLAIN;
    if (!filter || ir_filter_is_dynamic(filter) || filter->is_streamed ||
        filter->code->state_length || filter->phase_count > MR_FIRST_HANDLER)
        return false;
    const MrRates rates = filter->phases[MR_WORK].rates;
    return rates.pop && rates.push && (int64_t)rates.peek + rates.push > SMALLEST_FIRING &&
           !(ir_summarise(filter->code->bodies[MR_WORK].block).kinds & ~plain);
}

void ir_find_fissions(Arena *arena, const IrGraph *graph, int64_t largest) {
    FOR_EACH (const IrNode, node, graph->nodes) {
        IrFilter *filter = node->filter;
        const IrFission *rows = is_candidate(filter) ? split(arena, filter, 1) : NULL;
        if (!rows)
            continue;
        const MrRates rates = filter->phases[MR_WORK].rates;
        if (rates.pop / rows->trips < SHORTEST_ROW && (int64_t)rates.peek + rates.push <= largest)
            continue;
        const IrFission *cells = split(arena, filter, DEEPEST);
        filter->rows = rows;
        filter->cells = cells ? cells : rows;
    }
}
