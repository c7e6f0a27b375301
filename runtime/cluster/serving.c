/* A rank that computes the launches of rank 0, on threads for each of its workers. */
#include "runtime/base/support.h"
#include "runtime/cluster/remote.h"

#include <stdlib.h>

typedef struct {
    MrRun *run;
    MrWorker *worker;
    int32_t place;
    pthread_mutex_t starting, waiting;
    pthread_t threads[MR_SERVER_THREADS];
} Server;

void mr_move_channels(const MrProgram *program, const MrBatch *batch,
                      const MrLaunchRequest *request, int peer, bool outputs, bool sends) {
    for (int32_t id = 0; id < program->channel_count; id++) {
        const MrRange span = request->spans[id];
        const int32_t producer = program->channels[id].flow.producer;
        if (span.end <= span.begin ||
            (program->nodes[producer].region == request->region) != outputs)
            continue;
        mr_move_bytes(mr_view_at(batch->views[id], span.begin),
                      (int)(sizeof(MrScalar) * (span.end - span.begin)), peer, request->tag, sends);
    }
}

static void compute(Server *server, MrBatch *batch, int32_t region) {
    MrLauncher *launcher = &server->worker->launchers[region];
    pthread_mutex_lock(&server->starting);
    mr_launch_start(launcher, batch, server->run->stages[region].states);
    pthread_mutex_unlock(&server->starting);
    pthread_mutex_lock(&server->waiting);
    mr_launch_wait(batch);
    pthread_mutex_unlock(&server->waiting);
}

static bool receive_request(const Server *server, MrLaunchRequest *request) {
    mr_receive_bytes(request, mr_request_size(server->run->program), 0, server->place);
    return request->region >= 0;
}

static void *serve_launches(void *argument) {
    Server *server = argument;
    const MrProgram *program = server->run->program;
    MrLaunchRequest *request = mr_zeroed(1, mr_request_size(program));
    MrBatch batch;
    mr_worker_create_batch(server->worker, program, &batch);
    while (receive_request(server, request)) {
        mr_batch_lay_out(&batch, program, request->spans);
        mr_move_channels(program, &batch, request, 0, false, false);
        batch.slices = request->slices;
        compute(server, &batch, request->region);
        const MrLaunchReply reply = {batch.error, batch.has_faulted};
        mr_send_bytes(&reply, sizeof reply, 0, request->tag);
        mr_move_channels(program, &batch, request, 0, true, true);
    }
    mr_batch_destroy(&batch, program);
    free(request);
    return NULL;
}

void mr_serve(MrRun *run) {
    Server servers[MR_MOST_DEVICES + 1];
    int32_t count = 0;
    MR_EACH_WORKER (&run->pool, worker) {
        Server *server = &servers[count];
        *server = (Server){run, worker, count++, PTHREAD_MUTEX_INITIALIZER,
                           .waiting = PTHREAD_MUTEX_INITIALIZER};
        for (int thread = 0; mr_can_serve(worker) && thread < MR_SERVER_THREADS; thread++)
            server->threads[thread] = mr_start_thread(serve_launches, server);
    }
    for (const Server *server = servers; server < servers + count; server++)
        for (int thread = 0; mr_can_serve(server->worker) && thread < MR_SERVER_THREADS; thread++)
            pthread_join(server->threads[thread], NULL);
}
