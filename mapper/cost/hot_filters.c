#include "mapper/cost/cost.h"

enum { MOST_BLAMED = 3 };

typedef struct {
    Arena *arena;
    GPtrArray *blames;
    GHashTable *by_line;
    double total;
} Ledger;

static void charge(Ledger *ledger, const IrNode *node, double cost) {
    char *key = arena_format(ledger->arena, "%s %d %s", node->name, node->location.line,
                             node->location.file);
    Blame *blame = g_hash_table_lookup(ledger->by_line, key);
    if (!blame) {
        blame = ARENA_COPY(ledger->arena, Blame, .node = node);
        g_hash_table_insert(ledger->by_line, key, blame);
        g_ptr_array_add(ledger->blames, blame);
    }
    blame->share += cost;
    ledger->total += cost;
}

static gint compare_shares(gconstpointer first, gconstpointer second) {
    const double a = (*(const Blame *const *)first)->share;
    const double b = (*(const Blame *const *)second)->share;
    return (a < b) - (a > b);
}

GPtrArray *cost_blame(Arena *arena, const Plan *plan, const Partition *partition) {
    Ledger ledger = {arena, arena_list(arena),
                     .by_line = arena_map(arena, g_str_hash, g_str_equal)};
    if (partition->stages) {
        FOR_EACH (const Buffer, stage, partition->stages)
            charge(&ledger, stage->node,
                   mapper_has_groups(partition) ? stage->count * stage->node->filter->operations
                                                : cost_of_stage(plan, partition, stage));
    }
    /* Where nothing computes, the time goes to whatever moves the data. */
    if (ledger.blames->len == 0) {
        FOR_EACH (const IrNode, node, partition->nodes)
            charge(&ledger, node, cost_of_node(plan, node));
    }
    FOR_EACH (Blame, blame, ledger.blames)
        blame->share = ledger.total ? blame->share / ledger.total : 1.0 / ledger.blames->len;
    g_ptr_array_sort(ledger.blames, compare_shares);
    g_ptr_array_set_size(ledger.blames, (gint)MIN(ledger.blames->len, MOST_BLAMED));
    return ledger.blames;
}
