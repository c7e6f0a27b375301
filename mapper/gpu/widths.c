/* A device's compiler joins accesses to two or four neighbouring slots, if it can see that they are
 * aligned. This predicts where it will, so that the layout can keep those slots aligned. */
#include "ir/code/walk.h"
#include "mapper/gpu/group.h"

/* Beside a buffer's heaviest user, one with less than a part in so many has no say in its grain. */
enum { MINOR_SHARE = 4 };

static int64_t scalar_of(Origin origin) {
    return origin.buffer ? fusion_scalar(origin) : 0;
}

static void survey_window(Fusion *fusion, Reading *reading, const IrChannel *channel, int64_t start,
                          int64_t length) {
    Origin before = fusion_resolve(fusion, channel, start);
    reading->start = scalar_of(before);
    reading->grain = QUAD;
    reading->is_unbroken = before.buffer != NULL;
    for (int64_t i = 1; i < length && reading->grain > 1; i++) {
        const Origin origin = fusion_resolve(fusion, channel, start + i);
        if (!origin.buffer || origin.buffer != before.buffer ||
            scalar_of(origin) != scalar_of(before) + 1) {
            reading->is_unbroken = false;
            reading->grain =
                group_aligned(reading->grain, scalar_of(origin) | (scalar_of(before) + 1));
        }
        before = origin;
    }
}

static int64_t find_spacing(Fusion *fusion, const Stage *stage) {
    if (stage->input.buffers->len != 1)
        return 0;
    const Buffer *source = stage->input.buffers->pdata[0];
    const int64_t scalars = (int64_t)source->count * source->width;
    const int64_t spacing = scalars % stage->output.count ? 0 : scalars / stage->output.count;
    for (int32_t entry = 1; entry < stage->output.count; entry++)
        if (scalar_of(fusion_resolve(fusion, mapper_channel(stage), fusion_window(stage, entry))) !=
            stage->input.start + entry * spacing)
            return 0;
    return spacing;
}

void group_survey_readings(Fusion *fusion) {
    FOR_EACH (Stage, stage, fusion->partition->stages) {
        if (mapper_window(stage) == 0)
            continue;
        survey_window(fusion, &stage->input, mapper_channel(stage), fusion_window(stage, 0),
                      mapper_rates(stage).peek);
        stage->input.spacing = find_spacing(fusion, stage);
    }
    FOR_EACH (Port, port, fusion->partition->ports)
        if (!port->input && port->transfer != TRANSFER_NONE)
            survey_window(fusion, &port->source, fusion->graph->channels->pdata[port->port.channel],
                          port->port.origin, port->port.rate);
}

/* Accesses are joined only where all of them are sure to happen. */
static bool is_straight(const Job *job) {
    return job->section ? job->section->counter && job->section->is_straight
                        : job->stage->is_flat && job->stage->traits->is_straight;
}

static int32_t find_read_width(const Partition *partition, const Job *job) {
    if (job->port) {
        const Reading *source = &job->port->source;
        return group_aligned(source->is_unbroken ? QUAD : 1,
                             source->start | (int64_t)partition->step * job->port->port.rate);
    }
    const Stage *stage = job->stage;
    const Reading *reading = &stage->input;
    if (!is_straight(job) || job->reads.scalars == 0 || (job->section && !reading->is_unbroken))
        return 1;
    int32_t width = job->section ? job->section->touches->read_width : reading->grain;
    /* The ends of a long window hardly count. */
    if (job->section || job->reads.scalars < QUAD * width)
        width = group_aligned(width, reading->start | (job->section ? 0 : job->reads.scalars));
    if (mapper_entries(partition, &stage->output) > stage->jam)
        width = reading->spacing ? group_aligned(width, reading->spacing * stage->jam) : 1;
    return width;
}

static int32_t find_write_width(const Job *job) {
    if (job->port)
        return QUAD;
    return group_aligned(!is_straight(job) ? 1
                         : job->section    ? job->section->touches->write_width
                                           : QUAD,
                         (int64_t)job->stage->jam * job->stage->output.width);
}

static void describe_accesses(const Partition *partition, Job *job) {
    const Stage *stage = job->stage;
    const IrTouch *touch = job->section ? job->section->touches : NULL;
    job->reads = job->writes = (Accesses){.width = 1, .turns = 1};
    if (mapper_is_in_place(partition))
        return;
    if (job->port) {
        (job->port->input ? &job->writes : &job->reads)->scalars = QUAD;
    } else if (touch) {
        job->reads.scalars = touch->reads;
        job->writes.scalars = touch->writes;
    } else if (job->kind == JOB_FIRE && !job->section) {
        const MrRates rates = mapper_rates(stage);
        job->reads.scalars = rates.peek + (stage->jam - 1) * rates.pop;
        job->writes.scalars = stage->jam * rates.push;
    }
    if (job->reads.scalars)
        job->reads.width = find_read_width(partition, job);
    if (job->writes.scalars)
        job->writes.width = find_write_width(job);
}

typedef void Visit(const Partition *partition, const Job *job, Accesses *accesses, Buffer *buffer);

static void visit_accesses(Partition *partition, Visit *visit) {
    EACH_JOB (job, &partition->group) {
        if (job->writes.scalars)
            visit(partition, job, &job->writes, mapper_target(job));
        if (job->reads.scalars)
            FOR_EACH (Buffer, source, mapper_reading(job)->buffers)
                visit(partition, job, &job->reads, source);
    }
}

static int64_t weight_of(const Partition *partition, const Job *job, const Accesses *accesses) {
    return mapper_tasks(partition, job) * accesses->scalars;
}

static void weigh(const Partition *partition, const Job *job, Accesses *accesses, Buffer *buffer) {
    buffer->usage->heaviest = mr_max(buffer->usage->heaviest, weight_of(partition, job, accesses));
}

static void note_width(const Partition *partition, const Job *job, Accesses *accesses,
                       Buffer *buffer) {
    Usage *usage = buffer->usage;
    if (MINOR_SHARE * weight_of(partition, job, accesses) < usage->heaviest)
        return;
    usage->narrowest = MIN(usage->narrowest, accesses->width);
    usage->grain = MAX(usage->grain, accesses->width);
}

/* With enough strips to cover the banks, the narrowest user's grain spares every user conflicts.
 * With fewer, a warp takes several units of each strip, and narrow ones can fill a wide grain. */
void group_choose_grains(Partition *partition) {
    const Group *group = &partition->group;
    EACH_JOB (job, group)
        describe_accesses(partition, job);
    FOR_EACH (Buffer, buffer, partition->buffers) {
        buffer->usage->heaviest = 0;
        buffer->usage->narrowest = QUAD;
        buffer->usage->grain = 1;
    }
    visit_accesses(partition, weigh);
    visit_accesses(partition, note_width);
    FOR_EACH (Buffer, buffer, partition->buffers) {
        Usage *usage = buffer->usage;
        const bool covers_banks = group->strips * usage->narrowest >= group->banks;
        usage->grain =
            group_aligned(MIN(covers_banks ? usage->narrowest : usage->grain, group->banks),
                          mapper_scalars(partition, buffer));
    }
}

static void narrow_width(const Partition *partition, const Job *job, Accesses *accesses,
                         Buffer *buffer) {
    const bool needs_table =
        buffer->gap && accesses == &job->reads &&
        (job->port || (mapper_entries(partition, &job->stage->output) > job->stage->jam &&
                       job->stage->input.spacing % buffer->run != 0));
    accesses->width =
        group_aligned(needs_table ? 1 : MIN(accesses->width, partition->group.banks),
                      buffer->gap | (partition->group.strips > 1 ? buffer->pitch : 0));
}

void group_fit_widths(Partition *partition) {
    visit_accesses(partition, narrow_width);
}
