/* Rank 0 takes the other ranks' workers into its crew, and sends them launches as it would to a
 * device with memory of its own. */
#include "runtime/base/support.h"
#include "runtime/cluster/cluster.h"

#include <stdlib.h>

typedef struct {
    MrShare share;
    int64_t batch; /* 0 if it is not active */
    int64_t longest, filling, amortising;
    int32_t place; /* in its rank's crew */
    bool has_watchdog;
} Offer;

typedef struct {
    const MrProgram *program;
    int32_t rank, place;
} Route;

struct MrParcel {
    const Route *route;
    const MrBatch *batch;
    MrOrder *order;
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

/* It sleeps until a desk has taken the order, and is then sure of a partner for the rest. */
static void send_order(const Route *route, const MrOrder *order) {
    MPI_Request pending = MPI_REQUEST_NULL;
    MPI_Issend(order, mr_order_size(route->program), MPI_BYTE, route->rank, route->place,
               MPI_COMM_WORLD, &pending);
    mr_await(&pending, MPI_STATUS_IGNORE);
}

static MrParcel *send_launch(void *argument, const MrBatch *batch, int32_t region) {
    const Route *route = argument;
    const MrProgram *program = route->program;
    MrOrder *order = mr_zeroed(1, mr_order_size(program));
    order->region = region;
    order->tag = MR_FIRST_LAUNCH_TAG + route->place * MR_MOST_BATCHES +
                 (int32_t)(batch - batch->worker->batches);
    order->slices = batch->slices;
    for (int32_t id = 0; id < program->channel_count; id++)
        order->spans[id] = span_of(program, batch, region, id);
    send_order(route, order);
    mr_move_channels(program, batch, order, route->rank, false, true);
    MrParcel *parcel = MR_NEW(MrParcel, 1);
    *parcel = (MrParcel){route, batch, order};
    return parcel;
}

static cl_int receive_launch(MrParcel *parcel, bool *has_faulted) {
    const Route *route = parcel->route;
    MrReceipt receipt;
    MPI_Request pending = MPI_REQUEST_NULL;
    MPI_Irecv(&receipt, sizeof receipt, MPI_BYTE, route->rank, parcel->order->tag, MPI_COMM_WORLD,
              &pending);
    mr_await(&pending, MPI_STATUS_IGNORE);
    mr_move_channels(route->program, parcel->batch, parcel->order, route->rank, true, false);
    free(parcel->order);
    free(parcel);
    *has_faulted = receipt.has_faulted;
    return receipt.status;
}

static Offer *gather_offers(const MrCluster *cluster, int32_t *total) {
    const MrCrew *crew = &cluster->run->crew;
    Offer offers[MR_MOST_DEVICES + 1] = {0};
    int32_t count = 0;
    int32_t place = 0;
    MR_EACH_WORKER (crew, worker) {
        if (cluster->rank != 0 && (worker->is_active || worker != crew->host)) {
            offers[count] =
                (Offer){worker->share,       worker->is_active ? worker->batch_sizes[0] : 0,
                        worker->longest,     worker->filling,
                        worker->amortising,  place,
                        worker->has_watchdog};
            offers[count++].share.rank = cluster->rank;
        }
        place++;
    }
    return mr_gather(cluster, offers, count, sizeof *offers, total);
}

static void accept_offer(MrCrew *crew, const Offer *offer) {
    MrWorker *worker = mr_worker_create(offer->share.name, offer->share.kind);
    worker->share = offer->share;
    mr_crew_add(crew, worker);
    if (!offer->batch)
        return;
    Route *route = MR_NEW(Route, 1);
    *route = (Route){crew->program, offer->share.rank, offer->place};
    worker->courier = (MrCourier){route, send_launch, receive_launch};
    worker->batch_sizes = MR_NEW(int64_t, 1);
    worker->batch_sizes[0] = offer->batch;
    worker->longest = offer->longest;
    worker->filling = offer->filling;
    worker->amortising = offer->amortising;
    mr_worker_equip(worker, crew->program, crew->program->plans, false);
    worker->has_watchdog = offer->has_watchdog;
    mr_crew_enlist(crew, worker);
}

static void release_workers(const MrCrew *crew) {
    MrOrder *order = mr_zeroed(1, mr_order_size(crew->program));
    order->region = -1;
    MR_EACH_WORKER (crew, worker)
        for (int desk = 0; worker->courier.send && desk < MR_DESKS; desk++)
            send_order(worker->courier.route, order);
    free(order);
}

bool mr_run_dealt(MrCluster *cluster) {
    MrRun *run = cluster->run;
    int32_t count = 0;
    Offer *offers = gather_offers(cluster, &count);
    for (int32_t i = 0; i < count; i++)
        accept_offer(&run->crew, &offers[i]);
    free(offers);
    if (cluster->rank != 0) {
        mr_serve(run);
        return true;
    }
    const bool ok = mr_run_whole(run);
    release_workers(&run->crew);
    return ok;
}
