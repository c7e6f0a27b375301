/* A run in one process. */
#include "runtime/base/support.h"
#include "runtime/control/calls.h"
#include "runtime/io/layout.h"
#include "runtime/multichannel/multichannel.h"
#include "runtime/report/stats.h"
#include "runtime/run/run.h"
#include "runtime/workers/batch_size.h"
#include "runtime/workers/select_devices.h"

#include <stdlib.h>

static int start_and_run(MrRun *run) {
    MrWorkerPool *pool = &run->pool;
    if (!mr_files_name(&run->files, run->program, run->options) || !mr_send_calls(run, false))
        return MR_EXIT_USAGE;
    if (!mr_files_open_inputs(&run->files) || !mr_files_check_inputs(&run->files))
        return MR_EXIT_FAULT;
    if (!mr_files_lay_out(&run->files, true) || !mr_control_check(run))
        return MR_EXIT_USAGE;
    if (run->files.run_count)
        return mr_control_open(run) && mr_run_open_outputs(run) ? mr_run_channels(run)
                                                                : MR_EXIT_FAULT;
    mr_map_inputs(&run->files);
    if (!mr_open_devices(pool, NULL))
        return MR_EXIT_FAULT;
    if (!mr_check_batch(pool))
        return MR_EXIT_USAGE;
    if (!mr_control_open(run) || !mr_run_open_outputs(run) || !mr_send_calls(run, true))
        return MR_EXIT_FAULT;
    mr_catch_interrupts(&run->files);
    mr_run_begin(run);
    mr_start_progress(run);
    bool ok = mr_run_proceed(run) == MR_RUN_ENDED;
    mr_catch_interrupts(NULL);
    mr_run_end(run);
    if (run->options->wants_stats) {
        mr_list_shares(run, mr_count_iterations(run));
        ok &= mr_report_stats(run);
    }
    return ok ? EXIT_SUCCESS : MR_EXIT_FAULT;
}

static int run_alone(const MrProgram *program, const MrOptions *options) {
    MrRun run;
    mr_run_create(&run, program, options);
    return mr_run_destroy(&run, start_and_run(&run));
}

int mr_main(const MrProgram *program, int argc, char **argv) {
    MrOptions options;
    int status = mr_options_parse(&options, program, argc, argv);
    if (status < 0)
        status = mr_run_on_thread(program, &options, run_alone);
    mr_options_free(&options);
    return status;
}
