#include "mapper/rewrite/rewrite.h"

#include "ir/graph/balance.h"
#include "ir/linear/sums.h"
#include "mapper/regions/branches.h"

typedef struct {
    Arena *arena;
    const IrGraph *written;
    IrGraph *graph;
    Regions *regions;
} Rewriter;

/* What runs in place of the nodes from `first` to `last`. */
typedef struct {
    const IrNode *first, *last;
    IrFilter *filter;
    int64_t reads_at, writes_at; /* of its first firing after start-up */
} Replacement;

static GPtrArray *copy_list(Arena *arena, const GPtrArray *list, size_t size) {
    GPtrArray *copies = arena_list(arena);
    FOR_EACH (const void, item, list)
        g_ptr_array_add(copies, arena_copy(arena, item, size));
    return copies;
}

static GPtrArray *find_channels(const Rewriter *rewriter, const GPtrArray *written) {
    GPtrArray *channels = arena_list(rewriter->arena);
    FOR_EACH (const IrChannel, channel, written)
        g_ptr_array_add(channels, rewriter->graph->channels->pdata[channel->id]);
    return channels;
}

static Rewriter copy_graph(Arena *arena, const IrGraph *written, const Regions *regions) {
    IrGraph *graph = arena_copy(arena, written, sizeof *written);
    graph->nodes = copy_list(arena, written->nodes, sizeof(IrNode));
    graph->channels = copy_list(arena, written->channels, sizeof(IrChannel));
    Regions *copy = ARENA_COPY(
        arena, Regions, copy_list(arena, regions->list, sizeof(Region)),
        arena_copy(arena, regions->placements, sizeof(Placement) * graph->nodes->len),
        arena_copy(arena, regions->earliest_reads, sizeof(int64_t) * graph->channels->len),
        arena_list(arena), regions->recurrences);
    const Rewriter rewriter = {arena, written, graph, copy};
    FOR_EACH (IrNode, node, graph->nodes) {
        Placement *placement = &copy->placements[node->id];
        placement->region = placement->region ? copy->list->pdata[placement->region->id] : NULL;
        node->inputs = find_channels(&rewriter, node->inputs);
        node->outputs = find_channels(&rewriter, node->outputs);
    }
    FOR_EACH (IrChannel, channel, graph->channels) {
        channel->producer = ir_graph_node(graph, channel->producer->id);
        channel->consumer = ir_graph_node(graph, channel->consumer->id);
    }
    return rewriter;
}

/* Starts the record of a change to the filters with ids from `first` to `last`. */
static Transformation *record(const Rewriter *rewriter, TransformationKind kind, int32_t first,
                              int32_t last) {
    GPtrArray *filters = arena_list(rewriter->arena);
    for (int32_t id = first; id <= last; id++)
        if (ir_graph_node(rewriter->written, id)->filter)
            g_ptr_array_add(filters, ir_graph_node(rewriter->written, id));
    Transformation *transformation =
        ARENA_COPY(rewriter->arena, Transformation, kind, filters, filters->pdata[0],
                   .last = filters->pdata[filters->len - 1]);
    g_ptr_array_add(rewriter->regions->transformations, transformation);
    return transformation;
}

static const MrFlow *only_flow(const GPtrArray *channels) {
    return &((const IrChannel *)channels->pdata[0])->flow;
}

/* Makes a node do the work of those from the id `first` up to its own. Its start-up becomes one
 * firing, whose rates place the rest. */
static void take_over(const Rewriter *rewriter, int32_t first, IrNode *node,
                      Replacement replacement) {
    node->inputs = ir_graph_node(rewriter->graph, first)->inputs;
    node->kind = MR_FILTER;
    node->filter = replacement.filter;
    node->name = node->filter->code->name;
    node->startup = 1;
    for (int32_t id = first; id < node->id; id++)
        rewriter->graph->nodes->pdata[id] = node;
    ir_graph_update_rates(node);
    FOR_EACH (IrChannel, output, node->outputs)
        output->flow.first.push = (int32_t)replacement.writes_at - output->flow.enqueued;
    FOR_EACH (IrChannel, input, node->inputs) {
        input->consumer = node;
        input->flow.consumer = node->id;
        input->flow.first.pop = (int32_t)replacement.reads_at;
    }
}

/* The replacement names nodes of the graph as written. */
static void replace(const Rewriter *rewriter, Replacement replacement) {
    const IrNode *first = replacement.first;
    const IrNode *last = replacement.last;
    const MrRates rates = replacement.filter->phases[MR_WORK].rates;
    IrNode *node = ir_graph_node(rewriter->graph, last->id);
    take_over(rewriter, first->id, node, replacement);
    Placement *placement = &rewriter->regions->placements[node->id];
    Pace *pace = &placement->pace;
    placement->earliest += node->startup - last->startup;
    pace->pushed = last->repetitions * only_flow(last->outputs)->steady.push;
    FOR_EACH (IrChannel, input, node->inputs) {
        const MrFlow *flow = only_flow(first->inputs);
        pace->popped = first->repetitions * flow->steady.pop;
        pace->real_from = rewriter->regions->earliest_reads[input->id] - replacement.reads_at;
        pace->real_to =
            mr_flow_reads_at(flow, first->startup - 1) + flow->steady.peek - replacement.reads_at;
    }
    Region *region = rewriter->regions->list->pdata[placement->region->id];
    const int64_t span = rates.push / ir_greatest_common_divisor(rates.push, pace->pushed);
    region->span *= span / ir_greatest_common_divisor(span, region->span);
}

static void combine(const Rewriter *rewriter, const Combination *combination) {
    Arena *arena = rewriter->arena;
    const IrLinear *form = combination->candidate->form;
    const IrNode *first = combination->candidate->first;
    const IrNode *last = combination->candidate->last;
    const IrConvolution convolution = combination->convolution;
    Transformation *made = record(rewriter, convolution.points ? TRANSFORM_FFT : TRANSFORM_COMBINE,
                                  first->id, last->id);
    made->points = convolution.points;
    made->form = form;
    const char *name = made->first == made->last
                           ? made->first->name
                           : arena_format(arena, "%s_to_%s", made->first->name, made->last->name);
    int32_t behind = 0;
    IrFilter *filter = convolution.points
                           ? ir_convolution_filter(arena, name, form, convolution, &behind)
                           : ir_linear_filter(arena, name, form);
    replace(rewriter,
            (Replacement){first, last, filter, (form->reads_at - behind) * ir_words(form->type),
                          form->writes_at * ir_words(form->type)});
}

static void remove_state(const Rewriter *rewriter, const IrNode *node) {
    const IrRemoval *removal = node->filter->removal;
    record(rewriter,
           node->filter->state == IR_STATE_COUNTER ? TRANSFORM_COUNTERS : TRANSFORM_HISTORY,
           node->id, node->id);
    if (ir_graph_node(rewriter->graph, node->id)->filter != node->filter)
        return;
    const int64_t reads_at =
        node->inputs->len
            ? mr_flow_reads_at(only_flow(node->inputs), node->startup) - removal->behind
            : 0;
    replace(rewriter, (Replacement){node, node, removal->stateless, reads_at,
                                    mr_flow_writes_at(only_flow(node->outputs), node->startup)});
    Pace *pace = &rewriter->regions->placements[node->id].pace;
    pace->number = node->startup - removal->settle;
    pace->firings = node->repetitions;
}

/* A GPU needs very many firings. A CPU's lanes do better with a whole firing each, for as long as
 * they have room, since they then share their indices. But a transpose would jump through a copy
 * of the window for each lane, where its coarser trips read whole vectors of the one window. */
static void split_firings(const Rewriter *rewriter, const IrNode *node, bool is_for_gpu) {
    Placement *placement = &rewriter->regions->placements[node->id];
    if (!(is_for_gpu || placement->is_large ||
          (node->filter->fission->coarser && !node->filter->sources)) ||
        ir_graph_node(rewriter->graph, node->id)->filter != node->filter)
        return;
    const IrFission *fission = node->filter->fission;
    placement->fission = !is_for_gpu && fission->coarser ? fission->coarser : fission;
    record(rewriter, TRANSFORM_FISSION, node->id, node->id)->trips = placement->fission->trips;
}

/* Makes a splitter or joiner a filter on the first branch's channel, which carries all the items.
 */
static void reorder_at(const Rewriter *rewriter, IrNode *junction, IrFilter *filter) {
    const bool splits = junction->kind == MR_SPLIT;
    const int64_t cycle = splits ? only_flow(junction->inputs)->steady.pop
                                 : only_flow(junction->outputs)->steady.push;
    const int64_t position = junction->startup * cycle;
    g_ptr_array_set_size(splits ? junction->outputs : junction->inputs, 1);
    junction->repetitions = junction->repetitions * cycle / filter->phases[MR_WORK].rates.pop;
    take_over(rewriter, junction->id, junction,
              (Replacement){junction, junction, filter, position, position});
}

static void share_branch(const Rewriter *rewriter, IrNode *split, EqualBranches equal) {
    IrGraph *graph = rewriter->graph;
    Regions *regions = rewriter->regions;
    IrNode *join = ir_graph_node(graph, equal.join);
    const int32_t count = (int32_t)split->outputs->len;
    const int32_t last = split->id + equal.length;
    /* The blocks of each branch that a later filter's window reaches back over. */
    const int64_t behind = mr_divide_up(join->startup - regions->placements[join->id].earliest,
                                        join->repetitions / equal.blocks);
    record(rewriter, TRANSFORM_BRANCHES, split->id, join->id)->branches = count;
    reorder_at(rewriter, split, equal.before);
    reorder_at(rewriter, join, equal.after);
    for (int32_t id = split->id + 1; id < join->id; id++) {
        IrNode *node = ir_graph_node(graph, id);
        node->repetitions *= count;
        node->startup *= count;
        graph->nodes->pdata[id] = id > last ? join : node;
    }
    for (int32_t id = split->id; id <= last + 1; id++) {
        const IrNode *node = ir_graph_node(graph, id);
        const int64_t earliest = node->startup - behind * (node->repetitions / equal.blocks);
        regions->placements[node->id].earliest = earliest;
        FOR_EACH (const IrChannel, input, node->inputs)
            if (node != split)
                regions->earliest_reads[input->id] = mr_flow_reads_at(&input->flow, earliest);
    }
}

/* Small branches fit on the chip as they are. A CPU gains from merging them too, since it can then
 * jam their firings. */
static void share_branches(const Rewriter *rewriter, bool is_for_gpu) {
    const int64_t fewest = is_for_gpu ? 4096 : 256; /* scalars */
    FOR_EACH (IrNode, node, rewriter->graph->nodes) {
        EqualBranches equal;
        if (mapper_find_equal_branches(rewriter->arena, rewriter->written, rewriter->graph,
                                       rewriter->regions, node, fewest, &equal))
            share_branch(rewriter, node, equal);
    }
}

/* A region's own iteration spans as many of the graph's as its blocks need. */
static void list_nodes(const Rewriter *rewriter, Region *region) {
    const GPtrArray *written = region->nodes;
    region->nodes = arena_list(rewriter->arena);
    FOR_EACH (const IrNode, old, written) {
        IrNode *node = ir_graph_node(rewriter->graph, old->id);
        if (node->id != old->id)
            continue;
        const int64_t pushed = rewriter->regions->placements[node->id].pace.pushed;
        node->repetitions = pushed
                                ? pushed * region->span / node->filter->phases[MR_WORK].rates.push
                                : node->repetitions * region->span;
        g_ptr_array_add(region->nodes, node);
    }
}

/* The last node of each chain takes over the first one's input. */
static void fuse_chains(const Rewriter *rewriter, bool is_for_gpu) {
    IrGraph *graph = rewriter->graph;
    const GPtrArray *chains =
        mapper_find_chains(rewriter->arena, graph, rewriter->regions, is_for_gpu);
    FOR_EACH (const Chain, chain, chains) {
        IrNode *node = ir_graph_node(graph, chain->last->id);
        IrChannel *input = chain->first->inputs->pdata[0];
        const MrFlow *output = only_flow(node->outputs);
        const int64_t reads_at = mr_flow_reads_at(&input->flow, chain->first->startup);
        const int64_t writes_at = mr_flow_writes_at(output, node->startup);
        node->repetitions =
            node->repetitions * output->steady.push / chain->filter->phases[MR_WORK].rates.push;
        int32_t first = chain->first->id;
        while (first > 0 && ir_graph_node(graph, first - 1) == chain->first)
            first--;
        Transformation *made = record(rewriter, TRANSFORM_REGISTERS, first, node->id);
        made->first = chain->first;
        made->last = arena_copy(rewriter->arena, node, sizeof *node);
        take_over(rewriter, first, node,
                  (Replacement){chain->first, node, chain->filter, reads_at, writes_at});
    }
    FOR_EACH (Region, region, rewriter->regions->list) {
        const GPtrArray *before = region->nodes;
        region->nodes = arena_list(rewriter->arena);
        FOR_EACH (IrNode, node, before)
            if (ir_graph_node(graph, node->id) == node)
                g_ptr_array_add(region->nodes, node);
    }
}

Rewritten mapper_rewrite(Arena *arena, const IrGraph *graph, const Regions *regions,
                         const GPtrArray *combinations, bool is_for_gpu, bool chains) {
    const Rewriter rewriter = copy_graph(arena, graph, regions);
    for (guint i = combinations->len; i-- > 0;)
        combine(&rewriter, combinations->pdata[i]);
    FOR_EACH (const IrNode, node, graph->nodes)
        if (node->filter && node->filter->removal && regions->placements[node->id].region->parallel)
            remove_state(&rewriter, node);
    if (chains)
        share_branches(&rewriter, is_for_gpu);
    FOR_EACH (const IrNode, node, graph->nodes)
        if (node->filter && node->filter->fission && regions->placements[node->id].region->parallel)
            split_firings(&rewriter, node, is_for_gpu);
    FOR_EACH (Region, region, rewriter.regions->list)
        list_nodes(&rewriter, region);
    if (chains)
        fuse_chains(&rewriter, is_for_gpu);
    return (Rewritten){rewriter.graph, rewriter.regions};
}
