/* Local memory serves a warp in one turn if its slots are in different banks. Pitches see to that
 * where a warp takes one unit of neighbouring strips. Where it takes several units, this tries the
 * orders in which it could, on the first read and write of the first warp. */
#include "mapper/gpu/group.h"

enum { WIDEST_SPREAD = 32 };

/* Work-items that read one slot share a turn. */
static int turns_for(const int64_t *slots, int count, int width, int banks) {
    int turns[MOST_BANKS] = {0};
    int most = 0;
    for (int i = 0; i < count; i++) {
        int first = 0;
        while (slots[first] != slots[i])
            first++;
        int *bank = &turns[slots[i] % banks / width];
        *bank += first == i;
        most = MAX(most, *bank);
    }
    return most;
}

/* A wide access serves a part of the warp at a time. */
static void count_turns(Accesses *accesses, const int64_t *slots, int count, int banks) {
    const int served = banks / accesses->width;
    int turns = 0;
    for (int first = 0; first < count; first += served)
        turns += turns_for(slots + first, MIN(served, count - first), accesses->width, banks);
    accesses->turns = (double)turns / (double)mr_divide_up(count, served);
}

static int64_t slot_in_strip(Fusion *fusion, const IrChannel *channel, int64_t position,
                             int64_t strip) {
    const Origin origin = fusion_resolve(fusion, channel, position);
    return fusion_slot(fusion, origin) + (origin.buffer ? strip * origin.buffer->pitch : 0);
}

static void count_move(Fusion *fusion, Job *job) {
    const Partition *partition = fusion->partition;
    const MrPort *port = &job->port->port;
    const int64_t rate = (int64_t)partition->step * port->rate;
    const int count = (int)mr_min(partition->group.banks, mapper_tasks(partition, job));
    int64_t slots[MOST_BANKS];
    for (int64_t i = 0; i < count; i++)
        slots[i] = port->is_output
                       ? slot_in_strip(fusion, fusion->graph->channels->pdata[port->channel],
                                       port->origin + QUAD * i % rate, QUAD * i / rate)
                       : mapper_slot(partition, mapper_target(job), QUAD * i);
    count_turns(port->is_output ? &job->reads : &job->writes, slots, count, partition->group.banks);
}

static void count_firings(Fusion *fusion, Job *job) {
    const Partition *partition = fusion->partition;
    const Stage *stage = job->stage;
    const Buffer *output = &stage->output;
    g_autoptr(Arena) arena = arena_new();
    int64_t reads[MOST_BANKS] = {0};
    int64_t writes[MOST_BANKS] = {0};
    const int count = (int)mr_min(partition->group.banks, mapper_tasks(partition, job));
    for (int task = 0; task < count; task++) {
        const TaskPlace place =
            mapper_place_task(arena, &partition->group, job, ir_int(arena, task));
        const int64_t strip = place.strip->value.i;
        const int64_t firing = place.firing->value.i;
        const IrTouch touch = job->section && job->section->touches
                                  ? job->section->touches[place.trip->value.i]
                                  : (IrTouch){0};
        if (job->reads.scalars)
            reads[task] = slot_in_strip(fusion, mapper_channel(stage),
                                        fusion_window(stage, firing) + touch.read, strip);
        writes[task] = mapper_slot(partition, output, firing * output->width + touch.write) +
                       strip * output->pitch;
    }
    count_turns(&job->reads, reads, count, partition->group.banks);
    count_turns(&job->writes, writes, count, partition->group.banks);
}

static double extra_turns(const Job *job) {
    return job->reads.scalars * (job->reads.turns - 1) +
           job->writes.scalars * (job->writes.turns - 1);
}

static void try_order(Fusion *fusion, Job *job, Order order) {
    if (extra_turns(job) == 0)
        return;
    Job trial = *job;
    trial.order = order;
    count_firings(fusion, &trial);
    if (extra_turns(&trial) < extra_turns(job))
        *job = trial;
}

static void try_spread(Fusion *fusion, Job *job, int32_t spread) {
    const Group *group = &fusion->partition->group;
    for (int32_t together = 2;
         group->strips * together <= group->banks && job->units % (spread * together) == 0;
         together *= 2)
        try_order(fusion, job, (Order){spread, together});
}

static void choose_order(Fusion *fusion, Job *job) {
    const int32_t trips = job->section ? job->section->trips : 1;
    job->order = (Order){1, 1};
    count_firings(fusion, job);
    for (int32_t spread = 2; spread <= WIDEST_SPREAD; spread *= 2)
        try_spread(fusion, job, spread);
    if (trips > WIDEST_SPREAD || trips & (trips - 1))
        try_spread(fusion, job, trips);
    try_order(fusion, job, (Order){0, 1});
}

void group_avoid_conflicts(Fusion *fusion) {
    const Partition *partition = fusion->partition;
    Group *group = &fusion->partition->group;
    g_autoptr(Arena) arena = arena_new();
    /* A job takes its tasks in the same order as its leader. */
    Order *orders = ARENA_ARRAY(arena, Order, group->job_count);
    double extra = 0;
    double scalars = 0;
    EACH_JOB (job, group) {
        job->order = orders[job->leader];
        if (job->port)
            count_move(fusion, job);
        else if (job->kind == JOB_FIRE)
            (job->position ? count_firings : choose_order)(fusion, job);
        orders[job->leader] = job->order;
        const double tasks = (double)mapper_tasks(partition, job);
        extra += tasks * extra_turns(job);
        scalars += tasks * (job->reads.scalars + job->writes.scalars);
    }
    group->conflicts = scalars && !group->in_scratch ? 1 + extra / scalars : 1;
}
