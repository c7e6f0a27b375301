#include "ir/graph/graph.h"

#include "ir/code/walk.h"

IrGraph *ir_graph_new(Arena *arena) {
    return ARENA_COPY(arena, IrGraph, .nodes = arena_list(arena), .channels = arena_list(arena),
                      .preamble = "", .data_files = arena_list(arena), .routes = arena_list(arena),
                      .natives = arena_list(arena));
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
        .consumer = consumer, .item.width = 1,
        .flow = {
            .producer = producer->id, .consumer = consumer->id, .steady = rates, .first = rates});
    g_ptr_array_add(graph->channels, channel);
    g_ptr_array_add(producer->outputs, channel);
    g_ptr_array_add(consumer->inputs, channel);
    return channel;
}

void ir_graph_update_rates(const IrNode *node) {
    const MrRates steady = node->filter->phases[MR_WORK].rates;
    const MrRates first =
        ir_node_has_prework(node) ? node->filter->phases[MR_PREWORK].rates : steady;
    FOR_EACH (IrChannel, input, node->inputs) {
        input->flow.pops_vary = node->filter->pops_vary;
        input->flow.steady = (MrRates){input->flow.steady.push, steady.pop, steady.peek};
        input->flow.first = (MrRates){input->flow.first.push, first.pop, first.peek};
    }
    FOR_EACH (IrChannel, output, node->outputs) {
        output->flow.pushes_vary = node->filter->pushes_vary;
        output->flow.steady.push = steady.push;
        output->flow.first.push = first.push;
    }
}

const MrRules *ir_filter_rules(Arena *arena, const IrFilter *filter) {
    MrRules *rules = ARENA_ARRAY(arena, MrRules, MR_FIRST_HANDLER);
    for (int number = 0; number < MR_FIRST_HANDLER; number++) {
        const IrPhase *phase = &filter->phases[number];
        if (phase->function)
            rules[number] = (MrRules){phase->rates, phase->most,
                                      ir_site(arena, MR_FAULT_POPS, phase->function->location)};
    }
    return rules;
}

bool ir_filter_fires_several(const IrFilter *filter) {
    /* The count is of the longest path, which a search for rare events seldom takes. */
    enum { MOST_OPERATIONS = 1 << 16 };
    const IrPhase *work = &filter->phases[MR_WORK];
    return ir_filter_is_dynamic(filter) && !filter->is_unbounded &&
           filter->operations <= MOST_OPERATIONS && !filter->sends->len &&
           !filter->code->functions->len && (work->rates.pop || work->rates.push) &&
           MAX(work->most.pop, work->most.push) < MR_PIECE && work->most.peek != MR_ANY_RATE;
}

bool ir_filter_may_fault(const IrFilter *filter) {
    return !filter->code || filter->is_streamed || filter->needs_stack || filter->may_fault ||
           filter->is_unbounded || ir_summarise(filter->code->bodies[MR_PREWORK].block).checks;
}

static bool fires_in_order(const IrNode *node) {
    const IrFilter *filter = node->filter;
    return node->in_loop || (filter->state != IR_STATE_NONE && !filter->removal) ||
           filter->prints || filter->draws || filter->calls_natives || filter->needs_stack;
}

/* A search has no input to bound its batches, and a filter whose next firing may take any time. A
 * fixed schedule would hold its results back until it had a batch of them. */
static bool is_search(const IrGraph *graph) {
    bool searches = false;
    FOR_EACH (const IrNode, node, graph->nodes) {
        if (node->kind == MR_READER)
            return false;
        searches |= node->filter && node->filter->is_unbounded && fires_in_order(node);
    }
    return searches;
}

bool ir_graph_runs_on_demand(const IrGraph *graph) {
    FOR_EACH (const IrNode, node, graph->nodes)
        if (ir_filter_is_dynamic(node->filter))
            return true;
    return graph->routes->len > 0 || is_search(graph);
}

static IrPhase work_of(const IrNode *node) {
    return node->filter ? node->filter->phases[MR_WORK] : (IrPhase){0};
}

MrChannel *ir_graph_describe_channels(Arena *arena, const IrGraph *graph) {
    MrChannel *channels = ARENA_ARRAY(arena, MrChannel, graph->channels->len);
    FOR_EACH (const IrChannel, channel, graph->channels)
        channels[channel->id] = (MrChannel){channel->flow, channel->item.width, channel->enqueued,
                                            work_of(channel->producer).average_push,
                                            work_of(channel->consumer).average_pop};
    return channels;
}

void ir_graph_spread(const IrGraph *graph, bool *marks, bool upstream, bool loops,
                     const IrNode *barrier) {
    g_autoptr(GPtrArray) reached = g_ptr_array_new();
    FOR_EACH (IrNode, node, graph->nodes)
        if (marks[node->id])
            g_ptr_array_add(reached, node);
    FOR_EACH (const IrNode, node, reached) {
        const GPtrArray *channels = upstream ? node->inputs : node->outputs;
        FOR_EACH (const IrChannel, channel, channels) {
            IrNode *next = upstream ? channel->producer : channel->consumer;
            if (marks[next->id] || !mr_flow_carries(&channel->flow) ||
                (!loops && channel->producer->id > channel->consumer->id))
                continue;
            marks[next->id] = true;
            if (next != barrier)
                g_ptr_array_add(reached, next);
        }
    }
}

const char *ir_state_name(IrState state) {
    static const char *const names[] = {"none", "counter", "history", "recurrence"};
    return names[state];
}
