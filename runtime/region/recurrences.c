/* Hands a recurrence's nodes to its segmenter: gathers their state, and puts it back. */
#include "runtime/region/region.h"

#include <string.h>

enum { FEWEST_SCALARS = 64 }; /* that are worth more than the plain code */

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
    if (recurrence->pops_vary && gathers)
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
                                       int32_t number) {
    return &(worker->has_failed || worker->remote.send ? pool->host : worker)
                ->segment_launchers[number];
}

MrStretch mr_fire_recurrence(MrStage *stage, int32_t id, MrRecurrenceCall call) {
    const MrProgram *program = stage->program;
    MrSegmenter *segmenter = stage->segmenters[id];
    const MrRecurrence *recurrence = segmenter->recurrence;
    const bool has_input = recurrence->input >= 0;
    MrStretch stretch = call.stretch;
    if (stretch.count * mr_max(recurrence->rates.pop, recurrence->rates.push) < FEWEST_SCALARS ||
        !call.pool->host->device || !are_in_step(program, recurrence, call.fired))
        return stretch;
    stretch.output = mr_view_at(call.views[recurrence->output], stretch.write_at);
    stretch.input =
        has_input ? mr_view_at(call.views[recurrence->input], stretch.read_at) : stretch.output;
    const int32_t number = (int32_t)(recurrence - program->recurrences);
    MrSegmentLauncher *launcher = launcher_for(call.pool, call.worker, number);
    const int64_t in_segments = segmenter->counts.in_segments;
    move_state(stage, segmenter, call.views, call.fired, true);
    mr_segmenter_fire(segmenter, launcher, &stretch);
    for (int32_t member = id; member <= recurrence->last; member++)
        call.fired[member] += recurrence->is_dynamic ? stretch.fired
                                                     : (call.stretch.count - stretch.count) *
                                                           recurrence->firings[member - id];
    move_state(stage, segmenter, call.views, call.fired, false);
    if (recurrence->pops_vary)
        stretch.read_at += segmenter->state[recurrence->state_length - 1].i;
    launcher->firings += segmenter->counts.in_segments - in_segments;
    *call.error = launcher->error;
    launcher->error = (MrDeviceError){0};
    return stretch;
}
