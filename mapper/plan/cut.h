/* Where to cut nodes that do not fit in one partition. */
#ifndef MAPPER_PLAN_CUT_H
#define MAPPER_PLAN_CUT_H

#include "ir/graph/graph.h"

/* Scalars in an iteration. The two differ on a channel between regions of different spans. */
static inline double mapper_traffic_from(const IrChannel *channel) {
    return (double)channel->producer->repetitions * channel->flow.steady.push;
}

static inline double mapper_traffic_into(const IrChannel *channel) {
    return (double)channel->consumer->repetitions * channel->flow.steady.pop;
}

/* Whether some cut leaves each side something to do. */
bool mapper_can_cut(IrNode *const *nodes, guint count);

/* Gives how many of the nodes come before the cut. */
guint mapper_choose_cut(IrNode *const *nodes, guint count);

#endif
