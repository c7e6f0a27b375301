/* Proves that loops end soon from their form, where range analysis cannot follow them. */
#ifndef IR_ANALYSIS_TERMINATION_H
#define IR_ANALYSIS_TERMINATION_H

#include "ir/interpret/ranges.h"

/* Whether each while loop of the body that `ranges` are for does the same in every firing, or steps
 * a counter from a constant to a limit that is not far off, as `for (int i = 0; i < 256 && size <
 * 4; i++)` and `for (int i = 0; i < (x & 15); i++)` do, or moves a tape in every trip, which `most`
 * then limits. */
bool ir_loops_are_bounded(const IrRanges *ranges, IrBody body, const GPtrArray *fields,
                          MrRates most);

#endif
