/* Checks of the IR's own rules, run between passes. Each returns what is wrong, or NULL. */
#ifndef IR_GRAPH_VERIFY_H
#define IR_GRAPH_VERIFY_H

#include "ir/graph/graph.h"

/* Types agree, locals are in scope, no value of one lane reaches a shared variable, and control
 * flow is the same in all lanes. `parameters` are the locals in scope at the start, or NULL. */
const char *ir_verify_block(IrBlock block, const GPtrArray *parameters);

/* Channels match their nodes, the schedule balances if there is one, and all code is sound. */
const char *ir_verify_graph(const IrGraph *graph);

/* Aborts, naming the pass, if there is a problem. */
void ir_verify_after(const char *pass, const char *problem);

#endif
