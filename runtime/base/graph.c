#include "runtime/base/graph.h"

#include "runtime/base/support.h"

#include <string.h>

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

int32_t mr_part_of_region(const MrProgram *program, int32_t region) {
    const MrNode *node = program->nodes;
    while (node->region != region)
        node++;
    return node->part;
}

bool mr_region_has_kernels(const MrProgram *program, int32_t region) {
    for (int32_t i = 0; i < program->recurrence_count; i++)
        if (program->nodes[program->recurrences[i].first].region == region &&
            !program->recurrences[i].is_serial)
            return true;
    return program->regions[region].parallel;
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

void mr_hold_back_sources(const MrProgram *program, const bool *is_fed, int64_t complete,
                          const int64_t *from, int64_t *to, int64_t *needed) {
    for (int32_t id = 0; id < program->node_count; id++) {
        const int64_t scheduled = complete < 0 ? 0 : mr_node_firings(&program->nodes[id], complete);
        needed[id] = is_fed[id] ? to[id] : mr_min(to[id], mr_max(from[id], scheduled));
    }
    for (bool raised = true; raised;) {
        raised = false;
        for (int32_t id = program->channel_count - 1; id >= 0; id--) {
            const MrFlow *flow = &program->channels[id].flow;
            const int64_t firings = mr_min(
                to[flow->producer],
                mr_flow_firings_to_produce(flow, mr_flow_needed(flow, needed[flow->consumer])));
            raised |= firings > needed[flow->producer];
            needed[flow->producer] = mr_max(needed[flow->producer], firings);
        }
    }
    /* A feedback loop without input is a source too, and its joiner stands for it. */
    for (int32_t id = 0; id < program->node_count; id++) {
        bool is_source = !is_fed[id];
        for (int32_t port = 0; port < program->nodes[id].input_count; port++) {
            const MrFlow *flow = mr_input_of(program, &program->nodes[id], port);
            is_source &= flow->steady.pop == 0 || flow->producer > id;
        }
        if (is_source)
            to[id] = needed[id];
    }
    mr_limit_by_inputs(program, to);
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

void mr_report_fault_of(const MrNode *node, const MrFault *fault) {
    const bool is_elsewhere =
        node->origin && strcmp(node->origin->location.file, fault->site->location.file) != 0;
    mr_fault_report(mr_messages(), fault, node->path, is_elsewhere ? node->origin : NULL);
}
