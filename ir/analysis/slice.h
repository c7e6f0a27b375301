/* Program slicing: keeps only the statements of a block that the wanted variables depend on. */
#ifndef IR_ANALYSIS_SLICE_H
#define IR_ANALYSIS_SLICE_H

#include "ir/code/code.h"

/* Adds all that those variables depend on to `wanted`. With `keeps_checks`, whatever can fault
 * stays too. */
IrBlock ir_slice(Arena *arena, IrBlock block, GHashTable *wanted, bool keeps_checks);

bool ir_reads(IrBlock block, const IrVariable *variable);

#endif
