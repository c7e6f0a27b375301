/* The router holds the messages that have been sent and not yet delivered, in a queue for each
 * route, and says how far their receivers may fire meanwhile. */
#ifndef RUNTIME_DEMAND_MESSAGES_H
#define RUNTIME_DEMAND_MESSAGES_H

#include "common/program.h"

typedef struct MrRouter MrRouter;

/* `fired` and `limits` are the run's own, by node. The router takes over `services->send`. */
MrRouter *mr_router_create(const MrProgram *program, const int64_t *fired, const int64_t *limits,
                           MrServices *services);
void mr_router_destroy(MrRouter *router);

/* The count of firings before which the receiver's messages are all known. If `sender` is given,
 * it is set to the filter that would have to go on for more. */
int64_t mr_router_known_until(MrRouter *router, int32_t receiver, int32_t *sender);
/* The count of firings at which the next known message arrives. */
int64_t mr_router_next_arrival(MrRouter *router, int32_t receiver);
/* Takes the first message that has arrived, which is valid until the next call. Those from upstream
 * arrive only just before a firing. Returns NULL if there is none. */
const MrMessage *mr_router_take(MrRouter *router, int32_t receiver, bool will_fire);

/* Whether a dynamic filter is on a route, so that each of its firings must be noted. */
bool mr_router_follows(const MrRouter *router, int32_t node);
/* These keep a dynamic filter's rate log: how far it has read, and how far its output came with a
 * piece (the part of a long firing that is handed on early) or with a whole firing. */
void mr_router_note_reading(MrRouter *router, int32_t node, int64_t reach, int64_t consumed);
void mr_router_note_piece(MrRouter *router, int32_t node, int64_t produced);
void mr_router_note_firing(MrRouter *router, int32_t node, int64_t produced);

#endif
