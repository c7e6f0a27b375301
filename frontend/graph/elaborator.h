/* The state of elaboration, which runs composites and init functions in the evaluator, from the
 * top-level stream down, and records each instance that they add. */
#ifndef FRONTEND_GRAPH_ELABORATOR_H
#define FRONTEND_GRAPH_ELABORATOR_H

#include "frontend/graph/instance.h"

typedef struct {
    IrEvaluator evaluator;
    Arena *arena;
    Diagnostics *diagnostics;
    IrGraph *graph;
    GraphRequest request;
    MrFiring firing;
    MrServices services;
    char *printed;
    size_t length;   /* of what is printed */
    long text_start; /* of the String that is being joined there */
    Instance *current, *added;
    int instances;
    int32_t portals;
} Elaborator;

static inline int32_t elaborator_int(Elaborator *elaborator, const IrStatement *statement,
                                     int index) {
    return ir_evaluate(&elaborator->evaluator, statement->arguments[index].value).i;
}

/* rates.c: these take the statements of CONSTRUCT_INPUT or CONSTRUCT_OUTPUT, and CONSTRUCT_RATES.
 */
IrItemType elaborator_tape_type(Elaborator *elaborator, const IrStatement *statement);
void elaborator_set_rates(Elaborator *elaborator, const IrStatement *statement);

/* top.c: each fails after errors. */
const Definition *elaborator_find_top(Diagnostics *diagnostics, const Definitions *definitions,
                                      const char *name);
bool elaborator_bind_top(Elaborator *elaborator, const Definition *top, IrSlot *slots);

#endif
