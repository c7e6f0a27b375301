/* The time of a recurrence, if its guesses come true, and whether segments are worth having. */
#include "mapper/cost/cost.h"

#include <math.h>

/* Launches for one range, in those of a whole segment: a guess takes a warm-up, and a scan a run of
 * the state alone. */
static double passes_of(const IrRecurrence *recurrence) {
    return 1 + (recurrence->has_scan ? 0.7 : 0) + (recurrence->has_cycle_to_guess ? 0.25 : 0);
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
    return firing / (recurrence->has_cycle_to_guess ? fmin(segments, fmax(1, fitting)) : segments);
}

static double cost_in_lanes(const Plan *plan, const Partition *partition) {
    const double *figures = plan->profile->device;
    const MrRates rates = partition->recurrence->table.rates;
    return (cost_of_recurrent_firing(figures, partition->recurrence, false) +
            rates.pop * figures[FIGURE_TRANSPOSE_IN] + rates.push * figures[FIGURE_TRANSPOSE_OUT]) /
           (partition->lanes * (double)plan->model.compute_units);
}

/* A slice waits for each of its own results. A processor fits a few more operations into those
 * waits for nothing, and one loop spares it a second pass over the items. */
static bool is_hidden_by_slice(const IrRecurrence *recurrence) {
    enum { FREE_OPERATIONS = 24 };
    const double *counts = recurrence->filter->work.counts;
    const double *operations = recurrence->operations;
    return recurrence->is_mostly_slice ||
           (recurrence->table.slice_reads_input &&
            operations[MR_KEEP_ALL] <= operations[MR_KEEP_SLICE] + FREE_OPERATIONS &&
            counts[IR_WORK_DOUBLE] < ir_operation_cost(IR_SIN) &&
            counts[IR_WORK_SINE] + counts[IR_WORK_ARCTANGENT] + counts[IR_WORK_EXPONENTIAL] == 0);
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

bool cost_favours_segments(const Plan *plan, const Partition *partition) {
    const IrRecurrence *recurrence = partition->recurrence;
    const MrRecurrence *table = &recurrence->table;
    if (table->is_serial || (table->prints && !plan->is_host))
        return false;
    const bool gains =
        plan->model.kind == MR_DEVICE_GPU ||
        !(is_hidden_by_slice(recurrence) || (table->is_dynamic && has_wide_rates(recurrence)));
    return knobs_get(partition->knobs, KNOB_SEGMENTS, gains);
}

double cost_of_recurrence(const Plan *plan, const Partition *partition) {
    const IrRecurrence *recurrence = partition->recurrence;
    const double firings = (double)recurrence->first->repetitions / recurrence->table.firings[0];
    const double serial = cost_of_recurrent_firing(plan->profile->host, recurrence, true);
    if (partition->shape == SHAPE_HOST)
        return firings * serial;
    const double columns = recurrence->table.columns;
    if (columns)
        return firings *
               (partition->shape == SHAPE_THREAD
                    ? plan->profile->device[FIGURE_MEMORY_LATENCY]
                    : columns * (plan->profile->device[FIGURE_STREAM] * 2 /
                                 mapper_lanes_of(&plan->model) /
                                 (double)mr_divide_up((int64_t)columns, partition->step)));
    const double *operations = recurrence->operations;
    const double slice = serial * operations[MR_KEEP_SLICE] / fmax(1, operations[MR_KEEP_ALL]);
    const double pass = partition->shape == SHAPE_LANES ? cost_in_lanes(plan, partition)
                                                        : cost_on_gpu(plan, recurrence);
    return firings * (slice + passes_of(recurrence) * pass);
}
