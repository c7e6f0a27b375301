/* What a loop computes without reading data becomes a table: a value that it updates step by step,
 * such as a twiddle factor, and a maths function of its counter. */
#ifndef IR_TRANSFORM_TABULATE_H
#define IR_TRANSFORM_TABULATE_H

#include "ir/graph/graph.h"

/* Takes each work function. Comes before code is shared, since the values differ by instance. */
void ir_tabulate(Arena *arena, const IrGraph *graph);

/* tabulate_functions.c: the part for maths functions. It evaluates at most `budget` nodes, and
 * returns how many, which is 0 if the block is unchanged. */
int64_t ir_tabulate_functions(Arena *arena, IrBlock *block, int64_t budget);

#endif
