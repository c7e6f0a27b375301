/* State removal: proves that a filter's fields are functions of its firing number and its recent
 * input, and writes a filter that needs nothing else, whose firings can therefore run in parallel.
 *
 * A counter is a field that no input reaches. History is a field that only the last few firings'
 * input reaches. A recurrence depends on all earlier input. */
#ifndef IR_STATE_STATE_H
#define IR_STATE_STATE_H

#include "ir/graph/graph.h"

/* Tells history from recurrences. With `rewrites`, it gives each filter that allows it a removal.
 */
void ir_remove_state(Arena *arena, const IrGraph *graph, bool rewrites);

#endif
