/* Fires the nodes and regions of a run on demand, on channels that grow as they need to. */
#include "common/processor.h"
#include "runtime/base/support.h"
#include "runtime/demand/demand.h"
#include "runtime/region/firing.h"

#include <stdlib.h>
#include <string.h>

void mr_reserve(MrDemand *demand, int32_t channel, int64_t end) {
    MrView *view = &demand->views[channel];
    MrChannelBuffer *buffer = &demand->buffers[channel];
    if (end - view->begin <= buffer->capacity)
        return;
    const MrFlow *flow = &demand->program->channels[channel].flow;
    const MrNode *consumer = &demand->program->nodes[flow->consumer];
    const bool is_unread =
        consumer->kind != MR_WRITER &&
        (mr_has_ended(demand, flow->consumer) || demand->nodes[flow->consumer].fault.site);
    const bool is_done = consumer->is_sink && demand->fired[flow->consumer] >= consumer->startup &&
                         mr_iteration_of(consumer, demand->fired[flow->consumer]) >=
                             demand->run->options->iterations;
    const bool is_flushed = consumer->kind != MR_WRITER ||
                            buffer->keep >= mr_flow_consumed(flow, demand->fired[flow->consumer]);
    if (is_unread || (is_done && is_flushed && !demand->program->route_count))
        buffer->keep = mr_max(buffer->keep, buffer->available);
    const int64_t length = mr_max(0, buffer->written - buffer->keep);
    const MrView old = *view;
    if (2 * (end - buffer->keep) > buffer->capacity) {
        view->data = MR_NEW(MrScalar, 2 * (end - buffer->keep));
        buffer->capacity = 2 * (end - buffer->keep);
    }
    memmove(view->data, mr_view_at(old, buffer->keep), sizeof(MrScalar) * length);
    view->begin = buffer->keep;
    if (view->data != old.data)
        free(old.data);
    if (length > MR_FULLEST_CHANNEL + flow->steady.peek +
                     flow->steady.pop * (consumer->startup + consumer->repetitions))
        demand->overfull = channel;
}

/* The firings that its inputs allow. Inside a parallel region, they come from `planned`. */
static int64_t firings_possible(const MrDemand *demand, int32_t id, const int64_t *planned) {
    const MrNode *node = &demand->program->nodes[id];
    if (demand->nodes[id].fault.site)
        return demand->fired[id];
    int64_t possible = demand->limits[id];
    for (int32_t port = 0; port < node->input_count; port++) {
        const MrFlow *flow = mr_input_of(demand->program, node, port);
        if (planned && mr_is_fused_away(demand->program, flow))
            possible = mr_min(possible, mr_flow_firings_allowed(flow, planned[flow->producer]));
        else if (!flow->pops_vary)
            possible =
                mr_min(possible,
                       mr_flow_firings_on(flow, demand->buffers[node->channels[port]].available));
    }
    return possible;
}

MrFiring mr_new_firing(const MrDemand *demand, int32_t id) {
    const MrStage *stage = &demand->run->stages[demand->program->nodes[id].region];
    return (MrFiring){.state = stage->states[id],
                      .convolver = stage->convolvers[id],
                      .node = id,
                      .services = &demand->run->services,
                      .printed = demand->nodes[id].printed.stream};
}

/* Runs the handlers that are due, and lowers `to` to the firing that the next message precedes. */
static bool deliver(MrDemand *demand, int32_t id, int64_t *to) {
    MrProgress *progress = &demand->nodes[id];
    if (!progress->receives || progress->fault.site)
        return false;
    const int64_t fired = demand->fired[id];
    *to = mr_min(*to, mr_router_known_until(demand->router, id, NULL));
    bool delivered = false;
    if (*to <= fired && mr_router_known_until(demand->router, id, NULL) <= fired)
        return false;
    for (const MrMessage *message = NULL;
         (message = mr_router_take(demand->router, id, *to > fired));) {
        MrFiring firing = mr_new_firing(demand, id);
        delivered = true;
        if (mr_run_handler(&demand->program->nodes[id], *message, &firing))
            continue;
        progress->fault = firing.fault;
        *to = fired;
        return true;
    }
    *to = mr_min(*to, mr_router_next_arrival(demand->router, id));
    return delivered;
}

static void reserve_outputs(MrDemand *demand, const MrNode *node, int64_t to) {
    for (int32_t port = 0; port < node->output_count; port++) {
        const MrFlow *flow = mr_output_of(demand->program, node, port);
        if (!mr_is_fused_away(demand->program, flow))
            mr_reserve(demand, node->channels[node->input_count + port],
                       mr_flow_produced(flow, to));
    }
}

/* A writer keeps its input until that is in the file. */
void mr_record_firings(MrDemand *demand, int32_t id, int64_t fired, int64_t restart) {
    const MrNode *node = &demand->program->nodes[id];
    demand->fired[id] = fired;
    for (int32_t port = 0; port < node->input_count && node->kind != MR_WRITER; port++) {
        MrChannelBuffer *input = &demand->buffers[node->channels[port]];
        input->keep = mr_max(input->keep,
                             mr_flow_consumed(mr_input_of(demand->program, node, port), restart));
    }
    for (int32_t port = 0; port < node->output_count; port++) {
        MrChannelBuffer *output = &demand->buffers[node->channels[node->input_count + port]];
        output->available = output->written =
            mr_flow_produced(mr_output_of(demand->program, node, port), fired);
    }
}

MrStretch mr_step_recurrence(MrDemand *demand, int32_t id, MrStretch stretch) {
    MrWorkerPool *pool = &demand->run->pool;
    MrDeviceError error = {0};
    stretch = mr_fire_recurrence(&demand->run->stages[demand->program->nodes[id].region], id,
                                 (MrRecurrenceCall){stretch, demand->views, demand->fired, pool,
                                                    demand->batch.worker, &error,
                                                    &demand->nodes[id].printed});
    demand->is_lost |= mr_is_error(&error) && !mr_pool_fail(pool, demand->batch.worker, &error);
    return stretch;
}

static bool fires_as_recurrence(MrDemand *demand, int32_t id, int64_t to) {
    const MrProgram *program = demand->program;
    const MrNode *node = &program->nodes[id];
    const int64_t from = demand->fired[id];
    if (node->region < 0 || !demand->run->stages[node->region].segmenters[id])
        return false;
    reserve_outputs(demand, node, to);
    mr_step_recurrence(
        demand, id,
        (MrStretch){to - from,
                    node->input_count ? mr_flow_consumed(mr_input_of(program, node, 0), from) : 0,
                    .write_at = node->output_count
                                    ? mr_flow_produced(mr_output_of(program, node, 0), from)
                                    : 0});
    return demand->fired[id] > from;
}

static void fire_on_host(MrDemand *demand, int32_t id, int64_t to) {
    const MrNode *node = &demand->program->nodes[id];
    int64_t reached = to;
    if (fires_as_recurrence(demand, id, to)) {
        reached = demand->fired[id];
    } else if (demand->nodes[id].unbounded) {
        reserve_outputs(demand, node, to);
        reached = mr_unbounded_fire(demand->nodes[id].unbounded, to);
    } else if (node->kind != MR_WRITER) {
        MrFiring firing = mr_new_firing(demand, id);
        reserve_outputs(demand, node, to);
        reached = mr_fire(demand->program, node, demand->views, demand->fired[id], to, &firing);
        if (reached < to)
            demand->nodes[id].fault = firing.fault;
    }
    mr_record_firings(demand, id, reached, reached);
}

static bool step_dynamic(MrDemand *demand, int32_t id) {
    const MrProgress *progress = &demand->nodes[id];
    MrDynamic *dynamic = progress->dynamic;
    if (dynamic->is_firing)
        return mr_dynamic_step(dynamic, progress->receives ? demand->fired[id] + 1
                                                           : firings_possible(demand, id, NULL));
    const bool is_wanted =
        demand->fired[id] < progress->may ||
        (dynamic->output >= 0 && demand->buffers[dynamic->output].available < progress->goal);
    int64_t to = is_wanted ? firings_possible(demand, id, NULL) : demand->fired[id];
    const bool delivered = deliver(demand, id, &to);
    return (to > demand->fired[id] && mr_dynamic_step(dynamic, to)) || delivered;
}

/* The turn of a gang's first member fires all of them, as far as each is able to. Each then does
 * the rest by itself. */
static bool step_gang(MrDemand *demand, int32_t id) {
    const MrProgram *program = demand->program;
    const MrGang gang = program->nodes[id].gang;
    if (!gang.fire || id != gang.members[0] || !mr_processor_runs(program->plans->warp_width))
        return false;
    int64_t count = INT32_MAX;
    for (int lane = 0; lane < MR_GANG_SIZE; lane++) {
        const int32_t member = gang.members[lane];
        const MrProgress *progress = &demand->nodes[member];
        const int64_t to = mr_min(progress->may, firings_possible(demand, member, NULL));
        count = progress->is_suspended || progress->is_exact
                    ? 0
                    : mr_min(count, to - demand->fired[member]);
    }
    if (count <= 0)
        return false;
    int64_t ends[MR_GANG_SIZE];
    for (int lane = 0; lane < MR_GANG_SIZE; lane++) {
        ends[lane] = demand->fired[gang.members[lane]] + count;
        reserve_outputs(demand, &program->nodes[gang.members[lane]], ends[lane]);
    }
    if (!mr_fire_gang(program, gang, demand->views, demand->fired,
                      demand->run->stages[program->nodes[id].region].states, (int32_t)count))
        return false;
    for (int lane = 0; lane < MR_GANG_SIZE; lane++)
        mr_record_firings(demand, gang.members[lane], ends[lane], ends[lane]);
    return true;
}

bool mr_step_node(MrDemand *demand, int32_t id) {
    if (demand->nodes[id].dynamic)
        return !demand->nodes[id].is_suspended && step_dynamic(demand, id);
    for (bool moved = step_gang(demand, id);; moved = true) {
        if (demand->nodes[id].is_suspended)
            return moved;
        int64_t to = demand->nodes[id].may;
        if (to > demand->fired[id])
            to = mr_min(to, firings_possible(demand, id, NULL));
        moved |= deliver(demand, id, &to);
        if (to <= demand->fired[id])
            return moved;
        fire_on_host(demand, id, to);
    }
}

void mr_resume_node(MrDemand *demand, int32_t id) {
    MrProgress *progress = &demand->nodes[id];
    progress->is_suspended = false;
    if (progress->dynamic) {
        step_dynamic(demand, id);
        return;
    }
    const int64_t reached = mr_unbounded_resume(progress->unbounded);
    mr_record_firings(demand, id, reached, reached);
}

void mr_take_calls(MrDemand *demand) {
    if (!mr_control_has_calls(demand->run->control))
        return;
    for (int32_t id = 0; id < demand->program->node_count; id++)
        if (mr_holds_back_calls(demand, id))
            return;
    mr_control_deliver(demand->run);
}

bool mr_step_reader(MrDemand *demand, int32_t id) {
    const MrNode *node = &demand->program->nodes[id];
    const MrFlow *flow = mr_output_of(demand->program, node, 0);
    const int64_t fired = demand->fired[id];
    int64_t to = mr_min(demand->nodes[id].may, demand->limits[id]);
    MrFile *file = &demand->run->files.list[id];
    /* Only a read past the last portion finds the end of the input. */
    if (file->portion)
        to = mr_min(to, mr_portion_end(file) + file->portion->is_last);
    if (to <= fired)
        return false;
    reserve_outputs(demand, node, to);
    const double start = mr_seconds();
    const int64_t count = mr_file_read_items(
        file, mr_view_at(demand->views[node->channels[0]], mr_flow_produced(flow, fired)), 1,
        to - fired);
    mr_note_reading(demand->run, start);
    mr_take_calls(demand);
    mr_record_firings(demand, id, fired + count, 0);
    if (file->has_ended)
        demand->limits[id] = demand->fired[id];
    return true;
}

static void copy_span(MrView target, MrView source, MrRange span) {
    if (span.end > span.begin)
        memcpy(mr_view_at(target, span.begin), mr_view_at(source, span.begin),
               sizeof(MrScalar) * (span.end - span.begin));
}

/* A launch wants all its channels in one buffer, so they are copied there and back. */
static void fill_batch(MrDemand *demand, const MrStage *stage) {
    const MrProgram *program = demand->program;
    MrBatch *batch = &demand->batch;
    for (int32_t id = 0; id < program->channel_count; id++) {
        const MrFlow *flow = &program->channels[id].flow;
        const bool leaves = program->nodes[flow->producer].region == stage->region;
        const bool enters = program->nodes[flow->consumer].region == stage->region;
        MrRange *span = &demand->spans[id];
        if (enters == leaves)
            *span = (MrRange){0, -1};
        else if (enters)
            *span = (MrRange){
                demand->buffers[id].keep,
                mr_max(demand->buffers[id].keep, mr_flow_needed(flow, batch->to[flow->consumer]))};
        else
            *span = (MrRange){demand->buffers[id].available,
                              mr_flow_produced(flow, batch->to[flow->producer])};
    }
    mr_batch_lay_out(batch, program, demand->spans);
    for (int32_t id = 0; id < program->channel_count; id++)
        if (program->nodes[program->channels[id].flow.consumer].region == stage->region)
            copy_span(batch->views[id], demand->views[id], demand->spans[id]);
}

static void empty_batch(MrDemand *demand, const MrStage *stage) {
    const MrProgram *program = demand->program;
    const MrBatch *batch = &demand->batch;
    if (batch->fault.site)
        demand->nodes[batch->faulty_node].fault = batch->fault;
    for (int32_t place = stage->node_count - 1; place >= 0; place--) {
        const int32_t id = stage->nodes[place];
        const MrNode *node = &program->nodes[id];
        batch->to[id] = mr_max(batch->to[id], batch->from[id]);
        reserve_outputs(demand, node, batch->to[id]);
        for (int32_t port = 0; port < node->output_count; port++) {
            const int32_t channel = node->channels[node->input_count + port];
            const MrFlow *flow = &program->channels[channel].flow;
            if (!mr_is_fused_away(program, flow))
                copy_span(
                    demand->views[channel], batch->views[channel],
                    (MrRange){demand->spans[channel].begin, mr_flow_produced(flow, batch->to[id])});
        }
        mr_find_restart(program, id, batch->to, demand->limits, stage->restart);
        mr_record_firings(demand, id, batch->to[id], stage->restart[id]);
    }
}

/* Sets how far each of its nodes fires, within a batch. Returns whether any does. */
static bool plan_region(MrDemand *demand, const MrStage *stage) {
    int64_t *to = demand->batch.to;
    bool has_work = false;
    for (int32_t place = 0; place < stage->node_count; place++) {
        const int32_t id = stage->nodes[place];
        const MrNode *node = &demand->program->nodes[id];
        const int64_t fired = demand->fired[id];
        const int64_t most =
            mr_node_firings(node, mr_max(0, mr_iteration_of(node, fired)) +
                                      demand->batch.worker->batch_sizes[node->part]);
        to[id] = mr_max(
            fired, mr_min(mr_min(demand->nodes[id].may, most), firings_possible(demand, id, to)));
        has_work |= to[id] > fired;
    }
    return has_work;
}

static void run_region(MrDemand *demand, MrStage *stage) {
    enum { HOST_LAUNCHES_PER_LAUNCH = 16 };
    const MrProgram *program = demand->program;
    MrBatch *batch = &demand->batch;
    for (int32_t id = 0; id < program->node_count; id++) {
        batch->from[id] = demand->fired[id];
        batch->to[id] =
            program->nodes[id].region == stage->region ? batch->to[id] : demand->fired[id];
    }
    batch->fault = (MrFault){0};
    fill_batch(demand, stage);
    MrWorkerPool *pool = &demand->run->pool;
    /* A launch on the host costs a small part of one on a device. */
    const int64_t shortest =
        mr_divide_up(program->regions[stage->region].shortest_launch,
                     mr_is_offloaded(batch->worker, stage->region) ? 1 : HOST_LAUNCHES_PER_LAUNCH);
    mr_choose_slices(stage, batch, mr_is_automatic(pool) ? shortest : 1);
    mr_start_parallel(stage, batch, pool);
    mr_wait_parallel(stage, batch, pool);
    const double start = mr_seconds();
    mr_finish_parallel(stage, batch, pool);
    mr_note_region(demand->run, stage, batch, start);
    demand->is_lost |= batch->is_lost;
    if (!batch->is_lost)
        empty_batch(demand, stage);
}

bool mr_step_region(MrDemand *demand, MrStage *stage) {
    /* A receiver has its region to itself, and each of its firings is a slice. */
    const int32_t id = stage->nodes[0];
    const int64_t shortest = demand->program->regions[stage->region].shortest_launch;
    for (bool moved = false;; moved = true) {
        if (demand->is_lost || !plan_region(demand, stage))
            return moved;
        int64_t *to = &demand->batch.to[id];
        const int64_t planned = *to;
        moved |= deliver(demand, id, to);
        if (*to < planned && *to <= demand->fired[id])
            return moved;
        if (*to < planned && *to - demand->fired[id] < shortest)
            fire_on_host(demand, id, *to);
        else
            run_region(demand, stage);
    }
}
