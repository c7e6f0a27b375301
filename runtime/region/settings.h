/* Settings that a call from outside has replaced. A parallel region repeats earlier firings to fill
 * its windows, and those must give what they gave before the call. So the old settings are kept
 * until no window reaches back to them. A launch takes only the newest along, so the host computes
 * the slices until then. */
#ifndef RUNTIME_REGION_SETTINGS_H
#define RUNTIME_REGION_SETTINGS_H

#include "runtime/region/region.h"

/* Comes before a handler of the node runs, while no batch is under way. */
void mr_settings_keep(MrStage *stage, int32_t id);
/* The state for a firing of a node. Lowers `*end` to the first firing that has another. */
MrScalar *mr_settings_at(const MrStage *stage, int32_t id, int64_t firing, int64_t *end);
/* Gives a new stage all the settings of another of its region. */
void mr_settings_copy(MrStage *copy, const MrStage *stage);
void mr_settings_free(MrStage *stage);

#endif
