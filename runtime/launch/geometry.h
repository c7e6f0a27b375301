/* The arithmetic of a launch: how a range of a partition's iterations is spread over work-groups,
 * and which positions of its channels they touch.
 *
 * A lane computes `step` iterations at a time, and a round is one step of all the lanes of one
 * work-group. Every work-group runs the same number of steps. Take 1000 iterations with 4 lanes and
 * a step of 8, which make 32 rounds. Two compute units and a shortest segment of 5 steps allow 6
 * work-groups, so each runs 6 steps, and each lane takes a segment of 48 iterations:
 *
 *    warm steps                                   the range ends at 1000
 *    v                                                  v
 *   ..| lane 0 | lane 1 | lane 2 | lane 3 | ... | lane 0 | lane 1 | lane 2 | lane 3 |
 *     0        48       96       144      192   960      1008                    1152
 *     '---------- work-group 0 -----------'     '---------- work-group 5 -----------'
 *
 * So the launch reads before its range, and runs 152 iterations past it. What lands there is never
 * used. A GPU's work-groups stop after the last round that is needed, here at 1024. */
#ifndef RUNTIME_LAUNCH_GEOMETRY_H
#define RUNTIME_LAUNCH_GEOMETRY_H

#include "runtime/base/graph.h"

/* What a launch depends on besides its partition. */
typedef struct {
    int64_t units;  /* compute units */
    int64_t slices; /* in one iteration of the region */
    bool is_gpu;    /* the plan is a GPU's */
    bool is_exact;  /* the work-groups divide the rounds evenly, even if they are then fewer */
} MrLaunchTarget;

typedef struct {
    int64_t iterations; /* the partition's own, with its lead */
    int64_t groups, steps;
    int64_t rounds; /* that all work-groups together run */
} MrGeometry;

MrGeometry mr_geometry_of(const MrPartition *partition, MrLaunchTarget target, int64_t slices);

/* The fewest iterations of the graph that give every unit a work-group; with `amortised`, the
 * fewest that fill the units and make the warm steps and the lead negligible. */
int64_t mr_least_batch(const MrPartition *partition, MrLaunchTarget target, bool amortised);

/* An exact launch of any multiple of so many iterations of the graph runs no further than its
 * range, unless it has a lead. */
int64_t mr_exact_batch(const MrPartition *partition);

/* The position of a port after so many slices. */
int64_t mr_port_position(const MrPartition *partition, MrLaunchTarget target, const MrPort *port,
                         int64_t slices);
/* Where a launch from that slice starts, which is earlier by the partition's lead. */
int64_t mr_port_start(const MrPartition *partition, MrLaunchTarget target, const MrPort *port,
                      int64_t slices);
/* The positions that a launch of a range of slices reads or writes through a port. */
MrRange mr_port_reach(const MrPartition *partition, MrLaunchTarget target, const MrPort *port,
                      MrRange slices);
/* A bound on how far that exceeds the range, for any launch of up to so many iterations. */
int64_t mr_port_margin(const MrPartition *partition, MrLaunchTarget target, const MrPort *port,
                       int64_t iterations);

#endif
