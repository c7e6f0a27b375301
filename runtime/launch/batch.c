#include "runtime/launch/batch.h"

#include "runtime/base/support.h"
#include "runtime/device/batch_memory.h"
#include "runtime/launch/packing.h"
#include "runtime/workers/worker.h"

#include <stdlib.h>

enum { ALIGNMENT = 32 }; /* scalars: what OpenCL devices ask of a buffer */

void mr_batch_create(MrBatch *batch, const MrProgram *program, MrWorker *worker) {
    *batch = (MrBatch){.from = MR_NEW(int64_t, program->node_count),
                       .to = MR_NEW(int64_t, program->node_count),
                       .views = MR_NEW(MrView, program->channel_count),
                       .packed = MR_NEW(MrPacked, program->channel_count),
                       .keep = MR_NEW(int64_t, program->channel_count),
                       .worker = worker,
                       .printed = MR_NEW(MrPrinted, program->node_count)};
    for (int32_t id = 0; id < program->node_count; id++) {
        MrPrinted *printed = &batch->printed[id];
        if (!program->nodes[id].prints || program->part_count)
            continue;
        printed->stream = mr_open_printed(&printed->text, &printed->size);
        printed->ends = MR_NEW(int64_t, worker->longest + 1);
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
    free(batch->packed);
    free(batch->keep);
    mr_batch_memory_destroy(batch->memory);
    free(batch->printed);
}

/* Returns the scalars that the views take. The first new scalar of each is aligned, so that vector
 * stores do not straddle cache lines. */
static int64_t place_views(MrBatch *batch, const MrProgram *program, const MrRange *spans,
                           MrScalar *items) {
    const int64_t *margins = batch->worker->margins;
    int64_t length = batch->worker->header_length;
    for (int32_t id = 0; id < program->channel_count; id++) {
        const MrFlow *flow = &program->channels[id].flow;
        const MrRange span = spans[id];
        if (span.end < 0)
            continue;
        const int64_t history =
            program->part_count ? 0
                                : mr_flow_produced(flow, batch->from[flow->producer]) - span.begin;
        length = mr_divide_up(length + margins[id] + history, ALIGNMENT) * ALIGNMENT - history;
        /* For mapping, a reader's view lies in its page as its file does. */
        const int64_t page =
            program->nodes[flow->producer].kind == MR_READER ? batch->worker->page : 0;
        const int64_t shift = page ? ((span.begin - length) % page + page) % page : 0;
        if (items)
            batch->views[id] = (MrView){items + length + shift, span.begin};
        length += page + span.end - span.begin + margins[id];
        batch->packed[id].offset = length;
        length += mr_packed_length(&batch->packed[id], span.end - span.begin);
    }
    return length;
}

void mr_batch_lay_out(MrBatch *batch, const MrProgram *program, const MrRange *spans) {
    batch->length = place_views(batch, program, spans, NULL);
    batch->length = mr_divide_up(batch->length, ALIGNMENT) * ALIGNMENT;
    if (!batch->memory || batch->length > batch->memory->capacity) {
        mr_batch_memory_destroy(batch->memory);
        batch->memory = mr_batch_memory_create(
            batch->worker->device, batch->length + batch->length / 8 + 1, batch->worker->page > 0);
        batch->items = batch->memory->items;
    }
    place_views(batch, program, spans, batch->items);
}

bool *mr_find_fed(const MrProgram *program) {
    bool *is_fed = MR_NEW(bool, program->node_count);
    for (int32_t id = 0; id < program->node_count; id++)
        is_fed[id] = program->nodes[id].kind == MR_READER;
    for (bool spread = true; spread;) {
        spread = false;
        for (int32_t id = 0; id < program->node_count; id++) {
            for (int32_t port = 0; port < program->nodes[id].input_count && !is_fed[id]; port++) {
                const MrFlow *flow = mr_input_of(program, &program->nodes[id], port);
                is_fed[id] = is_fed[flow->producer] && mr_flow_carries(flow);
                spread |= is_fed[id];
            }
        }
    }
    return is_fed;
}

int64_t mr_iteration_of(const MrNode *node, int64_t firing) {
    return firing < node->startup ? -1 : (firing - node->startup) / mr_max(node->repetitions, 1);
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
                firings[id] = mr_min(firings[id], allowed);
            }
        }
    }
}

void mr_find_restart(const MrProgram *program, int32_t id, const int64_t *fired,
                     const int64_t *ends, int64_t *restart) {
    restart[id] = fired[id];
    for (int32_t port = 0; port < program->nodes[id].output_count; port++) {
        const MrFlow *flow = mr_output_of(program, &program->nodes[id], port);
        if (mr_is_fused_away(program, flow) && restart[flow->consumer] < ends[flow->consumer])
            restart[id] =
                mr_min(restart[id], mr_flow_firings_to_produce(
                                        flow, mr_flow_consumed(flow, restart[flow->consumer]) + 1) -
                                        1);
    }
    const MrRestart rules = program->nodes[id].restart;
    restart[id] = restart[id] - rules.memory < rules.settle ? 0 : restart[id] - rules.memory;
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
            mr_max(batch->from[id],
                   mr_min(batch->to[id], mr_node_firings(&program->nodes[id], iteration + 1)));
    mr_limit_by_inputs(program, batch->to);
}
