/* A filter with a dynamic rate. Its firing waits on a fiber whenever it lacks input. Firings that
 * cannot lack any run in a plain loop.
 *
 * A firing's output is handed on when it ends, so that a fault leaves none. One that goes on for
 * long hands it on in pieces, which keeps the buffers bounded. */
#include "runtime/base/support.h"
#include "runtime/demand/demand.h"
#include "runtime/region/firing.h"

#include <stdlib.h>

enum {
    FIRINGS_PER_POLL = 64,
    LONGEST_LOOP = 1 << 14,    /* scalars that firings in a plain loop may move between two polls */
    LONGEST_STRETCH = 1 << 23, /* scalars that a recurrence may move at once */
};

static const MrFlow *flow_of(const MrDynamic *dynamic, int32_t channel) {
    return &dynamic->demand->program->channels[channel].flow;
}

static bool is_wanted(const MrDynamic *dynamic) {
    const MrDemand *demand = dynamic->demand;
    const MrProgress *progress = &demand->nodes[dynamic->firing.node];
    return demand->overfull < 0 &&
           (demand->fired[dynamic->firing.node] < progress->may ||
            (dynamic->output >= 0 && demand->buffers[dynamic->output].available < progress->goal));
}

static bool has_input(const MrDynamic *dynamic) {
    return dynamic->input < 0 ||
           dynamic->demand->buffers[dynamic->input].available >= dynamic->need;
}

static bool input_has_ended(const MrDynamic *dynamic) {
    if (dynamic->input < 0)
        return false;
    const MrFlow *flow = flow_of(dynamic, dynamic->input);
    const bool is_dry =
        !flow->pushes_vary && flow->steady.push == 0 &&
        dynamic->demand->buffers[dynamic->input].available == mr_flow_produced(flow, 1);
    return is_dry || mr_has_ended(dynamic->demand, flow->producer);
}

/* Tells the channels where the tapes stand. */
static void save_tapes(MrDynamic *dynamic) {
    MrDemand *demand = dynamic->demand;
    const MrTapes *tapes = &dynamic->firing.tapes;
    if (dynamic->output >= 0)
        demand->buffers[dynamic->output].written = dynamic->produced + tapes->pushed;
    if (dynamic->input < 0)
        return;
    const int64_t head = dynamic->consumed + tapes->popped;
    dynamic->need = dynamic->consumed + tapes->reach;
    demand->buffers[dynamic->input].keep = mr_max(dynamic->consumed, head - tapes->behind);
    mr_router_note_reading(demand->router, dynamic->firing.node, dynamic->need, head);
}

static void load_tapes(MrDynamic *dynamic) {
    MrDemand *demand = dynamic->demand;
    MrTapes *tapes = &dynamic->firing.tapes;
    if (dynamic->output >= 0) {
        mr_reserve(demand, dynamic->output, dynamic->produced + tapes->pushed + MR_PIECE);
        tapes->tail = mr_view_at(demand->views[dynamic->output], dynamic->produced + tapes->pushed);
    }
    if (dynamic->input >= 0) {
        tapes->head = mr_view_at(demand->views[dynamic->input], dynamic->consumed + tapes->popped);
        tapes->readable = demand->buffers[dynamic->input].available - dynamic->consumed;
    }
}

bool mr_dynamic_publish(MrDynamic *dynamic) {
    if (dynamic->output < 0)
        return false;
    MrChannelBuffer *output = &dynamic->demand->buffers[dynamic->output];
    const bool has_more = output->available < output->written;
    output->available = output->written;
    return has_more;
}

static MrDynamic *owner_of(MrFiring *firing) {
    return (MrDynamic *)((char *)firing - offsetof(MrDynamic, firing));
}

/* A firing that outlasts a whole time slice hands on what it has pushed. It may not do so where the
 * arrival of a message could depend on the ends of its pieces. */
static void poll_firing(MrFiring *firing) {
    MrDynamic *dynamic = owner_of(firing);
    MrDemand *demand = dynamic->demand;
    if (!mr_slice_has_expired(demand))
        return;
    /* A plain loop cannot be suspended, but can end with this firing. */
    if (!dynamic->is_firing) {
        firing->count = 0;
        return;
    }
    save_tapes(dynamic);
    const bool times_messages = demand->program->route_count && dynamic->input >= 0 &&
                                flow_of(dynamic, dynamic->input)->pops_vary;
    if (dynamic->is_slow && !times_messages && dynamic->output >= 0 &&
        flow_of(dynamic, dynamic->output)->pushes_vary)
        mr_dynamic_publish(dynamic);
    dynamic->is_slow = demand->nodes[firing->node].is_suspended = true;
    mr_fiber_yield(dynamic->fiber);
    load_tapes(dynamic);
}

static void pause_firing(MrFiring *firing) {
    MrDynamic *dynamic = owner_of(firing);
    save_tapes(dynamic);
    if (has_input(dynamic)) {
        if (dynamic->output >= 0 && flow_of(dynamic, dynamic->output)->pushes_vary &&
            mr_dynamic_publish(dynamic) && dynamic->input >= 0 &&
            flow_of(dynamic, dynamic->input)->pops_vary)
            mr_router_note_piece(dynamic->demand->router, firing->node,
                                 dynamic->demand->buffers[dynamic->output].available);
        /* The piece may be all that its consumer was waiting for. If not, the next turn says so. */
        MrProgress *progress = &dynamic->demand->nodes[firing->node];
        if (progress->goal && dynamic->demand->buffers[dynamic->output].available >= progress->goal)
            progress->may = dynamic->demand->fired[firing->node];
        mr_fiber_yield(dynamic->fiber);
    }
    while (!has_input(dynamic)) {
        if (input_has_ended(dynamic)) {
            firing->fault = (MrFault){0};
            longjmp(firing->escape, 1);
        }
        mr_fiber_yield(dynamic->fiber);
    }
    load_tapes(dynamic);
}

static const MrRules *rules_of_next(const MrDynamic *dynamic) {
    const MrNode *node = &dynamic->demand->program->nodes[dynamic->firing.node];
    return &node->rules[mr_phase_of(node, dynamic->demand->fired[dynamic->firing.node])];
}

/* A firing that is sure to pop does not start before it has an item. */
static void await_next(MrDynamic *dynamic) {
    dynamic->is_firing = false;
    dynamic->need = dynamic->consumed + (rules_of_next(dynamic)->least.pop > 0);
    mr_router_note_reading(dynamic->demand->router, dynamic->firing.node, dynamic->need,
                           dynamic->consumed);
}

static void start_firing(MrDynamic *dynamic, int64_t count) {
    const MrDemand *demand = dynamic->demand;
    MrFiring *firing = &dynamic->firing;
    const bool pops_vary = dynamic->input >= 0 && flow_of(dynamic, dynamic->input)->pops_vary;
    firing->first = demand->fired[firing->node];
    firing->count = (int32_t)count;
    firing->tapes =
        (MrTapes){.behind = pops_vary ? demand->program->channels[dynamic->input].width : INT32_MAX,
                  .rules = rules_of_next(dynamic),
                  .pause = pause_firing};
    load_tapes(dynamic);
}

static void fire(MrDynamic *dynamic) {
    MrDemand *demand = dynamic->demand;
    MrFiring *firing = &dynamic->firing;
    const int32_t id = firing->node;
    const MrNode *node = &demand->program->nodes[id];
    start_firing(dynamic, 1);
    dynamic->is_firing = true;
    dynamic->is_slow = false;
    const bool has_finished = mr_run_phase(node, mr_phase_of(node, firing->first), firing);
    if (!has_finished && firing->fault.site) {
        demand->nodes[id].fault = firing->fault;
        dynamic->is_firing = false;
        if (dynamic->output >= 0)
            demand->buffers[dynamic->output].written = demand->buffers[dynamic->output].available;
        return;
    }
    save_tapes(dynamic);
    mr_dynamic_publish(dynamic);
    dynamic->consumed += firing->tapes.popped;
    dynamic->produced += firing->tapes.pushed;
    dynamic->idle = firing->tapes.popped || firing->tapes.pushed ? 0 : dynamic->idle + 1;
    mr_router_note_firing(demand->router, id, dynamic->produced);
    demand->fired[id]++;
    await_next(dynamic);
    if (!has_finished)
        demand->limits[id] = demand->fired[id];
}

/* How far a plain loop may go. */
typedef struct {
    int64_t firings;
    int64_t input, output; /* scalars, within which each of them starts */
} Reach;

/* Firings that are wanted, and that end without a wait. Those on the route of a message go one by
 * one, since a message's arrival depends on each. */
static Reach find_reach(const MrDynamic *dynamic) {
    const MrDemand *demand = dynamic->demand;
    const int32_t id = dynamic->firing.node;
    const MrNode *node = &demand->program->nodes[id];
    const int64_t fired = demand->fired[id];
    if (!node->fire_several || mr_router_follows(demand->router, id) ||
        mr_phase_of(node, fired) != MR_WORK)
        return (Reach){0};
    const MrRules *rules = &node->rules[MR_WORK];
    const int64_t lacking = dynamic->output >= 0 ? demand->nodes[id].goal - dynamic->produced : 0;
    Reach reach = {lacking > 0 ? LONGEST_LOOP : demand->nodes[id].may - fired, LONGEST_LOOP,
                   lacking > 0 ? mr_min(lacking, LONGEST_LOOP) : LONGEST_LOOP};
    if (dynamic->input >= 0) {
        const int64_t spare = demand->buffers[dynamic->input].available - dynamic->consumed -
                              mr_max(rules->most.peek, rules->most.pop);
        if (spare < 0)
            return (Reach){0};
        reach.input = mr_min(spare + 1, LONGEST_LOOP);
    }
    reach.firings = mr_min(reach.firings, mr_min(dynamic->permitted, demand->limits[id]) - fired);
    if (rules->least.pop)
        reach.firings = mr_min(reach.firings, mr_divide_up(reach.input, rules->least.pop));
    if (rules->least.push)
        reach.firings = mr_min(reach.firings, mr_divide_up(reach.output, rules->least.push));
    return reach;
}

static void end_loop(MrDynamic *dynamic) {
    dynamic->idle = 0;
    save_tapes(dynamic);
    mr_dynamic_publish(dynamic);
    await_next(dynamic);
}

static void fire_several(MrDynamic *dynamic, Reach reach) {
    MrDemand *demand = dynamic->demand;
    MrFiring *firing = &dynamic->firing;
    const int32_t id = firing->node;
    const MrNode *node = &demand->program->nodes[id];
    if (dynamic->output >= 0)
        mr_reserve(demand, dynamic->output,
                   dynamic->produced + reach.output + node->rules[MR_WORK].most.push);
    start_firing(dynamic, reach.firings);
    MrTapes *tapes = &firing->tapes;
    firing->input = tapes->head;
    firing->output = tapes->tail;
    firing->input_end = dynamic->input >= 0 ? tapes->head + reach.input : NULL;
    firing->output_end = dynamic->output >= 0 ? tapes->tail + reach.output : NULL;
    if (!mr_run_phase(node, MR_WORK, firing))
        demand->nodes[id].fault = firing->fault;
    dynamic->consumed += dynamic->input >= 0 ? firing->input - tapes->head : 0;
    dynamic->produced += dynamic->output >= 0 ? firing->output - tapes->tail : 0;
    demand->fired[id] += firing->completed;
    end_loop(dynamic);
}

/* The firings of a source that are all wanted, whatever they push. */
static int64_t count_sure_firings(const MrDynamic *dynamic, MrRates most) {
    const Reach reach = find_reach(dynamic);
    return mr_min(reach.firings, reach.output / mr_max(most.push, 1));
}

/* Unless it prints, a recurrence takes all the input at hand, however little is wanted. */
static bool fire_recurrence(MrDynamic *dynamic) {
    MrDemand *demand = dynamic->demand;
    const int32_t id = dynamic->firing.node;
    const int64_t fired = demand->fired[id];
    const MrSegmenter *segmenter =
        demand->run->stages[demand->program->nodes[id].region].segmenters[id];
    if (!segmenter || fired < dynamic->plain_until || mr_router_follows(demand->router, id) ||
        mr_prefers_plain_code(&demand->run->pool, demand->batch.worker, segmenter->recurrence))
        return false;
    const MrRates rates = segmenter->recurrence->rates;
    int64_t count = rates.pop ? mr_divide_down(demand->buffers[dynamic->input].available -
                                                   dynamic->consumed - rates.peek,
                                               rates.pop) +
                                    1
                              : count_sure_firings(dynamic, rates);
    count = mr_min(count, mr_min(dynamic->permitted, demand->limits[id]) - fired);
    count = mr_min(count, segmenter->recurrence->prints
                              ? demand->nodes[id].may - fired
                              : LONGEST_STRETCH / mr_max(1, mr_max(rates.pop, rates.push)));
    if (count <= 1)
        return false;
    if (!segmenter->recurrence->prints)
        mr_reserve(demand, dynamic->output, dynamic->produced + count * rates.push);
    const MrStretch left = mr_step_recurrence(
        demand, id, (MrStretch){count, dynamic->consumed, .write_at = dynamic->produced});
    dynamic->plain_until = demand->fired[id] + mr_min(left.count, fired ? MR_UNLIMITED : 1);
    if (left.count == count)
        return false;
    dynamic->consumed = left.read_at;
    dynamic->produced = left.write_at;
    if (dynamic->output >= 0)
        demand->buffers[dynamic->output].written = dynamic->produced;
    start_firing(dynamic, 0);
    end_loop(dynamic);
    return true;
}

static bool can_start(const MrDynamic *dynamic) {
    const MrDemand *demand = dynamic->demand;
    const int32_t id = dynamic->firing.node;
    return demand->fired[id] < dynamic->permitted && !mr_has_ended(demand, id) &&
           !demand->nodes[id].fault.site && dynamic->idle < MR_MOST_IDLE_FIRINGS &&
           has_input(dynamic) && is_wanted(dynamic);
}

static void run(void *argument) {
    MrDynamic *dynamic = argument;
    MrDemand *demand = dynamic->demand;
    const int32_t id = dynamic->firing.node;
    for (;;) {
        while (!demand->nodes[id].is_suspended && can_start(dynamic)) {
            const bool has_fired = fire_recurrence(dynamic);
            const Reach reach = has_fired ? (Reach){0} : find_reach(dynamic);
            if (reach.firings > 1)
                fire_several(dynamic, reach);
            else if (!has_fired)
                fire(dynamic);
            demand->nodes[id].is_suspended =
                (has_fired || reach.firings > 1 || demand->fired[id] % FIRINGS_PER_POLL == 0) &&
                can_start(dynamic) && mr_slice_has_expired(demand);
        }
        mr_fiber_yield(dynamic->fiber);
    }
}

bool mr_dynamic_step(MrDynamic *dynamic, int64_t permitted) {
    MrDemand *demand = dynamic->demand;
    const int32_t id = dynamic->firing.node;
    dynamic->permitted = permitted;
    if (dynamic->is_firing ? is_wanted(dynamic) && (has_input(dynamic) || input_has_ended(dynamic))
                           : can_start(dynamic)) {
        demand->slice_ends = 0;
        mr_fiber_resume(dynamic->fiber);
        return true;
    }
    if (dynamic->is_firing || !input_has_ended(dynamic) || mr_has_ended(demand, id) ||
        demand->nodes[id].fault.site)
        return false;
    /* With nothing left to read, a filter that needs an item or has gone idle is done. */
    const bool is_done = demand->buffers[dynamic->input].available == dynamic->consumed &&
                         (!has_input(dynamic) || dynamic->idle == MR_MOST_IDLE_FIRINGS);
    if (is_done)
        demand->limits[id] = demand->fired[id];
    return is_done;
}

MrDynamic *mr_dynamic_create(MrDemand *demand, int32_t id) {
    MrDynamic *dynamic = MR_NEW(MrDynamic, 1);
    *dynamic = (MrDynamic){demand, mr_fiber_create(run, dynamic), .firing.node = id};
    return dynamic;
}

void mr_dynamic_rewind(MrDynamic *dynamic) {
    MrDemand *demand = dynamic->demand;
    const MrNode *node = &demand->program->nodes[dynamic->firing.node];
    mr_release_all(&dynamic->firing);
    mr_fiber_restart(dynamic->fiber);
    *dynamic = (MrDynamic){
        demand,
        dynamic->fiber,
        mr_new_firing(demand, dynamic->firing.node),
        node->input_count ? node->channels[0] : -1,
        node->output_count ? node->channels[node->input_count] : -1,
        .produced = node->output_count ? mr_output_of(demand->program, node, 0)->enqueued : 0};
    dynamic->firing.poll = poll_firing;
    await_next(dynamic);
}

void mr_dynamic_destroy(MrDynamic *dynamic) {
    mr_release_all(&dynamic->firing);
    mr_fiber_destroy(dynamic->fiber);
    free(dynamic);
}
