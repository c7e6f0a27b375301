#include "runtime/launch/transfers.h"

#include "runtime/launch/packing.h"

static void add_transfer(const MrBatch *batch, int32_t channel, MrRange positions, bool is_result,
                         MrLaunch *launch) {
    if (positions.begin < positions.end)
        launch->transfers[launch->transfer_count++] =
            (MrTransfer){mr_batch_places(batch, channel, positions), is_result};
}

MrRange mr_leave_resident(MrBatch *batch, int32_t channel, MrRange used) {
    MrResident *resident = &batch->resident[channel];
    resident->positions = used;
    resident->missing = mr_overlap(used, (MrRange){used.begin, batch->keep[channel]});
    return resident->missing;
}

void mr_list_transfers(MrBatch *batch, const MrProgram *program, int32_t region,
                       const MrRange *used, MrLaunch *launch) {
    for (int32_t id = 0; id < program->channel_count; id++) {
        /* What a launch reads beyond the view does not affect its results. */
        const MrRange range =
            mr_overlap(used[id], (MrRange){batch->views[id].begin, batch->ends[id]});
        if (range.begin == range.end)
            continue;
        const bool is_result = program->nodes[program->channels[id].flow.producer].region == region;
        const MrRange spared =
            batch->packed[id].file ? mr_pack_channel(batch, program, id, range, launch)
            : is_result && batch->resident[id].stays ? mr_leave_resident(batch, id, range)
                                                     : batch->resident[id].positions;
        add_transfer(batch, id, (MrRange){range.begin, mr_min(range.end, spared.begin)}, is_result,
                     launch);
        add_transfer(batch, id, (MrRange){mr_max(range.begin, spared.end), range.end}, is_result,
                     launch);
    }
}

void mr_fetch_resident(MrBatch *batch, int32_t channel, MrRange positions, MrDeviceError *error) {
    const MrRange part = mr_overlap(batch->resident[channel].missing, positions);
    if (part.begin < part.end)
        mr_batch_memory_fetch(batch->memory, mr_batch_places(batch, channel, part), error);
}

bool mr_forget_resident(MrBatch *batch, const MrProgram *program, int32_t region) {
    bool was_missing = false;
    for (int32_t id = 0; id < program->channel_count; id++) {
        MrResident *resident = &batch->resident[id];
        if (program->nodes[program->channels[id].flow.producer].region != region)
            continue;
        was_missing |= resident->missing.begin < resident->missing.end;
        *resident = (MrResident){0};
    }
    return was_missing;
}
