/* Explains why a run on demand cannot go on, by following each wait to its cause. */
#include "runtime/base/support.h"
#include "runtime/demand/demand.h"

#include <inttypes.h>
#include <stdlib.h>

/* Returns the node that it waits for, or -1. */
static int32_t explain_wait(const MrDemand *demand, int32_t id) {
    const MrProgram *program = demand->program;
    const MrNode *node = &program->nodes[id];
    const MrDynamic *dynamic = demand->nodes[id].dynamic;
    if (dynamic && dynamic->idle == MR_MOST_IDLE_FIRINGS) {
        mr_note("%s has fired %d times in a row without a pop or a push", node->path,
                MR_MOST_IDLE_FIRINGS);
        return -1;
    }
    for (int32_t port = 0; port < node->input_count; port++) {
        const int32_t channel = node->channels[port];
        const int32_t producer = program->channels[channel].flow.producer;
        const int64_t items = mr_divide_up(mr_needed_on(demand, channel, demand->fired[id] + 1) -
                                               demand->buffers[channel].available,
                                           program->channels[channel].width);
        if (items <= 0)
            continue;
        mr_note("%s waits for %" PRId64 " more item%s from %s", node->path, items,
                items == 1 ? "" : "s", program->nodes[producer].path);
        return producer;
    }
    int32_t sender = -1;
    if (mr_router_known_until(demand->router, id, &sender) > demand->fired[id])
        return -1;
    mr_note("%s waits for %s, which may still send it a message", node->path,
            program->nodes[sender].path);
    return sender;
}

void mr_report_stall(const MrDemand *demand) {
    const MrProgram *program = demand->program;
    int32_t id = program->node_count - 1;
    if (demand->overfull < 0) {
        mr_error("the program can make no further progress");
        while (id > 0 && demand->fired[id] >= demand->nodes[id].must)
            id--;
    } else {
        const MrFlow *flow = &program->channels[demand->overfull].flow;
        mr_error("more than the limit of %d values have piled up between %s and %s",
                 MR_FULLEST_CHANNEL, program->nodes[flow->producer].path,
                 program->nodes[flow->consumer].path);
        id = flow->consumer;
    }
    bool *seen = MR_NEW(bool, program->node_count);
    for (; id >= 0 && !seen[id]; id = explain_wait(demand, id))
        seen[id] = true;
    free(seen);
}
