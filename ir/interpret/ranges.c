#include "ir/interpret/ranges.h"

#include "ir/code/walk.h"
#include "ir/interpret/interval.h"
#include "ir/interpret/operation_counts.h"

enum {
    LONGEST_TRACKED = 1 << 17, /* a longer array is unknown as a whole */
    GUESSED_TRIPS = 8,
    EXACT_LIMIT = 1 << 29,
};

/* A float is known if its range is one value, which is then its bits. */
typedef struct {
    IrInterval range;
    int32_t item;   /* the position in the input of which this is a copy, or -1 */
    bool initial;   /* of a cell: nothing may have been stored in it yet */
    bool varies;    /* it depends on stream data */
    bool counted;   /* it follows from loop counters, and would be known were every trip traced */
    uint16_t depth; /* float operations in the longest chain that leads to it */
} Value;

typedef struct {
    Value *cells; /* NULL if the variable is too long to track */
    int32_t length;
    bool reads_initial;
} Storage;

typedef struct {
    Value *cell;
    Value value;
} Change;

/* What has been seen of a check or of integer arithmetic, on every visit together. */
enum { SEEN = 1, UNSAFE = 2 };

struct IrRanges {
    Arena *arena, *scratch;
    IrBody body;
    GHashTable *storage; /* variable to Storage */
    GHashTable *marks;   /* expression to its marks */
    GArray *trail;       /* Change: the old values, while a branch on data is open */
    int open_branches;
    int64_t steps, budget;
    IrWork work;
    double weight;
    bool ends;
    const MrSite *overreach;
    int32_t furthest;
    const IrVariable
        *staging; /* the local array whose elements have been pushed, each to its own index */
    bool staging_refuted;
};

static Value unknown(IrType type) {
    return (Value){type == IR_BOOL ? (IrInterval){0, 1} : IR_ANY_INT, -1, .initial = false};
}

static Value known(MrScalar value) {
    return (Value){{value.i, value.i}, -1, .initial = false};
}

static bool is_known(Value value) {
    return value.range.low == value.range.high;
}

static bool is_settled(Value value) {
    return is_known(value) || value.counted;
}

static MrScalar scalar_of(Value value) {
    return (MrScalar){.i = (int32_t)value.range.low};
}

static Value join(Value a, Value b) {
    return (Value){ir_interval_join(a.range, b.range), a.item == b.item ? a.item : -1,
                   a.initial || b.initial, a.varies || b.varies, .depth = MAX(a.depth, b.depth)};
}

static Storage *storage_of(IrRanges *trace, const IrVariable *variable) {
    Storage *storage = g_hash_table_lookup(trace->storage, variable);
    if (storage)
        return storage;
    storage = ARENA_NEW(trace->scratch, Storage);
    if (variable->length >= 0 && variable->length <= LONGEST_TRACKED) {
        storage->length = variable->length;
        storage->cells = ARENA_ARRAY(trace->scratch, Value, storage->length);
        for (int32_t i = 0; i < storage->length; i++)
            storage->cells[i] = (Value){unknown(variable->type).range, -1, .initial = true};
    }
    g_hash_table_insert(trace->storage, (gpointer)variable, storage);
    return storage;
}

static void set_cell(IrRanges *trace, Value *cell, Value value) {
    if (trace->open_branches)
        g_array_append_vals(trace->trail, &(Change){cell, *cell}, 1);
    *cell = value;
}

static void mark(IrRanges *trace, const IrExpression *expression, bool safe) {
    const int before = GPOINTER_TO_INT(g_hash_table_lookup(trace->marks, expression));
    const int after = before | SEEN | (safe ? 0 : UNSAFE);
    if (after != before)
        g_hash_table_insert(trace->marks, (gpointer)expression, GINT_TO_POINTER(after));
}

static IrInterval clip(IrInterval index, int32_t length) {
    return (IrInterval){MAX(index.low, 0), MIN(index.high, length - 1)};
}

static Value load(IrRanges *trace, const IrVariable *variable, IrInterval index, IrType type) {
    Value value = unknown(type);
    value.varies = true;
    if (variable == trace->body.input) {
        value.item = index.low == index.high && ir_interval_within(index, 0, variable->length - 1)
                         ? (int32_t)index.low
                         : -1;
        return value;
    }
    Storage *storage = variable->storage == IR_TABLE ? NULL : storage_of(trace, variable);
    if (storage && !storage->cells) {
        storage->reads_initial = true;
        return value;
    }
    index = clip(index, variable->length);
    if (!storage && index.high - index.low > LONGEST_TRACKED)
        return value;
    for (int64_t i = index.low; i <= index.high; i++, trace->steps++) {
        const Value cell = storage ? storage->cells[i] : known(variable->values[i]);
        value = i == index.low ? cell : join(value, cell);
    }
    if (storage)
        storage->reads_initial |= value.initial;
    value.initial = false;
    return value;
}

static Value check(IrRanges *trace, const IrExpression *expression, Value value, Value bound) {
    const IrInterval range = value.range;
    if (expression->operation == IR_CHECK_DIVISOR) {
        mark(trace, expression, range.low > 0 || range.high < 0);
        /* A kernel goes on with 1 for 0, and below with 0 for an index outside. */
        return range.low > 0 || range.high < 0 ? value : unknown(IR_INT);
    }
    if (expression->operation == IR_CHECK_EQUAL) {
        mark(trace, expression, is_known(value) && is_known(bound) && range.low == bound.range.low);
        return value;
    }
    const bool safe = ir_interval_within(range, 0, bound.range.low - 1);
    mark(trace, expression, safe);
    if (safe)
        return value;
    if (expression->site->kind == MR_FAULT_PEEK && is_known(value) &&
        range.low >= trace->furthest && range.low >= bound.range.low) {
        trace->furthest = (int32_t)range.low;
        trace->overreach = expression->site;
    }
    return (Value){{0, MAX(0, MIN(range.high, bound.range.high - 1))}, -1, .initial = false};
}

static Value compute(IrRanges *trace, const IrExpression *expression, Value a, Value b) {
    const IrOperation operation = expression->operation;
    const IrType type = expression->operands[0]->type;
    Value result = unknown(expression->type);
    if (type != IR_FLOAT && expression->type != IR_FLOAT) {
        const IrInterval range = ir_interval_apply(operation, a.range, b.range);
        if (ir_interval_within(range, INT32_MIN, INT32_MAX))
            result.range = range;
        if (operation == IR_NEGATE || ir_is_arithmetic(operation))
            mark(trace, expression,
                 ir_interval_within(ir_interval_join(range, ir_interval_join(a.range, b.range)),
                                    -EXACT_LIMIT, EXACT_LIMIT));
    }
    /* A device may round a float otherwise, so no proof rests on one that it computes. */
    const bool by_zero = (operation == IR_DIVIDE || operation == IR_REMAINDER) && b.range.low == 0;
    if (!is_known(a) || !is_known(b) || by_zero ||
        (expression->type == IR_FLOAT && operation != IR_TO_FLOAT && operation != IR_NEGATE))
        return result;
    return known(ir_operation_apply(operation, type, scalar_of(a), scalar_of(b)));
}

static Value operate(IrRanges *trace, const IrExpression *expression, Value first, Value second) {
    Value result = ir_is_check(expression->operation) ? check(trace, expression, first, second)
                                                      : compute(trace, expression, first, second);
    if (is_known(first) && is_known(second))
        return result;
    /* A loop must not look dearer because the budget ran out before its last trip. */
    result.counted = is_settled(first) && is_settled(second) && expression->type != IR_FLOAT;
    if (result.counted)
        return result;
    ir_count_operation(&trace->work, expression, trace->weight);
    result.varies = first.varies || second.varies;
    result.depth = MIN(MAX(first.depth, second.depth) + (expression->type == IR_FLOAT), UINT16_MAX);
    trace->work.chain = fmax(trace->work.chain, result.depth * trace->weight);
    return result;
}

static Value evaluate(IrRanges *trace, const IrExpression *expression) {
    if (!expression)
        return known((MrScalar){0});
    if (ir_is_literal(expression))
        return known(expression->value);
    const IrExpression *const *operands = expression->operands;
    trace->steps++;
    const Value first = evaluate(trace, operands[0]);
    if (expression->operation == IR_LOAD) {
        if (expression->variable->is_array)
            ir_count_load(&trace->work, expression->variable, !first.varies, trace->weight);
        Value loaded = load(trace, expression->variable, first.range, expression->type);
        loaded.varies |= first.varies;
        loaded.counted |= first.counted && expression->variable->storage == IR_TABLE;
        return loaded;
    }
    if (expression->operation == IR_PEEK)
        return unknown(expression->type);
    if (expression->operation == IR_SELECT) {
        if (is_known(first))
            return evaluate(trace, operands[first.range.low ? 1 : 2]);
        const Value yes = evaluate(trace, operands[1]);
        Value chosen = join(yes, evaluate(trace, operands[2]));
        chosen.varies |= first.varies;
        trace->work.counts[IR_WORK_INTEGER] += trace->weight;
        return chosen;
    }
    return operate(trace, expression, first, evaluate(trace, operands[1]));
}

static void run(IrRanges *trace, IrBlock block);

static void watch_staging(IrRanges *trace, const IrStatement *statement, Value index) {
    if (statement->variable == trace->staging)
        trace->staging_refuted = true;
    if (statement->variable != trace->body.output)
        return;
    const IrExpression *value = statement->value;
    const IrVariable *source = value->operation == IR_LOAD ? value->variable : NULL;
    const bool fits = source && source->is_array && source->storage == IR_LOCAL &&
                      source->length == statement->variable->length && is_known(index);
    if (fits && (!trace->staging || trace->staging == source)) {
        const Value from = evaluate(trace, value->operands[0]);
        trace->staging = source;
        if (is_known(from) && from.range.low == index.range.low)
            return;
    }
    trace->staging_refuted = true;
}

static void store(IrRanges *trace, const IrStatement *statement) {
    const Value index = evaluate(trace, statement->index);
    Value value = evaluate(trace, statement->value);
    const Storage *storage = storage_of(trace, statement->variable);
    const bool clears = statement->kind == IR_DECLARE && statement->variable->is_array;
    value.initial = clears;
    if (statement->index && !clears)
        ir_count_store(&trace->work, !index.varies, trace->weight);
    watch_staging(trace, statement, index);
    const IrInterval cells = clip(clears ? IR_ANY_INT : index.range, storage->length);
    for (int64_t i = cells.low; i <= cells.high; i++, trace->steps++)
        set_cell(trace, &storage->cells[i],
                 clears || is_known(index) ? value : join(storage->cells[i], value));
}

/* Runs a block and undoes it, adding the values that it left to a table by cell. */
static void try_block(IrRanges *trace, IrBlock block, GHashTable *results) {
    const guint start = trace->trail->len;
    trace->open_branches++;
    run(trace, block);
    trace->open_branches--;
    for (guint i = trace->trail->len; i-- > start; trace->steps++) {
        const Change change = g_array_index(trace->trail, Change, i);
        if (!g_hash_table_contains(results, change.cell))
            g_hash_table_insert(results, change.cell, g_memdup2(change.cell, sizeof(Value)));
        *change.cell = change.value;
    }
    g_array_set_size(trace->trail, start);
}

static void run_either(IrRanges *trace, IrBlock first, IrBlock second) {
    GHashTable *results[] = {g_hash_table_new_full(NULL, NULL, NULL, g_free),
                             g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    try_block(trace, first, results[0]);
    try_block(trace, second, results[1]);
    for (int side = 0; side < 2; side++) {
        GHashTableIter entries;
        gpointer cell = NULL;
        gpointer value = NULL;
        for (g_hash_table_iter_init(&entries, results[side]);
             g_hash_table_iter_next(&entries, &cell, &value);) {
            const Value *other = g_hash_table_lookup(results[1 - side], cell);
            if (side == 0 || !other)
                set_cell(trace, cell, join(*(Value *)value, other ? *other : *(Value *)cell));
        }
    }
    g_hash_table_unref(results[0]);
    g_hash_table_unref(results[1]);
}

static void forget_written(IrRanges *trace, const IrStatement *statement) {
    g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
    ir_collect_written(statement, written);
    GHashTableIter entries;
    gpointer variable = NULL;
    for (g_hash_table_iter_init(&entries, written);
         g_hash_table_iter_next(&entries, &variable, NULL);) {
        const Storage *storage = storage_of(trace, variable);
        for (int32_t i = 0; i < storage->length; i++, trace->steps++)
            set_cell(trace, &storage->cells[i],
                     (Value){unknown(((const IrVariable *)variable)->type).range, -1,
                             storage->cells[i].initial, .varies = true});
    }
}

/* Covers all the remaining trips of a loop with one. */
static void run_any_trip(IrRanges *trace, const IrStatement *loop, Value counter) {
    const double weight = trace->weight;
    trace->weight *= loop->kind == IR_FOR
                         ? (double)MIN(counter.range.high - counter.range.low + 1, IR_LONGEST_ARRAY)
                         : GUESSED_TRIPS;
    trace->work.counts[IR_WORK_TRIP] += trace->weight;
    trace->ends &= loop->kind == IR_FOR;
    trace->staging_refuted = true;
    forget_written(trace, loop);
    if (loop->kind == IR_FOR)
        set_cell(trace, storage_of(trace, loop->variable)->cells, counter);
    else
        evaluate(trace, loop->value);
    run_either(trace, loop->body, (IrBlock){0});
    trace->weight = weight;
}

static void run_for(IrRanges *trace, const IrStatement *loop) {
    const Value from = evaluate(trace, loop->index);
    const Value to = evaluate(trace, loop->value);
    int64_t i = from.range.low;
    for (; is_known(from) && i < to.range.low && trace->steps++ < trace->budget; i++) {
        set_cell(trace, storage_of(trace, loop->variable)->cells,
                 known((MrScalar){.i = (int32_t)i}));
        trace->work.counts[IR_WORK_TRIP] += trace->weight;
        run(trace, loop->body);
    }
    if (i < to.range.high)
        run_any_trip(trace, loop, (Value){{i, to.range.high - 1}, -1, .counted = is_settled(from)});
}

static void run_while(IrRanges *trace, const IrStatement *loop) {
    Value condition = evaluate(trace, loop->value);
    for (; condition.range.low && trace->steps++ < trace->budget;
         condition = evaluate(trace, loop->value))
        run(trace, loop->body);
    if (condition.range.high)
        run_any_trip(trace, loop, unknown(IR_INT));
}

/* The run time may read all of a record, and change it. */
static void hand_over(IrRanges *trace, const IrStatement *statement) {
    for (int i = 1; i < statement->argument_count; i++)
        evaluate(trace, statement->arguments[i].value);
    load(trace, statement->arguments[0].variable, IR_ANY_INT, IR_INT);
    forget_written(trace, statement);
    trace->staging_refuted = true;
}

static void run(IrRanges *trace, IrBlock block) {
    IR_EACH (statement, block) {
        switch (statement->kind) {
        case IR_DECLARE:
        case IR_ASSIGN: store(trace, statement); break;
        case IR_FOR: run_for(trace, statement); break;
        case IR_WHILE: run_while(trace, statement); break;
        case IR_IF: {
            const Value condition = evaluate(trace, statement->value);
            if (is_known(condition))
                run(trace, condition.range.low ? statement->body : statement->otherwise);
            else
                run_either(trace, statement->body, statement->otherwise);
            break;
        }
        case IR_RANDOM:
        case IR_NATIVE:
        case IR_SEND: hand_over(trace, statement); break;
        default:
            evaluate(trace, statement->value);
            if (statement->kind == IR_PRINT)
                ir_count_print(&trace->work, statement, trace->weight);
        }
    }
}

IrRanges *ir_find_ranges(Arena *arena, IrBody body, int64_t budget) {
    Arena *scratch = arena_new();
    IrRanges *trace =
        ARENA_COPY(scratch, IrRanges, arena, scratch, body, arena_map(scratch, NULL, NULL),
                   arena_map(scratch, NULL, NULL), g_array_new(FALSE, FALSE, sizeof(Change)),
                   .budget = budget, .weight = 1, .ends = true);
    if (body.clock[IR_TICK])
        storage_of(trace, body.clock[IR_TICK])->cells->range = (IrInterval){0, body.period - 1};
    run(trace, body.block);
    return trace;
}

void ir_ranges_free(IrRanges *trace) {
    g_array_unref(trace->trail);
    arena_free(trace->scratch);
}

bool ir_ranges_reads_initial(const IrRanges *trace, const IrVariable *variable) {
    const Storage *storage = g_hash_table_lookup(trace->storage, variable);
    return storage && storage->reads_initial;
}

const MrSite *ir_ranges_overreach(const IrRanges *trace, int32_t *position) {
    *position = trace->furthest;
    return trace->overreach;
}

static const IrSource *find_sources(const IrRanges *trace) {
    const Storage *output = g_hash_table_lookup(trace->storage, trace->body.output);
    if (!output || !output->cells)
        return NULL;
    for (int32_t i = 0; i < output->length; i++)
        if (output->cells[i].item < 0 && !is_known(output->cells[i]))
            return NULL;
    IrSource *sources = ARENA_ARRAY(trace->arena, IrSource, output->length);
    for (int32_t i = 0; i < output->length; i++)
        sources[i] = (IrSource){output->cells[i].item, scalar_of(output->cells[i])};
    return sources;
}

IrWork ir_ranges_work(const IrRanges *trace) {
    return trace->work;
}

int64_t ir_ranges_steps(const IrRanges *trace) {
    return trace->steps;
}

void ir_ranges_describe(const IrRanges *trace, IrBlock applied, IrFilter *filter) {
    filter->work = trace->work;
    filter->operations = filter->work.arithmetic + filter->work.accesses;
    filter->may_fault = ir_summarise(applied).checks || !trace->ends;
    filter->sources = filter->may_fault ? NULL : find_sources(trace);
}

typedef struct {
    IrRewriter rewriter;
    const IrRanges *trace;
    const IrVariable *staging;
} Applier;

static const IrExpression *apply_marks(IrRewriter *rewriter, const IrExpression *expression) {
    if (GPOINTER_TO_INT(g_hash_table_lookup(((Applier *)rewriter)->trace->marks, expression)) !=
        SEEN)
        return NULL;
    if (ir_is_check(expression->operation))
        return ir_rewrite_expression(rewriter, expression->operands[0]);
    IrExpression exact = *expression;
    exact.exact = true;
    for (int i = 0; i < IR_MAX_OPERANDS; i++)
        exact.operands[i] = ir_rewrite_expression(rewriter, exact.operands[i]);
    return ir_expression(rewriter->arena, exact);
}

static bool apply_to_arrays(IrRewriter *rewriter, const IrStatement *statement, IrBlock *output) {
    const Applier *applier = (Applier *)rewriter;
    const IrVariable *variable = statement->variable;
    if (applier->staging && variable == applier->trace->body.output) {
        ir_require(rewriter->arena, output, ir_rewrite_expression(rewriter, statement->index));
        return true;
    }
    if (statement->kind != IR_DECLARE || !variable->is_array ||
        ir_ranges_reads_initial(applier->trace, variable))
        return false;
    if (variable != applier->staging)
        ir_append(rewriter->arena, output,
                  (IrStatement){IR_DECLARE, variable,
                                .index = ir_rewrite_expression(rewriter, statement->index)});
    return true;
}

IrBlock ir_ranges_apply(const IrRanges *trace) {
    g_autoptr(GHashTable) variables = g_hash_table_new(NULL, NULL);
    const bool stages = trace->staging && !trace->staging_refuted &&
                        !ir_ranges_reads_initial(trace, trace->staging);
    Applier applier = {{trace->arena, apply_marks, apply_to_arrays, .variables = variables},
                       trace,
                       stages ? trace->staging : NULL};
    if (stages)
        g_hash_table_insert(variables, (gpointer)trace->staging, (gpointer)trace->body.output);
    return ir_rewrite_block(&applier.rewriter, trace->body.block);
}
