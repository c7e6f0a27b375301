/* Maps a partition onto the work-groups of a GPU. W, S and F are defined with Group, in plan.h. */
#ifndef MAPPER_GPU_GROUP_H
#define MAPPER_GPU_GROUP_H

#include "mapper/fusion/fusion.h"

enum { MOST_BANKS = 32 }; /* of local memory */

/* search.c */
/* Chooses the shape, W, S and F, and lays the partition out. Returns false if it does not fit and
 * `can_be_cut`. */
bool group_choose(Fusion *fusion, bool can_be_cut);
/* Comes after addressing. */
void group_finish(Fusion *fusion);
/* The slots of local memory that a work-group may take. */
int64_t group_budget(const MrDeviceModel *model);

/* phases.c and tile_layout.c, for the step and the sizes that the partition has been given. */

/* Once for each partition, before the others. */
void group_survey(Fusion *fusion);
/* Returns false if there are movers but no work for them. */
bool group_schedule(Fusion *fusion);
void group_lay_out(Fusion *fusion);

/* widths.c */

void group_survey_readings(Fusion *fusion);
/* Finds how wide each job's accesses could be, and from that the grain of each buffer. */
void group_choose_grains(Partition *partition);
/* Narrows them to what the buffers' gaps and pitches allow. */
void group_fit_widths(Partition *partition);

/* banks.c */

/* Gives each job the order of tasks with the fewest bank conflicts, and counts those. */
void group_avoid_conflicts(Fusion *fusion);

/* lookups.c */

void group_place_lookups(Fusion *fusion);

#endif
