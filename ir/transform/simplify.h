/* The simplifier: propagates constants, finds counted loops, and removes dead code. */
#ifndef IR_TRANSFORM_SIMPLIFY_H
#define IR_TRANSFORM_SIMPLIFY_H

#include "ir/code/code.h"

/* `constants` is an optional set of fields that keep their first values. */
IrBlock ir_simplify(Arena *arena, IrBlock block, GHashTable *constants);

/* Drops the locals that nothing reads, with any check in what they were given. */
IrBlock ir_drop_unused(Arena *arena, IrBlock block);

#endif
