/* --interpret: the run time with every filter in one sequential region, fired by the evaluator. */
#ifndef DRIVER_INTERPRET_H
#define DRIVER_INTERPRET_H

#include "codegen/host/emit.h"
#include "driver/options/options.h"
#include "tuner/compare/reference.h"

/* Makes the interpreter ready to run. It gets a perturber unless `marks` is NULL. Returns false
 * after a message. */
bool driver_load_interpreter(Arena *arena, const Options *options, const Build *build,
                             const Combined *marks, Interpreter *interpreter);

/* Returns the exit status of the run. */
int driver_interpret(Arena *arena, const Options *options, const Build *build);

#endif
