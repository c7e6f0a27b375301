/* Prints the graph and its plans, for --dump-graph and --predict. */
#ifndef CODEGEN_REPORT_DUMP_H
#define CODEGEN_REPORT_DUMP_H

#include "mapper/cost/cluster.h"

typedef enum { DUMP_TEXT, DUMP_DOT, DUMP_SVG, DUMP_JSON } DumpFormat;

/* Fails only if Graphviz does. */
bool codegen_dump(Arena *arena, const IrGraph *graph, const Plan *plan, DumpFormat format,
                  FILE *stream, GError **failure);

/* As text or JSON, for all the plans but the first, which is the host's. */
void codegen_dump_forecasts(Arena *arena, const IrGraph *graph, const GPtrArray *plans,
                            Network network, DumpFormat format, FILE *stream);

#endif
