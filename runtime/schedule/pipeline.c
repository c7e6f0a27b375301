#include "runtime/schedule/pipeline.h"

#include "runtime/base/support.h"
#include "runtime/control/calls.h"
#include "runtime/report/timing.h"
#include "runtime/schedule/batch_queue.h"
#include "runtime/schedule/batch_reader.h"
#include "runtime/schedule/halo.h"

#include <stdlib.h>
#include <string.h>

enum { FEWEST_OVERLAPPED = 3 }; /* batches */

typedef struct LaunchThreads LaunchThreads;

/* One thread starts a worker's launches of a region, and another waits for them, so that several
 * are under way before the region's own thread sees them. Some drivers compute as they start. */
struct LaunchThreads {
    LaunchThreads *_Atomic next;
    MrPipeline *pipeline;
    const MrWorker *worker;
    MrStage *stage;
    MrBatchQueue waiting, started, finished;
    pthread_t starter, waiter;
};

typedef struct {
    MrPipeline *pipeline;
    int32_t region; /* one past the last for the pipeline's caller */
    MrBatchQueue queue;
    LaunchThreads *_Atomic launch_threads; /* the stage before adds to them */
    pthread_t thread;
} RegionThread;

struct MrPipeline {
    MrRun *run;
    MrBatchReader reader;
    MrHalo *halos;
    int64_t longest_batch; /* if this is limited, only one is under way */
    int32_t region_count;
    void (*take_calls)(void *);
    void *context;
    RegionThread *region_threads; /* NULL while the caller's thread does all the work */
    pthread_t reader_thread;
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

static MrBatch *take_batch(MrPipeline *pipeline, bool is_idle) {
    return mr_pool_take(&pipeline->run->pool,
                        mr_min(count_left(pipeline, is_idle), pipeline->longest_batch),
                        &pipeline->reader.batch_size);
}

static void read_batch(MrPipeline *pipeline, MrBatch *batch) {
    const MrProgram *program = pipeline->run->program;
    mr_reader_lay_out(&pipeline->reader, batch);
    mr_halos_carry(pipeline->halos, program, batch, -1, true);
    mr_reader_gather(&pipeline->reader, batch);
    if (pipeline->take_calls && !pipeline->region_threads)
        pipeline->take_calls(pipeline->context);
    else if (mr_control_has_calls(pipeline->run->control) && mr_pool_drain(&pipeline->run->pool))
        mr_control_deliver(pipeline->run);
    const double start = mr_seconds();
    mr_reader_fill(&pipeline->reader, batch);
    mr_note_reading(pipeline->run, start);
    mr_pool_note_reading(&pipeline->run->pool, batch, mr_seconds() - start);
    if (!batch->is_last)
        mr_halos_carry(pipeline->halos, program, batch, -1, false);
}

/* A launch writes ahead of its range, so the history goes in after it. */
static void run_region(MrPipeline *pipeline, int32_t region, MrBatch *batch) {
    MrRun *run = pipeline->run;
    MrStage *stage = &run->stages[region];
    const bool is_parallel = run->program->regions[region].parallel;
    const double start = mr_seconds();
    if (batch->is_lost)
        return;
    mr_halos_carry(pipeline->halos, run->program, batch, region, true);
    if (is_parallel)
        mr_finish_parallel(stage, batch, &run->pool);
    else
        mr_run_sequential(stage, batch, &run->pool);
    mr_note_region(run, stage, batch, start);
    if (!batch->is_last)
        mr_halos_carry(pipeline->halos, run->program, batch, region, false);
}

/* With one core, one batch that goes through every stage stays in its cache. */
static MrBatch *run_one_batch(MrPipeline *pipeline) {
    MrRun *run = pipeline->run;
    MrBatch *batch = take_batch(pipeline, true);
    read_batch(pipeline, batch);
    for (int32_t region = 0; region < pipeline->region_count && !batch->is_lost; region++) {
        if (run->program->regions[region].parallel) {
            mr_choose_slices(&run->stages[region], batch, 1);
            mr_start_parallel(&run->stages[region], batch, &run->pool);
            mr_wait_parallel(&run->stages[region], batch, &run->pool);
        }
        run_region(pipeline, region, batch);
    }
    return batch;
}

static void *start_launches(void *argument) {
    LaunchThreads *threads = argument;
    for (MrBatch *batch = NULL; (batch = mr_batch_queue_take(&threads->waiting));) {
        if (threads->pipeline->is_stopped || batch->is_lost)
            batch->slices.end = batch->slices.begin;
        mr_start_parallel(threads->stage, batch, &threads->pipeline->run->pool);
        mr_batch_queue_put(&threads->started, batch);
    }
    return NULL;
}

static void *await_launches(void *argument) {
    LaunchThreads *threads = argument;
    for (MrBatch *batch = NULL; (batch = mr_batch_queue_take(&threads->started));) {
        mr_wait_parallel(threads->stage, batch, &threads->pipeline->run->pool);
        mr_batch_queue_put(&threads->finished, batch);
    }
    return NULL;
}

/* Starts them, for a worker's first batch. Gives NULL if the region has no kernels. */
static LaunchThreads *launch_threads_for(RegionThread *thread, const MrBatch *batch) {
    MrRun *run = thread->pipeline->run;
    if (thread->region == thread->pipeline->region_count ||
        !mr_has_kernels(batch->worker, thread->region))
        return NULL;
    for (LaunchThreads *threads = thread->launch_threads; threads; threads = threads->next)
        if (threads->worker == batch->worker)
            return threads;
    LaunchThreads *threads = MR_NEW(LaunchThreads, 1);
    *threads = (LaunchThreads){thread->launch_threads,       thread->pipeline, batch->worker,
                               &run->stages[thread->region], MR_EMPTY_QUEUE,   MR_EMPTY_QUEUE,
                               .finished = MR_EMPTY_QUEUE};
    thread->launch_threads = threads;
    threads->starter = mr_start_thread(start_launches, threads);
    threads->waiter = mr_start_thread(await_launches, threads);
    return threads;
}

static void hand_to(RegionThread *thread, MrBatch *batch) {
    MrRun *run = thread->pipeline->run;
    if (thread->region < thread->pipeline->region_count &&
        run->program->regions[thread->region].parallel)
        mr_choose_slices(&run->stages[thread->region], batch, 1);
    LaunchThreads *threads = launch_threads_for(thread, batch);
    if (threads)
        mr_batch_queue_put(&threads->waiting, batch);
    mr_batch_queue_put(&thread->queue, batch);
}

static void *run_region_thread(void *argument) {
    RegionThread *thread = argument;
    bool has_ended = false;
    for (MrBatch *batch = NULL; (batch = mr_batch_queue_take(&thread->queue));) {
        LaunchThreads *threads = launch_threads_for(thread, batch);
        if (threads && !mr_batch_queue_take(&threads->finished))
            break;
        batch->is_lost |= has_ended || thread->pipeline->is_stopped;
        run_region(thread->pipeline, thread->region, batch);
        has_ended |= batch->is_last;
        hand_to(thread + 1, batch);
    }
    mr_batch_queue_close(&thread[1].queue);
    return NULL;
}

static void *read_batches(void *argument) {
    MrPipeline *pipeline = argument;
    for (bool is_last = false; !is_last && !must_pause(pipeline, false);) {
        MrBatch *batch = take_batch(pipeline, false);
        if (!batch)
            break;
        read_batch(pipeline, batch);
        is_last = batch->is_last;
        hand_to(pipeline->region_threads, batch);
    }
    mr_batch_queue_close(&pipeline->region_threads->queue);
    return NULL;
}

static void start_threads(MrPipeline *pipeline) {
    const int32_t count = pipeline->region_count;
    RegionThread *region_threads = pipeline->region_threads = MR_NEW(RegionThread, count + 1);
    for (int32_t i = 0; i <= count; i++)
        region_threads[i] = (RegionThread){pipeline, i, .queue = MR_EMPTY_QUEUE};
    for (int32_t i = 0; i < count; i++)
        region_threads[i].thread = mr_start_thread(run_region_thread, &region_threads[i]);
    pipeline->reader_thread = mr_start_thread(read_batches, pipeline);
}

/* A thread may have failed to start. */
static void join(pthread_t *thread) {
    if (*thread)
        pthread_join(*thread, NULL);
    *thread = 0;
}

static void empty(MrBatchQueue *queue) {
    mr_batch_queue_close(queue);
    while (mr_batch_queue_take(queue))
        continue;
}

/* This closes each queue once the thread before it has ended, so it works even if that gave up. */
static void join_region(RegionThread *thread) {
    for (LaunchThreads *threads = thread->launch_threads; threads; threads = threads->next) {
        mr_batch_queue_close(&threads->waiting);
        join(&threads->starter);
        mr_batch_queue_close(&threads->started);
        join(&threads->waiter);
        mr_batch_queue_close(&threads->finished);
    }
    mr_batch_queue_close(&thread->queue);
    join(&thread->thread);
    empty(&thread->queue);
    for (LaunchThreads *threads = thread->launch_threads, *next = NULL; threads; threads = next) {
        next = threads->next;
        free(threads);
    }
}

static void join_threads(MrPipeline *pipeline) {
    join(&pipeline->reader_thread);
    for (int32_t i = 0; i <= pipeline->region_count; i++)
        join_region(&pipeline->region_threads[i]);
    free(pipeline->region_threads);
    pipeline->region_threads = NULL;
}

/* Before the end of its input, the reader may be waiting for a batch, or on a pipe that stays open.
 */
static void stop_threads(MrPipeline *pipeline) {
    MrFiles *files = &pipeline->run->files;
    const bool interrupts = !pipeline->has_ended && !files->is_stopping;
    pipeline->is_stopped = true;
    if (!pipeline->region_threads)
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
           mr_pool_overlaps(&run->pool);
}

MrPipeline *mr_pipeline_create(MrRun *run, MrRange iterations, void (*take_calls)(void *),
                               void *context) {
    const MrProgram *program = run->program;
    MrPipeline *pipeline = MR_NEW(MrPipeline, 1);
    *pipeline = (MrPipeline){run,
                             {program, &run->files, run->stages, .iteration_limit = iterations.end},
                             .halos = mr_halos_create(program),
                             .longest_batch = mr_control_longest_batch(run, 0),
                             .take_calls = take_calls,
                             .context = context};
    for (int32_t id = 0; id < program->node_count; id++)
        if (mr_is_in_front(program, id))
            pipeline->region_count =
                (int32_t)mr_max(pipeline->region_count, program->nodes[id].region + 1);
    mr_reader_start(&pipeline->reader, iterations.begin);
    return pipeline;
}

MrBatch *mr_pipeline_take(MrPipeline *pipeline) {
    while (!pipeline->is_stopped && !mr_must_stop(&pipeline->run->services)) {
        if (!pipeline->region_threads) {
            if (must_pause(pipeline, true)) {
                pipeline->is_pausing = false;
                return NULL;
            }
            if (!gains_by_threads(pipeline))
                return run_one_batch(pipeline);
            start_threads(pipeline);
        }
        MrBatchQueue *queue = &pipeline->region_threads[pipeline->region_count].queue;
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
    free(pipeline);
}
