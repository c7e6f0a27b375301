/* Fires single nodes on the host. */
#ifndef RUNTIME_REGION_FIRING_H
#define RUNTIME_REGION_FIRING_H

#include "runtime/launch/batch.h"

/* Fires a node from one count to another, on the given views of its channels. Returns the count
 * reached, which is lower only after a fault, then left in `firing`. The caller sets the firing's
 * state, services and stream for prints. */
int64_t mr_fire(const MrProgram *program, const MrNode *node, const MrView *views, int64_t from,
                int64_t to, MrFiring *firing);

/* Fires each member so often, from its count in `fired`. Both lists are by node. Returns false,
 * with every state as it was, if a firing is too long for a gang. */
bool mr_fire_gang(const MrProgram *program, MrGang gang, const MrView *views, const int64_t *fired,
                  MrScalar *const *states, int32_t count);

/* Calls one of the node's functions on a firing that is ready. Returns false if it did not end. */
bool mr_run_phase(const MrNode *node, int32_t phase, MrFiring *firing);

/* Returns false after a fault. */
bool mr_run_handler(const MrNode *node, MrMessage message, MrFiring *firing);

/* Calls the seek of a filter whose state was removed, if its `restart` has a period. That sets its
 * counters for a firing; or, if it has handlers, moves them on by so many, which may be negative.
 */
void mr_seek(const MrNode *node, int64_t number, MrFiring *firing);

/* Frees the local arrays of a firing that will not go on. */
void mr_release_all(MrFiring *firing);

static inline int32_t mr_phase_of(const MrNode *node, int64_t firing) {
    return firing == 0 && node->phases[MR_PREWORK] ? MR_PREWORK : MR_WORK;
}

#endif
