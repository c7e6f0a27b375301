/* A sequential region: each node in turn fires as often as it can, and feedback loops go round. */
#include "runtime/firing.h"
#include "runtime/stage.h"

#include <string.h>

/* Fires one iteration at a time, noting where each one's text ends, so that the prints of several
 * filters can be merged in order. */
static int64_t fire_printing(const MrProgram *program, MrBatch *batch, int32_t id, int64_t from,
                             int64_t to, MrFiring *firing) {
    const MrNode *node = &program->nodes[id];
    MrPrinted *printed = &batch->printed[id];
    firing->printed = printed->stream;
    while (from < to) {
        const int64_t iteration = mr_iteration_of(node, from);
        const int64_t end = mr_least(to, mr_node_firings(node, iteration + 1));
        from = mr_fire(program, node, batch->views, from, end, firing);
        printed->ends[mr_most(0, iteration + 1 - batch->first)] = ftell(printed->stream);
        if (from < end)
            break;
    }
    return from;
}

static int64_t firings_possible(const MrStage *stage, const MrBatch *batch, int32_t id,
                                const int64_t *fired, int64_t iterations) {
    const MrNode *node = &stage->program->nodes[id];
    int64_t possible = mr_least(batch->to[id], mr_node_firings(node, iterations));
    for (int32_t port = 0; port < node->input_count; port++) {
        const MrFlow *flow = mr_input_of(stage->program, node, port);
        if (stage->program->nodes[flow->producer].region == stage->region)
            possible = mr_least(possible, mr_flow_firings_allowed(flow, fired[flow->producer]));
    }
    return possible;
}

/* The node to go on with after this one has fired: the next, or the start of the loop it closes. */
static int32_t next_place(const MrStage *stage, int32_t place) {
    const int32_t id = stage->nodes[place];
    const MrNode *node = &stage->program->nodes[id];
    for (int32_t port = 0; port < node->output_count; port++) {
        const int32_t consumer = mr_output_of(stage->program, node, port)->consumer;
        if (consumer > id)
            continue;
        while (place > 0 && stage->nodes[place] > consumer)
            place--;
        return place;
    }
    return place + 1;
}

/* Goes on to the end of so many iterations of the run. */
static void run_until(MrStage *stage, MrBatch *batch, int64_t *fired, int64_t iterations) {
    const MrProgram *program = stage->program;
    MrFiring firing = {.services = stage->services};
    for (int32_t place = 0; place < stage->node_count;) {
        const int32_t id = stage->nodes[place];
        const MrNode *node = &program->nodes[id];
        const int64_t possible = firings_possible(stage, batch, id, fired, iterations);
        if (possible <= fired[id]) {
            place++;
            continue;
        }
        firing.state = stage->states[id];
        fired[id] = node->prints
                        ? fire_printing(program, batch, id, fired[id], possible, &firing)
                        : mr_fire(program, node, batch->views, fired[id], possible, &firing);
        if (fired[id] < possible)
            mr_batch_fault(batch, program, id, fired[id], firing.fault);
        place = next_place(stage, place);
    }
}

void mr_run_sequential(MrStage *stage, MrBatch *batch) {
    const MrProgram *program = stage->program;
    int64_t *fired = stage->low;
    bool takes_turns = false;
    for (int32_t place = 0; place < stage->node_count; place++) {
        const int32_t id = stage->nodes[place];
        fired[id] = batch->from[id];
        takes_turns |= program->nodes[id].is_ordered;
        if (!program->nodes[id].prints)
            continue;
        rewind(batch->printed[id].stream);
        memset(batch->printed[id].ends, 0, sizeof(int64_t) * (batch->last - batch->first + 1));
    }
    for (int64_t iterations = takes_turns ? batch->first : batch->last; iterations <= batch->last;
         iterations++)
        run_until(stage, batch, fired, iterations);
}
