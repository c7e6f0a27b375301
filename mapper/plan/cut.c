/* Of the cuts that help, this takes the one that the least data crosses. A cut helps if it leaves
 * each side a quarter of the nodes, or gives the larger side a shorter iteration of its own. */
#include "mapper/plan/cut.h"

#include "ir/graph/balance.h"

/* The channel that a partition would read, to get what this one carries. */
static const IrChannel *upstream_of_copies(const IrChannel *channel) {
    while (channel->producer->kind == MR_DUPLICATE)
        channel = channel->producer->inputs->pdata[0];
    return channel;
}

/* Duplicate splitters by themselves would be a partition that does nothing. */
static guint fewest_before_cut(IrNode *const *nodes, guint count) {
    guint size = 1;
    while (size < count && nodes[size - 1]->kind == MR_DUPLICATE)
        size++;
    return size;
}

bool mapper_can_cut(IrNode *const *nodes, guint count) {
    return fewest_before_cut(nodes, count) < count;
}

/* For each number of nodes before a cut, whether that cut helps. */
static bool *find_helpful(Arena *arena, IrNode *const *nodes, guint count) {
    bool *helps = ARENA_ARRAY(arena, bool, count);
    int64_t whole = 0;
    for (guint i = 0; i < count; i++)
        whole = ir_greatest_common_divisor(whole, nodes[i]->repetitions);
    int64_t before = 0;
    int64_t after = 0;
    for (guint size = 1; size < count; size++) {
        before = ir_greatest_common_divisor(before, nodes[size - 1]->repetitions);
        after = ir_greatest_common_divisor(after, nodes[count - size]->repetitions);
        helps[size] |= size >= count / 4 && (count - size >= count / 4 || before > whole);
        helps[count - size] |= size >= count / 4 && after > whole;
    }
    for (guint size = 1, fewest = fewest_before_cut(nodes, count); size < fewest; size++) {
        helps[size + 1] |= helps[size];
        helps[size] = false;
    }
    return helps;
}

guint mapper_choose_cut(IrNode *const *nodes, guint count) {
    g_autoptr(GHashTable) last_readers = g_hash_table_new(NULL, NULL); /* by channel */
    for (guint i = 0; i < count; i++)
        FOR_EACH (const IrChannel, input, nodes[i]->inputs)
            g_hash_table_insert(last_readers, (gpointer)upstream_of_copies(input),
                                GUINT_TO_POINTER(i));
    g_autoptr(Arena) scratch = arena_new();
    const bool *helps = find_helpful(scratch, nodes, count);
    double *ending = ARENA_ARRAY(scratch, double, count);
    guint best = 0;
    double least = 0;
    double crossing = 0;
    for (guint cut = 1; cut < count; cut++) {
        crossing -= ending[cut - 1];
        FOR_EACH (const IrChannel, output, nodes[cut - 1]->outputs) {
            const guint reader = GPOINTER_TO_UINT(g_hash_table_lookup(last_readers, output));
            crossing += reader ? mapper_traffic_from(output) : 0;
            ending[reader] += mapper_traffic_from(output);
        }
        if (!helps[cut] || (best && (crossing > least || (crossing == least && cut > count / 2))))
            continue;
        best = cut;
        least = crossing;
    }
    return best;
}
