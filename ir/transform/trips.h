/* Measures how many trips the loops on data take, for the cost model. The filters that have such
 * loops fire for a short while, on what the nodes before them compute. Noise stands in for a file,
 * and for any node that cannot run here. */
#ifndef IR_TRANSFORM_TRIPS_H
#define IR_TRANSFORM_TRIPS_H

#include "ir/graph/graph.h"

/* Sets the `tests` of those loops, and counts their filters' work again. Trips that keep growing
 * are extrapolated to a run of so many iterations, unless that is MR_UNLIMITED. */
void ir_measure_trips(const IrGraph *graph, int64_t iterations);

#endif
