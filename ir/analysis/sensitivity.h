/* Which filters are sensitive: an error that is tiny beside the loud parts of their input can make
 * a large one in their output. A logarithm, a ratio or a comparison does that in a quiet passage.
 */
#ifndef IR_ANALYSIS_SENSITIVITY_H
#define IR_ANALYSIS_SENSITIVITY_H

#include "ir/graph/graph.h"

/* Marks, by node, the sensitive filters and all that feed them. */
bool *ir_find_sensitive(Arena *arena, const IrGraph *graph);

#endif
