/* Which knobs hold in a partition, and whether it could follow them. */
#include "mapper/plan/plan.h"

typedef struct {
    const IrGraph *graph;
    const Partition *partition;
} Place;

/* A rewritten graph lists a node under the id of each filter that it stands for. */
static bool runs_there(const void *argument, int32_t filter) {
    const Place *place = argument;
    return (guint)filter < place->graph->nodes->len &&
           g_ptr_array_find(place->partition->nodes, ir_graph_node(place->graph, filter), NULL);
}

const Knobs *mapper_knobs_of(Arena *arena, const IrGraph *graph, const Plan *plan,
                             const Partition *partition) {
    return knobs_within(arena, &plan->options.knobs, runs_there, &(Place){graph, partition});
}

static bool is_rewritten_so(const Plan *plan, KnobSetting setting) {
    FOR_EACH (const Transformation, made, plan->transformations)
        if (made->is_asked && (setting.knob == KNOB_COMBINE || made->points == setting.value) &&
            (setting.filter == KNOBS_EVERYWHERE ||
             (made->first->id <= setting.filter && setting.filter <= made->last->id)))
            return true;
    return false;
}

static bool partition_follows(const Partition *partition, KnobSetting setting) {
    if (setting.knob == KNOB_SEGMENTS)
        return partition->recurrence && mapper_has_segments(partition) == setting.value;
    if (setting.knob == KNOB_LENGTH)
        return mapper_has_segments(partition) && partition->shortest_segment == setting.value;
    if (!mapper_is_fused(partition))
        return mapper_has_segments(partition) &&
               (setting.knob == KNOB_BATCH || setting.knob == KNOB_PLACE ||
                (setting.knob == KNOB_LANES && partition->lanes == setting.value));
    const Group *group = &partition->group;
    const bool has_groups = mapper_has_groups(partition);
    switch (setting.knob) {
    case KNOB_LANES: return !has_groups && partition->lanes == setting.value;
    case KNOB_STEP: return !has_groups && partition->step == setting.value;
    case KNOB_SHAPE: return has_groups && (partition->shape == SHAPE_TILE) == setting.value;
    case KNOB_W: return has_groups && group->strips == setting.value;
    case KNOB_S: return has_groups && group->computers / group->strips == setting.value;
    case KNOB_F: return has_groups && group->movers == setting.value;
    default: return true;
    }
}

bool mapper_follows(const IrGraph *graph, const Plan *plan, KnobSetting setting) {
    if ((setting.knob == KNOB_FFT || setting.knob == KNOB_COMBINE) && setting.value != KNOB_NEVER)
        return is_rewritten_so(plan, setting);
    if (setting.filter != KNOBS_EVERYWHERE)
        return (guint)setting.filter < graph->nodes->len &&
               partition_follows(plan->partition_of[setting.filter], setting);
    FOR_EACH (const Partition, partition, plan->partitions)
        if (partition_follows(partition, setting))
            return true;
    return false;
}
