/* A value that a loop updates step by step without reading data, such as a twiddle factor, becomes
 * a table. The trips then no longer wait for each other. */
#ifndef IR_TRANSFORM_TABULATE_H
#define IR_TRANSFORM_TABULATE_H

#include "ir/graph/graph.h"

/* Takes the outermost loops of each work function without state. Comes before code is shared,
 * since the values differ by instance. */
void ir_tabulate(Arena *arena, const IrGraph *graph);

#endif
