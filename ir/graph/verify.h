/* The verifier: checks the IR's own rules between passes, so that a fault in the compiler is
 * blamed on the pass that made it. Each check returns what is wrong, or NULL. */
#ifndef IR_GRAPH_VERIFY_H
#define IR_GRAPH_VERIFY_H

#include "ir/graph/graph.h"

/* Types agree, locals are in scope, no value of one lane reaches a shared variable, and control
 * flow is the same in all lanes. `parameters` are the locals in scope at the start, or NULL. */
const char *ir_verify_block(IrBlock block, const GPtrArray *parameters);

/* Each node has just the channels that its kind and rates need, each channel matches the nodes at
 * its ends, the schedule balances, and every body passes the check
 * above, those that the compiler wrote included. Of a rewritten graph, pass only the nodes and
 * channels that remain, with repetitions that count the same iteration at both ends of each. */
const char *ir_verify_graph(const IrGraph *graph);

/* Aborts, naming the pass, if there is a problem. */
void ir_verify_after(const char *pass, const char *problem);

#endif
