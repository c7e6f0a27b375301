/* The cost model: a plan's counts at the prices of mapper/profile/prices.h. Times are nanoseconds.
 */
#ifndef MAPPER_COST_COST_H
#define MAPPER_COST_COST_H

#include "ir/linear/linear.h"
#include "mapper/plan/plan.h"

/* The time of any partition for one iteration of the graph, on all the units of its device. */
double cost_of_partition(const Plan *plan, const Partition *partition);
/* Fills in the predictions of a GPU's group, which the above then uses. */
void cost_predict_group(const Plan *plan, Partition *partition);

/* The time of a stage on one CPU core, for one of the partition's own iterations in every lane. */
double cost_of_stage(const Plan *plan, const Partition *partition, const Stage *stage);

/* The time of one firing of code that is in no plan yet, on a whole vector or warp of one compute
 * unit. Rewrites are chosen by it. */
double cost_of_sketch(const Profile *profile, const IrSketch *sketch);
double cost_of_filter(const Profile *profile, const IrFilter *filter);
/* gpu.c: cost_of_sketch for a GPU. */
double cost_of_sketch_in_tiles(const Profile *profile, const IrSketch *sketch);

/* The time of a sequential node or a file, for an iteration of the graph. */
double cost_of_node(const Plan *plan, const IrNode *node);
/* The time of one firing that waits for the one before, in lanes or else as scalars. */
double cost_of_recurrent_firing(const double *figures, const IrRecurrence *recurrence, MrKeep keep,
                                bool is_scalar);
/* segments.c: as cost_of_partition. */
double cost_of_recurrence(const Plan *plan, const Partition *partition);
/* Whether a recurrence that has been shaped for segments gains by them. */
bool cost_favours_segments(const Plan *plan, const Partition *partition);
/* Chooses the `shortest_segment` of every recurrence. */
void cost_choose_segment_lengths(const Plan *plan);
/* As cost_of_recurrence, if its guesses never come true. */
double cost_of_retreat(const Plan *plan, const Partition *partition);
/* The time of the operations that take more than an instruction or two. */
double cost_of_functions(const double *figures, const IrWork *work);

/* The energy of a device that works for that time, using `activity` of its throughput. */
static inline double cost_in_joules(const Profile *profile, double nanoseconds, double activity) {
    const double idle = profile->device[FIGURE_IDLE_WATTS];
    return 1e-9 * nanoseconds * (idle + activity * (profile->device[FIGURE_BUSY_WATTS] - idle));
}

/* queues.c: orders the kernels of a region, and gives them their queues. */
Submission cost_submit(Arena *arena, const Plan *plan, const GPtrArray *kernels);

/* forecast.c: sets the plan's forecast and submissions, and which regions pay. */
void cost_forecast(Arena *arena, const IrGraph *graph, const Regions *regions, Plan *plan,
                   const Plan *host);

/* The filters that take most of a partition's time. Instances of one line count together. */
typedef struct {
    const IrNode *node;
    double share;
} HotFilter;

/* Gives HotFilters, the heaviest first, up to `most` of them. */
GPtrArray *cost_hot_filters(Arena *arena, const Plan *plan, const Partition *partition, int most);

#endif
