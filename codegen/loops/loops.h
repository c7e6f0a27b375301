/* The passes that turn a filter's body into the loops of a kernel. */
#ifndef CODEGEN_LOOPS_LOOPS_H
#define CODEGEN_LOOPS_LOOPS_H

#include "ir/graph/graph.h"

/* Unrolls the loops that are small enough to gain from it, and folds what that uncovers. */
IrBlock codegen_unroll_small(Arena *arena, IrBlock block);

/* Unrolls long innermost loops by a factor, so that overlapping windows share their loads. */
IrBlock codegen_unroll_partly(Arena *arena, IrBlock block, int factor);

/* Turns small branches on data that only choose ints into selections, in which compilers find min
 * and max. */
IrBlock codegen_remove_branches(Arena *arena, IrBody body);

/* The body's tick is a multiple of `lanes`, and becomes that of lane 0 alone. Each other lane's is
 * greater by its number. */
IrBlock codegen_separate_lanes(Arena *arena, IrBody body, const IrVariable *numbers, int32_t lanes);

typedef struct {
    const IrVariable *lanes; /* that have real input; NULL if that does not matter */
    bool run_alone; /* the other lanes are masked off, and the body is skipped if none is left */
} RealLanes;

/* Gives every variable that depends on data a value for each lane, and turns control flow that
 * depends on data into masks. `varying` is a set of local arrays that vary regardless. */
IrBody codegen_mask(Arena *arena, IrBody body, GHashTable *varying, RealLanes active);

/* Each trip of a while loop takes 1 from the int `left`. At 0 every such loop ends, and a copy of
 * `give_up` runs after it. Before masking each lane has its own count, and after it they share one.
 */
IrBlock codegen_limit_trips(Arena *arena, IrBlock block, const IrVariable *left, IrBlock give_up);

/* Runs `factor` firings through the masked block at once. In each copy, the variable `firing`
 * stands for `first` plus the number of the copy. In code without lanes, `dependent` is the
 * set of variables that differ between firings. */
IrBlock codegen_jam(Arena *arena, IrBlock block, const IrVariable *firing,
                    const IrExpression *first, int factor, GHashTable *dependent);

/* Cuts innermost loops where their comparisons of the counter with a fixed value flip. */
IrBlock codegen_split_loops(Arena *arena, IrBlock block);

/* Makes a stage report its work to the prefetcher as it goes. */
IrBlock codegen_pace_prefetches(Arena *arena, IrBlock block, const IrVariable *prefetcher);

/* Turns runs of statements that differ only in ints and tables into loops. They must declare
 * nothing, and their own loops must share a counter. */
IrBlock codegen_roll(Arena *arena, IrBlock block);

#endif
