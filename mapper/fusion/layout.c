/* Chooses the length of a partition's step, and places its buffers in its slots. */
#include "ir/graph/balance.h"
#include "mapper/fusion/fusion.h"
#include "mapper/plan/jamming.h"

enum {
    LONGEST_STEP = 256,
    LONGEST_SPARSE_STEP = 8192,
    DELAYED_STEP = 64, /* a step whose work a long delay outweighs */

    /* Moving the kept entries may take one part in so many of a step's operations. A move costs
     * far more than an operation of a jammed loop, most of which share a load or fuse. */
    SHIFT_SHARE = 128,
    BLOCKED_SHARE = 8, /* of the budget: a step that takes more is worth running in passes */
    MINOR_SHARE = 20,  /* a stage with less than one part in so many has no say in the step */
};

int64_t fusion_budget(const MrDeviceModel *model) {
    return model->local_memory_bytes * 3 / 4;
}

static double stage_operations(const Stage *stage) {
    return stage->output.count * stage->node->filter->operations;
}

/* Instructions on whole vectors, for one of the partition's own iterations. */
static double operations_of(const Partition *partition) {
    double operations = 0;
    FOR_EACH (const Stage, stage, partition->stages)
        operations += stage_operations(stage);
    FOR_EACH (const Port, port, partition->ports)
        operations += port->port.rate * (partition->lanes > 1 ? (double)PRICE_TRANSPOSE : 1);
    return operations;
}

int32_t fusion_shortest_segment(const Partition *partition) {
    /* A group also has its tables to copy. */
    if (mapper_has_groups(partition))
        return MR_WORK_PER_REPEATED * MAX(1, mapper_steps_for(partition, partition->warm));
    double repeated = 0;
    FOR_EACH (const Buffer, buffer, partition->buffers)
        repeated += mapper_steps_for(partition, buffer->warm) *
                    (buffer->stage ? stage_operations(buffer->stage)
                                   : (double)PRICE_TRANSPOSE * buffer->count);
    return 1 + (int32_t)(MR_WORK_PER_REPEATED * partition->share * repeated /
                         (1 + operations_of(partition)));
}

static Transfer transfer_for(const Partition *partition, int64_t scalars) {
    if (partition->lanes == 1)
        return TRANSFER_ITEMS;
    if (partition->adjacent && scalars <= partition->lanes && (scalars & (scalars - 1)) == 0)
        return TRANSFER_PACKED;
    return scalars >= partition->lanes ? TRANSFER_ROWS : TRANSFER_ITEMS;
}

/* Loads and stores that move the kept entries, once in each step. */
static double shift_of(const Partition *partition) {
    double shifted = 0;
    FOR_EACH (const Buffer, buffer, partition->buffers)
        shifted += 2.0 * buffer->kept * buffer->width;
    return shifted;
}

static bool is_long_enough(const Partition *partition, const Jamming *jamming, int64_t step) {
    const double operations = operations_of(partition);
    FOR_EACH (const Port, port, partition->ports)
        if (partition->lanes > 1 &&
            transfer_for(partition, step * port->port.rate) == TRANSFER_ITEMS)
            return false;
    FOR_EACH (const Stage, stage, partition->stages) {
        const Jamming wanted = jamming[stage_index];
        if (wanted.matters && stage_operations(stage) * MINOR_SHARE > operations &&
            step * stage->output.count % wanted.factor != 0)
            return false;
    }
    return shift_of(partition) * SHIFT_SHARE <= operations * (double)step;
}

int64_t fusion_reserve(GArray *extents, int64_t floor, int64_t size, int32_t now,
                       int32_t last_use) {
    /* Among very many that are in use, it looks for a gap only now and then. */
    enum { MANY = 128 };
    const Extent last = extents->len > MANY && extents->len % MANY
                            ? g_array_index(extents, Extent, extents->len - 1)
                            : (Extent){.last_use = INT32_MIN};
    const bool appends = last.last_use >= now;
    guint place = appends ? extents->len : 0;
    int64_t start = appends ? last.end : floor;
    while (place < extents->len) {
        const Extent extent = g_array_index(extents, Extent, place);
        if (extent.last_use < now) {
            g_array_remove_index(extents, place);
        } else if (start + size > extent.start) {
            start = extent.end;
            place++;
        } else {
            break;
        }
    }
    g_array_insert_vals(extents, place, &(Extent){start, start + size, last_use}, 1);
    return start;
}

static int64_t slots_of(const Partition *partition, const Buffer *buffer) {
    const int64_t entries = buffer->is_reused ? mapper_entries(partition, buffer)
                                              : (int64_t)partition->step * buffer->count;
    return buffer->is_in_place ? 0 : (buffer->kept + entries) * buffer->width;
}

/* A long array starts at a cache line, so that the two parts of a complex number share one. */
static int64_t alignment_of(const Partition *partition, int64_t slots) {
    enum { LONG_ARRAY = 64 }; /* slots */
    return partition->lanes > 1 && slots >= LONG_ARRAY
               ? MAX(1, MAPPER_CACHE_LINE / partition->lanes)
               : 1;
}

static int32_t reserve_slots(const Partition *partition, GArray *extents, int64_t floor,
                             int64_t slots, int32_t now, int32_t last_use) {
    const int64_t alignment = alignment_of(partition, slots);
    return (int32_t)mr_round_up(
        fusion_reserve(extents, floor, slots + alignment - 1, now, last_use), alignment);
}

static bool lasts(const Buffer *buffer) {
    return buffer->kept || (buffer->is_in_passes && !buffer->is_reused);
}

/* Buffers that last from step to step, or from pass to pass, have their slots to themselves. The
 * rest share by lifetime. */
static void place_buffers(const Fusion *fusion, const Jamming *jamming, int32_t step) {
    Partition *partition = fusion->partition;
    const int64_t slot_bytes = partition->lanes * (int64_t)sizeof(MrScalar);
    partition->step = step;
    int64_t floor = partition->constant_count;
    FOR_EACH (Buffer, buffer, partition->buffers) {
        if (lasts(buffer))
            floor = mr_round_up(floor, alignment_of(partition, slots_of(partition, buffer)));
        buffer->base = (int32_t)floor;
        buffer->gap = 0;
        buffer->pitch = (int32_t)slots_of(partition, buffer) - buffer->kept * buffer->width;
        floor += lasts(buffer) ? slots_of(partition, buffer) : 0;
    }
    int64_t slots = floor;
    int64_t private_slots = 0;
    g_autoptr(GArray) extents = g_array_new(FALSE, FALSE, sizeof(Extent));
    FOR_EACH (Buffer, buffer, partition->buffers) {
        const int32_t now = buffer->stage ? buffer->stage->node->id : -1;
        if (!lasts(buffer))
            buffer->base = reserve_slots(partition, extents, floor, slots_of(partition, buffer),
                                         now, buffer->usage->last_reader);
        slots = mr_max(slots, buffer->base + slots_of(partition, buffer));
        Stage *stage = (Stage *)buffer->stage;
        if (!stage)
            continue;
        const int64_t locals = stage->node->filter->local_scalars;
        const bool is_private = locals * slot_bytes <= MAPPER_PRIVATE_BYTES / 16;
        stage->workspace =
            is_private ? -1 : reserve_slots(partition, extents, floor, locals, now, now);
        stage->jam = is_private && jamming ? jamming[buffer_index - fusion->inputs->len].factor : 1;
        while (mapper_entries(partition, buffer) % stage->jam)
            stage->jam /= 2;
        if (is_private)
            private_slots = mr_max(private_slots, locals * stage->jam);
        else
            slots = mr_max(slots, stage->workspace + locals);
    }
    partition->slots = (int32_t)mr_min(slots, INT32_MAX);
    partition->bytes = (slots + private_slots) * slot_bytes;
}

static Transfer transfer_of(const Partition *partition, const Port *port) {
    if (port->transfer == TRANSFER_NONE)
        return TRANSFER_NONE;
    if (!port->input || !port->input->buffer.is_in_passes)
        return transfer_for(partition, (int64_t)partition->step * port->port.rate);
    return mapper_entries(partition, &port->input->buffer) >= partition->lanes ? TRANSFER_ROWS
                                                                               : TRANSFER_ITEMS;
}

/* No cut makes the working set smaller than one firing. If that overflows the cache as it is, a cut
 * would only add transposes. */
static bool is_as_small_as_a_firing(const Partition *partition) {
    int64_t largest = 0;
    FOR_EACH (const Stage, stage, partition->stages)
        largest = mr_max(largest, (int64_t)mapper_rates(stage).peek + mapper_rates(stage).push +
                                      stage->node->filter->local_scalars);
    return partition->bytes <= largest * partition->lanes * IR_SCALAR_BYTES * 5 / 4;
}

/* Whether items that only wait on a channel, as in a delay, cost more to shift than a step's work.
 * Between two partitions they would cost nothing. */
static bool has_long_delay(const Partition *partition) {
    double waiting = shift_of(partition);
    FOR_EACH (const Stage, stage, partition->stages)
        waiting -= 2.0 * (mapper_rates(stage).peek - mapper_rates(stage).pop);
    return partition->lanes > 1 && waiting > operations_of(partition) * DELAYED_STEP;
}

/* Returns whether the buffers fit. */
static bool choose_step(Fusion *fusion) {
    Partition *partition = fusion->partition;
    const Knobs *knobs = partition->knobs;
    const bool jams = partition->lanes > 1 && fusion->plan->options.optimisation >= 2;
    Jamming *jamming = ARENA_ARRAY(fusion->arena, Jamming, partition->stages->len);
    FOR_EACH (const Stage, stage, partition->stages)
        jamming[stage_index] =
            jams ? mapper_jamming(stage->node->filter, knobs) : (Jamming){1, false};

    const int64_t budget = fusion_budget(&fusion->plan->model);
    place_buffers(fusion, jamming, 1);
    if (jams && partition->bytes > budget / BLOCKED_SHARE)
        fusion_block(fusion);
    place_buffers(fusion, jamming, 1);
    const bool fits = (partition->bytes <= budget || is_as_small_as_a_firing(partition)) &&
                      !has_long_delay(partition);
    /* A window that overflows the cache as it is still gains from jamming. */
    const int64_t room = partition->bytes > budget ? partition->bytes * 3 / 2 : budget;
    while (partition->passes == 1 && partition->step < knobs_get(knobs, KNOB_STEP, LONGEST_STEP) &&
           partition->bytes <= room &&
           (knobs_has(knobs, KNOB_STEP) || !is_long_enough(partition, jamming, partition->step)))
        place_buffers(fusion, jamming, partition->step * 2);
    if (partition->bytes > room && partition->step > 1)
        place_buffers(fusion, jamming, partition->step / 2);
    /* A long window of which little is read, as in an echo, costs more to move than a step that
     * outgrows the cache does. */
    while (partition->passes == 1 && !knobs_has(knobs, KNOB_STEP) &&
           partition->step < LONGEST_SPARSE_STEP &&
           shift_of(partition) > operations_of(partition) * partition->step)
        place_buffers(fusion, jamming, partition->step * 2);
    return fits;
}

/* A reduction that is too large for lanes would mostly wait for its own sums, so a core takes two
 * at once. More would make batches too large. */
static int32_t firings_in_place(const Fusion *fusion) {
    enum { LARGEST_PAIRED = 1 << 24, MOST_PUSHED = 1024 }; /* scalars */
    const Partition *partition = fusion->partition;
    const Stage *stage = partition->stages->pdata[0];
    const MrRates rates = mapper_rates(stage);
    const bool pairs = partition->lanes == 1 && stage->trips == 1 &&
                       fusion->plan->options.optimisation >= 2 &&
                       rates.peek > MAPPER_LARGEST_FIRING / 2 && rates.peek <= LARGEST_PAIRED &&
                       rates.push <= MOST_PUSHED &&
                       mapper_jamming(stage->node->filter, partition->knobs).factor > 2;
    return pairs ? 2 : 1;
}

bool fusion_lay_out(Fusion *fusion) {
    Partition *partition = fusion->partition;
    const bool is_in_place = mapper_is_in_place(partition);
    const int64_t period = is_in_place ? 1 : fusion_align_ticks(partition);
    partition->adjacent = partition->warm == 0 && period == 1;
    /* In place, a longer step would take neighbouring lanes off neighbouring items. */
    if (is_in_place) {
        const int32_t firings = firings_in_place(fusion);
        place_buffers(fusion, &(Jamming){.factor = firings}, firings);
    }
    const bool fits = is_in_place || choose_step(fusion);
    partition->alignment = (int32_t)(period / ir_greatest_common_divisor(period, partition->step));
    FOR_EACH (Port, port, partition->ports)
        port->transfer = transfer_of(partition, port);
    return fits;
}

void fusion_lay_out_registers(Fusion *fusion) {
    place_buffers(fusion, NULL, fusion->partition->step);
}
