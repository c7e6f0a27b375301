/* One run of a program, from its options to its statistics. */
#ifndef RUNTIME_RUN_RUN_H
#define RUNTIME_RUN_RUN_H

#include "runtime/measure/energy.h"
#include "runtime/region/region.h"
#include "runtime/schedule/batch_reader.h"

typedef struct MrControl MrControl;

typedef struct {
    const MrProgram *program;
    const MrOptions *options;
    MrFiles files;
    MrWorkerPool pool;
    MrStage *stages; /* by region */
    MrServices services;
    int64_t *fired; /* by node, as far as the output has been written */
    double created_at, startup_seconds, steady_seconds;
    double host_seconds; /* spent outside the stages */
    double read_seconds, write_seconds;
    MrMeter *meter; /* under --stats */
    double joules;  /* NAN if no counter gave any */
    MrTimeline *timeline;
    MrShare *shares; /* the host's first */
    int32_t share_count;
    int32_t rank_count; /* 0 without MPI */
    bool abandons_loader, is_under_way;
    MrControl *control;
    double progress_due; /* by mr_seconds; 0 for never */
    bool shows_progress;
} MrRun;

/* run.c, in the order of a run */

typedef int MrRunFunction(const MrProgram *program, const MrOptions *options);
/* Calls it on a thread where filters can run, and gives its exit status. */
int mr_run_on_thread(const MrProgram *program, const MrOptions *options, MrRunFunction *function);
/* For this thread, and those that it starts. */
void mr_set_float_mode(const MrProgram *program);
void mr_run_create(MrRun *run, const MrProgram *program, const MrOptions *options);
bool mr_run_open_outputs(MrRun *run);
void mr_run_begin(MrRun *run);
/* Returns whether it ended well. */
bool mr_run_whole(MrRun *run);
void mr_run_end(MrRun *run);
/* Gives the exit status, which closing a file may change, or else exits with it. */
int mr_run_destroy(MrRun *run, int status);

/* pipeline.c: moves batches through the stages until the range or the input ends. Only a wholly
 * parallel program can begin past 0. */
bool mr_run_pipeline(MrRun *run, MrRange iterations);

/* demand.c: a whole run of a program with dynamic rates or messages. */
bool mr_run_on_demand(MrRun *run);

/* output.c: writes a batch's items and prints. */
bool mr_write_batch(const MrRun *run, MrBatch *batch);

/* usage.c: notes work of the host that began then and has just ended. */
void mr_note_reading(MrRun *run, double start);
void mr_note_writing(MrRun *run, double start);
void mr_note_region(MrRun *run, MrStage *stage, const MrBatch *batch, double start);

typedef struct {
    const MrBlame *blames; /* NULL if the plan has none */
    int32_t count;
    double seconds;
} MrSlowest;

/* usage.c: the partition that was measured to take longest. */
MrSlowest mr_find_slowest(const MrRun *run);

/* shares.c */

int64_t mr_count_iterations(const MrRun *run);
/* Sets the run's shares, given the iterations that this process saw to. */
void mr_list_shares(MrRun *run, int64_t iterations);
/* Of this process's own: the one that did most. Its plan describes the run. */
const MrWorker *mr_main_worker(const MrRun *run);
void mr_print_shares(const MrRun *run, FILE *stream, bool as_json);

/* calls.c. Each fails after a message. Unless it `delivers`, it only checks. No batch may be under
 * way. */

bool mr_call(MrRun *run, const char *text, bool delivers);
/* Those of --send. */
bool mr_send_calls(MrRun *run, bool delivers);

/* control.c. Without --control, there are no calls. */

bool mr_control_open(MrRun *run);
bool mr_control_has_calls(MrControl *control);
void mr_control_deliver(MrRun *run);
void mr_control_close(MrControl *control);

/* interrupt.c: NULL once they no longer matter. */
void mr_catch_interrupts(MrFiles *files);
void mr_die_by(int number);

/* progress.c */

void mr_start_progress(MrRun *run);
void mr_show_progress(MrRun *run, double now);
void mr_hide_progress(MrRun *run);

/* stats.c: needs the shares. */
bool mr_report_stats(const MrRun *run);

/* mapping.c: marks the inputs that may be mapped into batches rather than read. */
void mr_map_inputs(MrRun *run);

#endif
