/* A sequential region: each node in turn fires as often as it can, and feedback loops go round. */
#include "common/processor.h"
#include "runtime/launch/transfers.h"
#include "runtime/region/firing.h"
#include "runtime/region/region.h"

#include <string.h>

/* Fires one iteration at a time, noting where each one's text ends, so that the prints of several
 * filters can be merged in order. */
static int64_t fire_printing(const MrProgram *program, MrBatch *batch, int32_t id, int64_t from,
                             int64_t to, MrFiring *firing) {
    const MrNode *node = &program->nodes[id];
    MrPrinted *printed = &batch->printed[id];
    firing->printed = printed->stream;
    while (from < to) {
        const int64_t iteration = mr_iteration_of(node, from);
        const int64_t end = mr_min(to, mr_node_firings(node, iteration + 1));
        from = mr_fire(program, node, batch->views, from, end, firing);
        printed->ends[mr_max(0, iteration + 1 - batch->first)] = ftell(printed->stream);
        if (from < end)
            break;
    }
    return from;
}

static int64_t firings_possible(const MrStage *stage, const MrBatch *batch, int32_t id,
                                const int64_t *fired, int64_t iterations) {
    const MrNode *node = &stage->program->nodes[id];
    int64_t possible = mr_min(batch->to[id], mr_node_firings(node, iterations));
    for (int32_t port = 0; port < node->input_count; port++) {
        const MrFlow *flow = mr_input_of(stage->program, node, port);
        if (stage->program->nodes[flow->producer].region == stage->region)
            possible = mr_min(possible, mr_flow_firings_allowed(flow, fired[flow->producer]));
    }
    return possible;
}

/* The node to go on with after this one has fired: the next, or the start of the loop it closes. */
static int32_t next_place(const MrStage *stage, int32_t place) {
    const int32_t id = stage->nodes[place];
    const MrNode *node = &stage->program->nodes[id];
    for (int32_t port = 0; port < node->output_count; port++) {
        const int32_t consumer = mr_output_of(stage->program, node, port)->consumer;
        if (consumer > id)
            continue;
        while (place > 0 && stage->nodes[place] > consumer)
            place--;
        return place;
    }
    return place + 1;
}

/* A gang fires when its last member is reached, and what the others feed then has its turn again.
 * Gives the place to go on with. */
static int32_t fire_gang(MrStage *stage, MrBatch *batch, int32_t place, int64_t *fired,
                         int64_t iterations) {
    const MrGang gang = stage->program->nodes[stage->nodes[place]].gang;
    int64_t count = stage->nodes[place] == gang.members[MR_GANG_SIZE - 1] ? INT32_MAX : 0;
    for (int lane = 0; lane < MR_GANG_SIZE && count > 0; lane++)
        count =
            mr_min(count, firings_possible(stage, batch, gang.members[lane], fired, iterations) -
                              fired[gang.members[lane]]);
    if (count <= 0 ||
        !mr_fire_gang(stage->program, gang, batch->views, fired, stage->states, (int32_t)count))
        return place + 1;
    for (int lane = 0; lane < MR_GANG_SIZE; lane++)
        fired[gang.members[lane]] +=
            lane && gang.members[lane] == gang.members[lane - 1] ? 0 : count;
    while (stage->nodes[place] != gang.members[0])
        place--;
    return place + 1;
}

/* The plain code reads its input on the host. Returns false if the batch is lost. */
static bool fetch_input(const MrStage *stage, MrBatch *batch, MrWorkerPool *pool, int32_t id,
                        MrRange firings) {
    const MrNode *node = &stage->program->nodes[id];
    MrDeviceError error = {0};
    for (int32_t port = 0; port < node->input_count; port++) {
        const MrFlow *flow = mr_input_of(stage->program, node, port);
        mr_fetch_resident(
            batch, node->channels[port],
            (MrRange){mr_flow_consumed(flow, firings.begin), mr_flow_needed(flow, firings.end)},
            &error);
    }
    return !mr_is_error(&error) || mr_take_over(stage, batch, pool, &error);
}

/* Gives a recurrence as many whole firings as its input and the batch allow. */
static void fire_recurrence(MrStage *stage, MrBatch *batch, MrWorkerPool *pool, int32_t id,
                            int64_t *fired, int64_t iterations) {
    const MrProgram *program = stage->program;
    const MrRecurrence *recurrence = stage->segmenters[id]->recurrence;
    MrStretch stretch = {MR_UNLIMITED, .batch = batch};
    for (int32_t member = id; member <= recurrence->last; member++) {
        const int64_t end =
            mr_min(batch->to[member], mr_node_firings(&program->nodes[member], iterations));
        stretch.count =
            mr_min(stretch.count, (end - fired[member]) / recurrence->firings[member - id]);
    }
    if (recurrence->input >= 0) {
        const MrFlow *flow = &program->channels[recurrence->input].flow;
        stretch.read_at = mr_flow_consumed(flow, fired[flow->consumer]);
        if (program->nodes[flow->producer].region == stage->region)
            stretch.count =
                mr_min(stretch.count, (mr_flow_firings_allowed(flow, fired[flow->producer]) -
                                       fired[flow->consumer]) /
                                          recurrence->firings[flow->consumer - id]);
    }
    if (!recurrence->prints) {
        const MrFlow *output = &program->channels[recurrence->output].flow;
        stretch.write_at = mr_flow_produced(output, fired[output->producer]);
    }
    MrDeviceError error = {0};
    mr_fire_recurrence(stage, id,
                       (MrRecurrenceCall){stretch, batch->views, fired, pool, batch->worker, &error,
                                          &batch->printed[id]});
    if (mr_is_error(&error))
        mr_take_over(stage, batch, pool, &error);
}

/* Goes on to the end of so many iterations of the run. With `in_gangs`, members wait for each
 * other. */
static void run_until(MrStage *stage, MrBatch *batch, MrWorkerPool *pool, int64_t *fired,
                      int64_t iterations, bool in_gangs) {
    const MrProgram *program = stage->program;
    MrFiring firing = {.services = stage->services};
    for (int32_t place = 0; place < stage->node_count && !batch->is_lost;) {
        const int32_t id = stage->nodes[place];
        const MrNode *node = &program->nodes[id];
        /* One that prints takes a long batch in parts. */
        for (int64_t before = -1; stage->segmenters[id] && fired[id] > before && !batch->is_lost;) {
            before = fired[id];
            fire_recurrence(stage, batch, pool, id, fired, iterations);
        }
        if (in_gangs && node->gang.fire) {
            place = fire_gang(stage, batch, place, fired, iterations);
            continue;
        }
        const int64_t possible = firings_possible(stage, batch, id, fired, iterations);
        if (possible <= fired[id]) {
            place++;
            continue;
        }
        if (!fetch_input(stage, batch, pool, id, (MrRange){fired[id], possible}))
            return;
        firing.state = stage->states[id];
        firing.convolver = stage->convolvers[id];
        fired[id] = node->prints
                        ? fire_printing(program, batch, id, fired[id], possible, &firing)
                        : mr_fire(program, node, batch->views, fired[id], possible, &firing);
        if (fired[id] < possible)
            mr_batch_fault(batch, program, id, fired[id], firing.fault);
        place = next_place(stage, place);
    }
}

void mr_run_sequential(MrStage *stage, MrBatch *batch, MrWorkerPool *pool) {
    const MrProgram *program = stage->program;
    int64_t *fired = stage->low;
    bool takes_turns = false;
    bool has_gangs = false;
    for (int32_t place = 0; place < stage->node_count; place++) {
        const int32_t id = stage->nodes[place];
        fired[id] = batch->from[id];
        takes_turns |= program->nodes[id].is_ordered;
        has_gangs |= program->nodes[id].gang.fire != NULL;
        if (!program->nodes[id].prints)
            continue;
        rewind(batch->printed[id].stream);
        memset(batch->printed[id].ends, 0, sizeof(int64_t) * (batch->last - batch->first + 1));
    }
    const bool has_kernels = mr_region_has_kernels(program, stage->region);
    if (has_kernels)
        mr_pool_begin(pool, batch);
    /* A recurrence takes over from the plain code after start-up. */
    if (program->recurrence_count && batch->first == 0)
        run_until(stage, batch, pool, fired, 0, false);
    /* Waiting for a gang would change the order of calls. */
    if (has_gangs && !takes_turns && mr_processor_runs(program->plans->warp_width))
        run_until(stage, batch, pool, fired, batch->last, true);
    for (int64_t iterations = takes_turns ? batch->first : batch->last; iterations <= batch->last;
         iterations++)
        run_until(stage, batch, pool, fired, iterations, false);
    if (has_kernels)
        mr_pool_end(pool, batch, stage->region);
}
