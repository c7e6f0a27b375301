/* How firing counts and absolute positions on a channel determine each other. Every count is of
 * scalars; an item that is a struct or an array takes several. */
#ifndef COMMON_FLOW_H
#define COMMON_FLOW_H

#include <stdbool.h>
#include <stdint.h>

#define MR_UNLIMITED INT64_MAX

typedef struct {
    int32_t push, pop, peek;
} MrRates;

typedef struct {
    int32_t producer, consumer;
    MrRates steady;
    MrRates first;    /* of each end's first firing; differs from steady only with a prework */
    int32_t enqueued; /* scalars on the channel before anything fires */
    bool pushes_vary, pops_vary; /* that end's rates are then only its least */
} MrFlow;

static inline bool mr_flow_is_dynamic(const MrFlow *flow) {
    return flow->pushes_vary || flow->pops_vary;
}

/* Whether the consumer ever reads from it. */
static inline bool mr_flow_carries(const MrFlow *flow) {
    return flow->steady.peek > 0 || flow->first.peek > 0 || flow->pops_vary;
}

static inline int64_t mr_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t mr_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

/* For a positive divisor. */
static inline int64_t mr_divide_down(int64_t a, int64_t b) {
    return a / b - (a % b < 0);
}

static inline int64_t mr_divide_up(int64_t a, int64_t b) {
    return a / b + (a % b > 0);
}

static inline int64_t mr_round_up(int64_t count, int64_t unit) {
    return mr_divide_up(count, unit) * unit;
}

/* Where a steady firing writes and reads. These hold for any number, as if the stream had no start.
 */
static inline int64_t mr_flow_writes_at(const MrFlow *flow, int64_t firing) {
    return (int64_t)flow->enqueued + flow->first.push + (firing - 1) * flow->steady.push;
}

static inline int64_t mr_flow_reads_at(const MrFlow *flow, int64_t firing) {
    return flow->first.pop + (firing - 1) * flow->steady.pop;
}

/* The steady firing that writes a position. */
static inline int64_t mr_flow_writer_of(const MrFlow *flow, int64_t position) {
    return mr_divide_down(position - mr_flow_writes_at(flow, 0), flow->steady.push);
}

static inline int64_t mr_flow_produced(const MrFlow *flow, int64_t firings) {
    return firings == 0 ? flow->enqueued : mr_flow_writes_at(flow, firings);
}

static inline int64_t mr_flow_consumed(const MrFlow *flow, int64_t firings) {
    return firings == 0 ? 0 : mr_flow_reads_at(flow, firings);
}

/* The scalars that must have been produced for the consumer to fire so often. */
static inline int64_t mr_flow_needed(const MrFlow *flow, int64_t firings) {
    if (firings <= 1)
        return firings * flow->first.peek;
    return mr_max(flow->first.peek, mr_flow_reads_at(flow, firings - 1) + flow->steady.peek);
}

/* The fewest firings that produce so many scalars. */
static inline int64_t mr_flow_firings_to_produce(const MrFlow *flow, int64_t scalars) {
    if (scalars <= flow->enqueued)
        return 0;
    if (scalars <= mr_flow_produced(flow, 1))
        return 1;
    return flow->steady.push == 0 ? MR_UNLIMITED : mr_flow_writer_of(flow, scalars - 1) + 1;
}

/* The most firings of the consumer that so many scalars allow. */
static inline int64_t mr_flow_firings_on(const MrFlow *flow, int64_t scalars) {
    if (scalars == MR_UNLIMITED)
        return MR_UNLIMITED;
    if (scalars < flow->first.peek)
        return 0;
    const int64_t spare = scalars - flow->first.pop - flow->steady.peek;
    if (spare < 0)
        return 1;
    return flow->steady.pop == 0 ? MR_UNLIMITED : 2 + spare / flow->steady.pop;
}

/* As mr_flow_produced, for a count that may be unlimited. */
static inline int64_t mr_flow_produced_at_most(const MrFlow *flow, int64_t firings) {
    return firings == MR_UNLIMITED && flow->steady.push > 0 ? MR_UNLIMITED
                                                            : mr_flow_produced(flow, firings);
}

/* The most firings of the consumer that so many firings of the producer allow. Counts alone tell
 * nothing of a dynamic channel. */
static inline int64_t mr_flow_firings_allowed(const MrFlow *flow, int64_t producer_firings) {
    return mr_flow_is_dynamic(flow)
               ? MR_UNLIMITED
               : mr_flow_firings_on(flow, mr_flow_produced_at_most(flow, producer_firings));
}

#endif
