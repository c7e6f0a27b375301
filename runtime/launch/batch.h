/* A range of iterations on its way through the stages of a run. */
#ifndef RUNTIME_LAUNCH_BATCH_H
#define RUNTIME_LAUNCH_BATCH_H

#include "common/program.h"

typedef struct MrDevice MrDevice;
typedef struct MrFile MrFile;
typedef struct MrBatchMemory MrBatchMemory;
typedef struct MrSubmission MrSubmission;
typedef struct MrRemoteLaunch MrRemoteLaunch;
typedef struct MrWorker MrWorker;

typedef struct {
    int64_t begin, end;
} MrRange;

/* Part of a channel, addressed by absolute position. */
typedef struct {
    MrScalar *data;
    int64_t begin;
} MrView;

static inline MrScalar *mr_view_at(MrView view, int64_t position) {
    return view.data + (position - view.begin);
}

/* Positions of a file's channel that a batch holds as samples, and not in the view. See packing.h.
 */
typedef struct {
    const MrFile *file; /* NULL if it never does */
    int64_t offset;     /* among the items */
    MrRange positions;
} MrPacked;

/* What one filter printed during a batch. */
typedef struct {
    FILE *stream;
    char *text;
    size_t size;
    int64_t *ends; /* of the text of start-up, and of each iteration */
} MrPrinted;

typedef struct {
    int64_t first, last; /* iterations; the first batch also has the start-up */
    int64_t granted;     /* iterations that its worker had room for */
    int64_t *from, *to;  /* firings, by node */
    MrView *views;       /* by channel; those inside a parallel region have no data */
    MrPacked *packed;    /* by channel */
    int64_t *keep;       /* by channel: the first position that a later batch needs */
    MrScalar *items;     /* the launch headers, then the views with their margins */
    int64_t length;
    MrBatchMemory *memory; /* that holds the items */
    MrWorker *worker;      /* that it belongs to */
    MrPrinted *printed;    /* by node */

    /* Of the parallel region that it is in. */
    MrRange slices;                /* that a launch computes */
    MrSubmission *submission;      /* the launch, while it is on a device */
    MrRemoteLaunch *remote_launch; /* or with another rank */
    int32_t status;                /* from OpenCL */
    bool is_computed, has_faulted;

    bool is_last;
    bool is_lost; /* a file or device failed, and it has been reported */
    MrFault fault;
    int32_t faulty_node;
    int64_t faulty_iteration;
} MrBatch;

void mr_batch_create(MrBatch *batch, const MrProgram *program, MrWorker *worker);
void mr_batch_destroy(MrBatch *batch, const MrProgram *program);

/* Gives each channel a view of its span of positions, or none if that ends at -1. */
void mr_batch_lay_out(MrBatch *batch, const MrProgram *program, const MrRange *spans);

/* By node, for the caller to free: whether it is a reader, or downstream of one. */
bool *mr_find_fed(const MrProgram *program);

/* A parallel region keeps nothing inside, so to go on from `fired` it fires some nodes again, to
 * refill their own state and the windows of those that have not reached their `ends`. Call this for
 * later nodes first.
 */
void mr_find_restart(const MrProgram *program, int32_t id, const int64_t *fired,
                     const int64_t *ends, int64_t *restart);

/* The iteration of a firing; -1 for start-up. */
int64_t mr_iteration_of(const MrNode *node, int64_t firing);

/* Lowers firing counts until each node's inputs allow its own. */
void mr_limit_by_inputs(const MrProgram *program, int64_t *firings);

/* Ends the run with the iteration in which a firing faulted. What can still fire in it does. */
void mr_batch_fault(MrBatch *batch, const MrProgram *program, int32_t node, int64_t firing,
                    MrFault fault);

static inline bool mr_is_fused_away(const MrProgram *program, const MrFlow *flow) {
    const int32_t region = program->nodes[flow->producer].region;
    return region >= 0 && region == program->nodes[flow->consumer].region &&
           program->regions[region].parallel;
}

static inline const MrFlow *mr_input_of(const MrProgram *program, const MrNode *node,
                                        int32_t port) {
    return &program->channels[node->channels[port]].flow;
}

static inline const MrFlow *mr_output_of(const MrProgram *program, const MrNode *node,
                                         int32_t port) {
    return mr_input_of(program, node, node->input_count + port);
}

/* In a program with parts: whether the node fires by the count of iterations, and not only when its
 * output is wanted. */
static inline bool mr_is_scheduled(const MrProgram *program, const MrNode *node) {
    return program->parts[node->part].is_counted &&
           !(node->output_count && mr_output_of(program, node, 0)->pushes_vary);
}

#endif
