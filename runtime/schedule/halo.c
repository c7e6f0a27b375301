#include "runtime/schedule/halo.h"

#include "runtime/base/support.h"
#include "runtime/launch/packing.h"

#include <stdlib.h>
#include <string.h>

struct MrHistory {
    MrScalar *data;
    int64_t length, capacity;
};

static void set_history(MrHistory *history, const MrScalar *data, int64_t length) {
    if (length > history->capacity) {
        free(history->data);
        *history = (MrHistory){MR_NEW(MrScalar, length), .capacity = length};
    }
    history->length = length;
    if (length)
        memcpy(history->data, data, sizeof *data * length);
}

MrHistory *mr_histories_create(const MrProgram *program) {
    MrHistory *histories = MR_NEW(MrHistory, program->channel_count);
    for (int32_t id = 0; id < program->channel_count; id++)
        set_history(&histories[id], program->channels[id].enqueued,
                    program->channels[id].flow.enqueued);
    return histories;
}

void mr_histories_destroy(MrHistory *histories, const MrProgram *program) {
    for (int32_t id = 0; id < program->channel_count; id++)
        free(histories[id].data);
    free(histories);
}

void mr_histories_carry(MrHistory *histories, const MrProgram *program, MrBatch *batch,
                        int32_t region, bool inward) {
    for (int32_t id = 0; id < program->channel_count; id++) {
        const MrFlow *flow = &program->channels[id].flow;
        MrHistory *history = &histories[id];
        if (program->nodes[flow->producer].region != region || mr_is_fused_away(program, flow))
            continue;
        const MrRange kept = {batch->keep[id], mr_flow_produced(flow, batch->to[flow->producer])};
        if (!inward) {
            mr_unpack(batch, id, kept);
            set_history(history, mr_view_at(batch->views[id], kept.begin), kept.end - kept.begin);
        } else if (history->length) {
            memcpy(batch->views[id].data, history->data, sizeof(MrScalar) * history->length);
        }
    }
}
