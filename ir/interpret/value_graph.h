/* Value numbering: the domain of the abstract interpreter that unrolls firings into a graph of
 * single operations. Equal operations on equal operands are one node, an IrValue. */
#ifndef IR_INTERPRET_VALUE_GRAPH_H
#define IR_INTERPRET_VALUE_GRAPH_H

#include "ir/graph/graph.h"

/* An IR_LOAD stands for the scalar of the input whose place is `value`. */
typedef struct IrValue IrValue;
struct IrValue {
    IrOperation operation;
    IrType type;
    MrNumber value;
    const IrValue *operands[IR_MAX_OPERANDS];
    bool fused;
    int32_t number; /* in order of creation, so higher than its operands' */
};

typedef struct {
    Arena *arena;
    GHashTable *values;
    int64_t *budget; /* in the walker's steps */
} IrValueGraph;

IrValueGraph ir_value_graph(Arena *arena, int64_t *budget);

/* Fills `outputs`. A NULL among `inputs` is the input itself, of which this window starts at
 * `start`. Fails where control or an index depends on data. The body must be unable to fault. */
bool ir_value_graph_fire(IrValueGraph *graph, IrBody body, const IrValue *const *inputs,
                         int32_t start, const IrValue **outputs);

/* reroll.c: sorts the operations into groups that share no value, and groups of one form into a
 * loop. Fails if a group would have more than `most_held` inputs or outputs, or the forms are too
 * many. With no `arena`, it only says whether it could. */
bool ir_reroll(Arena *arena, const IrValueGraph *graph, const IrValue *const *outputs,
               MrRates rates, int32_t most_held, IrBody *body);

#endif
