/* The steps of state removal, which state.c takes in this order. Each rewrites the remover's `body`
 * to read fewer fields, or returns false if it finds no proof. */
#ifndef IR_STATE_STEPS_H
#define IR_STATE_STEPS_H

#include "ir/graph/graph.h"

typedef struct {
    Arena *arena;
    IrFilter *filter;
    GHashTable *dependent; /* the variables that depend on stream data */
    int64_t budget;
    IrBody body;
    MrRates rates; /* of `body` */
    IrRemoval removal;
    bool holds_constants; /* a load of its history can find a constant in place of an item */
    bool feeds_sensitive; /* its output reaches a filter that ir/analysis/sensitivity.h marks */
    bool loops_end;       /* every loop ends, whatever the data */
} IrRemover;

/* counters.c: makes the counters locals, set from the clock. Gives the handler that sets the fields
 * themselves from its two arguments, the tick and the number. */
bool ir_remove_counters(IrRemover *remover, IrBody *seek);

/* history.c: turns loads of fields that hold copies of recent items into peeks. Adds the fields
 * that never forget to `recurrent`. */
bool ir_remove_history(IrRemover *remover, GHashTable *recurrent);

/* Fields that follow a linear recurrence. */
typedef struct {
    int32_t firings;        /* after which their earlier values are lost in rounding */
    const IrLinear *state;  /* their values, cell by cell; NULL if sums would round too much */
    const IrLinear *output; /* what the filter pushes */
    bool cancels;           /* they forget only because the window takes back what it added */
} IrDecay;

/* decay.c: proves that the whole filter is linear, and that the fields forget their earlier values.
 */
bool ir_find_decay(IrRemover *remover, const GPtrArray *fields, IrDecay *decay);

/* replay.c: makes the fields locals. A block of firings finds their values by running so many
 * earlier ones, or else from the sums in `state`. Fails if the block would be too large. */
bool ir_replay_in_blocks(IrRemover *remover, const GPtrArray *fields, int32_t firings,
                         const IrLinear *state);

#endif
