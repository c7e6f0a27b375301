/* Writes the source files of an executable or a library. A build is all that they are made from. */
#ifndef CODEGEN_HOST_EMIT_H
#define CODEGEN_HOST_EMIT_H

#include "codegen/kernels/kernels.h"

typedef struct {
    const IrGraph *graph;
    const Regions *regions;
    GPtrArray *plans;       /* Plan; the host's first */
    const Plan *short_plan; /* as in MrProgram */
    bool flushes_denormals;
    int64_t iterations; /* the default for -i */
    bool for_mpi;
    const char *library_name; /* NULL for an executable */
    MrDefaults defaults;
    GPtrArray *dependencies; /* strings: the files that it is made from */
} Build;

/* Gives SourceFiles. Each .c file is compiled apart. The rest are included by one of those or, for
 * the .cl and .cu files, repeated in it. */
GPtrArray *codegen_emit(Arena *arena, const Build *build);

/* The text of natives.c, which defines `mr_natives`; NULL if no native function is called. */
const char *codegen_natives_source(Arena *arena, const IrGraph *graph);

/* The C header of a shared library. */
const char *codegen_library_header(Arena *arena, const Build *build);

#endif
