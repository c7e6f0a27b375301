/* Checks that a plan covers the graph, respects its order and stays inside its arenas. */
#include "mapper/plan.h"

static int32_t value_at(const IrVariable *table, int32_t stride, int32_t index) {
    return table ? table->values[index].i : stride * index;
}

static bool reads_inside(const Addressing *addressing, int32_t count, int32_t width,
                         int32_t slots) {
    int32_t lowest = 0;
    int32_t highest = 0;
    const IrVariable *columns = addressing->indirect ? addressing->indirect : addressing->columns;
    for (int32_t i = 0; i < (columns ? columns->length : width); i++) {
        lowest = MIN(lowest, value_at(columns, addressing->column_stride, i));
        highest = MAX(highest, value_at(columns, addressing->column_stride, i));
    }
    for (int32_t i = 0; i < count; i++) {
        const int32_t row = value_at(addressing->rows, addressing->row_stride, i);
        if (addressing->indirect && (row < 0 || row + width > addressing->indirect->length))
            return false;
        const int32_t start = addressing->base + (addressing->indirect ? 0 : row);
        if (width > 0 && (start + lowest < 0 || start + highest >= slots))
            return false;
    }
    return true;
}

static bool writes_inside(const Buffer *buffer, const Partition *partition) {
    return buffer->base >= partition->constant_count &&
           buffer->base +
                   (buffer->kept + (int64_t)partition->step * buffer->count) * buffer->width <=
               partition->slots;
}

static const char *verify_layout(const Partition *partition) {
    FOR_EACH (const Buffer, stage, partition->stages) {
        const int32_t count = partition->step * stage->count;
        if (count % stage->jam)
            return "a stage's firings do not divide into its jammed groups";
        if (!writes_inside(stage, partition) ||
            !reads_inside(&stage->input, count, stage->node->filter->phases[MR_WORK].rates.peek,
                          partition->slots))
            return "a stage reaches outside its arena";
    }
    FOR_EACH (const Port, port, partition->ports)
        if (port->buffer ? !writes_inside(port->buffer, partition)
                         : !reads_inside(&port->source, 1, partition->step * port->port.rate,
                                         partition->slots))
            return "a port reaches outside its arena";
    return NULL;
}

const char *mapper_verify(const IrGraph *graph, const Plan *plan) {
    FOR_EACH (const IrNode, node, graph->nodes)
        if (!plan->partition_of[node->id])
            return "a node is in no partition";
    FOR_EACH (const IrChannel, channel, graph->channels)
        if (plan->partition_of[channel->producer->id]->id >
            plan->partition_of[channel->consumer->id]->id)
            return "a channel leads to an earlier partition";
    FOR_EACH (const Partition, partition, plan->partitions) {
        const char *problem = mapper_is_fused(partition) ? verify_layout(partition) : NULL;
        if (problem)
            return problem;
    }
    return NULL;
}
