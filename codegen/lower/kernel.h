/* Lowers a plan's partitions to functions in the loop IR. The host's plan takes the same path as
 * the lanes shape, with one lane. */
#ifndef CODEGEN_LOWER_KERNEL_H
#define CODEGEN_LOWER_KERNEL_H

#include "mapper/plan/plan.h"

typedef struct {
    Arena *arena;
    const Plan *plan;
    GPtrArray *functions; /* IrFunction: those of the stages, each once */
    GHashTable *by_form;  /* a stage's form as text, or a name from the prelude, to its function */
    bool is_compact;      /* the plan is so large that the time to build it comes first */
} KernelBuilder;

/* The function for a partition, of (items, scratch, header, worker, arena). Where the worker is a
 * group, the number of the work-item follows, and a thread's `arena` is the group's local memory.
 */
const IrFunction *codegen_lower_partition(KernelBuilder *builder, const Partition *partition);

/* The function for one step of a stage, or for a job of a group. Its parameters are, as far as it
 * has use for them: in, out, workspace, settings, (fault, first, last), its clock, the instance's
 * tables, lookups, and in a tile (worker, first_strip). Only the firings from `first` to before
 * `last` have real input.
 */
const IrFunction *codegen_lower_stage(KernelBuilder *builder, const Partition *partition,
                                      const Job *job);

/* place.c: where one firing finds what it uses. */
typedef struct {
    const Job *job;
    const IrVariable *input, *output, *workspace, *settings, *fault, *lookups;
    const IrExpression *strip; /* NULL outside a tile */
    const IrExpression *firing, *workspace_start;
} Places;

/* Moves a body's accesses from its own arrays to those places. */
IrBlock codegen_place(Arena *arena, IrBody body, const Places *places);

/* clock.c */

bool codegen_clock_varies(const Partition *partition, const Stage *stage, IrClock part);
/* Makes the parts of the body's clock its first locals. `starts` has their values for firing 0. */
IrBody codegen_start_clock(Arena *arena, const Stage *stage, IrBody body,
                           const IrExpression *const *starts, const IrExpression *firing);

/* A variable of generated code, with a value for each lane if `varying`. Any but a scalar of
 * IR_LOCAL storage is an array. */
IrVariable *codegen_variable(Arena *arena, const char *name, IrType type, IrStorage storage,
                             bool varying);

/* Declares such a scalar, and reads it. */
const IrExpression *codegen_let(Arena *arena, IrBlock *block, const char *name,
                                const IrExpression *value);

/* Whether any lane has raised the flag. */
const IrExpression *codegen_has_faulted(Arena *arena, const IrVariable *fault);

static inline IrSpace codegen_arena_space(const Plan *plan, const Partition *partition) {
    if (partition->shape == SHAPE_TILE)
        return partition->group.in_scratch ? IR_GLOBAL : IR_WORK_GROUP;
    return partition->shape != SHAPE_THREAD && plan->slots_in_scratch ? IR_GLOBAL : IR_PRIVATE;
}

/* Threads' slots become registers only if every call is inlined with constant arguments. */
static inline bool codegen_is_compact(const KernelBuilder *builder, const Partition *partition) {
    return builder->is_compact && partition->shape != SHAPE_THREAD;
}

#endif
