/* Places a tile's buffers. Those whose phases do not overlap share slots. */
#include "mapper/gpu/group.h"

typedef struct {
    Partition *partition;
    GArray *extents[2];  /* from the floor up, and from the top down */
    GPtrArray *from_top; /* int32_t: starts that still count from the top */
    int64_t floor, slots;
} Layout;

/* Where a warp takes several runs of a strip, an odd number of grains from each to the next keeps
 * them in different banks. */
static void pad_runs(const Partition *partition, Buffer *buffer, int32_t run) {
    const int32_t grain = group_aligned(buffer->usage->grain, run);
    if (buffer->kept || mapper_scalars(partition, buffer) == run || run / grain % 2 ||
        partition->group.strips * grain >= partition->group.banks)
        return;
    buffer->run = run;
    buffer->gap = grain;
}

/* The gaps cost nothing in flat code, and a table in any other whose window has one. */
static void choose_gaps(const Partition *partition) {
    FOR_EACH (Buffer, buffer, partition->buffers) {
        buffer->run = buffer->width;
        buffer->gap = 0;
    }
    FOR_EACH (Stage, stage, partition->stages) {
        const Reading *reading = &stage->input;
        const int32_t window = mapper_rates(stage).peek;
        if (stage->jam > 1 || stage->trips || !(stage->is_flat || stage->sections))
            continue;
        pad_runs(partition, &stage->output, stage->output.width);
        Buffer *source = reading->spacing ? reading->buffers->pdata[0] : NULL;
        if (source && !source->stage && source->usage->readers == 1 && reading->is_unbroken &&
            reading->start == 0 && reading->spacing == window)
            pad_runs(partition, source, window);
    }
    FOR_EACH (const Stage, stage, partition->stages)
        FOR_EACH (Buffer, source, stage->input.buffers)
            if (!stage->is_flat && mapper_rates(stage).peek > source->run)
                source->gap = 0;
}

/* Likewise for neighbouring strips. But padding breaks the stride of a window that crosses strips,
 * which only unrolled code does not mind. */
static void choose_pitches(const Partition *partition) {
    FOR_EACH (Buffer, buffer, partition->buffers) {
        const int32_t rate = (int32_t)mapper_rate(partition, buffer);
        buffer->pitch = partition->group.strips > 1 && !buffer->is_in_place
                            ? rate | group_aligned(buffer->usage->grain, rate)
                            : rate;
    }
    FOR_EACH (const Stage, stage, partition->stages) {
        if (stage->is_flat && stage->jam == partition->step * stage->output.count)
            continue;
        FOR_EACH (Buffer, source, stage->input.buffers)
            source->pitch = source->kept ? (int32_t)mapper_rate(partition, source) : source->pitch;
    }
}

static int64_t size_of(const Partition *partition, const Buffer *buffer) {
    return buffer->is_in_place
               ? 0
               : mapper_head(partition, buffer) + (int64_t)partition->group.strips * buffer->pitch;
}

static int64_t in_quads(int64_t slots) {
    return mr_round_up(slots, QUAD);
}

/* Phases take the two ends in turn, so that one's output never leaves a gap too small for the next.
 */
static void reserve(Layout *layout, int32_t *start, int64_t size, int32_t first, int32_t last) {
    const int side = first % 2;
    size = in_quads(size);
    const int64_t offset = fusion_reserve(layout->extents[side], 0, size, first, last);
    *start = (int32_t)(side ? offset + size : layout->floor + offset);
    if (side)
        g_ptr_array_add(layout->from_top, start);
    const GArray *others = layout->extents[1 - side];
    guint end = others->len;
    while (end > 0 && g_array_index(others, Extent, end - 1).last_use < first)
        end--;
    const int64_t opposite = end ? g_array_index(others, Extent, end - 1).end : 0;
    layout->slots = mr_max(layout->slots, layout->floor + offset + size + opposite);
}

/* What lives from one step into the next has its slots to itself. */
static void place_lasting(Layout *layout) {
    const Group *group = &layout->partition->group;
    g_autoptr(GHashTable) stored_late = g_hash_table_new(NULL, NULL);
    EACH_JOB (job, group)
        if (job->kind == JOB_STORE && job->slices)
            FOR_EACH (Buffer, source, job->port->source.buffers)
                g_hash_table_add(stored_late, source);
    FOR_EACH (Buffer, buffer, layout->partition->buffers) {
        const bool lasts = buffer->kept || buffer->usage->first_phase < 0 ||
                           g_hash_table_contains(stored_late, buffer);
        const int64_t head = mapper_head(layout->partition, buffer);
        buffer->base = lasts ? (int32_t)(in_quads(layout->floor + head) - head) : -1;
        if (lasts)
            layout->floor = buffer->base + size_of(layout->partition, buffer);
    }
    FOR_EACH (Stage, stage, layout->partition->stages)
        stage->workspace = -1;
    layout->slots = layout->floor = in_quads(layout->floor);
}

/* A shared firing has one workspace. Otherwise each work-item uses its own over and over. */
static void place_job(Layout *layout, const Job *job) {
    const Partition *partition = layout->partition;
    const Group *group = &partition->group;
    Stage *stage = job->stage;
    Buffer *buffer = mapper_target(job);
    if (buffer->base < 0)
        reserve(layout, &buffer->base, size_of(partition, buffer), job->phase,
                buffer->usage->last_phase);
    if (!stage || !stage->workspace_pitch || stage->workspace >= 0)
        return;
    const int64_t copies = stage->sections
                               ? (int64_t)group->strips * partition->step * buffer->count
                               : mr_min(mapper_tasks(partition, job), group->computers);
    reserve(layout, &stage->workspace, copies * stage->workspace_pitch, job->phase,
            buffer->usage->written_phase);
}

static bool overlap(const Partition *partition, const Buffer *a, const Buffer *b) {
    return a->base < b->base + size_of(partition, b) && b->base < a->base + size_of(partition, a);
}

/* Whether a step only stores in its last phase and loads in its first, and in different slots. */
static bool can_stay_open(const Fusion *fusion) {
    const Partition *partition = fusion->partition;
    const Group *group = &partition->group;
    if (group->movers || group->phases < 2)
        return false;
    EACH_JOB (job, group) {
        if (job->phase == 0 && job->kind != JOB_LOAD)
            return false;
        if (job->phase < group->phases - 1 || job->kind == JOB_CARRY)
            continue;
        if (job->kind != JOB_STORE)
            return false;
        FOR_EACH (const Buffer, source, job->port->source.buffers)
            FOR_EACH (const Input, input, fusion->inputs)
                if (overlap(partition, source, &input->buffer))
                    return false;
    }
    return true;
}

void group_lay_out(Fusion *fusion) {
    Partition *partition = fusion->partition;
    Group *group = &partition->group;
    g_autoptr(GArray) low = g_array_new(FALSE, FALSE, sizeof(Extent));
    g_autoptr(GArray) high = g_array_new(FALSE, FALSE, sizeof(Extent));
    g_autoptr(GPtrArray) from_top = g_ptr_array_new();
    group_choose_grains(partition);
    choose_gaps(partition);
    choose_pitches(partition);
    group_fit_widths(partition);
    group->flag = -1;
    FOR_EACH (const Stage, stage, partition->stages)
        if (stage->node->filter->may_fault && stage->traits->may_spin)
            group->flag = partition->constant_count;
    Layout layout = {
        partition, {low, high}, from_top, .floor = partition->constant_count + (group->flag >= 0)};
    place_lasting(&layout);
    EACH_JOB (job, group)
        if (job->kind != JOB_STORE)
            place_job(&layout, job);
    FOR_EACH (int32_t, start, from_top)
        *start = (int32_t)(layout.slots - *start);
    partition->slots = (int32_t)mr_min(layout.slots, INT32_MAX);
    partition->bytes = layout.slots * (int64_t)sizeof(MrScalar);
    group->local_slots = group->in_scratch ? 0 : layout.slots;
    group->barriers = layout.slots ? group->phases - can_stay_open(fusion) : 0;
}
