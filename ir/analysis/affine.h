/* Proves from the form of code that some fields' next values are affine in their present ones, with
 * coefficients that are the same in every firing. What is added may depend on anything else.
 * Flushing a faded state to 0, as in `if (abs(y) < 1e-30) y = 0;`, counts as rounding. */
#ifndef IR_ANALYSIS_AFFINE_H
#define IR_ANALYSIS_AFFINE_H

#include "ir/code/code.h"

/* `block` is the slice that computes the fields. `changing` is the set of all the fields and tapes
 * that differ between firings. Ints may be reduced by one `modulus`, which stays 0 if they are not.
 */
bool ir_is_affine(IrBlock block, GHashTable *fields, GHashTable *changing, uint64_t *modulus);

#endif
