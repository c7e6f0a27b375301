/* Prints code and graphs in a C-like form, for --dump-ir. It is for people; nothing parses it.
 *
 * Variables that share a name are told apart as x, x'2, x'3. The tables and functions that code
 * refers to are printed after it, once each. */
#ifndef IR_GRAPH_PRINT_H
#define IR_GRAPH_PRINT_H

#include "ir/graph/graph.h"

void ir_print_graph(FILE *stream, const IrGraph *graph);
/* Takes a list of IrFunction. */
void ir_print_functions(FILE *stream, const GPtrArray *functions);

#endif
