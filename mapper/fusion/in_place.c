/* A filter whose window or firing is too large for the slots is a partition by itself, and reads
 * its input where that lies in global memory. So does a light filter that has nothing to fuse with.
 * Neighbouring lanes or work-items take neighbouring firings, or trips of a firing, and so mostly
 * read neighbouring items. */
#include "mapper/fusion/fusion.h"

/* A window is sparse if a firing reads less than one part in so many of what it leaves unpopped. */
enum { SPARSE_SHARE = 8 };

/* In slots, each lane fills and shifts its own copy of a window. If a sparse window lasts so many
 * firings, and they are narrow enough for vector loads, a kernel of its own is cheaper. */
enum { LONG_WINDOW = 512, NARROW_FIRING = 2 };

bool fusion_is_in_place(const Plan *plan, const Placement *placement, const IrNode *node) {
    const IrFilter *filter = node->filter;
    if (!filter || placement->fission || placement->is_large)
        return filter != NULL;
    const MrRates rates = filter->phases[MR_WORK].rates;
    const int64_t bytes = (int64_t)rates.peek * mapper_lanes_of(&plan->model) * IR_SCALAR_BYTES;
    const int32_t unpopped = rates.peek - rates.pop;
    if (unpopped > MAPPER_LARGEST_FIRING)
        return true;
    if (filter->sources)
        return false;
    const bool fits = bytes <= fusion_budget(&plan->model);
    if (plan->model.kind == MR_DEVICE_GPU)
        return !fits;
    const bool is_long =
        MAX(rates.pop, rates.push) <= NARROW_FIRING && unpopped >= LONG_WINDOW * rates.pop;
    /* A CPU streams a dense window from its caches faster if firings are jammed. */
    return (!fits || is_long) && SPARSE_SHARE * filter->work.counts[IR_WORK_LOAD] < unpopped;
}

/* Loads in place straddle cache lines, and firings are not jammed. A light filter loses less by
 * that than by transposing its items in and out. */
bool fusion_is_light_window(const Plan *plan, const Partition *partition) {
    enum { MOST_LOADS = 16, MOST_ARITHMETIC = 64 };
    const IrFilter *filter = ((const IrNode *)partition->nodes->pdata[0])->filter;
    if (partition->nodes->len > 1 || !filter || partition->lanes == 1 ||
        plan->options.optimisation < 2 || knobs_has(partition->knobs, KNOB_STEP))
        return false;
    const MrRates rates = filter->phases[MR_WORK].rates;
    return rates.pop == 1 && rates.push == 1 && rates.peek > 1 && !filter->sources &&
           filter->work.counts[IR_WORK_LOAD] <= MOST_LOADS &&
           filter->work.arithmetic <= MOST_ARITHMETIC;
}

static Stage *add_stage(const Fusion *fusion, const IrNode *node) {
    Arena *arena = fusion->arena;
    Partition *partition = fusion->partition;
    const Placement *placement = &fusion->regions->placements[node->id];
    Stage *stage = ARENA_COPY(arena, Stage, node, .input.buffers = arena_list(arena), .jam = 1,
                              .workspace = -1, .trips = 1, .pace = &placement->pace);
    if (placement->fission) {
        IrNode *trip = arena_copy(arena, node, sizeof *node);
        trip->filter = placement->fission->filter;
        stage->node = trip;
        stage->trips = placement->fission->trips;
    } else if (placement->is_large) {
        /* A batch could not hold a firing for each lane. */
        partition->lanes = 1;
    }
    const int32_t width = mapper_rates(stage).push;
    stage->output = (Buffer){stage,
                             width,
                             1,
                             .run = width,
                             .is_in_place = partition->lanes == 1,
                             .usage = ARENA_COPY(arena, Usage, .last_reader = INT32_MAX)};
    partition->scale = node->repetitions * stage->trips;
    partition->may_fault = stage->node->filter->may_fault;
    g_ptr_array_add(partition->stages, stage);
    g_ptr_array_add(partition->buffers, &stage->output);
    return stage;
}

static void add_input(const Fusion *fusion, const Stage *stage) {
    const IrChannel *channel = mapper_channel(stage);
    const MrRates rates = channel->flow.steady;
    const int64_t origin = mr_flow_reads_at(&channel->flow, stage->node->startup);
    while (channel->producer->kind == MR_DUPLICATE && fusion_in_region(fusion, channel->producer))
        channel = channel->producer->inputs->pdata[0];
    const MrPort port = {channel->id, false, (int32_t)mr_divide_up(rates.pop, stage->trips), origin,
                         .window = {stage->trips, rates.pop, rates.peek}};
    g_ptr_array_add(fusion->partition->ports,
                    ARENA_COPY(fusion->arena, Port, port, .transfer = TRANSFER_NONE,
                               .in_scratch = fusion_in_region(fusion, channel->producer),
                               .input = ARENA_COPY(fusion->arena, Input, .channel = channel)));
}

void fusion_read_in_place(Fusion *fusion, const IrNode *node) {
    Partition *partition = fusion->partition;
    const IrChannel *channel = node->outputs->len ? node->outputs->pdata[0] : NULL;
    if (!channel || !fusion_is_wanted(fusion, channel))
        return;
    Stage *stage = add_stage(fusion, node);
    if (mapper_rates(stage).peek)
        add_input(fusion, stage);
    Port *output = fusion_new_output(fusion, channel, stage->output.width);
    output->number = (int32_t)partition->ports->len;
    output->transfer = stage->output.is_in_place ? TRANSFER_NONE : TRANSFER_ITEMS;
    output->source.slots.column_stride = 1;
    g_ptr_array_add(partition->ports, output);
    partition->lead = mr_round_up(partition->lead, partition->lanes);
    stage->has_one_tick = partition->lanes > 1 && stage->trips % partition->lanes == 0 &&
                          mapper_body(stage)->clock[IR_TICK];
    const int64_t earliest = fusion->regions->placements[node->id].earliest;
    stage->first_valid = (earliest - node->startup) * stage->trips + partition->lead;
}
