#include "runtime/workers/device_trial.h"

#include "runtime/base/support.h"

enum {
    TURNS = 6,
    CLEAR_LEAD = 4, /* a predicted gain that is not worth doubting */
};

static const double turn_seconds = 0.015, first_rest = 1;

static void next_turn(MrDuel *duel, double now, double firings) {
    if (duel->turn > 0)
        duel->speeds[duel->side] =
            fmax(duel->speeds[duel->side], (firings - duel->firings) / (now - duel->began));
    duel->began = now;
    duel->firings = firings;
    if (duel->turn < TURNS) {
        duel->side = duel->turn++ % 2;
        duel->ends = now + turn_seconds;
        return;
    }
    const double rest = fmax(first_rest, 2 * duel->rest);
    *duel = (MrDuel){.side = duel->speeds[1] > duel->speeds[0], .ends = now + rest, .rest = rest};
}

MrWorker *mr_duel_choose(MrDuel *duel, MrCrew *crew, const int64_t *fired) {
    MrWorker *device = mr_crew_first(crew);
    if (device == crew->host || crew->options->choice != MR_CHOICE_AUTO ||
        crew->program->saves_energy || !crew->host->margins ||
        crew->host->plan->nanoseconds > CLEAR_LEAD * device->plan->nanoseconds)
        return device;
    const double now = mr_seconds();
    if (now >= duel->ends) {
        double firings = 0;
        for (int32_t id = 0; id < crew->program->node_count; id++)
            firings += (double)fired[id];
        next_turn(duel, now, firings);
        pthread_mutex_lock(&crew->lock);
        if (duel->turn == 0)
            mr_worker_explain(device, duel->side ? "it was measured to be slower than the host"
                                                 : "it was measured to beat the host");
        pthread_mutex_unlock(&crew->lock);
    }
    return duel->side ? crew->host : device;
}
