/* An unbounded filter with static rates. A range of its firings runs on a fiber, so that it can be
 * suspended, and the firings that it has completed can go on their way. */
#include "runtime/base/support.h"
#include "runtime/demand/demand.h"
#include "runtime/region/firing.h"

#include <stdlib.h>
#include <string.h>

struct MrUnbounded {
    MrDemand *demand;
    MrFiber *fiber;
    MrFiring firing;
    int64_t to, reached;
    MrView input, output; /* the memory that a suspended range has taken from its channels */
};

bool mr_slice_has_expired(MrDemand *demand) {
    static const double slice_seconds = 0.01;
    const double now = mr_seconds();
    if (demand->slice_ends == 0)
        demand->slice_ends = now + slice_seconds;
    return now > demand->slice_ends;
}

static void poll_range(MrFiring *firing) {
    MrUnbounded *unbounded = (MrUnbounded *)((char *)firing - offsetof(MrUnbounded, firing));
    if (!mr_slice_has_expired(unbounded->demand))
        return;
    unbounded->reached = firing->first + firing->completed;
    unbounded->demand->nodes[firing->node].is_suspended = true;
    mr_fiber_yield(unbounded->fiber);
}

static void run(void *argument) {
    MrUnbounded *unbounded = argument;
    MrDemand *demand = unbounded->demand;
    const int32_t id = unbounded->firing.node;
    for (;;) {
        unbounded->reached = mr_fire(demand->program, &demand->program->nodes[id], demand->views,
                                     demand->fired[id], unbounded->to, &unbounded->firing);
        if (unbounded->reached < unbounded->to)
            demand->nodes[id].fault = unbounded->firing.fault;
        mr_fiber_yield(unbounded->fiber);
    }
}

/* Suspended code holds pointers into a channel's memory, so the channel goes on with a copy. */
static void take_memory(MrDemand *demand, int32_t channel, MrView *own) {
    if (own->data)
        return;
    const int64_t capacity = demand->buffers[channel].capacity;
    *own = demand->views[channel];
    demand->views[channel].data =
        memcpy(MR_NEW(MrScalar, capacity), own->data, sizeof(MrScalar) * capacity);
}

static void release_memory(MrUnbounded *unbounded) {
    free(unbounded->input.data);
    free(unbounded->output.data);
    unbounded->input = unbounded->output = (MrView){0};
}

static void hand_on(const MrUnbounded *unbounded, int32_t channel) {
    MrDemand *demand = unbounded->demand;
    const int64_t begin = demand->buffers[channel].available;
    const int64_t end =
        mr_flow_produced(&demand->program->channels[channel].flow, unbounded->reached);
    mr_reserve(demand, channel, end);
    memcpy(mr_view_at(demand->views[channel], begin), mr_view_at(unbounded->output, begin),
           sizeof(MrScalar) * (end - begin));
}

int64_t mr_unbounded_resume(MrUnbounded *unbounded) {
    MrDemand *demand = unbounded->demand;
    const MrNode *node = &demand->program->nodes[unbounded->firing.node];
    demand->slice_ends = 0;
    mr_fiber_resume(unbounded->fiber);
    if (unbounded->output.data)
        hand_on(unbounded, node->channels[node->input_count]);
    if (!demand->nodes[unbounded->firing.node].is_suspended) {
        release_memory(unbounded);
        return unbounded->reached;
    }
    if (node->input_count)
        take_memory(demand, node->channels[0], &unbounded->input);
    if (node->output_count)
        take_memory(demand, node->channels[node->input_count], &unbounded->output);
    return unbounded->reached;
}

int64_t mr_unbounded_fire(MrUnbounded *unbounded, int64_t to) {
    const MrDemand *demand = unbounded->demand;
    const int32_t id = unbounded->firing.node;
    const int64_t fired = demand->fired[id];
    /* The range is one call of the filter's code, since a second would use the channels' memory. */
    const bool is_prework = mr_phase_of(&demand->program->nodes[id], fired) == MR_PREWORK;
    unbounded->to = mr_min(to, fired + (is_prework ? 1 : INT32_MAX));
    return mr_unbounded_resume(unbounded);
}

MrUnbounded *mr_unbounded_create(MrDemand *demand, int32_t id) {
    MrUnbounded *unbounded = MR_NEW(MrUnbounded, 1);
    *unbounded = (MrUnbounded){demand, mr_fiber_create(run, unbounded), .firing.node = id};
    return unbounded;
}

void mr_unbounded_rewind(MrUnbounded *unbounded) {
    mr_release_all(&unbounded->firing);
    mr_fiber_restart(unbounded->fiber);
    release_memory(unbounded);
    unbounded->firing = mr_new_firing(unbounded->demand, unbounded->firing.node);
    unbounded->firing.poll = poll_range;
}

void mr_unbounded_destroy(MrUnbounded *unbounded) {
    mr_release_all(&unbounded->firing);
    mr_fiber_destroy(unbounded->fiber);
    release_memory(unbounded);
    free(unbounded);
}
