/* Specialisation: gives each instance of a filter its own code, with its parameters folded in, its
 * helpers inlined and its tapes turned into arrays. It also classifies the instance's state. */
#ifndef IR_TRANSFORM_SPECIALISE_H
#define IR_TRANSFORM_SPECIALISE_H

#include "ir/graph/graph.h"
#include "support/diagnostics.h"

/* May widen peek windows, so it comes before scheduling. Returns false after errors. */
bool ir_specialise(Arena *arena, Diagnostics *diagnostics, const IrGraph *graph, bool contracts);

#endif
