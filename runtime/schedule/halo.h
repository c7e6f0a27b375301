/* A channel's halo is its history: the items of one batch that the next one peeks at, or needs to
 * repeat firings. It is copied out of each batch and into the next. */
#ifndef RUNTIME_SCHEDULE_HALO_H
#define RUNTIME_SCHEDULE_HALO_H

#include "runtime/launch/batch.h"

typedef struct MrHalo MrHalo;

/* One for each channel, holding what is enqueued on it. */
MrHalo *mr_halos_create(const MrProgram *program);
void mr_halos_destroy(MrHalo *halos, const MrProgram *program);

/* Moves the history of the channels that a region fills (-1: the readers) into a batch or out.
 * A borrowed input holds its history already. */
void mr_halos_carry(MrHalo *halos, const MrProgram *program, MrBatch *batch, int32_t region,
                    bool inward);

#endif
