#include "runtime/run/run.h"

#include "runtime/base/support.h"
#include "runtime/control/calls.h"
#include "runtime/demand/demand.h"
#include "runtime/io/outputs.h"
#include "runtime/report/stats.h"
#include "runtime/report/timing.h"
#include "runtime/schedule/pipeline.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void mr_run_create(MrRun *run, const MrProgram *program, const MrOptions *options) {
    *run = (MrRun){program,
                   options,
                   .stages = MR_NEW(MrStage, program->region_count),
                   .services = program->services,
                   .fired = MR_NEW(int64_t, program->node_count),
                   .created_at = mr_seconds(),
                   .joules = NAN};
    for (int32_t region = 0; region < program->region_count; region++)
        mr_stage_create(&run->stages[region], program, region, &run->services);
    mr_pool_create(&run->pool, program, options, &run->files);
}

bool mr_run_open_outputs(MrRun *run) {

    if (!mr_files_open_outputs(&run->files) || !mr_output_commit(run->files.trace))
        return false;
    mr_control_shorten_pipes(run);
    return mr_file_print(run->files.prints, run->program->preamble, run->program->preamble_size);
}

/* Where another rank's card sits is not known. */
static void start_meter(MrRun *run) {
    MrCards cards = {0};
    MR_EACH_WORKER (&run->pool, worker)
        if (worker->share.kind == MR_DEVICE_GPU && worker->launchers &&
            cards.count < MR_MOST_COUNTERS)
            cards.bus_addresses[cards.count++] =
                worker->device ? worker->device->info.bus_address : "";
    mr_meter_start(run->meter = mr_meter_create(&cards));
}

void mr_run_begin(MrRun *run) {
    if (run->files.trace->descriptor >= 0 || (run->files.trace->path && run->files.trace->medium))
        run->timeline = mr_timeline_open(run->files.trace, run->program->region_count);
    mr_pool_trace(&run->pool, run->timeline);
    if (run->options->wants_stats)
        start_meter(run);
    run->startup_seconds = mr_seconds() - run->created_at;
}

/* A run on demand sizes its steps by the workers' batches. */
static void shorten_batches(MrRun *run) {
    MR_EACH_WORKER (&run->pool, worker)
        for (int32_t part = 0; worker->batch_sizes && part < run->program->part_count; part++)
            worker->batch_sizes[part] =
                mr_min(worker->batch_sizes[part], mr_control_longest_batch(run, part));
}

MrRunStatus mr_run_proceed(MrRun *run) {
    if (!run->is_under_way)
        shorten_batches(run);
    run->is_under_way = true;
    const MrRunStatus status = run->program->part_count
                                   ? mr_run_on_demand(run)
                                   : mr_run_pipeline(run, (MrRange){0, run->options->iterations});
    if (status == MR_RUN_ENDED && !run->files.is_stopping &&
        mr_count_iterations(run) < run->options->iterations)
        mr_warn_of_unequal_inputs(&run->files, run->fired);
    return status;
}

void mr_run_stop(MrRun *run) {
    if (run->demand)
        mr_close_front(run->demand);
    mr_close_pipeline(run);
    MR_EACH_WORKER (&run->pool, worker)
        mr_worker_finish(worker, run->program);
}

void mr_run_rewind(MrRun *run) {
    const MrProgram *program = run->program;
    memset(run->fired, 0, sizeof *run->fired * program->node_count);
    if (run->demand)
        mr_demand_rewind(run->demand);
    mr_close_pipeline(run);
    mr_pool_rewind(&run->pool);
    for (int32_t region = 0; region < program->region_count; region++)
        mr_stage_rewind(&run->stages[region]);
    for (MrFile *file = run->files.list; file < run->files.prints; file++)
        if (file->portion)
            mr_file_rewind_portion(file);
    run->services.random = program->services.random;
    run->is_under_way = false;
    run->files.is_stopping = false;
    run->files.has_failed = false;
}

void mr_run_end(MrRun *run) {
    mr_hide_progress(run);
    run->steady_seconds = mr_seconds() - run->created_at - run->startup_seconds;
    if (run->meter)
        run->joules = mr_meter_stop(run->meter);
    mr_pool_explain(&run->pool);
}

int mr_run_destroy(MrRun *run, int status) {
    if (run->demand)
        mr_demand_destroy(run->demand);
    mr_close_pipeline(run);
    run->files.is_complete = status == EXIT_SUCCESS;
    if (!mr_timeline_close(run->timeline))
        status = MR_EXIT_FAULT;
    if (!mr_files_close(&run->files))
        status = MR_EXIT_FAULT;
    mr_control_close(run->control);
    if (run->files.fatal_signal)
        mr_die_by(run->files.fatal_signal);
    mr_meter_destroy(run->meter);
    mr_pool_destroy(&run->pool);
    for (int32_t region = 0; region < run->program->region_count; region++)
        mr_stage_destroy(&run->stages[region]);
    free(run->stages);
    free(run->fired);
    free(run->shares);
    return status;
}

/* Arithmetic on denormals can take a hundred times as long. */
void mr_set_float_mode(const MrProgram *program) {
    if (!program->flushes_denormals)
        return;
#if defined(__x86_64__)
    enum { FLUSH_TO_ZERO = 1 << 15, DENORMALS_ARE_ZERO = 1 << 6 };
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | FLUSH_TO_ZERO | DENORMALS_ARE_ZERO);
#elif defined(__aarch64__)
    enum { FLUSH_TO_ZERO = 1 << 24 };
    uint64_t control = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    __asm__ volatile("msr fpcr, %0" : : "r"(control | FLUSH_TO_ZERO));
#endif
}

typedef struct {
    const MrProgram *program;
    const MrOptions *options;
    MrRunFunction *function;
    int status;
} Request;

static void *run_request(void *argument) {
    Request *request = argument;
    mr_set_float_mode(request->program);
    request->status = request->function(request->program, request->options);
    return NULL;
}

int mr_run_on_thread(const MrProgram *program, const MrOptions *options, MrRunFunction *function) {
    /* A file that outgrows its limit should get a message, like any full disk. To ignore the signal
     * is not enough, since the LLVM in an OpenCL driver sets a handler of its own. */
    sigset_t too_large;
    sigemptyset(&too_large);
    sigaddset(&too_large, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &too_large, NULL);
    /* When a pipe closes, the other outputs are still to be finished. */
    signal(SIGPIPE, SIG_IGN);
    Request request = {program, options, .function = function};
    /* Filters need more stack than a main thread has. */
    pthread_join(mr_start_thread(run_request, &request), NULL);
    return request.status;
}
