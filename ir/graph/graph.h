/* The stream graph, flattened, with the nesting that it was written in.
 *
 * A node is one instance of a filter, a splitter, a joiner or a file. A channel carries items from
 * one node to another. A firing is one execution of a node, and its window is the input that it may
 * peek at. An iteration of the steady state fires each node its number of repetitions. */
#ifndef IR_GRAPH_GRAPH_H
#define IR_GRAPH_GRAPH_H

#include "ir/code/evaluator.h"
#include "ir/graph/item_type.h"
#include "support/diagnostics.h"

/* How a file is expected to hold its scalars. An executable's options may say otherwise. */
typedef struct {
    int32_t bytes;  /* of one */
    bool is_packed; /* a GPU converts them itself */
    bool is_plain;  /* the file has no header, so ranks can share it */
} IrSamples;

/* The classes of ir/state/state.h, from best to worst. A field counts as none if it is constant, if
 * only handlers write it, or if no firing reads what an earlier one left in it. */
typedef enum { IR_STATE_NONE, IR_STATE_COUNTER, IR_STATE_HISTORY, IR_STATE_RECURRENCE } IrState;

/* A prework, work or handler of one instance, as written. A handler peeks at its arguments. */
typedef struct {
    const IrFunction *function; /* NULL if the filter has no prework */
    MrRates rates;              /* the least, where they vary */
    MrRates most;
    double average_push, average_pop; /* scalars, where a dynamic rate declares them */
} IrPhase;

/* The clock: what a body that the compiler wrote may read of its position in the stream. */
typedef enum {
    IR_TICK,      /* the number of the firing since its counters settled, modulo their period */
    IR_NUMBER,    /* that number, modulo 2^32 */
    IR_EPOCH,     /* an int that gives the number's other bits: see MR_EPOCH_BITS */
    IR_REAL_FROM, /* where in its window the real input starts, */
    IR_REAL_TO,   /* and ends; the rest may hold anything */
    IR_CLOCK_COUNT,
} IrClock;

/* A phase specialised to an instance. Its tapes are the two arrays, unless it is streamed. */
typedef struct {
    IrBlock block;
    const IrVariable *input, *output;
    const IrVariable *clock[IR_CLOCK_COUNT]; /* NULL for the parts that it does not read */
    int32_t period;                          /* of the tick */
} IrBody;

/* Specialised code, which instances that differ only in their constants share. */
typedef struct {
    const char *name;
    IrBody *bodies;        /* by phase */
    GPtrArray *fields;     /* IrVariable: the state, in order of offset */
    GPtrArray *functions;  /* IrFunction: recursive helpers */
    GPtrArray *parameters; /* IrVariable: references to the tables that differ by instance */
    int32_t state_length;
    int instances;
} IrCode;

/* Where a filter that only moves data takes one scalar of its output from. */
typedef struct {
    int32_t offset; /* in the input window, or -1 */
    MrScalar constant;
} IrSource;

typedef enum {
    IR_WORK_FLOAT,
    IR_WORK_SUM,    /* those among the floats that add or subtract */
    IR_WORK_FUSED,  /* sums that can be part of a multiplication */
    IR_WORK_DOUBLE, /* operations on doubles, each as the simple ones that it takes */
    IR_WORK_INTEGER,
    IR_WORK_DIVISION, /* and square roots */
    IR_WORK_INTEGER_DIVISION,
    IR_WORK_SINE,
    IR_WORK_ARCTANGENT,
    IR_WORK_EXPONENTIAL,
    IR_WORK_LOAD,
    IR_WORK_TABLE_LOAD,
    IR_WORK_GATHER, /* accesses whose index depends on data */
    IR_WORK_STORE,
    IR_WORK_TRIP,
    IR_WORK_EXIT,   /* from a loop on data, which a processor cannot foresee */
    IR_WORK_SELECT, /* choices of one of two values by the data */
    IR_WORK_BLEND,  /* further such choices that only a CPU's lanes need, as for a branch */
    /* Those among the ints and the loads that depend on the clock or the state, but not on data. */
    IR_WORK_SHARED,
    IR_WORK_SHARED_LOAD,
    IR_WORK_PRINT_TEXT,
    IR_WORK_PRINT_INT,
    IR_WORK_PRINT_FLOAT,
    IR_WORK_KINDS,
} IrWorkKind;

/* What code does with stream data, roughly: simple instructions, and elements read or written. */
typedef struct {
    double arithmetic, accesses;
    double counts[IR_WORK_KINDS];
    /* The longest run of operations that each wait for the one before, and the longest such run
     * from the state back to the state. The unit is the wait for one operation on floats. */
    double chain, carried;
} IrWork;

/* A portal and a latency that a filter may send with. */
typedef struct {
    int32_t portal, latency;
    MrLocation location;
} IrSend;

typedef struct IrFilter IrFilter;
typedef struct IrLinear IrLinear;

/* How any range of a filter's firings can run without the state that came before. */
typedef struct {
    IrFilter *stateless;
    int32_t behind;         /* scalars by which its window starts earlier */
    int32_t memory;         /* firings after which the state at their start no longer matters */
    int32_t settle, period; /* of the counters: the firing from which they repeat, and how often */
    int32_t steady;         /* the first firing whose state `stateless` can take for granted */
    bool starts_silent;     /* its first state is what endless zeros of input would have left */
    const char *remark;
} IrRemoval;

/* A filter that fires for each trip of another's loops. Its tick is the number of the trip.
 * It pushes a trip's share, but its window and its pop rate are those of the whole firing. */
typedef struct IrFission IrFission;
struct IrFission {
    IrFilter *filter;
    int32_t trips;
    /* If neighbouring trips read far apart, as in a transpose: a fission of fewer loops, whose
     * trips do not. Otherwise NULL. */
    const IrFission *coarser;
};

struct IrFilter {
    IrPhase *phases;
    int phase_count;
    const MrHandler *handlers; /* ending with one without a name; NULL if a rewrite made it */
    GPtrArray *portals;        /* those it is registered with, as numbers; NULL if there are none */
    bool pushes_vary, pops_vary;
    IrSlot *slots; /* parameters and fields, after init */
    int slot_count;

    /* Set by specialisation. */
    IrCode *code;
    GPtrArray *tables; /* IrVariable: one for each of the code's parameters */
    MrScalar *initial; /* the state after init */
    IrState state;
    const char *state_field; /* a field of that class, */
    int32_t state_line;      /* and where it is assigned */
    bool prints, draws, calls_natives;
    GPtrArray *sends;  /* IrSend */
    bool is_streamed;  /* its code pushes, pops and peeks, since the places are not known */
    bool needs_stack;  /* calls a recursive helper, or sizes an array at run time */
    bool is_unbounded; /* nothing proves that a firing ends soon: it loops on data, or recurses */
    bool may_fault;    /* can fault or loop for ever on data that no real firing sees */
    int64_t local_scalars;   /* in the local arrays of work */
    IrWork work;             /* in one firing */
    double operations;       /* its arithmetic and accesses together */
    const IrSource *sources; /* one for each scalar pushed, if it only moves data */

    /* Set by state removal. */
    const IrRemoval *removal; /* NULL if it has no state, or keeps it */
    const char *obstacle;     /* why it keeps it, where the class does not say */
    const IrLinear *linear;   /* NULL unless it is linear */
    bool
        is_convolved; /* it is so long that the host fires it by convolution, and not by its code */

    const IrFission *fission; /* NULL unless its firing is large and can be cut */

    /* Set by sharing: its work as it was before, with its own constants in it. */
    const IrBody *own_work;
};

typedef struct IrStream IrStream;
typedef struct IrNode IrNode;

typedef struct {
    int32_t id;
    MrFlow flow;
    IrNode *producer, *consumer;
    IrItemType item;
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
    const char *usual_format; /* if no option or extension gives one; may be NULL */
    double stated_rate;       /* that the source says a reader must have, or 0 */
    MrFormat format;
    IrSamples samples;
    const Addition *addition;
    const MrSite
        *origin;      /* the user's own add that led to it; NULL if a library is the top level */
    bool is_imported; /* its location is in a library */
    bool in_loop, is_tap;
    bool is_twin;          /* it has the very filter of an earlier node: see ir/transform/twins.h */
    const GPtrArray *gang; /* IrNode: itself and the instances that run in the lanes beside it */
    int64_t repetitions, startup;
    int32_t part; /* shared by the nodes whose firings static rates tie together */
};

typedef enum { IR_LEAF, IR_PIPELINE, IR_SPLITJOIN, IR_FEEDBACK_LOOP } IrStreamKind;

struct IrStream {
    IrStreamKind kind;
    const char *name;
    MrLocation location; /* where it was added */
    GPtrArray *children; /* IrStream; of a feedback loop, the body and the loop */
    IrNode *node, *split, *join;
};

/* How a native function takes a value or gives it. An aggregate goes by pointer. */
typedef enum {
    IR_PASS_NOTHING,
    IR_PASS_BOOL,
    IR_PASS_INT,
    IR_PASS_LONG,
    IR_PASS_FLOAT,
    IR_PASS_DOUBLE,
    IR_PASS_STRING,
    IR_PASS_POINTER
} IrPassing;

typedef struct {
    const char *name;
    MrLocation location;
    int parameter_count;
    const IrPassing *passing; /* of each parameter, then of the result */
    bool is_called;
} IrNative;

/* A file that the compiler read an array from. */
typedef struct {
    const char *path;
    const char *digest; /* SHA-256, of the bytes that were read */
} IrDataFile;

typedef struct {
    GPtrArray *nodes;    /* IrNode; only a feedback loop's channel leads to an earlier one */
    GPtrArray *channels; /* IrChannel */
    const IrStream *top;
    IrSlot *statics;
    const char *preamble;  /* what was printed while the graph was built */
    int64_t preamble_size; /* in bytes */
    uint64_t random;       /* the generator's state after that */
    GPtrArray *strings;    /* the text of each String, by number */
    GPtrArray *natives;    /* IrNative */
    GPtrArray *data_files; /* IrDataFile */
    GPtrArray *routes;     /* MrRoute */
    int32_t part_count;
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

/* Whether it is a splitter or a joiner. */
static inline bool ir_node_is_junction(const IrNode *node) {
    return node->kind == MR_DUPLICATE || node->kind == MR_SPLIT || node->kind == MR_JOIN;
}

static inline bool ir_node_has_prework(const IrNode *node) {
    return node->filter && node->filter->phases[MR_PREWORK].function;
}

static inline bool ir_filter_is_dynamic(const IrFilter *filter) {
    return filter && (filter->pushes_vary || filter->pops_vary);
}

/* The rates that the run time checks, for prework and for work. */
const MrRules *ir_filter_rules(Arena *arena, const IrFilter *filter);
/* Whether its rates are dynamic but bounded, and its firings can follow each other in a plain loop.
 */
bool ir_filter_fires_several(const IrFilter *filter);

/* Whether any firing might fault or never end, as far as is known yet. */
bool ir_filter_may_fault(const IrFilter *filter);

/* Whether dynamic rates, messages or a search keep it from running by a fixed schedule. The answer
 * is final once state has been removed. */
bool ir_graph_runs_on_demand(const IrGraph *graph);

/* The channels in the run time's form, by id. */
MrChannel *ir_graph_describe_channels(Arena *arena, const IrGraph *graph);

/* Marks, by node, all that the marked nodes reach along channels that carry items, or against
 * them. It goes no further from `barrier`, and round feedback loops only with `loops`. */
void ir_graph_spread(const IrGraph *graph, bool *marks, bool upstream, bool loops,
                     const IrNode *barrier);

const char *ir_state_name(IrState state);

#endif
