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

int32_t mr_packing_region(const MrFile *file) {
    const MrProgram *program = file->files->program;
    if (!file->path || !mr_file_has_samples(file) ||
        !mr_is_in_front(program, program->channels[file->node->channels[0]].flow.consumer))
        return -1;
    const int32_t region = region_beside(program, file);
    return mr_file_words(file) == 1 && mr_is_packable(mr_sample_coding(file)) && region >= 0 &&
                   program->regions[region].parallel
               ? region
               : -1;
}

bool mr_files_may_pack(const MrFiles *files) {
    for (const MrFile *file = files->list; file < files->prints; file++)
        if (file->portion || mr_packing_region(file) >= 0)
            return true;
    return false;
}

int64_t mr_packed_length(const MrPacked *packed, int64_t count) {
    return packed->file
               ? SAMPLES + mr_divide_up(count * sample_size(packed->file), sizeof(MrScalar))
               : 0;
}

void *mr_packed_sample(const MrBatch *batch, int32_t channel, int64_t position) {
    const MrPacked *packed = &batch->packed[channel];
    const int64_t first =
        packed->file->is_output ? packed->positions.begin : batch->views[channel].begin;
    return (char *)(batch->items + packed->offset + SAMPLES) +
           (position - first) * sample_size(packed->file);
}

MrRange mr_pack_channel(MrBatch *batch, const MrProgram *program, int32_t channel, MrRange used,
                        MrLaunch *launch) {
    MrPacked *packed = &batch->packed[channel];
    const bool is_output = packed->file->is_output;
    const MrFlow *flow = &program->channels[channel].flow;
    /* What the writer leaves for a later batch is history, which is kept as scalars. */
    if (is_output)
        packed->positions =
            mr_overlap(used, (MrRange){mr_flow_consumed(flow, batch->from[flow->consumer]),
                                       mr_flow_consumed(flow, batch->to[flow->consumer])});
    const int64_t count = packed->positions.end - packed->positions.begin;
    if (!count)
        return packed->positions;
    if (is_output) {
        batch->items[packed->offset + CLIPPED].i = 0;
        launch->transfers[launch->transfer_count++] =
            (MrTransfer){{packed->offset, packed->offset + SAMPLES}, false};
    }
    launch->transfers[launch->transfer_count++] =
        (MrTransfer){{packed->offset, packed->offset + mr_packed_length(packed, count)}, is_output};
    launch->conversions[launch->conversion_count++] =
        (MrConversion){.coding = mr_sample_coding(packed->file),
                       .scales = mr_holds_floats(packed->file),
                       .is_result = is_output,
                       .scalars = mr_batch_places(batch, channel, packed->positions),
                       .samples = packed->offset + SAMPLES,
                       .clipped = packed->offset + CLIPPED};
    return packed->positions;
}

/* Encoding gives back the very samples that were decoded. */
void mr_pack_input(MrBatch *batch, int32_t channel, MrRange read) {
    MrPacked *packed = &batch->packed[channel];
    const MrView view = batch->views[channel];
    if (read.begin == read.end)
        return;
    mr_encode(mr_sample_coding(packed->file), packed->file->node->item.type, view.data,
              read.begin - view.begin, mr_packed_sample(batch, channel, view.begin));
    packed->positions = (MrRange){view.begin, read.end};
}

void mr_unpack(const MrBatch *batch, int32_t channel, MrRange positions) {
    const MrPacked *packed = &batch->packed[channel];
    const MrRange part = mr_overlap(packed->positions, positions);
    if (part.begin < part.end && !packed->file->is_output)
        mr_decode(mr_sample_coding(packed->file), packed->file->node->item.type,
                  mr_packed_sample(batch, channel, part.begin), part.end - part.begin,
                  mr_view_at(batch->views[channel], part.begin));
}

void mr_unpack_region(MrBatch *batch, const MrProgram *program, int32_t region) {
    for (int32_t id = 0; id < program->channel_count; id++) {
        MrPacked *packed = &batch->packed[id];
        if (!packed->file || region_beside(program, packed->file) != region)
            continue;
        mr_unpack(batch, id, packed->positions);
        packed->positions.end = packed->positions.begin;
    }
}

bool mr_write_positions(MrFile *file, const MrBatch *batch, MrRange positions) {
    const int32_t channel = file->node->channels[0];
    const MrView view = batch->views[channel];
    const MrRange part = mr_overlap(batch->packed[channel].positions, positions);
    if (part.begin == part.end)
        return mr_file_write_scalars(file, mr_view_at(view, positions.begin),
                                     positions.end - positions.begin);
    file->clipped += batch->items[batch->packed[channel].offset + CLIPPED].i;
    return mr_file_write_scalars(file, mr_view_at(view, positions.begin),
                                 part.begin - positions.begin) &&
           mr_file_write_samples(file, mr_packed_sample(batch, channel, part.begin),
                                 part.end - part.begin) &&
           mr_file_write_scalars(file, mr_view_at(view, part.end), positions.end - part.end);
}
