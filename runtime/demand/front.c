/* Takes the batches of the front from the pipeline. A channel that leaves the front borrows the
 * batch's memory where it can, so that its items are not copied. */
#include "runtime/base/support.h"
#include "runtime/demand/demand.h"

#include <string.h>

static void take_calls(void *demand) {
    mr_take_calls(demand);
}

/* Moves what is still unread into the channels' own memory, and gives the batch back. */
static void give_back(MrDemand *demand) {
    MrBatch *batch = demand->borrowed;
    if (!batch)
        return;
    for (int32_t id = 0; id < demand->program->channel_count; id++) {
        MrChannelBuffer *buffer = &demand->buffers[id];
        if (!buffer->own)
            continue;
        const MrView borrowed = demand->views[id];
        const int64_t end = buffer->written;
        demand->views[id] = (MrView){buffer->own, buffer->keep};
        buffer->own = NULL;
        buffer->written = buffer->keep;
        mr_reserve(demand, id, end);
        const int64_t start = buffer->keep;
        memcpy(mr_view_at(demand->views[id], start), mr_view_at(borrowed, start),
               sizeof(MrScalar) * (end - start));
        buffer->written = end;
    }
    mr_pipeline_give_back(demand->run->pipeline, batch, false);
    demand->borrowed = NULL;
}

/* A suspended firing would keep pointers into a borrowed batch. The caller's memory has the unread
 * items in place already, unless they came in an earlier portion. */
static void receive(MrDemand *demand, const MrBatch *batch, int32_t channel) {
    const MrFlow *flow = &demand->program->channels[channel].flow;
    MrChannelBuffer *buffer = &demand->buffers[channel];
    MrView *view = &demand->views[channel];
    const int64_t start = buffer->available;
    const int64_t end = mr_flow_produced(flow, batch->to[flow->producer]);
    MrScalar *items = mr_view_at(batch->views[channel], start);
    const int64_t unread = start - buffer->keep;
    const bool is_lent = mr_is_lent(batch, channel);
    if (unread > (is_lent ? start - batch->loans[channel].begin : MR_ROOM_FOR_LEFTOVERS) ||
        demand->nodes[flow->consumer].unbounded) {
        mr_reserve(demand, channel, end);
        memcpy(mr_view_at(*view, start), items, sizeof *items * (end - start));
        return;
    }
    if (!is_lent)
        memcpy(items - unread, mr_view_at(*view, buffer->keep), sizeof *items * unread);
    buffer->own = view->data;
    *view = (MrView){items - unread, buffer->keep};
}

bool mr_step_front(MrDemand *demand) {
    const MrProgram *program = demand->program;
    MrRun *run = demand->run;
    if (!run->pipeline)
        run->pipeline = mr_pipeline_create(run, (MrRange){0, MR_UNLIMITED}, take_calls, demand);
    give_back(demand);
    MrBatch *batch = demand->borrowed = mr_pipeline_take(run->pipeline);
    if (!batch)
        return false;
    demand->is_lost |= batch->is_lost;
    for (int32_t id = 0; id < program->channel_count && !batch->is_lost; id++)
        if (mr_leaves_front(program, id))
            receive(demand, batch, id);
    for (int32_t id = 0; id < program->node_count && !batch->is_lost; id++) {
        if (!program->nodes[id].is_in_front)
            continue;
        mr_record_firings(demand, id, batch->to[id], 0);
        if (batch->is_last)
            demand->limits[id] = batch->to[id];
    }
    return true;
}

void mr_pause_front(MrDemand *demand) {
    if (!demand->run->pipeline)
        return;
    mr_pipeline_pause(demand->run->pipeline);
    while (mr_step_front(demand))
        continue;
}

void mr_close_front(MrDemand *demand) {
    for (int32_t id = 0; id < demand->program->channel_count; id++) {
        if (demand->buffers[id].own)
            demand->views[id].data = demand->buffers[id].own;
        demand->buffers[id].own = NULL;
    }
    if (demand->borrowed)
        mr_pipeline_give_back(demand->run->pipeline, demand->borrowed, true);
    demand->borrowed = NULL;
    mr_close_pipeline(demand->run);
}
