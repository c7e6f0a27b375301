#include "runtime/schedule/batch_reader.h"

#include "runtime/base/support.h"
#include "runtime/launch/device_portions.h"
#include "runtime/launch/packing.h"
#include "runtime/schedule/loans.h"

#include <stdlib.h>
#include <string.h>

/* Nothing is carried in from earlier iterations, so each node goes back far enough to fill the
 * windows of those after it. */
static void seek(MrBatchReader *reader, int64_t iteration) {
    const MrProgram *program = reader->program;
    int64_t *restart = MR_NEW(int64_t, program->node_count);
    for (int32_t id = program->node_count - 1; id >= 0; id--) {
        const MrNode *node = &program->nodes[id];
        int64_t *fired = &reader->fired[id];
        *fired = mr_node_firings(node, iteration);
        for (int32_t port = 0; port < node->output_count; port++) {
            const MrFlow *flow = mr_output_of(program, node, port);
            const int64_t needed = mr_flow_consumed(flow, restart[flow->consumer]);
            if (!mr_is_fused_away(program, flow))
                *fired = mr_min(*fired, mr_flow_firings_to_produce(flow, needed + 1) - 1);
        }
        mr_find_restart(program, id, reader->fired, reader->limits, restart);
        if (node->kind == MR_READER || node->kind == MR_WRITER)
            mr_file_seek(&reader->files->list[id], *fired);
    }
    for (int32_t id = 0; id < program->channel_count; id++) {
        const MrFlow *flow = &program->channels[id].flow;
        reader->spans[id].begin = mr_flow_produced(flow, reader->fired[flow->producer]);
    }
    reader->next_iteration = iteration;
    free(restart);
}

void mr_reader_start(MrBatchReader *reader, int64_t iteration) {
    const MrProgram *program = reader->program;
    reader->complete = MR_UNLIMITED;
    reader->fired = MR_NEW(int64_t, program->node_count);
    reader->limits = MR_NEW(int64_t, program->node_count);
    reader->needed = MR_NEW(int64_t, program->node_count);
    reader->readings = MR_NEW(MrReading, program->node_count);
    reader->spans = MR_NEW(MrRange, program->channel_count);
    reader->is_fed = mr_find_fed(program);
    for (int32_t id = 0; id < program->node_count; id++)
        reader->limits[id] = !mr_is_in_front(program, id)     ? 0
                             : program->nodes[id].repetitions ? MR_UNLIMITED
                                                              : program->nodes[id].startup;
    if (iteration > 0)
        seek(reader, iteration);
}

void mr_reader_finish(MrBatchReader *reader) {
    free(reader->fired);
    free(reader->limits);
    free(reader->needed);
    free(reader->readings);
    free(reader->spans);
    free(reader->is_fed);
}

/* The iteration up to which a file's portion lets the run go. The last of an input lets it go one
 * further, to find the end. So does an output's, since only items that do not fit show that it is
 * too short. */
static int64_t find_pause(const MrBatchReader *reader, int32_t id, bool is_idle) {
    const MrFile *file = &reader->files->list[id];
    const int64_t items = mr_portion_end(file);
    const int64_t whole = mr_iteration_of(file->node, items);
    const int64_t further = mr_max(whole, 0) + 1;
    if (reader->limits[id] <= items)
        return MR_UNLIMITED;
    if (file->is_output)
        return mr_max(further, is_idle && !mr_has_backlog(file) ? reader->next_iteration + 1 : 0);
    return file->portion->is_last ? further : whole;
}

int64_t mr_reader_allowance(const MrBatchReader *reader, bool is_idle) {
    int64_t end = MR_UNLIMITED;
    for (int32_t id = 0; id < reader->program->node_count; id++)
        if (reader->files->list[id].portion)
            end = mr_min(end, find_pause(reader, id, is_idle));
    return end - mr_min(end, reader->next_iteration);
}

/* Samples for a portion must be the host's, and must fit. */
static bool may_pack(const MrFile *file, const MrBatch *batch) {
    return !file->portion ||
           (!file->portion->card &&
            (!file->is_output || batch->to[file - file->files->list] <= mr_portion_end(file)));
}

static void choose_packing(MrBatch *batch, const MrFiles *files) {
    const MrWorker *worker = batch->worker;
    if (!worker->device || !worker->device->conversions)
        return;
    memset(batch->packed, 0, sizeof *batch->packed * files->program->channel_count);
    for (const MrFile *file = files->list; file < files->prints; file++)
        if (mr_packing_region(file) >= 0 && mr_is_offloaded(worker, mr_packing_region(file)) &&
            may_pack(file, batch))
            batch->packed[file->node->channels[0]] = (MrPacked){.file = file};
}

/* A simulator gets the whole batch with each launch, so nothing can stay on it. */
static void choose_resident(MrBatch *batch, const MrFiles *files) {
    const MrProgram *program = files->program;
    const MrWorker *worker = batch->worker;
    if (!worker->device || !worker->device->copies || worker->device->info.is_simulator)
        return;
    for (int32_t id = 0; id < program->channel_count; id++) {
        const MrFlow *flow = &program->channels[id].flow;
        batch->resident[id] = (MrResident){
            .stays = !mr_is_fused_away(program, flow) && !mr_is_folded_away(program, flow) &&
                     mr_is_in_front(program, flow->consumer) &&
                     mr_runs_on_device(worker, program, flow->producer) &&
                     (mr_runs_on_device(worker, program, flow->consumer) ||
                      mr_portion_is_on(&files->list[flow->consumer], worker->device))};
        batch->redos[id].stretch.count = 0;
    }
}

/* A GPU's first batches are short. This gives the further scalars that a full one takes, unless the
 * run has too few full ones to use this batch again. */
static int64_t count_spare(const MrBatchReader *reader, const MrBatch *batch) {
    const MrProgram *program = reader->program;
    const int64_t usual = batch->worker->batch_sizes[0];
    const int64_t granted = batch->last - batch->first;
    const int64_t earlier = mr_max(0, batch - batch->worker->batches - 1);
    if (mr_most_iterations(reader->files) < MR_MOST_BATCHES * granted + earlier * usual)
        return 0;
    const int64_t more = mr_max(0, usual - granted);
    int64_t spare = 0;
    for (int32_t id = 0; id < program->channel_count; id++) {
        const MrFlow *flow = &program->channels[id].flow;
        const int64_t scalars =
            more * program->nodes[flow->producer].repetitions * flow->steady.push;
        if (!mr_is_fused_away(program, flow) && !mr_is_folded_away(program, flow))
            spare += scalars + mr_packed_length(&batch->packed[id], scalars);
    }
    return spare;
}

/* Sets the batch's iterations and firings, by the reader's `batch_size`. */
static void measure_out(MrBatchReader *reader, MrBatch *batch) {
    const MrProgram *program = reader->program;
    batch->last = reader->next_iteration =
        batch->first + mr_min(reader->batch_size, reader->iteration_limit - batch->first);
    batch->is_last = batch->last == reader->iteration_limit;
    for (int32_t id = 0; id < program->node_count; id++) {
        batch->from[id] = reader->fired[id];
        batch->to[id] =
            mr_min(mr_node_firings(&program->nodes[id], batch->last), reader->limits[id]);
    }
    for (int32_t id = 0; id < program->channel_count; id++) {
        const MrFlow *flow = &program->channels[id].flow;
        batch->ends[id] = reader->spans[id].end =
            mr_is_fused_away(program, flow) ? -1
                                            : mr_flow_produced(flow, batch->to[flow->producer]);
    }
}

void mr_reader_lay_out(MrBatchReader *reader, MrBatch *batch) {
    batch->first = reader->next_iteration;
    batch->has_halos = true;
    batch->is_lost = false;
    batch->fault.site = NULL;
    mr_cut_for_loans(reader, batch->worker);
    measure_out(reader, batch);
    mr_take_loans(reader, batch);
    choose_packing(batch, reader->files);
    choose_resident(batch, reader->files);
    if (!batch->memory)
        batch->spare = count_spare(reader, batch);
    mr_batch_lay_out(batch, reader->program, reader->spans);
    batch->spare = 0;
}

/* The position of the first scalar that a reader gives to the batch. */
static int64_t start_of(const MrBatchReader *reader, const MrBatch *batch, int32_t id) {
    return mr_flow_produced(mr_output_of(reader->program, &reader->program->nodes[id], 0),
                            batch->from[id]);
}

static int64_t read_items(MrBatchReader *reader, MrBatch *batch, int32_t id, int64_t least,
                          int64_t most) {
    MrFile *file = &reader->files->list[id];
    const int32_t channel = file->node->channels[0];
    const int64_t start = start_of(reader, batch, id);
    file->is_mapped = file->is_mappable && batch->takes_mapping[channel];
    file->threads = mr_file_threads(batch->worker);
    reader->readings[id] =
        (MrReading){mr_view_at(batch->views[channel], start),
                    batch->packed[channel].file ? mr_packed_sample(batch, channel, start) : NULL,
                    .gathers = file->is_live};
    return mr_file_fill(file, &reader->readings[id], least, most);
}

void mr_reader_gather(MrBatchReader *reader, MrBatch *batch) {
    const int64_t first = batch->first;
    for (int32_t id = 0; id < reader->program->node_count; id++) {
        const MrFile *file = &reader->files->list[id];
        if (!file->is_live || !mr_is_in_front(reader->program, id))
            continue;
        const int64_t fired = batch->from[id];
        const int64_t most =
            mr_min(batch->to[id], mr_node_firings(file->node, first + reader->batch_size)) - fired;
        const int64_t count = read_items(
            reader, batch, id, mr_min(most, mr_node_firings(file->node, first + 1) - fired), most);
        if (count < most && !file->has_ended)
            reader->batch_size = mr_iteration_of(file->node, fired + count) - first;
    }
    /* What a live input has gathered is still to be run. */
    if (reader->files->is_stopping && reader->iteration_limit - first > reader->batch_size)
        reader->iteration_limit = first + reader->batch_size;
    measure_out(reader, batch);
}

/* What is left of earlier portions comes first, and is on the host. */
static void read_on_device(MrBatchReader *reader, MrBatch *batch, int32_t id, int64_t wanted) {
    MrFile *file = &reader->files->list[id];
    const int64_t width = file->width * mr_file_words(file);
    const int64_t earlier = mr_min(wanted, file->portion->position / width - batch->from[id]);
    read_items(reader, batch, id, earlier, earlier);
    const int64_t count = mr_min(wanted, mr_portion_end(file) - batch->from[id]) - earlier;
    if (count && !mr_read_device_portion(file, batch, count * width)) {
        mr_file_give_up(file);
        batch->is_lost = batch->is_last = true;
        return;
    }
    reader->readings[id].length += count * file->width;
    mr_file_fill(file, &reader->readings[id], wanted, wanted);
}

static void read_input(MrBatchReader *reader, MrBatch *batch, int32_t id) {
    MrFile *file = &reader->files->list[id];
    MrReading *reading = &reader->readings[id];
    const int64_t wanted = batch->to[id] - batch->from[id];
    const int32_t consumer = mr_output_of(reader->program, file->node, 0)->consumer;
    if (mr_is_lent(batch, file->node->channels[0])) {
        file->portion->position = reader->spans[file->node->channels[0]].end;
        return;
    }
    if (file->is_live)
        mr_file_put_back(file, reading, wanted);
    else if (mr_portion_is_on(file, batch->worker->device) &&
             mr_is_in_front(reader->program, consumer) &&
             mr_runs_on_device(batch->worker, reader->program, consumer))
        read_on_device(reader, batch, id, wanted);
    else
        read_items(reader, batch, id, wanted, wanted);
    const int64_t start = start_of(reader, batch, id);
    mr_pack_input(batch, file->node->channels[0],
                  (MrRange){start + reading->undecoded.begin, start + reading->undecoded.end});
    const int64_t count = reading->length / file->width;
    if (count == wanted)
        return;
    reader->limits[id] = batch->to[id] = batch->from[id] + count;
    reader->complete = mr_min(reader->complete, mr_iteration_of(file->node, reader->limits[id]));
    mr_limit_by_inputs(reader->program, reader->limits);
}

static bool is_drained(const MrBatchReader *reader, const MrBatch *batch) {
    for (int32_t id = 0; id < reader->program->node_count; id++) {
        const MrNode *node = &reader->program->nodes[id];
        const bool matters =
            reader->limits[id] != MR_UNLIMITED || node->kind == MR_WRITER || node->prints;
        if (reader->is_fed[id] && matters && batch->to[id] < reader->limits[id])
            return false;
    }
    return true;
}

static void find_history(MrBatchReader *reader, MrBatch *batch) {
    const MrProgram *program = reader->program;
    int64_t *restart = reader->fired;
    for (int32_t id = program->node_count - 1; id >= 0; id--)
        mr_find_restart(program, id, batch->to, reader->limits, restart);
    for (int32_t id = 0; id < program->channel_count; id++) {
        const MrFlow *flow = &program->channels[id].flow;
        const bool is_finished = restart[flow->consumer] >= reader->limits[flow->consumer];
        reader->spans[id].begin = batch->keep[id] =
            is_finished ? mr_flow_produced(flow, batch->to[flow->producer])
                        : mr_flow_consumed(flow, restart[flow->consumer]);
    }
    memcpy(reader->fired, batch->to, sizeof *batch->to * program->node_count);
}

void mr_reader_fill(MrBatchReader *reader, MrBatch *batch) {
    const MrProgram *program = reader->program;
    for (int32_t id = 0; id < program->node_count; id++)
        if (program->nodes[id].kind == MR_READER && mr_is_in_front(program, id))
            read_input(reader, batch, id);
    if (reader->complete != MR_UNLIMITED) {
        mr_limit_by_inputs(program, batch->to);
        mr_hold_back_sources(program, reader->is_fed, reader->complete, batch->from, batch->to,
                             reader->needed);
        batch->is_last |= is_drained(reader, batch);
    }
    find_history(reader, batch);
    for (MrFile *file = reader->files->list; file < reader->files->prints; file++)
        if (file->portion && !file->is_output && !batch->is_lost && !batch->is_last &&
            !mr_fetch_portion_history(file, batch))
            batch->is_lost = batch->is_last = true;
}
