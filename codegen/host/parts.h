/* The parts of the host program, which program.c prints in this order. */
#ifndef CODEGEN_HOST_PARTS_H
#define CODEGEN_HOST_PARTS_H

#include "codegen/host/emit.h"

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

#endif
