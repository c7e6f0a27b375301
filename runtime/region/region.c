#include "runtime/region/region.h"

#include "runtime/base/support.h"
#include "runtime/region/settings.h"

#include <stdlib.h>
#include <string.h>

/* The states are zero before this. */
static void initialise(MrStage *stage) {
    const MrRegion *region = &stage->program->regions[stage->region];
    stage->first_slice = region->first_iteration * region->slices;
    stage->first_on_host = region->first_after_zeros * region->slices;
    for (const int32_t *id = stage->nodes; id < stage->nodes + stage->node_count; id++) {
        const MrNode *node = &stage->program->nodes[*id];
        if (node->initial_length)
            memcpy(stage->states[*id], node->initial, sizeof(MrScalar) * node->initial_length);
    }
}

void mr_stage_create(MrStage *stage, const MrProgram *program, int32_t region,
                     MrServices *services) {
    const int32_t count = program->node_count;
    *stage = (MrStage){program,
                       region,
                       .nodes = MR_NEW(int32_t, count),
                       .states = MR_NEW(MrScalar *, count),
                       .services = services,
                       .convolvers = MR_NEW(MrConvolver *, count),
                       .segmenters = MR_NEW(MrSegmenter *, count),
                       .fired = MR_NEW(int64_t, count),
                       .low = MR_NEW(int64_t, count),
                       .high = MR_NEW(int64_t, count),
                       .restart = MR_NEW(int64_t, count),
                       .views = MR_NEW(MrView, program->channel_count)};
    for (int32_t id = 0; id < count; id++) {
        const MrNode *node = &program->nodes[id];
        if (node->region != region)
            continue;
        stage->states[id] = MR_NEW(MrScalar, node->state_length);
        stage->convolvers[id] = node->linear ? mr_convolver_create(node->linear) : NULL;
        stage->nodes[stage->node_count++] = id;
    }
    for (int32_t i = 0; i < program->recurrence_count; i++) {
        const int32_t id = program->recurrences[i].first;
        if (program->nodes[id].region == region)
            mr_segmenter_create(stage->segmenters[id] = MR_NEW(MrSegmenter, 1),
                                &program->recurrences[i]);
    }
    initialise(stage);
}

void mr_stage_rewind(MrStage *stage) {
    mr_settings_free(stage);
    for (const int32_t *id = stage->nodes; id < stage->nodes + stage->node_count; id++) {
        stage->fired[*id] = 0;
        memset(stage->states[*id], 0, sizeof(MrScalar) * stage->program->nodes[*id].state_length);
        if (stage->convolvers[*id])
            mr_convolver_rewind(stage->convolvers[*id]);
        if (stage->segmenters[*id])
            mr_segmenter_rewind(stage->segmenters[*id]);
    }
    initialise(stage);
}

void mr_stage_destroy(MrStage *stage) {
    for (int32_t i = 0; i < stage->node_count; i++) {
        MrSegmenter *segmenter = stage->segmenters[stage->nodes[i]];
        if (segmenter)
            mr_segmenter_destroy(segmenter);
        free(segmenter);
        mr_convolver_destroy(stage->convolvers[stage->nodes[i]]);
        free(stage->states[stage->nodes[i]]);
    }
    free((void *)stage->segmenters);
    free((void *)stage->convolvers);
    free(stage->nodes);
    free(stage->states);
    mr_settings_free(stage);
    free(stage->fired);
    free(stage->low);
    free(stage->high);
    free(stage->restart);
    free(stage->views);
}
