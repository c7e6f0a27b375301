/* The cost model for GPUs: how fast the groups on a compute unit get through their tiles. */
#include "mapper/cost/cost.h"

#include <math.h>

enum {
    BASE_REGISTERS = 32,
    MOST_HELD = 160,     /* scalars of a window in registers */
    LOADS_IN_FLIGHT = 8, /* quads of one work-item */
};

/* One step of one group. */
typedef struct {
    double instructions, turns; /* of whole warps; the latter in local memory */
    double nanoseconds;         /* from start to end, with the compute unit to itself */
    double scalars;             /* to and from global memory */
} Load;

/* The longest chain of instructions in a phase, and all of them. */
typedef struct {
    double longest, total, stalls, moving;
} Phase;

typedef struct {
    double instructions, turns;
} Unit;

static double instructions_of(const double *figures, const IrWork *work) {
    const double *counts = work->counts;
    const double simple =
        counts[IR_WORK_FLOAT] + (counts[IR_WORK_INTEGER] + counts[IR_WORK_SELECT]) *
                                    figures[FIGURE_INTEGER] / figures[FIGURE_MULTIPLY_ADD];
    return simple + counts[IR_WORK_DOUBLE] * figures[FIGURE_DOUBLE_FACTOR] +
           cost_of_functions(figures, work) / figures[FIGURE_MULTIPLY_ADD];
}

/* Adds what is known of some of a unit's accesses. */
static void add_accesses(Unit *unit, Accesses accesses, double share) {
    unit->instructions += share * accesses.scalars / accesses.width;
    unit->turns += share * accesses.scalars * accesses.turns;
}

static Unit work_of_unit(const double *figures, const Job *job) {
    const Stage *stage = job->stage;
    const IrFilter *filter = stage->node->filter;
    const MrRates rates = filter->phases[MR_WORK].rates;
    const IrWork *work = job->section ? &job->section->work : &filter->work;
    Unit unit = {instructions_of(figures, work) * stage->jam + PRICE_GPU_TASK, 0};
    const double known = job->reads.scalars + job->writes.scalars;
    const double windows =
        rates.peek ? 1 + (stage->jam - 1.0) * rates.pop / rates.peek : stage->jam;
    /* Flat code reads each scalar once, and has its tables as literals unless instances differ. */
    const double accesses =
        stage->is_flat ? fmin(known, work->accesses * stage->jam) : work->accesses * windows;
    if (stage->is_flat && filter->tables->len)
        unit.instructions += work->accesses / 4;
    /* Unless the code is straight, the first accesses stand for all that are not to tables. */
    const double tables = stage->is_flat ? 0 : work->counts[IR_WORK_TABLE_LOAD] * windows;
    const double share = known ? (accesses - tables) / known : 0;
    add_accesses(&unit, job->reads, share);
    add_accesses(&unit, job->writes, share);
    add_accesses(&unit, (Accesses){1, 1, 1}, known ? tables : accesses);
    return unit;
}

static void add_firings(const double *figures, const Partition *partition, const Job *job,
                        Load *load, Phase *phase) {
    const Group *group = &partition->group;
    const Unit unit = work_of_unit(figures, job);
    const int64_t tasks = mapper_tasks(partition, job);
    const double warps = (double)mr_divide_up(tasks, group->warp);
    const double chain = (double)mr_divide_up(tasks, group->computers) * unit.instructions;
    phase->longest = job->position ? phase->longest + chain : fmax(phase->longest, chain);
    phase->total += warps * unit.instructions;
    load->instructions += warps * unit.instructions;
    load->turns += warps * unit.turns;
}

/* `phases` starts at the job's first. */
static void add_move(const double *figures, const Partition *partition, const Job *job, Load *load,
                     Phase *phases) {
    const Group *group = &partition->group;
    const Buffer *target = job->kind == JOB_STORE ? NULL : mapper_target(job);
    const double kept = target ? (double)target->kept * target->width : 0;
    const double tasks = job->port ? (double)mapper_tasks(partition, job) : kept;
    const double work_items = job->slices ? group->movers : mapper_group_size(partition);
    /* The task's access to global memory goes through the same cache. */
    Unit unit = {PRICE_GPU_MOVE, job->port ? QUAD : 0};
    add_accesses(&unit, job->reads, 1);
    add_accesses(&unit, job->writes, 1);
    const double warps = ceil(tasks / group->warp);
    load->scalars += job->port ? tasks * QUAD : 0;
    load->instructions += warps * unit.instructions + ceil(kept / group->warp) * PRICE_GPU_MOVE;
    load->turns += warps * unit.turns + 2 * ceil(kept / group->warp);
    const double rounds = ceil(tasks / MAX(job->slices, 1) / work_items);
    const double nanoseconds =
        rounds * unit.instructions * figures[FIGURE_LATENCY] +
        (job->kind == JOB_LOAD ? ceil(rounds / LOADS_IN_FLIGHT) * figures[FIGURE_MEMORY_LATENCY]
                               : 0);
    for (int32_t slice = 0; slice < job->slices; slice++)
        phases[slice].moving += nanoseconds;
    phases->stalls += job->slices ? 0 : nanoseconds;
}

static Load load_of_tile(const double *figures, const Partition *partition) {
    const Group *group = &partition->group;
    Load load = {0};
    g_autoptr(Arena) scratch = arena_new();
    Phase *phases = ARENA_ARRAY(scratch, Phase, group->phases);
    EACH_JOB (job, group) {
        if (job->kind == JOB_FIRE)
            add_firings(figures, partition, job, &load, &phases[job->phase]);
        else
            add_move(figures, partition, job, &load, &phases[job->phase]);
    }
    for (const Phase *phase = phases; phase < phases + group->phases; phase++) {
        const double chain = fmax(phase->longest, phase->total * group->warp / group->computers);
        load.nanoseconds += fmax(chain * figures[FIGURE_LATENCY], phase->moving) + phase->stalls +
                            figures[FIGURE_BARRIER];
    }
    FOR_EACH (const Port, port, partition->ports)
        if (port->transfer == TRANSFER_NONE)
            load.scalars += (double)group->strips * port->port.rate;
    /* Without local memory, each access takes a line of the cache for itself. */
    load.turns *= group->in_scratch ? group->banks : 1;
    return load;
}

static Load load_of_threads(const double *figures, const Partition *partition) {
    const Group *group = &partition->group;
    double scalars = 0;
    double loaded = 0;
    FOR_EACH (const Port, port, partition->ports) {
        scalars += (double)partition->step * port->port.rate;
        loaded += port->input ? (double)partition->step * port->port.rate : 0;
    }
    double instructions = PRICE_GPU_TASK + scalars / QUAD * PRICE_GPU_MOVE +
                          (group->pitch ? 2 * scalars / group_aligned(QUAD, group->pitch) : 0);
    FOR_EACH (const Stage, stage, partition->stages)
        instructions += (double)partition->step * stage->output.count *
                        instructions_of(figures, &stage->node->filter->work);
    const double warps = (double)mr_divide_up(group->strips, group->warp);
    return (Load){warps * instructions, warps * scalars * (group->pitch ? 3 : 1),
                  .nanoseconds =
                      instructions * figures[FIGURE_LATENCY] +
                      ceil(loaded / QUAD / LOADS_IN_FLIGHT) * figures[FIGURE_MEMORY_LATENCY] +
                      group->barriers * figures[FIGURE_BARRIER],
                  .scalars = scalars * group->strips};
}

static int32_t registers_of(const Partition *partition) {
    if (partition->shape == SHAPE_THREAD)
        return (int32_t)mr_min(INT16_MAX,
                               BASE_REGISTERS + partition->bytes / (int64_t)sizeof(MrScalar));
    int64_t most = 0;
    FOR_EACH (const Stage, stage, partition->stages) {
        const IrFilter *filter = stage->node->filter;
        const MrRates rates = filter->phases[MR_WORK].rates;
        /* Flat code holds a block that it reads more than once, but slides over a window. */
        const bool rereads = rates.peek == rates.pop && filter->work.accesses > 3.0 * rates.peek;
        const int64_t window = stage->is_flat ? MIN(rates.peek, rereads ? MOST_HELD : 16) : 0;
        most = mr_max(most, 2 * (int64_t)stage->jam + window +
                                (stage->is_flat ? filter->local_scalars : 0));
    }
    return (int32_t)(BASE_REGISTERS + most);
}

static void find_residents(const MrDeviceModel *model, Partition *partition) {
    Group *group = &partition->group;
    group->registers = registers_of(partition);
    const Footprint kernel = {1, mapper_group_size(partition), group->registers,
                              .local_bytes = mapper_local_bytes(partition)};
    const Residents residents = mapper_residents(model, &kernel, NULL, 0);
    group->residents = (int32_t)residents.groups;
    group->resident_limit = residents.limit;
}

void cost_predict_group(const Plan *plan, Partition *partition) {
    const MrDeviceModel *model = &plan->model;
    const double *figures = plan->profile->device;
    Group *group = &partition->group;
    find_residents(model, partition);
    const Load load =
        (partition->shape == SHAPE_TILE ? load_of_tile : load_of_threads)(figures, partition);
    const double units = (double)model->compute_units;
    const double iterations = (double)group->strips * partition->step;

    /* A batch may have too few tiles for all the groups that would fit. */
    const double tiles = fmax(1, (double)mr_gpu_batch_scalars(model->compute_units) / load.scalars);
    const double residents = fmin(group->residents, tiles / units);
    const double waiting = load.nanoseconds / residents;
    const double issuing = fmax(load.instructions * figures[FIGURE_MULTIPLY_ADD],
                                load.turns * figures[FIGURE_LOAD] * group->warp / group->banks);
    const double moving =
        load.scalars * sizeof(MrScalar) * units / (double)model->memory_gb_per_second;
    /* The three overlap, but never perfectly. */
    const double nanoseconds = cbrt(pow(waiting, 3) + pow(issuing, 3) + pow(moving, 3));
    double repeated = 0;
    FOR_EACH (const Stage, stage, partition->stages)
        repeated = fmax(repeated, stage->output.warm / (iterations * tiles / (units * residents)));
    group->nanoseconds = nanoseconds * (1 + repeated) / (units * iterations);
    group->lone_nanoseconds = fmax(load.nanoseconds, issuing);
    group->activity = fmax(issuing, moving) / nanoseconds;
}

/* A tile holds as many firings as local memory has room for, and their tasks hide each other's
 * waits. A firing that has no room there goes through global memory. */
double cost_of_sketch_in_tiles(const Profile *profile, const IrSketch *sketch) {
    const MrDeviceModel *model = &profile->model;
    const double *figures = profile->device;
    const double *counts = sketch->work.counts;
    const MrRates rates = sketch->rates;
    const double warp = (double)model->warp_width;
    const double room =
        (double)model->local_memory_bytes / sizeof(MrScalar) - (rates.peek - rates.pop);
    const double firings = floor(room / (double)(rates.pop + rates.push + sketch->local_scalars));
    const double windows = (1 + (sketch->jam - 1.0) * rates.pop / MAX(rates.peek, 1)) / sketch->jam;
    const double accesses =
        (counts[IR_WORK_LOAD] + counts[IR_WORK_TABLE_LOAD]) * windows + counts[IR_WORK_STORE];
    const double tasks = (double)sketch->tasks * sketch->phases / sketch->jam;
    const double instructions =
        instructions_of(figures, &sketch->work) + accesses + tasks * PRICE_GPU_TASK;
    const double warps = fmax(1, fmax(firings, 1) * sketch->tasks / sketch->jam / warp);
    const double waiting =
        (instructions * figures[FIGURE_LATENCY] + tasks * figures[FIGURE_BARRIER]) / warps;
    const double turns = (firings < 1 ? warp : 1) * (sketch->tasks > 1 ? PRICE_GPU_SHARING : 1);
    const double issuing =
        fmax(instructions * figures[FIGURE_MULTIPLY_ADD], accesses * turns * figures[FIGURE_LOAD]);
    /* Each compute unit reads a whole window for its share of a batch. */
    const double share =
        (double)mr_gpu_batch_scalars(model->compute_units) / (double)model->compute_units;
    return cbrt(pow(waiting, 3) + pow(issuing, 3)) * (1 + (rates.peek + rates.push) / share);
}
