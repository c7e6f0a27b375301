#include "runtime/base/support.h"
#include "runtime/report/stats.h"

/* The first of a partition or, with -1 for that, of the heaviest in the region. */
static const MrBlame *find_blame(const MrPlan *plan, int32_t region, int32_t partition) {
    for (const MrBlame *blame = plan->blames; blame < plan->blames + plan->blame_count; blame++)
        if (partition < 0 ? blame->region == region : blame->partition == partition)
            return blame;
    return NULL;
}

void mr_note_reading(MrRun *run, double start) {
    const double end = mr_seconds();
    run->read_seconds += end - start;
    mr_timeline_add(run->timeline, (MrSpan){MR_TRACK_READ, -1, .start = start, .end = end});
}

void mr_note_writing(MrRun *run, double start) {
    const double end = mr_seconds();
    run->write_seconds += end - start;
    mr_show_progress(run, end);
    mr_timeline_add(run->timeline, (MrSpan){MR_TRACK_WRITE, -1, .start = start, .end = end});
}

void mr_note_region(MrRun *run, MrStage *stage, const MrBatch *batch, double start) {
    const double end = mr_seconds();
    stage->seconds += end - start;
    if (!run->timeline || (run->program->regions[stage->region].parallel && batch->is_computed))
        return;
    const MrBlame *blame = find_blame(batch->worker->plan, stage->region, -1);
    mr_timeline_add(run->timeline, (MrSpan){MR_TRACK_HOST, stage->region, 0,
                                            blame ? blame->name : NULL, start, .end = end});
}

static void consider(MrSlowest *slowest, const MrPlan *plan, const MrBlame *blame, double seconds) {
    if (!blame || seconds <= slowest->seconds)
        return;
    *slowest = (MrSlowest){blame, .seconds = seconds};
    while (blame + slowest->count < plan->blames + plan->blame_count &&
           blame[slowest->count].partition == blame->partition)
        slowest->count++;
}

/* On demand, sequential filters take turns too short to time, so the model says whose time it is.
 */
static void consider_sequential(const MrRun *run, MrSlowest *slowest) {
    const MrProgram *program = run->program;
    const MrPlan *plan = mr_main_worker(run)->plan;
    double seconds = run->steady_seconds - run->read_seconds - run->write_seconds;
    MR_EACH_WORKER (&run->pool, worker)
        seconds -= worker->device ? worker->share.seconds : 0;
    for (int32_t region = 0; region < program->region_count; region++)
        seconds -= run->stages[region].seconds;
    for (const MrBlame *blame = plan->blames; blame < plan->blames + plan->blame_count; blame++)
        if (blame->region >= 0 && blame->region < program->region_count &&
            !program->regions[blame->region].parallel)
            consider(slowest, plan, blame, seconds);
}

MrSlowest mr_find_slowest(const MrRun *run) {
    const MrProgram *program = run->program;
    const MrWorker *worker = mr_main_worker(run);
    const MrPlan *plan = worker->plan;
    MrSlowest slowest = {0};
    consider(&slowest, plan, find_blame(plan, -1, -1), run->read_seconds);
    consider(&slowest, plan, find_blame(plan, program->region_count, -1), run->write_seconds);
    for (const MrStage *stage = run->stages; stage < run->stages + program->region_count; stage++) {
        const MrLauncher *launcher = &worker->launchers[stage->region];
        if (!launcher->submitter)
            consider(&slowest, plan, find_blame(plan, stage->region, -1), stage->seconds);
        for (int32_t i = 0; launcher->submitter && i < launcher->count; i++)
            consider(&slowest, launcher->device->plan,
                     find_blame(launcher->device->plan, stage->region, launcher->partitions[i].id),
                     launcher->calls[i].seconds);
    }
    if (program->part_count)
        consider_sequential(run, &slowest);
    return slowest;
}
