/* A batch should stay in cache, yet be long enough to pay for its launches. */
#include "runtime/run.h"
#include "runtime/support.h"

#include <inttypes.h>

enum {
    HOST_SCALARS = 64 << 10,
    DEVICE_SCALARS = 256 << 10, /* for each unit, up to a few */
    MOST_SCALARS = 8 << 20,     /* unless one iteration alone has more */
    ADDRESSABLE = 1 << 27,      /* leaves room for margins in the 32-bit offsets of kernels */
    LONGEST_NANOSECONDS = 50000000,
};

int64_t mr_choose_batch_size(const MrRun *run) {
    const MrProgram *program = run->program;
    int64_t scalars = 1;
    int64_t history = 0;
    int64_t busiest = 1;
    for (int32_t id = 0; id < program->channel_count; id++) {
        const MrFlow *flow = &program->channels[id].flow;
        const MrNode *producer = &program->nodes[flow->producer];
        busiest = mr_most(busiest, producer->repetitions * flow->steady.push);
        scalars += mr_is_fused_away(program, flow) ? 0 : producer->repetitions * flow->steady.push;
        history =
            mr_most(history, (mr_flow_produced(flow, producer->startup) -
                              mr_flow_consumed(flow, program->nodes[flow->consumer].startup)) /
                                 mr_most(1, producer->repetitions * flow->steady.push));
    }
    for (int32_t id = 0; id < program->node_count; id++)
        scalars += program->nodes[id].prints * (4 * program->nodes[id].repetitions + 2);
    int64_t filling = 1;
    int64_t amortising = history;
    for (const MrStage *stage = run->stages; stage < run->stages + program->region_count; stage++) {
        scalars += mr_launcher_scratch_rate(&stage->launcher);
        filling = mr_most(filling, mr_launcher_least_batch(&stage->launcher, false));
        amortising = mr_most(amortising, mr_launcher_least_batch(&stage->launcher, true));
    }
    const int64_t largest = mr_most(1, ADDRESSABLE / mr_most(scalars, busiest));
    const int64_t limit = mr_most(1, run->options->iterations);
    if (run->options->batch) {
        const int64_t size = mr_least(run->options->batch, limit);
        return size <= largest
                   ? size
                   : mr_error("--batch can be at most %" PRId64 " for this program", largest);
    }
    const int64_t cached =
        (run->device ? DEVICE_SCALARS * mr_least(mr_device_units(run->device), 8) : HOST_SCALARS) /
        scalars;
    const double prompt =
        LONGEST_NANOSECONDS /
        fmax(1e-3, (run->device ? run->device->plan : program->plans)->nanoseconds);
    const int64_t wanted =
        mr_divide_up(mr_most(mr_most(1, mr_least(cached, (int64_t)prompt)), amortising), filling) *
        filling;
    return mr_most(1, mr_least(mr_least(wanted, MOST_SCALARS / scalars), mr_least(largest, limit)));
}
