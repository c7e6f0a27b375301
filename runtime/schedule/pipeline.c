/* Reading, each region and writing are the stages of a pipeline, each on a thread of its own. A few
 * batches go round it, so memory does not grow with the input. Before a stage sees a batch, it may
 * pass through a desk of its worker, so that several launches are under way at once. */
#include "runtime/base/support.h"
#include "runtime/run/run.h"
#include "runtime/schedule/batch_queue.h"
#include "runtime/schedule/halo.h"

#include <stdlib.h>
#include <string.h>

typedef struct Pipeline Pipeline;
typedef struct Desk Desk;

/* Starts one worker's launches of a region, and waits for them. Some drivers compute in the thread
 * that starts, so each duty has its own. */
struct Desk {
    Desk *_Atomic next;
    Pipeline *pipeline;
    const MrWorker *worker;
    MrStage *stage;
    MrTray waiting, started, landed;
    pthread_t starter, lander;
};

typedef struct {
    Pipeline *pipeline;
    int32_t region; /* one past the last for writing */
    MrTray tray;
    Desk *_Atomic desks; /* the stage before adds to them */
    pthread_t thread;
} Station;

struct Pipeline {
    MrRun *run;
    MrPlanner planner;
    MrHistory *histories;
    Station *stations;
    _Atomic bool is_stopped; /* the last batch has been written, and any others are dropped */
    bool ok;
};

static MrBatch *take_batch(Pipeline *pipeline) {
    MrPlanner *planner = &pipeline->planner;
    return mr_crew_take(&pipeline->run->crew, planner->iteration_limit - planner->next_iteration,
                        &planner->batch_size);
}

static void read_batch(Pipeline *pipeline, MrBatch *batch) {
    const MrProgram *program = pipeline->run->program;
    mr_planner_gather(&pipeline->planner);
    if (mr_control_has_calls(pipeline->run->control) && mr_crew_drain(&pipeline->run->crew))
        mr_control_obey(pipeline->run);
    mr_planner_lay_out(&pipeline->planner, batch);
    mr_histories_carry(pipeline->histories, program, batch, -1, true);
    const double start = mr_seconds();
    mr_planner_fill(&pipeline->planner, batch);
    mr_note_reading(pipeline->run, start);
    if (!batch->is_last)
        mr_histories_carry(pipeline->histories, program, batch, -1, false);
}

/* A launch writes ahead of its range, so the history goes in after it. */
static void run_region(Pipeline *pipeline, int32_t region, MrBatch *batch) {
    MrRun *run = pipeline->run;
    MrStage *stage = &run->stages[region];
    const bool is_parallel = run->program->regions[region].parallel;
    const double start = mr_seconds();
    if (is_parallel && !batch->is_lost)
        mr_launch_on_host(stage, batch, &run->crew);
    if (batch->is_lost)
        return;
    mr_histories_carry(pipeline->histories, run->program, batch, region, true);
    (is_parallel ? mr_finish_parallel : mr_run_sequential)(stage, batch);
    mr_note_region(run, stage, batch, start);
    if (!batch->is_last)
        mr_histories_carry(pipeline->histories, run->program, batch, region, false);
}

static void write_batch(Pipeline *pipeline, MrBatch *batch) {
    MrRun *run = pipeline->run;
    const double start = mr_seconds();
    pipeline->ok = !batch->is_lost && mr_write_batch(run, batch);
    mr_note_writing(run, start);
    if (pipeline->ok)
        memcpy(run->fired, batch->to, sizeof *batch->to * run->program->node_count);
    if (pipeline->ok && batch->fault.site) {
        mr_hide_progress(run);
        mr_fault_report(mr_messages(), batch->fault, run->program->nodes[batch->faulty_node].path);
    }
    pipeline->ok &= !batch->fault.site;
    pipeline->is_stopped = batch->is_last || !pipeline->ok;
}

/* With one core, one batch that goes through every stage stays in its cache. */
static void work_alone(Pipeline *pipeline) {
    MrRun *run = pipeline->run;
    MrBatch *batch = take_batch(pipeline);
    read_batch(pipeline, batch);
    for (int32_t region = 0; region < run->program->region_count && !batch->is_lost; region++) {
        if (run->program->regions[region].parallel) {
            mr_choose_slices(&run->stages[region], batch, 1);
            mr_start_parallel(&run->stages[region], batch, &run->crew);
            mr_land_parallel(&run->stages[region], batch, &run->crew);
        }
        run_region(pipeline, region, batch);
    }
    write_batch(pipeline, batch);
    mr_crew_give_back(&run->crew, batch);
}

static void *start_launches(void *argument) {
    Desk *desk = argument;
    for (MrBatch *batch = NULL; (batch = mr_tray_take(&desk->waiting));) {
        if (desk->pipeline->is_stopped || batch->is_lost)
            batch->slices.end = batch->slices.begin;
        mr_start_parallel(desk->stage, batch, &desk->pipeline->run->crew);
        mr_tray_put(&desk->started, batch);
    }
    mr_tray_close(&desk->started);
    return NULL;
}

static void *land_launches(void *argument) {
    Desk *desk = argument;
    for (MrBatch *batch = NULL; (batch = mr_tray_take(&desk->started));) {
        mr_land_parallel(desk->stage, batch, &desk->pipeline->run->crew);
        mr_tray_put(&desk->landed, batch);
    }
    return NULL;
}

/* Opens it, for a worker's first batch. Gives NULL if the batch stays on the host. */
static Desk *desk_for(Station *station, const MrBatch *batch) {
    MrRun *run = station->pipeline->run;
    if (station->region == run->program->region_count ||
        !mr_is_away(batch->worker, station->region))
        return NULL;
    for (Desk *desk = station->desks; desk; desk = desk->next)
        if (desk->worker == batch->worker)
            return desk;
    Desk *desk = MR_NEW(Desk, 1);
    *desk = (Desk){
        station->desks, station->pipeline, batch->worker,          &run->stages[station->region],
        MR_EMPTY_TRAY,  MR_EMPTY_TRAY,     .landed = MR_EMPTY_TRAY};
    desk->starter = mr_start_thread(start_launches, desk);
    desk->lander = mr_start_thread(land_launches, desk);
    station->desks = desk;
    return desk;
}

static void hand_to(Station *station, MrBatch *batch) {
    MrRun *run = station->pipeline->run;
    if (station->region < run->program->region_count &&
        run->program->regions[station->region].parallel)
        mr_choose_slices(&run->stages[station->region], batch, 1);
    Desk *desk = desk_for(station, batch);
    if (desk)
        mr_tray_put(&desk->waiting, batch);
    mr_tray_put(&station->tray, batch);
}

static void *work_at_station(void *argument) {
    Station *station = argument;
    bool has_ended = false;
    for (MrBatch *batch = NULL; (batch = mr_tray_take(&station->tray));) {
        Desk *desk = desk_for(station, batch);
        if (desk)
            mr_tray_take(&desk->landed);
        batch->is_lost |= has_ended || station->pipeline->is_stopped;
        run_region(station->pipeline, station->region, batch);
        has_ended |= batch->is_last;
        hand_to(station + 1, batch);
    }
    mr_tray_close(&station[1].tray);
    for (Desk *desk = station->desks, *next = NULL; desk; desk = next) {
        mr_tray_close(&desk->waiting);
        pthread_join(desk->starter, NULL);
        pthread_join(desk->lander, NULL);
        next = desk->next;
        free(desk);
    }
    return NULL;
}

static void *read_batches(void *argument) {
    Pipeline *pipeline = argument;
    for (bool is_last = false; !is_last;) {
        MrBatch *batch = take_batch(pipeline);
        if (!batch)
            break;
        read_batch(pipeline, batch);
        is_last = batch->is_last;
        hand_to(pipeline->stations, batch);
    }
    return NULL;
}

static void run_threads(Pipeline *pipeline) {
    MrCrew *crew = &pipeline->run->crew;
    const int32_t count = pipeline->run->program->region_count;
    Station *stations = pipeline->stations = MR_NEW(Station, count + 1);
    for (int32_t i = 0; i <= count; i++)
        stations[i] = (Station){pipeline, i, .tray = MR_EMPTY_TRAY};
    for (int32_t i = 0; i < count; i++)
        stations[i].thread = mr_start_thread(work_at_station, &stations[i]);
    const pthread_t reader = mr_start_thread(read_batches, pipeline);
    while (!pipeline->is_stopped) {
        MrBatch *batch = mr_tray_take(&stations[count].tray);
        write_batch(pipeline, batch);
        mr_crew_give_back(crew, batch);
    }
    /* After a fault, the reader may be waiting for a batch, or on a pipe that stays open. */
    if (!pipeline->ok) {
        mr_crew_halt(crew);
        mr_files_stop(&pipeline->run->files);
    }
    pthread_join(reader, NULL);
    mr_tray_close(&stations[0].tray);
    while (mr_tray_take(&stations[count].tray))
        continue;
    for (int32_t i = 0; i < count; i++)
        pthread_join(stations[i].thread, NULL);
    free(stations);
}

static bool has_several_batches_left(Pipeline *pipeline) {
    return pipeline->planner.iteration_limit - pipeline->planner.next_iteration >
           mr_crew_first(&pipeline->run->crew)->batch_sizes[0];
}

bool mr_run_pipeline(MrRun *run, MrRange iterations) {
    Pipeline pipeline = {run,
                         {run->program, &run->files, .iteration_limit = iterations.end},
                         .histories = mr_histories_create(run->program)};
    mr_planner_start(&pipeline.planner, iterations.begin);
    while (!pipeline.is_stopped)
        (has_several_batches_left(&pipeline) && mr_crew_overlaps(&run->crew)
             ? run_threads
             : work_alone)(&pipeline);
    mr_histories_destroy(pipeline.histories, run->program);
    mr_planner_finish(&pipeline.planner);
    return pipeline.ok && !run->files.has_failed;
}
