/* Which linear filters the host fires by convolution (see runtime/convolve/convolver.h), and which
 * of those no kernel would run as fast. */
#include "ir/linear/convolution.h"
#include "ir/linear/exactness.h"
#include "ir/linear/guard.h"
#include "ir/linear/sums.h"
#include "mapper/regions/regions.h"

enum {
    /* Multiply-adds for each number that a filter pops or pushes. A kernel does as many as the
     * second in the time that a convolver takes. */
    FEWEST_CONVOLVED = 1024,
    MOST_SUMMED = 256,
    SHORTEST_BLOCK = 16, /* of a convolver, which the weights must cover without a gap */
};

static double sums_for_each_number(const IrLinear *form) {
    return ir_linear_cost(form) / (form->rates.pop + form->rates.push);
}

/* A convolver cannot take turns with code that keeps the filter's state, as a folded loop does. */
bool mapper_suits_a_convolver(const IrNode *node) {
    const IrLinear *form = node->filter->linear;
    const IrRemoval *removal = node->filter->removal;
    return form && (!removal || (removal->starts_silent && !node->in_loop)) &&
           sums_for_each_number(form) >= FEWEST_CONVOLVED && ir_can_replace_source(form) &&
           ir_guard_run_length(form, form->rates.pop) >= SHORTEST_BLOCK;
}

/* The share of a filter's products that are left once it is combined with this neighbour, which may
 * insert zeros before it or drop its outputs. */
static double share_left(const IrNode *neighbour, bool comes_first) {
    const IrLinear *form = neighbour->filter ? neighbour->filter->linear : NULL;
    return form ? MIN(1, ir_linear_cost(form) / (comes_first ? form->rates.push : form->rates.pop))
                : 1;
}

bool mapper_is_too_long(const IrNode *node) {
    const IrLinear *form = node->filter->linear;
    const IrPlanes planes = ir_find_planes(form);
    /* An FFT is efficient while at least half of its points give outputs. */
    for (int32_t points = IR_FEWEST_POINTS; points <= IR_MOST_POINTS; points *= 2)
        if (2 * ir_plan_convolution(planes, points).block >= points * planes.pairing)
            return false;
    const IrChannel *input = node->inputs->pdata[0];
    const IrChannel *output = node->outputs->pdata[0];
    return (int64_t)form->rates.push * form->rates.peek > IR_MOST_WEIGHTS ||
           sums_for_each_number(form) * share_left(input->producer, true) *
                   share_left(output->consumer, false) >
               MOST_SUMMED;
}
