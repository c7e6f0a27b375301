/* A recurrence waits on its own last result. Its instances in parallel branches do not wait on each
 * other's, so they form gangs, each of which runs in SIMD lanes on the host. */
#include "ir/analysis/dependence.h"
#include "ir/code/walk.h"
#include "mapper/regions/regions.h"

enum {
    WIDEST_WINDOW = 64,   /* scalars, which each firing gathers */
    MOST_GATHERED = 4096, /* scalars of state, tables and arrays */
    LARGEST_BODY = 2000,  /* nodes */
    MOST_GANGS = 64,      /* of different code, which is compiled a second time */
};

typedef struct {
    IrVisitor visitor;
    GHashTable *differing;
    bool is_plain; /* every index is the same in all the instances */
} Inspector;

static void inspect_index(IrVisitor *visitor, const IrExpression *index) {
    Inspector *inspector = (Inspector *)visitor;
    inspector->is_plain &= !ir_depends(index, inspector->differing);
}

static void inspect_store(IrVisitor *visitor, const IrStatement *statement) {
    inspect_index(visitor, statement->index);
    inspect_index(visitor, statement->kind == IR_FOR ? statement->value : NULL);
}

static void inspect_load(IrVisitor *visitor, const IrExpression *expression) {
    inspect_index(visitor, expression->variable ? expression->operands[0] : NULL);
}

static bool suits_lanes(const IrFilter *filter) {
    const IrCode *code = filter->code;
    const IrBody body = code->bodies[MR_WORK];
    const MrRates rates = filter->phases[MR_WORK].rates;
    g_autoptr(GHashTable) differing = g_hash_table_new(NULL, NULL);
    int64_t gathered = code->state_length + filter->local_scalars;
    bool has_flags = false;
    FOR_EACH (IrVariable, field, code->fields) {
        g_hash_table_add(differing, field);
        has_flags |= field->type == IR_BOOL;
    }
    FOR_EACH (IrVariable, table, code->parameters) {
        g_hash_table_add(differing, table);
        gathered += table->length;
        has_flags |= table->type == IR_BOOL;
    }
    g_hash_table_add(differing, (gpointer)body.input);
    g_hash_table_add(differing, (gpointer)body.output);
    ir_spread_dependence(body.block, differing);
    Inspector inspector = {{inspect_store, inspect_load}, differing, true};
    ir_visit_block(&inspector.visitor, body.block);
    const IrSummary summary = ir_summarise(body.block);
    return inspector.is_plain && !has_flags && gathered <= MOST_GATHERED &&
           MAX(rates.peek, rates.push) <= WIDEST_WINDOW && !summary.checks &&
           summary.nodes <= LARGEST_BODY;
}

static bool is_candidate(const IrNode *node, const Regions *regions) {
    const IrFilter *filter = node->filter;
    return filter && !regions->placements[node->id].region->parallel &&
           !regions->placements[node->id].recurrence && filter->state != IR_STATE_NONE &&
           filter->code->instances > 1 && !node->in_loop && !ir_node_has_prework(node) &&
           !filter->prints && !filter->draws && !filter->calls_natives && !filter->is_streamed &&
           !filter->is_convolved && !filter->needs_stack && !filter->sends->len &&
           !regions->placements[node->id].is_receiver;
}

void mapper_find_gangs(Arena *arena, const IrGraph *graph, const Regions *regions) {
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GHashTable) open =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    GHashTable *codes = arena_map(scratch, NULL, NULL);
    int32_t *depths = ARENA_ARRAY(scratch, int32_t, graph->nodes->len);
    FOR_EACH (IrNode, node, graph->nodes) {
        FOR_EACH (const IrChannel, input, node->inputs)
            depths[node->id] = MAX(depths[node->id], depths[input->producer->id] + 1);
        if (!is_candidate(node, regions))
            continue;
        const int64_t shared[] = {(intptr_t)node->filter->code,
                                  regions->placements[node->id].region->id,
                                  depths[node->id],
                                  node->repetitions,
                                  node->part,
                                  regions->placements[node->id].is_in_front};
        g_autoptr(GBytes) key = g_bytes_new(shared, sizeof shared);
        GPtrArray *gang = g_hash_table_lookup(open, key);
        if (!gang || gang->len == MR_GANG_SIZE)
            g_hash_table_insert(open, g_bytes_ref(key), gang = arena_list(arena));
        g_ptr_array_add(gang, node);
        if (gang->len == 1 ||
            (!g_hash_table_contains(codes, node->filter->code) &&
             (g_hash_table_size(codes) == MOST_GANGS || !suits_lanes(node->filter))))
            continue;
        g_hash_table_add(codes, node->filter->code);
        FOR_EACH (IrNode, member, gang)
            member->gang = gang;
    }
}
