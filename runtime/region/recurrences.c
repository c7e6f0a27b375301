/* Hands a recurrence's nodes to its segmenter: gathers their state, and puts it back. */
#include "runtime/base/support.h"
#include "runtime/region/firing.h"
#include "runtime/region/region.h"

#include <stdlib.h>
#include <string.h>

enum {
    FEWEST_SCALARS = 64,     /* that are worth more than the plain code */
    MOST_RECORDED = 1 << 23, /* scalars that one stretch of a filter that prints may push */
};

static MrScalar *move_cells(MrScalar *cells, MrScalar *own, int64_t length, bool gathers) {
    if (length)
        memcpy(gathers ? cells : own, gathers ? own : cells, sizeof *cells * length);
    return cells + length;
}

static void move_state(const MrStage *stage, const MrSegmenter *segmenter, const MrView *views,
                       const int64_t *fired, bool gathers) {
    const MrProgram *program = stage->program;
    const MrRecurrence *recurrence = segmenter->recurrence;
    MrScalar *cells = segmenter->state;
    for (int32_t id = recurrence->first; id <= recurrence->last; id++)
        cells = move_cells(cells, stage->states[id], program->nodes[id].state_length, gathers);
    for (int32_t id = recurrence->first; id <= recurrence->last; id++) {
        const MrNode *node = &program->nodes[id];
        for (int32_t port = 0; port < node->output_count; port++) {
            const MrFlow *flow = mr_output_of(program, node, port);
            if (!mr_is_folded_away(program, flow))
                continue;
            const int64_t start = mr_flow_consumed(flow, fired[flow->consumer]);
            cells = move_cells(cells,
                               mr_view_at(views[node->channels[node->input_count + port]], start),
                               mr_flow_produced(flow, fired[id]) - start, gathers);
        }
    }
    for (; gathers && cells < segmenter->state + recurrence->state_length; cells++)
        cells->i = 0;
}

/* Folded nodes must have made the same whole number of their iterations. */
static bool are_in_step(const MrProgram *program, const MrRecurrence *recurrence,
                        const int64_t *fired) {
    const MrNode *first = &program->nodes[recurrence->first];
    if (recurrence->first == recurrence->last)
        return fired[recurrence->first] > 0 || !first->phases[MR_PREWORK];
    const int64_t lead = fired[recurrence->first] - first->startup;
    for (int32_t id = recurrence->first; id <= recurrence->last; id++)
        if (lead < 0 || (fired[id] - program->nodes[id].startup) * recurrence->firings[0] !=
                            lead * recurrence->firings[id - recurrence->first])
            return false;
    return true;
}

/* Another rank's launches would each need the state from the one before, so they stay here. */
static MrSegmentLauncher *launcher_for(const MrWorkerPool *pool, const MrWorker *worker,
                                       const MrRecurrence *recurrence) {
    const ptrdiff_t number = recurrence - pool->program->recurrences;
    MrSegmentLauncher *own = &worker->segment_launchers[number];
    return worker->has_failed || worker->remote.send || !own->device
               ? &pool->host->segment_launchers[number]
               : own;
}

bool mr_prefers_plain_code(const MrWorkerPool *pool, const MrWorker *worker,
                           const MrRecurrence *recurrence) {
    return !pool->host->device ||
           (recurrence->is_dynamic && !launcher_for(pool, worker, recurrence)->device);
}

/* Runs the firing that a record stands for, from the state in it. `stretch` is where it began. */
static void print_record(const MrStage *stage, int32_t id, MrRecurrenceCall call, MrStretch stretch,
                         MrScalar *record) {
    const MrNode *node = &stage->program->nodes[id];
    const MrRecurrence *recurrence = node->recurrence;
    const int64_t position = record[recurrence->state_length - 1].i;
    const int64_t number = position / recurrence->rates.pop;
    const MrScalar *input = stretch.input + position;
    MrFiring firing = {input,
                       &(MrScalar){0},
                       record,
                       .count = 1,
                       .node = id,
                       .services = stage->services,
                       .printed = call.printed->stream};
    if (node->is_dynamic)
        firing.tapes = (MrTapes){input, .behind = INT32_MAX, .rules = &node->rules[MR_WORK]};
    mr_run_phase(node, MR_WORK, &firing);
    if (stretch.batch)
        call.printed->ends[mr_max(0, mr_iteration_of(node, call.fired[id] + number) + 1 -
                                         stretch.batch->first)] = ftell(call.printed->stream);
}

/* The records go to the segmenter's own memory, and the host needs all the input. */
static MrStretch fire_and_print(const MrStage *stage, int32_t id, MrRecurrenceCall call,
                                MrSegmentLauncher *launcher) {
    MrSegmenter *segmenter = stage->segmenters[id];
    const MrRecurrence *recurrence = segmenter->recurrence;
    MrStretch stretch = call.stretch;
    stretch.count = mr_min(stretch.count, MOST_RECORDED / recurrence->rates.push);
    const int64_t later = call.stretch.count - stretch.count;
    mr_segments_fetch_input(recurrence, stretch, stretch.count, &launcher->error);
    if (mr_is_error(&launcher->error))
        return call.stretch;
    segmenter->records = segmenter->records ? segmenter->records : MR_NEW(MrScalar, MOST_RECORDED);
    stretch.batch = NULL;
    stretch.output = segmenter->records;
    mr_segmenter_fire(segmenter, launcher, &stretch);
    for (MrScalar *record = segmenter->records; record < stretch.output;
         record += recurrence->rates.push)
        print_record(stage, id, call, call.stretch, record);
    stretch.count += later;
    stretch.write_at = call.stretch.write_at;
    return stretch;
}

MrStretch mr_fire_recurrence(MrStage *stage, int32_t id, MrRecurrenceCall call) {
    const MrProgram *program = stage->program;
    MrSegmenter *segmenter = stage->segmenters[id];
    const MrRecurrence *recurrence = segmenter->recurrence;
    if (call.stretch.count *
                mr_max(recurrence->rates.pop, recurrence->prints ? 0 : recurrence->rates.push) <
            FEWEST_SCALARS ||
        mr_prefers_plain_code(call.pool, call.worker, recurrence) ||
        !are_in_step(program, recurrence, call.fired))
        return call.stretch;
    if (!recurrence->prints)
        call.stretch.output = mr_view_at(call.views[recurrence->output], call.stretch.write_at);
    call.stretch.input = recurrence->input >= 0
                             ? mr_view_at(call.views[recurrence->input], call.stretch.read_at)
                             : call.stretch.output;
    MrSegmentLauncher *launcher = launcher_for(call.pool, call.worker, recurrence);

    const int64_t in_segments = segmenter->counts.in_segments;
    move_state(stage, segmenter, call.views, call.fired, true);
    MrStretch left = call.stretch;
    if (recurrence->prints)
        left = fire_and_print(stage, id, call, launcher);
    else
        mr_segmenter_fire(segmenter, launcher, &left);
    for (int32_t member = id; member <= recurrence->last; member++)
        call.fired[member] += recurrence->is_dynamic ? left.fired
                                                     : (call.stretch.count - left.count) *
                                                           recurrence->firings[member - id];
    move_state(stage, segmenter, call.views, call.fired, false);
    if (recurrence->pops_vary)
        left.read_at += segmenter->state[program->nodes[id].state_length].i;
    launcher->firings += segmenter->counts.in_segments - in_segments;
    *call.error = launcher->error;
    launcher->error = (MrDeviceError){0};
    return left;
}
