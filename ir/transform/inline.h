/* Binds a filter's code to one instance, and inlines its helpers. */
#ifndef IR_TRANSFORM_INLINE_H
#define IR_TRANSFORM_INLINE_H

#include "ir/graph/graph.h"

enum { IR_LARGEST_BODY = 1 << 20 }; /* statements, after inlining */

typedef struct {
    IrBlock *blocks;      /* by phase */
    GPtrArray *functions; /* IrFunction: recursive helpers, which stay calls */
    GPtrArray *fields;    /* IrVariable: parameters, fields and statics in use, with their values */
    bool too_large;
} IrInlined;

IrInlined ir_inline(Arena *arena, const IrFilter *filter, const IrSlot *statics);

#endif
