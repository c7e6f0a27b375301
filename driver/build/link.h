/* Builds an executable, and puts it in place or runs it. */
#ifndef DRIVER_BUILD_LINK_H
#define DRIVER_BUILD_LINK_H

#include "codegen/host/emit.h"
#include "driver/options/options.h"

/* These report an output that cannot be written, or that would replace an input. */
bool driver_check_output(Arena *arena, const Options *options);
bool driver_is_fit_output(const char *output);

/* A regular file is replaced in one step. Anything else, such as /dev/null, is written in place. */
bool driver_write_output(const char *output, const char *contents, size_t size, int mode);

/* Returns only if the cache has no executable under the key, which may be NULL, or else with false
 * after a message. */
bool driver_run_cached(Arena *arena, const Options *options, const char *request_key);

/* Builds and, under --run, runs. Returns the exit status. A failure leaves the output as it was. */
int driver_build(Arena *arena, const Options *options, Build *build);

#endif
