/* Dynamic channels are left out here. Only the run can tell what they hold. */
#include "ir/graph/schedule.h"

#include "ir/graph/balance.h"
#include "ir/graph/messages.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_VISITS = 1000000000 }; /* of nodes and channels, in all the attempts together */

typedef struct {
    const IrGraph *graph;
    int64_t *fired; /* by node */
    int64_t visits;
} Scheduler;

/* Why an attempt failed. With no cause named, the node waits for items that nothing makes. */
typedef struct {
    const IrNode *node;   /* NULL if it did not */
    IrChannel *loop;      /* the channel that closes the feedback loop in which it waits */
    const MrRoute *route; /* that holds it back */
    bool is_too_large;
    bool is_capped; /* the waits end at a node that could fire, if it were let */
} Stall;

static bool closes_loop(const IrChannel *channel) {
    return channel->producer->id > channel->consumer->id;
}

/* Works backwards to the fewest firings that run every prework and fill every peek window. */
static Stall find_startup(Scheduler *scheduler) {
    const IrGraph *graph = scheduler->graph;
    /* A demand that has gone round the loops more often than they have firings never settles. */
    int64_t rounds_left = 2;
    FOR_EACH (IrNode, node, graph->nodes) {
        node->startup = ir_node_has_prework(node);
        rounds_left += node->in_loop ? 1 + mr_min(node->repetitions, 1024) : 0;
    }
    for (IrChannel *earlier = NULL;;) {
        IrChannel *raised = NULL;
        for (int64_t id = graph->nodes->len - 1; id >= 0; id--, scheduler->visits++) {
            const IrNode *node = ir_graph_node(graph, id);
            FOR_EACH (IrChannel, input, node->inputs) {
                const MrFlow *flow = &input->flow;
                const int64_t window = node->repetitions ? flow->steady.peek - flow->steady.pop : 0;
                const int64_t scalars = mr_max(mr_flow_needed(flow, node->startup),
                                               mr_flow_consumed(flow, node->startup) + window);
                const int64_t firings =
                    mr_flow_is_dynamic(flow) ? 0 : mr_flow_firings_to_produce(flow, scalars);
                if (firings == MR_UNLIMITED)
                    return (Stall){.node = node};
                if (firings > IR_LARGEST_ITERATION)
                    return (Stall){node, earlier, .is_too_large = !earlier};
                if (firings <= input->producer->startup)
                    continue;
                input->producer->startup = firings;
                raised = closes_loop(input) && !raised ? input : raised;
            }
        }
        if (!raised)
            return (Stall){0};
        if (--rounds_left < 0 || scheduler->visits > MOST_VISITS)
            return (Stall){raised->consumer, .loop = raised};
        earlier = raised;
    }
}

static Stall check_size(const IrGraph *graph) {
    int64_t total = 0;
    FOR_EACH (const IrChannel, channel, graph->channels) {
        const IrNode *producer = channel->producer;
        const IrNode *consumer = channel->consumer;
        if (MAX(producer->repetitions, consumer->repetitions) <= IR_LARGEST_ITERATION)
            total += mr_max(mr_max(mr_flow_produced(&channel->flow, producer->startup),
                                   mr_flow_consumed(&channel->flow, consumer->startup)),
                            mr_max(producer->repetitions * channel->flow.steady.push,
                                   consumer->repetitions * channel->flow.steady.pop));
        if (MAX(MAX(producer->repetitions, consumer->repetitions), total) > IR_LARGEST_ITERATION)
            return (Stall){producer, .is_too_large = true};
    }
    return (Stall){0};
}

/* Fires every node towards its cap, each feedback loop going round before what follows it. */
static bool fire_all(Scheduler *scheduler, const int64_t *caps) {
    bool progress = false;
    for (int32_t id = 0;
         id < (int32_t)scheduler->graph->nodes->len && scheduler->visits <= MOST_VISITS; id++) {
        const IrNode *node = ir_graph_node(scheduler->graph, id);
        int64_t firings = caps[id];
        scheduler->visits += 1 + node->inputs->len;
        FOR_EACH (const IrChannel, input, node->inputs)
            firings = mr_min(firings, mr_flow_firings_allowed(
                                          &input->flow, scheduler->fired[input->producer->id]));
        if (firings <= scheduler->fired[id])
            continue;
        scheduler->fired[id] = firings;
        progress = true;
        FOR_EACH (const IrChannel, output, node->outputs)
            id = MIN(id, output->consumer->id - 1);
    }
    return progress;
}

static IrChannel *starved_input(const Scheduler *scheduler, const IrNode *node) {
    FOR_EACH (IrChannel, input, node->inputs)
        if (mr_flow_firings_allowed(&input->flow, scheduler->fired[input->producer->id]) <=
            scheduler->fired[node->id])
            return input;
    return NULL;
}

/* Follows the waits until they go in a circle, and names what closes that. */
static Stall find_cause(const Scheduler *scheduler, const IrNode *node, const MrRoute **holders) {
    Stall stall = {.node = node};
    for (guint step = 0; step < 2 * scheduler->graph->nodes->len; step++) {
        IrChannel *input = starved_input(scheduler, node);
        const MrRoute *route = holders[node->id];
        stall.is_capped = !input && !route;
        if (stall.is_capped)
            break;
        if (!input)
            stall = (Stall){node, .route = route};
        else if (closes_loop(input) && (!stall.route || step < scheduler->graph->nodes->len))
            stall = (Stall){node, .loop = input};
        node = input ? input->producer : ir_graph_node(scheduler->graph, route->sender);
    }
    return stall;
}

/* Counts through start-up and some iterations. A receiver waits until its senders can send nothing
 * more for its next firing, and they get room to run that far ahead. */
static Stall check_progress(Scheduler *scheduler) {
    const IrGraph *graph = scheduler->graph;
    g_autoptr(Arena) scratch = arena_new();
    int64_t *caps = ARENA_ARRAY(scratch, int64_t, graph->nodes->len);
    int64_t *counts = ARENA_ARRAY(scratch, int64_t, graph->nodes->len);
    const MrRoute **holders = ARENA_ARRAY(scratch, const MrRoute *, graph->nodes->len);
    const MrChannel *channels = ir_graph_describe_channels(scratch, graph);
    int64_t iterations = 1;
    FOR_EACH (const MrRoute, route, graph->routes)
        iterations += 1 + mr_divide_up(MAX(0, -route->latency),
                                       mr_max(1, ir_graph_node(graph, route->sender)->repetitions));
    memset(scheduler->fired, 0, sizeof *scheduler->fired * graph->nodes->len);
    for (;;) {
        const IrNode *behind = NULL;
        FOR_EACH (const IrNode, node, graph->nodes) {
            if (!behind && scheduler->fired[node->id] < node->startup + node->repetitions)
                behind = node;
            caps[node->id] = node->startup + mr_min(iterations, INT32_MAX) * node->repetitions;
            holders[node->id] = NULL;
        }
        if (!behind)
            return (Stall){0};
        FOR_EACH (const MrRoute, route, graph->routes) {
            scheduler->visits += 4 * (int64_t)route->channel_count;
            const int64_t known = ir_route_is_static(graph, route)
                                      ? mr_route_arrival(route, channels, NULL, counts,
                                                         scheduler->fired[route->sender] + 1)
                                            .firings
                                      : MR_UNLIMITED;
            caps[route->receiver] = mr_min(caps[route->receiver], known);
            holders[route->receiver] =
                known <= scheduler->fired[route->receiver] ? route : holders[route->receiver];
        }
        if (scheduler->visits > MOST_VISITS)
            return (Stall){behind, .is_too_large = true};
        if (fire_all(scheduler, caps) || scheduler->visits > MOST_VISITS)
            continue;
        /* Behind a delay, a sender may have to run far ahead before its receiver can start. */
        const Stall stall = find_cause(scheduler, behind, holders);
        if (!stall.route || !stall.is_capped || iterations > IR_LARGEST_ITERATION)
            return stall;
        iterations *= 2;
    }
}

static Stall attempt(Scheduler *scheduler) {
    Stall stall = find_startup(scheduler);
    stall = stall.node ? stall : check_size(scheduler->graph);
    return stall.node ? stall : check_progress(scheduler);
}

static bool stalls_with(Scheduler *scheduler, IrChannel *loop, int32_t items) {
    loop->flow.enqueued += items * loop->item.width;
    const Stall stall = attempt(scheduler);
    loop->flow.enqueued -= items * loop->item.width;
    return stall.loop == loop || stall.is_too_large;
}

/* The fewest further items with which a loop runs, or 0 if none are found. */
static int32_t items_missing(Scheduler *scheduler, IrChannel *loop) {
    int32_t enough = 1;
    for (; stalls_with(scheduler, loop, enough); enough *= 2)
        if (enough > IR_LONGEST_ARRAY / loop->item.width)
            return 0;
    for (int32_t too_few = enough / 2; too_few + 1 < enough;) {
        const int32_t middle = (too_few + enough) / 2;
        *(stalls_with(scheduler, loop, middle) ? &too_few : &enough) = middle;
    }
    return enough;
}

bool ir_schedule(const IrGraph *graph, Diagnostics *diagnostics) {
    g_autoptr(Arena) scratch = arena_new();
    Scheduler scheduler = {graph, .fired = ARENA_ARRAY(scratch, int64_t, graph->nodes->len)};
    const Stall stall = attempt(&scheduler);
    const IrNode *node = stall.node;
    if (!node)
        return true;
    if (stall.is_too_large)
        return ir_report_large_iteration(node, diagnostics);
    node = stall.loop ? stall.loop->consumer : node;
    diagnostics->instance = node->addition;
    if (stall.route)
        return diagnostics_error(diagnostics, node->location,
                                 "deadlock: %s waits for messages of latency %d from %s, which "
                                 "cannot fire until it goes on",
                                 node->path, stall.route->latency,
                                 ir_graph_node(graph, stall.route->sender)->path);
    const int32_t missing = stall.loop ? items_missing(&scheduler, stall.loop) : 0;
    return diagnostics_error(diagnostics, node->location,
                             "deadlock: %s waits for items that never come%s", node->path,
                             missing ? arena_format(scratch, "; enqueue %d more item%s", missing,
                                                    missing == 1 ? "" : "s")
                                     : "");
}
