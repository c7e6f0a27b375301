/* A loop that accumulates waits on its own last result. Running several firings through it at once
 * fills that wait, and firings with overlapping windows then share their loads. */
#include "mapper/plan/jamming.h"
#include "mapper/profile/prices.h"

#include "ir/analysis/dependence.h"
#include "ir/code/walk.h"

enum {
    LONG_FIRING = 32, /* trips in all, beyond which a processor no longer overlaps firings itself */
    BUSY_TRIP = 12,   /* operations that a processor does while one addition completes */
    LARGEST_JAMMED = 1600, /* nodes */
    LARGEST_ARRAYS = 1024, /* slots */
};

typedef struct {
    IrVisitor visitor;
    GHashTable *dependent;
    int accumulators; /* the most in one innermost loop; a double counts as two */
    bool has_while;
    int64_t operations, trips; /* the heaviest such loop has so many in each of so many trips */
} Survey;

typedef struct {
    IrVisitor visitor;
    int64_t operations;
} Counter;

static void count_operation(IrVisitor *visitor, const IrExpression *expression) {
    if (ir_is_floating(expression->type) && !expression->fused)
        ((Counter *)visitor)->operations += ir_operation_cost(expression->operation);
}

static void weigh_loop(Survey *survey, const IrStatement *loop) {
    Counter counter = {.visitor.expression = count_operation};
    ir_visit_block(&counter.visitor, loop->body);
    const int64_t trips =
        loop->kind == IR_FOR && ir_trip_count(loop) >= 0 ? ir_trip_count(loop) : LONG_FIRING;
    if (counter.operations * trips > survey->operations * survey->trips) {
        survey->operations = counter.operations;
        survey->trips = trips;
    }
}

static void survey_loop(IrVisitor *visitor, const IrStatement *loop) {
    Survey *survey = (Survey *)visitor;
    if ((loop->kind != IR_FOR && loop->kind != IR_WHILE) ||
        ir_summarise(loop->body).kinds & (1U << IR_FOR | 1U << IR_WHILE))
        return;
    g_autoptr(GHashTable) carried = g_hash_table_new(NULL, NULL);
    IR_EACH (statement, loop->body) {
        const IrVariable *variable = statement->variable;
        if (statement->kind == IR_ASSIGN && !variable->is_array && ir_is_floating(variable->type) &&
            g_hash_table_contains(survey->dependent, variable))
            g_hash_table_add(carried, (gpointer)variable);
    }
    IR_EACH (statement, loop->body)
        if (statement->kind == IR_DECLARE)
            g_hash_table_remove(carried, statement->variable);
    if (g_hash_table_size(carried) == 0)
        return;
    int words = 0;
    IR_EACH_IN_SET (variable, carried)
        words += ir_words(variable->type);
    survey->accumulators = MAX(survey->accumulators, words);
    survey->has_while |= loop->kind == IR_WHILE;
    weigh_loop(survey, loop);
}

Jamming mapper_jamming(const IrFilter *filter, const Knobs *knobs) {
    const IrBody body = filter->code->bodies[MR_WORK];
    g_autoptr(GHashTable) dependent = g_hash_table_new(NULL, NULL);
    g_hash_table_add(dependent, (gpointer)body.input);
    ir_spread_dependence(body.block, dependent);
    Survey survey = {{.statement = survey_loop}, .dependent = dependent};
    ir_visit_block(&survey.visitor, body.block);

    const int64_t nodes = ir_summarise(body.block).nodes;
    const MrRates rates = filter->phases[MR_WORK].rates;
    /* Once a trip keeps the processor busy, more firings only take registers, unless they share
     * loads. */
    const bool stops_when_busy = rates.peek < 2 * rates.pop && !knobs_has(knobs, KNOB_JAM);
    int32_t factor = 1;
    while (survey.accumulators &&
           !(stops_when_busy && factor > 1 && factor * survey.operations >= BUSY_TRIP) &&
           2 * factor * survey.accumulators <= knobs_get(knobs, KNOB_JAM, PRICE_CHAINS) &&
           nodes * factor * 2 <= LARGEST_JAMMED &&
           filter->local_scalars * factor * 2 <= LARGEST_ARRAYS)
        factor *= 2;
    const bool is_long = survey.has_while || filter->work.counts[IR_WORK_TRIP] >= LONG_FIRING;
    return (Jamming){factor, is_long || rates.peek > rates.pop};
}
