#include "runtime/workers/device_trial.h"

#include "runtime/base/support.h"

enum {
    TURNS = 6,
    CLEAR_LEAD = 4, /* a predicted gain that is not worth doubting */
};

static const double turn_seconds = 0.015, first_rest = 1;

static void next_turn(MrDeviceTrial *trial, double now, double firings) {
    if (trial->turn > 0)
        trial->speeds[trial->side] =
            fmax(trial->speeds[trial->side], (firings - trial->firings) / (now - trial->began));
    trial->began = now;
    trial->firings = firings;
    if (trial->turn < TURNS) {
        trial->side = trial->turn++ % 2;
        trial->ends = now + turn_seconds;
        return;
    }
    const double rest = fmax(first_rest, 2 * trial->rest);
    *trial = (MrDeviceTrial){
        .side = trial->speeds[1] > trial->speeds[0], .ends = now + rest, .rest = rest};
}

MrWorker *mr_trial_choose(MrDeviceTrial *trial, MrWorkerPool *pool, const int64_t *fired) {
    MrWorker *device = mr_pool_first(pool);
    if (device == pool->host || pool->options->choice != MR_CHOICE_AUTO ||
        pool->program->saves_energy || !pool->host->layout.margins ||
        pool->host->plan->nanoseconds > CLEAR_LEAD * device->plan->nanoseconds)
        return device;
    const double now = mr_seconds();
    if (now >= trial->ends) {
        double firings = 0;
        for (int32_t id = 0; id < pool->program->node_count; id++)
            firings += (double)fired[id];
        next_turn(trial, now, firings);
        pthread_mutex_lock(&pool->lock);
        if (trial->turn == 0)
            mr_worker_explain(device, trial->side ? "it was measured to be slower than the host"
                                                  : "it was measured to beat the host");
        pthread_mutex_unlock(&pool->lock);
    }
    return trial->side ? pool->host : device;
}
