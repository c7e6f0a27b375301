/* The steps of state removal, which state.c takes in this order. Each rewrites the remover's `body`
 * to read fewer fields, or returns false if it finds no proof. */
#ifndef IR_STATE_STEPS_H
#define IR_STATE_STEPS_H

#include "ir/graph/graph.h"
#include "ir/state/history_to_peeks.h"

typedef struct {
    Arena *arena;
    IrFilter *filter;
    GHashTable *dependent; /* the variables that depend on stream data */
    int64_t budget;
    IrBody body;
    MrRates rates; /* of `body` */
    IrRemoval removal;
    bool loops_end; /* every loop ends, whatever the data */
} IrRemover;

/* counters.c: makes the counters locals, set from the clock. Gives the handler that sets the fields
 * themselves from its arguments: the tick, the number and the epoch. */
bool ir_remove_counters(IrRemover *remover, IrBody *seek);
/* Makes that handler of assignments that read the clock of the remover's body. */
IrBody ir_write_seek(const IrRemover *remover, IrBlock setting);
/* The number of the firing, as an int or a long. */
const IrExpression *ir_read_number(Arena *arena, IrBody *body, IrType type);

/* strides.c: does the same for a filter with handlers, in place of the other steps. The body goes
 * on reading the fields, as settings. */
bool ir_remove_strides(IrRemover *remover, IrBody *seek);

/* history.c: turns loads of fields that hold copies of recent items into peeks. Adds the fields
 * that never forget to `recurrent`. */
bool ir_remove_history(IrRemover *remover, GHashTable *recurrent);
/* The last part of that step, for a program whose origins have been watched for a period. */
void ir_replace_history(IrRemover *remover, IrOrigins *origins, const IrProgram *program);

/* delay_lines.c: removes all the state of a filter that only keeps long rings or shift registers of
 * its input, in place of the other steps. Its counter needs no setting, since any value will do. */
bool ir_remove_delay_lines(IrRemover *remover);

#endif
