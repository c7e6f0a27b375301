#include "runtime/io/ratio.h"

#include "runtime/base/support.h"

#include <stdlib.h>

/* Where the iterations of one end's part are known, and not the other's, this finds those. */
static bool cross(const MrProgram *program, const MrChannel *channel, double *iterations) {
    const MrFlow *flow = &channel->flow;
    const MrNode *producer = &program->nodes[flow->producer];
    const MrNode *consumer = &program->nodes[flow->consumer];
    const double pushed = (double)producer->repetitions *
                          (flow->pushes_vary ? channel->average_push : flow->steady.push);
    const double popped =
        (double)consumer->repetitions * (flow->pops_vary ? channel->average_pop : flow->steady.pop);
    double *before = &iterations[producer->part];
    double *after = &iterations[consumer->part];
    if (!(pushed > 0 && popped > 0) || (*before > 0) == (*after > 0))
        return false;
    if (*before > 0)
        *after = *before * pushed / popped;
    else
        *before = *after * popped / pushed;
    return *before > 0 && *after > 0;
}

double mr_ratio_of_firings(const MrProgram *program, const MrNode *from, const MrNode *to) {
    double *iterations = MR_NEW(double, mr_max(1, program->part_count));
    iterations[from->part] = 1;
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (int32_t id = 0; id < program->channel_count; id++)
            has_grown |= cross(program, &program->channels[id], iterations);
    }
    const double firings = iterations[to->part] * (double)to->repetitions;
    free(iterations);
    return from->repetitions ? firings / (double)from->repetitions : 0;
}
