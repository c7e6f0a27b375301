/* Who gets the next batch, and how long it is.
 *
 * Output leaves in order, so a batch that takes longer than the others holds them all up, and a
 * worker with shorter ones runs out of them. All therefore get batches of about one duration, and
 * only those that they will finish no later than the fastest worker would. */
#include "runtime/base/support.h"
#include "runtime/workers/pool.h"

enum {
    BATCHES_IN_PLACE = 4,
    BATCHES_WITH_COPIES = 5, /* reading, uploading, computing, downloading and writing hold one */
    FIRST_SHARE = 16,        /* a GPU's first batches are one part in so many of the longest */
    LONGEST_STRETCH = 3, /* of a batch, beyond the common duration, if shorter ones do not pay */
    EARLY_SHARE = 50,    /* the host's are one part in so many of the run so far */
    RETRIALS = 2,
    FIRST_REST = 20, /* batches after which one that gets nothing is measured again; it doubles */
    HOPELESS = 20,   /* times slower than the fastest, whose batches then take no notice of it */
};

static const double memory = 0.8;    /* the weight that earlier batches keep */
static const double saturated = 0.7; /* the share of time that a worker is busy */

/* Seconds. */
static const double longest_batch = MR_LONGEST_BATCH_NANOSECONDS * 1e-9;
static const double long_trial = 0.2; /* in which a cold start counts for little */
static const double first_batch = 0.002;
static const double shortest_rest = 0.05;
static const double shortest_remote_batch =
    0.004; /* on another rank, for the exchange to be negligible */

static bool is_measured(const MrWorker *worker) {
    return worker->pace.iterations > 0;
}

/* Seconds for an iteration. */
static double pace_of(const MrWorker *worker) {
    return fmax(1e-15, worker->pace.seconds / worker->pace.iterations);
}

static int count_out(const MrWorker *worker) {
    int count = 0;
    for (int i = 0; i < MR_MOST_BATCHES; i++)
        count += worker->is_out[i];
    return count;
}

/* A device that joins must wait for what the host has in hand, so that is little at first. */
static int64_t early_size(const MrWorkerPool *pool) {
    const MrWorker *host = pool->host;
    const double seconds = fmax(first_batch, (mr_seconds() - pool->loading_since) / EARLY_SHARE);
    const double pace =
        is_measured(host) ? pace_of(host) : 1e-9 * fmax(1e-3, host->plan->nanoseconds);
    return (int64_t)fmin((double)host->batch_sizes[0], ceil(seconds / pace));
}

/* A GPU's batches start short, and grow as far as its pace allows: a watchdog would take a long
 * launch for a hang. One that leaves units idle would be no shorter. */
static int64_t own_size(const MrWorkerPool *pool, const MrWorker *worker) {
    const double usual = (double)worker->batch_sizes[0];
    if (!pool->options->batch && worker == pool->host && pool->loading_since)
        return early_size(pool);
    if (pool->options->batch || !worker->has_watchdog)
        return worker->batch_sizes[0];
    const double affordable =
        is_measured(worker) ? longest_batch / pace_of(worker) : usual / FIRST_SHARE;
    return (int64_t)fmin(usual, fmax(affordable, (double)worker->filling));
}

static double batch_seconds(const MrWorkerPool *pool, const MrWorker *worker) {
    return (double)own_size(pool, worker) * pace_of(worker);
}

/* Of the shortest batch that pays. */
static double least_seconds(const MrWorker *worker) {
    return fmax((double)mr_max(worker->filling, worker->amortising) * pace_of(worker),
                worker->remote.send ? shortest_remote_batch : 0);
}

static int64_t size_for(const MrWorkerPool *pool, const MrWorker *worker, double duration) {
    if (pool->options->batch)
        return worker->batch_sizes[0];
    const double seconds = fmax(duration, fmin(least_seconds(worker), LONGEST_STRETCH * duration));
    const double fillings = fmax(1, round(fmin(seconds / pace_of(worker), (double)worker->longest) /
                                          (double)worker->filling));
    return mr_min(worker->longest, (int64_t)fillings * worker->filling);
}

static bool is_faster(const MrWorker *worker, const MrWorker *other) {
    return worker->is_active && is_measured(worker) && (!other || pace_of(worker) < pace_of(other));
}

static MrWorker *find_fastest(const MrWorkerPool *pool) {
    MrWorker *fastest = NULL;
    MR_EACH_WORKER (pool, worker)
        fastest = is_faster(worker, fastest) ? worker : fastest;
    return fastest;
}

static bool lacks_cores(const MrWorkerPool *pool, const MrWorker *worker) {
    int64_t taken = 0;
    MR_EACH_WORKER (pool, other)
        taken += is_faster(other, worker) ? other->cores : 0;
    return worker->cores && taken && taken + worker->cores > pool->cores;
}

/* Under auto, a second worker gains nothing if it takes a faster one's cores, or if the fastest
 * waits for the host anyway. */
static bool helps(const MrWorkerPool *pool, const MrWorker *worker, const MrWorker *fastest) {
    return worker == fastest || pool->options->choice != MR_CHOICE_AUTO ||
           (!lacks_cores(pool, worker) &&
            fastest->pace.seconds > saturated * fastest->pace.elapsed);
}

static double choose_duration(const MrWorkerPool *pool, const MrWorker *fastest) {
    double duration = batch_seconds(pool, fastest);
    MR_EACH_WORKER (pool, worker)
        if (is_faster(worker, NULL) && pace_of(worker) < HOPELESS * pace_of(fastest) &&
            (worker == fastest ? worker->remote.send != NULL : helps(pool, worker, fastest)))
            duration = fmax(duration, fmin(least_seconds(worker), longest_batch));
    return fmin(duration, (double)fastest->longest * pace_of(fastest));
}

/* A measurement may have been disturbed, and a device's load may change. */
static void arrange_retrial(MrWorkerPool *pool) {
    const double now = mr_seconds();
    const MrWorker *fastest = find_fastest(pool);
    MR_EACH_WORKER (pool, worker) {
        MrPace *pace = &worker->pace;
        if (now < pool->retrial_at || !is_faster(worker, NULL) || count_out(worker) || pace->trials)
            continue;
        const double rest = fmax(shortest_rest, FIRST_REST * batch_seconds(pool, worker));
        if (now - pace->finished_at <
            ldexp(rest, pace->retrials) * pace_of(worker) / pace_of(fastest))
            continue;
        pace->trials = RETRIALS;
        pace->retrials++;
        pool->retrial_at = now + rest;
    }
}

/* More let it run on while another worker holds up the output, but take more of the cache. */
static bool has_room(const MrWorker *worker, bool has_partner) {
    const bool copies = worker->device && worker->device->copies;
    return count_out(worker) < (has_partner && !worker->remote.send ? MR_MOST_BATCHES
                                : copies                            ? BATCHES_WITH_COPIES
                                                                    : BATCHES_IN_PLACE);
}

static MrWorker *choose_among_several(MrWorkerPool *pool, int64_t most, int64_t *size) {
    arrange_retrial(pool);
    bool wants_cores = false;
    MR_EACH_WORKER (pool, worker) {
        if (!worker->is_active || !worker->pace.trials)
            continue;
        *size = own_size(pool, worker);
        if (!count_out(worker))
            return worker;
        wants_cores |= worker->cores == pool->cores && !worker->pace.retrials;
    }
    /* Under auto, a device's first trials decide whether it takes the host's cores. */
    const MrWorker *fastest = find_fastest(pool);
    if (!fastest || (wants_cores && pool->options->choice == MR_CHOICE_AUTO))
        return NULL;
    const double duration = choose_duration(pool, fastest);
    int partners = 0;
    MR_EACH_WORKER (pool, worker)
        partners += is_faster(worker, NULL) && helps(pool, worker, fastest);
    MrWorker *chosen = NULL;
    double earliest =
        (double)(fastest->pace.backlog + mr_min(most, size_for(pool, fastest, duration))) *
        pace_of(fastest);
    MR_EACH_WORKER (pool, worker) {
        if (!is_faster(worker, NULL) || !has_room(worker, partners > 1) ||
            !helps(pool, worker, fastest))
            continue;
        const int64_t length = mr_min(most, size_for(pool, worker, duration));
        const double end = (double)(worker->pace.backlog + length) * pace_of(worker);
        if (end > earliest || (worker != fastest && !fastest->pace.backlog))
            continue;
        chosen = worker;
        earliest = end;
        *size = length;
    }
    return chosen;
}

/* Gives NULL if it is better to wait. */
static MrWorker *choose(MrWorkerPool *pool, int64_t most, int64_t *size) {
    if (mr_pool_count_active(pool) > 1)
        return choose_among_several(pool, most, size);
    MrWorker *worker = pool->host;
    while (!worker->is_active)
        worker = worker->next;
    *size = worker->remote.send && is_measured(worker)
                ? size_for(pool, worker, choose_duration(pool, worker))
                : own_size(pool, worker);
    return has_room(worker, false) ? worker : NULL;
}

MrBatch *mr_pool_take(MrWorkerPool *pool, int64_t most, int64_t *iterations) {
    pthread_mutex_lock(&pool->lock);
    MrWorker *worker = NULL;
    while (!pool->is_halted && !(worker = choose(pool, most, iterations)))
        pthread_cond_wait(&pool->changed, &pool->lock);
    if (!worker) {
        pthread_mutex_unlock(&pool->lock);
        return NULL;
    }
    *iterations = mr_min(*iterations, most);
    int place = 0;
    while (worker->is_out[place])
        place++;
    worker->is_out[place] = true;
    worker->pace.backlog += *iterations;
    pthread_mutex_unlock(&pool->lock);
    MrBatch *batch = &worker->batches[place];
    if (!batch->worker)
        mr_batch_create(batch, pool->program, worker);
    batch->granted = *iterations;
    return batch;
}

void mr_pool_give_back(MrWorkerPool *pool, const MrBatch *batch) {
    pthread_mutex_lock(&pool->lock);
    batch->worker->is_out[batch - batch->worker->batches] = false;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_signal(&pool->changed);
}

static int count_all_out(const MrWorkerPool *pool) {
    int count = 0;
    MR_EACH_WORKER (pool, worker)
        count += count_out(worker);
    return count;
}

bool mr_pool_drain(MrWorkerPool *pool) {
    pthread_mutex_lock(&pool->lock);
    while (!pool->is_halted && count_all_out(pool) > 1)
        pthread_cond_wait(&pool->changed, &pool->lock);
    const bool is_drained = !pool->is_halted;
    pthread_mutex_unlock(&pool->lock);
    return is_drained;
}

void mr_pool_halt(MrWorkerPool *pool) {
    pthread_mutex_lock(&pool->lock);
    pool->is_halted = true;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_signal(&pool->changed);
}

/* Launches that overlap count once. */
static void count_launches(MrWorker *worker, int32_t change) {
    MrPace *pace = &worker->pace;
    const double now = mr_seconds();
    const double busy = pace->launches ? now - pace->changed_at : 0;
    pace->pending += busy;
    worker->share.seconds += busy;
    pace->changed_at = now;
    pace->launches += change;
}

void mr_pool_begin(MrWorkerPool *pool, const MrBatch *batch) {
    pthread_mutex_lock(&pool->lock);
    count_launches(batch->worker, 1);
    pthread_mutex_unlock(&pool->lock);
}

/* A trial replaces what was known, since that was cold or stale. */
static void note_batch(MrPace *pace, int64_t iterations) {
    const double kept = pace->trials ? 0 : memory;
    pace->seconds = kept * pace->seconds + pace->pending;
    pace->iterations = kept * pace->iterations + (double)mr_max(1, iterations);
    pace->elapsed =
        pace->trials ? pace->pending : kept * pace->elapsed + pace->changed_at - pace->finished_at;
    pace->trials = pace->trials && pace->pending < long_trial ? pace->trials - 1 : 0;
    pace->pending = 0;
    pace->finished_at = pace->changed_at;
}

void mr_pool_end(MrWorkerPool *pool, const MrBatch *batch, int32_t region) {
    pthread_mutex_lock(&pool->lock);
    count_launches(batch->worker, -1);
    if (region == pool->last_region) {
        note_batch(&batch->worker->pace, batch->last - batch->first);
        batch->worker->pace.backlog -= batch->granted;
    }
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_signal(&pool->changed);
}

void mr_pool_explain(const MrWorkerPool *pool) {
    const MrWorker *fastest = find_fastest(pool);
    MR_EACH_WORKER (pool, worker) {
        if (!is_faster(worker, NULL) || worker->has_failed || pool->program->part_count ||
            mr_pool_count_active(pool) < 2)
            continue;
        if (worker == fastest)
            mr_worker_explain(worker, "it was measured to be the fastest");
        else
            mr_worker_explain(worker, "it was measured at %.0f%% of the fastest one's speed%s",
                              100 * pace_of(fastest) / pace_of(worker),
                              helps(pool, worker, fastest) ? ""
                              : lacks_cores(pool, worker)
                                  ? ", and would take a faster one's cores"
                                  : ", and that one keeps up with the rest of the run");
    }
}
