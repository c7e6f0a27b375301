/* Lowers a plan's partitions to functions in the IR: one for each partition, which loops over its
 * steps, and one for each distinct stage. */
#ifndef CODEGEN_LOWER_KERNEL_H
#define CODEGEN_LOWER_KERNEL_H

#include "ir/code/intrinsic.h"
#include "ir/code/lanes.h"
#include "mapper/plan/index_formulas.h"

typedef struct {
    Arena *arena;
    GPtrArray *functions;   /* IrFunction: those of the stages, each once */
    GHashTable *by_key;     /* the GBytes of all that such a function depends on, to the function */
    const IrGraph *library; /* as for codegen_lower_plan */
    int32_t lanes; /* of the plan's slots, which a partition with large firings leaves unused */
    GHashTable *copies; /* function to the number of its calls after the first */
} KernelBuilder;

/* Gives an IrFunction for each fused partition. `stages` gets those that they call. The parameters
 * are (items, scratch, header, group, slots) and, on a GPU, the work-item.
 *
 * `library` is the graph as written if these are the host's kernels in a library, and else NULL.
 * Such a function has a further parameter for each port that is far: its first item. */
GPtrArray *codegen_lower_plan(Arena *arena, const Plan *plan, const IrGraph *library,
                              GPtrArray *stages);
/* Whether the port's items may be in the memory of a library's caller, out of an int's reach. */
bool codegen_is_far(const IrGraph *library, const Port *port);

/* Where a firing finds what it uses. Whatever the stage has no use for is NULL. */
typedef struct {
    const Job *job;
    int32_t lanes;
    GPtrArray *parameters; /* of the stage's function: the following, and the instance's tables */
    const IrVariable *input, *output, *workspace, *settings, *fault, *lookups, *prefetcher;
    const IrExpression *first, *last; /* firings from the one to before the other have real input */
    const IrExpression *clock[IR_CLOCK_COUNT];   /* at the step's first firing */
    const IrExpression *work_item, *first_strip; /* in a tile */
    bool limits_trips;                           /* a firing that loops for long raises the fault */
    const IrExpression *earlier; /* in place: the trips of lane 0's window before this step */

    const IrExpression *strip, *firing, *workspace_start, *window; /* which the function computes */
} Places;

/* The function for one step of a stage, or for a job of a group. */
const IrFunction *codegen_lower_stage(KernelBuilder *builder, const Partition *partition,
                                      Places places);
/* Moves a body's accesses from its own arrays to those places. */
IrBlock codegen_place(Arena *arena, IrBody body, const Places *places);
/* Makes the parts of the body's clock its first locals. `starts` has their values for firing 0. */
IrBody codegen_start_clock(Arena *arena, const Stage *stage, IrBody body,
                           const IrExpression *const *starts, const IrExpression *firing);

static inline const IrExpression *codegen_plus(Arena *arena, const IrExpression *index, int64_t n) {
    return ir_offset(arena, index, ir_int(arena, n));
}

#define codegen_when(arena, block, test, body) ir_if(arena, block, test, body, (IrBlock){0})

/* A variable of generated code, with a value for each lane if `varying`. It is a scalar if its
 * storage is IR_LOCAL, and otherwise an array. */
IrVariable *codegen_variable(Arena *arena, const char *name, IrType type, IrStorage storage,
                             bool varying);
/* Declares such a scalar, and reads it. */
const IrExpression *codegen_let(Arena *arena, IrBlock *block, const char *name,
                                const IrExpression *value);
/* Whether any lane has raised the flag. */
const IrExpression *codegen_has_faulted(Arena *arena, const IrVariable *fault);

#endif
