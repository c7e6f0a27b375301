#include "runtime/schedule/halo.h"

#include "runtime/base/support.h"
#include "runtime/launch/packing.h"

#include <stdlib.h>
#include <string.h>

struct MrHalo {
    MrScalar *data;
    int64_t length, capacity;
};

static void set_halo(MrHalo *halo, const MrScalar *data, int64_t length) {
    if (length > halo->capacity) {
        MrScalar *larger = MR_NEW(MrScalar, length);
        free(halo->data);
        *halo = (MrHalo){larger, .capacity = length};
    }
    halo->length = length;
    if (length)
        memcpy(halo->data, data, sizeof *data * length);
}

MrHalo *mr_halos_create(const MrProgram *program) {
    MrHalo *halos = MR_NEW(MrHalo, program->channel_count);
    for (int32_t id = 0; id < program->channel_count; id++)
        set_halo(&halos[id], program->channels[id].enqueued, program->channels[id].flow.enqueued);
    return halos;
}

void mr_halos_destroy(MrHalo *halos, const MrProgram *program) {
    for (int32_t id = 0; id < program->channel_count; id++)
        free(halos[id].data);
    free(halos);
}

void mr_halos_carry(MrHalo *halos, const MrProgram *program, MrBatch *batch, int32_t region,
                    bool inward) {
    for (int32_t id = 0; id < program->channel_count; id++) {
        const MrFlow *flow = &program->channels[id].flow;
        MrHalo *halo = &halos[id];
        if (program->nodes[flow->producer].region != region || mr_is_fused_away(program, flow))
            continue;
        const MrRange kept = {batch->keep[id], mr_flow_produced(flow, batch->to[flow->producer])};
        if (!inward) {
            mr_unpack(batch, id, kept);
            set_halo(halo, mr_view_at(batch->views[id], kept.begin), kept.end - kept.begin);
        } else if (halo->length && !(region < 0 && mr_is_lent(batch, id))) {
            memcpy(batch->views[id].data, halo->data, sizeof(MrScalar) * halo->length);
        }
    }
}
