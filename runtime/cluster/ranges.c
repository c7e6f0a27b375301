/* Each rank asks a thread of rank 0 for a range, runs it, and asks again. A range is half of what
 * the rank's speed entitles it to, so they shrink towards the end, and all ranks finish together.
 */
#include "runtime/cluster/ranges.h"
#include "runtime/base/support.h"
#include "runtime/report/stats.h"
#include "runtime/schedule/pipeline.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_BATCHES = 4 };

/* Seconds. The pipeline drains between ranges, and after a fault each rank ends its own. */
static const double shortest_range = 0.02, longest_range = 4;

typedef struct {
    double speed;  /* iterations a second in its last range; 0 before the first */
    int64_t batch; /* 0 if it has nothing to compute with */
    bool has_failed;
} Request;

static int64_t choose_length(const MrCluster *cluster, const double *speeds, Request request,
                             int64_t left) {
    if (request.speed == 0)
        return mr_max(1, mr_min(FIRST_BATCHES * request.batch, left / 2 / cluster->size));
    double total = 0;
    for (int rank = 0; rank < cluster->size; rank++)
        total += speeds[rank] == 0 ? request.speed : fmax(0, speeds[rank]);
    const double seconds = fmin(longest_range, fmax(shortest_range, (double)left / total / 2));
    return mr_round_up((int64_t)(seconds * request.speed) + 1, request.batch);
}

static void *hand_out_ranges(void *argument) {
    const MrCluster *cluster = argument;
    /* Shared inputs are sure to fill these. The last range takes whatever follows them. */
    const int64_t certain = mr_most_iterations(&cluster->run->files);
    double *speeds = MR_NEW(double, cluster->size); /* negative for a rank that has left */
    int64_t next = 0;                               /* -1 once there is no more */
    for (int present = cluster->size; present > 0;) {
        Request request;
        const int rank = mr_receive_bytes(&request, sizeof request, MPI_ANY_SOURCE, MR_TAG_REQUEST);
        next = request.has_failed ? -1 : next;
        MrRange range = {request.batch ? next : -1, .end = cluster->run->options->iterations};
        speeds[rank] = range.begin < 0 ? -1 : request.speed;
        if (range.begin < 0) {
            present--;
        } else {
            const int64_t length = choose_length(cluster, speeds, request, certain - next);
            next = length < certain - next ? next + length : -1;
            range.end = next < 0 ? range.end : next;
        }
        mr_move_bytes(&range, sizeof range, rank, MR_TAG_RANGE, true);
    }
    free(speeds);
    return NULL;
}

/* It begins at -1 if there is none. */
static MrRange ask_for_range(Request request) {
    MrRange range;
    mr_move_bytes(&request, sizeof request, 0, MR_TAG_REQUEST, true);
    mr_receive_bytes(&range, sizeof range, 0, MR_TAG_RANGE);
    return range;
}

static bool run_range(MrRun *run, MrRange range) {
    return mr_run_pipeline(run, range) == MR_RUN_ENDED &&
           (range.end == run->options->iterations || mr_count_iterations(run) == range.end ||
            mr_error("an input file was shortened while it was being read"));
}

/* Returns where the range that failed begins, or -1. */
static int64_t run_own_ranges(MrCluster *cluster, int64_t *iterations) {
    MrRun *run = cluster->run;
    Request request = {.batch = mr_count_active(&run->pool.dispatcher)
                                    ? mr_pool_first(&run->pool)->batch_sizes[0]
                                    : 0};
    int64_t failed = -1;
    for (MrRange range; (range = ask_for_range(request)).begin >= 0;) {
        const double start = mr_seconds();
        request.has_failed = !run_range(run, range);
        const int64_t done = mr_max(0, mr_count_iterations(run) - range.begin);
        request.speed = (double)mr_max(1, done) / (mr_seconds() - start);
        *iterations += done;
        if (request.has_failed)
            failed = range.begin;
        else
            mr_show_messages(cluster);
    }
    return failed;
}

/* Rank 0 reports it for all. */
static void add_up_clipping(const MrCluster *cluster) {
    for (MrFile *file = cluster->run->files.list; file < cluster->run->files.prints; file++) {
        if (!file->path)
            continue;
        MPI_Allreduce(MPI_IN_PLACE, &file->clipped, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
        file->clipped = cluster->rank == 0 ? file->clipped : 0;
    }
}

bool mr_run_ranges(MrCluster *cluster, int64_t *iterations) {
    MrRun *run = cluster->run;
    const int32_t count = run->program->node_count;
    mr_hold_messages(cluster);
    const pthread_t coordinator =
        cluster->rank == 0 ? mr_start_thread(hand_out_ranges, cluster) : pthread_self();
    const int64_t failed = run_own_ranges(cluster, iterations);
    if (cluster->rank == 0)
        pthread_join(coordinator, NULL);
    /* If a file failed to close, any of its ranges may be lost. */
    const bool stored = mr_close_shared_files(cluster);
    if (!stored)
        memset(run->fired, 0, sizeof *run->fired * count);
    /* All ranges before the first that failed are whole. */
    const int first = mr_report_first_failure(cluster, stored && failed < 0, stored ? failed : -1);
    if (first < 0)
        MPI_Allreduce(MPI_IN_PLACE, run->fired, count, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);
    else
        MPI_Bcast(run->fired, count, MPI_INT64_T, first, MPI_COMM_WORLD);
    add_up_clipping(cluster);
    return (cluster->rank != 0 || mr_publish_outputs(cluster)) && first < 0;
}
