/* Rank 0 takes the other ranks' workers into its pool, and sends them launches as it would to a
 * device with memory of its own. */
#include "runtime/base/support.h"
#include "runtime/cluster/cluster.h"

#include <stdlib.h>

typedef struct {
    MrShare share;
    int64_t batch; /* 0 if it is not active */
    int64_t longest, filling, amortising;
    int32_t place; /* in its rank's pool */
    bool has_watchdog;
} RemoteWorker;

typedef struct {
    const MrProgram *program;
    int32_t rank, place;
} Address;

struct MrRemoteLaunch {
    const Address *address;
    const MrBatch *batch;
    MrLaunchRequest *request;
};

static int64_t produced_by(const MrProgram *program, const MrFlow *flow, int64_t slices) {
    const MrNode *node = &program->nodes[flow->producer];
    return mr_flow_produced(
        flow, node->startup + slices * (node->repetitions / program->regions[node->region].slices));
}

static MrRange span_of(const MrProgram *program, const MrBatch *batch, int32_t region, int32_t id) {
    const MrFlow *flow = &program->channels[id].flow;
    const bool leaves = program->nodes[flow->producer].region == region;
    if (leaves == (program->nodes[flow->consumer].region == region))
        return (MrRange){0, -1};
    return leaves ? (MrRange){produced_by(program, flow, batch->slices.begin),
                              produced_by(program, flow, batch->slices.end)}
                  : (MrRange){batch->views[id].begin,
                              mr_flow_produced(flow, batch->to[flow->producer])};
}

/* It sleeps until a thread has taken the request, and is then sure of a partner for the rest. */
static void send_request(const Address *address, const MrLaunchRequest *request) {
    MPI_Request pending = MPI_REQUEST_NULL;
    MPI_Issend(request, mr_request_size(address->program), MPI_BYTE, address->rank, address->place,
               MPI_COMM_WORLD, &pending);
    mr_await(&pending, MPI_STATUS_IGNORE);
}

static MrRemoteLaunch *send_launch(void *argument, const MrBatch *batch, int32_t region) {
    const Address *address = argument;
    const MrProgram *program = address->program;
    MrLaunchRequest *request = mr_zeroed(1, mr_request_size(program));
    request->region = region;
    request->tag = MR_FIRST_LAUNCH_TAG + address->place * MR_MOST_BATCHES +
                   (int32_t)(batch - batch->worker->batches);
    request->slices = batch->slices;
    for (int32_t id = 0; id < program->channel_count; id++)
        request->spans[id] = span_of(program, batch, region, id);
    send_request(address, request);
    mr_move_channels(program, batch, request, address->rank, false, true);
    MrRemoteLaunch *remote_launch = MR_NEW(MrRemoteLaunch, 1);
    *remote_launch = (MrRemoteLaunch){address, batch, request};
    return remote_launch;
}

static cl_int receive_launch(MrRemoteLaunch *remote_launch, bool *has_faulted) {
    const Address *address = remote_launch->address;
    MrLaunchReply reply;
    MPI_Request pending = MPI_REQUEST_NULL;
    MPI_Irecv(&reply, sizeof reply, MPI_BYTE, address->rank, remote_launch->request->tag,
              MPI_COMM_WORLD, &pending);
    mr_await(&pending, MPI_STATUS_IGNORE);
    mr_move_channels(address->program, remote_launch->batch, remote_launch->request, address->rank,
                     true, false);
    free(remote_launch->request);
    free(remote_launch);
    *has_faulted = reply.has_faulted;
    return reply.status;
}

static RemoteWorker *gather_workers(const MrCluster *cluster, int32_t *total) {
    const MrWorkerPool *pool = &cluster->run->pool;
    RemoteWorker remotes[MR_MOST_DEVICES + 1] = {0};
    int32_t count = 0;
    int32_t place = 0;
    MR_EACH_WORKER (pool, worker) {
        if (cluster->rank != 0 && (worker->is_active || worker != pool->host)) {
            remotes[count] =
                (RemoteWorker){worker->share,       worker->is_active ? worker->batch_sizes[0] : 0,
                               worker->longest,     worker->filling,
                               worker->amortising,  place,
                               worker->has_watchdog};
            remotes[count++].share.rank = cluster->rank;
        }
        place++;
    }
    return mr_gather(cluster, remotes, count, sizeof *remotes, total);
}

static void add_remote_worker(MrWorkerPool *pool, const RemoteWorker *remote) {
    MrWorker *worker = mr_worker_create(remote->share.name, remote->share.kind);
    worker->share = remote->share;
    mr_pool_add(pool, worker);
    if (!remote->batch)
        return;
    Address *address = MR_NEW(Address, 1);
    *address = (Address){pool->program, remote->share.rank, remote->place};
    worker->remote = (MrRemote){address, send_launch, receive_launch};
    worker->batch_sizes = MR_NEW(int64_t, 1);
    worker->batch_sizes[0] = remote->batch;
    worker->longest = remote->longest;
    worker->filling = remote->filling;
    worker->amortising = remote->amortising;
    mr_worker_add_launchers(worker, pool->program, pool->program->plans, false);
    worker->has_watchdog = remote->has_watchdog;
    mr_pool_activate(pool, worker);
}

static void release_workers(const MrWorkerPool *pool) {
    MrLaunchRequest *request = mr_zeroed(1, mr_request_size(pool->program));
    request->region = -1;
    MR_EACH_WORKER (pool, worker)
        for (int thread = 0; worker->remote.send && thread < MR_SERVER_THREADS; thread++)
            send_request(worker->remote.address, request);
    free(request);
}

bool mr_run_remotely(MrCluster *cluster) {
    MrRun *run = cluster->run;
    int32_t count = 0;
    RemoteWorker *remotes = gather_workers(cluster, &count);
    for (int32_t i = 0; i < count; i++)
        add_remote_worker(&run->pool, &remotes[i]);
    free(remotes);
    if (cluster->rank != 0) {
        mr_serve(run);
        return true;
    }
    const bool ok = mr_run_whole(run);
    release_workers(&run->pool);
    return ok;
}
