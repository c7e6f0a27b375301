/* -D NAME=@rate and -D NAME=@channels, which bind a parameter to a fact about the input. */
#ifndef DRIVER_OPTIONS_BINDINGS_H
#define DRIVER_OPTIONS_BINDINGS_H

#include "driver/options/options.h"

bool driver_has_bindings(const Options *options);
/* Reads the input's header, puts its numbers in the settings, and has the executable insist on
 * them. Returns -1, or else the status to exit with. */
int driver_bind_input(Options *options);

#endif
