#include "mapper/cost/cost.h"

static void charge(Arena *arena, GPtrArray *filters, GHashTable *by_line, const IrNode *node,
                   double cost) {
    char *key = arena_format(arena, "%d %s %s", node->part, mapper_name_with_line(arena, node),
                             node->location.file);
    HotFilter *hot = g_hash_table_lookup(by_line, key);
    if (!hot) {
        g_hash_table_insert(by_line, key, hot = ARENA_COPY(arena, HotFilter, .node = node));
        g_ptr_array_add(filters, hot);
    }
    hot->share += cost;
}

static gint compare_shares(gconstpointer first, gconstpointer second) {
    const double a = (*(const HotFilter *const *)first)->share;
    const double b = (*(const HotFilter *const *)second)->share;
    return (a < b) - (a > b);
}

GPtrArray *cost_hot_filters(Arena *arena, const Plan *plan, const Partition *partition, int most) {
    GPtrArray *filters = arena_list(arena);
    GHashTable *by_line = arena_map(arena, g_str_hash, g_str_equal);
    if (partition->stages && partition->stages->len) {
        FOR_EACH (const Stage, stage, partition->stages)
            charge(arena, filters, by_line, stage->node,
                   mapper_has_groups(partition)
                       ? stage->output.count * stage->node->filter->operations
                       : cost_of_stage(plan, partition, stage));
    } else {
        /* Where nothing computes, the time goes to whatever moves the data. */
        FOR_EACH (const IrNode, node, partition->nodes)
            charge(arena, filters, by_line, node, cost_of_node(plan, node));
    }
    double total = 0;
    FOR_EACH (const HotFilter, hot, filters)
        total += hot->share;
    FOR_EACH (HotFilter, hot, filters)
        hot->share = total ? hot->share / total : 1.0 / filters->len;
    g_ptr_array_sort(filters, compare_shares);
    g_ptr_array_set_size(filters, MIN((gint)filters->len, most));
    return filters;
}
