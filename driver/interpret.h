/* --interpret: the run time with every filter in one sequential region, fired by the evaluator. */
#ifndef DRIVER_INTERPRET_H
#define DRIVER_INTERPRET_H

#include "codegen/host/emit.h"
#include "driver/options/options.h"

/* Returns the exit status of the run. */
int driver_interpret(Arena *arena, const Options *options, const Build *build);

#endif
