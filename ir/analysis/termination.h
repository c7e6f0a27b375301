/* Proves that loops end soon from their form, where range analysis cannot follow them. */
#ifndef IR_ANALYSIS_TERMINATION_H
#define IR_ANALYSIS_TERMINATION_H

#include "ir/graph/graph.h"

/* Whether each while loop does the same in every firing, or steps a counter from a constant to one
 * that is not far off, as `for (int i = 0; i < 256 && size < 4; i++)` does, or moves a tape
 * in every trip, which `most` then limits. The body makes no calls. */
bool ir_loops_are_bounded(IrBody body, const GPtrArray *fields, MrRates most);

#endif
