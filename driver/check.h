/* --check: runs the compiled program and the interpreter on the same input, and compares them.
 * With --compare, files that the program wrote earlier stand for the first of those runs. */
#ifndef DRIVER_CHECK_H
#define DRIVER_CHECK_H

#include "codegen/host/emit.h"
#include "driver/options/options.h"

int driver_check(Arena *arena, const Options *options, const Build *build);

#endif
