/* How often each node fires in start-up, and whether the graph can go on from there. */
#ifndef IR_GRAPH_SCHEDULE_H
#define IR_GRAPH_SCHEDULE_H

#include "ir/graph/graph.h"

/* Sets the startup of every node of a balanced graph, or reports a deadlock or a limit. */
bool ir_schedule(const IrGraph *graph, Diagnostics *diagnostics);

#endif
