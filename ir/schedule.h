/* How often each node fires in start-up and in one steady-state iteration. */
#ifndef IR_SCHEDULE_H
#define IR_SCHEDULE_H

#include "ir/diagnostics.h"
#include "ir/graph.h"

/* The most scalars that start-up, or one iteration, may put on all the channels together. */
enum { IR_LARGEST_ITERATION = 1 << 28 };

/* Sets every node's repetitions and startup, or reports unbalanced rates, a deadlock or a limit. */
bool ir_schedule(IrGraph *graph, Diagnostics *diagnostics);

int64_t ir_greatest_common_divisor(int64_t a, int64_t b);

#endif
