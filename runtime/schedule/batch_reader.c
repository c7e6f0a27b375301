#include "runtime/schedule/batch_reader.h"

#include "runtime/base/support.h"
#include "runtime/launch/packing.h"
#include "runtime/workers/worker.h"

#include <stdlib.h>
#include <string.h>

/* Nothing is carried in from earlier iterations, so each node goes back far enough to fill the
 * windows of those after it. */
static void seek(MrPlanner *planner, int64_t iteration) {
    const MrProgram *program = planner->program;
    int64_t *restart = MR_NEW(int64_t, program->node_count);
    for (int32_t id = program->node_count - 1; id >= 0; id--) {
        const MrNode *node = &program->nodes[id];
        int64_t *fired = &planner->fired[id];
        *fired = mr_node_firings(node, iteration);
        for (int32_t port = 0; port < node->output_count; port++) {
            const MrFlow *flow = mr_output_of(program, node, port);
            const int64_t needed = mr_flow_consumed(flow, restart[flow->consumer]);
            if (!mr_is_fused_away(program, flow))
                *fired = mr_min(*fired, mr_flow_firings_to_produce(flow, needed + 1) - 1);
        }
        mr_find_restart(program, id, planner->fired, planner->limits, restart);
        if (node->kind == MR_READER)
            planner->files->list[id].position =
                mr_flow_produced(mr_output_of(program, node, 0), *fired) *
                (int64_t)sizeof(MrScalar);
        if (node->kind == MR_WRITER)
            planner->files->list[id].position =
                mr_flow_consumed(mr_input_of(program, node, 0), *fired) * (int64_t)sizeof(MrScalar);
    }
    for (int32_t id = 0; id < program->channel_count; id++) {
        const MrFlow *flow = &program->channels[id].flow;
        planner->spans[id].begin = mr_flow_produced(flow, planner->fired[flow->producer]);
    }
    planner->next_iteration = iteration;
    free(restart);
}

void mr_planner_start(MrPlanner *planner, int64_t iteration) {
    const MrProgram *program = planner->program;
    planner->complete = MR_UNLIMITED;
    planner->fired = MR_NEW(int64_t, program->node_count);
    planner->limits = MR_NEW(int64_t, program->node_count);

    planner->spans = MR_NEW(MrRange, program->channel_count);
    planner->is_fed = mr_find_fed(program);
    for (int32_t id = 0; id < program->node_count; id++)
        planner->limits[id] =
            program->nodes[id].repetitions ? MR_UNLIMITED : program->nodes[id].startup;
    if (iteration > 0)
        seek(planner, iteration);
}

void mr_planner_finish(MrPlanner *planner) {
    free(planner->fired);
    free(planner->limits);
    free(planner->spans);
    free(planner->is_fed);
}

void mr_planner_gather(MrPlanner *planner) {
    const int64_t first = planner->next_iteration;
    for (int32_t id = 0; id < planner->program->node_count; id++) {
        const MrNode *node = &planner->program->nodes[id];
        if (!planner->files->list[id].is_live || planner->limits[id] <= planner->fired[id])
            continue;
        const int64_t fired = planner->fired[id];
        const int64_t most = mr_node_firings(node, first + planner->batch_size) - fired;
        const int64_t count =
            mr_file_gather(&planner->files->list[id],
                           mr_min(most, mr_node_firings(node, first + 1) - fired), most);
        if (count < most)
            planner->batch_size = mr_iteration_of(node, fired + count) - first;
    }
    /* What a live input has gathered is still to be run. */
    if (planner->files->is_stopping && planner->iteration_limit - first > planner->batch_size)
        planner->iteration_limit = first + planner->batch_size;
}

void mr_planner_lay_out(MrPlanner *planner, MrBatch *batch) {
    const MrProgram *program = planner->program;
    batch->first = planner->next_iteration;
    batch->last = planner->next_iteration +=
        mr_min(planner->batch_size, planner->iteration_limit - batch->first);
    batch->is_last = batch->last == planner->iteration_limit;
    for (int32_t id = 0; id < program->node_count; id++) {
        batch->from[id] = planner->fired[id];
        batch->to[id] =
            mr_min(mr_node_firings(&program->nodes[id], batch->last), planner->limits[id]);
    }
    for (int32_t id = 0; id < program->channel_count; id++) {
        const MrFlow *flow = &program->channels[id].flow;
        planner->spans[id].end = mr_is_fused_away(program, flow)
                                     ? -1
                                     : mr_flow_produced(flow, batch->to[flow->producer]);
    }
    mr_choose_packing(batch, planner->files);
    mr_batch_lay_out(batch, program, planner->spans);
}

static void read_input(MrPlanner *planner, MrBatch *batch, int32_t id) {
    const MrNode *node = &planner->program->nodes[id];
    const MrFlow *flow = mr_output_of(planner->program, node, 0);
    const int64_t wanted = batch->to[id] - batch->from[id];
    const int32_t channel = node->channels[0];
    const int64_t start = mr_flow_produced(flow, batch->from[id]);
    MrFile *file = &planner->files->list[id];
    file->is_mapped = file->is_mappable && batch->worker->page;
    MrUndecoded undecoded = {.samples = mr_packed_samples(batch, channel)};
    const int64_t count =
        mr_file_read_undecoded(file, mr_view_at(batch->views[channel], start), wanted,
                               batch->packed[channel].file ? &undecoded : NULL);
    batch->packed[channel].positions =
        (MrRange){start + undecoded.first, start + undecoded.first + undecoded.count};
    if (count == wanted)
        return;
    planner->limits[id] = batch->to[id] = batch->from[id] + count;
    planner->complete = mr_min(planner->complete, mr_iteration_of(node, planner->limits[id]));
    mr_limit_by_inputs(planner->program, planner->limits);
}

/* Past the last complete iteration, what no reader feeds fires only as far as something that a
 * reader does feed needs it. */
static void hold_back_sources(const MrPlanner *planner, MrBatch *batch) {
    const MrProgram *program = planner->program;
    int64_t *needed = MR_NEW(int64_t, program->node_count);
    for (int32_t id = 0; id < program->node_count; id++) {
        const int64_t scheduled =
            planner->complete < 0 ? 0 : mr_node_firings(&program->nodes[id], planner->complete);
        needed[id] = planner->is_fed[id]
                         ? batch->to[id]
                         : mr_min(batch->to[id], mr_max(batch->from[id], scheduled));
    }
    for (bool raised = true; raised;) {
        raised = false;
        for (int32_t id = program->channel_count - 1; id >= 0; id--) {
            const MrFlow *flow = &program->channels[id].flow;
            const int64_t firings = mr_min(
                batch->to[flow->producer],
                mr_flow_firings_to_produce(flow, mr_flow_needed(flow, needed[flow->consumer])));
            raised |= firings > needed[flow->producer];
            needed[flow->producer] = mr_max(needed[flow->producer], firings);
        }
    }
    /* A feedback loop without input is a source too, and its joiner stands for it. */
    for (int32_t id = 0; id < program->node_count; id++) {
        bool is_source = !planner->is_fed[id];
        for (int32_t port = 0; port < program->nodes[id].input_count; port++) {
            const MrFlow *flow = mr_input_of(program, &program->nodes[id], port);
            is_source &= flow->steady.pop == 0 || flow->producer > id;
        }
        if (is_source)
            batch->to[id] = needed[id];
    }
    free(needed);
    mr_limit_by_inputs(program, batch->to);
}

static bool is_drained(const MrPlanner *planner, const MrBatch *batch) {
    for (int32_t id = 0; id < planner->program->node_count; id++) {
        const MrNode *node = &planner->program->nodes[id];
        const bool matters =
            planner->limits[id] != MR_UNLIMITED || node->kind == MR_WRITER || node->prints;
        if (planner->is_fed[id] && matters && batch->to[id] < planner->limits[id])
            return false;
    }
    return true;
}

static void find_history(MrPlanner *planner, MrBatch *batch) {
    const MrProgram *program = planner->program;
    int64_t *restart = planner->fired;
    for (int32_t id = program->node_count - 1; id >= 0; id--)
        mr_find_restart(program, id, batch->to, planner->limits, restart);
    for (int32_t id = 0; id < program->channel_count; id++) {
        const MrFlow *flow = &program->channels[id].flow;
        const bool is_finished = restart[flow->consumer] >= planner->limits[flow->consumer];
        planner->spans[id].begin = batch->keep[id] =
            is_finished ? mr_flow_produced(flow, batch->to[flow->producer])
                        : mr_flow_consumed(flow, restart[flow->consumer]);
    }
    memcpy(planner->fired, batch->to, sizeof *batch->to * program->node_count);
}

void mr_planner_fill(MrPlanner *planner, MrBatch *batch) {
    const MrProgram *program = planner->program;
    for (int32_t id = 0; id < program->node_count; id++)
        if (program->nodes[id].kind == MR_READER)
            read_input(planner, batch, id);
    if (planner->complete != MR_UNLIMITED) {
        mr_limit_by_inputs(program, batch->to);
        hold_back_sources(planner, batch);
        batch->is_last |= is_drained(planner, batch);
    }
    find_history(planner, batch);
}
