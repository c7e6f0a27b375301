/* Proves that the trips of a loop are independent: that none touches an element of an array that
 * another writes. It evaluates each trip's indices, so they must not depend on data. */
#ifndef IR_ANALYSIS_INDEPENDENCE_H
#define IR_ANALYSIS_INDEPENDENCE_H

#include "ir/graph/graph.h"

/* How a trip reads the firing's input, and writes its output. */
typedef struct {
    int32_t read, write;   /* the first index */
    int32_t reads, writes; /* different elements; an inner loop may count as one trip */
    /* They make up whole, aligned runs of so many: 1, 2 or 4. */
    int32_t read_width, write_width;
} IrTouch;

/* Whether a part of the body touches its tapes only outside any branch or loop. */
bool ir_is_straight(IrBody body, IrBlock block);

/* The loop runs `block`, a part of the body, for each value of the counter from 0. Gives an IrTouch
 * for each trip, or NULL if there is no proof. */
const IrTouch *ir_prove_independence(Arena *arena, IrBody body, IrBlock block,
                                     const IrVariable *counter, int32_t trips);

#endif
