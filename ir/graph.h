/* The flat graph of filter instances, with the nesting that it was written in. */
#ifndef IR_GRAPH_H
#define IR_GRAPH_H

#include "ir/evaluator.h"

/* From best to worst. Constant and scratch fields count as none. */
typedef enum { IR_STATE_NONE, IR_STATE_COUNTER, IR_STATE_RECURRENCE } IrState;

enum { IR_PREWORK, IR_WORK, IR_PHASES };

/* A work or prework function of one instance, as written. */
typedef struct {
    const IrFunction *function; /* NULL if the filter has no prework */
    MrRates rates;
} IrPhase;

/* A work or prework function specialised to an instance. Its tapes are the two arrays. */
typedef struct {
    IrBlock block;
    const IrVariable *input, *output;
} IrBody;

/* Specialised code, which instances that differ only in their constants share. */
typedef struct {
    const char *name;
    IrBody bodies[IR_PHASES]; /* the arrays are NULL where there is no such phase */
    GPtrArray *fields;        /* IrVariable: the state, in order of offset */
    GPtrArray *functions;     /* IrFunction: recursive helpers */
    GPtrArray *parameters;    /* IrVariable: references to the tables that differ by instance */
    int32_t state_length;
    int instances;
} IrCode;

/* Where a filter that only moves data takes one scalar of its output from. */
typedef struct {
    int32_t offset; /* in the input window, or -1 */
    MrScalar constant;
} IrSource;

typedef struct {
    IrPhase phases[IR_PHASES];
    IrSlot *slots; /* parameters and fields, after init */

    /* Set by specialisation. */
    IrCode *code;
    GPtrArray *tables; /* IrVariable: one for each of the code's parameters */
    MrScalar *initial; /* the state after init */
    IrState state;
    const char *state_field; /* a field of that class */
    bool prints;
    bool needs_stack;        /* calls a recursive helper, or sizes an array at run time */
    bool risky;              /* can fault or loop for ever on data that no real firing sees */
    int64_t local_scalars;   /* in the local arrays of work */
    double operations;       /* in one firing, roughly */
    const IrSource *sources; /* one for each scalar pushed, if it only moves data */
} IrFilter;

typedef struct IrStream IrStream;
typedef struct IrNode IrNode;

typedef struct {
    int32_t id;
    MrFlow flow;
    IrNode *producer, *consumer;
    const char *type;
    int32_t width; /* scalars in an item */
    const MrScalar *enqueued;
} IrChannel;

struct IrNode {
    int32_t id; /* its position in the graph as written */
    MrNodeKind kind;
    const char *name, *path;
    MrLocation location;
    GPtrArray *inputs, *outputs; /* IrChannel */
    IrFilter *filter;
    const char *file;
    bool in_loop;
    int64_t repetitions, startup;
};

typedef enum { IR_LEAF, IR_PIPELINE, IR_SPLITJOIN, IR_FEEDBACK_LOOP } IrStreamKind;

struct IrStream {
    IrStreamKind kind;
    const char *name;
    GPtrArray *children; /* IrStream; of a feedback loop, the body and the loop */
    IrNode *node, *split, *join;
};

typedef struct {
    GPtrArray *nodes;    /* IrNode; only a feedback loop's channel leads to an earlier one */
    GPtrArray *channels; /* IrChannel */
    const IrStream *top;
    IrSlot *statics;
    const char *preamble; /* what was printed while the graph was built */
} IrGraph;

IrGraph *ir_graph_new(Arena *arena);
IrNode *ir_graph_add_node(Arena *arena, IrGraph *graph, MrNodeKind kind, const char *name);
/* The rates of a filter's end are taken from the filter, by ir_graph_update_rates. */
IrChannel *ir_graph_connect(Arena *arena, IrGraph *graph, IrNode *producer, IrNode *consumer,
                            MrRates rates);
void ir_graph_update_rates(const IrNode *node);

static inline IrNode *ir_graph_node(const IrGraph *graph, int64_t id) {
    return graph->nodes->pdata[id];
}

static inline bool ir_node_has_prework(const IrNode *node) {
    return node->filter && node->filter->phases[IR_PREWORK].function;
}

const char *ir_state_name(IrState state);

#endif
