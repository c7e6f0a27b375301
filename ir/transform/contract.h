/* Contraction: turns a product and a sum into one multiply-add, which rounds only once.
 *
 * The compiler chooses where, so that every device gives the same result. It contracts only where a
 * loop adds products to a sum that the loop does not otherwise read. Elsewhere a program may count
 * on the rounding of the product: a * b - c * d is exactly 0 where the two are equal. */
#ifndef IR_TRANSFORM_CONTRACT_H
#define IR_TRANSFORM_CONTRACT_H

#include "ir/code/code.h"

IrBlock ir_contract(Arena *arena, IrBlock block);

#endif
