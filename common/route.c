#include "common/route.h"

/* The fewest firings whose mark is at the position or past it; `fired` + 1 if there are none. */
static int64_t first_reaching(const MrRateLog *rate_log, bool on_input, int64_t position) {
    int64_t low = rate_log->first;
    for (int64_t high = rate_log->fired + 1; low < high;) {
        const int64_t middle = (low + high) / 2;
        const MrMark mark = rate_log->marks[middle - rate_log->first];
        if ((on_input ? mark.reach : mark.produced) >= position)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static MrMark mark_after(const MrRateLog *rate_log, int64_t firings) {
    return rate_log->marks[mr_max(0, firings - rate_log->first)];
}

/* What has not happened yet sets no limit, since no item that it could limit exists yet. A piece
 * depends only on what its firing had read by then. */
static int64_t scalars_allowed(const MrRoute *route, const MrChannel *channels, const MrFlow *flow,
                               const MrRateLog *rate_logs, const int64_t *counts) {
    const int64_t firings = counts[flow->producer];
    if (!flow->pushes_vary)
        return mr_flow_produced_at_most(flow, firings);
    const MrRateLog *rate_log = &rate_logs[flow->producer];
    if (firings > rate_log->fired)
        return MR_UNLIMITED;
    const int64_t piece = mr_route_first_piece(route, channels, rate_logs, counts, flow->producer);
    return mr_max(mark_after(rate_log, firings).produced,
                  piece ? rate_log->pieces[piece - 1].produced : 0);
}

int64_t mr_route_first_piece(const MrRoute *route, const MrChannel *channels,
                             const MrRateLog *rate_logs, const int64_t *counts, int32_t node) {
    const MrRateLog *rate_log = &rate_logs[node];
    int64_t first = 0;
    for (int32_t i = 0; i < route->channel_count && rate_log->piece_count && node != route->sender;
         i++) {
        const MrFlow *input = &channels[route->channels[i]].flow;
        if (input->consumer != node)
            continue;
        const int64_t readable = scalars_allowed(route, channels, input, rate_logs, counts);
        while (first < rate_log->piece_count && rate_log->pieces[first].reach <= readable)
            first++;
    }
    return first;
}

static int64_t firings_allowed(const MrRoute *route, const MrFlow *flow, const MrRateLog *rate_logs,
                               int64_t scalars) {
    if (!flow->pops_vary || scalars == MR_UNLIMITED)
        return mr_flow_firings_on(flow, scalars);
    /* A handler runs before its firing shows how far it reads, so its first item decides. */
    const MrRateLog *rate_log = &rate_logs[flow->consumer];
    if (flow->consumer == route->receiver)
        return rate_log->fired + (rate_log->consumed < scalars);
    return rate_log->reach <= scalars ? MR_UNLIMITED
                                      : first_reaching(rate_log, true, scalars + 1) - 1;
}

static int64_t firings_needed(const MrFlow *flow, const MrRateLog *rate_logs, int64_t firings,
                              bool *may_grow) {
    if (firings == MR_UNLIMITED)
        return MR_UNLIMITED;
    int64_t scalars = mr_flow_needed(flow, firings);
    if (flow->pops_vary) {
        const MrRateLog *rate_log = &rate_logs[flow->consumer];
        *may_grow |= firings > rate_log->fired;
        scalars = firings > rate_log->fired ? rate_log->reach : mark_after(rate_log, firings).reach;
    }
    if (!flow->pushes_vary)
        return mr_flow_firings_to_produce(flow, scalars);
    const int64_t needed = first_reaching(&rate_logs[flow->producer], false, scalars);
    *may_grow |= needed > rate_logs[flow->producer].fired;
    return needed;
}

MrArrival mr_route_arrival(const MrRoute *route, const MrChannel *channels,
                           const MrRateLog *rate_logs, int64_t *counts, int64_t firing) {
    bool loops = false;
    for (int32_t i = 0; i < route->channel_count; i++) {
        const MrFlow *flow = &channels[route->channels[i]].flow;
        counts[flow->producer] = counts[flow->consumer] = route->is_upstream ? 0 : MR_UNLIMITED;
        loops |= flow->producer > flow->consumer;
    }
    /* Downstream, the handler follows the last firing that can do without the one it waits for. */
    counts[route->sender] = mr_max(0, firing + route->latency - !route->is_upstream);
    bool may_grow = false;
    for (bool changed = true; changed;) {
        changed = false;
        for (int32_t i = 0; i < route->channel_count; i++) {
            const MrFlow *flow =
                &channels[route->channels[route->is_upstream ? route->channel_count - 1 - i : i]]
                     .flow;
            int64_t *count = &counts[route->is_upstream ? flow->producer : flow->consumer];
            const int64_t before = *count;
            *count = route->is_upstream
                         ? mr_max(before, firings_needed(flow, rate_logs, counts[flow->consumer],
                                                         &may_grow))
                         : mr_min(before, firings_allowed(route, flow, rate_logs,
                                                          scalars_allowed(route, channels, flow,
                                                                          rate_logs, counts)));
            changed |= loops && *count != before;
        }
    }
    return (MrArrival){firing + route->latency > 0 ? counts[route->receiver] : 0, may_grow};
}
