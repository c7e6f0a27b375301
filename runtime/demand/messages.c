#include "runtime/demand/messages.h"

#include "runtime/base/support.h"
#include "runtime/launch/batch.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_LOG_LENGTH = 1024, FIRST_PIECES = 4 };

typedef struct Pending Pending;
struct Pending {
    Pending *next;
    int64_t firing, serial;
    MrMessage message;
    MrScalar arguments[];
};

/* The messages on one route, which arrive in the order that they were sent. */
typedef struct RouteQueue RouteQueue;
struct RouteQueue {
    const MrRoute *route;
    Pending *first, *last;
    RouteQueue *next_from, *next_to; /* with the same sender, and the same receiver */
};

struct MrRouter {
    const MrProgram *program;
    const int64_t *fired, *limits;
    RouteQueue *queues;      /* by route */
    RouteQueue **from, **to; /* by node */
    MrRateLog *rate_logs;    /* by node; only a dynamic filter on some route has marks */
    int64_t *counts;
    int64_t serial;
    Pending *taken;
};

static bool has_ended(const MrRouter *router, int32_t node) {
    return router->fired[node] >= router->limits[node];
}

static void send_message(MrFiring *firing, MrMessage message) {
    MrRouter *router = firing->services->router;
    router->serial++;
    for (RouteQueue *queue = router->from[firing->node]; queue; queue = queue->next_from) {
        const MrRoute *route = queue->route;
        if (route->portal != message.portal || route->latency != message.latency ||
            has_ended(router, route->receiver))
            continue;
        Pending *pending = mr_zeroed(1, sizeof *pending + sizeof(MrScalar) * message.length);
        *pending = (Pending){NULL, firing->first + firing->completed + 1, router->serial, message};
        pending->message.arguments =
            memcpy(pending->arguments, message.arguments, sizeof(MrScalar) * message.length);
        *(queue->first ? &queue->last->next : &queue->first) = pending;
        queue->last = pending;
    }
}

static void open_log(MrRouter *router, int32_t id) {
    const MrNode *node = &router->program->nodes[id];
    MrRateLog *rate_log = &router->rate_logs[id];
    if (!node->is_dynamic || rate_log->marks)
        return;
    *rate_log =
        (MrRateLog){.marks = MR_NEW(MrMark, FIRST_LOG_LENGTH), .capacity = FIRST_LOG_LENGTH};
    rate_log->marks->produced =
        node->output_count ? mr_output_of(router->program, node, 0)->enqueued : 0;
}

MrRouter *mr_router_create(const MrProgram *program, const int64_t *fired, const int64_t *limits,
                           MrServices *services) {
    const int32_t nodes = program->node_count;
    MrRouter *router = MR_NEW(MrRouter, 1);
    *router = (MrRouter){program,
                         fired,
                         limits,
                         MR_NEW(RouteQueue, program->route_count),
                         MR_NEW(RouteQueue *, nodes),
                         MR_NEW(RouteQueue *, nodes),
                         MR_NEW(MrRateLog, nodes),
                         .counts = MR_NEW(int64_t, nodes)};
    for (int32_t i = 0; i < program->route_count; i++) {
        const MrRoute *route = &program->routes[i];
        router->queues[i] = (RouteQueue){route, .next_from = router->from[route->sender],
                                         .next_to = router->to[route->receiver]};
        router->from[route->sender] = router->to[route->receiver] = &router->queues[i];
        for (int32_t j = 0; j < route->channel_count; j++) {
            open_log(router, program->channels[route->channels[j]].flow.producer);
            open_log(router, program->channels[route->channels[j]].flow.consumer);
        }
    }
    services->send = send_message;
    services->router = router;
    return router;
}

static void take_first(MrRouter *router, RouteQueue *queue) {
    free(router->taken);
    router->taken = queue->first;
    queue->first = queue->first->next;
}

void mr_router_destroy(MrRouter *router) {
    for (RouteQueue *queue = router->queues; queue < router->queues + router->program->route_count;
         queue++)
        while (queue->first)
            take_first(router, queue);
    for (int32_t id = 0; id < router->program->node_count; id++) {
        free(router->rate_logs[id].marks);
        free(router->rate_logs[id].pieces);
    }
    free(router->taken);
    free(router->queues);
    free(router->from);
    free(router->to);
    free(router->rate_logs);
    free(router->counts);
    free(router);
}

static MrArrival arrival_of(const MrRouter *router, const RouteQueue *queue, int64_t firing) {
    return mr_route_arrival(queue->route, router->program->channels, router->rate_logs,
                            router->counts, firing);
}

int64_t mr_router_known_until(MrRouter *router, int32_t receiver, int32_t *sender) {
    int64_t known = MR_UNLIMITED;
    for (const RouteQueue *queue = router->to[receiver]; queue; queue = queue->next_to) {
        if (has_ended(router, queue->route->sender))
            continue;
        MrArrival arrival =
            queue->first ? arrival_of(router, queue, queue->first->firing) : (MrArrival){0};
        if (!arrival.may_grow)
            arrival = arrival_of(router, queue, router->fired[queue->route->sender] + 1);
        if (arrival.firings < known && sender)
            *sender = queue->route->sender;
        known = mr_min(known, arrival.firings);
    }
    return known;
}

static int64_t first_arrival(const MrRouter *router, const RouteQueue *queue) {
    if (!queue->first)
        return MR_UNLIMITED;
    const MrArrival arrival = arrival_of(router, queue, queue->first->firing);
    return arrival.may_grow ? MR_UNLIMITED : arrival.firings;
}

int64_t mr_router_next_arrival(MrRouter *router, int32_t receiver) {
    int64_t next = MR_UNLIMITED;
    for (const RouteQueue *queue = router->to[receiver]; queue; queue = queue->next_to)
        next = mr_min(next, first_arrival(router, queue));
    return next;
}

/* A message to an upstream receiver arrives after its last firing, and so before one that arrives
 * ahead of its next. Senders may fire ahead, so other messages are ordered as prints are: by
 * iteration, position in the graph and firing. */
static bool comes_before(const MrRouter *router, const RouteQueue *a, const RouteQueue *b) {
    const MrNode *first = &router->program->nodes[a->route->sender];
    const MrNode *second = &router->program->nodes[b->route->sender];
    if (a->route->is_upstream != b->route->is_upstream)
        return a->route->is_upstream;
    const int64_t lead = mr_iteration_of(second, b->first->firing - 1) -
                         mr_iteration_of(first, a->first->firing - 1);
    if (first->part != second->part)
        return first->part < second->part;
    if (lead != 0)
        return lead > 0;
    return first == second ? a->first->serial < b->first->serial : first < second;
}

const MrMessage *mr_router_take(MrRouter *router, int32_t receiver, bool will_fire) {
    RouteQueue *chosen = NULL;
    for (RouteQueue *queue = router->to[receiver]; queue; queue = queue->next_to)
        if (queue->first && (will_fire || queue->route->is_upstream) &&
            first_arrival(router, queue) <= router->fired[receiver] &&
            (!chosen || comes_before(router, queue, chosen)))
            chosen = queue;
    if (!chosen)
        return NULL;
    take_first(router, chosen);
    return &router->taken->message;
}

/* Drops the marks that no message, sent or to come, can ask for. */
static void make_room(const MrRouter *router, int32_t node) {
    MrRateLog *rate_log = &router->rate_logs[node];
    int64_t oldest = rate_log->fired;
    for (const RouteQueue *queue = router->queues;
         queue < router->queues + router->program->route_count; queue++) {
        if (has_ended(router, queue->route->receiver))
            continue;
        router->counts[node] = MR_UNLIMITED;
        arrival_of(router, queue,
                   queue->first ? queue->first->firing : router->fired[queue->route->sender] + 1);
        oldest = mr_min(oldest, router->counts[node]);
    }
    oldest = mr_max(rate_log->first, oldest - 1);
    const int64_t length = rate_log->fired - oldest + 1;
    rate_log->capacity = mr_max(2 * length, FIRST_LOG_LENGTH);
    MrMark *marks = memcpy(MR_NEW(MrMark, rate_log->capacity),
                           rate_log->marks + (oldest - rate_log->first), sizeof *marks * length);
    free(rate_log->marks);
    rate_log->marks = marks;
    rate_log->first = oldest;
}

bool mr_router_follows(const MrRouter *router, int32_t node) {
    return router->rate_logs[node].marks || router->to[node] || router->from[node];
}

void mr_router_note_reading(MrRouter *router, int32_t node, int64_t reach, int64_t consumed) {
    router->rate_logs[node].reach = mr_max(router->rate_logs[node].reach, reach);
    router->rate_logs[node].consumed = consumed;
}

/* Drops the pieces that no message can ask for. */
static void make_room_for_pieces(const MrRouter *router, int32_t node) {
    MrRateLog *rate_log = &router->rate_logs[node];
    int64_t oldest = rate_log->piece_count;
    for (const RouteQueue *queue = router->queues;
         queue < router->queues + router->program->route_count; queue++) {
        const MrRoute *route = queue->route;
        if (route->is_upstream || has_ended(router, route->receiver) || node == route->sender ||
            node == route->receiver)
            continue;
        router->counts[node] = -1;
        arrival_of(router, queue,
                   queue->first ? queue->first->firing : router->fired[route->sender] + 1);
        if (router->counts[node] >= 0)
            oldest = mr_min(oldest, mr_route_first_piece(route, router->program->channels,
                                                         router->rate_logs, router->counts, node));
    }
    oldest = mr_max(0, oldest - 1);
    rate_log->piece_count -= oldest;
    rate_log->piece_capacity = 2 * rate_log->piece_count + FIRST_PIECES;
    MrMark *pieces = MR_NEW(MrMark, rate_log->piece_capacity);
    if (rate_log->piece_count)
        memcpy(pieces, rate_log->pieces + oldest, sizeof *pieces * rate_log->piece_count);
    free(rate_log->pieces);
    rate_log->pieces = pieces;
}

void mr_router_note_piece(MrRouter *router, int32_t node, int64_t produced) {
    MrRateLog *rate_log = &router->rate_logs[node];
    if (!rate_log->marks)
        return;
    if (rate_log->piece_count == rate_log->piece_capacity)
        make_room_for_pieces(router, node);
    rate_log->pieces[rate_log->piece_count++] = (MrMark){rate_log->reach, produced};
}

void mr_router_note_firing(MrRouter *router, int32_t node, int64_t produced) {
    MrRateLog *rate_log = &router->rate_logs[node];
    if (!rate_log->marks)
        return;
    if (rate_log->fired - rate_log->first + 1 == rate_log->capacity)
        make_room(router, node);
    rate_log->marks[++rate_log->fired - rate_log->first] = (MrMark){rate_log->reach, produced};
}
