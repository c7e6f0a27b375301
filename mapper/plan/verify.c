/* Checks that a plan covers the graph, respects its order and stays inside its slots. */
#include "mapper/plan/index_formulas.h"

static bool is_inside(int64_t first, int64_t end, const Partition *partition) {
    return first >= 0 && end <= partition->slots;
}

static int64_t value_at(const IrVariable *table, int32_t stride, int64_t index) {
    return table ? table->values[index].i : stride * index;
}

/* Gives -1 for a place outside the tables. */
static int64_t address_of(const Addressing *addressing, int32_t window, int32_t index) {
    const int64_t row = value_at(addressing->rows, addressing->row_stride, window);
    if (!addressing->indirect)
        return addressing->base + row +
               value_at(addressing->columns, addressing->column_stride, index);
    return row + index < 0 || row + index >= addressing->indirect->length
               ? -1
               : addressing->base + value_at(addressing->indirect, 0, row + index);
}

/* Looks at every scalar of the first and last windows, and at both ends of the others. */
static bool reads_inside(const Reading *reading, int32_t count, int32_t width,
                         const Partition *partition) {
    const int32_t last_strip = partition->shape == SHAPE_TILE ? partition->group.strips - 1 : 0;
    for (int32_t window = 0; window < count; window++) {
        const int32_t stride = window == 0 || window == count - 1 ? 1 : MAX(1, width - 1);
        for (int32_t index = 0; index < width; index += stride) {
            const int64_t slot = address_of(&reading->slots, window, index);
            const int64_t pitch = address_of(&reading->pitches, window, index);
            if (!is_inside(MIN(slot, pitch), slot + last_strip * pitch + 1, partition))
                return false;
        }
    }
    return true;
}

static bool writes_inside(const Buffer *buffer, const Partition *partition) {
    const int64_t strips = partition->shape == SHAPE_TILE ? partition->group.strips : 1;
    return is_inside(buffer->base - partition->constant_count,
                     mapper_slot(partition, buffer, 0) + strips * buffer->pitch, partition);
}

static const char *verify_layout(const Partition *partition) {
    FOR_EACH (const Stage, stage, partition->stages) {
        const int32_t count = mapper_entries(partition, &stage->output);
        if (count % stage->jam)
            return "a stage's firings do not divide into its jammed groups";
        if ((!stage->output.is_in_place && !writes_inside(&stage->output, partition)) ||
            !reads_inside(&stage->input, count, mapper_window(stage), partition))
            return "a stage reaches outside its slots";
    }
    FOR_EACH (const Port, port, partition->ports)
        if (port->transfer != TRANSFER_NONE &&
            (port->input
                 ? !writes_inside(&port->input->buffer, partition)
                 : !reads_inside(&port->source, 1, partition->step * port->port.rate, partition)))
            return "a port reaches outside its slots";
    return NULL;
}

static const char *verify_group(const Partition *partition, const MrDeviceModel *model) {
    const Group *group = &partition->group;
    if (mapper_local_bytes(partition) > model->local_memory_bytes ||
        mapper_group_size(partition) > model->max_work_group_size)
        return "a work-group exceeds its profile";
    return group->computers % group->strips || (group->movers && group->computers % group->warp)
               ? "a work-group does not divide into strips and warps"
               : NULL;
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
        if (!problem && mapper_has_groups(partition))
            problem = verify_group(partition, &plan->model);
        if (problem)
            return problem;
    }
    return NULL;
}
