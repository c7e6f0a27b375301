/* Weighted sums as code. Zeros cost nothing where they are few enough to leave out one by one, lie
 * at a row's ends, or recur at a stride, as those of an expander or of interleaved streams do. */
#include "ir/graph/balance.h"
#include "ir/linear/linear.h"
#include "ir/transform/make_filter.h"

#include <string.h>

enum {
    MOST_SPELLED_OUT = 12, /* weights in a row */
    MOST_IN_A_LOOP = 4,    /* rows */
};

/* The columns of a row that its loop covers. */
typedef struct {
    int32_t first, stride, count;
    int32_t weights; /* that are not zero */
} Extent;

static Extent extent_of(const IrLinear *form, int32_t row) {
    Extent extent = {0};
    int32_t last = 0;
    for (int32_t column = 0; column < form->rates.peek; column++) {
        if ((float)ir_linear_row(form, row)[column] == 0)
            continue;
        extent.first = extent.weights++ ? extent.first : column;
        extent.stride = (int32_t)ir_greatest_common_divisor(extent.stride, column - extent.first);
        last = column;
    }
    extent.count = extent.stride ? (last - extent.first) / extent.stride + 1 : extent.weights;
    return extent;
}

double ir_linear_cost(const IrLinear *form) {
    double cost = 0;
    for (int32_t row = 0; row < form->rates.push; row++) {
        const Extent extent = extent_of(form, row);
        cost += extent.weights <= MOST_SPELLED_OUT ? extent.weights : extent.count;
    }
    return cost;
}

static const IrExpression *spell_out(Arena *arena, const IrLinear *form, int32_t row,
                                     const IrVariable *input) {
    const IrExpression *sum =
        form->offsets[row] ? ir_float(arena, (float)form->offsets[row]) : NULL;
    for (int32_t column = 0; column < form->rates.peek; column++) {
        const float weight = (float)ir_linear_row(form, row)[column];
        if (weight == 0)
            continue;
        const IrExpression *term = ir_load(arena, IR_FLOAT, input, ir_int(arena, column));
        if (weight != 1)
            term = ir_binary(arena, IR_MULTIPLY, ir_float(arena, weight), term);
        sum = sum ? ir_binary(arena, IR_ADD, sum, term) : term;
    }
    return sum ? sum : ir_float(arena, 0);
}

/* Rows of one length share a loop, so that their sums do not wait for each other. */
static void append_loop(Arena *arena, const IrLinear *form, int32_t first_row, int32_t rows,
                        const IrVariable *input, const IrExpression **sums, IrBlock *output) {
    const int32_t count = extent_of(form, first_row).count;
    const IrVariable *counter = ir_counter(arena, "i");
    const IrExpression *trip = ir_read(arena, counter);
    IrBlock body = {0};
    const IrVariable *table = NULL;
    for (int32_t row = first_row; row < first_row + rows; row++) {
        const Extent extent = extent_of(form, row);
        MrScalar *weights = ARENA_ARRAY(arena, MrScalar, count);
        for (int32_t i = 0; i < count; i++)
            weights[i].f = (float)ir_linear_row(form, row)[extent.first + i * extent.stride];
        if (!table || memcmp(table->values, weights, sizeof *weights * count) != 0)
            table = ir_table(arena, "weights", IR_FLOAT, weights, count);
        const IrVariable *sum =
            ir_let(arena, output, "sum", ir_float(arena, (float)form->offsets[row]));
        const IrExpression *item = ir_load(
            arena, IR_FLOAT, input,
            ir_offset(arena, ir_scale(arena, trip, extent.stride), ir_int(arena, extent.first)));
        sums[row] = ir_read(arena, sum);
        ir_assign(
            arena, &body, sum, NULL,
            ir_binary(arena, IR_ADD, sums[row],
                      ir_binary(arena, IR_MULTIPLY, ir_load(arena, IR_FLOAT, table, trip), item)));
    }
    ir_for(arena, output, counter, ir_int(arena, 0), ir_int(arena, count), body);
}

const IrExpression **ir_append_sums(Arena *arena, const IrLinear *form, const IrVariable *input,
                                    IrBlock *output) {
    const IrExpression **sums = ARENA_ARRAY(arena, const IrExpression *, form->rates.push);
    for (int32_t row = 0, rows = 1; row < form->rates.push; row += rows, rows = 1) {
        const Extent extent = extent_of(form, row);
        if (extent.weights <= MOST_SPELLED_OUT) {
            sums[row] = spell_out(arena, form, row, input);
            continue;
        }
        while (rows < MOST_IN_A_LOOP && row + rows < form->rates.push &&
               extent_of(form, row + rows).count == extent.count &&
               extent_of(form, row + rows).weights > MOST_SPELLED_OUT)
            rows++;
        append_loop(arena, form, row, rows, input, sums, output);
    }
    return sums;
}

IrFilter *ir_linear_filter(Arena *arena, const char *name, const IrLinear *form) {
    IrBody body = ir_new_body(arena, form->rates);
    const IrExpression **sums = ir_append_sums(arena, form, body.input, &body.block);
    for (int32_t row = 0; row < form->rates.push; row++)
        ir_assign(arena, &body.block, body.output, ir_int(arena, row), sums[row]);
    return ir_make_filter(arena, name, form->rates, body);
}
