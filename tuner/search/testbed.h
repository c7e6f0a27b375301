/* The testbed builds candidates, checks their output and times them. The baseline is the plan
 * without any tuning. In a round, a candidate and the reference that it is compared with each run
 * once, and the gain is the reference's cost divided by the candidate's. */
#ifndef TUNER_SEARCH_TESTBED_H
#define TUNER_SEARCH_TESTBED_H

#include "tuner/search/candidates.h"
#include "tuner/search/workload.h"

typedef struct {
    Arena *arena;
    const Subject *subject;
    const TuningJob *job;
    Workload workload;
    Reference reference;
    int64_t checked_iterations, checked_batch; /* of the runs that it judges */
    int64_t usual_batch;                       /* of the baseline */
    double deadline;
    double build_seconds, run_seconds; /* of the baseline */
    bool measures_joules;
    int executables;
} Testbed;

/* Builds the baseline, sizes the workload by its speed, and runs the interpreter, whose outputs
 * candidates must give. Returns false after a message or an interruption. */
bool testbed_open(Testbed *testbed, Candidate *baseline);

/* Builds a candidate, which also warms it up, and checks its output. Returns why it is dropped, or
 * NULL. */
const char *testbed_prepare(Testbed *testbed, Candidate *candidate);

typedef struct {
    double gain; /* the median, over the reference */
    bool is_better;
    const char *problem; /* with the candidate */
} Comparison;

/* The two take turns, so that both meet the same disturbances. To count as better, a candidate must
 * gain in nearly every round, and by a margin. */
Comparison testbed_compare(const Testbed *testbed, Candidate *candidate,
                           const Candidate *reference);
/* Likewise, but on the whole workload. Fresh rounds show whether it was chosen by luck. */
Comparison testbed_confirm(const Testbed *testbed, Candidate *candidate,
                           const Candidate *reference);
double testbed_confirming_seconds(const Testbed *testbed);

bool testbed_must_stop(const Testbed *testbed);

#endif
