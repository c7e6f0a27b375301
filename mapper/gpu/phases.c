/* Turns a tile's stages and ports into jobs, each in the first phase that its input allows. */
#include "mapper/gpu/group.h"

enum {
    LARGEST_FLAT = 20000,   /* nodes in a unit */
    MOST_FLAT_STAGES = 500, /* beyond which the time to build comes first */
    MOST_PRIVATE = 64,      /* scalars in the local arrays of a unit */
    LONGEST_LINE = 4,       /* jobs without a barrier, whose buffers cannot share slots */
    WIDEST_IN_LINE = 8,     /* scalars a firing; more slots than that cost more than a barrier */
};

static bool reads_in_step(Fusion *fusion, const Stage *stage) {
    for (int32_t entry = 0; entry < stage->output.count && mapper_window(stage); entry++) {
        const IrChannel *input = mapper_channel(stage);
        const int64_t start = fusion_window(stage, entry);
        for (int64_t position = start; position < start + input->flow.steady.peek; position++) {
            const Origin origin = fusion_resolve(fusion, input, position);
            if (origin.buffer && origin.buffer->stage &&
                (origin.buffer->count != stage->output.count ||
                 fusion_entry(origin.buffer, origin.firing) != entry))
                return false;
        }
    }
    return true;
}

static guint count_jobs(const IrSections *sections) {
    return sections ? sections->list->len : 1;
}

void group_survey(Fusion *fusion) {
    Partition *partition = fusion->partition;
    int64_t *peers = ARENA_ARRAY(fusion->arena, int64_t, partition->stages->len + 1);
    int64_t jobs = partition->ports->len;
    FOR_EACH (Stage, stage, partition->stages) {
        stage->traits = mapper_traits(fusion->arena, fusion->traits, stage->node->filter,
                                      partition->knobs, fusion->plan->options.strict_float);
        const MrRates rates = mapper_rates(stage);
        stage->output.usage->is_in_step =
            mapper_window(stage) == rates.pop && reads_in_step(fusion, stage);
        FOR_EACH (const Buffer, source, stage->input.buffers)
            stage->output.usage->depth = MAX(stage->output.usage->depth, source->usage->depth + 1);
        peers[stage->output.usage->depth] += stage->output.count;
        jobs += 1 + count_jobs(stage->traits->sections) + count_jobs(stage->traits->split);
    }
    FOR_EACH (Stage, stage, partition->stages)
        stage->output.usage->peers = peers[stage->output.usage->depth];
    group_survey_readings(fusion);
    partition->group.jobs = ARENA_ARRAY(fusion->arena, Job, jobs);
}

static Job *add_job(Group *group, Job job) {
    job.leader = group->job_count;
    group->jobs[group->job_count] = job;
    group->phases = MAX(group->phases, job.phase + 1);
    return &group->jobs[group->job_count++];
}

static int32_t ready_phase(const Reading *reading) {
    int32_t phase = 0;
    FOR_EACH (const Buffer, source, reading->buffers)
        phase = MAX(phase, source->usage->written_phase + 1);
    return phase;
}

static void note_read(const Reading *reading, int32_t phase) {
    FOR_EACH (Buffer, source, reading->buffers)
        source->usage->last_phase = MAX(source->usage->last_phase, phase);
}

static bool can_jam(const Stage *stage) {
    const IrFilter *filter = stage->node->filter;
    return !filter->may_fault && !filter->local_scalars && !stage->sections && !stage->trips;
}

/* Firings of a scalar or two make up a quad together, if there are enough for the whole group. */
static int32_t jam_for_width(const Group *group, const Stage *stage, int32_t firings) {
    const MrRates rates = mapper_rates(stage);
    if (!stage->traits->is_straight || stage->input.spacing != rates.pop || rates.pop >= QUAD - 1 ||
        rates.push >= QUAD - 1)
        return 1;
    const int32_t jam = group_aligned(QUAD / MAX(rates.pop, rates.push), firings);
    return (int64_t)group->strips * firings >= (int64_t)jam * group->computers ? jam : 1;
}

/* Overlapping windows share their loads. An odd number of firings keeps an odd stride odd. */
static int32_t choose_jam(const Group *group, const Stage *stage, int32_t firings) {
    const MrRates rates = mapper_rates(stage);
    const int32_t most = stage->traits->jamming.factor;
    if (!can_jam(stage))
        return 1;
    if (most == 1 || rates.peek <= rates.pop)
        return jam_for_width(group, stage, firings);
    if (firings <= most + 1)
        return firings;
    for (int32_t jam = most + 1; jam > 1; jam -= 2)
        if (firings % jam == 0)
            return jam;
    return firings % 4 == 0 ? 4 : 2 - firings % 2;
}

/* The job whose work-items have made all that the stage still waits for, each its own part. Several
 * readers do better side by side, after a barrier. */
static const Job *find_leader(const Group *group, const Stage *stage, int32_t phase) {
    const Buffer *latest = NULL;
    FOR_EACH (const Buffer, source, stage->input.buffers) {
        if (source->usage->written_phase + 1 == phase && latest)
            return NULL;
        latest = source->usage->written_phase + 1 == phase ? source : latest;
    }
    if (!latest || !latest->stage || latest->usage->readers > 1 || latest->stage->sections ||
        stage->sections || !stage->output.usage->is_in_step ||
        (latest->stage->jam > 1 && !can_jam(stage)))
        return NULL;
    const Job *job = &group->jobs[latest->usage->last_job];
    return job->position + 1 < LONGEST_LINE && stage->output.width <= WIDEST_IN_LINE ? job : NULL;
}

/* An array stays private only where it can live in registers. */
static void choose_code(const Fusion *fusion, Stage *stage) {
    const Traits *traits = stage->traits;
    const int64_t locals = stage->node->filter->local_scalars;
    const bool is_worth_it = locals || (fusion->plan->options.optimisation >= 2 &&
                                        fusion->partition->stages->len <= MOST_FLAT_STAGES);
    stage->is_flat = !stage->sections && traits->can_flatten && is_worth_it &&
                     traits->flat_nodes * stage->jam <= LARGEST_FLAT && locals <= MOST_PRIVATE;
    const int64_t workspace = stage->sections  ? stage->sections->scalars
                              : stage->is_flat ? 0
                                               : locals;
    stage->workspace_pitch = workspace ? (int32_t)(workspace | 1) : 0;
}

static void schedule_stage(const Fusion *fusion, Stage *stage) {
    Partition *partition = fusion->partition;
    Group *group = &partition->group;
    const bool optimises = fusion->plan->options.optimisation >= 2;
    const int32_t firings = partition->step * stage->output.count;
    const int64_t steps = (int64_t)group->strips * partition->step;
    const bool has_few_firings =
        steps * stage->output.usage->peers < 2 * (int64_t)group->computers ||
        2 * steps * stage->output.count < group->warp;
    /* Only flat code can have its entries padded. */
    const bool collides =
        !stage->traits->can_flatten && group_conflicts(group, stage->output.width) > 1;
    const IrSections *sections =
        group->shares_sums && stage->traits->split ? stage->traits->split : stage->traits->sections;
    stage->sections = optimises && (has_few_firings || collides) ? sections : NULL;
    int32_t phase = ready_phase(&stage->input);
    const Job *leader = find_leader(group, stage, phase);
    stage->jam = leader ? leader->stage->jam : optimises ? choose_jam(group, stage, firings) : 1;
    choose_code(fusion, stage);
    stage->output.usage->first_phase = phase -= leader != NULL;
    stage->output.usage->last_job = group->job_count;
    if (stage->sections) {
        FOR_EACH (const IrSection, section, stage->sections->list)
            add_job(group, (Job){JOB_FIRE, stage, .phase = phase++, .section = section,
                                 .units = firings * section->trips});
    } else {
        Job *job =
            add_job(group, (Job){JOB_FIRE, stage, .phase = phase++, .units = firings / stage->jam});
        job->leader = leader ? leader->leader : job->leader;
        job->position = leader ? leader->position + 1 : 0;
    }
    stage->output.usage->written_phase = stage->output.usage->last_phase = phase - 1;
    note_read(&stage->input, phase - 1);
}

/* Movers can store the last tile until this one first overwrites it. */
static int32_t phases_to_spare(const Port *port) {
    int32_t phases = port->source.buffers->len ? INT32_MAX : 0;
    FOR_EACH (const Buffer, source, port->source.buffers)
        phases = MIN(phases, source->stage && !source->kept ? source->usage->first_phase : 0);
    return phases;
}

static void schedule_store(Group *group, const Port *port) {
    const int32_t slices = group->movers ? phases_to_spare(port) : 0;
    const int32_t phase = slices ? 0 : ready_phase(&port->source);
    add_job(group, (Job){JOB_STORE, .port = port, .phase = phase, .slices = slices});
    note_read(&port->source, phase);
}

/* With movers, an input is loaded for the next tile as soon as this one has done with it. */
static void schedule_load(Group *group, const Port *port, int32_t computing_phases) {

    const int32_t phase = group->movers ? port->input->buffer.usage->last_phase + 1 : 0;
    add_job(group, (Job){JOB_LOAD, NULL, port, phase,
                         .slices = group->movers ? MAX(0, computing_phases - phase) : 0});
}

/* Jobs of one phase that do not fill the group go to different warps. */
static void assign_work_items(Partition *partition) {
    Group *group = &partition->group;
    g_autoptr(Arena) scratch = arena_new();
    int32_t *taken = ARENA_ARRAY(scratch, int32_t, group->phases);
    EACH_JOB (job, group) {
        if (job->kind != JOB_FIRE || job->position) {
            job->first_work_item = group->jobs[job->leader].first_work_item;
            continue;
        }
        const int64_t work_items =
            mr_min(group->computers, mr_round_up(mapper_tasks(partition, job), group->warp));
        job->first_work_item =
            taken[job->phase] + work_items <= group->computers ? taken[job->phase] : 0;
        taken[job->phase] = job->first_work_item + (int32_t)work_items;
    }
}

static gint compare_phases(gconstpointer first, gconstpointer second, G_GNUC_UNUSED gpointer data) {
    return ((const Job *)first)->phase - ((const Job *)second)->phase;
}

bool group_schedule(Fusion *fusion) {
    Partition *partition = fusion->partition;
    Group *group = &partition->group;
    group->job_count = group->phases = 0;
    FOR_EACH (const Input, input, fusion->inputs) {
        Usage *usage = input->buffer.usage;
        usage->first_phase = usage->written_phase = usage->last_phase = group->movers ? -1 : 0;
    }
    FOR_EACH (Stage, stage, partition->stages)
        schedule_stage(fusion, stage);
    const int32_t computing_phases = group->phases;
    FOR_EACH (const Port, port, partition->ports)
        if (!port->input && port->transfer != TRANSFER_NONE)
            schedule_store(group, port);
    FOR_EACH (const Port, port, partition->ports)
        if (port->input && port->transfer != TRANSFER_NONE)
            schedule_load(group, port, computing_phases);
    FOR_EACH (Stage, stage, partition->stages)
        if (stage->output.kept)
            add_job(group, (Job){JOB_CARRY, stage, .phase = stage->output.usage->last_phase + 1});
    assign_work_items(partition);
    /* The sort is stable, so a job stays behind its leader. */
    g_qsort_with_data(group->jobs, group->job_count, sizeof(Job), compare_phases, NULL);
    bool moves = false;
    EACH_JOB (job, group)
        moves |= job->slices > 0;
    return moves || !group->movers;
}
