/* --stats. A share is what one worker did. */
#ifndef RUNTIME_REPORT_STATS_H
#define RUNTIME_REPORT_STATS_H

#include "runtime/report/timing.h"

int64_t mr_count_iterations(const MrRun *run);
/* Sets the run's shares, given the iterations that this process ran. */
void mr_list_shares(MrRun *run, int64_t iterations);
/* The worker of this process that did most. Its plan describes the run. */
const MrWorker *mr_main_worker(const MrRun *run);
void mr_print_shares(const MrRun *run, FILE *stream, bool as_json);
/* The shares must have been listed. */
bool mr_report_stats(const MrRun *run);

#endif
