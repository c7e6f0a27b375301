/* The state of elaboration, which runs composites and init functions in the evaluator, from the
 * top-level stream down, and records each instance that they add. */
#ifndef FRONTEND_GRAPH_ELABORATOR_H
#define FRONTEND_GRAPH_ELABORATOR_H

#include "frontend/graph/instance.h"

typedef struct {
    IrEvaluator evaluator;
    Arena *arena;
    Diagnostics *diagnostics;
    const Definitions *definitions;
    IrGraph *graph;
    GraphRequest request;
    MrFiring firing;
    MrServices services;
    char *printed;
    size_t length;   /* of what is printed */
    long text_start; /* of the String that is being joined there */
    Instance *current, *added;
    int first_call;      /* the evaluator's depth at which the current instance's code began */
    GHashTable *origins; /* Construct to its MrSite */
    int instances;
    int32_t portals;
} Elaborator;

static inline int32_t elaborator_int(Elaborator *elaborator, const IrStatement *statement,
                                     int index) {
    return ir_evaluate(&elaborator->evaluator, statement->arguments[index].value).i;
}

/* elaborate.c */
/* Ends the elaboration, once an error has been reported. */
_Noreturn void elaborator_abandon(Elaborator *elaborator);
/* Runs the definition's code with these slots, as a child of the current instance. `label` ends its
 * path, and `inflow` is what the neighbour before it gives. */
Instance *elaborator_instantiate(Elaborator *elaborator, const Construct *construct, IrSlot *slots,
                                 const char *label, IrItemType inflow);
/* The slots of a stream, with its arguments in them. */
IrSlot *elaborator_bind(Elaborator *elaborator, const Definition *definition,
                        const IrArgument *arguments);
/* Reports a part that the current instance already has. */
void elaborator_check_once(Elaborator *elaborator, const void *earlier, const Construct *construct,
                           const char *part);
/* Runs code that has just been lowered, with these fields. */
void elaborator_run(Elaborator *elaborator, const IrFunction *function, IrSlot *fields);

/* children.c: takes the statements of CONSTRUCT_ADD, CONSTRUCT_BODY and CONSTRUCT_LOOP. */
void elaborator_add_child(Elaborator *elaborator, const IrStatement *statement);
/* Once the current composite's code has run. */
void elaborator_finish_children(Elaborator *elaborator);

/* conversions.c: joins the current composite's children where floats meet doubles. */
void elaborator_convert_children(Elaborator *elaborator);

/* rates.c: these take the statements of CONSTRUCT_INPUT or CONSTRUCT_OUTPUT, and CONSTRUCT_RATES.
 */
IrItemType elaborator_tape_type(Elaborator *elaborator, const IrStatement *statement);
void elaborator_set_rates(Elaborator *elaborator, const IrStatement *statement);

/* top.c: each fails after errors. */
const Definition *elaborator_find_top(Diagnostics *diagnostics, const Definitions *definitions,
                                      const char *name);
/* An AstExpression for each parameter, from -D, or NULL for its default. */
GPtrArray *elaborator_top_arguments(Elaborator *elaborator, const Definition *top);

#endif
