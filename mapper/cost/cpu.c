/* The time of code on a CPU or the host. */
#include "mapper/cost/cost.h"
#include "mapper/plan/cut.h"

#include <string.h>

/* How a filter runs. */
typedef struct {
    const double *figures;
    int32_t jam;
    bool fuses, is_scalar;
    bool shares;    /* its clock and state are the same in every lane, and so are scalars */
    bool gathers;   /* its lanes are at unrelated ticks, so what the clock indexes is gathered */
    int32_t cycles; /* of state, which successive firings pass through in turn; or 0 */
    int32_t copies; /* of each instruction, which do not wait for each other; 0 means 1 */
    double lookups; /* of addresses that the mapper has put in tables */
    double cached;  /* accesses that go past the first cache */
} Setting;

double cost_of_functions(const double *figures, const IrWork *work) {
    return work->counts[IR_WORK_DIVISION] * figures[FIGURE_DIVISION] +
           work->counts[IR_WORK_INTEGER_DIVISION] * figures[FIGURE_INTEGER_DIVISION] +
           work->counts[IR_WORK_SINE] * figures[FIGURE_SINE] +
           work->counts[IR_WORK_ARCTANGENT] * figures[FIGURE_ARCTANGENT] +
           work->counts[IR_WORK_EXPONENTIAL] * figures[FIGURE_EXPONENTIAL];
}

/* Jammed firings load what their windows share once. */
static double loads_of(const IrFilter *filter, int32_t jam) {
    const MrRates rates = filter->phases[MR_WORK].rates;
    const double spanned = (jam - 1.0) * rates.pop + PRICE_UNROLLED;
    const double share =
        rates.peek > rates.pop
            ? fmin(1, spanned / (jam * PRICE_UNROLLED) + 1.0 * rates.pop / rates.peek)
            : 1;
    return filter->work.counts[IR_WORK_LOAD] * share;
}

/* Two kinds of work in separate units. Equal ones take a quarter longer than either alone. */
static double overlap(double first, double second) {
    return cbrt(first * first * first + second * second * second);
}

/* Some processors add in units of their own, beside those that multiply. */
static double cost_of_floats(const double *figures, double floats, double sums) {
    if (!figures[FIGURE_MIXED])
        return floats * figures[FIGURE_MULTIPLY_ADD];
    return fmax(fmax(sums, floats - sums) * figures[FIGURE_MULTIPLY_ADD],
                floats * figures[FIGURE_MIXED]);
}

/* Arithmetic on vectors and on scalars, accesses and waiting overlap, but never perfectly. */
static double cost_of_firing(const IrFilter *filter, Setting setting) {
    const double *figures = setting.figures;
    const IrWork *work = &filter->work;
    const double *counts = work->counts;
    const double doubles =
        counts[IR_WORK_DOUBLE] * (setting.is_scalar ? 1 : figures[FIGURE_DOUBLE_FACTOR]);
    const double unfused = setting.fuses ? 0 : counts[IR_WORK_FUSED];
    const double floats = counts[IR_WORK_FLOAT] + doubles + unfused;
    const double shared = setting.shares * counts[IR_WORK_SHARED];
    const double integers = counts[IR_WORK_INTEGER] - shared +
                            PRICE_BLEND * (counts[IR_WORK_SELECT] + counts[IR_WORK_BLEND]) +
                            setting.is_scalar * counts[IR_WORK_TRIP];
    const double loads =
        loads_of(filter, setting.jam) + counts[IR_WORK_TABLE_LOAD] / setting.jam + setting.lookups;
    const double gathers = counts[IR_WORK_GATHER] + setting.gathers * counts[IR_WORK_SHARED_LOAD];
    const double computing = hypot(cost_of_floats(figures, floats, counts[IR_WORK_SUM] + unfused) +
                                       integers * figures[FIGURE_INTEGER],
                                   shared * figures[FIGURE_INTEGER]);
    const double accessing =
        loads * figures[FIGURE_LOAD] + counts[IR_WORK_STORE] * figures[FIGURE_STORE];
    const double missing =
        setting.cached * fmax(0, figures[FIGURE_SECOND_CACHE] - figures[FIGURE_LOAD]);
    const double overlapping = PRICE_REORDER_WINDOW / (1 + floats + integers + loads);
    const double waiting = fmax(work->chain / fmax(setting.jam, overlapping),
                                setting.cycles ? work->carried / setting.cycles : 0);
    const double copies = MAX(1, setting.copies);
    const double busy = overlap(computing, accessing) + missing + cost_of_functions(figures, work) +
                        gathers * figures[FIGURE_GATHER];
    return hypot(copies * busy, waiting * figures[FIGURE_LATENCY]) +
           counts[IR_WORK_EXIT] * PRICE_EXIT * figures[FIGURE_LATENCY];
}

/* A firing waits for the last only within each filter that has state, so a cascade overlaps. */
double cost_of_recurrent_firing(const double *figures, const IrRecurrence *recurrence, MrKeep keep,
                                bool is_scalar) {
    IrFilter kept = *recurrence->filter;
    kept.work = recurrence->work[keep];
    return cost_of_firing(&kept, (Setting){figures, 1, !is_scalar, is_scalar,
                                           .cycles = MAX(1, recurrence->stateful)});
}

static double cached_accesses(const Plan *plan, const Partition *partition, const Stage *stage) {
    const IrFilter *filter = stage->node->filter;
    const MrRates rates = filter->phases[MR_WORK].rates;
    const double cache = plan->profile->device[FIGURE_FIRST_CACHE_BYTES];
    const double own = (double)(filter->local_scalars + rates.peek + rates.push) *
                       partition->lanes * sizeof(MrScalar);
    const double accesses = loads_of(filter, stage->jam) + filter->work.counts[IR_WORK_STORE];
    return fmax(accesses * (1 - cache / fmax(own, cache)),
                (double)partition->bytes > cache ? rates.pop + rates.push : 0);
}

static double lookups_of(const Stage *stage) {
    const Addressing *slots = &stage->input.slots;
    const IrFilter *filter = stage->node->filter;
    return (slots->rows != NULL) +
           (slots->columns || slots->indirect
                ? fmin(loads_of(filter, stage->jam), filter->phases[MR_WORK].rates.peek)
                : 0);
}

/* A vector wider than the device's own takes several instructions. */
static double widths_of(const Plan *plan, const Partition *partition) {
    return (double)partition->lanes / mapper_lanes_of(&plan->profile->model);
}

double cost_of_stage(const Plan *plan, const Partition *partition, const Stage *stage) {
    const IrFilter *filter = stage->node->filter;
    const bool has_clocks =
        filter->code && mapper_body(stage)->clock[IR_TICK] && !stage->has_one_tick;
    return stage->output.count * fmax(1, widths_of(plan, partition)) *
           cost_of_firing(filter,
                          (Setting){plan->profile->device, stage->jam, !plan->options.strict_float,
                                    .shares = !has_clocks, .gathers = has_clocks && !stage->trips,
                                    .lookups = lookups_of(stage),
                                    .cached = cached_accesses(plan, partition, stage)});
}

double cost_of_sketch(const Profile *profile, const IrSketch *sketch) {
    if (profile->model.kind == MR_DEVICE_GPU)
        return cost_of_sketch_in_tiles(profile, sketch);
    IrPhase phases[MR_FIRST_HANDLER] = {[MR_WORK].rates = sketch->rates};
    const IrFilter filter = {phases, .local_scalars = sketch->local_scalars, .work = sketch->work};
    const IrNode node = {.filter = (IrFilter *)&filter};
    const Partition partition = {.lanes = mapper_lanes_of(&profile->model)};
    const Stage stage = {&node, .output.count = 1, .jam = sketch->jam};
    const Plan plan = {profile, .model = profile->model};
    return cost_of_stage(&plan, &partition, &stage);
}

double cost_of_filter(const Profile *profile, const IrFilter *filter) {
    if (filter->sources)
        return 0;
    const Knobs none = {0};
    const IrSketch sketch = {filter->phases[MR_WORK].rates,
                             filter->local_scalars,
                             filter->work,
                             mapper_jamming(filter, &none).factor,
                             1,
                             1};
    return cost_of_sketch(profile, &sketch);
}

static double cost_of_port(const Plan *plan, const Partition *partition, const Port *port) {
    const double *figures = plan->profile->device;
    const double each =
        port->transfer == TRANSFER_ROWS
            ? figures[port->port.is_output ? FIGURE_TRANSPOSE_OUT : FIGURE_TRANSPOSE_IN]
            : figures[FIGURE_STREAM] +
                  (port->transfer == TRANSFER_ITEMS ? figures[FIGURE_GATHER] : 0);
    return port->port.rate * each * widths_of(plan, partition);
}

/* Where the cache has room, input is fetched ahead while the rest of the step runs. That rest still
 * has to transpose it. */
static double cost_of_fused(const Plan *plan, const Partition *partition) {
    const double *figures = plan->profile->device;
    double nanoseconds = 0;
    FOR_EACH (const Buffer, buffer, partition->buffers)
        nanoseconds += (buffer->stage ? cost_of_stage(plan, partition, buffer->stage) : 0) +
                       (double)buffer->kept * buffer->width / partition->step *
                           (figures[FIGURE_LOAD] + figures[FIGURE_STORE]);
    const bool has_room = 2 * partition->bytes <= plan->model.local_memory_bytes;
    double fetching = 0;
    FOR_EACH (const Port, port, partition->ports) {
        const bool has_rows = port->transfer == TRANSFER_ROWS;
        if (port->port.is_output || port->transfer == TRANSFER_ITEMS || !has_room) {
            nanoseconds += cost_of_port(plan, partition, port);
            continue;
        }
        fetching += cost_of_port(plan, partition, port);
        nanoseconds +=
            has_rows * port->port.rate * figures[FIGURE_TRANSPOSE_OUT] * widths_of(plan, partition);
    }
    return hypot(nanoseconds, fetching) * mapper_scale(partition) /
           (partition->lanes * (double)plan->model.compute_units);
}

/* The members of a gang fire together, so each waits for the one whose loops take longest. */
static double cost_in_gang(const double *figures, const IrNode *node) {
    const IrFilter *slowest = node->filter;
    const MrRates rates = slowest->phases[MR_WORK].rates;
    const int32_t members = (int32_t)MIN(node->gang->len, MR_GANG_SIZE);
    for (guint i = 0; i < node->gang->len && node->filter->may_fault; i++) {
        const IrFilter *member = ((const IrNode *)node->gang->pdata[i])->filter;
        slowest = member->operations > slowest->operations ? member : slowest;
    }
    const Setting setting = {figures, 1, .is_scalar = true, .cycles = 1,
                             .copies = (int32_t)mr_divide_up(members, MR_GANG_LANES)};
    return cost_of_firing(slowest, setting) / members +
           (rates.peek + rates.push) * (figures[FIGURE_LOAD] + figures[FIGURE_STORE]);
}

static double cost_of_host_filter(const double *figures, const IrNode *node) {
    const IrFilter *filter = node->filter;
    const double *counts = filter->work.counts;
    const MrRates rates = filter->phases[MR_WORK].rates;
    const double firing =
        filter->operations == 0 && counts[IR_WORK_PRINT_TEXT] == 0
            ? (PRICE_UNTRACED_FIRING + rates.pop + rates.push) * figures[FIGURE_MULTIPLY_ADD]
        : node->gang
            ? cost_in_gang(figures, node)
            : cost_of_firing(filter, (Setting){figures, 1, .is_scalar = true, .cycles = 1});
    const double printing = counts[IR_WORK_PRINT_TEXT] * figures[FIGURE_PRINT_TEXT] +
                            counts[IR_WORK_PRINT_INT] * figures[FIGURE_PRINT_INT] +
                            counts[IR_WORK_PRINT_FLOAT] * figures[FIGURE_PRINT_FLOAT];
    const double calls = filter->is_streamed && !ir_filter_fires_several(filter)
                             ? (double)node->repetitions
                             : filter->prints || node->in_loop;
    return (double)node->repetitions * (firing + printing) +
           calls * (figures[FIGURE_CALL] + PRICE_CALL * figures[FIGURE_INTEGER]);
}

double cost_of_node(const Plan *plan, const IrNode *node) {
    const double *figures = plan->profile->host;
    if (node->filter && node->filter->is_convolved) {
        const MrRates rates = node->filter->linear->rates;
        return (double)node->repetitions * (rates.pop + rates.push + rates.pop * rates.push) *
               PRICE_CONVOLVER * figures[FIGURE_MULTIPLY_ADD];
    }
    if (node->filter)
        return cost_of_host_filter(figures, node);
    double scalars = 0;
    FOR_EACH (const IrChannel, channel, node->kind == MR_WRITER ? node->inputs : node->outputs)
        scalars +=
            node->kind == MR_WRITER ? mapper_traffic_into(channel) : mapper_traffic_from(channel);
    if (node->kind > MR_WRITER || node->format == MR_FORMAT_BITS)
        return scalars * (figures[FIGURE_LOAD] + figures[FIGURE_STORE]);
    if (node->kind == MR_WRITER)
        return strcmp(node->file, "/dev/null") == 0 ? 0 : scalars * figures[FIGURE_WRITE];
    return scalars * figures[plan->model.kind == MR_DEVICE_GPU ? FIGURE_READ : FIGURE_MAP];
}

double cost_of_partition(const Plan *plan, const Partition *partition) {
    if (partition->recurrence)
        return cost_of_recurrence(plan, partition);
    if (mapper_has_groups(partition))
        return mapper_scale(partition) * partition->group.nanoseconds;
    if (partition->ports)
        return mapper_is_fused(partition) ? cost_of_fused(plan, partition) : 0;
    double nanoseconds = 0;
    FOR_EACH (const IrNode, node, partition->nodes)
        nanoseconds += cost_of_node(plan, node);
    return nanoseconds;
}
