/* Builds an executable, and puts it in place or runs it. */
#ifndef DRIVER_LINK_H
#define DRIVER_LINK_H

#include "codegen/emit.h"
#include "driver/options.h"

/* Builds and, under --run, runs. Returns the exit status. A failure leaves the output as it was. */
int driver_build(Arena *arena, const Options *options, const Build *build);

#endif
