/* Fission: a filter whose firing is one long loop, as over the rows of a picture, is replaced by
 * one that fires for each trip. That needs only the stretch of input around its own place. */
#ifndef IR_TRANSFORM_FISSION_H
#define IR_TRANSFORM_FISSION_H

#include "ir/graph/graph.h"

/* Sets the `rows` and `cells` of the large filters that have no state, and whose trips are proved
 * to read only near their own share of the input. Very short trips pay only where a firing
 * holds more than `largest` scalars, and so cannot be a kernel as it is. */
void ir_find_fissions(Arena *arena, const IrGraph *graph, int64_t largest);

#endif
