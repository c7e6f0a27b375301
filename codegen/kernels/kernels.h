/* Prints a plan's partitions as the kernels of a target, and assembles a device's program. */
#ifndef CODEGEN_KERNELS_KERNELS_H
#define CODEGEN_KERNELS_KERNELS_H

#include "codegen/print/printer.h"
#include "mapper/plan/plan.h"

const char *codegen_partition_name(Arena *arena, const Plan *plan, const Partition *partition);

/* Prints the stages and partitions of a plan, each partition under that name. `library` is as for
 * codegen_lower_plan. */
void codegen_print_partitions(Printer *printer, const Plan *plan, const IrGraph *library);

/* segments.c: the same for its recurrences' kernels that have lanes, or else those that have none.
 * The host's serial kernels, which run one segment, are among the latter. */
void codegen_print_segments(Printer *printer, const Plan *plan, bool has_lanes);
/* A recurrence that runs in segments has a kernel for each MrKeep up to this. */
MrKeep codegen_last_kernel(const Partition *partition);
const char *codegen_segments_name(Arena *arena, const Partition *partition, MrKeep keep,
                                  bool is_serial);
bool codegen_has_serial_kernel(const IrRecurrence *recurrence, MrKeep keep);

typedef struct {
    int32_t lanes;
    bool slots_in_scratch, spills_tables;
} Helpers;

/* One text for every API. It follows that API's prelude, which is NULL if it cannot run there. */
typedef struct {
    const char *source;
    const char *preludes[MR_API_COUNT];
} Kernels;

/* The functions that such a text starts with. */
void codegen_append_helpers(GString *text, Helpers helpers);
Kernels codegen_with_preludes(Arena *arena, const GString *text, MrDeviceKind kind, int32_t lanes);
/* Tables that kernels read from global memory are appended to `tables`. */
Kernels codegen_kernels(Arena *arena, const Plan *plan, GArray *tables);

#endif
