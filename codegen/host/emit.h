/* The source files of an executable. */
#ifndef CODEGEN_HOST_EMIT_H
#define CODEGEN_HOST_EMIT_H

#include "codegen/kernels/kernels.h"

typedef struct {
    const IrGraph *graph;
    const Regions *regions;
    GPtrArray *plans; /* Plan; the host's first */
    bool strict_float;
    int64_t iterations; /* the default for -i */
    bool for_mpi;
    const char *library_name; /* NULL for an executable */
    MrDefaults defaults;
    GPtrArray *dependencies; /* strings: the files that it is made from */
} Build;

/* Gives SourceFiles. The first is the C file to compile; the rest, but for natives.c, are included
 * by it or, for the .cl files, repeated in it. */
GPtrArray *codegen_emit(Arena *arena, const Build *build);

/* Likewise, for plans that take the place of a compiled program's own, the host's apart. It is
 * linked with --wrap=mr_main. */
GPtrArray *codegen_emit_replacement(Arena *arena, const Build *build, GPtrArray *plans);

/* The text of natives.c, which defines `mr_natives`; NULL if no native function is called. */
const char *codegen_natives_source(Arena *arena, const IrGraph *graph);

/* The rest is shared by the parts of the emitter. */

/* Prints the functions that fire single filters. Each is named by printer_file_name of its IrBody.
 */
void codegen_print_filters(Printer *printer, const IrGraph *graph);

/* Likewise for gangs. */
const char *codegen_gang_name(Printer *printer, const IrNode *node);
void codegen_print_gangs(Printer *printer, const IrGraph *graph);

/* Prints the array `plans`, and adds the files of their kernels. */
void codegen_print_plans(Printer *printer, const Build *build, GPtrArray *files);

/* Prints the arrays `nodes`, `channels`, `regions`, `routes`, `parts` and `strings`. */
void codegen_print_graph(Printer *printer, const IrGraph *graph, const MrProgram *program);

/* emit_header.c */
const char *codegen_library_header(Arena *arena, const Build *build);

#endif
