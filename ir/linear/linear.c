#include "ir/linear/linear.h"

#include "ir/graph/balance.h"

#include <math.h>
#include <string.h>

/* The share of a row's weights that each of its ends may lose, well below a float's rounding. */
static const double negligible_share = 0x1p-28;

IrLinear *ir_new_linear(Arena *arena, int64_t push, int64_t pop, int64_t peek) {
    if (MAX(MAX(push, pop), peek) > IR_MOST_WEIGHTS || push * peek > IR_MOST_WEIGHTS)
        return NULL;
    return ARENA_COPY(arena, IrLinear, {(int32_t)push, (int32_t)pop, (int32_t)peek},
                      .weights = ARENA_ARRAY(arena, double, (push * peek)),
                      .offsets = ARENA_ARRAY(arena, double, push));
}

/* Adds a row of any of the form's firings, times a factor, to a row of another. */
static void add_row(IrLinear *sum, int64_t row, const IrLinear *form, int64_t position,
                    double factor) {
    const int64_t firing = mr_divide_down(position - form->writes_at, form->rates.push);
    const int64_t source = position - form->writes_at - firing * form->rates.push;
    double *target =
        ir_linear_row(sum, row) + form->reads_at + firing * form->rates.pop - sum->reads_at;
    const double *weights = ir_linear_row(form, source);
    for (int32_t column = 0; column < form->rates.peek; column++)
        target[column] += factor * weights[column];
    sum->offsets[row] += factor * form->offsets[source];
}

static int64_t window_of(const IrLinear *form, int64_t firings) {
    return (firings - 1) * form->rates.pop + form->rates.peek;
}

static void add_rows(IrLinear *sum, const IrLinear *form) {
    for (int32_t row = 0; row < sum->rates.push; row++)
        add_row(sum, row, form, sum->writes_at + row, 1);
}

IrLinear *ir_expand_linear(Arena *arena, const IrLinear *form, int64_t firings, int64_t earlier) {
    IrLinear *wide =
        form ? ir_new_linear(arena, firings * form->rates.push, firings * form->rates.pop,
                             window_of(form, firings) + earlier)
             : NULL;
    if (!wide)
        return NULL;
    wide->reads_at = form->reads_at - earlier;
    wide->writes_at = form->writes_at;
    add_rows(wide, form);
    return wide;
}

/* Zeroes the weights at one end of a row while they add up to no more than `spare`, and gives the
 * column of the first that is left. */
static int32_t trim_end(double *weights, int32_t count, int direction, double spare) {
    int32_t column = direction > 0 ? 0 : count - 1;
    for (; column >= 0 && column < count && (spare -= fabs(weights[column])) >= 0;
         column += direction)
        weights[column] = 0;
    return column;
}

/* Narrows the window to the columns that matter. Fails for a weight that no float holds. */
static IrLinear *trim(IrLinear *form) {
    const int32_t peek = form->rates.peek;
    int32_t first = peek - 1;
    int32_t last = 0;
    for (int32_t row = 0; row < form->rates.push; row++) {
        double *weights = ir_linear_row(form, row);
        double total = 0;
        for (int32_t column = 0; column < peek; column++)
            total += fabs(weights[column]);
        if ((total && !isnormal((float)total)) || !isfinite((float)form->offsets[row]))
            return NULL;
        const int32_t ends[] = {trim_end(weights, peek, 1, total * negligible_share),
                                trim_end(weights, peek, -1, total * negligible_share)};
        first = MIN(first, ends[0]);
        last = MAX(last, ends[1]);
    }
    form->rates.peek = MAX(last - first, 0) + 1;
    form->reads_at += first;
    for (int64_t row = 0; row < form->rates.push; row++)
        memmove(ir_linear_row(form, row), form->weights + row * peek + first,
                sizeof(double) * form->rates.peek);
    return form;
}

static int64_t firings_to_match(int64_t rate, int64_t other) {
    return other / ir_greatest_common_divisor(rate, other);
}

IrLinear *ir_compose_linear(Arena *arena, const IrLinear *first, const IrLinear *second,
                            int64_t *budget) {
    if (!first || !second || *budget < 0)
        return NULL;
    const int64_t firings = firings_to_match(second->rates.pop, first->rates.push);
    const int64_t earliest = mr_divide_down(second->reads_at - first->writes_at, first->rates.push);
    const int64_t latest = mr_divide_down(
        second->reads_at + window_of(second, firings) - 1 - first->writes_at, first->rates.push);
    IrLinear *both =
        ir_new_linear(arena, firings * second->rates.push,
                      firings * second->rates.pop / first->rates.push * first->rates.pop,
                      window_of(first, latest - earliest + 1));
    if (!both)
        return NULL;
    both->reads_at = first->reads_at + earliest * first->rates.pop;
    both->writes_at = second->writes_at;
    for (int32_t row = 0; row < both->rates.push && *budget >= 0; row++) {
        const double *weights = ir_linear_row(second, row % second->rates.push);
        const int64_t start =
            second->reads_at + (int64_t)(row / second->rates.push) * second->rates.pop;
        both->offsets[row] = second->offsets[row % second->rates.push];
        *budget -= 8 * (int64_t)both->rates.peek + second->rates.peek;
        for (int32_t column = 0; column < second->rates.peek && *budget >= 0; column++) {
            if (!weights[column])
                continue;
            add_row(both, row, first, start + column, weights[column]);
            *budget -= first->rates.peek;
        }
    }
    return *budget >= 0 ? trim(both) : NULL;
}

IrLinear *ir_add_linear(Arena *arena, const IrLinear *a, const IrLinear *b, int64_t *budget) {
    if (!a || !b || *budget < 0)
        return NULL;
    const int64_t firings = firings_to_match(a->rates.push, b->rates.push);
    const int64_t start = mr_min(a->reads_at, b->reads_at);
    const int64_t end = mr_max(a->reads_at + window_of(a, firings),
                               b->reads_at + window_of(b, firings * a->rates.push / b->rates.push));
    IrLinear *sum =
        ir_new_linear(arena, firings * a->rates.push, firings * a->rates.pop, end - start);
    if (!sum)
        return NULL;
    sum->reads_at = start;
    sum->writes_at = a->writes_at;
    add_rows(sum, a);
    add_rows(sum, b);
    *budget -= 8 * (int64_t)sum->rates.push * sum->rates.peek;
    return trim(sum);
}
