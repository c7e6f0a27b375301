/* A twin is an instance of a filter that has the same values as an earlier one, and that nothing
 * can tell from it when it runs. The two share one IrFilter, so each pass works on it only once. */
#ifndef IR_TRANSFORM_TWINS_H
#define IR_TRANSFORM_TWINS_H

#include "ir/graph/graph.h"

/* The nodes whose filters later ones may share. */
GHashTable *ir_twin_set(Arena *arena);

/* Takes a node whose filter has been specialised, and adds it if that filter can be shared. */
void ir_offer_filter(GHashTable *set, const IrNode *node);

/* Takes a node whose filter has not been specialised. Returns whether it has become a twin. */
bool ir_become_twin(GHashTable *set, IrNode *node);

#endif
