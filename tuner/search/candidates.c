#include "tuner/search/candidates.h"

#include "ir/graph/verify.h"
#include "runtime/base/support.h"
#include "tuner/base/child.h"

#include <inttypes.h>

Plan *tuner_plan(Arena *arena, const Subject *subject, const Tuning *tuning) {
    const Profile *profile = tuning->uses_own_model ? subject->own : subject->given;
    MapperOptions options = subject->mapping;
    options.knobs = tuning->knobs;
    const Rewritten rewritten =
        mapper_choose_variant(arena, subject->variants, profile, &options.knobs);
    Plan *plan = mapper_plan(
        arena, rewritten.graph, rewritten.regions, profile, options,
        subject->device->model.kind == MR_DEVICE_HOST ? NULL : subject->build->plans->pdata[0]);
    ir_verify_after("map", mapper_verify(subject->build->graph, plan));
    plan->tuned_for = subject->device->model.name;
    plan->model.api = subject->device->model.api;
    return plan;
}

static const char *signature_of(Arena *arena, const Plan *plan) {
    g_autoptr(GString) signature = g_string_new(NULL);
    g_string_printf(signature, "%d %d", knobs_get(&plan->options.knobs, KNOB_INLINE, -1),
                    knobs_get(&plan->options.knobs, KNOB_BATCH, 0));
    FOR_EACH (const Partition, partition, plan->partitions) {
        if (!mapper_is_fused(partition))
            continue;
        const Group *group = &partition->group;
        const int32_t region = partition->region->id;
        g_string_append_printf(
            signature, "; %d %u %d %d %d %d %d %d %d %d %d %d:", partition->shape,
            partition->nodes->len, partition->lanes, partition->step, partition->passes,
            group->strips, group->computers, group->movers, partition->turn, partition->queue,
            plan->submissions[region].alternates, plan->pays[region]);
        FOR_EACH (const Stage, stage, partition->stages)
            g_string_append_printf(signature, " %d", stage->jam);
    }
    return arena_copy(arena, signature->str, signature->len + 1);
}

Candidate *candidates_create(Arena *arena, const Subject *subject, Tuning tuning) {
    g_autoptr(Arena) scratch = arena_new();
    const Plan *plan = tuner_plan(scratch, subject, &tuning);
    const Plan *judged = knobs_get(&tuning.knobs, KNOB_PLACE, KNOB_PLACE_DEVICE) == KNOB_PLACE_HOST
                             ? subject->build->plans->pdata[0]
                             : plan;
    Candidate *candidate = ARENA_COPY(arena, Candidate, tuning, "", signature_of(arena, plan),
                                      .score = plan->options.objective == OBJECTIVE_ENERGY
                                                   ? judged->forecast.joules
                                                   : judged->forecast.unwritten_nanoseconds);
    FOR_EACH (const Partition, partition, plan->partitions)
        candidate->needs_device |= (mapper_is_fused(partition) || mapper_has_segments(partition)) &&
                                   plan->pays[partition->region->id];
    return candidate;
}

const char *tuner_describe(Arena *arena, const Tuning *tuning) {
    const char *knobs = knobs_format(arena, &tuning->knobs);
    const bool is_plain = g_str_equal(knobs, "none");
    if (!tuning->uses_own_model)
        return is_plain ? "the default" : knobs;
    return arena_format(arena, "the device's own profile%s%s", is_plain ? "" : " with ",
                        is_plain ? "" : knobs);
}

typedef struct {
    Arena *arena;
    const Subject *subject;
    const Candidate *centre;
    GHashTable *tried, *listed;
    double deadline;
    GPtrArray *fresh, *repeated;
} Neighbours;

static void offer(Neighbours *neighbours, Tuning tuning, const char *change) {
    if (mr_seconds() > neighbours->deadline || child_is_interrupted())
        return;
    Candidate *candidate = candidates_create(neighbours->arena, neighbours->subject, tuning);
    candidate->change = change;
    if (!g_hash_table_contains(neighbours->tried, candidate->signature) &&
        g_hash_table_add(neighbours->listed, (gpointer)candidate->signature))
        g_ptr_array_add(g_hash_table_contains(neighbours->tried, change) ? neighbours->repeated
                                                                         : neighbours->fresh,
                        candidate);
}

static void vary(Neighbours *neighbours, Knob knob, const int64_t *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        Tuning tuning = neighbours->centre->tuning;
        if (knobs_set(&tuning.knobs, knob, values[i]))
            offer(neighbours, tuning,
                  arena_format(neighbours->arena, "knob %d %" PRId64 " %d", knob, values[i],
                               tuning.uses_own_model));
    }
}

#define VARY(neighbours, knob, ...)                                                                \
    vary(neighbours, knob, (const int64_t[]){__VA_ARGS__},                                         \
         sizeof(const int64_t[]){__VA_ARGS__} / sizeof(int64_t))

static void vary_kernels(Neighbours *neighbours, const Plan *plan) {
    const Partition *heaviest = NULL;
    FOR_EACH (const Partition, partition, plan->partitions)
        if (mapper_is_fused(partition) &&
            (!heaviest || partition->nanoseconds > heaviest->nanoseconds))
            heaviest = partition;
    if (!heaviest)
        return;
    const int64_t room = plan->model.local_memory_bytes >> 10;
    const Group *group = &heaviest->group;
    if (mapper_has_groups(heaviest)) {
        const int64_t sharers = group->computers / group->strips;
        VARY(neighbours, KNOB_SHAPE, KNOB_SHAPE_THREAD, KNOB_SHAPE_TILE);
        VARY(neighbours, KNOB_W, 2L * group->strips, group->strips / 2);
        VARY(neighbours, KNOB_S, 2 * sharers, sharers / 2);
        VARY(neighbours, KNOB_F, 0, group->warp, 2L * group->warp);
        VARY(neighbours, KNOB_ROOM, room / 2, room / 4);
    } else {
        VARY(neighbours, KNOB_LANES, mapper_lanes_of(&neighbours->subject->own->model),
             2L * heaviest->lanes, heaviest->lanes / 2);
        VARY(neighbours, KNOB_STEP, 2L * heaviest->step, 4L * heaviest->step, heaviest->step / 2);
        VARY(neighbours, KNOB_ROOM, 4 * room, room / 4, room / 16);
    }
    VARY(neighbours, KNOB_JAM, 16, 8, 4, 1);
    VARY(neighbours, KNOB_INLINE, KNOB_ALWAYS, KNOB_NEVER);
}

/* Predictions within a few percent of each other tell nothing, and leave the order as it is. */
static gint compare_scores(gconstpointer first, gconstpointer second, gpointer centre) {
    const double base = ((const Candidate *)centre)->score;
    const double a = round(10 * log((*(const Candidate *const *)first)->score / base));
    const double b = round(10 * log((*(const Candidate *const *)second)->score / base));
    return (a > b) - (a < b);
}

GPtrArray *candidates_around(Arena *arena, const Subject *subject, const Candidate *centre,
                             GHashTable *tried, bool may_place, double deadline) {
    Neighbours neighbours = {arena,
                             subject,
                             centre,
                             tried,
                             arena_map(arena, g_str_hash, g_str_equal),
                             deadline,
                             arena_list(arena),
                             arena_list(arena)};
    /* The given profile cannot judge its own replacement, so that comes first. */
    if (subject->given != subject->own && !centre->tuning.uses_own_model)
        offer(&neighbours, (Tuning){.uses_own_model = true}, "own");
    GPtrArray *list = neighbours.fresh;
    neighbours.fresh = arena_list(arena);
    if (may_place)
        VARY(&neighbours, KNOB_PLACE, KNOB_PLACE_DEVICE, KNOB_PLACE_HOST);
    if (centre->needs_device || !may_place) {
        g_autoptr(Arena) scratch = arena_new();
        VARY(&neighbours, KNOB_BATCH, 2 * centre->batch, centre->batch / 2);
        vary_kernels(&neighbours, tuner_plan(scratch, subject, &centre->tuning));
        VARY(&neighbours, KNOB_BATCH, 4 * centre->batch, centre->batch / 4);
        VARY(&neighbours, KNOB_QUEUES, MR_MOST_QUEUES, 1);
    }
    g_ptr_array_sort_with_data(neighbours.fresh, compare_scores, (gpointer)centre);
    g_ptr_array_sort_with_data(neighbours.repeated, compare_scores, (gpointer)centre);
    g_ptr_array_extend(list, neighbours.fresh, NULL, NULL);
    g_ptr_array_extend(list, neighbours.repeated, NULL, NULL);
    return list;
}
