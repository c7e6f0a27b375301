/* How deeply code nests. OpenCL compilers stop at 256 levels of brackets. */
#ifndef IR_ANALYSIS_NESTING_H
#define IR_ANALYSIS_NESTING_H

#include "ir/code/code.h"

/* Computes long chains of operations, such as a sum written out, in pieces. */
IrBlock ir_break_chains(Arena *arena, IrBlock block);

/* The most levels of statements, or of one expression. */
int ir_nesting(IrBlock block);

#endif
