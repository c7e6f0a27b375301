/* Code sharing: lets instances of a filter that differ only in their constants use one copy of
 * their code. A table is a constant array. */
#ifndef IR_TRANSFORM_SHARE_H
#define IR_TRANSFORM_SHARE_H

#include "ir/graph/graph.h"

/* Tables and literals that differ become the code's parameters. Equal tables become one.
 * It takes the graph's filters and those that may run in their place, but none a second time. */
void ir_share_code(Arena *arena, const IrGraph *graph);
/* The same for a list of IrFilter. With `by_name`, only filters of one name share. */
void ir_share_among(Arena *arena, const GPtrArray *filters, bool by_name);

/* A set of tables by content. ir_intern_table returns the first one that it was given with the same
 * contents. */
GHashTable *ir_table_set(Arena *arena);
const IrVariable *ir_intern_table(GHashTable *set, const IrVariable *table);

#endif
