#include "mapper/cost/cost.h"

enum { MOST_NAMED = 3 };

typedef struct {
    Arena *arena;
    GPtrArray *filters;
    GHashTable *by_line;
    double total;
} Totals;

static void charge(Totals *totals, const IrNode *node, double cost) {
    char *key = arena_format(totals->arena, "%s %d %s", node->name, node->location.line,
                             node->location.file);
    HotFilter *hot = g_hash_table_lookup(totals->by_line, key);
    if (!hot) {
        hot = ARENA_COPY(totals->arena, HotFilter, .node = node);
        g_hash_table_insert(totals->by_line, key, hot);
        g_ptr_array_add(totals->filters, hot);
    }
    hot->share += cost;
    totals->total += cost;
}

static gint compare_shares(gconstpointer first, gconstpointer second) {
    const double a = (*(const HotFilter *const *)first)->share;
    const double b = (*(const HotFilter *const *)second)->share;
    return (a < b) - (a > b);
}

GPtrArray *cost_hot_filters(Arena *arena, const Plan *plan, const Partition *partition) {
    Totals totals = {arena, arena_list(arena),
                     .by_line = arena_map(arena, g_str_hash, g_str_equal)};
    if (partition->stages) {
        FOR_EACH (const Stage, stage, partition->stages)
            charge(&totals, stage->node,
                   mapper_has_groups(partition)
                       ? stage->output.count * stage->node->filter->operations
                       : cost_of_stage(plan, partition, stage));
    }
    /* Where nothing computes, the time goes to whatever moves the data. */
    if (totals.filters->len == 0) {
        FOR_EACH (const IrNode, node, partition->nodes)
            charge(&totals, node, cost_of_node(plan, node));
    }
    FOR_EACH (HotFilter, hot, totals.filters)
        hot->share = totals.total ? hot->share / totals.total : 1.0 / totals.filters->len;
    g_ptr_array_sort(totals.filters, compare_shares);
    g_ptr_array_set_size(totals.filters, (gint)MIN(totals.filters->len, MOST_NAMED));
    return totals.filters;
}
