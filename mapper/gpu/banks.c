/* Local memory serves a warp in one turn if its slots are in different banks. Odd pitches see to
 * that where a warp takes one unit of neighbouring strips. Where it takes several units, this tries
 * the orders in which it could, on the first read and write of the first warp. */
#include "mapper/gpu/group.h"

enum { WIDEST_SPREAD = 32 };

/* Work-items that read one slot share a turn. */
static int turns_for(const int64_t *slots, int count, int banks) {
    int turns[MOST_BANKS] = {0};
    int most = 0;
    for (int i = 0; i < count; i++) {
        int first = 0;
        while (slots[first] != slots[i])
            first++;
        int *bank = &turns[slots[i] % banks];
        *bank += first == i;
        most = MAX(most, *bank);
    }
    return most;
}

static double weight_of(const Job *job) {
    return job->units *
           (job->section ? job->section->work : job->stage->node->filter->work).accesses;
}

/* The mean over the job's reads and writes. */
static double turns_of(Arena *arena, const Partition *partition, const Job *job) {
    const Group *group = &partition->group;
    const Stage *stage = job->stage;
    const int32_t window = mapper_rates(stage).peek;
    int64_t reads[MOST_BANKS];
    int64_t writes[MOST_BANKS];
    const int count = (int)mr_min(group->banks, group_tasks(group, job));
    for (int task = 0; task < count; task++) {
        const TaskPlace place = mapper_place_task(arena, group, job, ir_int(arena, task));
        const IrTouch touch = job->section && job->section->touches
                                  ? job->section->touches[place.trip->value.i]
                                  : (IrTouch){window ? 0 : -1, 0};
        reads[task] = touch.read < 0
                          ? 0
                          : stage->input.slots.base + mapper_read_offset(arena, &stage->input,
                                                                         place.strip, place.firing,
                                                                         ir_int(arena, touch.read))
                                                          ->value.i;
        writes[task] = touch.write < 0 ? 0
                                       : (int64_t)place.strip->value.i * stage->output.pitch +
                                             (int64_t)place.firing->value.i * stage->output.stride +
                                             touch.write;
    }
    return (double)(turns_for(reads, count, group->banks) * (int64_t)window +
                    turns_for(writes, count, group->banks) * (int64_t)stage->output.width) /
           (window + stage->output.width);
}

static bool can_spread(const Group *group, const Job *job, int32_t spread) {
    return spread <= 1 || (group->strips < group->banks && group->banks % group->strips == 0 &&
                           job->units % (group->banks / group->strips * spread) == 0);
}

/* Returns the turns that the order takes. */
static double choose_order(const Partition *partition, Job *job) {
    static const int32_t spreads[] = {1, 2, 4, 8, 16, WIDEST_SPREAD, 0};
    g_autoptr(Arena) arena = arena_new();
    Job trial = *job;
    double least = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(spreads) && least != 1; i++) {
        trial.spread = spreads[i];
        if (!can_spread(&partition->group, job, trial.spread))
            continue;
        const double turns = turns_of(arena, partition, &trial);
        if (least == 0 || turns < least) {
            least = turns;
            job->spread = trial.spread;
        }
    }
    return least;
}

void group_avoid_conflicts(Partition *partition) {
    Group *group = &partition->group;
    g_autoptr(Arena) arena = arena_new();
    /* A job takes its tasks in the same order as its leader. */
    int32_t *spreads = ARENA_ARRAY(arena, int32_t, group->job_count);
    double turns = 0;
    double weight = 0;
    EACH_JOB (job, group) {
        if (job->kind != JOB_FIRE)
            continue;
        job->spread = spreads[job->leader];
        turns += weight_of(job) *
                 (job->position ? turns_of(arena, partition, job) : choose_order(partition, job));
        weight += weight_of(job);
        spreads[job->leader] = job->spread;
    }
    group->conflicts = weight && !group->in_scratch ? MAX(1, turns / weight) : 1;
}
