#include "runtime/launch/packing.h"

/* What a channel's packed part of the items holds. */
enum { CLIPPED, SAMPLES };

static int32_t sample_size(const MrFile *file) {
    return mr_sample_size(mr_sample_coding(file));
}

static int32_t region_beside(const MrProgram *program, const MrFile *file) {
    const MrFlow *flow = &program->channels[file->node->channels[0]].flow;
    return program->nodes[file->is_output ? flow->producer : flow->consumer].region;
}

/* A live input is decoded as it comes, to know when a batch is due. */
int32_t mr_packing_region(const MrFile *file) {
    const MrProgram *program = file->files->program;
    if (!file->path || file->is_live || program->part_count)
        return -1;
    const MrCoding coding = mr_sample_coding(file);
    const int32_t region = region_beside(program, file);
    return (coding == MR_CODING_S16 || coding == MR_CODING_S8 || coding == MR_CODING_U8) &&
                   region >= 0 && program->regions[region].parallel
               ? region
               : -1;
}

bool mr_files_may_pack(const MrFiles *files) {
    for (const MrFile *file = files->list; file < files->prints; file++)
        if (mr_packing_region(file) >= 0)
            return true;
    return false;
}

int64_t mr_packed_length(const MrPacked *packed, int64_t count) {
    return packed->file
               ? SAMPLES + mr_divide_up(count * sample_size(packed->file), sizeof(MrScalar))
               : 0;
}

void *mr_packed_samples(const MrBatch *batch, int32_t channel) {
    return batch->items + batch->packed[channel].offset + SAMPLES;
}

static MrRange overlap_of(MrRange a, MrRange b) {
    const int64_t begin = mr_max(a.begin, b.begin);
    return (MrRange){begin, mr_max(begin, mr_min(a.end, b.end))};
}

static MrRange shifted(MrRange range, int64_t shift) {
    return (MrRange){range.begin + shift, range.end + shift};
}

/* Leaves the parts on either side, and returns the last part that it took. */
static MrRange take_from_transfers(MrLaunch *launch, MrRange range, bool is_result) {
    MrRange taken = {0, 0};
    for (int32_t i = launch->transfer_count - 1; i >= 0; i--) {
        MrTransfer *transfer = &launch->transfers[i];
        const MrRange part = overlap_of(transfer->range, range);
        if (transfer->is_result != is_result || part.begin == part.end)
            continue;
        launch->transfers[launch->transfer_count++] =
            (MrTransfer){{part.end, transfer->range.end}, is_result};
        transfer->range.end = part.begin;
        taken = part;
    }
    return taken;
}

static void pack_channel(MrBatch *batch, const MrProgram *program, int32_t channel,
                         MrLaunch *launch) {
    MrPacked *packed = &batch->packed[channel];
    const bool is_output = packed->file->is_output;
    const MrFlow *flow = &program->channels[channel].flow;
    const int64_t shift = batch->views[channel].data - batch->items - batch->views[channel].begin;
    /* What the writer leaves for a later batch is history, which is kept as scalars. */
    const MrRange wanted = is_output
                               ? (MrRange){mr_flow_consumed(flow, batch->from[flow->consumer]),
                                           mr_flow_consumed(flow, batch->to[flow->consumer])}
                               : packed->positions;
    const MrRange taken = take_from_transfers(launch, shifted(wanted, shift), is_output);
    if (taken.begin == taken.end)
        return;
    if (is_output) {
        packed->positions = shifted(taken, -shift);
        batch->items[packed->offset + CLIPPED].i = 0;
        launch->transfers[launch->transfer_count++] =
            (MrTransfer){{packed->offset, packed->offset + SAMPLES}, false};
    }
    const int64_t count = packed->positions.end - packed->positions.begin;
    launch->transfers[launch->transfer_count++] =
        (MrTransfer){{packed->offset, packed->offset + mr_packed_length(packed, count)}, is_output};
    launch->conversions[launch->conversion_count++] =
        (MrConversion){.coding = mr_sample_coding(packed->file),
                       .scales = mr_holds_floats(packed->file),
                       .is_result = is_output,
                       .scalars = shifted(packed->positions, shift),
                       .samples = packed->offset + SAMPLES,
                       .clipped = packed->offset + CLIPPED};
}

static bool is_packed_for(const MrPacked *packed, const MrProgram *program, int32_t region) {
    return packed->file && region_beside(program, packed->file) == region;
}

void mr_pack_launch(MrBatch *batch, const MrProgram *program, int32_t region, MrLaunch *launch) {
    for (int32_t id = 0; id < program->channel_count; id++)
        if (is_packed_for(&batch->packed[id], program, region))
            pack_channel(batch, program, id, launch);
}

static const char *sample_at(const MrBatch *batch, int32_t channel, int64_t position) {
    const MrPacked *packed = &batch->packed[channel];
    return (const char *)mr_packed_samples(batch, channel) +
           (position - packed->positions.begin) * sample_size(packed->file);
}

void mr_unpack(const MrBatch *batch, int32_t channel, MrRange positions) {
    const MrPacked *packed = &batch->packed[channel];
    const MrRange part = overlap_of(packed->positions, positions);
    if (part.begin < part.end && !packed->file->is_output)
        mr_decode(packed->file->coding, mr_holds_floats(packed->file),
                  sample_at(batch, channel, part.begin), part.end - part.begin,
                  mr_view_at(batch->views[channel], part.begin));
}

void mr_unpack_region(MrBatch *batch, const MrProgram *program, int32_t region) {
    for (int32_t id = 0; id < program->channel_count; id++) {
        MrPacked *packed = &batch->packed[id];
        if (!is_packed_for(packed, program, region))
            continue;
        mr_unpack(batch, id, packed->positions);
        packed->positions.end = packed->positions.begin;
    }
}

bool mr_write_positions(MrFile *file, const MrBatch *batch, MrRange positions) {
    const int32_t channel = file->node->channels[0];
    const MrView view = batch->views[channel];
    const MrRange part = overlap_of(batch->packed[channel].positions, positions);
    if (part.begin == part.end)
        return mr_file_write_scalars(file, mr_view_at(view, positions.begin),
                                     positions.end - positions.begin);
    file->clipped += batch->items[batch->packed[channel].offset + CLIPPED].i;
    return mr_file_write_scalars(file, mr_view_at(view, positions.begin),
                                 part.begin - positions.begin) &&
           mr_file_write_samples(file, sample_at(batch, channel, part.begin),
                                 part.end - part.begin) &&
           mr_file_write_scalars(file, mr_view_at(view, part.end), positions.end - part.end);
}
