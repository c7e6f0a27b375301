#include "ir/transform/tabulate.h"

#include "ir/analysis/dependence.h"
#include "ir/code/walk.h"
#include "ir/interpret/partial_evaluation.h"
#include "ir/interpret/ranges.h"
#include "ir/transform/simplify.h"

enum {
    LONGEST_TABLE = 1 << 14,
    FILTER_BUDGET = 1000000, /* nodes evaluated */
    GRAPH_BUDGET = 20000000,
};

/* A scalar that passes from trip to trip, and what it holds as each begins. */
typedef struct {
    const IrVariable *variable;
    MrNumber *values;
} Column;

typedef struct {
    Arena *arena, *scratch;
    IrPartialEvaluation evaluation; /* knows the scalars at the statement reached */
} Tabulator;

static GPtrArray *find_candidates(const Tabulator *tabulator, IrBlock before,
                                  const IrStatement *loop) {
    g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) exposed = g_hash_table_new(NULL, NULL);
    ir_collect_written(loop, written);
    ir_collect_exposed(loop->body, exposed);
    GPtrArray *columns = arena_list(tabulator->scratch);
    IR_EACH (statement, before) {
        const IrVariable *variable = statement->variable;
        if (statement->kind == IR_DECLARE && variable->type != IR_BOOL &&
            g_hash_table_contains(tabulator->evaluation.known, variable) &&
            g_hash_table_contains(written, variable) && g_hash_table_contains(exposed, variable))
            g_ptr_array_add(columns, ARENA_COPY(tabulator->scratch, Column, variable,
                                                ARENA_ARRAY(tabulator->scratch, MrNumber,
                                                            ir_trip_count(loop) + 1)));
    }
    return columns;
}

/* Runs the loop, and drops the columns that data reaches. The last value is that on exit. */
static void fill_columns(Tabulator *tabulator, const IrStatement *loop, GPtrArray *columns) {
    IrPartialEvaluation *evaluation = &tabulator->evaluation;
    for (int64_t trip = 0; columns->len; trip++) {
        for (guint i = columns->len; i-- > 0;) {
            Column *column = columns->pdata[i];
            const IrExpression *value = g_hash_table_lookup(evaluation->known, column->variable);
            if (value && evaluation->budget >= 0)
                column->values[trip] = value->value;
            else
                g_ptr_array_remove_index(columns, i);
        }
        if (trip == ir_trip_count(loop))
            return;
        g_hash_table_insert(evaluation->known, (gpointer)loop->variable,
                            (gpointer)ir_int(tabulator->scratch, trip));
        ir_evaluate_partly(tabulator->scratch, loop->body, evaluation);
    }
}

static const IrExpression *value_in_trip(Arena *arena, const Column *column,
                                         const IrStatement *loop) {
    const IrVariable *variable = column->variable;
    const MrNumber *values = column->values;
    const int32_t trips = (int32_t)ir_trip_count(loop);
    const IrExpression *trip = ir_read(arena, loop->variable);
    const int64_t stride = (int64_t)values[1].i - values[0].i;
    bool is_even = variable->type == IR_INT && llabs(stride) < INT32_MAX;
    for (int32_t i = 2; i < trips; i++)
        is_even &= (int64_t)values[i].i - values[i - 1].i == stride;
    if (is_even)
        return ir_binary(arena, IR_ADD, ir_binary(arena, IR_MULTIPLY, trip, ir_int(arena, stride)),
                         ir_int(arena, values[0].i));
    const int32_t words = ir_words(variable->type);
    MrScalar *table = ARENA_ARRAY(arena, MrScalar, (words * trips));
    for (int64_t i = 0; i < trips; i++)
        mr_store_number(table + words * i, words, values[i]);
    return ir_load(arena, variable->type,
                   ir_table(arena, variable->name, variable->type, table, words * trips),
                   ir_index_of(arena, variable->type, trip));
}

/* Each trip gets a variable of its own. The updates stay for their checks, but are not used. */
static void append_loop(Arena *arena, const IrStatement *loop, const GPtrArray *columns,
                        IrBlock *output) {
    g_autoptr(GHashTable) variables = g_hash_table_new(NULL, NULL);
    IrBlock body = {0};
    FOR_EACH (const Column, column, columns)
        g_hash_table_insert(
            variables, (gpointer)column->variable,
            ir_let(arena, &body, column->variable->name, value_in_trip(arena, column, loop)));
    ir_rewrite_into(&(IrRewriter){arena, .variables = variables}, loop->body, &body);
    ir_for(arena, output, loop->variable, loop->index, loop->value, body);
    FOR_EACH (const Column, column, columns)
        ir_assign(arena, output, column->variable, NULL,
                  ir_literal(arena, column->variable->type, column->values[ir_trip_count(loop)]));
}

static bool is_candidate(const IrStatement *loop) {
    return loop->kind == IR_FOR && ir_is_int(loop->index, 0) && ir_trip_count(loop) > 1 &&
           ir_trip_count(loop) <= LONGEST_TABLE;
}

/* Returns whether the loop was replaced. */
static bool tabulate_loop(Tabulator *tabulator, const IrStatement *loop, IrBlock *output) {
    GPtrArray *columns = find_candidates(tabulator, *output, loop);
    fill_columns(tabulator, loop, columns);
    if (columns->len)
        append_loop(tabulator->arena, loop, columns, output);
    return columns->len > 0;
}

/* Takes the outermost loops, whose trips then no longer wait for each other. Returns the budget
 * that it took. */
static int64_t tabulate_carried(Arena *arena, IrBlock *block, int64_t budget) {
    g_autoptr(Arena) scratch = arena_new();
    Tabulator tabulator = {
        arena, scratch, {arena_map(scratch, NULL, NULL), arena_map(scratch, NULL, NULL), budget}};
    IrBlock output = {0};
    bool changed = false;
    IR_EACH (statement, *block) {
        if (is_candidate(statement) && tabulate_loop(&tabulator, statement, &output)) {
            changed = true;
            continue;
        }
        IrStatement *copy = ir_append(scratch, &output, *statement);
        ir_evaluate_partly(scratch, (IrBlock){copy, copy}, &tabulator.evaluation);
    }
    if (changed)
        *block = ir_simplify(arena, output, NULL);
    return budget - tabulator.evaluation.budget;
}

/* The nodes that may still be evaluated, for each kind of table. */
typedef struct {
    int64_t carried, functions;
} Budget;

static void tabulate_filter(Arena *arena, IrFilter *filter, Budget *budget) {
    IrBlock *work = &filter->code->bodies[MR_WORK].block;
    if (filter->needs_stack || !ir_contains(*work, IR_FOR))
        return;
    const IrStatement *first = work->first;
    if (budget->carried > 0 && filter->state == IR_STATE_NONE && !filter->is_streamed)
        budget->carried -= tabulate_carried(arena, work, MIN(budget->carried, FILTER_BUDGET));
    budget->functions -= ir_tabulate_functions(arena, work, budget->functions);
    if (work->first != first)
        ir_count_work(arena, filter);
}

void ir_tabulate(Arena *arena, const IrGraph *graph) {
    Budget budget = {GRAPH_BUDGET, GRAPH_BUDGET};
    FOR_EACH (const IrNode, node, graph->nodes) {
        if (!node->filter || node->is_twin)
            continue;
        tabulate_filter(arena, node->filter, &budget);
        if (node->filter->removal)
            tabulate_filter(arena, node->filter->removal->stateless, &budget);
    }
}
