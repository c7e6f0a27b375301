/* The front of a graph is what runs in the pipeline. With static rates that is all of it. In a
 * program that runs on demand, it is what the first part's readers feed before any node whose
 * firings could be told from those that were really wanted. */
#include "mapper/regions/regions.h"

static bool may_run_ahead(const IrNode *node, const Placement *placement) {
    const IrFilter *filter = node->filter;
    if (node->part != 0 || !node->repetitions || mapper_is_sink(node))
        return false;
    return !filter || !(placement->is_receiver || filter->prints || filter->draws ||
                        filter->calls_natives || filter->sends->len || ir_filter_may_fault(filter));
}

/* The end of the input ends the whole front, so a source must be left out if others need it. */
static bool stays_in_front(const IrNode *node, const Placement *placements, bool is_fed) {
    FOR_EACH (const IrChannel, input, node->inputs)
        if (!placements[input->producer->id].is_in_front)
            return false;
    FOR_EACH (const IrChannel, output, node->outputs)
        if (!is_fed && mr_flow_carries(&output->flow) &&
            !placements[output->consumer->id].is_in_front)
            return false;
    return true;
}

void mapper_find_front(Arena *arena, const IrGraph *graph, Placement *placements) {
    const bool is_on_demand = ir_graph_runs_on_demand(graph);
    bool *is_fed = ARENA_ARRAY(arena, bool, graph->nodes->len);
    FOR_EACH (const IrNode, node, graph->nodes) {
        is_fed[node->id] = node->kind == MR_READER;
        placements[node->id].is_in_front =
            !is_on_demand || may_run_ahead(node, &placements[node->id]);
    }
    if (!is_on_demand)
        return;
    ir_graph_spread(graph, is_fed, false, true, NULL);
    for (bool has_shrunk = true; has_shrunk;) {
        has_shrunk = false;
        FOR_EACH (const IrNode, node, graph->nodes) {
            if (!placements[node->id].is_in_front ||
                stays_in_front(node, placements, is_fed[node->id]))
                continue;
            placements[node->id].is_in_front = false;
            has_shrunk = true;
        }
    }
    /* Two readers in step could each wait on a pipe that only the other's progress would fill. */
    int readers = 0;
    FOR_EACH (const IrNode, node, graph->nodes)
        readers += node->kind == MR_READER && placements[node->id].is_in_front;
    FOR_EACH (const IrNode, node, graph->nodes)
        placements[node->id].is_in_front &= readers == 1;
}
