/* Replaces history by peeks. The origin of a load of a field is the item of the input that it
 * finds. Symbolic execution records the origins, and each load then becomes a peek at its own. */
#ifndef IR_STATE_HISTORY_TO_PEEKS_H
#define IR_STATE_HISTORY_TO_PEEKS_H

#include "ir/interpret/symbolic.h"

typedef struct {
    IrSymbolic symbolic;
    GHashTable *sites; /* load to the origins that it has had */
    int64_t recorded;
} IrOrigins;

/* `symbolic` must then run one whole period of the program. */
void ir_watch_origins(IrOrigins *origins);

/* The program's body with every such load replaced, and without the checks that were proved. Its
 * window starts `behind` scalars earlier. */
IrBody ir_peek_at_origins(Arena *arena, IrOrigins *origins, const IrProgram *program,
                          int32_t *behind);

#endif
