/* The system's C compiler, run on generated sources in a temporary folder. */
#ifndef DRIVER_BUILD_TOOLCHAIN_H
#define DRIVER_BUILD_TOOLCHAIN_H

#include "codegen/host/emit.h"
#include "driver/options/options.h"

/* Writes SourceFiles. Returns false after a message. */
bool toolchain_write(const char *folder, const GPtrArray *files);

/* Returns the path of the executable, or NULL after a message. */
const char *toolchain_build_program(Arena *arena, const Options *options, const IrGraph *graph,
                                    const GPtrArray *files);
/* Of all that a build depends on, besides its flags and files. */
const char *toolchain_digest(Arena *arena);
/* Removes what was built, with its folder. */
void toolchain_discard(const char *built);

/* Builds a shared library and opens it. Gives NULL after a message. */
void *toolchain_load(Arena *arena, const Options *options, const IrGraph *graph, SourceFile source);

/* Loads the native functions that the graph calls into this process, for the interpreter. */
bool toolchain_load_natives(Arena *arena, const Options *options, const IrGraph *graph,
                            MrServices *services);

#endif
