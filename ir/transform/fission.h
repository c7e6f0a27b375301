/* Fission: a firing that is one nest of long loops, as over the rows and columns of a picture, is
 * cut into the trips of those loops, which can then run side by side. */
#ifndef IR_TRANSFORM_FISSION_H
#define IR_TRANSFORM_FISSION_H

#include "ir/graph/graph.h"

/* Sets the `fission` of the large filters that have no state, whose trips pass nothing to each
 * other and push equally much. */
void ir_find_fissions(Arena *arena, const IrGraph *graph);

#endif
