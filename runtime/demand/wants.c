/* How far each node of a run on demand can, must and may fire. */
#include "runtime/demand/demand.h"

enum { LONGEST_LEAD = 1 << 15 }; /* scalars by which one dynamic filter runs ahead of the next */

/* The scalars that a channel will ever get, once that is known. */
static int64_t final_length(const MrDemand *demand, int32_t channel) {
    const MrFlow *flow = &demand->program->channels[channel].flow;
    if (!demand->nodes[flow->producer].dynamic)
        return mr_flow_produced_at_most(flow, demand->limits[flow->producer]);
    return mr_has_ended(demand, flow->producer) ? demand->buffers[channel].available : MR_UNLIMITED;
}

static void find_limits(MrDemand *demand) {
    const MrProgram *program = demand->program;
    for (bool lowered = true; lowered;) {
        lowered = false;
        for (int32_t id = 0; id < program->node_count; id++) {
            const MrNode *node = &program->nodes[id];
            for (int32_t port = 0; port < node->input_count; port++) {
                const MrFlow *flow = mr_input_of(program, node, port);
                const int64_t limit =
                    flow->pops_vary
                        ? MR_UNLIMITED
                        : mr_flow_firings_on(flow, final_length(demand, node->channels[port]));
                lowered |= limit < demand->limits[id];
                demand->limits[id] = mr_min(demand->limits[id], limit);
            }
            MrPartProgress *part = &demand->parts[node->part];
            if (demand->is_fed[id] && node->repetitions && demand->limits[id] != MR_UNLIMITED)
                part->whole = mr_min(part->whole, mr_iteration_of(node, demand->limits[id]));
        }
    }
}

static int64_t scheduled_firings(const MrDemand *demand, int32_t id) {
    const MrNode *node = &demand->program->nodes[id];
    const MrPartProgress *part = &demand->parts[node->part];
    const bool pushes_vary =
        node->output_count && mr_output_of(demand->program, node, 0)->pushes_vary;
    /* Past the end of the input, what no reader feeds fires only where it is needed. */
    const int64_t iterations = demand->is_fed[id] ? part->due : mr_min(part->due, part->whole);
    return part->is_counted && !pushes_vary && iterations >= 0 ? mr_node_firings(node, iterations)
                                                               : 0;
}

int64_t mr_needed_on(const MrDemand *demand, int32_t channel, int64_t firings) {
    const MrFlow *flow = &demand->program->channels[channel].flow;
    const MrProgress *consumer = &demand->nodes[flow->consumer];
    if (firings <= demand->fired[flow->consumer] || consumer->fault.site)
        return 0;
    return flow->pops_vary ? consumer->dynamic->need : mr_flow_needed(flow, firings);
}

static bool require(MrDemand *demand, int32_t id, int64_t firings) {
    firings = mr_min(firings, demand->limits[id]);
    if (firings <= demand->nodes[id].must)
        return false;
    demand->nodes[id].must = firings;
    return true;
}

/* Passes a node's wants on. Returns whether that raised those of a later node. */
static bool require_for(MrDemand *demand, int32_t id) {
    const MrNode *node = &demand->program->nodes[id];
    const MrProgress *progress = &demand->nodes[id];
    bool raised = false;
    for (int32_t port = 0; port < node->input_count; port++) {
        const MrFlow *flow = mr_input_of(demand->program, node, port);
        const int64_t needed = mr_needed_on(demand, node->channels[port], progress->must);
        MrProgress *producer = &demand->nodes[flow->producer];
        if (needed <= demand->buffers[node->channels[port]].available &&
            !mr_is_fused_away(demand->program, flow))
            continue;
        if (flow->pushes_vary)
            producer->goal = needed;
        const int64_t firings = flow->pushes_vary ? demand->fired[flow->producer] + 1
                                                  : mr_flow_firings_to_produce(flow, needed);
        /* No number of firings helps if the producer pushes nothing here. */
        if (firings != MR_UNLIMITED)
            raised |= require(demand, flow->producer, firings) && flow->producer > id;
    }
    int32_t sender = 0;
    if (progress->receives && progress->must > demand->fired[id] && !progress->fault.site &&
        mr_router_known_until(demand->router, id, &sender) <= demand->fired[id])
        raised |= require(demand, sender, demand->fired[sender] + 1) && sender > id;
    return raised;
}

/* A part's horizon is the iteration up to which it may fire ahead. It moves only once it has been
 * passed, so that the part runs whole batches. */
static void move_horizon(MrDemand *demand, int32_t id) {
    const MrNode *node = &demand->program->nodes[id];
    MrPartProgress *part = &demand->parts[node->part];
    const int64_t must = demand->nodes[id].must;
    if (must <= demand->fired[id] ||
        (part->horizon >= 0 && must <= mr_node_firings(node, part->horizon)))
        return;
    const int64_t batch = demand->batch.worker->batch_sizes[node->part];
    const int64_t needed = mr_iteration_of(node, must - 1) + 1;
    part->horizon = mr_max(part->horizon, mr_round_up(mr_max(needed, 1), batch));
}

static void allow(MrDemand *demand, int32_t id) {
    const MrProgram *program = demand->program;
    const MrNode *node = &program->nodes[id];
    MrProgress *progress = &demand->nodes[id];
    const MrFlow *output = node->output_count ? mr_output_of(program, node, 0) : NULL;
    int64_t horizon = demand->parts[node->part].horizon;
    if (node->is_sink)
        horizon = mr_min(horizon, demand->run->options->iterations);
    progress->may = progress->must;
    if (progress->is_exact)
        return;
    if (!output || !output->pushes_vary) {
        progress->may = mr_max(progress->must, horizon < 0 ? 0 : mr_node_firings(node, horizon));
    } else if (!output->pops_vary) {
        const MrNode *consumer = &program->nodes[output->consumer];
        horizon = demand->parts[consumer->part].horizon;
        if (horizon >= 0 && !mr_has_ended(demand, output->consumer))
            progress->goal =
                mr_max(progress->goal, mr_flow_needed(output, mr_node_firings(consumer, horizon)));
    } else if (progress->goal) {
        progress->goal += mr_min(demand->batch.worker->batch_sizes[node->part], LONGEST_LEAD);
    }
}

void mr_find_wants(MrDemand *demand) {
    const int32_t count = demand->program->node_count;
    find_limits(demand);
    for (int32_t id = 0; id < count; id++) {
        demand->nodes[id].must = mr_min(scheduled_firings(demand, id), demand->limits[id]);
        demand->nodes[id].goal = 0;
    }
    for (bool raised = true; raised;) {
        raised = false;
        for (int32_t id = count - 1; id >= 0; id--)
            raised |= require_for(demand, id);
    }
    for (int32_t id = 0; id < count; id++)
        move_horizon(demand, id);
    for (int32_t id = 0; id < count; id++)
        allow(demand, id);
}
