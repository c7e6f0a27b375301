/* A run over the ranks of an MPI job. Only executables built with --mpi link this folder.
 *
 * Where every region is parallel and every file can be shared, each rank runs the whole pipeline
 * over ranges of its own. Otherwise rank 0 runs it, and the others are workers of its pool.
 *
 * Every rank must call a function that takes the cluster, unless its comment names one. Ranks are
 * of one architecture, so structs travel as bytes. */
#ifndef RUNTIME_CLUSTER_CLUSTER_H
#define RUNTIME_CLUSTER_CLUSTER_H

#include "runtime/run/run.h"

#include <mpi.h>

typedef struct {
    MrRun *run;
    int rank, size;
    char *held;
    size_t held_size;
    char **partial_paths, **final_paths; /* on rank 0, by node: of the outputs that are shared */
} MrCluster;

/* exchange.c. MPI's own waits spin a core, and these sleep. */

void mr_await(MPI_Request *request, MPI_Status *status);
void mr_barrier(void);
/* Gives rank 0 the items of all ranks in order, for it to free, and their number. */
void *mr_gather(const MrCluster *cluster, const void *items, int32_t count, size_t size,
                int32_t *total);

/* verdict.c: a job says a thing once, however many ranks have it to say. */

/* Keeps back this rank's messages. */
void mr_hold_messages(MrCluster *cluster);
/* On any rank alone: shows those held so far. */
void mr_show_messages(MrCluster *cluster);
/* Ends the holding. Of the ranks that failed, the one with the lowest `order` has its messages
 * shown, and is returned. If none failed, all different messages are, and it gives -1. */
int mr_report_first_failure(MrCluster *cluster, bool ok, int64_t order);

/* gpus.c: marks as taken the GPUs that fall to other ranks on this node. */
void mr_share_gpus(MrDeviceInfo *devices, int count);

/* shared_files.c */

/* Returns whether every rank now has the files open through MPI-IO. */
bool mr_share_files(MrCluster *cluster);
/* On any rank alone. Fails after a message. */
bool mr_close_shared_files(const MrCluster *cluster);
/* On rank 0: cuts the outputs to what the run has fired, and gives them their names back. */
bool mr_publish_outputs(MrCluster *cluster);

/* ranges.c: runs a program whose files are shared, and gives the iterations of this rank. */
bool mr_run_ranges(MrCluster *cluster, int64_t *iterations);

/* dealing.c: runs any other. */
bool mr_run_remotely(MrCluster *cluster);

/* What rank 0 and the rank of a worker tell each other about a launch. The order comes with a span
 * for each channel, and the inputs follow it; the outputs follow the receipt. */
typedef struct {
    int32_t region; /* -1 when there is no more to do */
    int32_t tag;    /* of the rest of the exchange */
    MrRange slices;
    MrRange spans[];
} MrLaunchRequest;

typedef struct {
    cl_int status;
    bool has_faulted;
} MrLaunchReply;

/* Orders have the tag of their worker's place in its rank's pool. */
enum {
    MR_SERVER_THREADS = 2, /* of a worker, so that one exchanges while the other computes */
    MR_TAG_REQUEST = MR_MOST_DEVICES + 1,
    MR_TAG_RANGE,
    MR_FIRST_LAUNCH_TAG
};

static inline int mr_request_size(const MrProgram *program) {
    return (int)(sizeof(MrLaunchRequest) + sizeof(MrRange) * program->channel_count);
}

/* serving.c: on a rank but 0, carries out orders until there are no more. */
void mr_serve(MrRun *run);
/* serving.c: sends or receives the inputs or the outputs of an order. */
void mr_move_channels(const MrProgram *program, const MrBatch *batch, const MrLaunchRequest *order,
                      int peer, bool outputs, bool sends);

#endif
