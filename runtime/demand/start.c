/* Makes the record of a run on demand, puts it at the start of the stream, and frees it. */
#include "runtime/base/support.h"
#include "runtime/demand/demand.h"

#include <stdlib.h>
#include <string.h>

MrDemand *mr_demand_create(MrRun *run) {
    const MrProgram *program = run->program;
    const int32_t nodes = program->node_count;
    const int32_t channels = program->channel_count;
    MrDemand *demand = MR_NEW(MrDemand, 1);
    *demand = (MrDemand){run,
                         program,
                         run->fired,
                         MR_NEW(int64_t, nodes),
                         mr_find_fed(program),
                         MR_NEW(MrProgress, nodes),
                         MR_NEW(MrPartProgress, program->part_count),
                         MR_NEW(MrView, channels),
                         MR_NEW(MrChannelBuffer, channels),
                         .spans = MR_NEW(MrRange, channels)};
    mr_worker_create_batch(mr_pool_first(&run->pool), program, &demand->batch);
    mr_printed_open(&demand->text);
    for (int32_t id = 0; id < channels; id++) {
        demand->buffers[id].capacity = program->channels[id].flow.enqueued;
        demand->views[id].data = MR_NEW(MrScalar, demand->buffers[id].capacity);
    }
    for (int32_t id = 0; id < nodes; id++) {
        const MrNode *node = &program->nodes[id];
        MrProgress *progress = &demand->nodes[id];
        progress->is_exact = program->in_lockstep && mr_has_effect(node);
        if (node->prints)
            mr_printed_open(&progress->printed);
        if (node->is_dynamic)
            progress->dynamic = mr_dynamic_create(demand, id);
        else if (node->is_unbounded)
            progress->unbounded = mr_unbounded_create(demand, id);
    }
    for (int32_t i = 0; i < program->route_count; i++)
        demand->nodes[program->routes[i].receiver].receives = true;
    mr_demand_rewind(demand);
    return demand;
}

static void rewind_node(MrDemand *demand, int32_t id) {
    const MrNode *node = &demand->program->nodes[id];
    MrProgress *progress = &demand->nodes[id];
    demand->limits[id] = node->repetitions ? MR_UNLIMITED : node->startup;
    progress->fault.site = NULL;
    progress->is_suspended = false;
    if (progress->printed.stream)
        rewind(progress->printed.stream);
    if (progress->dynamic)
        mr_dynamic_rewind(progress->dynamic);
    if (progress->unbounded)
        mr_unbounded_rewind(progress->unbounded);
}

void mr_demand_rewind(MrDemand *demand) {
    const MrProgram *program = demand->program;
    mr_close_front(demand);
    MrRouter *router =
        mr_router_create(program, demand->fired, demand->limits, &demand->run->services);
    if (demand->router)
        mr_router_destroy(demand->router);
    demand->router = router;
    demand->overfull = -1;
    demand->is_lost = demand->batch.is_lost = false;
    rewind(demand->text.stream);
    for (int32_t part = 0; part < program->part_count; part++)
        demand->parts[part] =
            (MrPartProgress){program->parts[part].is_counted, .horizon = -1, .whole = MR_UNLIMITED};
    for (int32_t id = 0; id < program->channel_count; id++) {
        const int32_t length = program->channels[id].flow.enqueued;
        demand->views[id].begin = 0;
        demand->buffers[id] =
            (MrChannelBuffer){demand->buffers[id].capacity, 0, length, .written = length};
        if (length)
            memcpy(demand->views[id].data, program->channels[id].enqueued,
                   sizeof(MrScalar) * length);
    }
    for (int32_t id = 0; id < program->node_count; id++)
        rewind_node(demand, id);
}

void mr_demand_destroy(MrDemand *demand) {
    mr_close_front(demand);
    for (const MrProgress *node = demand->nodes; node < demand->nodes + demand->program->node_count;
         node++) {
        mr_printed_close(&node->printed);
        if (node->dynamic)
            mr_dynamic_destroy(node->dynamic);
        if (node->unbounded)
            mr_unbounded_destroy(node->unbounded);
    }
    for (int32_t id = 0; id < demand->program->channel_count; id++)
        free(demand->views[id].data);
    mr_printed_close(&demand->text);
    mr_router_destroy(demand->router);
    mr_batch_destroy(&demand->batch, demand->program);
    free(demand->limits);
    free(demand->is_fed);
    free(demand->nodes);
    free(demand->parts);
    free(demand->views);
    free(demand->buffers);
    free(demand->spans);
    free(demand);
}
