/* Questions about a program's graph that need only its tables and counts of firings. */
#ifndef RUNTIME_BASE_GRAPH_H
#define RUNTIME_BASE_GRAPH_H

#include "common/program.h"

typedef struct {
    int64_t begin, end;
} MrRange;

static inline MrRange mr_overlap(MrRange a, MrRange b) {
    const int64_t begin = mr_max(a.begin, b.begin);
    return (MrRange){begin, mr_max(begin, mr_min(a.end, b.end))};
}

static inline bool mr_contains(MrRange whole, MrRange part) {
    return whole.begin <= part.begin && part.end <= whole.end;
}

/* Of positive numbers. */
static inline int64_t mr_least_common_multiple(int64_t a, int64_t b) {
    int64_t divisor = a;
    for (int64_t next = b, rest = 0; next; divisor = next, next = rest)
        rest = divisor % next;
    return a / divisor * b;
}

/* By node, for the caller to free: whether it is a reader, or downstream of one. */
bool *mr_find_fed(const MrProgram *program);

/* A parallel region keeps nothing between launches. To go on from `fired`, it repeats some earlier
 * firings, which refill the nodes' state and the windows of those that have not reached their
 * `ends`. This sets the firing at which a node restarts. Call it for later nodes first. */
void mr_find_restart(const MrProgram *program, int32_t id, const int64_t *fired,
                     const int64_t *ends, int64_t *restart);

int32_t mr_part_of_region(const MrProgram *program, int32_t region);
/* Whether it is parallel, or has a recurrence that runs in segments. */
bool mr_region_has_kernels(const MrProgram *program, int32_t region);
static inline bool mr_must_stop(const MrServices *services) {
    return services->must_stop && services->must_stop(services->caller);
}

/* A fault in a library's code is reported at the user's own add. */
void mr_report_fault_of(const MrNode *node, const MrFault *fault);

/* The iteration of a firing; -1 for start-up. */
int64_t mr_iteration_of(const MrNode *node, int64_t firing);

/* Lowers firing counts until each node's inputs allow its own. */
void mr_limit_by_inputs(const MrProgram *program, int64_t *firings);

/* Past the last iteration that the inputs `complete`, what no reader feeds fires only as far as
 * something that a reader does feed needs it. This lowers the counts in `to` accordingly, but not
 * below `from`. Those lists, and the working space `needed`, are by node. */
void mr_hold_back_sources(const MrProgram *program, const bool *is_fed, int64_t complete,
                          const int64_t *from, int64_t *to, int64_t *needed);

/* Whether a channel lies inside a parallel region, so that no batch holds its items. */
static inline bool mr_is_fused_away(const MrProgram *program, const MrFlow *flow) {
    const int32_t region = program->nodes[flow->producer].region;
    return region >= 0 && region == program->nodes[flow->consumer].region &&
           program->regions[region].parallel;
}

/* Whether a channel lies inside a recurrence. Only plain code uses more of it than its two ends. */
static inline bool mr_is_folded_away(const MrProgram *program, const MrFlow *flow) {
    const MrRecurrence *recurrence = program->nodes[flow->producer].recurrence;
    return recurrence && recurrence == program->nodes[flow->consumer].recurrence;
}

/* Scalars before a view that leaves the front, for those of the batch before that are unread. */
enum { MR_ROOM_FOR_LEFTOVERS = 4096 };

/* Whether a channel leads from the pipeline to a node that runs on demand. */
static inline bool mr_leaves_front(const MrProgram *program, int32_t channel) {
    const MrFlow *flow = &program->channels[channel].flow;
    return mr_is_in_front(program, flow->producer) && !mr_is_in_front(program, flow->consumer);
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
