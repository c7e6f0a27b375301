/* Streams whose outputs are weighted sums of their inputs, after Lamb, Thies and Amarasinghe,
 * "Linear Analysis and Optimization of Stream Programs" (PLDI 2003). Such a stream's form is a
 * matrix, with a row for each number that a firing pushes and a column for each in its window.
 * Those numbers are all floats or all doubles, and in this folder rates and positions count them.
 */
#ifndef IR_LINEAR_LINEAR_H
#define IR_LINEAR_LINEAR_H

#include "ir/graph/graph.h"

/* What the source does to a sum last: it scales it, and then adds a constant. Folding these steps
 * into the weights would round a result that is exact as written, such as a mean of whole numbers.
 */
typedef struct {
    double scale, offset; /* each is 0 where there is none */
    bool divides;         /* by the scale, instead of multiplying */
} IrFinish;

typedef struct {
    IrFinish finish;
    /* The source has an exact step that the weights would lose (see exactness.h), so the row may
     * only replace it as part of a larger form that feeds it with rounded values. */
    bool is_fragile;
    bool is_sum; /* the source adds, so silence gives +0 even if there is only one weight */
} IrRow;

/* For every whole k, the number at writes_at + k * push + row is the row's finish of the sum, over
 * the columns, of the weight times the number at reads_at + k * pop + column. */
struct IrLinear {
    IrType type;
    MrRates rates;
    int64_t reads_at, writes_at;
    double *weights;
    IrRow *rows;
};

enum {
    IR_MOST_ROWS = 64,              /* that each get code of their own */
    IR_MOST_WEIGHTS = 1 << 19,      /* of a form that is made from others */
    IR_MOST_LONE_WEIGHTS = 1 << 24, /* of one filter as written */
};

/* What a firing of the code for a form would do, for pricing that code without writing it. */
typedef struct {
    MrRates rates; /* in scalars */
    int64_t local_scalars;
    IrWork work;
    int32_t jam;    /* firings whose sums would share a loop */
    int32_t tasks;  /* work-items that could share the firing, */
    int32_t phases; /* with so many barriers */
} IrSketch;

static inline double *ir_linear_row(const IrLinear *form, int64_t row) {
    return form->weights + row * form->rates.peek;
}

/* Rates that count numbers of the type, as rates of scalars. */
static inline MrRates ir_rates_in_scalars(IrType type, MrRates rates) {
    const int32_t words = ir_words(type);
    return (MrRates){rates.push * words, rates.pop * words, rates.peek * words};
}

/* These take an index that counts numbers of the type. */
const IrExpression *ir_load_number(Arena *arena, IrType type, const IrVariable *array,
                                   const IrExpression *index);
void ir_store_number(Arena *arena, IrBlock *block, const IrVariable *array,
                     const IrExpression *index, const IrExpression *value);
/* Rounds the values to the type. */
const IrVariable *ir_table_of_numbers(Arena *arena, const char *name, IrType type,
                                      const double *values, int32_t count);

static inline bool ir_has_finish(IrFinish finish) {
    return finish.scale || finish.offset;
}

/* Code that tells whether any row weighs this scalar of what a firing pops, in any firing's place.
 * One that none weighs may be an int, or far larger than the rest. */
const IrExpression *ir_is_weighed(Arena *arena, const IrLinear *form, const IrExpression *column);

/* These give NULL for a NULL operand, a spent budget or a result with too many weights. */

IrLinear *ir_new_linear(Arena *arena, IrType type, int64_t push, int64_t pop, int64_t peek);
IrLinear *ir_new_lone_linear(Arena *arena, IrType type, MrRates rates);
/* The same function, with so many firings as one and a window that starts `earlier`. */
IrLinear *ir_expand_linear(Arena *arena, const IrLinear *form, int64_t firings, int64_t earlier);
/* The form of a pipeline, in which the second reads what the first writes. It is also
 * NULL where the second computes with a sum to which the first has added a constant. */
IrLinear *ir_compose_linear(Arena *arena, const IrLinear *first, const IrLinear *second,
                            int64_t *budget);
/* The sum of two forms that read the same channel, and write from the same position. */
IrLinear *ir_add_linear(Arena *arena, const IrLinear *a, const IrLinear *b, int64_t *budget);

/* extract.c: sets `linear` for each linear filter that has no state, or whose state is removed.
 * Positions count from those of its first firing. */
void ir_find_linear(Arena *arena, const IrGraph *graph);

#endif
