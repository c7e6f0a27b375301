/* --dump-graph */
#ifndef CODEGEN_DUMP_H
#define CODEGEN_DUMP_H

#include "mapper/plan.h"

typedef enum { DUMP_TEXT, DUMP_DOT, DUMP_SVG, DUMP_JSON } DumpFormat;

/* Fails only if Graphviz does. */
bool codegen_dump(Arena *arena, const IrGraph *graph, const Plan *plan, DumpFormat format,
                  FILE *stream, GError **failure);

#endif
