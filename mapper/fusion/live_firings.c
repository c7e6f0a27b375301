/* Traces what a partition's outputs need back to its inputs. */
#include "mapper/fusion/fusion.h"

static bool is_member(const Fusion *fusion, const IrNode *node) {
    return g_hash_table_contains(fusion->members, node);
}

static int64_t own_repetitions(const Fusion *fusion, const IrNode *node) {
    return node->repetitions / fusion->partition->scale;
}

static void init_buffer(Fusion *fusion, Buffer *buffer, const Stage *writer, int64_t start,
                        int64_t period) {
    const int32_t width = writer ? mapper_rates(writer).push : 1;
    *buffer = (Buffer){writer, width, .run = width,
                       .usage = ARENA_COPY(fusion->arena, Usage, start, period, .lowest = INT64_MAX,
                                           .highest = INT64_MIN)};
}

static Buffer *output_of(Fusion *fusion, const IrNode *node) {
    Stage *stage = g_hash_table_lookup(fusion->stages, node);
    if (stage)
        return &stage->output;
    const int64_t period = own_repetitions(fusion, node);
    stage = ARENA_COPY(fusion->arena, Stage, node, .jam = 1, .workspace = -1,
                       .pace = &fusion->regions->placements[node->id].pace);
    init_buffer(fusion, &stage->output, stage, node->startup, period);
    stage->output.usage->ranks = ARENA_ARRAY(fusion->arena, int32_t, period + 1);
    g_hash_table_insert(fusion->stages, (gpointer)node, stage);
    return &stage->output;
}

static Buffer *input_from(Fusion *fusion, const IrChannel *channel) {
    Input *input = g_hash_table_lookup(fusion->inputs_by_channel, channel);
    if (input)
        return &input->buffer;
    input = ARENA_COPY(fusion->arena, Input, .channel = channel);
    init_buffer(fusion, &input->buffer, NULL,
                mr_flow_consumed(&channel->flow, channel->consumer->startup),
                own_repetitions(fusion, channel->consumer) * channel->flow.steady.pop);
    g_ptr_array_add(fusion->inputs, input);
    g_hash_table_insert(fusion->inputs_by_channel, (gpointer)channel, input);
    return &input->buffer;
}

/* Where each branch's share starts in a cycle. A splitter's are also found by channel. */
static const int32_t *offsets_of(Fusion *fusion, const IrNode *node) {
    int32_t *offsets = g_hash_table_lookup(fusion->offsets, node);
    if (offsets)
        return offsets;
    const GPtrArray *branches = node->kind == MR_JOIN ? node->inputs : node->outputs;
    offsets = ARENA_ARRAY(fusion->arena, int32_t, branches->len + 1);
    FOR_EACH (const IrChannel, branch, branches) {
        offsets[branch_index + 1] =
            offsets[branch_index] +
            (node->kind == MR_JOIN ? branch->flow.steady.pop : branch->flow.steady.push);
        if (node->kind == MR_SPLIT)
            g_hash_table_insert(fusion->offsets, (gpointer)branch, &offsets[branch_index]);
    }
    g_hash_table_insert(fusion->offsets, (gpointer)node, offsets);
    return offsets;
}

static guint branch_holding(const int32_t *offsets, guint count, int32_t part) {
    guint low = 0;
    while (count - low > 1) {
        const guint middle = (low + count) / 2;
        if (offsets[middle] <= part)
            low = middle;
        else
            count = middle;
    }
    return low;
}

/* Every partition reads through a duplicate splitter, so that no copies cross a cut. */
static bool sees_through(const Fusion *fusion, const IrNode *node) {
    return is_member(fusion, node) ||
           (node->kind == MR_DUPLICATE && fusion_in_region(fusion, node));
}

Origin fusion_resolve(Fusion *fusion, const IrChannel *channel, int64_t position) {
    while (sees_through(fusion, channel->producer)) {
        const IrNode *node = channel->producer;
        const int64_t firing = mr_flow_writer_of(&channel->flow, position);
        int32_t part = (int32_t)(position - mr_flow_writes_at(&channel->flow, firing));
        guint input = 0;
        if (node->filter) {
            const IrSource *sources =
                fusion->plan->options.optimisation > 0 ? node->filter->sources : NULL;
            if (!sources)
                return (Origin){output_of(fusion, node), firing, .part = part};
            if (sources[part].offset < 0)
                return (Origin){.constant = sources[part].constant};
            part = sources[part].offset;
        } else if (node->kind == MR_JOIN) {
            const int32_t *offsets = offsets_of(fusion, node);
            input = branch_holding(offsets, node->inputs->len, part);
            part -= offsets[input];
        } else if (node->kind == MR_SPLIT) {
            offsets_of(fusion, node);
            part += *(const int32_t *)g_hash_table_lookup(fusion->offsets, channel);
        }
        channel = node->inputs->pdata[input];
        position = mr_flow_reads_at(&channel->flow, firing) + part;
    }
    return (Origin){input_from(fusion, channel), .firing = position};
}

int64_t fusion_entry(const Buffer *buffer, int64_t firing) {
    const Usage *usage = buffer->usage;
    const int64_t periods = mr_divide_down(firing - usage->start, usage->period);
    const int64_t place = firing - usage->start - periods * usage->period;
    return periods * buffer->count + (buffer->stage ? usage->ranks[place] : place) - usage->edge;
}

int64_t fusion_firing(const Buffer *buffer, int64_t entry) {
    const Usage *usage = buffer->usage;
    const int64_t periods = mr_divide_down(entry + usage->edge, buffer->count);
    const int64_t rank = entry + usage->edge - periods * buffer->count;
    return usage->start + periods * usage->period + (buffer->stage ? usage->live[rank] : rank);
}

int64_t fusion_scalar(Origin origin) {
    return fusion_entry(origin.buffer, origin.firing) * origin.buffer->width + origin.part;
}

int64_t fusion_window(const Stage *stage, int64_t entry) {
    return mr_flow_reads_at(&mapper_channel(stage)->flow, fusion_firing(&stage->output, entry));
}

/* Until a stage is settled, its ranks only mark the live places. */
static void demand(Fusion *fusion, const IrChannel *channel, int64_t from, int64_t to,
                   const Stage *stage, Reading *reading) {
    for (int64_t position = from; position < to; position++) {
        const Origin origin = fusion_resolve(fusion, channel, position);
        Buffer *buffer = origin.buffer;
        if (!buffer) {
            gpointer bits = GINT_TO_POINTER(origin.constant.i);
            if (!g_hash_table_contains(fusion->constants, bits))
                g_hash_table_insert(fusion->constants, bits,
                                    GINT_TO_POINTER(++fusion->partition->constant_count));
            continue;
        }
        Usage *usage = buffer->usage;
        const int64_t offset = origin.firing - usage->start;
        if (buffer->stage)
            usage->ranks[offset - mr_divide_down(offset, usage->period) * usage->period] = 1;
        usage->lowest = mr_min(usage->lowest, origin.firing);
        usage->highest = mr_max(usage->highest, origin.firing);
        usage->last_reader = MAX(usage->last_reader, stage ? stage->node->id : INT32_MAX);
        buffer->warm = MAX(buffer->warm, stage ? stage->output.warm : 0);
        if (usage->listed_by != reading)
            g_ptr_array_add(reading->buffers, buffer);
        usage->readers += usage->listed_by != reading;
        usage->listed_by = reading;
    }
}

/* All the firings of a stage with a clock are live, since the clock counts each of them. */
static void rank_live_firings(Fusion *fusion, Buffer *buffer) {
    Usage *usage = buffer->usage;
    const bool has_clock = fusion_has_clock(buffer->stage);
    usage->live = ARENA_ARRAY(fusion->arena, int32_t, usage->period);
    for (int32_t place = 0; place <= usage->period; place++) {
        const bool is_live = usage->ranks[place] || (has_clock && place < usage->period);
        usage->ranks[place] = buffer->count;
        if (is_live)
            usage->live[buffer->count++] = place;
    }
}

/* An iteration makes the newest entries that it reads, and finds the older ones kept. A stage that
 * can fault keeps to the schedule as written, so that it faults when the interpreter does. */
static void settle(Fusion *fusion, Buffer *buffer) {
    if (buffer->stage)
        rank_live_firings(fusion, buffer);
    else
        buffer->count = (int32_t)buffer->usage->period;
    const int64_t lowest = fusion_entry(buffer, buffer->usage->lowest);
    const int64_t newest_start = fusion_entry(buffer, buffer->usage->highest) + 1 - buffer->count;
    const bool may_fault = buffer->stage && buffer->stage->node->filter->may_fault;
    buffer->usage->edge = mr_max(newest_start, may_fault ? 0 : mr_min(lowest, 0));
    buffer->kept = (int32_t)mr_max(0, buffer->usage->edge - lowest);

    buffer->warm += (int32_t)mr_divide_up(buffer->kept, buffer->count);
    fusion->partition->warm = MAX(fusion->partition->warm, buffer->warm);
    fusion->partition->may_fault |= may_fault;
}

static void demand_windows(Fusion *fusion, Stage *stage) {
    stage->input.buffers = arena_list(fusion->arena);
    int64_t done = INT64_MIN;
    for (int32_t entry = 0; entry < stage->output.count && stage->node->inputs->len; entry++) {
        const int64_t start = fusion_window(stage, entry);
        const int64_t end = start + mapper_channel(stage)->flow.steady.peek;
        demand(fusion, mapper_channel(stage), mr_max(start, done), end, stage, &stage->input);
        done = end;
    }
}

bool fusion_is_wanted(const Fusion *fusion, const IrChannel *channel) {
    return channel->flow.steady.push &&
           (!fusion_in_region(fusion, channel->consumer) || fusion->wanted[channel->id]);
}

Port *fusion_new_output(const Fusion *fusion, const IrChannel *channel, int32_t rate) {
    Partition *partition = fusion->partition;
    const bool in_scratch = fusion_in_region(fusion, channel->consumer);
    const MrPort port = {channel->id, true, rate,
                         .origin = mr_flow_writes_at(&channel->flow, channel->producer->startup)};
    if (in_scratch)
        partition->lead = mr_max(
            partition->lead,
            mr_divide_up(port.origin - fusion->regions->earliest_reads[channel->id], port.rate));
    return ARENA_COPY(fusion->arena, Port, port, .in_scratch = in_scratch,
                      .source.buffers = arena_list(fusion->arena));
}

static void add_output(Fusion *fusion, const IrChannel *channel, GPtrArray *outputs) {
    const int64_t rate = own_repetitions(fusion, channel->producer) * channel->flow.steady.push;
    Port *output = fusion_new_output(fusion, channel, (int32_t)rate);
    g_ptr_array_add(outputs, output);
    demand(fusion, channel, output->port.origin, output->port.origin + rate, NULL, &output->source);
}

static gint compare_channels(gconstpointer first, gconstpointer second) {
    return (*(Input *const *)first)->channel->id - (*(Input *const *)second)->channel->id;
}

void fusion_find_demand(Fusion *fusion) {
    Partition *partition = fusion->partition;
    g_autoptr(GPtrArray) outputs = g_ptr_array_new();
    FOR_EACH (const IrNode, node, partition->nodes)
        FOR_EACH (const IrChannel, output, node->outputs)
            if (fusion_is_wanted(fusion, output))
                add_output(fusion, output, outputs);
    /* A GPU's accesses are simplest if the lead is a whole number of quads. */
    FOR_EACH (const Port, output, outputs) {
        const int64_t iterations = QUAD / group_aligned(QUAD, output->port.rate);
        if (fusion->plan->model.kind == MR_DEVICE_GPU)
            partition->lead = mr_round_up(partition->lead, iterations);
    }
    for (guint i = partition->nodes->len; i-- > 0;) {
        Stage *stage = g_hash_table_lookup(fusion->stages, partition->nodes->pdata[i]);
        if (!stage)
            continue;
        settle(fusion, &stage->output);
        g_ptr_array_insert(partition->stages, 0, stage);
        demand_windows(fusion, stage);
        stage->first_valid =
            fusion_entry(&stage->output, fusion->regions->placements[stage->node->id].earliest) +
            partition->lead * stage->output.count;
    }

    g_ptr_array_sort(fusion->inputs, compare_channels);
    FOR_EACH (Input, input, fusion->inputs) {
        Buffer *buffer = &input->buffer;
        const int64_t warm = buffer->warm;
        settle(fusion, buffer);
        g_ptr_array_add(partition->buffers, buffer);
        input->reach = warm * buffer->count + buffer->kept;
        const MrPort port = {input->channel->id, false, buffer->count,
                             .origin = fusion_firing(buffer, 0)};
        g_ptr_array_add(partition->ports,
                        ARENA_COPY(fusion->arena, Port, port,
                                   .in_scratch = fusion_in_region(fusion, input->channel->producer),
                                   .input = input));
    }
    FOR_EACH (Stage, stage, partition->stages)
        g_ptr_array_add(partition->buffers, &stage->output);
    g_ptr_array_extend(partition->ports, outputs, NULL, NULL);
    FOR_EACH (Port, port, partition->ports)
        port->number = (int32_t)port_index;
}
