/* Rank 0 runs the program, and the workers of the other ranks join its pool. It sends them launches
 * as it would to a device with memory of its own. */
#ifndef RUNTIME_CLUSTER_REMOTE_H
#define RUNTIME_CLUSTER_REMOTE_H

#include "runtime/cluster/cluster.h"

bool mr_run_remotely(MrCluster *cluster);

/* Rank 0 sends a request, with a span for each channel, and then the inputs. The worker's rank
 * sends a reply, and then the outputs. */
typedef struct {
    int32_t region; /* -1 when there is no more to do */
    int32_t tag;    /* of the rest of the exchange */
    MrRange slices;
    MrRange spans[];
} MrLaunchRequest;

typedef struct {
    MrDeviceError error;
    bool has_faulted;
} MrLaunchReply;

enum { MR_SERVER_THREADS = 2 }; /* for a worker, so that one exchanges while the other computes */

static inline int mr_request_size(const MrProgram *program) {
    return (int)(sizeof(MrLaunchRequest) + sizeof(MrRange) * program->channel_count);
}

/* On any rank but 0: computes launches until there are no more. */
void mr_serve(MrRun *run);
/* Sends or receives the inputs or the outputs of a request. */
void mr_move_channels(const MrProgram *program, const MrBatch *batch,
                      const MrLaunchRequest *request, int peer, bool outputs, bool sends);

/* Only kernels can serve a launch, and a host whose processor is too old has none. */
static inline bool mr_can_serve(const MrWorker *worker) {
    return worker->candidate.is_active && worker->device;
}

#endif
