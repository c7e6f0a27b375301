/* The cost model for GPUs: how fast the groups on a compute unit get through their tiles. */
#include "mapper/cost/cost.h"

#include <math.h>

enum {
    BASE_REGISTERS = 32,
    MOST_HELD = 160,     /* scalars of a window in registers */
    LOADS_IN_FLIGHT = 8, /* of one work-item */

};

static const double unfused_share = 0.6; /* of simple operations, once multiply-adds are fused */

/* One step of one group. */
typedef struct {
    double instructions, accesses; /* of whole warps */
    double lanes, busy_lanes;      /* in the instructions of firings */
    double nanoseconds;            /* from start to end, with the compute unit to itself */
    double scalars;                /* to and from global memory */
} Load;

/* The longest chain of instructions in a phase, and all of them. */
typedef struct {
    double longest, total, stalls, moving;
} Phase;

typedef struct {
    double instructions, accesses;
} Unit;

static double instructions_of(const double *figures, const IrWork *work) {
    const double *counts = work->counts;
    const double simple =
        counts[IR_WORK_FLOAT] + counts[IR_WORK_FUSED] +
        counts[IR_WORK_INTEGER] * figures[FIGURE_INTEGER] / figures[FIGURE_MULTIPLY_ADD];
    return simple * unfused_share + cost_of_functions(figures, work) / figures[FIGURE_MULTIPLY_ADD];
}

static Unit work_of_unit(const double *figures, const Job *job) {
    const Stage *stage = job->stage;
    const IrFilter *filter = stage->node->filter;
    const MrRates rates = filter->phases[MR_WORK].rates;
    const IrWork *work = job->section ? &job->section->work : &filter->work;
    const double instructions = instructions_of(figures, work) * stage->jam;
    const double scalars =
        rates.peek + (stage->jam - 1.0) * rates.pop + stage->jam * stage->output.width;
    /* Flat code reads each scalar once, and has its tables as literals unless instances differ. */
    if (stage->is_flat)
        return (Unit){instructions + (filter->tables->len ? work->accesses / 2 * unfused_share : 0),
                      fmin(scalars, work->accesses * stage->jam)};
    const double windows =
        rates.peek ? 1 + (stage->jam - 1.0) * rates.pop / rates.peek : stage->jam;
    return (Unit){instructions, work->accesses * windows};
}

/* Estimates bank conflicts from the strides alone, since addresses are found later. */
static double conflicts_of(const Group *group, const Job *job) {
    const Stage *stage = job->stage;
    if (job->section && job->section->counter) {
        const IrTouch *touches = job->section->touches;
        const int64_t stride = llabs((int64_t)touches[1].write - touches[0].write);
        /* A short loop leaves part of the warp to the next firing. */
        const bool is_short = job->section->trips * group->strips < group->banks;
        return (double)group_conflicts(group, MAX(stride, 1)) * (is_short ? 1.5 : 1);
    }
    const int64_t pop = mapper_rates(stage).pop;
    const Buffer *source = pop && stage->input.buffers->len ? stage->input.buffers->pdata[0] : NULL;
    const int64_t read_stride =
        source && pop % source->width == 0 ? pop / source->width * source->stride : MAX(pop, 1);
    /* Strips with an even pitch do not spread over the banks. */
    const Group unpadded = {.strips = 1, .banks = group->banks};
    const double reads = (double)group_conflicts(
        source && source->pitch % 2 == 0 ? &unpadded : group, read_stride * stage->jam);
    const double writes =
        (double)group_conflicts(group, (int64_t)stage->output.stride * stage->jam);
    return fmin((double)group_tasks(group, job), stage->jam > 1 ? reads : (reads + writes) / 2);
}

static void add_firings(const double *figures, const Group *group, const Job *job, Load *load,
                        Phase *phase) {
    const Unit work = work_of_unit(figures, job);
    const double instructions = work.instructions + work.accesses + PRICE_GPU_TASK;
    const int64_t tasks = group_tasks(group, job);
    const double warps = (double)mr_divide_up(tasks, group->warp);
    const double chain = (double)mr_divide_up(tasks, group->computers) * instructions;
    phase->longest = job->position ? phase->longest + chain : fmax(phase->longest, chain);
    phase->total += warps * instructions;
    load->instructions += warps * instructions;
    load->accesses += warps * work.accesses * conflicts_of(group, job);
    load->lanes += warps * group->warp * instructions;
    load->busy_lanes += (double)tasks * instructions;
}

/* `phases` starts at the job's first. */
static void add_move(const double *figures, const Partition *partition, const Job *job, Load *load,
                     Phase *phases) {
    const Group *group = &partition->group;
    const double scalars = job->port
                               ? (double)group->strips * partition->step * job->port->port.rate
                               : (double)job->stage->output.kept * job->stage->output.width;
    const double kept = job->port && job->port->input ? (double)job->port->input->buffer.kept : 0;
    const double work_items = job->slices ? group->movers : mapper_group_size(partition);
    const double warps = ceil((scalars + kept) / group->warp);
    load->scalars += job->port ? scalars : 0;
    load->instructions += warps * PRICE_GPU_MOVE;
    load->accesses += warps * 2;
    const double rounds = ceil(scalars / MAX(job->slices, 1) / work_items);
    const double nanoseconds =
        rounds * PRICE_GPU_MOVE * figures[FIGURE_LATENCY] +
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
            add_firings(figures, group, job, &load, &phases[job->phase]);
        else
            add_move(figures, partition, job, &load, &phases[job->phase]);
    }
    for (const Phase *phase = phases; phase < phases + group->phases; phase++) {
        const double chain = fmax(phase->longest, phase->total * group->warp / group->computers);
        load.nanoseconds += fmax(chain * figures[FIGURE_LATENCY], phase->moving) + phase->stalls +
                            figures[FIGURE_BARRIER];
    }
    /* Without local memory, each access takes a line of the cache for itself. */
    load.accesses *= group->in_scratch ? group->banks : 1;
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
    double instructions = PRICE_GPU_TASK + scalars * (group->pitch ? PRICE_GPU_MOVE + 1 : 2);
    FOR_EACH (const Stage, stage, partition->stages)
        instructions += (double)partition->step * stage->output.count *
                        instructions_of(figures, &stage->node->filter->work);
    const double warps = (double)mr_divide_up(group->strips, group->warp);
    return (Load){warps * instructions,
                  warps * scalars * (group->pitch ? 3 : 1),
                  .lanes = 1,
                  .busy_lanes = 1,
                  .nanoseconds = instructions * figures[FIGURE_LATENCY] +
                                 ceil(loaded / LOADS_IN_FLIGHT) * figures[FIGURE_MEMORY_LATENCY] +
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
                                load.accesses * figures[FIGURE_LOAD] * group->warp / group->banks);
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
    group->busy_share = load.lanes ? load.busy_lanes / load.lanes : 1;
}
