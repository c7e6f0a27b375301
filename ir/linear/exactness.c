#include "ir/linear/exactness.h"

#include <float.h>
#include <math.h>

/* In units. Above this, not even inputs of a few bits have an exact sum. */
static double largest_whole_sum(IrType type) {
    return type == IR_DOUBLE ? 0x1p44 : 0x1p20;
}

/* The largest power of two of which the value is a multiple. */
static double unit_of(double value) {
    int exponent = 0;
    const uint64_t digits = (uint64_t)ldexp(frexp(fabs(value), &exponent), DBL_MANT_DIG);
    return ldexp((double)(digits & -digits), exponent - DBL_MANT_DIG);
}

IrRowSummary ir_summarise_row(const IrLinear *form, int64_t row) {
    IrRowSummary summary = {.unit = INFINITY};
    const double *weights = ir_linear_row(form, row);
    for (int32_t column = 0; column < form->rates.peek; column++) {
        if (weights[column] == 0)
            continue;
        summary.count++;
        summary.total += weights[column];
        summary.magnitude += fabs(weights[column]);
        if (summary.unit)
            summary.unit = fmin(summary.unit, unit_of(weights[column]));
        if (!(summary.magnitude <= summary.unit * largest_whole_sum(form->type)))
            summary.unit = 0;
    }
    return summary.count ? summary : (IrRowSummary){0};
}

void ir_scale_row(IrLinear *form, int64_t row, double factor, bool divides) {
    IrFinish *finish = &form->rows[row].finish;
    const IrRowSummary summary = ir_summarise_row(form, row);
    const bool rounds = unit_of(factor) != fabs(factor) && summary.unit;
    if (rounds && !finish->scale) {
        *finish = (IrFinish){factor, finish->offset, divides};
        return;
    }
    /* A finish has room for only one of the roundings. */
    form->rows[row].is_fragile |= rounds;
    /* A sum of silence is +0 whatever its weights, so a change of sign must come after it. */
    if (factor < 0 && (summary.count > 1 || form->rows[row].is_sum)) {
        finish->scale = finish->scale == -1 ? 0 : finish->scale ? -finish->scale : -1;
        factor = -factor;
    }
    const IrFinish scaling = {factor, .divides = divides};
    for (int32_t column = 0; column < form->rates.peek; column++)
        ir_linear_row(form, row)[column] *= ir_finish_factor(scaling);
}

double ir_finish_factor(IrFinish finish) {
    return !finish.scale ? 1 : finish.divides ? 1.0 / finish.scale : finish.scale;
}

static bool is_difference(IrRowSummary summary) {
    return summary.unit && summary.total == 0;
}

bool ir_is_copy(IrRow row, IrRowSummary summary) {
    return summary.count == 1 && summary.total == 1 && !row.is_fragile &&
           !ir_has_finish(row.finish);
}

void ir_add_feeder(IrFeeders *feeders, IrRow row, IrRowSummary summary) {
    feeders->last = row;
    feeders->has_arithmetic |= summary.count && !ir_is_copy(row, summary);
    feeders->has_exact_row |= summary.count == 1 || summary.unit;
    feeders->has_difference |= is_difference(summary);
    feeders->has_scale |= row.finish.scale != 0;
    feeders->has_offset |= row.finish.offset != 0;
    feeders->has_fragile_row |= row.is_fragile;
}

bool ir_composes_to_fragile(IrFeeders feeders, IrRow later, IrRowSummary summary) {
    /* What follows a rounded sum has no exact input to keep exact. */
    if (!feeders.has_exact_row)
        return feeders.has_fragile_row;
    if (later.is_fragile || feeders.has_fragile_row)
        return true;
    const bool only_scales = summary.count == 1 && summary.unit == summary.magnitude;
    if (!feeders.has_arithmetic || (only_scales && !feeders.has_scale))
        return false;
    return feeders.has_difference || is_difference(summary) || (feeders.has_scale && summary.unit);
}

bool ir_can_replace_source(const IrLinear *form) {
    for (int32_t row = 0; row < form->rates.push; row++) {
        if (form->rows[row].is_fragile)
            return false;
        const double *weights = ir_linear_row(form, row);
        for (int32_t column = 0; column < form->rates.peek; column++) {
            const double size = fabs(weights[column]);
            if (form->type == IR_DOUBLE
                    ? !(size <= 0x1p400) || (size && size < 0x1p-400)
                    : !(size <= FLT_MAX) || (size < FLT_MIN && (float)size != size))
                return false;
        }
    }
    return true;
}
