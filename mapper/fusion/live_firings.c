/* Traces what a partition's outputs need back to its inputs. */
#include "mapper/fusion/fusion.h"

static bool is_member(const Fusion *fusion, const IrNode *node) {
    return g_hash_table_contains(fusion->members, node);
}

static int64_t own_repetitions(const Fusion *fusion, const IrNode *node) {
    return node->repetitions / fusion->partition->scale;
}

static Buffer *buffer_for(Fusion *fusion, const IrNode *node, const IrChannel *channel) {
    const void *key = node ? (const void *)node : channel;
    Buffer *buffer = g_hash_table_lookup(fusion->buffers, key);
    if (buffer)
        return buffer;
    buffer = ARENA_COPY(fusion->arena, Buffer, node, channel, .width = 1, .stride = 1,
                        .workspace = -1, .jam = 1, .lowest = INT64_MAX, .highest = INT64_MIN);
    if (node) {
        buffer->stride = buffer->width = node->filter->phases[MR_WORK].rates.push;
        buffer->start = node->startup;
        buffer->pace = &fusion->regions->placements[node->id].pace;
        buffer->period = own_repetitions(fusion, node);
        buffer->ranks = ARENA_ARRAY(fusion->arena, int32_t, buffer->period + 1);
    } else {
        buffer->start = mr_flow_consumed(&channel->flow, channel->consumer->startup);
        buffer->period = own_repetitions(fusion, channel->consumer) * channel->flow.steady.pop;
        g_ptr_array_add(fusion->inputs, buffer);
    }
    g_hash_table_insert(fusion->buffers, (gpointer)key, buffer);
    return buffer;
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

static bool in_region(const Fusion *fusion, const IrNode *node) {
    return fusion->regions->placements[node->id].region == fusion->partition->region;
}

/* Every partition reads through a duplicate splitter, so that no copies cross a cut. */
static bool sees_through(const Fusion *fusion, const IrNode *node) {
    return is_member(fusion, node) || (node->kind == MR_DUPLICATE && in_region(fusion, node));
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
                return (Origin){buffer_for(fusion, node, NULL), firing, .part = part};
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
    return (Origin){buffer_for(fusion, NULL, channel), .firing = position};
}

int64_t fusion_entry(const Buffer *buffer, int64_t firing) {
    const int64_t periods = mr_divide_down(firing - buffer->start, buffer->period);
    const int64_t place = firing - buffer->start - periods * buffer->period;
    return periods * buffer->count + (buffer->node ? buffer->ranks[place] : place) - buffer->edge;
}

int64_t fusion_firing(const Buffer *buffer, int64_t entry) {
    const int64_t periods = mr_divide_down(entry + buffer->edge, buffer->count);
    const int64_t rank = entry + buffer->edge - periods * buffer->count;
    return buffer->start + periods * buffer->period + (buffer->node ? buffer->live[rank] : rank);
}

/* Until a stage is settled, its ranks only mark the live places. */
static void demand(Fusion *fusion, const IrChannel *channel, int64_t from, int64_t to,
                   const Buffer *stage, Reading *reading) {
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
        const int64_t since_start = origin.firing - buffer->start;
        if (buffer->node)
            buffer->ranks[since_start -
                          mr_divide_down(since_start, buffer->period) * buffer->period] = 1;
        buffer->lowest = mr_min(buffer->lowest, origin.firing);
        buffer->highest = mr_max(buffer->highest, origin.firing);
        buffer->last_reader = MAX(buffer->last_reader, stage ? stage->node->id : INT32_MAX);
        buffer->warm = MAX(buffer->warm, stage ? stage->warm : 0);
        if (buffer->listed_by != reading)
            g_ptr_array_add(reading->buffers, buffer);
        buffer->readers += buffer->listed_by != reading;
        buffer->listed_by = reading;
    }
}

/* A clock counts every firing. */
static void rank_live_firings(Fusion *fusion, Buffer *stage) {
    const bool has_clock = fusion_has_clock(stage);
    stage->live = ARENA_ARRAY(fusion->arena, int32_t, stage->period);
    for (int32_t place = 0; place <= stage->period; place++) {
        const bool is_live = stage->ranks[place] || (has_clock && place < stage->period);
        stage->ranks[place] = stage->count;
        if (is_live)
            stage->live[stage->count++] = place;
    }
}

/* An iteration makes the newest entries that it reads, and finds the older ones kept. A stage that
 * can fault keeps to the schedule as written, so that it faults when the interpreter does. */
static void settle(Fusion *fusion, Buffer *buffer) {
    if (buffer->node)
        rank_live_firings(fusion, buffer);
    else
        buffer->count = (int32_t)buffer->period;
    const int64_t lowest = fusion_entry(buffer, buffer->lowest);
    const int64_t newest_start = fusion_entry(buffer, buffer->highest) + 1 - buffer->count;
    const bool may_fault = buffer->node && buffer->node->filter->may_fault;
    buffer->edge = mr_max(newest_start, may_fault ? 0 : mr_min(lowest, 0));
    buffer->kept = (int32_t)mr_max(0, buffer->edge - lowest);
    buffer->reach = (int64_t)buffer->warm * buffer->count + buffer->kept;
    buffer->warm += (int32_t)mr_divide_up(buffer->kept, buffer->count);
    fusion->partition->warm = MAX(fusion->partition->warm, buffer->warm);
    fusion->partition->may_fault |= may_fault;
}

static void demand_windows(Fusion *fusion, Buffer *stage) {
    stage->input.buffers = arena_list(fusion->arena);
    if (stage->node->inputs->len == 0)
        return;
    const IrChannel *input = stage->node->inputs->pdata[0];
    int64_t done = INT64_MIN;
    for (int32_t entry = 0; entry < stage->count; entry++) {
        const int64_t start = mr_flow_reads_at(&input->flow, fusion_firing(stage, entry));
        demand(fusion, input, mr_max(start, done), start + input->flow.steady.peek, stage,
               &stage->input);
        done = start + input->flow.steady.peek;
    }
}

static void add_output(Fusion *fusion, const IrChannel *channel, GPtrArray *outputs) {
    Partition *partition = fusion->partition;
    const MrFlow *flow = &channel->flow;
    const bool in_scratch = in_region(fusion, channel->consumer);
    if (flow->steady.push == 0 || (in_scratch && !fusion->wanted[channel->id]))
        return;
    const MrPort port = {channel->id, true,
                         (int32_t)(own_repetitions(fusion, channel->producer) * flow->steady.push),
                         mr_flow_writes_at(flow, channel->producer->startup)};
    Port *output = ARENA_COPY(fusion->arena, Port, port, .in_scratch = in_scratch,
                              .source.buffers = arena_list(fusion->arena));
    g_ptr_array_add(outputs, output);
    demand(fusion, channel, port.origin, port.origin + port.rate, NULL, &output->source);
    if (in_scratch)
        partition->lead = mr_max(
            partition->lead,
            mr_divide_up(port.origin - fusion->regions->earliest_reads[channel->id], port.rate));
}

static gint compare_channels(gconstpointer first, gconstpointer second) {
    return (*(Buffer *const *)first)->channel->id - (*(Buffer *const *)second)->channel->id;
}

void fusion_find_demand(Fusion *fusion) {
    Partition *partition = fusion->partition;
    g_autoptr(GPtrArray) outputs = g_ptr_array_new();
    FOR_EACH (const IrNode, node, partition->nodes)
        FOR_EACH (const IrChannel, output, node->outputs)
            add_output(fusion, output, outputs);
    for (guint i = partition->nodes->len; i-- > 0;) {
        Buffer *stage = g_hash_table_lookup(fusion->buffers, partition->nodes->pdata[i]);
        if (!stage)
            continue;
        settle(fusion, stage);
        demand_windows(fusion, stage);
        stage->first_valid =
            fusion_entry(stage, fusion->regions->placements[stage->node->id].earliest) +
            partition->lead * stage->count;
    }
    FOR_EACH (const IrNode, node, partition->nodes)
        if (g_hash_table_contains(fusion->buffers, node))
            g_ptr_array_add(partition->stages, g_hash_table_lookup(fusion->buffers, node));
    g_ptr_array_sort(fusion->inputs, compare_channels);
    FOR_EACH (Buffer, input, fusion->inputs) {
        settle(fusion, input);
        const MrPort port = {input->channel->id, false, input->count, fusion_firing(input, 0)};
        g_ptr_array_add(partition->ports,
                        ARENA_COPY(fusion->arena, Port, port,
                                   .in_scratch = in_region(fusion, input->channel->producer),
                                   .buffer = input));
    }
    g_ptr_array_extend(partition->ports, outputs, NULL, NULL);
    FOR_EACH (Port, port, partition->ports)
        port->number = (int32_t)port_index;
}
