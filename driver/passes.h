/* The compiler's passes, in order. */
#ifndef DRIVER_PASSES_H
#define DRIVER_PASSES_H

#include "codegen/host/emit.h"
#include "driver/options/options.h"

/* Goes as far as the action needs: the interpreter gets no regions or plans. Returns false after
 * errors. */
bool driver_run_passes(Arena *arena, const Options *options, Build *build);

#endif
