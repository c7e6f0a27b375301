#include "codegen/report/folded_graph.h"
#include "ir/linear/linear.h"
#include "ir/linear/sums.h"

#include <inttypes.h>

static const char *remark_on_route(Arena *arena, const IrGraph *graph, const Plan *plan,
                                   const MrRoute *route) {
    const IrNode *receiver = ir_graph_node(graph, route->receiver);
    const int ahead = route->latency + 1;
    const char *effect = route->is_upstream
                             ? arena_format(arena,
                                            "This limits batching: the receiver can run only %d "
                                            "firing%s of the sender ahead.",
                                            ahead, mapper_plural(ahead))
                         : plan->partition_of[receiver->id]->region->parallel
                             ? "The receiver's launches end where a message arrives."
                             : "This does not limit batching.";
    return arena_format(arena, "%s sends messages %s to %s with latency %d. %s",
                        mapper_name_with_line(arena, ir_graph_node(graph, route->sender)),
                        route->is_upstream ? "upstream" : "downstream",
                        mapper_name_with_line(arena, receiver), route->latency, effect);
}

static const char *remark_on_loop(Arena *arena, const IrChannel *channel) {
    const int32_t items = channel->flow.enqueued / channel->item.width;
    const int64_t cycles = mr_max(1, channel->flow.enqueued / mr_max(1, channel->flow.steady.pop));
    return arena_format(arena,
                        "The feedback loop joined at %s has a delay of %d item%s. This limits "
                        "batching inside it to %" PRId64 " cycle%s of its joiner at a time.",
                        mapper_place_of(arena, channel->consumer), items, mapper_plural(items),
                        cycles, mapper_plural(cycles));
}

static void add_remark(GPtrArray *remarks, const char *remark) {
    if (!g_ptr_array_find_with_equal_func(remarks, remark, g_str_equal, NULL))
        g_ptr_array_add(remarks, (gpointer)remark);
}

GPtrArray *outline_remarks(Arena *arena, const IrGraph *graph, const Plan *plan) {
    GPtrArray *remarks = arena_list(arena);

    FOR_EACH (const MrRoute, route, graph->routes)
        add_remark(remarks, remark_on_route(arena, graph, plan, route));
    FOR_EACH (const IrNode, node, graph->nodes)
        if (ir_filter_is_dynamic(node->filter))
            add_remark(remarks, arena_format(arena,
                                             "%s has a dynamic rate, so each side "
                                             "of it is batched by itself.",
                                             mapper_name_with_line(arena, node)));
    FOR_EACH (const IrChannel, channel, graph->channels)
        if (channel->producer->id > channel->consumer->id &&
            !plan->partition_of[channel->producer->id]->recurrence)
            add_remark(remarks, remark_on_loop(arena, channel));
    MrNode *nodes = NULL;
    if (mapper_describe(arena, graph, mapper_single_region(arena, graph), &nodes).in_lockstep)
        add_remark(remarks,
                   "Prints and other effects must keep their order. This limits batching: the "
                   "filters that have them fire one iteration at a time.");
    return remarks;
}

static const char *reason_to_combine(Arena *arena, const Transformation *made) {
    return arena_format(arena, "%s predicted to be %.*f times as fast as written.",
                        made->is_asked ? "A knob asks for that, which is" : "That is",
                        made->gain < 10, made->gain);
}

static const char *remark_on_transformation(Arena *arena, const Transformation *made) {
    const char *first = mapper_name_with_line(arena, made->first);
    const char *last = mapper_name_with_line(arena, made->last);
    const char *linear =
        made->first == made->last
            ? arena_format(arena, "%s is linear, and runs", first)
            : arena_format(arena, "The %u filters from %s to %s are linear, and run as one",
                           made->filters->len, first, last);
    switch (made->kind) {
    case TRANSFORM_COUNTERS:
    case TRANSFORM_HISTORY:
        return arena_format(arena, "%s %s.", first, made->first->filter->removal->remark);
    case TRANSFORM_COMBINE:
        return arena_format(arena, "%s with %.0f multiply-adds for %d value%s. %s", linear,
                            ir_linear_cost(made->form), made->form->rates.push,
                            mapper_plural(made->form->rates.push), reason_to_combine(arena, made));
    case TRANSFORM_FFT:
        return arena_format(arena, "%s by FFTs of %d points. %s", linear, made->points,
                            reason_to_combine(arena, made));
    case TRANSFORM_REGISTERS:
        return made->first->id == made->last->id
                   ? arena_format(arena, "%s keeps its arrays in registers.", first)
                   : arena_format(arena, "From %s to %s, values pass in registers.", first, last);
    case TRANSFORM_FISSION:
        return arena_format(arena, "%s runs each of its loop's %d trips as a firing.", first,
                            made->trips);
    case TRANSFORM_BRANCHES:
        return arena_format(arena, "The %d branches that start with %s are equal, and run as one.",
                            made->branches, first);
    case TRANSFORM_GANG: break;
    }
    return arena_format(arena, "Instances of %s run on the host in SIMD lanes, up to %d at once.",
                        first, MR_GANG_SIZE);
}

GPtrArray *outline_transformations(Arena *arena, const IrGraph *graph, const Plan *plan) {
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_ptr_array_extend(all, (GPtrArray *)plan->transformations, NULL, NULL);
    FOR_EACH (const IrNode, node, graph->nodes)
        if (node->gang && node->gang->pdata[0] == node)
            g_ptr_array_add(all, ARENA_COPY(arena, Transformation, TRANSFORM_GANG,
                                            (GPtrArray *)node->gang, node, .last = node));
    GPtrArray *merged = arena_list(arena);
    GHashTable *by_remark = arena_map(arena, g_str_hash, g_str_equal);
    FOR_EACH (const Transformation, made, all) {
        const char *remark = remark_on_transformation(arena, made);
        Transformation *same = g_hash_table_lookup(by_remark, remark);
        if (!same) {
            same = arena_copy(arena, made, sizeof *made);
            same->filters = arena_list(arena);
            same->remark = remark;
            g_hash_table_insert(by_remark, (gpointer)remark, same);
            g_ptr_array_add(merged, same);
        }
        g_ptr_array_extend(same->filters, made->filters, NULL, NULL);
    }
    return merged;
}

GPtrArray *outline_rewrites(Arena *arena, const IrGraph *graph, const Plan *plan) {
    GPtrArray *remarks = outline_transformations(arena, graph, plan);
    for (guint i = 0; i < remarks->len; i++)
        remarks->pdata[i] = (gpointer)((const Transformation *)remarks->pdata[i])->remark;
    return remarks;
}

static const char *remark_on_pairing(Arena *arena, const Pairing *pairing) {
    const Overlap *overlap = &pairing->overlap;
    const char *estimate = overlap->kind == OVERLAP_NONE
                               ? "not to overlap"
                               : arena_format(arena, "to overlap %s, slowed %.2fx and %.2fx",
                                              overlap->kind == OVERLAP_FULL ? "fully" : "in part",
                                              overlap->slowdowns[0], overlap->slowdowns[1]);
    const char *queues = !pairing->is_used ? "They share a queue"
                         : overlap->kind == OVERLAP_NONE
                             ? "They have separate queues all the same, so that a unit that ends "
                               "early goes on"
                             : "They have separate queues";
    return arena_format(arena, "Partition %d and %spartition %d are predicted %s. %s.",
                        pairing->first->id, pairing->spans_batches ? "the next batch's " : "",
                        pairing->second->id, estimate, queues);
}

GPtrArray *outline_overlaps(Arena *arena, const Plan *plan) {
    enum { MOST_SHOWN = 8 };
    GPtrArray *remarks = arena_list(arena);
    FOR_EACH (const Pairing, pairing, plan->pairings)
        if (pairing_index < MOST_SHOWN)
            g_ptr_array_add(remarks, (gpointer)remark_on_pairing(arena, pairing));
    if (plan->pairings->len > MOST_SHOWN)
        g_ptr_array_add(remarks, arena_format(arena, "The JSON dump has %u more such pairs.",
                                              plan->pairings->len - MOST_SHOWN));
    return remarks;
}
