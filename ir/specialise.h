/* Gives each filter instance its own optimised code, and classifies its state. */
#ifndef IR_SPECIALISE_H
#define IR_SPECIALISE_H

#include "ir/diagnostics.h"
#include "ir/graph.h"

/* May widen peek windows, so it comes before scheduling. Returns false after errors. */
bool ir_specialise(Arena *arena, Diagnostics *diagnostics, const IrGraph *graph);

#endif
