/* --interpret: the run time with every filter in one sequential region, fired by the evaluator. */
#ifndef DRIVER_INTERPRET_H
#define DRIVER_INTERPRET_H

#include "codegen/emit.h"

/* Takes the executable's options, and returns its exit status. */
int driver_interpret(Arena *arena, const Build *build, const GPtrArray *arguments);

#endif
