/* Regions are levels: even ones parallel, odd ones sequential. Each node takes the lowest level of
 * its kind that its inputs allow, which makes every region convex and as large as it can be. */
#include "mapper/regions.h"

enum { LARGEST_PARALLEL_FIRING = 1 << 19 }; /* scalars; each SIMD lane needs a copy */

static bool is_file(const IrNode *node) {
    return node->kind == MR_READER || node->kind == MR_WRITER;
}

static const char *why_sequential(Arena *arena, const IrNode *node) {
    const IrFilter *filter = node->filter;
    if (node->in_loop)
        return "is in a feedback loop";
    if (filter && filter->prints)
        return "prints";
    if (filter && filter->needs_stack)
        return "recurses or sizes an array at run time";
    if (filter && filter->state != IR_STATE_NONE)
        return arena_format(arena, "carries '%s' from one firing to the next", filter->state_field);
    if (node->repetitions == 0)
        return "does not fire in the steady state";
    int64_t scalars = filter ? filter->local_scalars : 0;
    FOR_EACH (const IrChannel, input, node->inputs) {
        if (input->flow.steady.pop == 0 && input->flow.steady.peek > 0)
            return "peeks without popping";
        scalars += input->flow.steady.peek;
    }
    FOR_EACH (const IrChannel, output, node->outputs)
        scalars += output->flow.steady.push;
    return scalars > LARGEST_PARALLEL_FIRING
               ? arena_format(arena, "holds more than %d values in one firing",
                              LARGEST_PARALLEL_FIRING)
               : NULL;
}

static int lowest_level(const IrNode *node, const int *levels, bool sequential) {
    int level = 0;
    FOR_EACH (const IrChannel, input, node->inputs)
        if (input->producer->id < node->id)
            level = MAX(level, levels[input->producer->id]);
    return level + (level % 2 != sequential);
}

/* What depends on no input moves down to its consumers, where it costs no transfer. */
static void sink_constants(Arena *arena, const IrGraph *graph, int *levels) {
    bool *constant = ARENA_ARRAY(arena, bool, graph->nodes->len);
    FOR_EACH (const IrNode, node, graph->nodes) {
        constant[node->id] = !is_file(node) && levels[node->id] == 0;
        FOR_EACH (const IrChannel, input, node->inputs)
            constant[node->id] &= constant[input->producer->id];
    }
    for (int64_t id = graph->nodes->len - 1; id >= 0; id--) {
        int level = INT_MAX;
        FOR_EACH (const IrChannel, output, ir_graph_node(graph, id)->outputs)
            level = MIN(level, levels[output->consumer->id]);
        if (constant[id] && level < INT_MAX)
            levels[id] = level - level % 2;
    }
}

static int assign_levels(Arena *arena, const IrGraph *graph, const Placement *placements,
                         int *levels) {
    int count = 0;
    FOR_EACH (const IrNode, node, graph->nodes) {
        levels[node->id] = lowest_level(node, levels, placements[node->id].reason != NULL);
        if (node->kind == MR_READER)
            levels[node->id] = 0;
        count = MAX(count, levels[node->id] + 2);
    }
    sink_constants(arena, graph, levels);
    /* Splitters and joiners alone are not worth a kernel. */
    bool *has_filter = ARENA_ARRAY(arena, bool, count + 1);
    FOR_EACH (const IrNode, node, graph->nodes)
        has_filter[levels[node->id]] |= node->filter && node->outputs->len;
    FOR_EACH (const IrNode, node, graph->nodes) {
        int *level = &levels[node->id];
        *level += *level % 2 == 0 && !has_filter[*level];
    }
    return count;
}

static void find_history(Region *region, Placement *placements) {
    for (guint i = region->nodes->len; i-- > 0;) {
        const IrNode *node = region->nodes->pdata[i];
        int64_t earliest = node->startup;
        FOR_EACH (const IrChannel, output, node->outputs) {
            const Placement *consumer = &placements[output->consumer->id];
            if (consumer->region == region && output->flow.steady.push > 0)
                earliest = mr_least(
                    earliest,
                    mr_flow_writer_of(&output->flow,
                                      mr_flow_reads_at(&output->flow, consumer->earliest)));
        }
        placements[node->id].earliest = earliest;
        region->first_iteration =
            mr_most(region->first_iteration,
                    mr_divide_up(ir_node_has_prework(node) - earliest, node->repetitions));
    }
}

static const char *explain(Arena *arena, const Region *region, const Placement *placements) {
    const IrNode *first = NULL;
    int count = 0;
    FOR_EACH (const IrNode, node, region->nodes) {
        if (!placements[node->id].reason || (!node->filter && !node->in_loop))
            continue;
        first = first ? first : node;
        count += node->filter != NULL;
    }
    if (!first)
        return "It computes nothing that a kernel could: it only routes or drops items.";
    const char *others = count > 1 ? arena_format(arena, ", and %d more filter%s sequential",
                                                  count - 1, count > 2 ? "s are" : " is")
                                   : "";
    return arena_format(arena, "%s %s%s.", first->filter ? first->name : first->path,
                        placements[first->id].reason, others);
}

static Regions *group_levels(Arena *arena, const IrGraph *graph, Placement *placements,
                             const int *levels, int count) {
    Regions *regions = ARENA_COPY(arena, Regions, arena_list(arena), placements);
    Region *by_level = ARENA_ARRAY(arena, Region, count);
    FOR_EACH (IrNode, node, graph->nodes) {
        if (is_file(node))
            continue;
        Region *region = &by_level[levels[node->id]];
        region->nodes = region->nodes ? region->nodes : arena_list(arena);
        g_ptr_array_add(region->nodes, node);
        placements[node->id].region = region;
    }
    for (int level = 0; level < count; level++) {
        Region *region = &by_level[level];
        if (!region->nodes)
            continue;
        region->id = (int32_t)regions->list->len;
        region->parallel = level % 2 == 0;
        if (region->parallel)
            find_history(region, placements);
        else
            region->reason = explain(arena, region, placements);
        g_ptr_array_add(regions->list, region);
    }
    return regions;
}

const Regions *mapper_find_regions(Arena *arena, const IrGraph *graph) {
    Placement *placements = ARENA_ARRAY(arena, Placement, graph->nodes->len);
    int *levels = ARENA_ARRAY(arena, int, graph->nodes->len);
    FOR_EACH (const IrNode, node, graph->nodes)
        placements[node->id].reason = is_file(node) ? NULL : why_sequential(arena, node);
    return group_levels(arena, graph, placements, levels,
                        assign_levels(arena, graph, placements, levels));
}

const Regions *mapper_single_region(Arena *arena, const IrGraph *graph) {
    int *levels = ARENA_ARRAY(arena, int, graph->nodes->len);
    for (guint i = 0; i < graph->nodes->len; i++)
        levels[i] = 1;
    return group_levels(arena, graph, ARENA_ARRAY(arena, Placement, graph->nodes->len), levels, 2);
}

MrProgram mapper_describe(Arena *arena, const IrGraph *graph, const Regions *regions,
                          MrNode **nodes) {
    *nodes = ARENA_ARRAY(arena, MrNode, graph->nodes->len);
    FOR_EACH (const IrNode, node, graph->nodes) {
        int32_t *ids = ARENA_ARRAY(arena, int32_t, node->inputs->len + node->outputs->len);
        FOR_EACH (const IrChannel, input, node->inputs)
            ids[input_index] = input->id;
        FOR_EACH (const IrChannel, output, node->outputs)
            ids[node->inputs->len + output_index] = output->id;
        const Region *region = regions->placements[node->id].region;
        (*nodes)[node->id] = (MrNode){node->kind,
                                      node->path,
                                      region ? region->id : -1,
                                      node->startup,
                                      node->repetitions,
                                      (int32_t)node->inputs->len,
                                      (int32_t)node->outputs->len,
                                      ids,
                                      .prints = node->filter && node->filter->prints,
                                      .file = node->file};
    }
    MrChannel *channels = ARENA_ARRAY(arena, MrChannel, graph->channels->len);
    FOR_EACH (const IrChannel, channel, graph->channels)
        channels[channel->id] = (MrChannel){channel->flow, channel->enqueued};
    MrRegion *list = ARENA_ARRAY(arena, MrRegion, regions->list->len);
    FOR_EACH (const Region, region, regions->list)
        list[region->id] = (MrRegion){region->parallel, region->first_iteration};
    return (MrProgram){(int32_t)graph->nodes->len,  (int32_t)graph->channels->len,
                       (int32_t)regions->list->len, .nodes = *nodes,
                       .channels = channels,        .regions = list,
                       .preamble = graph->preamble, .iterations = MR_UNLIMITED};
}
