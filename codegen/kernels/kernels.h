/* Prints a plan's partitions as the kernels of a target, and assembles its OpenCL program. */
#ifndef CODEGEN_KERNELS_KERNELS_H
#define CODEGEN_KERNELS_KERNELS_H

#include "codegen/print/printer.h"
#include "mapper/plan/plan.h"

/* Prints the stages and partitions of a plan, each partition as `partition_ID`. */
void codegen_print_partitions(Printer *printer, const Plan *plan);

typedef struct {
    int32_t lanes;
    bool slots_in_scratch, spills_tables;
} Prelude;

/* The types and helpers that OpenCL code starts with. */
void codegen_append_prelude(Arena *arena, GString *text, Prelude prelude);
/* Tables that kernels read from global memory are appended to `tables`. */
const char *codegen_opencl_source(Arena *arena, const Plan *plan, GArray *tables);

#endif
