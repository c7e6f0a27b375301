#include "ir/graph.h"

IrGraph *ir_graph_new(Arena *arena) {
    return ARENA_COPY(arena, IrGraph, .nodes = arena_list(arena), .channels = arena_list(arena),
                      .preamble = "");
}

IrNode *ir_graph_add_node(Arena *arena, IrGraph *graph, MrNodeKind kind, const char *name) {
    IrNode *node =
        ARENA_COPY(arena, IrNode, .id = (int32_t)graph->nodes->len, .kind = kind, .name = name,
                   .path = name, .inputs = arena_list(arena), .outputs = arena_list(arena));
    g_ptr_array_add(graph->nodes, node);
    return node;
}

IrChannel *ir_graph_connect(Arena *arena, IrGraph *graph, IrNode *producer, IrNode *consumer,
                            MrRates rates) {
    IrChannel *channel = ARENA_COPY(
        arena, IrChannel, .id = (int32_t)graph->channels->len, .producer = producer,
        .consumer = consumer, .width = 1,
        .flow = {
            .producer = producer->id, .consumer = consumer->id, .steady = rates, .first = rates});
    g_ptr_array_add(graph->channels, channel);
    g_ptr_array_add(producer->outputs, channel);
    g_ptr_array_add(consumer->inputs, channel);
    return channel;
}

void ir_graph_update_rates(const IrNode *node) {
    const MrRates steady = node->filter->phases[IR_WORK].rates;
    const MrRates first =
        ir_node_has_prework(node) ? node->filter->phases[IR_PREWORK].rates : steady;
    FOR_EACH (IrChannel, input, node->inputs) {
        input->flow.steady = (MrRates){input->flow.steady.push, steady.pop, steady.peek};
        input->flow.first = (MrRates){input->flow.first.push, first.pop, first.peek};
    }
    FOR_EACH (IrChannel, output, node->outputs) {
        output->flow.steady.push = steady.push;
        output->flow.first.push = first.push;
    }
}

const char *ir_state_name(IrState state) {
    static const char *const names[] = {"none", "counter", "recurrence"};
    return names[state];
}
