/* Where a late filter takes many firings of the earlier ones at once, as a sum of spectra does,
 * those run in several passes through the same few slots. */
#include "ir/graph/balance.h"
#include "mapper/fusion/fusion.h"

static bool can_repeat(const Stage *stage) {
    bool keeps = stage->output.kept > 0;
    FOR_EACH (const Buffer, source, stage->input.buffers)
        keeps |= source->kept > 0;
    return !keeps && !stage->node->filter->may_fault && !fusion_has_clock(stage) &&
           stage->output.count == stage->output.usage->period;
}

/* Whether the first pass reads only what it makes. The others then do too. */
static bool stays_in_pass(Fusion *fusion, const Stage *stage, int64_t passes) {
    for (int64_t entry = 0; entry < stage->output.count / passes && stage->node->inputs->len;
         entry++) {
        const IrChannel *input = mapper_channel(stage);
        const int64_t start = fusion_window(stage, entry);
        for (int64_t position = start; position < start + input->flow.steady.peek; position++) {
            const Origin origin = fusion_resolve(fusion, input, position);
            if (origin.buffer &&
                (origin.buffer->count % passes ||
                 fusion_entry(origin.buffer, origin.firing) >= origin.buffer->count / passes))
                return false;
        }
    }
    return true;
}

void fusion_block(Fusion *fusion) {
    Partition *partition = fusion->partition;
    int64_t passes = 0;
    int64_t slots = 0;
    int32_t last_reader = 0;
    double most_saved = 0;
    int64_t best_passes = 1;
    guint best_count = 0;
    guint place = 0;
    FOR_EACH (const Stage, stage, partition->stages) {
        if (!can_repeat(stage))
            break;
        const IrNode *const *nodes = (const IrNode *const *)partition->nodes->pdata;
        for (; place < partition->nodes->len && nodes[place]->id <= stage->node->id; place++)
            passes =
                ir_greatest_common_divisor(passes, nodes[place]->repetitions / partition->scale);
        FOR_EACH (const Buffer, source, stage->input.buffers) {
            last_reader = MAX(last_reader, source->usage->last_reader);
            slots += (int64_t)source->count * source->width;
        }
        const double saved = (double)slots * (1 - 1 / (double)passes);
        if (passes < 2 || last_reader > stage->node->id || saved <= most_saved)
            continue;
        most_saved = saved;
        best_passes = passes;
        best_count = stage_index + 1;
    }
    for (guint i = 0; i < best_count; i++)
        if (!stays_in_pass(fusion, partition->stages->pdata[i], best_passes))
            return;
    partition->passes = (int32_t)best_passes;
    for (guint i = 0; i < best_count; i++) {
        Stage *stage = partition->stages->pdata[i];
        stage->output.is_in_passes = true;
        FOR_EACH (Buffer, source, stage->input.buffers)
            source->is_in_passes = source->is_reused = true;
    }
}
