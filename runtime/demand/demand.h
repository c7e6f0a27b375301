/* The last stage of a program with dynamic rates, messages or a search. It takes the batches of the
 * front from the pipeline, and fires the other nodes on demand.
 *
 * A part is a set of nodes that static rates tie together, and it is counted if it holds a sink.
 * The counted parts must fire so many iterations, and that is traced back to what every other node
 * must fire. A node without effects, such as prints, may fire a batch ahead of that, which gives
 * the kernels their ranges. Channels hold the same items in whatever order the nodes fire.
 *
 * A filter is unbounded if nothing proves that its firings end soon. Such a filter, or one with a
 * dynamic rate, is suspended when it has run for a time slice, even in the middle of a firing. It
 * is resumed only if it must fire, so work ahead holds back neither the output nor the exit. */
#ifndef RUNTIME_DEMAND_DEMAND_H
#define RUNTIME_DEMAND_DEMAND_H

#include "runtime/control/calls.h"
#include "runtime/demand/fiber.h"
#include "runtime/demand/messages.h"
#include "runtime/report/timing.h"
#include "runtime/schedule/pipeline.h"

enum {
    MR_FULLEST_CHANNEL = 1 << 27, /* scalars, beyond what its ends need for one batch */
    MR_MOST_IDLE_FIRINGS = 1 << 24,
};

typedef struct MrUnbounded MrUnbounded;

/* How full the memory behind a channel's view is. All but the capacity are positions. */
typedef struct {
    int64_t capacity;
    int64_t keep;      /* the first that its consumer still needs */
    int64_t available; /* the end of what its consumer may read */
    int64_t written;   /* further, while a dynamic firing is in progress */
    MrScalar *own;     /* that memory, while the view is of a batch of the front */
} MrChannelBuffer;

/* A filter with a dynamic rate. */
typedef struct {
    MrDemand *demand;
    MrFiber *fiber;
    MrFiring firing;
    int32_t input, output;      /* channels, or -1 */
    int64_t consumed, produced; /* positions at the start of its firing */
    int64_t need;               /* the input that it waits for */
    int64_t permitted;          /* firings that its input and its messages allow */
    int64_t idle;               /* firings in a row that moved nothing */
    int64_t plain_until;        /* the firing up to which its recurrence has declined */
    bool is_firing;
    bool is_slow; /* its firing has been suspended before */
} MrDynamic;

typedef struct {
    int64_t must, may; /* firings that the sinks need, and that it may make ahead of them */
    int64_t goal;      /* under a dynamic push rate: the output to go on to, whatever `may` is */
    MrFault fault;     /* of the firing after the last */
    MrDynamic *dynamic;
    MrUnbounded *unbounded; /* NULL if it is dynamic too */
    MrPrinted printed;
    bool is_exact; /* it never fires ahead */
    bool is_suspended;
    bool receives;
} MrProgress;

typedef struct {
    bool is_counted;
    int64_t due;     /* iterations that it must fire, if it is counted */
    int64_t horizon; /* iterations that it may fire */
    int64_t whole;   /* iterations that inputs which have ended leave complete */
    bool is_behind, is_backed_up, is_fed, has_more; /* working space */
} MrPartProgress;

struct MrDemand {
    MrRun *run;
    const MrProgram *program;
    int64_t *fired;  /* by node */
    int64_t *limits; /* by node: the most firings that the inputs which have ended allow */
    bool *is_fed;
    MrProgress *nodes;
    MrPartProgress *parts;
    MrView *views; /* by channel */
    MrChannelBuffer *buffers;
    MrRouter *router;
    MrBatch *borrowed; /* from the run's pipeline */
    MrBatch batch;     /* in which a parallel region runs, on one worker at a time */
    MrRange *spans;
    MrPrinted text;    /* the prints that are in order and wait to be written */
    double slice_ends; /* for the filter that is running; 0 until it first polls */
    int32_t overfull;  /* a channel, or -1 */
    bool is_lost;      /* a file or device failed, and it has been reported */
};

/* Runs the program, from the start or from its last pause. */
MrRunStatus mr_run_on_demand(MrRun *run);
MrDemand *mr_demand_create(MrRun *run);
/* Returns to the start, and keeps the memory and the fibers. */
void mr_demand_rewind(MrDemand *demand);
void mr_demand_destroy(MrDemand *demand);

/* The rest of this header is for the files of this folder. */

static inline bool mr_has_effect(const MrNode *node) {
    return node->prints || node->is_ordered || node->is_sink;
}

static inline bool mr_has_ended(const MrDemand *demand, int32_t node) {
    return demand->fired[node] >= demand->limits[node];
}

/* Whether a call from outside could change its fields in the middle of a firing. */
static inline bool mr_holds_back_calls(const MrDemand *demand, int32_t node) {
    return demand->nodes[node].is_suspended && demand->nodes[node].unbounded &&
           demand->program->nodes[node].handler_count > 0;
}

/* Finds each node's limit, and how far it must and may fire. */
void mr_find_wants(MrDemand *demand);
/* The position up to which a channel's consumer needs it, to fire so often. */
int64_t mr_needed_on(const MrDemand *demand, int32_t channel, int64_t firings);

/* Each fires as far as it may and can, and returns whether anything happened. */
bool mr_step_node(MrDemand *demand, int32_t id);
bool mr_step_region(MrDemand *demand, MrStage *stage);
/* These wait for more input, of a reader or of the whole front. They fail at the end of a portion.
 */
bool mr_step_reader(MrDemand *demand, int32_t id);
bool mr_step_front(MrDemand *demand);
/* Moves what the front has under way into the channels' own memory. */
void mr_pause_front(MrDemand *demand);
void mr_close_front(MrDemand *demand);
/* Notes that a node with static rates has fired so often, and would go on from `restart`. */
void mr_record_firings(MrDemand *demand, int32_t id, int64_t fired, int64_t restart);
/* Fires the node's recurrence, with room for the output, and gives what is left of the stretch. */
MrStretch mr_step_recurrence(MrDemand *demand, int32_t id, MrStretch stretch);
/* Gives a suspended node another time slice. */
void mr_resume_node(MrDemand *demand, int32_t id);
/* Makes the calls that have come from outside, unless they could meet a suspended firing. */
void mr_take_calls(MrDemand *demand);
MrFiring mr_new_firing(const MrDemand *demand, int32_t id);
/* Makes room on a channel up to a position. Its view may move. */
void mr_reserve(MrDemand *demand, int32_t channel, int64_t end);

MrDynamic *mr_dynamic_create(MrDemand *demand, int32_t id);
void mr_dynamic_rewind(MrDynamic *dynamic);
void mr_dynamic_destroy(MrDynamic *dynamic);
/* Goes on with its firing, and starts others while it has fired less than `permitted`. */
bool mr_dynamic_step(MrDynamic *dynamic, int64_t permitted);
/* Hands on what its unfinished firing has pushed. Returns whether there was any. */
bool mr_dynamic_publish(MrDynamic *dynamic);

MrUnbounded *mr_unbounded_create(MrDemand *demand, int32_t id);
void mr_unbounded_rewind(MrUnbounded *unbounded);
void mr_unbounded_destroy(MrUnbounded *unbounded);
/* These return the count of firings reached. The caller makes room for the output up to `to`. */
int64_t mr_unbounded_fire(MrUnbounded *unbounded, int64_t to);
int64_t mr_unbounded_resume(MrUnbounded *unbounded);
bool mr_slice_has_expired(MrDemand *demand);

/* Says which filter waits for what. */
void mr_report_stall(const MrDemand *demand);

#endif
