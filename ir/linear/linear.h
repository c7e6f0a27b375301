/* Streams whose outputs are weighted sums of their inputs, after Lamb, Thies and Amarasinghe,
 * "Linear Analysis and Optimization of Stream Programs" (PLDI 2003). Such a stream's form is a
 * matrix, with a row for each scalar that a firing pushes and a column for each in its window. */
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
    IR_MOST_ROWS = 64, /* of a form run as sums; more would be slower than the user's code */
    IR_MOST_WEIGHTS = 1 << 19,
};

static inline double *ir_linear_row(const IrLinear *form, int64_t row) {
    return form->weights + row * form->rates.peek;
}

/* These give NULL for a NULL operand, a spent budget or a result with too many weights. */

IrLinear *ir_new_linear(Arena *arena, int64_t push, int64_t pop, int64_t peek);
/* The same function, with so many firings as one and a window that starts `earlier`. */
IrLinear *ir_expand_linear(Arena *arena, const IrLinear *form, int64_t firings, int64_t earlier);
/* The form of a pipeline, in which the second reads what the first writes. */
IrLinear *ir_compose_linear(Arena *arena, const IrLinear *first, const IrLinear *second,
                            int64_t *budget);
/* The sum of two forms that read the same channel, and write from the same position. */
IrLinear *ir_add_linear(Arena *arena, const IrLinear *a, const IrLinear *b, int64_t *budget);

/* extract.c: sets `linear` for each linear filter that has no state, or whose state is removed.
 * Positions count from those of its first firing. */
void ir_find_linear(Arena *arena, const IrGraph *graph);

/* sums.c writes a form as code. This is how many multiply-adds a firing of that code takes. */
double ir_linear_cost(const IrLinear *form);
/* Appends the sums over a window that starts at `input[0]`, and gives them by row. */
const IrExpression **ir_append_sums(Arena *arena, const IrLinear *form, const IrVariable *input,
                                    IrBlock *output);
IrFilter *ir_linear_filter(Arena *arena, const char *name, const IrLinear *form);

#endif
