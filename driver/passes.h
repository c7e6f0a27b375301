/* Runs the compiler's passes, from the source text to the plans. A pass is one step that analyses
 * or rewrites the graph. The graph is verified after each, and --dump-ir prints it there. */
#ifndef DRIVER_PASSES_H
#define DRIVER_PASSES_H

#include "driver/request.h"

/* Reports a name that is not a pass's, with the names that are. NULL is accepted. */
bool driver_check_pass(const char *name);

/* Goes as far as the action needs: the interpreter gets no regions, and --check no plans. Returns
 * false after errors. */
bool driver_run_passes(Request *request, Build *build);

#endif
