/* No code multiplies by a weight of 0, since the scalar that it skips may be a NaN or an int. A
 * row's other weights fall into series: columns at a constant stride, as those of a plain filter,
 * an expander or interleaved streams are. Each long series is a loop. A form with many rows, such
 * as a resampler's, is one loop over tables instead. */
#include "ir/linear/sums.h"

#include "ir/transform/make_filter.h"

#include <string.h>

enum {
    MOST_SPELLED_OUT = 12, /* weights in a row */
    MOST_SERIES = 8,       /* in a row, besides one for the weights that are left over */
    STRIDES_TRIED = 4,
    MOST_IN_A_LOOP = 8, /* rows */
};

typedef struct {
    int32_t row, count;
    int32_t stride; /* 0 for the columns that are left over */
    MrScalar *columns;
    double *weights;
} Series;

typedef struct {
    Arena *arena;
    const IrLinear *form;
    const IrVariable *input;
    const IrExpression *start;
    IrBlock *output;
} Summer;

double ir_linear_cost(const IrLinear *form) {
    double cost = 0;
    for (int64_t i = 0; i < (int64_t)form->rates.push * form->rates.peek; i++)
        cost += form->weights[i] != 0;
    return cost;
}

bool ir_can_be_sums(const IrLinear *form) {
    const IrFinish first = form->rows->finish;
    for (int32_t row = 0; row < form->rates.push && form->rates.push > IR_MOST_ROWS; row++) {
        const IrFinish finish = form->rows[row].finish;
        if (!form->rows[row].is_sum || finish.scale != first.scale ||
            finish.offset != first.offset || finish.divides != first.divides)
            return false;
    }
    return true;
}

IrSketch ir_sketch_sums(const IrLinear *form) {
    const double products = ir_linear_cost(form);
    const int32_t words = ir_words(form->type);
    const int32_t rows = form->rates.push;
    const bool has_tables = rows > IR_MOST_ROWS;
    const bool has_loops = products > MOST_SPELLED_OUT * rows;
    IrSketch sketch = {ir_rates_in_scalars(form->type, form->rates),
                       .work = {2 * products, 2 * products + rows, .chain = products / rows},
                       has_loops ? MAX(1, MOST_IN_A_LOOP / (rows * words)) : 1, 1, 1};
    sketch.work.counts[words == 2 ? IR_WORK_DOUBLE : IR_WORK_FLOAT] = products;
    sketch.work.counts[IR_WORK_LOAD] = products;
    sketch.work.counts[IR_WORK_TABLE_LOAD] = has_loops ? products : 0;
    sketch.work.counts[IR_WORK_STORE] = rows;
    /* Each product then looks up its column too, and waits for the product before it. */
    if (has_tables) {
        sketch.work.counts[IR_WORK_TABLE_LOAD] = 2 * products;
        sketch.work.chain = products;
        sketch.jam = MOST_IN_A_LOOP / words;
    }
    return sketch;
}

static int32_t length_of_series(const double *weights, int32_t peek, int32_t first,
                                int32_t stride) {
    int32_t count = 0;
    for (int32_t column = first; column < peek && weights[column]; column += stride)
        count++;
    return count;
}

/* Moves so many weights from a row into a series. */
static Series take_series(const Summer *summer, double *weights, int32_t first, Series series) {
    Arena *arena = summer->arena;
    const IrType type = summer->form->type;
    series.columns = ARENA_ARRAY(arena, MrScalar, series.count);
    series.weights = ARENA_ARRAY(arena, double, series.count);
    for (int32_t i = 0, column = first; i < series.count; column += MAX(series.stride, 1)) {
        if (!weights[column])
            continue;
        series.columns[i].i = column;
        series.weights[i++] = type == IR_FLOAT ? (float)weights[column] : weights[column];
        weights[column] = 0;
    }
    return series;
}

static void split_into_series(const Summer *summer, int32_t row, GArray *list) {
    const int32_t peek = summer->form->rates.peek;
    g_autofree double *weights = g_memdup2(ir_linear_row(summer->form, row), sizeof(double) * peek);
    int32_t left = 0;
    for (int32_t column = 0; column < peek; column++)
        left += weights[column] != 0;
    const int32_t shortest = MAX(MOST_SPELLED_OUT + 1, left / MOST_SERIES);
    for (int32_t first = 0; first < peek && left >= shortest; first++) {
        Series best = {.row = row};
        for (int32_t next = first + 1, tried = 0;
             weights[first] && next < peek && tried < STRIDES_TRIED; next++) {
            if (!weights[next])
                continue;
            tried++;
            const int32_t count = length_of_series(weights, peek, first, next - first);
            best = count > best.count ? (Series){row, count, .stride = next - first} : best;
        }
        if (best.count < shortest)
            continue;
        best = take_series(summer, weights, first, best);
        g_array_append_val(list, best);
        left -= best.count;
    }
    const Series rest = take_series(summer, weights, 0, (Series){row, .count = left});
    g_array_append_val(list, rest);
}

static const IrExpression *load_item(const Summer *summer, const IrExpression *column) {
    return ir_load_number(summer->arena, summer->form->type, summer->input,
                          ir_offset(summer->arena, summer->start, column));
}

/* Adds a few products to a sum, which may be NULL. */
static const IrExpression *spell_out(const Summer *summer, Series series, const IrExpression *sum) {
    Arena *arena = summer->arena;
    /* A sum that starts from 0, as in a loop, is never -0. */
    if (!sum && (series.count > 1 || summer->form->rows[series.row].is_sum))
        sum = ir_zero(arena, summer->form->type);
    for (int32_t i = 0; i < series.count; i++) {
        const IrExpression *term = load_item(summer, ir_int(arena, series.columns[i].i));
        if (series.weights[i] != 1)
            term =
                ir_binary(arena, IR_MULTIPLY, ir_real(arena, term->type, series.weights[i]), term);
        sum = sum ? ir_fused(arena, IR_ADD, sum, term) : term;
    }
    return sum;
}

/* Series of one length share a loop, so that their sums do not wait for each other. Takes those
 * from `series` on, and empties them. */
static void append_loop(const Summer *summer, Series *series, const Series *end,
                        const IrExpression **sums) {
    Arena *arena = summer->arena;
    const IrType type = summer->form->type;
    const int32_t count = series->count;
    const IrVariable *counter = ir_counter(arena, "i");
    const IrExpression *trip = ir_read(arena, counter);
    IrBlock body = {0};
    const IrVariable *table = NULL;
    const double *weights = NULL;
    for (int taken = 0; series < end && taken < MOST_IN_A_LOOP; series++) {
        if (series->count != count)
            continue;
        if (!weights ||
            memcmp((const void *)weights, series->weights, sizeof *weights * count) != 0)
            table = ir_table_of_numbers(arena, "weights", type, weights = series->weights, count);
        const IrExpression *column =
            series->stride
                ? ir_offset(arena, ir_scale(arena, trip, series->stride),
                            ir_int(arena, series->columns->i))
                : ir_load(arena, IR_INT, ir_table(arena, "columns", IR_INT, series->columns, count),
                          trip);
        const IrExpression **sum = &sums[series->row];
        if (!*sum)
            *sum = ir_read(arena, ir_let(arena, summer->output, "sum", ir_zero(arena, type)));
        ir_assign(arena, &body, (*sum)->variable, NULL,
                  ir_fused(arena, IR_ADD, *sum,
                           ir_binary(arena, IR_MULTIPLY, ir_load_number(arena, type, table, trip),
                                     load_item(summer, column))));
        series->count = 0;
        taken++;
    }
    ir_for(arena, summer->output, counter, ir_int(arena, 0), ir_int(arena, count), body);
}

const IrExpression **ir_append_sums(Arena *arena, const IrLinear *form, const IrVariable *input,
                                    const IrExpression *start, IrBlock *output) {
    const Summer summer = {arena, form, input, start, output};
    const IrExpression **sums = ARENA_ARRAY(arena, const IrExpression *, form->rates.push);
    g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(Series));
    for (int32_t row = 0; row < form->rates.push; row++)
        split_into_series(&summer, row, list);
    Series *series = &g_array_index(list, Series, 0);
    for (guint i = 0; i < list->len; i++)
        if (series[i].count > MOST_SPELLED_OUT)
            append_loop(&summer, &series[i], series + list->len, sums);
    for (guint i = 0; i < list->len; i++)
        sums[series[i].row] = spell_out(&summer, series[i], sums[series[i].row]);
    for (int32_t row = 0; row < form->rates.push; row++)
        sums[row] = sums[row] ? sums[row] : ir_zero(arena, form->type);
    return sums;
}

const IrExpression *ir_apply_finish(Arena *arena, IrFinish finish, const IrExpression *sum) {
    if (finish.scale)
        sum = ir_binary(arena, finish.divides ? IR_DIVIDE : IR_MULTIPLY, sum,
                        ir_real(arena, sum->type, finish.scale));
    return finish.offset ? ir_binary(arena, IR_ADD, sum, ir_real(arena, sum->type, finish.offset))
                         : sum;
}

static void append_each_row(Arena *arena, const IrLinear *form, IrBody *body) {
    const IrExpression **sums =
        ir_append_sums(arena, form, body->input, ir_int(arena, 0), &body->block);
    for (int32_t row = 0; row < form->rates.push; row++)
        ir_store_number(arena, &body->block, body->output, ir_int(arena, row),
                        ir_apply_finish(arena, form->rows[row].finish, sums[row]));
}

/* The tables are a matrix in compressed sparse rows. */
static void append_loop_over_rows(Arena *arena, const IrLinear *form, IrBody *body) {
    const int32_t rows = form->rates.push;
    const int32_t count = (int32_t)ir_linear_cost(form);
    MrScalar *starts = ARENA_ARRAY(arena, MrScalar, rows + 1);
    MrScalar *columns = ARENA_ARRAY(arena, MrScalar, count + 1);
    double *weights = ARENA_ARRAY(arena, double, count + 1);
    for (int32_t row = 0, filled = 0; row < rows; starts[++row].i = filled)
        for (int32_t column = 0; column < form->rates.peek; column++) {
            columns[filled].i = column;
            weights[filled] = ir_linear_row(form, row)[column];
            filled += weights[filled] != 0;
        }
    const IrVariable *start_table = ir_table(arena, "starts", IR_INT, starts, rows + 1);
    const IrVariable *column_table = ir_table(arena, "columns", IR_INT, columns, count + 1);
    const IrVariable *weight_table =
        ir_table_of_numbers(arena, "weights", form->type, weights, count + 1);
    const IrExpression *row = ir_read(arena, ir_counter(arena, "row"));
    const IrExpression *term = ir_read(arena, ir_counter(arena, "i"));
    IrBlock outer = {0};
    IrBlock inner = {0};
    const IrExpression *sum =
        ir_read(arena, ir_let(arena, &outer, "sum", ir_zero(arena, form->type)));
    const IrExpression *product = ir_binary(
        arena, IR_MULTIPLY, ir_load_number(arena, form->type, weight_table, term),
        ir_load_number(arena, form->type, body->input, ir_load(arena, IR_INT, column_table, term)));
    ir_assign(arena, &inner, sum->variable, NULL, ir_fused(arena, IR_ADD, sum, product));
    ir_for(arena, &outer, term->variable, ir_load(arena, IR_INT, start_table, row),
           ir_load(arena, IR_INT, start_table, ir_offset(arena, row, ir_int(arena, 1))), inner);
    ir_store_number(arena, &outer, body->output, row,
                    ir_apply_finish(arena, form->rows->finish, sum));
    ir_for(arena, &body->block, row->variable, ir_int(arena, 0), ir_int(arena, rows), outer);
}

IrFilter *ir_linear_filter(Arena *arena, const char *name, const IrLinear *form) {
    const MrRates rates = ir_rates_in_scalars(form->type, form->rates);
    IrBody body = ir_new_body(arena, rates);
    if (form->rates.push > IR_MOST_ROWS)
        append_loop_over_rows(arena, form, &body);
    else
        append_each_row(arena, form, &body);
    return ir_make_filter(arena, name, rates, body);
}
