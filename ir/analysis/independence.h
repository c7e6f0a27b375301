/* Proves that the trips of a loop are independent: that none touches an element of an array that
 * another writes. It evaluates each trip's indices, so they must not depend on data. */
#ifndef IR_ANALYSIS_INDEPENDENCE_H
#define IR_ANALYSIS_INDEPENDENCE_H

#include "ir/graph/graph.h"

/* The first index at which a trip reads the firing's input, and writes its output; or -1. */
typedef struct {
    int32_t read, write;
} IrTouch;

/* The loop runs `block`, a part of the body, for each value of the counter from 0. Gives an IrTouch
 * for each trip, or NULL if there is no proof. */
const IrTouch *ir_prove_independence(Arena *arena, IrBody body, IrBlock block,
                                     const IrVariable *counter, int32_t trips);

#endif
