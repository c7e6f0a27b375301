#include "ir/linear/linear.h"

#include "ir/graph/balance.h"
#include "ir/linear/exactness.h"

#include <string.h>

const IrExpression *ir_load_number(Arena *arena, IrType type, const IrVariable *array,
                                   const IrExpression *index) {
    return ir_load(arena, type, array, ir_index_of(arena, type, index));
}

void ir_store_number(Arena *arena, IrBlock *block, const IrVariable *array,
                     const IrExpression *index, const IrExpression *value) {
    ir_assign(arena, block, array, ir_index_of(arena, value->type, index), value);
}

const IrVariable *ir_table_of_numbers(Arena *arena, const char *name, IrType type,
                                      const double *values, int32_t count) {
    const int32_t words = ir_words(type);
    MrScalar *scalars = ARENA_ARRAY(arena, MrScalar, (words * count));
    for (int64_t i = 0; i < count; i++)
        mr_store_number(scalars + words * i, words, mr_number_of(ir_types[type].number, values[i]));
    return ir_table(arena, name, type, scalars, words * count);
}

static IrLinear *new_form(Arena *arena, IrType type, int64_t push, int64_t pop, int64_t peek) {
    return ARENA_COPY(arena, IrLinear, type, {(int32_t)push, (int32_t)pop, (int32_t)peek},
                      .weights = ARENA_ARRAY(arena, double, (push * peek)),
                      .rows = ARENA_ARRAY(arena, IrRow, push));
}

IrLinear *ir_new_linear(Arena *arena, IrType type, int64_t push, int64_t pop, int64_t peek) {
    return MAX(MAX(push, pop), peek) <= IR_MOST_WEIGHTS && push * peek <= IR_MOST_WEIGHTS
               ? new_form(arena, type, push, pop, peek)
               : NULL;
}

IrLinear *ir_new_lone_linear(Arena *arena, IrType type, MrRates rates) {
    return (int64_t)rates.push * rates.peek <= IR_MOST_LONE_WEIGHTS
               ? new_form(arena, type, rates.push, rates.pop, rates.peek)
               : NULL;
}

const IrExpression *ir_is_weighed(Arena *arena, const IrLinear *form, const IrExpression *column) {
    const MrRates rates = form->rates;
    MrScalar *flags = ARENA_ARRAY(arena, MrScalar, rates.pop);
    for (int64_t i = 0; i < (int64_t)rates.push * rates.peek; i++)
        flags[i % rates.peek % rates.pop].i |= form->weights[i] != 0;
    bool is_always = true;
    for (int32_t i = 0; i < rates.pop; i++)
        is_always &= flags[i].i;
    if (is_always)
        return ir_bool(arena, true);
    const IrVariable *table = ir_table(arena, "weighed", IR_INT, flags, rates.pop);
    return ir_binary(arena, IR_NOT_EQUAL, ir_load(arena, IR_INT, table, column), ir_int(arena, 0));
}

/* The row that writes the scalar at that position. */
static int64_t row_at(const IrLinear *form, int64_t position) {
    const int64_t offset = position - form->writes_at;
    return offset - mr_divide_down(offset, form->rates.push) * form->rates.push;
}

/* Adds the weights of a row of any of the form's firings, times a factor, to a row of another. */
static void add_row(IrLinear *sum, int64_t row, const IrLinear *form, int64_t position,
                    double factor) {
    const int64_t firing = mr_divide_down(position - form->writes_at, form->rates.push);
    double *target =
        ir_linear_row(sum, row) + form->reads_at + firing * form->rates.pop - sum->reads_at;
    const double *weights = ir_linear_row(form, row_at(form, position));
    for (int32_t column = 0; column < form->rates.peek; column++)
        target[column] += factor * weights[column];
}

static int64_t window_of(const IrLinear *form, int64_t firings) {
    return (firings - 1) * form->rates.pop + form->rates.peek;
}

/* Of the forms that are added up, only one has anything in each row. */
static void add_rows(IrLinear *sum, const IrLinear *form) {
    for (int32_t row = 0; row < sum->rates.push; row++) {
        add_row(sum, row, form, sum->writes_at + row, 1);
        const IrRow own = form->rows[row_at(form, sum->writes_at + row)];
        if (own.is_fragile || own.is_sum || ir_has_finish(own.finish))
            sum->rows[row] = own;
    }
}

IrLinear *ir_expand_linear(Arena *arena, const IrLinear *form, int64_t firings, int64_t earlier) {
    IrLinear *wide =
        form ? ir_new_linear(arena, form->type, firings * form->rates.push,
                             firings * form->rates.pop, window_of(form, firings) + earlier)
             : NULL;
    if (!wide)
        return NULL;
    wide->reads_at = form->reads_at - earlier;
    wide->writes_at = form->writes_at;
    add_rows(wide, form);
    return wide;
}

/* Narrows the window to the columns that have weights. */
static IrLinear *trim(IrLinear *form) {
    const int32_t peek = form->rates.peek;
    int32_t first = peek - 1;
    int32_t last = 0;
    for (int32_t row = 0; row < form->rates.push; row++) {
        const double *weights = ir_linear_row(form, row);
        for (int32_t column = 0; column < first; column++)
            first = weights[column] ? column : first;
        for (int32_t column = peek - 1; column > last; column--)
            last = weights[column] ? column : last;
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

/* `summaries` are those of the first form's rows. */
static bool compose_row(IrLinear *both, int32_t row, const IrLinear *first,
                        const IrRowSummary *summaries, const IrLinear *second, int64_t *budget) {
    const int32_t own = row % second->rates.push;
    const double *weights = ir_linear_row(second, own);
    const int64_t start =
        second->reads_at + (int64_t)(row / second->rates.push) * second->rates.pop;
    const IrRow later = second->rows[own];
    const IrRowSummary summary = ir_summarise_row(second, own);
    const bool copies = ir_is_copy(later, summary);
    IrFeeders feeders = {0};
    bool negates = false; /* one earlier row, which ir_scale_row then does last */
    bool is_sum = later.is_sum;
    *budget -= 8 * (int64_t)both->rates.peek + second->rates.peek;
    for (int32_t column = 0; column < second->rates.peek && *budget >= 0; column++) {
        if (!weights[column])
            continue;
        const int64_t source = row_at(first, start + column);
        const double factor = copies ? 1 : ir_finish_factor(first->rows[source].finish);
        is_sum |= first->rows[source].is_sum;
        negates = summary.count == 1 && !later.is_sum && weights[column] * factor < 0;
        add_row(both, row, first, start + column, weights[column] * (negates ? -factor : factor));
        ir_add_feeder(&feeders, first->rows[source], summaries[source]);
        *budget -= first->rates.peek;
    }
    both->rows[row] = copies ? feeders.last
                             : (IrRow){{.offset = later.finish.offset},
                                       ir_composes_to_fragile(feeders, later, summary),
                                       is_sum};
    if (later.finish.scale)
        ir_scale_row(both, row, later.finish.scale, later.finish.divides);
    if (negates)
        ir_scale_row(both, row, -1, false);
    return *budget >= 0 && (copies || !feeders.has_offset);
}

IrLinear *ir_compose_linear(Arena *arena, const IrLinear *first, const IrLinear *second,
                            int64_t *budget) {
    if (!first || !second || first->type != second->type || *budget < 0)
        return NULL;
    const int64_t firings = firings_to_match(second->rates.pop, first->rates.push);
    const int64_t earliest = mr_divide_down(second->reads_at - first->writes_at, first->rates.push);
    const int64_t latest = mr_divide_down(
        second->reads_at + window_of(second, firings) - 1 - first->writes_at, first->rates.push);
    IrLinear *both =
        ir_new_linear(arena, first->type, firings * second->rates.push,
                      firings * second->rates.pop / first->rates.push * first->rates.pop,
                      window_of(first, latest - earliest + 1));
    if (!both)
        return NULL;
    both->reads_at = first->reads_at + earliest * first->rates.pop;
    both->writes_at = second->writes_at;
    g_autoptr(Arena) scratch = arena_new();
    IrRowSummary *summaries = ARENA_ARRAY(scratch, IrRowSummary, first->rates.push);
    for (int32_t row = 0; row < first->rates.push; row++)
        summaries[row] = ir_summarise_row(first, row);
    *budget -= (int64_t)first->rates.push * first->rates.peek;
    for (int32_t row = 0; row < both->rates.push; row++)
        if (!compose_row(both, row, first, summaries, second, budget))
            return NULL;
    return trim(both);
}

IrLinear *ir_add_linear(Arena *arena, const IrLinear *a, const IrLinear *b, int64_t *budget) {
    if (!a || !b || *budget < 0)
        return NULL;
    const int64_t firings = firings_to_match(a->rates.push, b->rates.push);
    const int64_t start = mr_min(a->reads_at, b->reads_at);
    const int64_t end = mr_max(a->reads_at + window_of(a, firings),
                               b->reads_at + window_of(b, firings * a->rates.push / b->rates.push));
    IrLinear *sum =
        ir_new_linear(arena, a->type, firings * a->rates.push, firings * a->rates.pop, end - start);
    if (!sum)
        return NULL;
    sum->reads_at = start;
    sum->writes_at = a->writes_at;
    add_rows(sum, a);
    add_rows(sum, b);
    *budget -= 8 * (int64_t)sum->rates.push * sum->rates.peek;
    return trim(sum);
}
