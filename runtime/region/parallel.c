/* A parallel region. Whole slices run fused. Start-up, the end of the input, the replay of a
 * fault and whatever no kernel could compute run filter by filter. Like the fused code, they need
 * nothing but the region's inputs. */
#include "runtime/base/support.h"
#include "runtime/launch/packing.h"
#include "runtime/launch/transfers.h"
#include "runtime/region/firing.h"
#include "runtime/region/settings.h"

#include <stdlib.h>
#include <string.h>

enum { FEWEST_CONVOLVED = 64 }; /* firings that repay the transforms of a whole window */

/* Gives a filter whose state was removed the counters of a firing, and its first other state. One
 * with handlers starts from its settings, and fires on a copy of them in `spare`. */
static void seek(const MrNode *node, int64_t number, MrScalar *spare, MrFiring *firing) {
    if (!node->restart.period)
        return;
    if (spare) {
        firing->state = memcpy(spare, firing->state, sizeof(MrScalar) * node->state_length);
    } else {
        memset(firing->state, 0, sizeof(MrScalar) * node->state_length);
        if (node->initial_length)
            memcpy(firing->state, node->initial, sizeof(MrScalar) * node->initial_length);
    }
    if (number >= node->restart.settle)
        mr_seek(node, number - node->restart.settle, firing);
}

/* Returns the count reached. */
static int64_t fire_range(MrStage *stage, MrBatch *batch, int32_t id) {
    const MrNode *node = &stage->program->nodes[id];
    int64_t to = mr_min(stage->high[id], batch->to[id]);
    MrScalar *spare =
        node->restart.period && node->handler_count ? MR_NEW(MrScalar, node->state_length) : NULL;
    MrFiring firing = {.services = stage->services};
    for (int64_t from = stage->restart[id]; from < to;) {
        int64_t end = to;
        firing.state = mr_settings_at(stage, id, from, &end);
        firing.convolver = end - from >= FEWEST_CONVOLVED ? stage->convolvers[id] : NULL;
        seek(node, from, spare, &firing);
        from = mr_fire(stage->program, node, stage->views, from, end, &firing);
        if (from == end)
            continue;
        /* An earlier firing that faults only now is one whose output nothing reads. */
        if (from < stage->low[id]) {
            from++;
            continue;
        }
        mr_batch_fault(batch, stage->program, id, from, firing.fault);
        to = from;
    }
    free(spare);
    return to;
}

/* What the node's firings from `restart` to `high` read of an input. */
static MrRange window_of(const MrStage *stage, const MrFlow *flow) {
    return (MrRange){mr_flow_consumed(flow, stage->restart[flow->consumer]),
                     mr_flow_needed(flow, stage->high[flow->consumer])};
}

static void run_node(MrStage *stage, MrBatch *batch, int32_t id) {
    const MrProgram *program = stage->program;
    const MrNode *node = &program->nodes[id];
    const int32_t *outputs = node->channels + node->input_count;
    for (int32_t port = 0; port < node->input_count; port++) {
        const MrFlow *flow = mr_input_of(program, node, port);
        if (mr_is_fused_away(program, flow))
            continue;
        mr_unpack(batch, node->channels[port], window_of(stage, flow));
        stage->views[node->channels[port]] = batch->views[node->channels[port]];
    }
    for (int32_t port = 0; port < node->output_count; port++) {
        const MrFlow *flow = mr_output_of(program, node, port);
        const int64_t begin = mr_flow_produced(flow, stage->restart[id]);
        stage->views[outputs[port]] = (MrView){
            MR_NEW(MrScalar, mr_max(0, mr_flow_produced(flow, stage->high[id]) - begin)), begin};
    }
    const int64_t reached = fire_range(stage, batch, id);
    for (int32_t port = 0; port < node->input_count; port++)
        if (mr_is_fused_away(program, mr_input_of(program, node, port)))
            free(stage->views[node->channels[port]].data);
    for (int32_t port = 0; port < node->output_count; port++) {
        const MrFlow *flow = mr_output_of(program, node, port);
        if (mr_is_fused_away(program, flow))
            continue;
        const int64_t start = mr_flow_produced(flow, stage->low[id]);
        const int64_t length = mr_flow_produced(flow, reached) - start;
        if (length > 0)
            memcpy(mr_view_at(batch->views[outputs[port]], start),
                   mr_view_at(stage->views[outputs[port]], start), sizeof(MrScalar) * length);
        free(stage->views[outputs[port]].data);
    }
}

/* A node that feeds only its own region, and cannot fault, need fire only as far as the later nodes
 * read. At the start and the end of a stream, that is often not at all. */
static void drop_unread_firings(MrStage *stage, int32_t id) {
    const MrNode *node = &stage->program->nodes[id];
    bool matters = node->may_fault;
    int64_t needed = 0;
    for (int32_t port = 0; port < node->output_count; port++) {
        const MrFlow *flow = mr_output_of(stage->program, node, port);
        if (!mr_is_fused_away(stage->program, flow))
            matters = true;
        else if (stage->restart[flow->consumer] < stage->high[flow->consumer])
            needed = mr_max(needed, mr_flow_firings_to_produce(flow, window_of(stage, flow).end));
    }
    if (!matters || stage->low[id] >= stage->high[id])
        stage->high[id] = mr_min(stage->high[id], needed);
}

/* Chooses the firings from the end of one slice to the end of another, and returns whether there
 * are any. -1 stands for that end of the batch. */
static bool choose_firings(MrStage *stage, const MrBatch *batch, int64_t first, int64_t last) {
    bool has_work = false;
    for (int32_t place = 0; place < stage->node_count; place++) {
        const int32_t id = stage->nodes[place];
        const MrNode *node = &stage->program->nodes[id];
        const int64_t firings = mr_firings_in_slice(stage, node);
        stage->low[id] = first < 0 ? batch->from[id] : node->startup + first * firings;
        stage->high[id] =
            last < 0 ? batch->to[id] : mr_min(batch->to[id], node->startup + last * firings);
        has_work |= stage->low[id] < stage->high[id];
    }
    for (int32_t place = stage->node_count - 1; has_work && place >= 0; place--) {
        drop_unread_firings(stage, stage->nodes[place]);
        mr_find_restart(stage->program, stage->nodes[place], stage->low, stage->high,
                        stage->restart);
    }
    return has_work;
}

static void run_nodes(MrStage *stage, MrBatch *batch) {
    for (int32_t place = 0; place < stage->node_count; place++)
        run_node(stage, batch, stage->nodes[place]);
}

/* Computes again what earlier regions have left on a device that has failed. Other threads have
 * taken them on to later batches, so this takes only their settings, which cannot change meanwhile.
 */
static void recompute_resident(const MrStage *stage, MrBatch *batch) {
    const MrProgram *program = stage->program;
    for (const MrStage *earlier = stage - stage->region; earlier <= stage; earlier++) {
        const bool is_parallel = program->regions[earlier->region].parallel;
        if ((is_parallel && earlier == stage) ||
            !mr_forget_resident(batch, program, earlier->region))
            continue;
        for (const MrRecurrence *recurrence = program->recurrences;
             recurrence < program->recurrences + program->recurrence_count; recurrence++)
            if (program->nodes[recurrence->first].region == earlier->region &&
                !recurrence->prints && batch->redos[recurrence->output].stretch.count)
                mr_segmenter_redo(recurrence, &batch->redos[recurrence->output]);
        if (!is_parallel)
            continue;
        MrStage copy;
        mr_stage_create(&copy, program, earlier->region, stage->services);
        mr_settings_copy(&copy, earlier);
        if (choose_firings(&copy, batch, -1, -1))
            run_nodes(&copy, batch);
        mr_stage_destroy(&copy);
    }
}

bool mr_take_over(const MrStage *stage, MrBatch *batch, MrWorkerPool *pool,
                  const MrDeviceError *error) {
    if (!mr_pool_fail(pool, batch->worker, error)) {
        batch->is_lost = batch->is_last = true;
        return false;
    }
    recompute_resident(stage, batch);
    return true;
}

static void run_singly(MrStage *stage, MrBatch *batch, MrWorkerPool *pool, int64_t first,
                       int64_t last) {
    if (batch->is_lost || !choose_firings(stage, batch, first, last))
        return;
    MrDeviceError error = {0};
    for (int32_t id = 0; id < stage->program->channel_count; id++) {
        const MrFlow *flow = &stage->program->channels[id].flow;
        if (batch->resident[id].stays &&
            stage->program->nodes[flow->consumer].region == stage->region)
            mr_fetch_resident(batch, id, window_of(stage, flow), &error);
    }
    if (!mr_is_error(&error) || mr_take_over(stage, batch, pool, &error))
        run_nodes(stage, batch);
}

int64_t mr_first_slice(const MrStage *stage, const MrWorker *worker) {
    return mr_is_offloaded(worker, stage->region) ? stage->first_slice : stage->first_on_host;
}

void mr_choose_slices(const MrStage *stage, MrBatch *batch, int64_t shortest) {
    int64_t first = mr_first_slice(stage, batch->worker);
    int64_t last = MR_UNLIMITED;
    for (int32_t place = 0; place < stage->node_count; place++) {
        const int32_t id = stage->nodes[place];
        const MrNode *node = &stage->program->nodes[id];
        const int64_t firings = mr_firings_in_slice(stage, node);
        first = mr_max(first, mr_divide_up(batch->from[id] - node->startup, firings));
        last = mr_min(last, mr_divide_down(batch->to[id] - node->startup, firings));
    }
    batch->slices = (MrRange){first, last - first < shortest ? first : last};
    batch->error = (MrDeviceError){0};
    batch->is_computed = batch->has_faulted = false;
}

void mr_start_parallel(const MrStage *stage, MrBatch *batch, MrWorkerPool *pool) {
    if (!mr_has_kernels(batch->worker, stage->region))
        return;
    /* A fault in an earlier region may have cut the batch to a length that overruns a loan. */
    if (batch->slices.begin < batch->slices.end &&
        !mr_launch_fits_loans(&batch->worker->launchers[stage->region], batch, batch->slices))
        batch->slices.end = batch->slices.begin;
    mr_pool_begin(pool, batch);
    mr_worker_start(batch->worker, batch, stage->region, stage->states);
}

void mr_wait_parallel(const MrStage *stage, MrBatch *batch, MrWorkerPool *pool) {
    if (!mr_has_kernels(batch->worker, stage->region))
        return;
    mr_worker_wait(batch->worker, batch, stage->region);
    mr_pool_end(pool, batch, stage->region);
}

static void fire_the_rest(MrStage *stage, MrBatch *batch, MrWorkerPool *pool) {
    const MrRange slices = batch->slices;
    if (slices.end <= slices.begin) {
        run_singly(stage, batch, pool, -1, -1);
        return;
    }
    run_singly(stage, batch, pool, -1, slices.begin);
    if (!batch->fault.site ||
        batch->faulty_iteration * stage->program->regions[stage->region].slices >= slices.begin)
        run_singly(stage, batch, pool, batch->has_faulted ? slices.begin : slices.end, -1);
}

void mr_finish_parallel(MrStage *stage, MrBatch *batch, MrWorkerPool *pool) {
    const bool has_kernels = mr_has_kernels(batch->worker, stage->region);
    const bool is_undone = batch->worker->launchers[stage->region].count && !batch->is_computed &&
                           batch->slices.begin < batch->slices.end;
    if (is_undone && has_kernels && !mr_take_over(stage, batch, pool, &batch->error))
        return;
    if (is_undone || batch->has_faulted) {
        mr_unpack_region(batch, stage->program, stage->region);
        mr_forget_resident(batch, stage->program, stage->region);
    }
    if (is_undone)
        batch->slices.end = batch->slices.begin;
    if (!has_kernels)
        mr_pool_begin(pool, batch);
    fire_the_rest(stage, batch, pool);
    for (int32_t place = 0; place < stage->node_count; place++)
        stage->fired[stage->nodes[place]] = batch->to[stage->nodes[place]];
    if (!has_kernels)
        mr_pool_end(pool, batch, stage->region);
}
