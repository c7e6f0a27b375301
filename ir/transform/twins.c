#include "ir/transform/twins.h"

#include <string.h>

enum { MOST_HASHED = 256 }; /* elements of an array */

static guint hash_node(gconstpointer key) {
    const IrFilter *filter = ((const IrNode *)key)->filter;
    guint hash = g_direct_hash(filter->phases[MR_WORK].function);
    for (const IrSlot *slot = filter->slots; slot < filter->slots + filter->slot_count; slot++) {
        hash = hash * 33 + g_int64_hash(&slot->value.l);
        for (int32_t i = 0; i < slot->length; i += 1 + slot->length / MOST_HASHED)
            hash = hash * 33 + (guint)slot->items[i].i;
    }
    return hash;
}

static bool same_slot(const IrSlot *a, const IrSlot *b) {
    return a->value.l == b->value.l && a->length == b->length &&
           (!a->length || memcmp(a->items, b->items, sizeof *a->items * a->length) == 0);
}

static bool same_phase(const IrPhase *a, const IrPhase *b) {
    return a->function == b->function && memcmp(&a->rates, &b->rates, sizeof a->rates) == 0 &&
           memcmp(&a->most, &b->most, sizeof a->most) == 0;
}

static bool same_items(const GPtrArray *a, const GPtrArray *b) {
    if (!a->len || !b->len)
        return a->len == b->len;
    const IrItemType first = ((const IrChannel *)a->pdata[0])->item;
    const IrItemType second = ((const IrChannel *)b->pdata[0])->item;
    return first.width == second.width && ir_item_number_type(first) == ir_item_number_type(second);
}

static gboolean same_node(gconstpointer first, gconstpointer second) {
    const IrNode *one = first;
    const IrNode *other = second;
    const IrFilter *a = one->filter;
    const IrFilter *b = other->filter;
    bool is_same = a->phase_count == b->phase_count && a->slot_count == b->slot_count &&
                   same_items(one->inputs, other->inputs) &&
                   same_items(one->outputs, other->outputs);
    for (int i = 0; is_same && i < a->phase_count; i++)
        is_same = same_phase(&a->phases[i], &b->phases[i]);
    for (int i = 0; is_same && i < a->slot_count; i++)
        is_same = same_slot(&a->slots[i], &b->slots[i]);
    return is_same;
}

GHashTable *ir_twin_set(Arena *arena) {
    return arena_map(arena, hash_node, same_node);
}

/* The interpreter keeps a filter's scratch fields in its slots, so a firing of one twin must never
 * be suspended for a firing of another. */
void ir_offer_filter(GHashTable *set, const IrNode *node) {
    const IrFilter *filter = node->filter;
    if (filter->phase_count == MR_FIRST_HANDLER && !ir_node_has_prework(node) &&
        !filter->code->state_length && !filter->is_streamed && !filter->is_unbounded &&
        !filter->needs_stack && !filter->prints && !filter->draws && !filter->calls_natives &&
        !filter->sends->len && !filter->portals)
        g_hash_table_add(set, (gpointer)node);
}

bool ir_become_twin(GHashTable *set, IrNode *node) {
    const IrNode *earlier = node->filter->portals ? NULL : g_hash_table_lookup(set, node);
    if (!earlier)
        return false;
    node->filter = earlier->filter;
    node->is_twin = true;
    return true;
}
