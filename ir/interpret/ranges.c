#include "ir/interpret/ranges.h"

#include "ir/code/negligible.h"
#include "ir/code/walk.h"
#include "ir/interpret/interval.h"
#include "ir/interpret/operation_counts.h"

enum {
    GUESSED_TRIPS = 8,
    EXACT_LIMIT = 1 << 29,
};

/* Anything but an int is known if its range is one value, which is then its bits. A wide variable
 * has its whole value in both of its cells. */
typedef struct {
    IrInterval range;
    int32_t item; /* the position in the input of which this is a copy, or -1 */
    bool initial; /* of a cell: nothing may have been stored in it yet */
    bool varies;  /* it depends on stream data */
    bool counted; /* it follows from loop counters, and would be known if every trip were run */
    bool is_rare; /* it is 0, unless something has faded to nothing, as happens only in silence */
    IrOrigin origin;
} Value;

typedef IrRanges Analysis;
#include "ir/interpret/walker.h"

typedef struct {
    Value *cells; /* NULL if the variable is too long to track */
    int32_t length;
    bool reads_initial;
} Storage;

enum { LARGEST_OVERDRAFT = 200000, LONGEST_KEPT = 1024 };

static Value unknown(IrType type) {
    return (Value){type == IR_BOOL ? (IrInterval){0, 1} : IR_ANY_INT, -1, .initial = false};
}

static Value known(IrType type, MrNumber value) {
    const int64_t bits = ir_is_wide(type) ? value.l : value.i;
    return (Value){{bits, bits}, -1, .origin = ir_origin_of_constant(bits)};
}

static IrInterval bounds(Value value) {
    return value.range;
}

static Value constant(G_GNUC_UNUSED Walker *walker, const IrExpression *literal) {
    return literal ? known(literal->type, literal->value) : known(IR_INT, (MrNumber){0});
}

static bool is_settled(Value value) {
    return is_constant(value) || value.counted;
}

static MrNumber number_of(Value value) {
    return (MrNumber){.l = value.range.low};
}

static Value join(Value a, Value b) {
    return (Value){ir_interval_join(a.range, b.range), a.item == b.item ? a.item : -1,
                   a.initial || b.initial, a.varies || b.varies,
                   .origin = ir_join_origins(a.origin, b.origin)};
}

static Value join_arms(G_GNUC_UNUSED Walker *walker, Value choice, Value a, Value b) {
    Value joined = join(a, b);
    if (!choice.counted)
        joined.origin = ir_origin_of_blend(choice.origin, joined.origin);
    return joined;
}

static Storage *storage_of(IrRanges *ranges, const IrVariable *variable) {
    Storage *storage = g_hash_table_lookup(ranges->storage, variable);
    if (storage)
        return storage;
    storage = ARENA_NEW(ranges->scratch, Storage);
    if (variable->length >= 0 && variable->length <= IR_LONGEST_TRACKED) {
        storage->length = variable->length;
        storage->cells = ARENA_ARRAY(ranges->scratch, Value, storage->length);
        for (int32_t i = 0; i < storage->length; i++)
            storage->cells[i] = (Value){unknown(variable->type).range, -1, .initial = true,
                                        .origin.is_carried = variable->storage == IR_FIELD};
    }
    g_hash_table_insert(ranges->storage, (gpointer)variable, storage);
    return storage;
}

static void mark(IrRanges *ranges, const IrExpression *expression, bool safe) {
    const int before = GPOINTER_TO_INT(g_hash_table_lookup(ranges->marks, expression));
    const int after = before | IR_SEEN | (safe ? 0 : IR_UNSAFE);
    if (after != before)
        g_hash_table_insert(ranges->marks, (gpointer)expression, GINT_TO_POINTER(after));
}

static IrInterval clip(IrInterval index, int32_t length) {
    return (IrInterval){MAX(index.low, 0), MIN(index.high, length - 1)};
}

static Value read_cells(Walker *walker, const IrVariable *variable, IrInterval index, IrType type) {
    IrRanges *ranges = walker->analysis;
    Value value = unknown(type);
    value.varies = true;
    if (variable == ranges->body.input) {
        value.item = index.low == index.high && ir_interval_within(index, 0, variable->length - 1)
                         ? (int32_t)index.low
                         : -1;
        return value;
    }
    Storage *storage = variable->storage == IR_TABLE ? NULL : storage_of(ranges, variable);
    if (storage && !storage->cells) {
        storage->reads_initial = true;
        return value;
    }
    index = clip(index, variable->length);
    if (!storage && index.high - index.low > IR_LONGEST_TRACKED)
        return value;
    for (int64_t i = index.low; i <= index.high; i++, --*walker->budget) {
        const Value cell =
            storage ? storage->cells[i] : known(IR_INT, mr_load_number(variable->values + i, 1));
        value = i == index.low ? cell : join(value, cell);
    }
    if (storage)
        storage->reads_initial |= value.initial;
    value.initial = false;
    return value;
}

static Value load(Walker *walker, const IrExpression *expression, Value index) {
    IrRanges *ranges = walker->analysis;
    const IrVariable *variable = expression->variable;
    Value loaded = read_cells(walker, variable, index.range, expression->type);
    if (variable->is_array) {
        const double words = ranges->weight * ir_words(expression->type);
        ranges->work.accesses += words;
        loaded.origin = ir_origin_of_load(variable, variable == ranges->body.input, index.origin,
                                          loaded.origin);
        if (ir_is_new(&ranges->recent, loaded.origin, IR_LOAD)) {
            ir_count_load(&ranges->work, variable, !index.varies, words);
            ranges->work.counts[IR_WORK_SHARED_LOAD] +=
                words * !(index.varies || is_settled(index));
        }
    }
    loaded.varies |= index.varies;
    loaded.counted |= index.counted && variable->storage == IR_TABLE;
    return loaded;
}

static Value check(IrRanges *ranges, const IrExpression *expression, Value value, Value bound) {
    const IrInterval range = value.range;
    if (expression->operation == IR_CHECK_DIVISOR) {
        mark(ranges, expression, range.low > 0 || range.high < 0);
        /* A kernel goes on with 1 for 0, and below with 0 for an index outside. */
        return range.low > 0 || range.high < 0 ? value : unknown(IR_INT);
    }
    if (expression->operation == IR_CHECK_EQUAL) {
        mark(ranges, expression,
             is_constant(value) && is_constant(bound) && range.low == bound.range.low);
        return value;
    }
    const bool safe = ir_interval_within(range, 0, bound.range.low - 1);
    mark(ranges, expression, safe);
    if (safe)
        return value;
    if (expression->site->kind == MR_FAULT_PEEK && is_constant(value) &&
        range.low >= ranges->furthest && range.low >= bound.range.low) {
        ranges->furthest = (int32_t)range.low;
        ranges->overreach = expression->site;
    }
    return (Value){{0, MAX(0, MIN(range.high, bound.range.high - 1))}, -1, .initial = false};
}

static Value compute(IrRanges *ranges, const IrExpression *expression, Value a, Value b) {
    const IrOperation operation = expression->operation;
    const IrType type = expression->operands[0]->type;
    Value result = unknown(expression->type);
    if (ir_operation_class(operation) == IR_CLASS_WORDS && a.item >= 0 &&
        (!ir_is_join(operation) || b.item == a.item + 1))
        result.item = a.item + (operation == IR_HIGH);
    if (ir_is_integral(type) && ir_is_integral(expression->type)) {
        const IrInterval range = ir_interval_apply(operation, a.range, b.range);
        if (ir_interval_within(range, INT32_MIN, INT32_MAX))
            result.range = range;
        if (operation == IR_NEGATE || ir_is_arithmetic(operation))
            mark(ranges, expression,
                 ir_interval_within(ir_interval_join(range, ir_interval_join(a.range, b.range)),
                                    -EXACT_LIMIT, EXACT_LIMIT));
    }
    /* A device may round a float otherwise, so no proof rests on one that it computes. */
    const bool by_zero = (operation == IR_DIVIDE || operation == IR_REMAINDER) && b.range.low == 0;
    if (!is_constant(a) || !is_constant(b) || by_zero ||
        (ir_is_floating(expression->type) && !ir_changes_type(operation) && operation != IR_NEGATE))
        return result;
    return known(expression->type, ir_operation_apply(operation, type, number_of(a), number_of(b)));
}

static void note_limit(IrRanges *ranges, const IrExpression *comparison, int32_t limit) {
    if (g_hash_table_contains(ranges->limits, comparison))
        limit = MAX(limit, ir_ranges_limit(ranges, comparison));
    g_hash_table_insert(ranges->limits, (gpointer)comparison, GINT_TO_POINTER(limit));
}

static bool is_rare(const IrExpression *operation, Value first) {
    switch (operation->operation) {
    case IR_TO_INT: return first.is_rare;
    case IR_NOT_EQUAL: return first.is_rare && ir_is_int(operation->operands[1], 0);
    case IR_LESS:
    case IR_LESS_EQUAL: return ir_is_negligible(operation->operands[1]);
    default: return false;
    }
}

static Value operate(Walker *walker, const IrExpression *expression, Value first, Value second) {
    IrRanges *ranges = walker->analysis;
    if (ranges->is_in_condition && ir_operation_class(expression->operation) == IR_CLASS_ORDER &&
        expression->operands[1]->type == IR_INT)
        note_limit(ranges, expression, (int32_t)second.range.high);
    if (expression->operation == IR_PEEK || expression->operation == IR_SELDOM)
        return unknown(expression->type);
    Value result = ir_is_check(expression->operation) ? check(ranges, expression, first, second)
                                                      : compute(ranges, expression, first, second);
    if (is_constant(first) && is_constant(second))
        return result;
    /* A loop must not look dearer because the budget ran out before its last trip. */
    result.counted = is_settled(first) && is_settled(second) && ir_is_integral(expression->type);
    if (result.counted)
        return result;
    ranges->work.arithmetic += ranges->weight * ir_operation_cost(expression->operation) *
                               (expression->operands[0]->type == IR_LONG ? 2 : 1);
    result.varies = first.varies || second.varies;
    result.is_rare = is_rare(expression, first);
    result.origin = ir_origin_of_result(expression, first.origin, second.origin);
    if (ir_is_new(&ranges->recent, result.origin, expression->operation))
        ir_count_operation(&ranges->work, expression, !result.varies, ranges->weight);
    ranges->work.chain = fmax(ranges->work.chain, result.origin.depth * ranges->weight);
    return result;
}

static Value choose(Walker *walker, G_GNUC_UNUSED const IrExpression *select, Value choice,
                    Value yes, Value no) {
    Value chosen = join(yes, no);
    chosen.varies |= choice.varies;
    chosen.origin = ir_origin_of_blend(choice.origin, ir_pair_origins(yes.origin, no.origin));
    IrRanges *ranges = walker->analysis;
    if (ir_is_new(&ranges->recent, chosen.origin, IR_SELECT))
        ranges->work.counts[choice.varies ? IR_WORK_SELECT : IR_WORK_INTEGER] += ranges->weight;
    return chosen;
}

/* Looks for a local array whose elements are pushed, each to its own index, and not changed after.
 */
static void watch_staging(Walker *walker, const IrStatement *statement, Value index) {
    IrRanges *ranges = walker->analysis;
    if (statement->variable == ranges->staging)
        ranges->staging_refuted = true;
    if (statement->variable != ranges->body.output)
        return;
    const IrExpression *value = statement->value;
    const IrVariable *source = value->operation == IR_LOAD ? value->variable : NULL;
    const bool fits = source && source->is_array && source->storage == IR_LOCAL &&
                      source->length == statement->variable->length && is_constant(index);
    if (fits && (!ranges->staging || ranges->staging == source)) {
        const Value from = evaluate(walker, value->operands[0]);
        ranges->staging = source;
        if (is_constant(from) && from.range.low == index.range.low)
            return;
    }
    ranges->staging_refuted = true;
}

static void count_store(const Walker *walker, const IrStatement *statement, Value index,
                        Value value) {
    IrWork *work = &walker->analysis->work;
    const double words = walker->analysis->weight * ir_words(statement->variable->type);
    if (statement->index) {
        work->accesses += words;
        ir_count_store(work, statement->variable, !index.varies, words);
    }
    if (walker->branches && statement->kind == IR_ASSIGN)
        work->counts[IR_WORK_BLEND] += words;
    if (statement->variable->storage == IR_FIELD)
        work->carried = fmax(work->carried, value.origin.carried);
}

static void store(Walker *walker, const IrStatement *statement, Value index, Value value) {
    IrRanges *ranges = walker->analysis;
    const Storage *storage = storage_of(ranges, statement->variable);
    const bool clears = statement->kind == IR_DECLARE && statement->variable->is_array;
    value.initial = clears;
    const int32_t words = ir_words(statement->variable->type);
    if (!clears)
        count_store(walker, statement, index, value);
    watch_staging(walker, statement, index);
    const IrInterval cells =
        clip(clears ? IR_ANY_INT : (IrInterval){index.range.low, index.range.high + words - 1},
             storage->length);
    for (int64_t i = cells.low; i <= cells.high; i++, --*walker->budget)
        set_cell(walker, &storage->cells[i],
                 clears || is_constant(index) ? value : join(storage->cells[i], value));
}

static void set_counter(Walker *walker, const IrVariable *counter, int32_t value) {
    set_cell(walker, storage_of(walker->analysis, counter)->cells,
             known(IR_INT, (MrNumber){.i = value}));
    walker->analysis->work.counts[IR_WORK_TRIP] += walker->analysis->weight;
}

/* Each loop takes time for every cell of the arrays that it writes. Far beyond the budget, the long
 * ones that hold no indices are no longer tracked. */
static void forget_written(Walker *walker, const IrStatement *statement) {
    g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
    ir_collect_written(statement, written);
    IR_EACH_IN_SET (variable, written) {
        Storage *storage = storage_of(walker->analysis, variable);
        if (*walker->budget < -LARGEST_OVERDRAFT && storage->length > LONGEST_KEPT &&
            !ir_is_integral(variable->type))
            *storage = (Storage){.reads_initial = storage->reads_initial};
        for (int32_t i = 0; i < storage->length; i++, --*walker->budget)
            set_cell(walker, &storage->cells[i],
                     (Value){unknown(variable->type).range, -1, storage->cells[i].initial,
                             .varies = true});
    }
    walker->analysis->staging_refuted = true;
}

/* Covers so many trips of a loop with one. Only an IR_FOR has a counter. */
static void run_any_trip(Walker *walker, const IrStatement *loop, double trips, Value counter) {
    IrRanges *ranges = walker->analysis;
    const double weight = ranges->weight;
    ranges->weight *= fmin(trips, IR_LONGEST_ARRAY);
    ranges->work.counts[IR_WORK_TRIP] += ranges->weight;
    forget_written(walker, loop);
    if (loop->kind == IR_FOR) {
        set_cell(walker, storage_of(ranges, loop->variable)->cells, counter);
    } else {
        ranges->is_in_condition = true;
        evaluate(walker, loop->value);
        ranges->is_in_condition = false;
    }
    g_hash_table_unref(run_either(walker, (Value){.counted = true}, loop->body, (IrBlock){0}));
    ranges->weight = weight;
}

static void finish_for(Walker *walker, const IrStatement *loop, Value from, IrInterval counter) {
    run_any_trip(walker, loop, (double)(counter.high - counter.low + 1),
                 (Value){counter, -1, .counted = is_settled(from)});
}

static bool finish_while(Walker *walker, const IrStatement *loop, Value condition) {
    IrRanges *ranges = walker->analysis;
    const double trips =
        loop->tests ? fmax(0, loop->tests - 1 - (double)walker->loop->trip) : GUESSED_TRIPS;
    ranges->may_not_end = true;
    ranges->work.counts[IR_WORK_EXIT] += ranges->weight * fmin(1, trips);
    walker->branches++;
    run_any_trip(walker, loop, trips, condition);
    walker->branches--;
    return false;
}

/* Running each arm perhaps, one after the other, covers running exactly one of them. */
static bool run_seldom(Walker *walker, const IrStatement *branch, Value condition) {
    if (branch->value->operation != IR_SELDOM && (!condition.is_rare || branch->otherwise.first))
        return false;
    IrRanges *ranges = walker->analysis;
    const double weight = ranges->weight;
    ranges->weight = 0;
    g_hash_table_unref(run_either(walker, condition, branch->body, (IrBlock){0}));
    ranges->weight = weight;
    g_hash_table_unref(run_either(walker, condition, (IrBlock){0}, branch->otherwise));
    return true;
}

static void effect(Walker *walker, const IrStatement *statement) {
    evaluate(walker, statement->index);
    evaluate(walker, statement->value);
    if (statement->kind == IR_PRINT)
        ir_count_print(&walker->analysis->work, statement, walker->analysis->weight);
    if (statement->argument_count == 0)
        return;
    for (int i = 0; i < statement->argument_count; i++)
        evaluate(walker, statement->arguments[i].value);
    /* The first argument is a record, all of which the run time may read and change. */
    read_cells(walker, statement->arguments[0].variable, IR_ANY_INT, IR_INT);
    forget_written(walker, statement);
}

static const Domain domain = {bounds,         constant,     load,        operate,
                              choose,         store,        set_counter, join_arms,
                              finish_for,     finish_while, effect,      .seldom = run_seldom,
                              .undo_steps = 1};

IrRanges *ir_find_ranges(Arena *arena, IrBody body, int64_t budget) {
    Arena *scratch = arena_new();
    IrRanges *ranges =
        ARENA_COPY(scratch, IrRanges, .arena = arena, scratch, body, arena_map(scratch, NULL, NULL),
                   arena_map(scratch, NULL, NULL), arena_map(scratch, NULL, NULL), .weight = 1);
    if (body.clock[IR_TICK])
        *storage_of(ranges, body.clock[IR_TICK])->cells =
            (Value){{0, body.period - 1}, -1, .initial = true, .origin.identity = 1};
    int64_t left = budget;
    run(&(Walker){ranges, .budget = &left}, body.block);
    ranges->steps = budget - left;
    return ranges;
}

void ir_ranges_free(IrRanges *ranges) {
    arena_free(ranges->scratch);
}

bool ir_ranges_reads_initial(const IrRanges *ranges, const IrVariable *variable) {
    const Storage *storage = g_hash_table_lookup(ranges->storage, variable);
    return storage && storage->reads_initial;
}

int32_t ir_ranges_limit(const IrRanges *ranges, const IrExpression *comparison) {
    gpointer limit = NULL;
    return g_hash_table_lookup_extended(ranges->limits, comparison, NULL, &limit)
               ? GPOINTER_TO_INT(limit)
               : INT32_MAX;
}

static const IrSource *find_sources(const IrRanges *ranges) {
    const Storage *output = g_hash_table_lookup(ranges->storage, ranges->body.output);
    if (!output || !output->cells)
        return NULL;
    for (int32_t i = 0; i < output->length; i++)
        if (output->cells[i].item < 0 && !is_constant(output->cells[i]))
            return NULL;
    IrSource *sources = ARENA_ARRAY(ranges->arena, IrSource, output->length);
    for (int32_t i = 0; i < output->length; i++)
        sources[i] = (IrSource){output->cells[i].item, number_of(output->cells[i]).words[0]};
    return sources;
}

static void set_work(const IrRanges *ranges, IrFilter *filter) {
    filter->work = ranges->work;
    filter->operations = filter->work.arithmetic + filter->work.accesses;
}

void ir_count_work(Arena *arena, IrFilter *filter) {
    g_autoptr(IrRanges) ranges =
        ir_find_ranges(arena, filter->code->bodies[MR_WORK], IR_RANGES_BUDGET);
    set_work(ranges, filter);
}

void ir_ranges_describe(const IrRanges *ranges, IrBlock applied, IrFilter *filter) {
    set_work(ranges, filter);
    filter->may_fault = ir_summarise(applied).checks || ranges->may_not_end;
    filter->sources = filter->may_fault ? NULL : find_sources(ranges);
}
