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
static const double shortest_errand =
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
static int64_t early_size(const MrCrew *crew) {
    const MrWorker *host = crew->host;
    const double seconds = fmax(first_batch, (mr_seconds() - crew->scouted_at) / EARLY_SHARE);
    const double pace =
        is_measured(host) ? pace_of(host) : 1e-9 * fmax(1e-3, host->plan->nanoseconds);
    return (int64_t)fmin((double)host->batch_sizes[0], ceil(seconds / pace));
}

/* A GPU's batches start short, and grow as far as its pace allows: a watchdog would take a long
 * launch for a hang. One that leaves units idle would be no shorter. */
static int64_t own_size(const MrCrew *crew, const MrWorker *worker) {
    const double usual = (double)worker->batch_sizes[0];
    if (!crew->options->batch && worker == crew->host && crew->scouted_at)
        return early_size(crew);
    if (crew->options->batch || !worker->has_watchdog)
        return worker->batch_sizes[0];
    const double affordable =
        is_measured(worker) ? longest_batch / pace_of(worker) : usual / FIRST_SHARE;
    return (int64_t)fmin(usual, fmax(affordable, (double)worker->filling));
}

static double batch_seconds(const MrCrew *crew, const MrWorker *worker) {
    return (double)own_size(crew, worker) * pace_of(worker);
}

/* Of the shortest batch that pays. */
static double least_seconds(const MrWorker *worker) {
    return fmax((double)mr_max(worker->filling, worker->amortising) * pace_of(worker),
                worker->courier.send ? shortest_errand : 0);
}

static int64_t size_for(const MrCrew *crew, const MrWorker *worker, double duration) {
    if (crew->options->batch)
        return worker->batch_sizes[0];
    const double seconds = fmax(duration, fmin(least_seconds(worker), LONGEST_STRETCH * duration));
    const double fillings = fmax(1, round(fmin(seconds / pace_of(worker), (double)worker->longest) /
                                          (double)worker->filling));
    return mr_min(worker->longest, (int64_t)fillings * worker->filling);
}

static bool is_faster(const MrWorker *worker, const MrWorker *other) {
    return worker->is_active && is_measured(worker) && (!other || pace_of(worker) < pace_of(other));
}

static MrWorker *find_fastest(const MrCrew *crew) {
    MrWorker *fastest = NULL;
    MR_EACH_WORKER (crew, worker)
        fastest = is_faster(worker, fastest) ? worker : fastest;
    return fastest;
}

static bool lacks_cores(const MrCrew *crew, const MrWorker *worker) {
    int64_t taken = 0;
    MR_EACH_WORKER (crew, other)
        taken += is_faster(other, worker) ? other->cores : 0;
    return worker->cores && taken && taken + worker->cores > crew->cores;
}

/* Under auto, a second worker gains nothing if it takes a faster one's cores, or if the fastest
 * waits for the host anyway. */
static bool helps(const MrCrew *crew, const MrWorker *worker, const MrWorker *fastest) {
    return worker == fastest || crew->options->choice != MR_CHOICE_AUTO ||
           (!lacks_cores(crew, worker) &&
            fastest->pace.seconds > saturated * fastest->pace.elapsed);
}

static double choose_duration(const MrCrew *crew, const MrWorker *fastest) {
    double duration = batch_seconds(crew, fastest);
    MR_EACH_WORKER (crew, worker)
        if (is_faster(worker, NULL) && pace_of(worker) < HOPELESS * pace_of(fastest) &&
            (worker == fastest ? worker->courier.send != NULL : helps(crew, worker, fastest)))
            duration = fmax(duration, fmin(least_seconds(worker), longest_batch));
    return fmin(duration, (double)fastest->longest * pace_of(fastest));
}

/* A measurement may have been disturbed, and a device's load may change. */
static void arrange_retrial(MrCrew *crew) {
    const double now = mr_seconds();
    const MrWorker *fastest = find_fastest(crew);
    MR_EACH_WORKER (crew, worker) {
        MrPace *pace = &worker->pace;
        if (now < crew->retrial_at || !is_faster(worker, NULL) || count_out(worker) || pace->trials)
            continue;
        const double rest = fmax(shortest_rest, FIRST_REST * batch_seconds(crew, worker));
        if (now - pace->finished_at <
            ldexp(rest, pace->retrials) * pace_of(worker) / pace_of(fastest))
            continue;
        pace->trials = RETRIALS;
        pace->retrials++;
        crew->retrial_at = now + rest;
    }
}

/* More let it run on while another worker holds up the output, but take more of the cache. */
static bool has_room(const MrWorker *worker, bool has_partner) {
    const bool copies = worker->device && worker->device->copies;
    return count_out(worker) < (has_partner && !worker->courier.send ? MR_MOST_BATCHES
                                : copies                             ? BATCHES_WITH_COPIES
                                                                     : BATCHES_IN_PLACE);
}

static MrWorker *choose_among_several(MrCrew *crew, int64_t most, int64_t *size) {
    arrange_retrial(crew);
    bool wants_cores = false;
    MR_EACH_WORKER (crew, worker) {
        if (!worker->is_active || !worker->pace.trials)
            continue;
        *size = own_size(crew, worker);
        if (!count_out(worker))
            return worker;
        wants_cores |= worker->cores == crew->cores && !worker->pace.retrials;
    }
    /* Under auto, a device's first trials decide whether it takes the host's cores. */
    const MrWorker *fastest = find_fastest(crew);
    if (!fastest || (wants_cores && crew->options->choice == MR_CHOICE_AUTO))
        return NULL;
    const double duration = choose_duration(crew, fastest);
    int partners = 0;
    MR_EACH_WORKER (crew, worker)
        partners += is_faster(worker, NULL) && helps(crew, worker, fastest);
    MrWorker *chosen = NULL;
    double earliest =
        (double)(fastest->pace.backlog + mr_min(most, size_for(crew, fastest, duration))) *
        pace_of(fastest);
    MR_EACH_WORKER (crew, worker) {
        if (!is_faster(worker, NULL) || !has_room(worker, partners > 1) ||
            !helps(crew, worker, fastest))
            continue;
        const int64_t length = mr_min(most, size_for(crew, worker, duration));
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
static MrWorker *choose(MrCrew *crew, int64_t most, int64_t *size) {
    if (mr_crew_count_active(crew) > 1)
        return choose_among_several(crew, most, size);
    MrWorker *worker = crew->host;
    while (!worker->is_active)
        worker = worker->next;
    *size = worker->courier.send && is_measured(worker)
                ? size_for(crew, worker, choose_duration(crew, worker))
                : own_size(crew, worker);
    return has_room(worker, false) ? worker : NULL;
}

MrBatch *mr_crew_take(MrCrew *crew, int64_t most, int64_t *iterations) {
    pthread_mutex_lock(&crew->lock);
    MrWorker *worker = NULL;
    while (!crew->is_halted && !(worker = choose(crew, most, iterations)))
        pthread_cond_wait(&crew->changed, &crew->lock);
    if (!worker) {
        pthread_mutex_unlock(&crew->lock);
        return NULL;
    }
    *iterations = mr_min(*iterations, most);
    int place = 0;
    while (worker->is_out[place])
        place++;
    worker->is_out[place] = true;
    worker->pace.backlog += *iterations;
    pthread_mutex_unlock(&crew->lock);
    MrBatch *batch = &worker->batches[place];
    if (!batch->worker)
        mr_batch_create(batch, crew->program, worker);
    batch->granted = *iterations;
    return batch;
}

void mr_crew_give_back(MrCrew *crew, const MrBatch *batch) {
    pthread_mutex_lock(&crew->lock);
    batch->worker->is_out[batch - batch->worker->batches] = false;
    pthread_mutex_unlock(&crew->lock);
    pthread_cond_signal(&crew->changed);
}

static int count_all_out(const MrCrew *crew) {
    int count = 0;
    MR_EACH_WORKER (crew, worker)
        count += count_out(worker);
    return count;
}

bool mr_crew_drain(MrCrew *crew) {
    pthread_mutex_lock(&crew->lock);
    while (!crew->is_halted && count_all_out(crew) > 1)
        pthread_cond_wait(&crew->changed, &crew->lock);
    const bool is_drained = !crew->is_halted;
    pthread_mutex_unlock(&crew->lock);
    return is_drained;
}

void mr_crew_halt(MrCrew *crew) {
    pthread_mutex_lock(&crew->lock);
    crew->is_halted = true;
    pthread_mutex_unlock(&crew->lock);
    pthread_cond_signal(&crew->changed);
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

void mr_crew_begin(MrCrew *crew, const MrBatch *batch) {
    pthread_mutex_lock(&crew->lock);
    count_launches(batch->worker, 1);
    pthread_mutex_unlock(&crew->lock);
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

void mr_crew_end(MrCrew *crew, const MrBatch *batch, int32_t region) {
    pthread_mutex_lock(&crew->lock);
    count_launches(batch->worker, -1);
    if (region == crew->last_region) {
        note_batch(&batch->worker->pace, batch->last - batch->first);
        batch->worker->pace.backlog -= batch->granted;
    }
    pthread_mutex_unlock(&crew->lock);
    pthread_cond_signal(&crew->changed);
}

void mr_crew_explain(const MrCrew *crew) {
    const MrWorker *fastest = find_fastest(crew);
    MR_EACH_WORKER (crew, worker) {
        if (!is_faster(worker, NULL) || worker->has_failed || crew->program->part_count ||
            mr_crew_count_active(crew) < 2)
            continue;
        if (worker == fastest)
            mr_worker_explain(worker, "it was measured to be the fastest");
        else
            mr_worker_explain(worker, "it was measured at %.0f%% of the fastest one's speed%s",
                              100 * pace_of(fastest) / pace_of(worker),
                              helps(crew, worker, fastest) ? ""
                              : lacks_cores(crew, worker)
                                  ? ", and would take a faster one's cores"
                                  : ", and that one keeps up with the rest of the run");
    }
}
