#include "runtime/schedule/pipeline.h"

#include "runtime/base/support.h"
#include "runtime/control/calls.h"
#include "runtime/report/timing.h"
#include "runtime/schedule/batch_queue.h"
#include "runtime/schedule/batch_reader.h"
#include "runtime/schedule/halo.h"
#include "runtime/schedule/turns.h"

#include <stdlib.h>

enum { FEWEST_OVERLAPPED = 3 /* batches */, MOST_THREADS = 256 };

/* A worker's launches of each region start in order, and are collected in order. They wait for no
 * other worker's, since some drivers compute as they start. */
typedef struct WorkerTurns WorkerTurns;
struct WorkerTurns {
    WorkerTurns *next;
    const MrWorker *worker;
    int64_t batches; /* that it has been given */
    struct {
        MrTurn starting, collecting;
    } regions[];
};

/* A batch, with its places among all the batches and among its worker's. */
typedef struct {
    MrBatch *batch;
    WorkerTurns *worker;
    int64_t number, own_number;
} Ticket;

typedef struct {
    MrTurn turn;
    bool has_ended; /* it has had the last batch, which a fault may have made so */
} RegionTurn;

struct MrPipeline {
    MrRun *run;
    MrBatchReader reader;
    MrHalo *halos;
    int64_t longest_batch; /* if this is limited, only one is under way */
    int32_t region_count, most_threads;
    void (*take_calls)(void *);
    void *context;

    MrTurns turns;
    MrTurn reading, leaving;
    RegionTurn *regions;
    _Atomic int64_t readers; /* the tickets given out for reading */
    MrBatchQueue finished;
    _Atomic int32_t running; /* threads */

    /* These belong to the thread whose turn it is to read. */
    WorkerTurns *workers;
    int64_t batches;
    bool is_read_out; /* there is no further batch before the end, or a pause */
    pthread_t threads[MOST_THREADS];
    _Atomic int32_t thread_count; /* 0 while the caller's thread does all the work */

    _Atomic bool is_stopped; /* the last batch has been taken, and any others are dropped */
    _Atomic bool is_pausing;
    bool has_ended; /* that was the last of the input or of the range */
};

/* The iterations before the end of the range, or the next pause. */
static int64_t count_left(const MrPipeline *pipeline, bool is_idle) {
    const MrBatchReader *reader = &pipeline->reader;
    return mr_min(reader->iteration_limit - reader->next_iteration,
                  mr_reader_allowance(reader, is_idle));
}

static bool must_pause(const MrPipeline *pipeline, bool is_idle) {
    return pipeline->is_pausing || mr_reader_allowance(&pipeline->reader, is_idle) == 0;
}

static WorkerTurns *turns_of(MrPipeline *pipeline, const MrWorker *worker) {
    for (WorkerTurns *turns = pipeline->workers; turns; turns = turns->next)
        if (turns->worker == worker)
            return turns;
    WorkerTurns *turns =
        mr_zeroed(1, sizeof *turns + sizeof *turns->regions * pipeline->region_count);
    turns->next = pipeline->workers;
    turns->worker = worker;
    return pipeline->workers = turns;
}

/* Waits for a free batch, and for a live input. Gives no batch if the pool has been halted. */
static Ticket take_batch(MrPipeline *pipeline, bool is_idle) {
    MrBatch *batch = mr_pool_take(&pipeline->run->pool,
                                  mr_min(count_left(pipeline, is_idle), pipeline->longest_batch),
                                  &pipeline->reader.batch_size);
    if (!batch)
        return (Ticket){0};
    mr_reader_lay_out(&pipeline->reader, batch);
    mr_halos_carry(pipeline->halos, pipeline->run->program, batch, -1, true);
    mr_reader_gather(&pipeline->reader, batch);
    if (pipeline->take_calls && !pipeline->thread_count)
        pipeline->take_calls(pipeline->context);
    else if (mr_control_has_calls(pipeline->run->control) && mr_pool_drain(&pipeline->run->pool))
        mr_control_deliver(pipeline->run);
    WorkerTurns *worker = turns_of(pipeline, batch->worker);
    return (Ticket){batch, worker, pipeline->batches++, worker->batches++};
}

static void read_batch(MrPipeline *pipeline, MrBatch *batch) {
    const double start = mr_seconds();
    mr_reader_fill(&pipeline->reader, batch);
    mr_note_reading(pipeline->run, start);
    mr_pool_note_reading(&pipeline->run->pool, batch, mr_seconds() - start);
    if (!batch->is_last)
        mr_halos_carry(pipeline->halos, pipeline->run->program, batch, -1, false);
}

/* Returns false if another thread has given up. */
static bool launch(MrPipeline *pipeline, int32_t region, Ticket ticket) {
    MrBatch *batch = ticket.batch;
    MrWorkerPool *pool = &pipeline->run->pool;
    const MrStage *stage = &pipeline->run->stages[region];
    MrTurn *starting = &ticket.worker->regions[region].starting;
    MrTurn *collecting = &ticket.worker->regions[region].collecting;
    if (!mr_turn_take(&pipeline->turns, starting, ticket.own_number))
        return false;
    mr_choose_slices(stage, batch, 1);
    if (pipeline->is_stopped || batch->is_lost)
        batch->slices.end = batch->slices.begin;
    mr_start_parallel(stage, batch, pool);
    mr_turn_pass(&pipeline->turns, starting);
    if (batch->submission)
        mr_submission_compute(batch->submission);
    if (!mr_turn_take(&pipeline->turns, collecting, ticket.own_number))
        return false;
    mr_wait_parallel(stage, batch, pool);
    mr_turn_pass(&pipeline->turns, collecting);
    return true;
}

/* A launch writes ahead of its range, so the history goes in after it. */
static void run_region(MrPipeline *pipeline, int32_t region, MrBatch *batch) {
    MrRun *run = pipeline->run;
    MrStage *stage = &run->stages[region];
    const double start = mr_seconds();
    mr_halos_carry(pipeline->halos, run->program, batch, region, true);
    if (run->program->regions[region].parallel)
        mr_finish_parallel(stage, batch, &run->pool);
    else
        mr_run_sequential(stage, batch, &run->pool);
    mr_note_region(run, stage, batch, start);
    if (!batch->is_last)
        mr_halos_carry(pipeline->halos, run->program, batch, region, false);
}

/* Returns false if another thread has given up. */
static bool run_regions(MrPipeline *pipeline, Ticket ticket) {
    MrBatch *batch = ticket.batch;
    for (int32_t id = 0; id < pipeline->region_count; id++) {
        RegionTurn *region = &pipeline->regions[id];
        if ((pipeline->run->program->regions[id].parallel && !launch(pipeline, id, ticket)) ||
            !mr_turn_take(&pipeline->turns, &region->turn, ticket.number))
            return false;
        batch->is_lost |= region->has_ended || pipeline->is_stopped;
        if (!batch->is_lost)
            run_region(pipeline, id, batch);
        region->has_ended |= batch->is_last;
        mr_turn_pass(&pipeline->turns, &region->turn);
    }
    return true;
}

static MrBatch *run_one_batch(MrPipeline *pipeline) {
    const Ticket ticket = take_batch(pipeline, true);
    if (!ticket.batch)
        return NULL;
    read_batch(pipeline, ticket.batch);
    run_regions(pipeline, ticket);
    mr_turn_pass(&pipeline->turns, &pipeline->leaving);
    return ticket.batch;
}

static void add_thread(MrPipeline *pipeline);

/* Gives no batch if there are no more. */
static Ticket read_next(MrPipeline *pipeline) {
    MrTurns *turns = &pipeline->turns;
    Ticket ticket = {0};
    if (!mr_turn_take(turns, &pipeline->reading, pipeline->readers++))
        return ticket;
    /* Taking a batch is mostly waiting, in which a helper may have this core. */
    mr_turns_reserve_cores(turns, -1);
    if (!pipeline->is_read_out && !must_pause(pipeline, false))
        ticket = take_batch(pipeline, false);
    mr_turns_reserve_cores(turns, 1);
    if (ticket.batch) {
        if (pipeline->thread_count <
            mr_min(mr_pool_depth(&pipeline->run->pool), pipeline->most_threads))
            add_thread(pipeline);
        read_batch(pipeline, ticket.batch);
    }
    pipeline->is_read_out = !ticket.batch || ticket.batch->is_last;
    mr_turn_pass(turns, &pipeline->reading);
    return ticket;
}

static void abandon(void *turns) {
    mr_turns_abandon(turns);
}

static void *run_batches(void *argument) {
    MrPipeline *pipeline = argument;
    MrTurns *turns = &pipeline->turns;
    mr_set_cleanup((MrCleanup){abandon, turns});
    mr_turns_reserve_cores(turns, 1);
    for (Ticket ticket = read_next(pipeline); ticket.batch; ticket = read_next(pipeline)) {
        if (!run_regions(pipeline, ticket) ||
            !mr_turn_take(turns, &pipeline->leaving, ticket.number))
            break;
        mr_batch_queue_put(&pipeline->finished, ticket.batch);
        mr_turn_pass(turns, &pipeline->leaving);
    }
    mr_turns_reserve_cores(turns, -1);
    if (--pipeline->running == 0)
        mr_batch_queue_close(&pipeline->finished);
    return NULL;
}

static void add_thread(MrPipeline *pipeline) {
    pthread_t *thread = &pipeline->threads[pipeline->thread_count++];
    pipeline->running++;
    *thread = mr_start_thread(run_batches, pipeline);
}

static void start_threads(MrPipeline *pipeline) {
    pipeline->finished = MR_EMPTY_QUEUE;
    pipeline->is_read_out = false;
    add_thread(pipeline);
}

/* Each thread is started by an earlier one, or has failed to start. */
static void join_threads(MrPipeline *pipeline) {
    for (pthread_t *thread = pipeline->threads; thread < pipeline->threads + pipeline->thread_count;
         thread++) {
        if (*thread)
            pthread_join(*thread, NULL);
        *thread = 0;
    }
    pipeline->thread_count = 0;
    mr_batch_queue_close(&pipeline->finished);
    while (mr_batch_queue_take(&pipeline->finished))
        continue;
}

/* Before the end of its input, a thread may be waiting for a batch, or on a pipe that stays open.
 */
static void stop_threads(MrPipeline *pipeline) {
    MrFiles *files = &pipeline->run->files;
    const bool interrupts = !pipeline->has_ended && !files->is_stopping;
    pipeline->is_stopped = true;
    if (!pipeline->thread_count)
        return;
    if (!pipeline->has_ended) {
        mr_pool_halt(&pipeline->run->pool);
        mr_files_stop(files);
    }
    join_threads(pipeline);
    /* A run on demand may end well before its front does. */
    if (interrupts && pipeline->run->program->part_count)
        files->is_stopping = false;
}

static bool gains_by_threads(MrPipeline *pipeline) {
    MrRun *run = pipeline->run;
    /* A library starts its threads anew in each call. */
    const int64_t batches = run->services.caller ? FEWEST_OVERLAPPED : 1;
    /* On demand, the front must not run ahead of a call, or read what -i may never want. */
    if (run->program->part_count && (run->control || run->options->iterations != MR_UNLIMITED))
        return false;
    return pipeline->longest_batch == MR_UNLIMITED &&
           count_left(pipeline, false) > batches * mr_pool_first(&run->pool)->batch_sizes[0] &&
           mr_pool_overlaps(&run->pool) && mr_pool_depth(&run->pool) > 1;
}

MrPipeline *mr_pipeline_create(MrRun *run, MrRange iterations, void (*take_calls)(void *),
                               void *context) {
    const MrProgram *program = run->program;
    MrPipeline *pipeline = MR_NEW(MrPipeline, 1);
    *pipeline = (MrPipeline){run,
                             {program, &run->files, run->stages, .iteration_limit = iterations.end},
                             .halos = mr_halos_create(program),
                             .longest_batch = mr_control_longest_batch(run, 0),
                             .most_threads = MOST_THREADS,
                             .take_calls = take_calls,
                             .context = context,
                             .turns = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                                       .host = run->pool.host->device}};
    for (int32_t id = 0; id < program->node_count; id++) {
        if (!mr_is_in_front(program, id))
            continue;
        pipeline->region_count =
            (int32_t)mr_max(pipeline->region_count, program->nodes[id].region + 1);
        /* A native function may keep state that belongs to its thread. */
        if (program->nodes[id].calls_natives)
            pipeline->most_threads = 1;
    }
    pipeline->regions = MR_NEW(RegionTurn, pipeline->region_count);
    mr_reader_start(&pipeline->reader, iterations.begin);
    return pipeline;
}

MrBatch *mr_pipeline_take(MrPipeline *pipeline) {
    while (!pipeline->is_stopped && !mr_must_stop(&pipeline->run->services)) {
        if (!pipeline->thread_count) {
            if (must_pause(pipeline, true)) {
                pipeline->is_pausing = false;
                return NULL;
            }
            if (!gains_by_threads(pipeline))
                return run_one_batch(pipeline);
            start_threads(pipeline);
        }
        MrBatchQueue *queue = &pipeline->finished;
        if (pipeline->run->services.caller && !mr_batch_queue_await(queue))
            continue;
        MrBatch *batch = mr_batch_queue_take(queue);
        if (batch)
            return batch;
        join_threads(pipeline);
    }
    stop_threads(pipeline);
    return NULL;
}

void mr_pipeline_give_back(MrPipeline *pipeline, MrBatch *batch, bool stops) {
    pipeline->has_ended = batch->is_last && !batch->is_lost && !batch->fault.site;
    pipeline->is_stopped = batch->is_last || stops;
    mr_pool_give_back(&pipeline->run->pool, batch);
}

void mr_pipeline_pause(MrPipeline *pipeline) {
    pipeline->is_pausing = true;
}

void mr_close_pipeline(MrRun *run) {
    MrPipeline *pipeline = run->pipeline;
    if (!pipeline)
        return;
    stop_threads(pipeline);
    run->pipeline = NULL;
    mr_halos_destroy(pipeline->halos, pipeline->run->program);
    mr_reader_finish(&pipeline->reader);
    for (WorkerTurns *turns = pipeline->workers, *next = NULL; turns; turns = next) {
        next = turns->next;
        free(turns);
    }
    free(pipeline->regions);
    free(pipeline);
}
