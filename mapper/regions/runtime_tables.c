/* The graph and its regions as the run time's tables. */
#include "mapper/profile/prices.h"
#include "mapper/regions/regions.h"

#include <math.h>

enum { LONGEST_SHORT_RANGE = 256 };

static MrNode describe_node(Arena *arena, const IrNode *node, const Region *region) {
    int32_t *ids = ARENA_ARRAY(arena, int32_t, node->inputs->len + node->outputs->len);
    FOR_EACH (const IrChannel, input, node->inputs)
        ids[input_index] = input->id;
    FOR_EACH (const IrChannel, output, node->outputs)
        ids[node->inputs->len + output_index] = output->id;
    const GPtrArray *sides = node->inputs->len ? node->inputs : node->outputs;
    const MrHandler *handlers = node->filter ? node->filter->handlers : NULL;
    int32_t handler_count = 0;
    while (handlers && handlers[handler_count].name)
        handler_count++;
    return (MrNode){node->kind,
                    node->path,
                    node->origin,
                    region ? region->id : -1,
                    node->startup,
                    node->repetitions,
                    (int32_t)node->inputs->len,
                    (int32_t)node->outputs->len,
                    ids,
                    .prints = node->filter && node->filter->prints,
                    .may_fault = node->filter && ir_filter_may_fault(node->filter),
                    .calls_natives = node->filter && node->filter->calls_natives,
                    .file = node->file,
                    .usual_format = node->usual_format,
                    .stated_rate = node->stated_rate,
                    .format = node->format,
                    .item = node->file && sides->len
                                ? ir_item_kind(((const IrChannel *)sides->pdata[0])->item)
                                : (MrItemKind){.is_struct = true},
                    .is_tap = node->is_tap,
                    .handler_count = handler_count,
                    .handlers = handlers,
                    .is_dynamic = ir_filter_is_dynamic(node->filter),
                    .is_unbounded = node->filter && node->filter->is_unbounded,
                    .is_sink = mapper_is_sink(node)};
}

/* A part is counted if it holds a sink, or if no other part wants what its filters make. */
static const MrPart *describe_parts(Arena *arena, const IrGraph *graph, MrNode *nodes) {
    bool *is_wanted = ARENA_ARRAY(arena, bool, graph->part_count);
    FOR_EACH (const IrChannel, channel, graph->channels)
        is_wanted[channel->producer->part] |=
            mr_flow_carries(&channel->flow) && channel->producer->part != channel->consumer->part;
    MrPart *parts = ARENA_ARRAY(arena, MrPart, graph->part_count);
    bool any = false;
    FOR_EACH (const IrNode, node, graph->nodes) {
        nodes[node->id].part = node->part;
        any |= parts[node->part].is_counted |=
            nodes[node->id].is_sink || (node->filter && !is_wanted[node->part]);
    }
    for (int32_t part = 0; part < graph->part_count && !any; part++)
        parts[part].is_counted = true;
    return parts;
}

/* Whether running ahead could be seen: in the order of effects, or in how many there are. */
static bool needs_lockstep(Arena *arena, const IrGraph *graph, const MrNode *nodes) {
    bool *fed = ARENA_ARRAY(arena, bool, graph->nodes->len);
    bool reads = false;
    FOR_EACH (const IrNode, node, graph->nodes)
        reads |= fed[node->id] = node->kind == MR_READER;
    ir_graph_spread(graph, fed, false, true, NULL);
    int effects = 0;
    for (guint id = 0; id < graph->nodes->len; id++) {
        const bool has_effect = nodes[id].prints || nodes[id].is_ordered;
        effects += has_effect;
        if (nodes[id].is_sink ? reads && !fed[id] : has_effect)
            return true;
    }
    return effects > 1;
}

static bool has_independent_iterations(const IrGraph *graph) {
    bool is_independent = !ir_graph_runs_on_demand(graph);
    FOR_EACH (const IrNode, node, graph->nodes) {
        const IrFilter *filter = node->filter;
        is_independent &= !node->startup && !node->in_loop &&
                          (!filter || (filter->state == IR_STATE_NONE && !filter->prints &&
                                       !filter->draws && !filter->calls_natives));
    }
    return is_independent;
}

/* A message may arrive before any firing of a receiver, so its launches may start at any. */
static MrRegion describe_region(const Regions *regions, const Region *region) {
    const IrNode *first = region->nodes->pdata[0];
    const int64_t slices =
        region->parallel && regions->placements[first->id].is_receiver ? first->repetitions : 1;
    const double shortest = PRICE_LAUNCH / fmax(1, region->operations / (double)slices);
    return (MrRegion){region->parallel, region->first_iteration, region->first_after_zeros, slices,
                      (int64_t)ceil(fmin(LONGEST_SHORT_RANGE, shortest))};
}

MrProgram mapper_describe(Arena *arena, const IrGraph *graph, const Regions *regions,
                          MrNode **nodes) {
    const bool *ordered = mapper_find_ordered(arena, graph);
    *nodes = ARENA_ARRAY(arena, MrNode, graph->nodes->len);
    FOR_EACH (const IrNode, node, graph->nodes) {
        (*nodes)[node->id] = describe_node(arena, node, regions->placements[node->id].region);
        (*nodes)[node->id].is_ordered = ordered[node->id];
        const Placement *placement = &regions->placements[node->id];
        (*nodes)[node->id].is_in_front = placement->is_in_front;
        const IrRemoval *removal = node->filter ? node->filter->removal : NULL;
        if (removal && placement->region->parallel)
            (*nodes)[node->id].restart =
                (MrRestart){placement->memory, removal->settle, removal->period};
    }
    MrRegion *list = ARENA_ARRAY(arena, MrRegion, regions->list->len);
    FOR_EACH (const Region, region, regions->list)
        list[region->id] = describe_region(regions, region);
    MrProgram program = {
        (int32_t)graph->nodes->len,
        (int32_t)graph->channels->len,
        (int32_t)regions->list->len,
        .nodes = *nodes,
        .channels = ir_graph_describe_channels(arena, graph),
        .regions = list,
        .preamble = graph->preamble,
        .preamble_size = graph->preamble_size,
        .iterations = MR_UNLIMITED,
        .has_independent_iterations = has_independent_iterations(graph),
        .services = {graph->random, .strings = (const char *const *)graph->strings->pdata}};
    if (!ir_graph_runs_on_demand(graph))
        return program;
    MrRoute *routes = ARENA_ARRAY(arena, MrRoute, graph->routes->len);
    FOR_EACH (const MrRoute, route, graph->routes)
        routes[route_index] = *route;
    program.routes = routes;
    program.route_count = (int32_t)graph->routes->len;
    program.parts = describe_parts(arena, graph, *nodes);
    program.part_count = graph->part_count;
    program.in_lockstep = needs_lockstep(arena, graph, *nodes);
    return program;
}
