/* What more nodes would gain, under the two ways that ranks share a run. */
#ifndef MAPPER_COST_CLUSTER_H
#define MAPPER_COST_CLUSTER_H

#include "mapper/plan/plan.h"

typedef struct {
    int64_t nodes;     /* 0 if none were asked for */
    double link_gbits; /* a second, of each node, each way */
    double
        files_gbits; /* a second, of the file system, each way; 0 for one server on such a link */
} Network;

/* With n nodes, an iteration takes the longest of: one node's time over n, the time of its files on
 * one link over n, and the fixed time. */
typedef struct {
    const char *way;
    double nanoseconds; /* on one node */
    double per_link;
    double fixed;
    const char *limit; /* what takes the fixed time, or NULL */
} Scaling;

Scaling scaling_of(Arena *arena, const IrGraph *graph, const Plan *plan, Network network);
double scaling_nanoseconds(Scaling scaling, int64_t nodes);
const char *scaling_bound(Scaling scaling, int64_t nodes);
/* The number of nodes beyond which more gain nothing, or 0 if there is none. */
int64_t scaling_useful_nodes(Scaling scaling);

#endif
