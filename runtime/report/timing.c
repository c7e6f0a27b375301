#include "runtime/base/support.h"
#include "runtime/report/stats.h"

#include <math.h>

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

/* On demand, the parts have iterations of their own, so a filter counts as often as it has fired.
 */
static double weight_of(const MrRun *run, const MrBlame *blame) {
    const int64_t repetitions = mr_max(1, run->program->nodes[blame->node].repetitions);
    return mr_is_in_front(run->program, blame->node)
               ? blame->share
               : blame->nanoseconds * (double)run->fired[blame->node] / (double)repetitions;
}

/* Keeps the blames in order, the heaviest first. */
static void add_blame(MrSlowest *slowest, MrBlame blame) {
    int32_t place = slowest->count;
    slowest->count = (int32_t)mr_min(place + 1, MR_MOST_BLAMED);
    for (; place > 0 && slowest->blames[place - 1].share < blame.share; place--)
        if (place < MR_MOST_BLAMED)
            slowest->blames[place] = slowest->blames[place - 1];
    if (place < MR_MOST_BLAMED)
        slowest->blames[place] = blame;
}

static double weight_of_partition(const MrRun *run, const MrPlan *plan, const MrBlame *first) {
    double total = 0;
    for (const MrBlame *blame = first;
         blame < plan->blames + plan->blame_count && blame->partition == first->partition; blame++)
        total += weight_of(run, blame);
    return total;
}

static void consider(MrSlowest *slowest, const MrRun *run, const MrPlan *plan, const MrBlame *first,
                     double seconds) {
    if (!first || seconds <= slowest->seconds)
        return;
    const double total =
        mr_is_in_front(run->program, first->node) ? 1 : weight_of_partition(run, plan, first);
    *slowest = (MrSlowest){.seconds = seconds};
    for (const MrBlame *blame = first;
         blame < plan->blames + plan->blame_count && blame->partition == first->partition;
         blame++) {
        MrBlame weighed = *blame;
        weighed.share = total > 0 ? weight_of(run, blame) / total : blame->share;
        add_blame(slowest, weighed);
    }
}

/* On demand, sequential filters take turns too short to time, so their firings say whose time it
 * is. */
static void consider_sequential(const MrRun *run, MrSlowest *slowest) {
    const MrProgram *program = run->program;
    const MrPlan *plan = mr_main_worker(run)->plan;
    const MrBlame *heaviest = NULL;
    double most = 0;
    double total = 0;
    for (const MrBlame *blame = plan->blames; blame < plan->blames + plan->blame_count; blame++) {
        if (blame->region < 0 || blame->region == program->region_count ||
            program->regions[blame->region].parallel || mr_is_in_front(program, blame->node) ||
            (blame > plan->blames && blame[-1].partition == blame->partition))
            continue;
        const double weight = weight_of_partition(run, plan, blame);
        heaviest = heaviest && most >= weight ? heaviest : blame;
        most = fmax(most, weight);
        total += weight;
    }
    consider(slowest, run, plan, heaviest, run->host_seconds * (total > 0 ? most / total : 1));
}

MrSlowest mr_find_slowest(const MrRun *run) {
    const MrProgram *program = run->program;
    const MrWorker *worker = mr_main_worker(run);
    const MrPlan *plan = worker->plan;
    MrSlowest slowest = {0};
    consider(&slowest, run, plan, find_blame(plan, -1, -1), run->read_seconds);
    consider(&slowest, run, plan, find_blame(plan, program->region_count, -1), run->write_seconds);
    for (const MrStage *stage = run->stages; stage < run->stages + program->region_count; stage++) {
        const MrLauncher *launcher = &worker->launchers[stage->region];
        if (!launcher->submitter)
            consider(&slowest, run, plan, find_blame(plan, stage->region, -1), stage->seconds);
        for (int32_t i = 0; launcher->submitter && i < launcher->count; i++)
            consider(&slowest, run, launcher->device->plan,
                     find_blame(launcher->device->plan, stage->region, launcher->partitions[i].id),
                     launcher->calls[i].seconds);
    }
    if (program->part_count)
        consider_sequential(run, &slowest);
    return slowest;
}
