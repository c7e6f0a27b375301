/* Turns push, pop and peek into checked accesses to two arrays, the tapes of one firing. */
#ifndef IR_TRANSFORM_TAPES_H
#define IR_TRANSFORM_TAPES_H

#include "ir/graph/graph.h"

/* Sets `pops` to the number in every firing, or to -1 if that is not evident. */
IrBody ir_lower_tapes(Arena *arena, IrBlock block, MrRates rates, MrLocation location,
                      int64_t *pops);

#endif
