/* When a message arrives: the dependence between the firings of its sender and its receiver. */
#ifndef COMMON_ROUTE_H
#define COMMON_ROUTE_H

#include "common/flow.h"
#include "common/scalar.h"

typedef struct {
    MrFlow flow;
    int32_t width; /* scalars in an item */
    const MrScalar *enqueued;
    double average_push, average_pop; /* scalars, as a dynamic rate declares them; or 0 */
} MrChannel;

/* The messages from one filter to another that share a portal and a latency. */
typedef struct {
    int32_t sender, receiver, portal, latency;
    bool is_upstream;
    int32_t channel_count;
    const int32_t *channels; /* those on the paths between the two, by their consumers' order */
} MrRoute;

/* Positions on a filter's channels: how far it has needed its input and filled its output. */
typedef struct {
    int64_t reach, produced;
} MrMark;

/* A log of what really flowed through a filter with a dynamic rate. */
typedef struct {
    int64_t first, fired;
    MrMark *marks; /* after each count of firings from `first` to `fired` */
    int64_t capacity;
    int64_t reach, consumed; /* with the firing in progress */
    MrMark *pieces;          /* where long firings handed their items on */
    int64_t piece_count, piece_capacity;
} MrRateLog;

typedef struct {
    int64_t firings; /* of the receiver, before the handler runs */
    bool may_grow;   /* a dynamic rate on the way has not yet decided */
} MrArrival;

/* For a message sent in the given firing, counted from 1. `rate_logs` and `counts` are by node; the
 * counts are left as the firings of each node on the way. */
MrArrival mr_route_arrival(const MrRoute *route, const MrChannel *channels,
                           const MrRateLog *rate_logs, int64_t *counts, int64_t firing);

/* After that, of a route downstream: the first of a filter's pieces that depend on the message. */
int64_t mr_route_first_piece(const MrRoute *route, const MrChannel *channels,
                             const MrRateLog *rate_logs, const int64_t *counts, int32_t node);

#endif
