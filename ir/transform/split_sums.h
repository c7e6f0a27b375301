/* Cuts a long sum into parts that can be added up independently. A loop over 1,000 terms becomes:
 *
 *     for (p < 31) { parts[p] = 0; for (k < 33) if (33 * p + k < 1000) parts[p] += f(33 * p + k); }
 *     for (p < 31) sum += parts[p];
 *
 * Floats are added with compensation: a second float collects what each addition rounds away. Large
 * terms that cancel as written may fall into different parts, and would otherwise swamp the rest.
 */
#ifndef IR_TRANSFORM_SPLIT_SUMS_H
#define IR_TRANSFORM_SPLIT_SUMS_H

#include "ir/graph/graph.h"

/* Splits those of the body's outermost loops that carry nothing but sums, and returns whether
 * there are any. Sums of floats round differently afterwards, so they need `reorders_floats`. */
bool ir_split_sums(Arena *arena, IrBody *body, bool reorders_floats);

#endif
