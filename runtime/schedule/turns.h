/* A turn lets threads through one at a time, in the order of their tickets, which count from 0. */
#ifndef RUNTIME_SCHEDULE_TURNS_H
#define RUNTIME_SCHEDULE_TURNS_H

#include "runtime/device/device.h"

#include <pthread.h>

/* What the turns of one pipeline share. */
typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t has_passed;
    MrDevice *host; /* which gets the core of a thread that waits; may be NULL */
    bool is_abandoned;
} MrTurns;

typedef struct {
    int64_t ticket; /* the one that may go */
} MrTurn;

/* As mr_host_reserve_cores. A thread that may have to wait for a turn must have reserved one. */
void mr_turns_reserve_cores(const MrTurns *turns, int count);
/* Returns false if the turns have been abandoned. */
bool mr_turn_take(MrTurns *turns, const MrTurn *turn, int64_t ticket);
void mr_turn_pass(MrTurns *turns, MrTurn *turn);
/* For a thread that gives up, and so may never pass its turn. */
void mr_turns_abandon(MrTurns *turns);

#endif
