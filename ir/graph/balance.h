/* The balance equations: how often each node fires in one steady-state iteration. */
#ifndef IR_GRAPH_BALANCE_H
#define IR_GRAPH_BALANCE_H

#include "ir/graph/graph.h"

/* The most scalars that start-up, or one iteration, may put on all the channels together. */
enum { IR_LARGEST_ITERATION = 1 << 28 };

/* Sets every node's repetitions and part, or reports unbalanced rates or a limit. */
bool ir_balance(IrGraph *graph, Diagnostics *diagnostics);

/* Reports that the node takes an iteration past the limit, and returns false. */
bool ir_report_large_iteration(const IrNode *node, Diagnostics *diagnostics);

int64_t ir_greatest_common_divisor(int64_t a, int64_t b);

#endif
