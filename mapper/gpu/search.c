/* Tries the shapes and sizes that a GPU has room for, and keeps the one predicted fastest. */
#include "mapper/cost/cost.h"
#include "mapper/gpu/group.h"

#include <math.h>
#include <string.h>

enum {
    LARGEST_GROUP = 256, /* more is refused for many kernels, and gains little */

    RESERVED_BYTES = 16,          /* of local memory, which drivers keep for themselves */
    SPARE_REGISTERS = 16,         /* against a low estimate */
    LARGEST_THREAD = 40000,       /* nodes */
    MOST_SEARCHED = 200,          /* stages, beyond which few sizes are tried */
    LARGEST_IN_SCRATCH = 1 << 18, /* slots of a tile in global memory, unless one strip has more */
    LARGEST_IN_PLACE = 1 << 19,   /* scalars that a tile moves, likewise */
};

/* What a later candidate must save. Earlier ones are smaller and simpler. */
static const double least_gain = 0.02;

typedef struct {
    Shape shape;
    int32_t step, strips, computers, movers;
    bool in_scratch, shares_sums;
} Choice;

typedef struct {
    Fusion *fusion;
    int32_t largest; /* group, in whole warps */
    Choice best;
    double least; /* nanoseconds, or joules */
    const Knobs *knobs;
} Search;

int64_t group_budget(const MrDeviceModel *model) {
    return (model->local_memory_bytes - RESERVED_BYTES) / (int64_t)sizeof(MrScalar);
}

/* A thread's items pass through a strip of local memory, the outputs over the inputs. With a quad
 * or two to a port, neighbouring threads touch neighbouring items anyway. */
static void lay_out_threads(Fusion *fusion) {
    Partition *partition = fusion->partition;
    Group *group = &partition->group;
    fusion_lay_out_registers(fusion);
    int64_t scalars[2] = {0};
    int32_t grain = QUAD;
    bool is_direct = true;
    FOR_EACH (const Port, port, partition->ports) {
        const int64_t length = (int64_t)partition->step * port->port.rate;
        scalars[port->port.is_output] += length;
        grain = group_aligned(grain, length);
        is_direct &= length % QUAD == 0 && length / QUAD <= 2;
    }
    group->pitch = is_direct ? 0 : (int32_t)mr_max(scalars[0], scalars[1]) | grain;
    group->local_slots = (int64_t)group->strips * group->pitch;
    group->barriers = is_direct ? 0 : 3;
    group->flag = -1;
    group->job_count = 0;
    FOR_EACH (Stage, stage, partition->stages) {
        stage->sections = NULL;
        stage->is_flat = true;
        stage->workspace_pitch = 0;
        group->jobs[group->job_count++] =
            (Job){JOB_FIRE, stage, .units = partition->step * stage->output.count};
    }
}

static int64_t scalars_in_tile(const Partition *partition, Choice choice) {
    int64_t scalars = 0;
    FOR_EACH (const Port, port, partition->ports)
        scalars += (int64_t)choice.strips * choice.step * port->port.rate;
    return scalars;
}

/* Lays the partition out. Returns the limit that it exceeds, or NULL. */
static const char *apply(Fusion *fusion, Choice choice) {
    const MrDeviceModel *model = &fusion->plan->model;
    Partition *partition = fusion->partition;
    Group *group = &partition->group;
    partition->shape = choice.shape;
    partition->step = choice.step;
    group->strips = choice.strips;
    group->computers = choice.computers;
    group->movers = choice.movers;
    group->in_scratch = choice.in_scratch;
    group->shares_sums = choice.shares_sums;
    if (choice.shape == SHAPE_THREAD)
        lay_out_threads(fusion);
    else if (group_schedule(fusion))
        group_lay_out(fusion);
    else
        return "nothing to overlap";
    if (group->local_slots > mr_max(0, group_budget(model)))
        return "local memory";
    if (choice.in_scratch && choice.strips > 1 && partition->slots > LARGEST_IN_SCRATCH)
        return "global scratch";
    if (mapper_is_in_place(partition) && choice.strips > 1 &&
        scalars_in_tile(partition, choice) > LARGEST_IN_PLACE)
        return "compute units";
    cost_predict_group(fusion->plan, partition);
    const bool spills =
        (choice.shape == SHAPE_THREAD &&
         group->registers + SPARE_REGISTERS > model->registers_per_work_item) ||
        (mapper_group_size(partition) > group->warp &&
         (int64_t)mapper_group_size(partition) * group->registers > model->registers_per_unit);
    return spills ? "registers" : NULL;
}

static bool obeys(const Knobs *knobs, Choice choice) {
    const int32_t values[] = {[KNOB_SHAPE] = choice.shape == SHAPE_TILE,
                              [KNOB_W] = choice.strips,
                              [KNOB_S] = choice.computers / choice.strips,
                              [KNOB_F] = choice.movers};
    for (Knob knob = KNOB_SHAPE; knob <= KNOB_F; knob++)
        if (knobs_get(knobs, knob, values[knob]) != values[knob])
            return false;
    return true;
}

static double cost_of(const Fusion *fusion) {
    const Plan *plan = fusion->plan;
    const Group *group = &fusion->partition->group;
    return plan->options.objective == OBJECTIVE_ENERGY
               ? cost_in_joules(plan->profile, group->nanoseconds, group->activity)
               : group->nanoseconds;
}

/* Returns whether it fits. Bank conflicts are slow to count, and matter only if it might win. */
static bool consider(Search *search, Choice choice) {
    Fusion *fusion = search->fusion;
    if (apply(fusion, choice))
        return false;
    const double bound = search->least * (1 - least_gain);
    if (cost_of(fusion) >= bound || !obeys(search->knobs, choice))
        return true;
    if (choice.shape == SHAPE_TILE) {
        group_avoid_conflicts(fusion);
        cost_predict_group(fusion->plan, fusion->partition);
    }
    if (cost_of(fusion) < bound) {
        search->best = choice;
        search->least = cost_of(fusion);
    }
    return true;
}

static bool fits_in_threads(const Partition *partition, int32_t step) {
    int64_t nodes = 0;
    FOR_EACH (const Stage, stage, partition->stages) {
        nodes += stage->traits->flat_nodes * stage->output.count * step;
        if (!stage->traits->can_flatten)
            return false;
    }
    return partition->warm == 0 && !mapper_is_in_place(partition) && nodes <= LARGEST_THREAD;
}

static void search_threads(Search *search) {
    const Partition *partition = search->fusion->partition;
    for (int32_t step = 1; step <= 4 && fits_in_threads(partition, step); step *= 2)
        for (int32_t size = partition->group.warp; size <= search->largest; size *= 2)
            consider(search, (Choice){SHAPE_THREAD, step, size, size, .movers = 0});
}

/* The size that is `count` eighths of the largest group, in whole warps. */
static int32_t eighths(const Search *search, int32_t count) {
    const int32_t warp = search->fusion->partition->group.warp;
    return (int32_t)mr_round_up((int64_t)search->largest * count / 8, warp);
}

static void search_sizes(Search *search, bool has_movers, bool in_scratch, bool shares_sums) {
    static const int32_t steps[] = {1, 2, 3, 4, 5, 7, 8};
    static const int32_t plain[][2] = {{4, 0}, {8, 0}, {2, 0}, {1, 0}};
    static const int32_t with_movers[][2] = {{4, 2}, {6, 2}, {4, 1}, {2, 1}};
    const bool is_brief = search->fusion->partition->stages->len > MOST_SEARCHED;
    const bool has_one_step =
        is_brief || in_scratch || mapper_is_in_place(search->fusion->partition);
    for (size_t i = 0; i < (has_one_step ? 1 : G_N_ELEMENTS(steps)); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(plain); j++) {
            const int32_t *shares = has_movers ? with_movers[j] : plain[j];
            const int32_t computers = MAX(eighths(search, shares[0]), 1);
            Choice choice = {SHAPE_TILE, steps[i],   1, computers, eighths(search, shares[1]),
                             in_scratch, shares_sums};
            if (computers + choice.movers > search->largest || (has_movers && !choice.movers) ||
                (is_brief && search->best.shape == SHAPE_TILE))
                continue;
            while (computers % choice.strips == 0 && consider(search, choice))
                choice.strips *= 2;
        }
    }
}

static void search_tiles(Search *search, bool has_movers, bool in_scratch) {
    bool has_sums = false;
    FOR_EACH (const Stage, stage, search->fusion->partition->stages)
        has_sums |= stage->traits->split != NULL;
    search_sizes(search, has_movers, in_scratch, false);
    if (has_sums)
        search_sizes(search, has_movers, in_scratch, true);
}

static void search_on_chip(Search *search) {
    const Movers movers = search->fusion->plan->options.movers;
    if (movers == MOVERS_ALWAYS)
        search_tiles(search, true, false);
    if (isinf(search->least)) {
        search_threads(search);
        search_tiles(search, false, false);
    }
    if (movers == MOVERS_AUTO)
        search_tiles(search, true, false);
}

/* What keeps W from being twice as large. */
static const char *find_limit(const Search *search) {
    Fusion *fusion = search->fusion;
    const MrDeviceModel *model = &fusion->plan->model;
    Choice wider = search->best;
    wider.strips *= 2;
    wider.computers *= wider.computers % MAX(wider.strips, 1) ? 2 : 1;
    if (wider.computers + wider.movers > search->largest)
        return "work-group size";
    const char *limit = apply(fusion, wider);
    if (limit)
        return limit;
    return scalars_in_tile(fusion->partition, wider) * model->compute_units *
                       fusion->partition->group.residents >
                   mr_gpu_batch_scalars(model->compute_units)
               ? "compute units"
               : "occupancy";
}

bool group_choose(Fusion *fusion, bool can_be_cut) {
    const MrDeviceModel *model = &fusion->plan->model;
    Partition *partition = fusion->partition;
    Group *group = &partition->group;
    const int32_t largest = (int32_t)mr_min(model->max_work_group_size, LARGEST_GROUP);
    group->warp = (int32_t)mr_min(model->warp_width, largest);
    group->banks = MIN(group->warp, MOST_BANKS);
    group_survey(fusion);

    const Knobs *knobs = partition->knobs;
    const Knobs none = {0};
    Search search = {fusion, largest / group->warp * group->warp, .least = INFINITY, knobs};
    search_on_chip(&search);
    search.knobs = &none;
    if (isinf(search.least) && knobs->count)
        search_on_chip(&search);
    const bool fits = !isinf(search.least);
    if (!fits && can_be_cut)
        return false;
    if (!fits) {
        search.best = (Choice){SHAPE_TILE, 1, 1, group->warp, .in_scratch = true};
        search_tiles(&search, false, true);
    }
    group->limit = find_limit(&search);
    apply(fusion, search.best);
    return true;
}

void group_finish(Fusion *fusion) {
    Partition *partition = fusion->partition;
    partition->group.conflicts = 1;
    if (partition->shape == SHAPE_TILE)
        group_avoid_conflicts(fusion);
    group_place_lookups(fusion);
    cost_predict_group(fusion->plan, partition);
}
