/* The parts of the host program, which program.c puts into files. */
#ifndef CODEGEN_HOST_PARTS_H
#define CODEGEN_HOST_PARTS_H

#include "codegen/host/emit.h"

/* Prints the functions that fire single filters. Each is named by printer_file_name of its IrBody.
 */
void codegen_print_filters(Printer *printer, const Build *build);

/* What names the function that fires several times under a dynamic rate. */
static inline const void *codegen_several_key(const IrCode *code) {
    return &code->bodies[MR_WORK].output;
}

/* Likewise for gangs, which have a file of their own. The program's file declares and names them.
 */
const char *codegen_gang_name(Printer *program, const IrNode *node);
int32_t codegen_gang_lanes(const Build *build);
void codegen_print_gangs(Printer *printer, Printer *program, const IrGraph *graph, int32_t lanes);

/* Prints the array `mr_recurrences`. */
void codegen_print_recurrences(Printer *printer, const Plan *host, const Regions *regions);
/* Prints the array `mr_plans`, and adds the files of their kernels. */
void codegen_print_plans(Printer *printer, const Build *build, GPtrArray *files);

/* Prints the arrays `nodes`, `channels`, `regions`, `routes`, `parts` and `strings`. */
void codegen_print_graph(Printer *printer, const Build *build, const MrProgram *program);

/* library.c: what a library has in place of `main`. */
void codegen_print_library(Printer *printer, const Build *build);

#endif
