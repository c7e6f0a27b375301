/* Says why a partition has its shape and sizes. */
#include "mapper/gpu/group.h"

static const char *explain_stages(Arena *arena, const Partition *partition, const char *unit) {
    int filters = 0;
    int shared = 0;
    int sums = 0;
    int32_t jam = 1;
    FOR_EACH (const IrNode, node, partition->nodes)
        filters += node->filter != NULL;
    FOR_EACH (const Stage, stage, partition->stages) {
        jam = MAX(jam, stage->jam);
        const bool is_split = stage->sections && stage->sections == stage->traits->split;
        shared += stage->sections && !is_split;
        sums += is_split;
    }
    return arena_format(
        arena, "%u of %d filter%s compute%s, %d iteration%s a %s%s%s%s%s", partition->stages->len,
        filters, mapper_plural(filters), partition->stages->len == 1 ? "s" : "", partition->step,
        mapper_plural(partition->step), unit,
        partition->passes > 1 ? arena_format(arena, ", begun in %d passes", partition->passes) : "",
        jam > 1 ? arena_format(arena, ", up to %d firings jammed", jam) : "",
        shared ? arena_format(arena, ", the loops of %d shared among work-items", shared) : "",
        sums ? arena_format(arena, ", the sums of %d shared among work-items", sums) : "");
}

static const char *explain_lanes(const Fusion *fusion, const char *cut) {
    Arena *arena = fusion->arena;
    const Partition *partition = fusion->partition;
    const IrNode *last = partition->nodes->pdata[partition->nodes->len - 1];
    if (mapper_is_in_place(partition))
        return arena_format(
            arena, "%s, so it reads its input in place, %s.",
            !fusion_is_in_place(fusion->plan, &fusion->regions->placements[last->id], last)
                ? "It does too little to repay a copy of its window for each lane"
                : "Its window is too large for each lane to have a copy",
            partition->lanes > 1 ? "with neighbouring lanes on neighbouring firings"
                                 : "and each core takes whole firings");
    return arena_format(
        arena, "No filter here carries state, so %s: %s, in %.1f KB of a budget of %.0f KB%s.",
        arena_format(arena,
                     partition->adjacent ? "%d lanes take neighbouring steps"
                                         : "each of %d lanes takes a segment of the stream",
                     partition->lanes),
        explain_stages(arena, partition, "step"), (double)partition->bytes / 1024,
        (double)fusion_budget(&fusion->plan->model) / 1024, cut);
}

static Reason explain_shape(const Partition *partition) {
    if (mapper_is_in_place(partition))
        return (Reason){"in_place",
                        "Its window is too large for local memory, so it reads its input in place"};
    if (partition->shape == SHAPE_THREAD)
        return (Reason){"fits_registers",
                        "Its channels fit in registers, so each work-item takes a strip by itself"};
    if (partition->group.in_scratch)
        return (Reason){
            "large_firing",
            "One firing does not fit on a compute unit, so its tile is in global scratch"};
    if (partition->warm)
        return (Reason){"peeks", "It peeks, so a group carries its windows from tile to tile"};
    return (Reason){"tile_is_better",
                    "A tile in local memory is predicted to serve it better than registers"};
}

static const char *explain_groups(const Fusion *fusion, const char *cut) {
    Arena *arena = fusion->arena;
    const Partition *partition = fusion->partition;
    const Group *group = &partition->group;
    const char *phases =
        partition->shape == SHAPE_TILE && !group->in_scratch
            ? arena_format(
                  arena, ", %d barrier%s a tile and %s", group->barriers,
                  mapper_plural(group->barriers),
                  group->conflicts < 1.05
                      ? "no bank conflicts predicted"
                      : arena_format(arena, "%.1f-way bank conflicts predicted", group->conflicts))
            : "";
    return arena_format(
        arena,
        "%s: %s%s. W = %d, S = %d, F = %d; W is bound by %s. A group takes %.1f KB of %.0f KB of "
        "local memory%s. A compute unit holds %d group%s, bound by %s, at an estimated %d "
        "registers "
        "a work-item.",
        explain_shape(partition).text, explain_stages(arena, partition, "strip"), cut,
        group->strips, group->computers / group->strips, group->movers, group->limit,
        (double)mapper_local_bytes(partition) / 1024,
        (double)fusion->plan->model.local_memory_bytes / 1024, phases, group->residents,
        mapper_plural(group->residents), group->resident_limit, group->registers);
}

Reason fusion_explain(const Fusion *fusion, const char *cut) {
    if (!mapper_is_fused(fusion->partition))
        return (Reason){"unused", "Nothing reads its output, so it does not run."};
    if (mapper_has_groups(fusion->partition))
        return (Reason){explain_shape(fusion->partition).cause, explain_groups(fusion, cut)};
    return (Reason){mapper_is_in_place(fusion->partition) ? "in_place" : "stateless",
                    explain_lanes(fusion, cut)};
}

static const char *explain_way(const MrField *field) {
    switch (field->way) {
    case MR_WAY_SETTING: return "a setting";
    case MR_WAY_PERIOD: return "the same at every seam, since segments are whole periods";
    case MR_WAY_JUMP: return "by a jump, since it is affine and no input reaches it";
    case MR_WAY_SLICE: return "by a slice that runs in order, since no shortcut to it is exact";
    case MR_WAY_SCAN:
        return field->algebra == MR_REALS  ? "by a scan, since it is linear and fades"
               : field->algebra == MR_BITS ? "by a scan, since it is affine in its bits"
                                           : "by a scan, since it is affine";
    case MR_WAY_GUESS: break;
    }
    return "by guess and check";
}

/* Fields that go the same way are listed together, and a name that folded filters share, once. */
static const char *explain_ways(Arena *arena, const IrRecurrence *recurrence) {
    const MrRecurrence *table = &recurrence->table;
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (int32_t i = 0; i < table->field_count; i++) {
        const char *way = explain_way(&table->fields[i]);
        if (!g_hash_table_add(listed, (gpointer)way))
            continue;
        g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
        g_string_append(text, i ? ";" : " Their starts:");
        for (int32_t j = i; j < table->field_count; j++)
            if (explain_way(&table->fields[j]) == way &&
                g_hash_table_add(names, (gpointer)recurrence->names[j]))
                g_string_append_printf(text, "%s '%s'", j > i ? "," : "", recurrence->names[j]);
        g_string_append_printf(text, " %s", way);
    }
    return arena_format(arena, "%s%s", text->str, text->len ? "." : "");
}

const char *mapper_explain_recurrence(Arena *arena, const Plan *plan, const Partition *partition) {
    const IrRecurrence *recurrence = partition->recurrence;
    const char *start =
        arena_format(arena, "%s %s", partition->reason.text,
                     partition->nodes->len > 1 ? "Folded into one, they run" : "It runs");
    if (recurrence->table.columns)
        return arena_format(arena,
                            "%s %d iterations side by side, which the delay keeps independent.",
                            start, recurrence->table.columns);
    if (partition->shape == SHAPE_HOST && (plan->is_host || !recurrence->table.prints))
        return arena_format(arena, "%s in one loop.", start);
    if (partition->shape == SHAPE_HOST)
        return arena_format(arena, "%s in the host's lanes, which find the firings that print.",
                            start);
    return arena_format(
        arena, "%s in segments, one in each %s.%s%s", start,
        partition->shape == SHAPE_LANES ? "lane" : "work-item", explain_ways(arena, recurrence),
        !recurrence->has_cycle_to_guess ? ""
        : recurrence->table.has_retreat ? " Where guesses fail, a slice takes over."
                                        : " Where guesses fail, one loop takes over.");
}
