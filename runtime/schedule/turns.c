#include "runtime/schedule/turns.h"

#include "runtime/drivers/host.h"

void mr_turns_reserve_cores(const MrTurns *turns, int count) {
    if (turns->host)
        mr_host_reserve_cores(turns->host->context, count);
}

bool mr_turn_take(MrTurns *turns, const MrTurn *turn, int64_t ticket) {
    pthread_mutex_lock(&turns->lock);
    const bool waits = turn->ticket != ticket;
    if (waits)
        mr_turns_reserve_cores(turns, -1);
    /* The thread that it waits for may be in a launch that has work for two. */
    if (waits && turns->host)
        mr_host_offer_cores(turns->host->context);
    while (turn->ticket != ticket && !turns->is_abandoned)
        pthread_cond_wait(&turns->has_passed, &turns->lock);
    if (waits)
        mr_turns_reserve_cores(turns, 1);
    const bool goes = !turns->is_abandoned;
    pthread_mutex_unlock(&turns->lock);
    return goes;
}

void mr_turn_pass(MrTurns *turns, MrTurn *turn) {
    pthread_mutex_lock(&turns->lock);
    turn->ticket++;
    pthread_mutex_unlock(&turns->lock);
    pthread_cond_broadcast(&turns->has_passed);
}

void mr_turns_abandon(MrTurns *turns) {
    pthread_mutex_lock(&turns->lock);
    turns->is_abandoned = true;
    pthread_mutex_unlock(&turns->lock);
    pthread_cond_broadcast(&turns->has_passed);
}
