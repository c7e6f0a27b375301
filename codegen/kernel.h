/* Lowers a plan's partitions to functions in the loop IR. The host's plan takes the same path, with
 * one lane. */
#ifndef CODEGEN_KERNEL_H
#define CODEGEN_KERNEL_H

#include "mapper/plan.h"

typedef struct {
    Arena *arena;
    const Plan *plan;
    GPtrArray *functions; /* IrFunction: those of the stages, each once */
    GHashTable *by_form;  /* a stage's form as text, or a mover's name, to its function */
    bool is_compact;      /* the plan is so large that the time to build it comes first */
} KernelBuilder;

/* The function for a partition, of (items, scratch, header, worker, arena). */
const IrFunction *codegen_lower_partition(KernelBuilder *builder, const Partition *partition);

/* The function for one step of a stage, of (in, out), then its workspace and its settings if it has
 * them, then (fault, first, last) if it is risky, then its instance's tables. Only the firings from
 * `first` to before `last` have real input. */
const IrFunction *codegen_lower_stage(KernelBuilder *builder, const Partition *partition,
                                      const Buffer *stage);

/* A variable of generated code, with a value for each lane if `varying`. Any but a scalar of
 * IR_LOCAL storage is an array. */
IrVariable *codegen_variable(Arena *arena, const char *name, IrType type, IrStorage storage,
                             bool varying);

/* Whether any lane has raised the flag. */
const IrExpression *codegen_has_faulted(Arena *arena, const IrVariable *fault);

static inline IrSpace codegen_arena_space(const Plan *plan) {
    return plan->arena_in_scratch ? IR_GLOBAL : IR_PRIVATE;
}

#endif
