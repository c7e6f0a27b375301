/* Which variables depend on stream data. The rest have the same value in every SIMD lane. */
#ifndef IR_ANALYSIS_DEPENDENCE_H
#define IR_ANALYSIS_DEPENDENCE_H

#include "ir/code/code.h"

/* Grows a set of variables by all that the block computes from them, or assigns under a condition
 * that reads them. */
void ir_spread_dependence(IrBlock block, GHashTable *dependent);

bool ir_depends(const IrExpression *expression, GHashTable *dependent);

/* Adds the local scalars that the block may read before it has assigned them to a set. */
void ir_collect_exposed(IrBlock block, GHashTable *exposed);

#endif
