#include "runtime/workers/dispatch.h"

enum {
    BATCHES_IN_PLACE = 4,
    BATCHES_WITH_COPIES = 5, /* reading, uploading, computing, downloading and writing hold one */
    FIRST_SHARE = 16,        /* a GPU's first batches are one part in so many of the longest */
    LONGEST_STRETCH = 3, /* of a batch, beyond the common duration, if shorter ones do not pay */
    RETRIALS = 2,
    FIRST_REST = 20, /* batches after which one that gets nothing is measured again; it doubles */
    HOPELESS = 20,   /* times slower than the fastest, whose batches then take no notice of it */
};

static const double memory = 0.8; /* the weight that earlier batches keep */

/* Seconds. */
static const double longest_batch = MR_LONGEST_BATCH_NANOSECONDS * 1e-9;
static const double long_trial = 0.2;  /* in which a cold start counts for little */
static const double risky_batch = 0.5; /* a GPU's watchdog allows only a few times this */
static const double shortest_rest = 0.05;
static const double shortest_remote_batch =
    0.004; /* on another rank, for the exchange to be negligible */

#define FOR_EACH_CANDIDATE(dispatcher, worker)                                                     \
    for (MrCandidate **slot = (dispatcher)->candidates, *worker; ((worker) = *slot); slot++)

static bool is_measured(const MrCandidate *worker) {
    return worker->pace.iterations > 0;
}

/* Seconds for an iteration's launches. */
static double launch_pace(const MrCandidate *worker) {
    return fmax(1e-15, worker->pace.seconds / worker->pace.iterations);
}

/* A worker is no faster than it is fed, and a GPU needs a copy of the input that a CPU maps. */
static double pace_of(const MrCandidate *worker) {
    return fmax(launch_pace(worker),
                worker->pace.reading_seconds / fmax(1, worker->pace.iterations_read));
}

/* A GPU's batches are short until its pace must have been measured, since a watchdog would take a
 * long launch for a hang. After that the pace counts only if it is far slower than predicted, so
 * that runs are cut alike each time. A batch that leaves units idle would be no shorter. */
static int64_t own_size(const MrDispatcher *dispatcher, const MrCandidate *worker) {
    const double usual = (double)worker->usual;
    if (dispatcher->has_fixed_batch || !worker->has_watchdog)
        return worker->usual;
    const double affordable = worker->batches_given < MR_MOST_BATCHES ? usual / FIRST_SHARE
                              : usual * launch_pace(worker) > risky_batch
                                  ? longest_batch / launch_pace(worker)
                                  : usual;
    return (int64_t)fmin(usual, fmax(affordable, (double)worker->filling));
}

static double batch_seconds(const MrDispatcher *dispatcher, const MrCandidate *worker) {
    return (double)own_size(dispatcher, worker) * pace_of(worker);
}

/* The seconds of the shortest batch that pays for its launches. */
static double least_seconds(const MrCandidate *worker) {
    return fmax((double)mr_max(worker->filling, worker->amortising) * pace_of(worker),
                worker->is_remote ? shortest_remote_batch : 0);
}

static int64_t size_for(const MrDispatcher *dispatcher, const MrCandidate *worker,
                        double duration) {
    if (dispatcher->has_fixed_batch)
        return worker->usual;
    const double seconds = fmax(duration, fmin(least_seconds(worker), LONGEST_STRETCH * duration));
    const double fillings = fmax(1, round(fmin(seconds / pace_of(worker), (double)worker->longest) /
                                          (double)worker->filling));
    return mr_min(worker->longest, (int64_t)fillings * worker->filling);
}

static bool is_faster(const MrCandidate *worker, const MrCandidate *other) {
    return worker->is_active && is_measured(worker) && (!other || pace_of(worker) < pace_of(other));
}

static MrCandidate *find_fastest(const MrDispatcher *dispatcher) {
    MrCandidate *fastest = NULL;
    FOR_EACH_CANDIDATE (dispatcher, worker)
        fastest = is_faster(worker, fastest) ? worker : fastest;
    return fastest;
}

static double choose_duration(const MrDispatcher *dispatcher, const MrCandidate *fastest) {
    double duration = batch_seconds(dispatcher, fastest);
    FOR_EACH_CANDIDATE (dispatcher, worker)
        if (is_faster(worker, NULL) && pace_of(worker) < HOPELESS * pace_of(fastest) &&
            (worker != fastest || worker->is_remote))
            duration = fmax(duration, fmin(least_seconds(worker), longest_batch));
    return fmin(duration, (double)fastest->longest * pace_of(fastest));
}

/* A measurement may have been disturbed, and a device's load may change. */
static void arrange_retrial(MrDispatcher *dispatcher, double now) {
    const MrCandidate *fastest = find_fastest(dispatcher);
    FOR_EACH_CANDIDATE (dispatcher, worker) {
        MrPace *pace = &worker->pace;
        if (now < dispatcher->retrial_at || !is_faster(worker, NULL) || worker->batches_out ||
            pace->trials)
            continue;
        const double rest = fmax(shortest_rest, FIRST_REST * batch_seconds(dispatcher, worker));
        if (now - pace->finished_at <
            ldexp(rest, pace->retrials) * pace_of(worker) / pace_of(fastest))
            continue;
        pace->trials = RETRIALS;
        pace->retrials++;
        dispatcher->retrial_at = now + rest;
    }
}

/* More batches let a worker run on while another worker holds up the output, but take more of the
 * cache. */
int32_t mr_most_batches(const MrCandidate *worker, bool has_partner) {
    return has_partner && !worker->is_remote ? MR_MOST_BATCHES
           : worker->copies                  ? BATCHES_WITH_COPIES
           : worker->threads                 ? (int32_t)mr_min(worker->threads, BATCHES_IN_PLACE)
                                             : BATCHES_IN_PLACE;
}

static bool has_room(const MrCandidate *worker, bool has_partner) {
    return worker->batches_out < mr_most_batches(worker, has_partner);
}

static MrCandidate *choose_among_several(MrDispatcher *dispatcher, double now, int64_t most,
                                         int64_t *size) {
    arrange_retrial(dispatcher, now);
    FOR_EACH_CANDIDATE (dispatcher, worker) {
        if (!worker->is_active || !worker->pace.trials)
            continue;
        *size = own_size(dispatcher, worker);
        if (!worker->batches_out)
            return worker;
    }
    const MrCandidate *fastest = find_fastest(dispatcher);
    if (!fastest)
        return NULL;
    const double duration = choose_duration(dispatcher, fastest);
    int partners = 0;
    FOR_EACH_CANDIDATE (dispatcher, worker)
        partners += is_faster(worker, NULL);
    MrCandidate *chosen = NULL;
    double earliest =
        (double)(fastest->pace.backlog + mr_min(most, size_for(dispatcher, fastest, duration))) *
        pace_of(fastest);
    FOR_EACH_CANDIDATE (dispatcher, worker) {
        if (!is_faster(worker, NULL) || !has_room(worker, partners > 1))
            continue;
        const int64_t length = mr_min(most, size_for(dispatcher, worker, duration));
        const double end = (double)(worker->pace.backlog + length) * pace_of(worker);
        if (end > earliest || (worker != fastest && !fastest->pace.backlog))
            continue;
        chosen = worker;
        earliest = end;
        *size = length;
    }
    return chosen;
}

int mr_count_active(const MrDispatcher *dispatcher) {
    int count = 0;
    FOR_EACH_CANDIDATE (dispatcher, worker)
        count += worker->is_active;
    return count;
}

static MrCandidate *choose_alone(const MrDispatcher *dispatcher, int64_t *size) {
    FOR_EACH_CANDIDATE (dispatcher, worker) {
        if (!worker->is_active || !has_room(worker, false))
            continue;
        *size = worker->is_remote && is_measured(worker)
                    ? size_for(dispatcher, worker, choose_duration(dispatcher, worker))
                    : own_size(dispatcher, worker);
        return worker;
    }
    return NULL;
}

MrCandidate *mr_dispatch(MrDispatcher *dispatcher, double now, int64_t most, int64_t *iterations) {
    MrCandidate *worker = mr_count_active(dispatcher) > 1
                              ? choose_among_several(dispatcher, now, most, iterations)
                              : choose_alone(dispatcher, iterations);
    if (!worker)
        return NULL;
    *iterations = mr_min(*iterations, most);
    worker->pace.backlog += *iterations;
    worker->batches_out++;
    worker->batches_given++;
    return worker;
}

/* Launches that overlap count once. */
double mr_pace_note_launch(MrPace *pace, double now, int32_t change) {
    const double busy = pace->launches ? now - pace->changed_at : 0;
    pace->pending += busy;
    pace->changed_at = now;
    pace->launches += change;
    return busy;
}

void mr_pace_note_reading(MrPace *pace, double seconds, int64_t iterations) {
    const double kept = pace->trials ? 0 : memory;
    pace->reading_seconds = kept * pace->reading_seconds + seconds;
    pace->iterations_read = kept * pace->iterations_read + (double)iterations;
}

/* A trial replaces what was known, since that was cold or stale. */
void mr_pace_note_batch(MrPace *pace, int64_t iterations) {
    const double kept = pace->trials ? 0 : memory;
    pace->seconds = kept * pace->seconds + pace->pending;
    pace->iterations = kept * pace->iterations + (double)mr_max(1, iterations);
    pace->trials = pace->trials && pace->pending < long_trial ? pace->trials - 1 : 0;
    pace->pending = 0;
    pace->finished_at = pace->changed_at;
}

void mr_dispatch_explain(const MrDispatcher *dispatcher, const MrCandidate *worker, char *text,
                         size_t size) {
    const MrCandidate *fastest = find_fastest(dispatcher);
    if (!is_faster(worker, NULL) || mr_count_active(dispatcher) < 2)
        return;
    if (worker == fastest)
        snprintf(text, size, "it was measured to be the fastest");
    else
        snprintf(text, size, "it was measured at %.0f%% of the fastest one's speed",
                 100 * pace_of(fastest) / pace_of(worker));
}
