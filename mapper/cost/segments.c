/* The time of a recurrence, whether segments are worth having, and how long they should be. */
#include "mapper/cost/cost.h"

#include <math.h>

enum {
    USUAL_SEGMENT = 16384, /* firings */
    LEAST_OVERHEAD = 64,   /* the firings that starting any segment is worth */
};

/* How often a segment's firings also run for their state alone, before they run in full. A scan
 * needs one such run. A guess needs a warm-up, as do floats that fade soon. */
static double state_runs_of(const IrRecurrence *recurrence) {
    const double warm_up = recurrence->table.warm_up + 1.5 * (double)recurrence->fading;
    return fmin(1, warm_up / USUAL_SEGMENT);
}

static double firings_of(const IrRecurrence *recurrence) {
    return (double)recurrence->first->repetitions / recurrence->table.firings[0];
}

static double cost_in_order(const Plan *plan, const IrRecurrence *recurrence, MrKeep keep) {
    return cost_of_recurrent_firing(plan->profile->host, recurrence, keep, true);
}

/* A work-item waits for each of its own results, and few others are there to fill the wait. */
static double cost_on_gpu(const Plan *plan, const IrRecurrence *recurrence) {
    const double *figures = plan->profile->device;
    const MrRates rates = recurrence->table.rates;
    const double firing =
        recurrence->filter->operations * figures[FIGURE_LATENCY] +
        recurrence->filter->work.counts[IR_WORK_DOUBLE] * figures[FIGURE_DOUBLE_FACTOR] *
            figures[FIGURE_MULTIPLY_ADD] +
        (rates.pop + rates.push) * figures[FIGURE_MEMORY_LATENCY] / PRICE_GPU_LINE;
    const double fitting = (double)mr_gpu_batch_scalars(plan->model.compute_units) /
                           (rates.pop + rates.push) / PRICE_WARM_UP;
    const double segments = (double)mr_most_segments(MR_DEVICE_GPU, plan->model.compute_units, 1);
    /* Its segments are short, so a scan takes its own run, and a warm-up is a large share. */
    const double passes =
        1 + (recurrence->has_scan ? 0.7 : 0) + (recurrence->has_cycle_to_guess ? 0.25 : 0);
    return passes * firing /
           (recurrence->has_cycle_to_guess ? fmin(segments, fmax(1, fitting)) : segments);
}

/* The items of a dynamic rate are stored one lane at a time. */
static double cost_in_lanes(const Plan *plan, const Partition *partition, MrKeep keep) {
    const double *figures = plan->profile->device;
    const MrRecurrence *table = &partition->recurrence->table;
    const double pushing = table->is_dynamic ? partition->lanes * plan->profile->host[FIGURE_STORE]
                                             : figures[FIGURE_TRANSPOSE_OUT];
    return (cost_of_recurrent_firing(figures, partition->recurrence, keep, false) +
            table->rates.pop * figures[FIGURE_TRANSPOSE_IN] +
            (keep == MR_KEEP_ALL) * table->rates.push * pushing) /
           (partition->lanes * (double)plan->model.compute_units);
}

static bool has_slice(const IrRecurrence *recurrence) {
    for (int32_t i = 0; i < recurrence->table.field_count; i++)
        if (recurrence->table.fields[i].way == MR_WAY_SLICE)
            return true;
    return false;
}

/* One firing, without the slice that runs ahead of it. */
static double cost_in_segments(const Plan *plan, const Partition *partition, double state_runs) {
    if (partition->shape != SHAPE_LANES)
        return cost_on_gpu(plan, partition->recurrence);
    return cost_in_lanes(plan, partition, MR_KEEP_ALL) +
           state_runs * cost_in_lanes(plan, partition, MR_KEEP_STATE);
}

/* For each of its least pops, a lane pays for the longest firing, and a plain loop only for the
 * firing that there is. */
static bool has_wide_rates(const IrRecurrence *recurrence) {
    enum { WIDEST_POP = 4, WIDEST_PUSH = 16 };
    const IrPhase *work = &recurrence->first->filter->phases[MR_WORK];
    const int64_t least = MAX(1, work->rates.pop);
    return work->most.pop > WIDEST_POP * least ||
           work->most.push - work->rates.push > WIDEST_PUSH * least;
}

/* A slice waits for each of its own results, and a processor fits other work into those waits. So
 * one loop may take no longer than the slice alone. Without a slice, segments use every core. */
bool cost_favours_segments(const Plan *plan, const Partition *partition) {
    const IrRecurrence *recurrence = partition->recurrence;
    const MrRecurrence *table = &recurrence->table;
    if (table->is_serial || (table->prints && !plan->is_host))
        return false;
    const bool loses = (table->is_dynamic && has_wide_rates(recurrence)) ||
                       (has_slice(recurrence) &&
                        cost_of_recurrence(plan, partition) >=
                            firings_of(recurrence) * cost_in_order(plan, recurrence, MR_KEEP_ALL));
    return knobs_get(partition->knobs, KNOB_SEGMENTS, plan->model.kind == MR_DEVICE_GPU || !loses);
}

/* A batch ends within a row of a long feedback loop, and leaves the rest of it to the far slower
 * plain code. So it should have many rows, as far as they stay in a cache. */
static double rows_in_batch(const IrRecurrence *recurrence) {
    enum { WANTED_ROWS = 192, MOST_SCALARS = 1 << 19 };
    const MrRates rates = recurrence->table.rates;
    return fmin(WANTED_ROWS, (double)MOST_SCALARS / MAX(1, MAX(rates.pop, rates.push)));
}

/* A segment should be long beside its warm-up. That takes a long batch, which the other partitions
 * pay for in cache misses. So recurrences get all that they ask only if they would take at least
 * half of the time in order, and otherwise less in proportion. */
void cost_choose_segment_lengths(const Plan *plan) {
    double in_order = 0;
    double others = 0;
    FOR_EACH (const Partition, partition, plan->partitions)
        if (partition->recurrence)
            in_order += firings_of(partition->recurrence) *
                        cost_in_order(plan, partition->recurrence, MR_KEEP_ALL);
        else if (partition->region)
            others += partition->nanoseconds;
    const double share = others > in_order ? 2 * in_order / (in_order + others) : 1;
    FOR_EACH (Partition, partition, plan->partitions) {
        if (!mapper_has_segments(partition))
            continue;
        if (partition->recurrence->table.columns) {
            partition->shortest_segment = (int32_t)(share * rows_in_batch(partition->recurrence));
            continue;
        }
        const double overhead = MAX(LEAST_OVERHEAD, partition->recurrence->table.warm_up);
        partition->shortest_segment = knobs_get(partition->knobs, KNOB_LENGTH,
                                                (int32_t)(MR_WORK_PER_REPEATED * share * overhead));
    }
}

double cost_of_retreat(const Plan *plan, const Partition *partition) {
    const IrRecurrence *recurrence = partition->recurrence;
    return firings_of(recurrence) * (recurrence->table.has_retreat
                                         ? cost_in_order(plan, recurrence, MR_KEEP_STATE) +
                                               cost_in_segments(plan, partition, 0)
                                         : cost_in_order(plan, recurrence, MR_KEEP_ALL));
}

double cost_of_recurrence(const Plan *plan, const Partition *partition) {
    const IrRecurrence *recurrence = partition->recurrence;
    const double firings = firings_of(recurrence);
    if (partition->shape == SHAPE_HOST)
        return firings * cost_in_order(plan, recurrence, MR_KEEP_ALL);
    const double columns = recurrence->table.columns;
    if (columns)
        return firings *
               (partition->shape == SHAPE_THREAD
                    ? plan->profile->device[FIGURE_MEMORY_LATENCY]
                    : columns * (plan->profile->device[FIGURE_STREAM] * 2 /
                                 mapper_lanes_of(&plan->model) /
                                 (double)mr_divide_up((int64_t)columns, partition->step)));
    const double slice = has_slice(recurrence) ? cost_in_order(plan, recurrence, MR_KEEP_SLICE) : 0;
    return firings * (slice + cost_in_segments(plan, partition, state_runs_of(recurrence)));
}
