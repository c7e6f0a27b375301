#include "ir/analysis/termination.h"

#include "ir/analysis/dependence.h"
#include "ir/code/walk.h"

enum { MOST_TRIPS = 1 << 24 }; /* of a loop and all those around it */

static bool are_equal(const IrExpression *a, const IrExpression *b) {
    if (!a || !b)
        return a == b;
    bool equal = a->operation == b->operation && a->type == b->type && a->variable == b->variable &&
                 a->value.i == b->value.i;
    for (int i = 0; i < IR_MAX_OPERANDS && equal; i++)
        equal = are_equal(a->operands[i], b->operands[i]);
    return equal;
}

/* Lists conditions that must all hold for this one to. */
static void list_conjuncts(const IrExpression *condition, GPtrArray *conjuncts) {
    g_ptr_array_add(conjuncts, (gpointer)condition);
    if (condition->operation == IR_AND ||
        (condition->operation == IR_SELECT && ir_is_int(condition->operands[2], 0))) {
        list_conjuncts(condition->operands[0], conjuncts);
        list_conjuncts(condition->operands[1], conjuncts);
    }
}

static bool writes(const IrStatement *statement, const IrVariable *variable) {
    g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
    ir_collect_written(statement, written);
    return g_hash_table_contains(written, variable);
}

/* The last statement before `end` that writes the variable, or NULL. */
static const IrStatement *last_write(IrBlock block, const IrStatement *end,
                                     const IrVariable *variable) {
    const IrStatement *found = NULL;
    for (const IrStatement *statement = block.first; statement != end; statement = statement->next)
        found = writes(statement, variable) ? statement : found;
    return found;
}

/* What every trip but the last adds to the counter, or 0 if that is not known. A loop with a break
 * skips its step under a condition that also ends it. */
static int64_t step_of(IrBlock body, const IrVariable *counter, const GPtrArray *conjuncts) {
    const IrStatement *step = body.last;
    if (!step || last_write(body, step, counter))
        return 0;
    if (step->kind == IR_IF && !step->otherwise.first) {
        FOR_EACH (const IrExpression, conjunct, conjuncts)
            if (are_equal(conjunct, step->value))
                return step_of(step->body, counter, conjuncts);
    }
    const IrExpression *sum = step->value;
    return step->kind == IR_ASSIGN && step->variable == counter && sum->operation == IR_ADD &&
                   sum->operands[0]->variable == counter && ir_is_literal(sum->operands[1])
               ? sum->operands[1]->value.i
               : 0;
}

/* The most trips that one test in a loop's condition allows. */
static double trips_allowed(const IrRanges *ranges, IrBlock block, const IrStatement *loop,
                            const IrExpression *test, const GPtrArray *conjuncts) {
    if (ir_operation_class(test->operation) != IR_CLASS_ORDER)
        return INFINITY;
    const IrVariable *counter = test->operands[0]->variable;
    if (!counter || counter->is_array || counter->type != IR_INT)
        return INFINITY;
    const IrStatement *start = last_write(block, loop, counter);
    const int64_t step = step_of(loop->body, counter, conjuncts);
    const bool rises = test->operation == IR_LESS || test->operation == IR_LESS_EQUAL;
    const int64_t limit = ir_is_literal(test->operands[1]) ? test->operands[1]->value.i
                          : rises                          ? ir_ranges_limit(ranges, test)
                                                           : INT32_MIN;
    if (!start || (start->kind != IR_DECLARE && start->kind != IR_ASSIGN) || !start->value ||
        !ir_is_literal(start->value) || step == 0 || rises != (step > 0) ||
        llabs(limit + step) > INT32_MAX)
        return INFINITY;
    return fmax(0, (double)(limit - start->value->value.i) / (double)step) + 1;
}

static double most_trips(const IrRanges *ranges, IrBlock block, const IrStatement *loop,
                         MrRates most) {
    g_autoptr(GPtrArray) conjuncts = g_ptr_array_new();
    list_conjuncts(loop->value, conjuncts);
    double trips = INFINITY;
    FOR_EACH (const IrExpression, test, conjuncts)
        trips = fmin(trips, trips_allowed(ranges, block, loop, test, conjuncts));
    IR_EACH (statement, loop->body)
        if (statement->kind == IR_POP || statement->kind == IR_PUSH)
            trips = fmin(trips, 1.0 + (statement->kind == IR_POP ? most.pop : most.push));
    return trips;
}

/* `varying` has the variables that differ between firings, or is NULL where no loop is excused. */
static bool are_bounded(const IrRanges *ranges, IrBlock block, double runs, GHashTable *varying,
                        MrRates most) {
    IR_EACH (statement, block) {
        GHashTable *inside = varying && !ir_depends(statement->value, varying) ? varying : NULL;
        const bool needs_count = statement->kind == IR_WHILE && !inside;
        const double trips = needs_count ? most_trips(ranges, block, statement, most)
                             : statement->kind == IR_FOR ? fmax(1, (double)ir_trip_count(statement))
                                                         : 1;
        if ((needs_count && runs * trips > MOST_TRIPS) ||
            !are_bounded(ranges, statement->body, runs * trips, inside, most) ||
            !are_bounded(ranges, statement->otherwise, runs, inside, most))
            return false;
    }
    return true;
}

bool ir_loops_are_bounded(const IrRanges *ranges, IrBody body, const GPtrArray *fields,
                          MrRates most) {
    /* A loop that prints or streams items may be meant to go on for ever. */
    if (!body.input || ir_contains(body.block, IR_PRINT))
        return are_bounded(ranges, body.block, 1, NULL, most);
    g_autoptr(GHashTable) varying = g_hash_table_new(NULL, NULL);
    g_hash_table_add(varying, (gpointer)body.input);
    FOR_EACH (IrVariable, field, fields)
        g_hash_table_add(varying, field);
    ir_spread_dependence(body.block, varying);
    return are_bounded(ranges, body.block, 1, varying, most);
}
