/* Partial evaluation: runs what is known of a block, and leaves the rest as code. */
#ifndef IR_INTERPRET_PARTIAL_EVALUATION_H
#define IR_INTERPRET_PARTIAL_EVALUATION_H

#include "ir/code/code.h"

typedef struct {
    GHashTable *known;  /* scalar to its literal: on entry, and afterwards on exit */
    GHashTable *arrays; /* a loop that touches one of these is unrolled, if its control is known */
    int64_t budget;     /* nodes; once it is negative, the result means nothing */
} IrPartialEvaluation;

/* What the block declares gets new variables. */
IrBlock ir_evaluate_partly(Arena *arena, IrBlock block, IrPartialEvaluation *evaluation);

#endif
