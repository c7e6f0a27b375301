/* The steps of a job, which all ranks take together. */
#include "runtime/base/support.h"
#include "runtime/cluster/ranges.h"
#include "runtime/cluster/remote.h"
#include "runtime/control/calls.h"
#include "runtime/io/layout.h"
#include "runtime/report/stats.h"
#include "runtime/workers/batch_size.h"
#include "runtime/workers/select_devices.h"

#include <stdlib.h>

static bool agree(MrCluster *cluster, bool ok) {
    const bool agreed = mr_report_first_failure(cluster, ok, 0) < 0;
    if (agreed)
        mr_hold_messages(cluster);
    return agreed;
}

/* Why rank 0 must do it all, or NULL. */
static const char *obstacle_in(const MrWorkerPool *pool) {
    const MrProgram *program = pool->program;
    for (int32_t id = 0; id < program->node_count; id++)
        if (program->nodes[id].region >= 0 &&
            program->regions[program->nodes[id].region].parallel && mr_is_in_front(program, id))
            return NULL;
    return program->part_count ? "no parallel region before its dynamic rates, messages or search"
                               : "no parallel region";
}

/* Kernels are built before the start, since a job is long. */
static bool open_devices(MrCluster *cluster) {
    MrWorkerPool *pool = &cluster->run->pool;
    const char *obstacle = obstacle_in(pool);
    if (obstacle && cluster->size > 1)
        mr_warning("the program has %s, so it runs on one rank", obstacle);
    return (obstacle && cluster->rank != 0) ||
           mr_open_devices(pool, obstacle ? NULL : mr_share_gpus);
}

static bool has_workers(const MrCluster *cluster) {
    int count = mr_count_active(&cluster->run->pool.dispatcher);
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return count > 0 || mr_error("each rank's device '%s' has fallen to another rank",
                                 cluster->run->options->device);
}

/* The runs of channels are forked processes, which a rank cannot safely have. */
static bool lay_out_files(MrFiles *files) {
    return mr_files_lay_out(files, false) &&
           (!files->run_count ||
            mr_error("under MPI, an input's channels cannot be run apart or mixed; split or mix "
                     "them first, or give --channels interleaved"));
}

/* Gives -1 if the job can start, or else its status. */
static int prepare(MrCluster *cluster) {
    MrRun *run = cluster->run;
    const bool is_first = cluster->rank == 0;
    mr_hold_messages(cluster);
    if (!agree(cluster, mr_files_name(&run->files, run->program, run->options) &&
                            mr_send_calls(run, false) &&
                            (!run->options->control_file ||
                             mr_error("--control does not apply under MPI; --send does"))))
        return MR_EXIT_USAGE;
    if (!agree(cluster, !is_first || (mr_files_open_inputs(&run->files) &&
                                      mr_files_check_inputs(&run->files))))
        return MR_EXIT_FAULT;
    if (!agree(cluster, !is_first || lay_out_files(&run->files)))
        return MR_EXIT_USAGE;
    if (is_first)
        mr_map_inputs(&run->files);
    if (!agree(cluster, open_devices(cluster)) || !agree(cluster, has_workers(cluster)))
        return MR_EXIT_FAULT;
    if (!agree(cluster, mr_check_batch(&run->pool)))
        return MR_EXIT_USAGE;
    return mr_report_first_failure(
               cluster, (!is_first || mr_run_open_outputs(run)) && mr_send_calls(run, true), 0) < 0
               ? -1
               : MR_EXIT_FAULT;
}

static void gather_shares(const MrCluster *cluster) {
    MrRun *run = cluster->run;
    MrShare *own = run->shares;
    for (int32_t i = 0; i < run->share_count; i++)
        own[i].rank = cluster->rank;
    run->shares = mr_gather(cluster, own, run->share_count, sizeof *own, &run->share_count);
    free(own);
}

static int run_job(MrCluster *cluster) {
    MrRun *run = cluster->run;
    const bool is_shared = mr_share_files(cluster);
    int64_t iterations = 0;
    mr_run_begin(run);
    bool ok = is_shared ? mr_run_ranges(cluster, &iterations) : mr_run_remotely(cluster);
    mr_run_end(run);
    if (run->options->wants_stats) {
        mr_list_shares(run, is_shared ? iterations : mr_count_iterations(run));
        if (is_shared)
            gather_shares(cluster);
        ok &= cluster->rank != 0 || mr_report_stats(run);
    }
    return ok ? EXIT_SUCCESS : MR_EXIT_FAULT;
}

static int take_part(const MrProgram *program, const MrOptions *options) {
    MrRun run;
    mr_run_create(&run, program, options);
    MrCluster cluster = {.run = &run};
    MPI_Comm_rank(MPI_COMM_WORLD, &cluster.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &cluster.size);
    run.rank_count = cluster.size;
    run.pool.rank = cluster.rank;
    const int status = prepare(&cluster);
    return mr_run_destroy(&run, status < 0 ? run_job(&cluster) : status);
}

int mr_cluster_main(const MrProgram *program, int argc, char **argv) {
    int threads = 0;
    int rank = 0;
    mr_prepare_drivers();
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &threads);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MrOptions options = {0};
    int status = rank == 0 ? mr_options_parse(&options, program, argc, argv) : -1;
    if (rank == 0 && status < 0 && threads < MPI_THREAD_SERIALIZED) {
        mr_error("this MPI library cannot be called from several threads");
        status = MR_EXIT_FAULT;
    }
    MPI_Bcast(&status, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (status < 0 && rank != 0 && mr_options_parse(&options, program, argc, argv) >= 0)
        MPI_Abort(MPI_COMM_WORLD, MR_EXIT_USAGE);
    if (status < 0)
        status = mr_run_on_thread(program, &options, take_part);
    mr_options_free(&options);
    /* The first rank to exit with a fault has the others killed. */
    fflush(stdout);
    mr_barrier();
    MPI_Finalize();
    return status;
}
