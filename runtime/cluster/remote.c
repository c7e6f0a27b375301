#include "runtime/cluster/remote.h"

#include "runtime/base/support.h"

#include <stdlib.h>

typedef struct {
    MrShare share;
    MrCandidate candidate;
    int32_t place; /* in its rank's pool */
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

static void send_request(const Address *address, const MrLaunchRequest *request) {
    mr_send_bytes(request, mr_request_size(address->program), address->rank, address->place);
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
    MrRemoteLaunch *launch = MR_NEW(MrRemoteLaunch, 1);
    *launch = (MrRemoteLaunch){address, batch, request};
    return launch;
}

static MrDeviceError receive_launch(MrRemoteLaunch *launch, bool *has_faulted) {
    const Address *address = launch->address;
    MrLaunchReply reply;
    mr_receive_bytes(&reply, sizeof reply, address->rank, launch->request->tag);
    mr_move_channels(address->program, launch->batch, launch->request, address->rank, true, false);
    free(launch->request);
    free(launch);
    *has_faulted = reply.has_faulted;
    return reply.error;
}

static RemoteWorker *gather_workers(const MrCluster *cluster, int32_t *total) {
    const MrWorkerPool *pool = &cluster->run->pool;
    RemoteWorker remotes[MR_MOST_DEVICES + 1] = {0};
    int32_t count = 0;
    int32_t place = 0;
    MR_EACH_WORKER (pool, worker) {
        if (cluster->rank != 0 && (mr_can_serve(worker) || worker != pool->host)) {
            remotes[count] = (RemoteWorker){mr_worker_share(worker), worker->candidate, place};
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
    if (!remote->candidate.is_active)
        return;
    Address *address = MR_NEW(Address, 1);
    *address = (Address){pool->program, remote->share.rank, remote->place};
    worker->remote = (MrRemote){address, send_launch, receive_launch};
    worker->batch_sizes = MR_NEW(int64_t, mr_max(1, pool->program->part_count));
    worker->batch_sizes[0] = remote->candidate.usual;
    mr_worker_add_launchers(worker, pool->program, pool->program->plans, (MrHostShare){0});
    worker->candidate = remote->candidate;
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

/* The other ranks list their workers as they did at the start. */
static void gather_transfers(const MrCluster *cluster) {
    int32_t count = 0;
    RemoteWorker *remotes = gather_workers(cluster, &count);
    const RemoteWorker *remote = remotes;
    MR_EACH_WORKER (&cluster->run->pool, worker) {
        if (!worker->share.rank)
            continue;
        worker->share.bytes_uploaded = remote->share.bytes_uploaded;
        worker->share.bytes_downloaded = remote++->share.bytes_downloaded;
    }
    free(remotes);
}

bool mr_run_remotely(MrCluster *cluster) {
    MrRun *run = cluster->run;
    int32_t count = 0;
    RemoteWorker *remotes = gather_workers(cluster, &count);
    for (int32_t i = 0; i < count; i++)
        add_remote_worker(&run->pool, &remotes[i]);
    free(remotes);
    const bool ok = cluster->rank != 0 || mr_run_proceed(run) == MR_RUN_ENDED;
    if (cluster->rank == 0)
        release_workers(&run->pool);
    else
        mr_serve(run);
    if (run->options->wants_stats)
        gather_transfers(cluster);
    return ok;
}
