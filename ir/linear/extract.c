/* Finds the filters that are linear, and their weights. */
#include "ir/linear/linear.h"
#include "ir/linear/terms.h"

/* In the walker's steps. A long window has a further budget for each scalar that firings share. */
enum { FILTER_BUDGET = 4000000, GRAPH_BUDGET = 60000000, WINDOW_BUDGET = 64 };

/* A filter that pushes many numbers is worth its weights only if it interpolates, popping one real
 * or complex number, since a later decimator may then drop most of them. */
enum { MOST_POPPED_BY_INTERPOLATOR = 2, MOST_INTERPOLATED = 2048 };

static const IrLinear *find_form(Arena *arena, const IrFilter *filter, IrType type,
                                 int64_t *budget) {
    const MrRates rates = filter->phases[MR_WORK].rates;
    const IrBody body = filter->code->bodies[MR_WORK];
    const bool interpolates = rates.pop <= MOST_POPPED_BY_INTERPOLATOR * ir_words(type);
    if (filter->code->state_length || filter->is_streamed || filter->needs_stack ||
        filter->may_fault || !rates.pop || !rates.push ||
        rates.push > (interpolates ? MOST_INTERPOLATED : IR_MOST_ROWS) * ir_words(type))
        return NULL;
    g_autoptr(Arena) scratch = arena_new();
    const IrProgram program = ir_prepare(scratch, body, rates, 0);
    return ir_sum_outputs(arena, &program, type, budget);
}

static bool carries_doubles(const GPtrArray *channels) {
    return channels->len &&
           ir_item_number_type(((const IrChannel *)channels->pdata[0])->item) == IR_DOUBLE;
}

void ir_find_linear(Arena *arena, const IrGraph *graph) {
    int64_t left = GRAPH_BUDGET;
    FOR_EACH (const IrNode, node, graph->nodes) {
        IrFilter *filter = node->filter;
        const IrRemoval *removal = filter ? filter->removal : NULL;
        if (!filter || node->is_twin || left <= 0 ||
            carries_doubles(node->inputs) != carries_doubles(node->outputs))
            continue;
        const IrType type = carries_doubles(node->inputs) ? IR_DOUBLE : IR_FLOAT;
        const IrFilter *runs = removal ? removal->stateless : filter;
        const MrRates rates = runs->phases[MR_WORK].rates;
        const int64_t shared = MIN(left, FILTER_BUDGET);
        int64_t budget = shared + (int64_t)WINDOW_BUDGET * MAX(0, rates.peek - rates.pop);
        filter->linear = find_form(arena, runs, type, &budget);
        left -= MAX(0, shared - budget);
        if (removal && filter->linear)
            ((IrLinear *)filter->linear)->reads_at = -removal->behind / ir_words(type);
    }
}
