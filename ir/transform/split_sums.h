/* Cuts a long sum into parts that can be added up independently:
 *
 *     for (i < 1000) s += f(i);     for (p < 31) { t = 0; for (k < 33) t += f(33 * p + k); u[p] =
 * t; } for (p < 31) s += u[p];
 *
 * Each part is a run of neighbouring terms, so terms that cancel exactly as written still do. */
#ifndef IR_TRANSFORM_SPLIT_SUMS_H
#define IR_TRANSFORM_SPLIT_SUMS_H

#include "ir/code/code.h"

/* Splits those of the block's outermost loops that carry nothing but sums, and returns whether
 * there are any. Sums of floats round differently afterwards, so they need `reorders_floats`. */
bool ir_split_sums(Arena *arena, IrBlock *block, bool reorders_floats);

#endif
