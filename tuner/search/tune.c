/* Hill climbing: a candidate that beats the best so far takes its place, and the search goes on
 * from there. At the end, the best must beat the default once more. */
#include "tuner/search/tune.h"

#include "runtime/base/support.h"
#include "tuner/search/contest.h"

#include <inttypes.h>

typedef struct {
    Contest contest;
    double start;
    Candidate *standard, *best;
    GHashTable *tried; /* forms and changes */
    int count;
    bool is_stored; /* nothing has failed to be */
} Search;

static void report(const Search *search, const Candidate *candidate, const char *outcome) {
    mr_note("[%3.0f of %.0f s] %s: %s", mr_seconds() - search->start, search->contest.job->seconds,
            tuner_describe(search->contest.arena, &candidate->tuning), outcome);
}

static void save(Search *search) {
    const Contest *contest = &search->contest;
    search->is_stored &= store_save_tuning(contest->arena, &contest->job->key,
                                           contest->subject->device, &search->best->tuning);
}

/* Returns whether it is the new best. */
static bool challenge(Search *search, Candidate *candidate) {
    Contest *contest = &search->contest;
    g_hash_table_add(search->tried, (gpointer)candidate->form);
    g_hash_table_add(search->tried, (gpointer)candidate->change);
    Verdict verdict = {.problem = contest_admit(contest, candidate)};
    if (!verdict.problem)
        verdict = contest_duel(contest, candidate, search->best);
    if (verdict.problem && contest_is_over(contest))
        return false;
    search->count++;
    report(search, candidate,
           verdict.problem ? arena_format(contest->arena, "dropped, because %s", verdict.problem)
                           : arena_format(contest->arena, "%.2fx%s", verdict.gain,
                                          verdict.has_won ? ", the best so far" : ""));
    if (!verdict.has_won)
        return false;
    candidate->tuning.gain = search->best->tuning.gain * verdict.gain;
    search->best = candidate;
    save(search);
    return true;
}

static void climb(Search *search) {
    Contest *contest = &search->contest;
    const double end = search->start + contest->job->seconds;
    for (bool has_moved = true; has_moved && search->is_stored;) {
        contest->deadline =
            end - (search->best != search->standard) * contest_confirming_seconds(contest);
        const double now = mr_seconds();
        const GPtrArray *candidates = candidates_around(
            contest->arena, contest->subject, search->best, search->tried,
            g_str_equal(contest->job->device, "auto"), now + (contest->deadline - now) / 4);
        has_moved = false;
        for (guint i = 0; i < candidates->len && !has_moved && !contest_is_over(contest); i++)
            has_moved = challenge(search, candidates->pdata[i]);
    }
}

/* An earlier result holds the title until it is beaten, so that a short search loses nothing. */
static void resume(Search *search, Tuning stored) {
    Contest *contest = &search->contest;
    Candidate *candidate = candidates_create(contest->arena, contest->subject, stored);
    if (!g_hash_table_add(search->tried, (gpointer)candidate->form))
        return;
    const char *problem = contest_admit(contest, candidate);
    if (child_is_interrupted())
        return;
    report(search, candidate,
           problem ? arena_format(contest->arena, "dropped, because %s", problem)
                   : "stored earlier");
    candidate->batch = knobs_get(&stored.knobs, KNOB_BATCH, (int32_t)search->standard->batch);
    search->best = problem ? search->best : candidate;
}

static void confirm(Search *search) {
    Contest *contest = &search->contest;
    contest->deadline = INFINITY;
    const Verdict verdict = contest_confirm(contest, search->best, search->standard);
    if (child_is_interrupted())
        return;
    report(search, search->best,
           verdict.problem
               ? arena_format(contest->arena, "dropped, because %s", verdict.problem)
               : arena_format(contest->arena, "%.2fx the default in fresh rounds%s", verdict.gain,
                              verdict.has_won ? "" : ", which is too little"));
    search->best->tuning.gain = verdict.gain;
    search->best = verdict.has_won ? search->best : search->standard;
}

bool tuner_tune(Arena *arena, const Subject *subject, const TuningJob *job) {
    Search search = {
        {arena,
         subject,
         job,
         {arena, subject->build->graph, .folder = job->folder, .input_format = job->input_format},
         .deadline = INFINITY},
        mr_seconds(),
        .tried = arena_map(arena, g_str_hash, g_str_equal),
        .is_stored = true};
    Contest *contest = &search.contest;
    if (!workload_take_inputs(&contest->workload, subject->build, job->inputs))
        return false;
    mr_note("tuning for %s; Ctrl-C keeps the best so far", subject->device->model.name);
    search.standard = search.best = candidates_create(arena, subject, (Tuning){.gain = 1});
    g_hash_table_add(search.tried, (gpointer)search.standard->form);
    if (!contest_open(contest, search.standard))
        return child_is_interrupted();
    report(&search, search.standard,
           arena_format(arena, "timed over %" PRId64 " iterations", contest->workload.iterations));
    Tuning stored;
    if (store_load_tuning(arena, &job->key, subject->device, &stored))
        resume(&search, stored);
    climb(&search);
    if (search.best != search.standard && !child_is_interrupted())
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
