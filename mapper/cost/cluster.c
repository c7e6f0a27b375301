#include "mapper/cost/cluster.h"

#include "mapper/plan/cut.h"

/* Bytes of an iteration. */
typedef struct {
    double files[2];   /* read and written */
    double regions[2]; /* into and out of the parallel regions */
    bool has_headers;  /* or bits, or anything else that keeps ranks from sharing a file */
} Traffic;

static Traffic count_traffic(const Plan *plan) {
    Traffic traffic = {0};
    FOR_EACH (const Partition, partition, plan->partitions) {
        if (!mapper_is_fused(partition))
            continue;
        FOR_EACH (const Port, port, partition->ports)
            traffic.regions[port->port.is_output] +=
                port->in_scratch ? 0 : mapper_scale(partition) * port->port.rate * sizeof(MrScalar);
    }
    return traffic;
}

static void count_files(const IrGraph *graph, Traffic *traffic) {
    FOR_EACH (const IrChannel, channel, graph->channels) {
        const IrNode *ends[] = {channel->producer, channel->consumer};
        for (int end = 0; end < 2; end++) {
            if (ends[end]->kind != (end ? MR_WRITER : MR_READER))
                continue;
            traffic->files[end] += mapper_traffic_from(channel) * ends[end]->samples.bytes;
            traffic->has_headers |= !ends[end]->samples.is_plain;
        }
    }
}

static void raise_limit(Scaling *scaling, double nanoseconds, const char *limit) {
    scaling->limit = nanoseconds > scaling->fixed ? limit : scaling->limit;
    scaling->fixed = fmax(scaling->fixed, nanoseconds);
}

Scaling scaling_of(Arena *arena, const IrGraph *graph, const Plan *plan, Network network) {
    const Forecast *forecast = &plan->forecast;
    Traffic traffic = count_traffic(plan);
    count_files(graph, &traffic);
    bool is_found[2] = {0}; /* sequential and parallel regions */
    FOR_EACH (const Partition, partition, plan->partitions)
        if (partition->region)
            is_found[partition->region->parallel] = true;
    if (ir_graph_runs_on_demand(graph) || !is_found[true])
        return (Scaling){"one rank runs it all", forecast->nanoseconds, 0, forecast->nanoseconds,
                         is_found[true] ? "dynamic rates or messages" : "sequential filters"};
    const double link = network.link_gbits / 8; /* bytes a nanosecond */
    Scaling scaling = {.nanoseconds = forecast->nanoseconds};
    if (is_found[false] || traffic.has_headers) {
        scaling.way = "rank 0 deals out ranges";
        /* It computes for itself beside what it sends. */
        const double sending = fmax(traffic.regions[0], traffic.regions[1]) / link;
        raise_limit(&scaling, sending * scaling.nanoseconds / (sending + scaling.nanoseconds),
                    "the link of rank 0");
        raise_limit(&scaling, forecast->serial_nanoseconds,
                    arena_format(arena, "rank 0: %s", forecast->serial_bottleneck));
        return scaling;
    }
    scaling.way = "each rank reads and writes its own ranges";
    scaling.per_link = fmax(traffic.files[0], traffic.files[1]) / link;
    raise_limit(&scaling,
                scaling.per_link *
                    (network.files_gbits ? network.link_gbits / network.files_gbits : 1),
                "the file system");
    return scaling;
}

static double spread_over(Scaling scaling, int64_t nodes) {
    return fmax(scaling.nanoseconds, scaling.per_link) / (double)nodes;
}

/* One node has its files to itself. */
double scaling_nanoseconds(Scaling scaling, int64_t nodes) {
    if (nodes == 1)
        return scaling.nanoseconds;
    return fmax(spread_over(scaling, nodes), scaling.fixed);
}

const char *scaling_bound(Scaling scaling, int64_t nodes) {
    return nodes == 1                                     ? "the node"
           : scaling.fixed >= spread_over(scaling, nodes) ? scaling.limit
           : scaling.per_link > scaling.nanoseconds       ? "each node's link"
                                                          : "the nodes";
}

int64_t scaling_useful_nodes(Scaling scaling) {
    return scaling.limit ? (int64_t)ceil(spread_over(scaling, 1) / scaling.fixed) : 0;
}
