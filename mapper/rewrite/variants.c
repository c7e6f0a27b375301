/* Makes each rewritten graph once, for the first profile that chooses it. */
#include "ir/graph/verify.h"
#include "ir/transform/share.h"
#include "mapper/rewrite/rewrite.h"

struct Variants {
    Arena *arena;
    const IrGraph *graph;
    const Regions *regions;
    bool chains;
    const Candidates *candidates;
    GHashTable *made; /* the choices, as text, to their Rewritten */
};

Variants *mapper_new_variants(Arena *arena, const IrGraph *graph, const Regions *regions,
                              bool chains) {
    return ARENA_COPY(arena, Variants, arena, graph, regions, chains,
                      mapper_find_candidates(arena, graph, regions),
                      arena_map(arena, g_str_hash, g_str_equal));
}

/* Each region counts firings in its own iteration, so each channel gets ends that count alike. */
const IrGraph *mapper_live_part(Arena *arena, Rewritten rewritten) {
    IrGraph *graph = ir_graph_new(arena);
    FOR_EACH (IrNode, node, rewritten.graph->nodes) {
        if (node->id != (int32_t)node_index)
            continue;
        g_ptr_array_add(graph->nodes, node);
        FOR_EACH (const IrChannel, input, node->inputs) {
            IrChannel *channel = arena_copy(arena, input, sizeof *input);
            const Region *from = rewritten.regions->placements[input->producer->id].region;
            const Region *to = rewritten.regions->placements[input->consumer->id].region;
            if (from != to) {
                channel->producer = arena_copy(arena, input->producer, sizeof(IrNode));
                channel->consumer = arena_copy(arena, input->consumer, sizeof(IrNode));
                channel->producer->repetitions *= to ? to->span : 1;
                channel->consumer->repetitions *= from ? from->span : 1;
            }
            g_ptr_array_add(graph->channels, channel);
        }
    }
    return graph;
}

static Rewritten *make_variant(const Variants *variants, const GPtrArray *combinations,
                               bool is_for_gpu) {
    Arena *arena = variants->arena;
    FOR_EACH (const Combination, combination, combinations)
        mapper_form_of(variants->candidates, combination->candidate);
    const Rewritten rewritten = mapper_rewrite(arena, variants->graph, variants->regions,
                                               combinations, is_for_gpu, variants->chains);
    ir_share_code(arena, rewritten.graph);
    g_autoptr(Arena) scratch = arena_new();
    ir_verify_after("rewrite", ir_verify_graph(mapper_live_part(scratch, rewritten)));
    return arena_copy(arena, &rewritten, sizeof rewritten);
}

/* Profiles that share a graph still have their own reasons. */
static Rewritten with_reasons(Arena *arena, Rewritten rewritten, const GPtrArray *combinations) {
    Regions *regions = arena_copy(arena, rewritten.regions, sizeof *regions);
    regions->transformations = arena_list(arena);
    g_ptr_array_extend(regions->transformations, rewritten.regions->transformations, NULL, NULL);
    FOR_EACH (const Combination, combination, combinations) {
        gpointer *place =
            &regions->transformations->pdata[combinations->len - 1 - combination_index];
        Transformation *made = *place = arena_copy(arena, *place, sizeof *made);
        made->gain = combination->gain;
        made->is_asked = combination->is_asked;
    }
    return (Rewritten){rewritten.graph, regions};
}

Rewritten mapper_choose_variant(Arena *arena, Variants *variants, const Profile *profile,
                                const Knobs *knobs) {
    g_autoptr(Arena) scratch = arena_new();
    const GPtrArray *combinations = mapper_combine(scratch, variants->candidates, profile, knobs);
    const bool is_for_gpu = profile->model.kind == MR_DEVICE_GPU;
    g_autoptr(GString) choices = g_string_new(is_for_gpu ? "gpu" : "cpu");
    FOR_EACH (const Combination, combination, combinations)
        g_string_append_printf(choices, ";%d-%d,%d,%d", combination->candidate->first->id,
                               combination->candidate->last->id, combination->convolution.points,
                               combination->convolution.retries);
    Rewritten *rewritten = g_hash_table_lookup(variants->made, choices->str);
    if (!rewritten) {
        rewritten = make_variant(variants, combinations, is_for_gpu);
        g_hash_table_insert(variants->made, arena_format(variants->arena, "%s", choices->str),
                            rewritten);
    }
    return with_reasons(arena, *rewritten, combinations);
}
