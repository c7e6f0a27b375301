#include "runtime/batch.h"

#include "runtime/support.h"

#include <stdlib.h>

void mr_batch_create(MrBatch *batch, const MrProgram *program, int64_t iterations) {
    *batch = (MrBatch){.from = MR_NEW(int64_t, program->node_count),
                       .to = MR_NEW(int64_t, program->node_count),
                       .views = MR_NEW(MrView, program->channel_count),
                       .keep = MR_NEW(int64_t, program->channel_count),
                       .printed = MR_NEW(MrPrinted, program->node_count)};
    for (int32_t id = 0; id < program->node_count; id++) {
        MrPrinted *printed = &batch->printed[id];
        if (!program->nodes[id].prints)
            continue;
        printed->stream = open_memstream(&printed->text, &printed->size);
        printed->ends = MR_NEW(int64_t, iterations + 1);
    }
}

void mr_batch_destroy(MrBatch *batch, const MrProgram *program) {
    for (int32_t id = 0; id < program->node_count; id++) {
        if (batch->printed[id].stream)
            fclose(batch->printed[id].stream);
        free(batch->printed[id].text);
        free(batch->printed[id].ends);
    }
    free(batch->from);
    free(batch->to);
    free(batch->views);
    free(batch->keep);
    free(batch->memory);
    free(batch->printed);
}

int64_t mr_iteration_of(const MrNode *node, int64_t firing) {
    return firing < node->startup ? -1 : (firing - node->startup) / mr_most(node->repetitions, 1);
}

void mr_limit_by_inputs(const MrProgram *program, int64_t *firings) {
    /* Only a feedback loop takes more than one pass, and one more to see that nothing changes. */
    for (bool lowered = true; lowered;) {
        lowered = false;
        for (int32_t id = 0; id < program->node_count; id++) {
            const MrNode *node = &program->nodes[id];
            for (int32_t port = 0; port < node->input_count; port++) {
                const MrFlow *flow = mr_input_of(program, node, port);
                const int64_t allowed = mr_flow_firings_allowed(flow, firings[flow->producer]);
                lowered |= allowed < firings[id];
                firings[id] = mr_least(firings[id], allowed);
            }
        }
    }
}

int64_t mr_first_producing(const MrFlow *flow, int64_t firing) {
    return mr_flow_firings_to_produce(flow, mr_flow_consumed(flow, firing) + 1) - 1;
}

void mr_batch_fault(MrBatch *batch, const MrProgram *program, int32_t node, int64_t firing,
                    MrFault fault) {
    const int64_t iteration = mr_iteration_of(&program->nodes[node], firing);
    if (!batch->fault.site || iteration < batch->faulty_iteration ||
        (iteration == batch->faulty_iteration && node < batch->faulty_node)) {
        batch->fault = fault;
        batch->faulty_node = node;
        batch->faulty_iteration = iteration;
    }
    batch->is_last = true;
    batch->to[node] = firing;
    for (int32_t id = 0; id < program->node_count; id++)
        batch->to[id] =
            mr_most(batch->from[id],
                    mr_least(batch->to[id], mr_node_firings(&program->nodes[id], iteration + 1)));
    mr_limit_by_inputs(program, batch->to);
}
