/* A range of iterations on its way through the stages of a run. */
#ifndef RUNTIME_BATCH_H
#define RUNTIME_BATCH_H

#include "common/program.h"

/* Part of a channel, addressed by absolute position. */
typedef struct {
    MrScalar *data;
    int64_t begin;
} MrView;

static inline MrScalar *mr_view_at(MrView view, int64_t position) {
    return view.data + (position - view.begin);
}

/* What one filter printed during a batch. */
typedef struct {
    FILE *stream;
    char *text;
    size_t size;
    int64_t *ends; /* of the text of start-up, and of each iteration */
} MrPrinted;

typedef struct {
    int64_t first, last; /* iterations; the first batch also has the start-up */
    int64_t *from, *to;  /* firings, by node */
    MrView *views;       /* by channel; those inside a parallel region have no data */
    int64_t *keep;       /* by channel: the first position that a later batch needs */
    MrScalar *items;     /* the launch headers, then the views with their margins */
    MrScalar *memory;    /* that the items are aligned in */
    int64_t length, capacity;
    MrPrinted *printed; /* by node */
    bool is_last;
    bool is_lost; /* a file or device failed, and it has been reported */
    MrFault fault;
    int32_t faulty_node;
    int64_t faulty_iteration;
} MrBatch;

void mr_batch_create(MrBatch *batch, const MrProgram *program, int64_t iterations);
void mr_batch_destroy(MrBatch *batch, const MrProgram *program);

/* The iteration of a firing; -1 for start-up. */
int64_t mr_iteration_of(const MrNode *node, int64_t firing);

/* Lowers firing counts until each node's inputs allow its own. */
void mr_limit_by_inputs(const MrProgram *program, int64_t *firings);

/* The first firing of the producer whose output a consumer that starts at `firing` reads. */
int64_t mr_first_producing(const MrFlow *flow, int64_t firing);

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

#endif
