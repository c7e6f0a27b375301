/* Fires single nodes on the host. */
#ifndef RUNTIME_FIRING_H
#define RUNTIME_FIRING_H

#include "runtime/batch.h"

/* Fires a node from one count to another, on the given views of its channels. Returns the count
 * reached, which is lower only after a fault, then left in `firing`. The caller sets the firing's
 * state and its stream for prints. */
int64_t mr_fire(const MrProgram *program, const MrNode *node, const MrView *views, int64_t from,
                int64_t to, MrFiring *firing);

#endif
