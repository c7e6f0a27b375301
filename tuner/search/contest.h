/* Building, checking and timing candidates. */
#ifndef TUNER_SEARCH_CONTEST_H
#define TUNER_SEARCH_CONTEST_H

#include "tuner/search/candidates.h"
#include "tuner/search/workload.h"

typedef struct {
    Arena *arena;
    const Subject *subject;
    const TuningJob *job;
    Workload workload;
    int64_t checked_iterations;
    double deadline;
    double build_seconds, run_seconds; /* of the default */
    bool measures_joules;
    int executables;
} Contest;

/* Builds the default, sizes the workload by its pace, and keeps the outputs that candidates must
 * give. Returns false after a message or an interruption. */
bool contest_open(Contest *contest, Candidate *standard);

/* Builds a candidate, which also warms it up, and checks its output. Returns why it is dropped, or
 * NULL. */
const char *contest_admit(Contest *contest, Candidate *candidate);

typedef struct {
    double gain; /* the median, over the holder */
    bool has_won;
    const char *problem; /* with the challenger */
} Verdict;

/* The two take turns, so that both meet the same disturbances. A challenger must win nearly every
 * round, by a margin. */
Verdict contest_duel(const Contest *contest, Candidate *challenger, const Candidate *holder);
/* With rounds that had no part in choosing it, and all of them. */
Verdict contest_confirm(const Contest *contest, Candidate *challenger, const Candidate *holder);
double contest_confirming_seconds(const Contest *contest);

bool contest_is_over(const Contest *contest);

#endif
