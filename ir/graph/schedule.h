/* The start-up schedule: how often each node fires before the steady state, so that every prework
 * has run and every peek window is full. It also proves that the graph cannot deadlock. */
#ifndef IR_GRAPH_SCHEDULE_H
#define IR_GRAPH_SCHEDULE_H

#include "ir/graph/graph.h"

/* Sets the startup of every node of a balanced graph, or reports a deadlock or a limit. */
bool ir_schedule(const IrGraph *graph, Diagnostics *diagnostics);

#endif
