/* A rank that computes the launches of rank 0, on threads for each of its workers. */
#include "runtime/base/support.h"
#include "runtime/cluster/cluster.h"

#include <stdlib.h>

typedef struct {
    MrRun *run;
    MrWorker *worker;
    int32_t place;
    pthread_mutex_t starting, landing, *on_host;
    pthread_t desks[MR_DESKS];
} Server;

void mr_move_channels(const MrProgram *program, const MrBatch *batch, const MrOrder *order,
                      int peer, bool outputs, bool sends) {
    for (int32_t id = 0; id < program->channel_count; id++) {
        const MrRange span = order->spans[id];
        const int32_t producer = program->channels[id].flow.producer;
        if (span.end <= span.begin || (program->nodes[producer].region == order->region) != outputs)
            continue;
        MrScalar *items = mr_view_at(batch->views[id], span.begin);
        const int length = (int)(span.end - span.begin);
        if (sends)
            MPI_Send(items, length, MPI_INT32_T, peer, order->tag, MPI_COMM_WORLD);
        else
            MPI_Recv(items, length, MPI_INT32_T, peer, order->tag, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
    }
}

static cl_int compute(Server *server, MrBatch *batch, int32_t region) {
    MrLauncher *launcher = mr_launcher_of(&server->run->crew, server->worker, region);
    pthread_mutex_t *starting = launcher->queue ? &server->starting : server->on_host;
    pthread_mutex_lock(starting);
    mr_launch_start(launcher, batch, mr_settings_of(&server->run->stages[region]));
    pthread_mutex_unlock(starting);
    pthread_mutex_lock(&server->landing);
    const cl_int status = mr_launch_land(batch);
    pthread_mutex_unlock(&server->landing);
    return status;
}

static bool receive_order(const Server *server, MrOrder *order) {
    MPI_Request pending = MPI_REQUEST_NULL;
    MPI_Irecv(order, mr_order_size(server->run->program), MPI_BYTE, 0, server->place,
              MPI_COMM_WORLD, &pending);
    mr_await(&pending, MPI_STATUS_IGNORE);
    return order->region >= 0;
}

static void send_receipt(MrReceipt receipt, int tag) {
    MPI_Request pending = MPI_REQUEST_NULL;
    MPI_Issend(&receipt, sizeof receipt, MPI_BYTE, 0, tag, MPI_COMM_WORLD, &pending);
    mr_await(&pending, MPI_STATUS_IGNORE);
}

static void *work_at_desk(void *argument) {
    Server *server = argument;
    const MrProgram *program = server->run->program;
    MrOrder *order = mr_zeroed(1, mr_order_size(program));
    MrBatch batch;
    mr_batch_create(&batch, program, server->worker);
    while (receive_order(server, order)) {
        mr_batch_lay_out(&batch, program, order->spans);
        mr_move_channels(program, &batch, order, 0, false, false);
        batch.slices = order->slices;
        const cl_int status = compute(server, &batch, order->region);
        send_receipt((MrReceipt){status, batch.has_faulted}, order->tag);
        mr_move_channels(program, &batch, order, 0, true, true);
    }
    mr_batch_destroy(&batch, program);
    free(order);
    return NULL;
}

void mr_serve(MrRun *run) {
    pthread_mutex_t on_host = PTHREAD_MUTEX_INITIALIZER;
    Server servers[MR_MOST_DEVICES + 1];
    int32_t count = 0;
    MR_EACH_WORKER (&run->crew, worker) {
        Server *server = &servers[count];
        *server = (Server){run,
                           worker,
                           count++,
                           PTHREAD_MUTEX_INITIALIZER,
                           PTHREAD_MUTEX_INITIALIZER,
                           .on_host = &on_host};
        for (int desk = 0; worker->is_active && desk < MR_DESKS; desk++)
            server->desks[desk] = mr_start_thread(work_at_desk, server);
    }
    for (const Server *server = servers; server < servers + count; server++)
        for (int desk = 0; server->worker->is_active && desk < MR_DESKS; desk++)
            pthread_join(server->desks[desk], NULL);
}
