/* Finds the filters that are linear, and their weights. */
#include "ir/linear/linear.h"
#include "ir/linear/terms.h"

enum { FILTER_BUDGET = 4000000, GRAPH_BUDGET = 60000000 };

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
    const IrLinear *form = ir_sum_outputs(scratch, &program, type, budget);
    return form ? ir_expand_linear(arena, form, 1, 0) : NULL;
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
        if (!filter || left <= 0 || carries_doubles(node->inputs) != carries_doubles(node->outputs))
            continue;
        const IrType type = carries_doubles(node->inputs) ? IR_DOUBLE : IR_FLOAT;
        int64_t budget = MIN(left, FILTER_BUDGET);
        left -= budget;
        filter->linear = find_form(arena, removal ? removal->stateless : filter, type, &budget);
        left += budget;
        if (removal && filter->linear)
            ((IrLinear *)filter->linear)->reads_at = -removal->behind / ir_words(type);
    }
}
