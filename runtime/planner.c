#include "runtime/planner.h"

#include "runtime/support.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 32 }; /* scalars: what OpenCL devices ask of a buffer */

static bool carries(const MrFlow *flow) {
    return flow->steady.peek > 0 || flow->first.peek > 0;
}

void mr_planner_start(MrPlanner *planner) {
    const MrProgram *program = planner->program;
    planner->complete = MR_UNLIMITED;
    planner->fired = MR_NEW(int64_t, program->node_count);
    planner->limits = MR_NEW(int64_t, program->node_count);
    planner->begins = MR_NEW(int64_t, program->channel_count);
    planner->is_fed = MR_NEW(bool, program->node_count);
    for (int32_t id = 0; id < program->node_count; id++) {
        planner->limits[id] =
            program->nodes[id].repetitions ? MR_UNLIMITED : program->nodes[id].startup;
        planner->is_fed[id] = program->nodes[id].kind == MR_READER;
    }
    for (bool spread = true; spread;) {
        spread = false;
        for (int32_t id = 0; id < program->channel_count; id++) {
            const MrFlow *flow = &program->channels[id].flow;
            if (planner->is_fed[flow->producer] && !planner->is_fed[flow->consumer] &&
                carries(flow))
                planner->is_fed[flow->consumer] = spread = true;
        }
    }
}

void mr_planner_finish(MrPlanner *planner) {
    free(planner->fired);
    free(planner->limits);
    free(planner->begins);
    free(planner->is_fed);
}

/* Gives the views their places, and returns the scalars that they take. The first new scalar of
 * each is aligned, so that vector stores do not straddle cache lines. */
static int64_t place_views(const MrPlanner *planner, MrBatch *batch, MrScalar *items) {
    const MrProgram *program = planner->program;
    int64_t length = planner->header_length;
    for (int32_t id = 0; id < program->channel_count; id++) {
        const MrFlow *flow = &program->channels[id].flow;
        if (mr_is_fused_away(program, flow))
            continue;
        const int64_t begin = planner->begins[id];
        const int64_t history = mr_flow_produced(flow, batch->from[flow->producer]) - begin;
        length =
            mr_divide_up(length + planner->margins[id] + history, ALIGNMENT) * ALIGNMENT - history;
        if (items)
            batch->views[id] = (MrView){items + length, begin};
        length += mr_flow_produced(flow, batch->to[flow->producer]) - begin + planner->margins[id];
    }
    return length;
}

static MrScalar *aligned(MrScalar *memory) {
    const uintptr_t bytes = ALIGNMENT * sizeof(MrScalar);
    return memory + (bytes - (uintptr_t)memory % bytes) % bytes / sizeof(MrScalar);
}

void mr_planner_lay_out(MrPlanner *planner, MrBatch *batch) {
    const MrProgram *program = planner->program;
    batch->first = planner->next_iteration;
    batch->last = planner->next_iteration +=
        mr_least(planner->batch_size, planner->iteration_limit - batch->first);
    batch->is_last = batch->last == planner->iteration_limit;
    for (int32_t id = 0; id < program->node_count; id++) {
        batch->from[id] = planner->fired[id];
        batch->to[id] =
            mr_least(mr_node_firings(&program->nodes[id], batch->last), planner->limits[id]);
    }
    batch->length = place_views(planner, batch, NULL);
    if (batch->length >= batch->capacity) {
        free(batch->memory);
        batch->capacity = batch->length + batch->length / 8 + 1;
        batch->memory = MR_NEW(MrScalar, batch->capacity + ALIGNMENT);
        batch->items = aligned(batch->memory);
    }
    place_views(planner, batch, batch->items);
}

static void read_input(MrPlanner *planner, MrBatch *batch, int32_t id) {
    const MrNode *node = &planner->program->nodes[id];
    const MrFile *file = &planner->files->list[id];
    const MrFlow *flow = mr_output_of(planner->program, node, 0);
    const int64_t item_bytes = flow->steady.push * (int64_t)sizeof(MrScalar);
    const int64_t wanted = (batch->to[id] - batch->from[id]) * item_bytes;
    const int64_t bytes = mr_file_read(
        file, mr_view_at(batch->views[node->channels[0]], mr_flow_produced(flow, batch->from[id])),
        wanted);
    if (bytes < 0)
        batch->is_lost = batch->is_last = true;
    if (bytes < 0 || bytes == wanted)
        return;
    if (bytes % item_bytes)
        mr_warning("%s ends with %" PRId64 " bytes that are short of an item; they are ignored",
                   mr_file_name(file), bytes % item_bytes);
    planner->limits[id] = batch->to[id] = batch->from[id] + bytes / item_bytes;
    planner->complete = mr_least(planner->complete, mr_iteration_of(node, planner->limits[id]));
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
                         : mr_least(batch->to[id], mr_most(batch->from[id], scheduled));
    }
    for (bool raised = true; raised;) {
        raised = false;
        for (int32_t id = program->channel_count - 1; id >= 0; id--) {
            const MrFlow *flow = &program->channels[id].flow;
            const int64_t firings = mr_least(
                batch->to[flow->producer],
                mr_flow_firings_to_produce(flow, mr_flow_needed(flow, needed[flow->consumer])));
            raised |= firings > needed[flow->producer];
            needed[flow->producer] = mr_most(needed[flow->producer], firings);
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

/* A parallel region keeps nothing inside, so it will fire some nodes again to refill its windows.
 */
static void find_history(MrPlanner *planner, MrBatch *batch) {
    const MrProgram *program = planner->program;
    int64_t *restart = planner->fired;
    for (int32_t id = program->node_count - 1; id >= 0; id--) {
        restart[id] = batch->to[id];
        for (int32_t port = 0; port < program->nodes[id].output_count; port++) {
            const MrFlow *flow = mr_output_of(program, &program->nodes[id], port);
            if (mr_is_fused_away(program, flow) &&
                restart[flow->consumer] < planner->limits[flow->consumer])
                restart[id] =
                    mr_least(restart[id], mr_first_producing(flow, restart[flow->consumer]));
        }
    }
    for (int32_t id = 0; id < program->channel_count; id++) {
        const MrFlow *flow = &program->channels[id].flow;
        const bool is_finished = restart[flow->consumer] >= planner->limits[flow->consumer];
        planner->begins[id] = batch->keep[id] =
            is_finished ? mr_flow_produced(flow, batch->to[flow->producer])
                        : mr_flow_consumed(flow, restart[flow->consumer]);
    }
    memcpy(planner->fired, batch->to, sizeof *batch->to * program->node_count);
}

void mr_planner_fill(MrPlanner *planner, MrBatch *batch) {
    const MrProgram *program = planner->program;
    for (int32_t id = 0; id < program->node_count && !batch->is_lost; id++)
        if (program->nodes[id].kind == MR_READER)
            read_input(planner, batch, id);
    if (planner->complete != MR_UNLIMITED) {
        mr_limit_by_inputs(program, batch->to);
        hold_back_sources(planner, batch);
        batch->is_last |= is_drained(planner, batch);
    }
    find_history(planner, batch);
}
