/* Streams whose outputs are weighted sums of their inputs, after Lamb, Thies and Amarasinghe,
 * "Linear Analysis and Optimization of Stream Programs" (PLDI 2003). */
#ifndef IR_LINEAR_LINEAR_H
#define IR_LINEAR_LINEAR_H

#include "ir/graph/graph.h"

/* For every whole k, the scalar at writes_at + k * push + row is offsets[row], plus the sum over
 * the columns of the weight times the scalar at reads_at + k * pop + column. */
struct IrLinear {
    MrRates rates;
    int64_t reads_at, writes_at;
    double *weights, *offsets;
};

enum {
    IR_MOST_ROWS = 64, /* in code; dense sums of more do not beat what was written */
    IR_MOST_WEIGHTS = 1 << 19,
};

static inline double *ir_linear_row(const IrLinear *form, int64_t row) {
    return form->weights + row * form->rates.peek;
}

/* linear.c. Where `budget` is spent, or a form would have too many weights, these give NULL. So
 * they do for a NULL operand. */

IrLinear *ir_new_linear(Arena *arena, int64_t push, int64_t pop, int64_t peek);
/* The same function, with so many firings as one and a window that starts `earlier`. */
IrLinear *ir_expand_linear(Arena *arena, const IrLinear *form, int64_t firings, int64_t earlier);
/* The second reads what the first writes. */
IrLinear *ir_compose_linear(Arena *arena, const IrLinear *first, const IrLinear *second,
                            int64_t *budget);
/* Both read one channel, and write another from the same position. */
IrLinear *ir_add_linear(Arena *arena, const IrLinear *a, const IrLinear *b, int64_t *budget);

/* linear_filters.c */

/* Sets `linear` for each filter without state that is, with positions from its first firing's. */
void ir_find_linear(Arena *arena, const IrGraph *graph);

/* linear_code.c */

/* Multiply-adds in one firing of the code below. */
double ir_linear_cost(const IrLinear *form);
/* Appends the sums over a window that starts at `input[0]`, and gives them by row. */
const IrExpression **ir_append_sums(Arena *arena, const IrLinear *form, const IrVariable *input,
                                    IrBlock *output);
IrFilter *ir_linear_filter(Arena *arena, const char *name, const IrLinear *form);

#endif
