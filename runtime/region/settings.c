#include "runtime/region/settings.h"

#include "runtime/base/support.h"

#include <stdlib.h>
#include <string.h>

struct MrOldSettings {
    MrOldSettings *newer;
    int32_t node;
    int64_t end; /* the first firing that came after the call */
    MrScalar state[];
};

/* Sets the stage's `restart` to the firings that are repeated to go on from those counts. */
static void find_restarts(MrStage *stage, const int64_t *fired) {
    for (int32_t place = stage->node_count - 1; place >= 0; place--) {
        stage->high[stage->nodes[place]] = MR_UNLIMITED;
        mr_find_restart(stage->program, stage->nodes[place], fired, stage->high, stage->restart);
    }
}

/* The firings of a node that the first slice for kernels would repeat, though they have been made.
 */
static int64_t count_repeated(MrStage *stage, int32_t id) {
    for (int32_t place = 0; place < stage->node_count; place++) {
        const MrNode *node = &stage->program->nodes[stage->nodes[place]];
        stage->low[stage->nodes[place]] =
            node->startup + stage->first_slice * mr_firings_in_slice(stage, node);
    }
    find_restarts(stage, stage->low);
    return stage->fired[id] - stage->restart[id];
}

/* Returns the link at the end of the list. */
static MrOldSettings **drop_unreachable(MrStage *stage) {
    find_restarts(stage, stage->fired);
    MrOldSettings **link = &stage->old_settings;
    for (MrOldSettings *old = NULL; (old = *link);) {
        if (old->end > stage->restart[old->node]) {
            link = &old->newer;
        } else {
            *link = old->newer;
            free(old);
        }
    }
    return link;
}

static MrOldSettings *new_settings(const MrNode *node, int32_t id, int64_t end,
                                   const MrScalar *state) {
    const size_t size = sizeof *state * node->state_length;
    MrOldSettings *old = mr_zeroed(1, sizeof *old + size);
    old->node = id;
    old->end = end;
    memcpy(old->state, state, size);
    return old;
}

void mr_settings_keep(MrStage *stage, int32_t id) {
    const MrNode *node = &stage->program->nodes[id];
    int64_t end = MR_UNLIMITED;
    mr_settings_at(stage, id, stage->fired[id] - 1, &end);
    /* After an earlier call at this point, the present settings have never been used. */
    if (!stage->fired[id] || !node->state_length || end != MR_UNLIMITED)
        return;
    *drop_unreachable(stage) = new_settings(node, id, stage->fired[id], stage->states[id]);
    for (int64_t repeated = 0; (repeated = count_repeated(stage, id)) > 0;)
        stage->first_slice += mr_divide_up(repeated, mr_firings_in_slice(stage, node));
    stage->first_on_host = stage->first_slice;
}

MrScalar *mr_settings_at(const MrStage *stage, int32_t id, int64_t firing, int64_t *end) {
    for (MrOldSettings *old = stage->old_settings; old; old = old->newer) {
        if (old->node == id && firing < old->end) {
            *end = mr_min(*end, old->end);
            return old->state;
        }
    }
    return stage->states[id];
}

void mr_settings_copy(MrStage *copy, const MrStage *stage) {
    const MrNode *nodes = stage->program->nodes;
    for (const int32_t *id = stage->nodes; id < stage->nodes + stage->node_count; id++)
        if (!nodes[*id].restart.period || nodes[*id].handler_count)
            memcpy(copy->states[*id], stage->states[*id],
                   sizeof(MrScalar) * nodes[*id].state_length);
    MrOldSettings **link = &copy->old_settings;
    for (const MrOldSettings *old = stage->old_settings; old; old = old->newer) {
        *link = new_settings(&nodes[old->node], old->node, old->end, old->state);
        link = &(*link)->newer;
    }
}

void mr_settings_free(MrStage *stage) {
    for (MrOldSettings *old = NULL; (old = stage->old_settings);) {
        stage->old_settings = old->newer;
        free(old);
    }
}
