/* Hill climbing: a candidate that beats the best so far takes its place, and the search goes on
 * from there. When none does, it goes on from the closest losers, and so tries two changes at once.
 * At the end, the best must beat the default once more. */
#include "tuner/search/tune.h"

#include "runtime/base/support.h"
#include "tuner/search/testbed.h"

#include <inttypes.h>

typedef struct {
    Testbed testbed;
    double start;
    Candidate *baseline, *best;
    GHashTable *tried; /* signatures and changes */
    GPtrArray *losers; /* Candidate: those that were timed, and have not been searched around */
    int count;
    bool is_stored; /* every save has succeeded */
} Search;

static void report(const Search *search, const Candidate *candidate, const char *outcome) {
    mr_note("[%3.0f of %.0f s] %s: %s", mr_seconds() - search->start, search->testbed.job->seconds,
            tuner_describe(search->testbed.arena, &candidate->tuning), outcome);
}

static void save(Search *search) {
    const Testbed *testbed = &search->testbed;
    search->is_stored &= store_save_tuning(testbed->arena, &testbed->job->key,
                                           testbed->subject->device, &search->best->tuning);
}

/* Returns whether it is the new best. */
static bool try_candidate(Search *search, Candidate *candidate) {
    Testbed *testbed = &search->testbed;
    g_hash_table_add(search->tried, (gpointer)candidate->signature);
    g_hash_table_add(search->tried, (gpointer)candidate->change);
    Comparison comparison = {.problem = testbed_prepare(testbed, candidate)};
    if (!comparison.problem)
        comparison = testbed_compare(testbed, candidate, search->best);
    if (comparison.problem && testbed_must_stop(testbed))
        return false;
    search->count++;
    report(search, candidate,
           comparison.problem
               ? arena_format(testbed->arena, "dropped, because %s", comparison.problem)
               : arena_format(testbed->arena, "%.2fx%s", comparison.gain,
                              comparison.is_better ? ", the best so far" : ""));
    candidate->tuning.gain = search->best->tuning.gain * comparison.gain;
    if (!comparison.is_better) {
        g_ptr_array_add(search->losers, candidate);
        return false;
    }
    search->best = candidate;
    save(search);
    return true;
}

/* NULL if none is close to the best. */
static const Candidate *take_closest_loser(const Search *search) {
    static const double close_share = 0.9;
    Candidate *closest = NULL;
    FOR_EACH (Candidate, loser, search->losers)
        if (loser->tuning.gain >= close_share * search->best->tuning.gain &&
            (!closest || loser->tuning.gain > closest->tuning.gain))
            closest = loser;
    g_ptr_array_remove(search->losers, closest);
    return closest;
}

static void climb(Search *search) {
    Testbed *testbed = &search->testbed;
    const double end = search->start + testbed->job->seconds;
    for (const Candidate *centre = search->best; centre && search->is_stored;) {
        testbed->deadline =
            end - (search->best != search->baseline) * testbed_confirming_seconds(testbed);
        if (testbed_must_stop(testbed))
            return;
        const double now = mr_seconds();
        const GPtrArray *candidates = candidates_around(
            testbed->arena, testbed->subject, centre, search->tried,
            g_str_equal(testbed->job->device, "auto"), now + (testbed->deadline - now) / 4);
        bool has_moved = false;
        for (guint i = 0; i < candidates->len && !has_moved && !testbed_must_stop(testbed); i++)
            has_moved = try_candidate(search, candidates->pdata[i]);
        centre = has_moved ? search->best : take_closest_loser(search);
    }
}

/* The search starts from a stored tuning, so that a short search loses nothing. */
static void resume(Search *search, Tuning stored) {
    Testbed *testbed = &search->testbed;
    Candidate *candidate = candidates_create(testbed->arena, testbed->subject, stored);
    if (!g_hash_table_add(search->tried, (gpointer)candidate->signature))
        return;
    const char *problem = testbed_prepare(testbed, candidate);
    if (child_is_interrupted())
        return;
    report(search, candidate,
           problem ? arena_format(testbed->arena, "dropped, because %s", problem)
                   : "stored earlier");
    candidate->batch = knobs_get(&stored.knobs, KNOB_BATCH, (int32_t)search->baseline->batch);
    search->best = problem ? search->best : candidate;
}

static void confirm(Search *search) {
    Testbed *testbed = &search->testbed;
    testbed->deadline = INFINITY;
    const Comparison comparison = testbed_confirm(testbed, search->best, search->baseline);
    if (child_is_interrupted())
        return;
    report(search, search->best,
           comparison.problem
               ? arena_format(testbed->arena, "dropped, because %s", comparison.problem)
               : arena_format(testbed->arena, "%.2fx the default in fresh rounds%s",
                              comparison.gain,
                              comparison.is_better ? "" : ", which is too little"));
    search->best->tuning.gain = comparison.gain;
    search->best = comparison.is_better ? search->best : search->baseline;
}

bool tuner_tune(Arena *arena, const Subject *subject, const TuningJob *job) {
    Search search = {
        {arena,
         subject,
         job,
         {arena, subject->build->graph, .folder = job->folder, .input_format = job->input_format,
          .columns = job->columns, .decimal_mark = job->decimal_mark},
         .deadline = INFINITY},
        mr_seconds(),
        .tried = arena_map(arena, g_str_hash, g_str_equal),
        .losers = arena_list(arena),
        .is_stored = true};
    Testbed *testbed = &search.testbed;
    if (!workload_take_inputs(&testbed->workload, subject->build, job->inputs))
        return false;
    mr_note("tuning for %s; Ctrl-C keeps the best so far", subject->device->model.name);
    search.baseline = search.best = candidates_create(arena, subject, (Tuning){.gain = 1});
    g_hash_table_add(search.tried, (gpointer)search.baseline->signature);
    if (!testbed_open(testbed, search.baseline))
        return child_is_interrupted();
    report(&search, search.baseline,
           arena_format(arena, "timed over %" PRId64 " iterations", testbed->workload.iterations));
    Tuning stored;
    if (store_load_tuning(arena, &job->key, subject->device, &stored))
        resume(&search, stored);
    climb(&search);
    if (search.best != search.baseline && !child_is_interrupted())
        confirm(&search);
    if (!child_is_interrupted())
        save(&search);
    mr_note("%s after %d candidate%s; the best is %s",
            child_is_interrupted() ? "interrupted" : "finished", search.count,
            search.count == 1 ? "" : "s", tuner_describe(arena, &search.best->tuning));
    if (search.count == 0 && !child_is_interrupted())
        mr_warning("there was no time to try a candidate; give --tune more seconds");
    return search.is_stored;
}
