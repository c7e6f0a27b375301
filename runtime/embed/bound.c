/* How much output a library's call can write. */
#include "runtime/embed/instance.h"

static const int64_t most_items = (int64_t)1 << 40; /* that the arithmetic of flows can take */

static int64_t count_moved(const MrCallerPort *port, int flags) {
    return flags & MR_FRESH ? 0 : port->portion.position / port->width;
}

/* Returns the iterations that the inputs complete, or MR_UNLIMITED. */
static int64_t limit_readers(const MrInstance *instance, const MrChunk *inputs, int flags,
                             int64_t *firings) {
    int64_t complete = MR_UNLIMITED;
    for (int32_t i = 0; i < instance->input_count; i++) {
        const MrCallerPort *port = &instance->ports[i];
        int64_t *own = &firings[port->node - instance->program->nodes];
        if (inputs[i].count >= (size_t)most_items)
            continue;
        const int64_t items = count_moved(port, flags) + (int64_t)inputs[i].count;
        if (items < *own)
            complete = mr_min(complete, mr_iteration_of(port->node, *own = items));
    }
    return complete;
}

static void count_firings(const MrInstance *instance, const MrChunk *inputs, int flags) {
    const MrProgram *program = instance->program;
    const int64_t iterations = instance->options.iterations;
    int64_t *firings = instance->firings;
    bool is_static = true;
    bool has_free_writer = false; /* that no reader feeds */
    for (int32_t id = 0; id < program->node_count; id++) {
        const MrNode *node = &program->nodes[id];
        const bool is_limited = !node->repetitions || (iterations < most_items &&
                                                       (!program->part_count || node->is_sink));
        firings[id] = is_limited ? mr_node_firings(node, iterations) : MR_UNLIMITED;
        is_static &= !node->is_dynamic;
        has_free_writer |= node->kind == MR_WRITER && !instance->is_fed[id];
    }
    const int64_t complete = limit_readers(instance, inputs, flags, firings);
    mr_limit_by_inputs(program, firings);
    if (!is_static || !has_free_writer || complete == MR_UNLIMITED)
        return;
    for (int32_t id = 0; id < program->node_count; id++)
        firings[id] = mr_min(firings[id], most_items);
    const int64_t *zeros = firings + program->node_count;
    mr_hold_back_sources(program, instance->is_fed, complete, zeros, firings,
                         firings + 2 * (int64_t)program->node_count);
}

int mr_instance_bound(const MrInstance *instance, const MrChunk *inputs, MrChunk *outputs,
                      int flags) {
    if (!instance || (instance->input_count && !inputs) ||
        (instance->port_count > instance->input_count && !outputs))
        return MR_MISUSED;
    if (!instance->is_fed)
        return MR_FAILED;
    count_firings(instance, inputs, flags);
    for (int32_t i = instance->input_count; i < instance->port_count; i++) {
        const MrCallerPort *port = &instance->ports[i];
        const int64_t most = instance->firings[port->node - instance->program->nodes];
        outputs++->count =
            most == MR_UNLIMITED ? SIZE_MAX : (size_t)mr_max(0, most - count_moved(port, flags));
    }
    return MR_OK;
}
