#include "tuner/search/candidates.h"

#include "ir/graph/verify.h"
#include "mapper/cost/cost.h"
#include "runtime/base/support.h"
#include "tuner/base/child.h"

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

static bool copies_shared_code(const Partition *partition) {
    return !partition->recurrence && partition->stages->len > 1 &&
           knobs_get(partition->knobs, KNOB_INLINE, KNOB_NEVER) == KNOB_ALWAYS;
}

static const char *signature_of(Arena *arena, const Plan *plan) {
    g_autoptr(GString) signature = g_string_new(NULL);
    g_string_printf(signature, "%d", knobs_get(&plan->options.knobs, KNOB_BATCH, 0));
    FOR_EACH (const Transformation, made, plan->transformations)
        g_string_append_printf(signature, ", %d %d %d %d", made->kind, made->first->id,
                               made->last->id, made->points);
    FOR_EACH (const Partition, partition, plan->partitions) {
        if (!mapper_is_fused(partition) && !mapper_has_segments(partition))
            continue;
        const Group *group = &partition->group;
        const int32_t region = partition->region->id;
        g_string_append_printf(
            signature, "; %d %d %u %d %d %d %d %d %d %d %d %d %d %d:", partition->id,
            partition->shape, partition->nodes->len, partition->lanes, partition->step,
            partition->passes, group->strips, group->computers, group->movers, partition->turn,
            partition->queue, plan->submissions[region].alternates, plan->pays[region],
            2 * (int)partition->inlining + copies_shared_code(partition));
        if (partition->recurrence && partition->recurrence->has_cycle_to_guess)
            g_string_append_printf(signature, " %d", partition->shortest_segment);
        for (guint i = 0; !partition->recurrence && i < partition->stages->len; i++)
            g_string_append_printf(signature, " %d",
                                   ((const Stage *)partition->stages->pdata[i])->jam);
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
    int32_t filter; /* where the knobs that are being varied hold */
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
        const KnobSetting setting = {knob, neighbours->filter,
                                     (int32_t)mr_min(values[i], INT32_MAX)};
        if (knobs_set(&tuning.knobs, setting))
            offer(neighbours, tuning,
                  arena_format(neighbours->arena, "%s %d %d",
                               knobs_name(neighbours->arena, setting), setting.value,
                               tuning.uses_own_model));
    }
}

#define VARY(neighbours, knob, ...)                                                                \
    vary(neighbours, knob, (const int64_t[]){__VA_ARGS__},                                         \
         sizeof(const int64_t[]){__VA_ARGS__} / sizeof(int64_t))

/* A linear filter that runs as it is written may be an FFT's or a combination's start. */
static void vary_rewrites(Neighbours *neighbours, const Plan *plan, const Partition *partition) {
    enum { MOST_STAGES = 3, POINTS_PER_TAP = 4 };
    const GPtrArray *hottest = cost_hot_filters(neighbours->arena, plan, partition, MOST_STAGES);
    FOR_EACH (const HotFilter, hot, hottest) {
        const IrNode *node = ir_graph_node(neighbours->subject->build->graph, hot->node->id);
        int64_t points = 0;
        bool is_linear = node->filter && node->filter->linear;
        FOR_EACH (const Transformation, made, plan->transformations) {
            const bool covers =
                made->form && made->first->id <= node->id && node->id <= made->last->id;
            points = covers ? made->points : points;
            is_linear |= covers;
        }
        if (!is_linear || !hot->node->filter)
            continue;
        /* The instances of one filter gain or lose alike. */
        neighbours->filter = hot->node->filter->code->instances > 1 ? KNOBS_EVERYWHERE : node->id;
        const int64_t suited = (int64_t)POINTS_PER_TAP
                               << g_bit_storage(hot->node->filter->phases[MR_WORK].rates.peek - 1);
        if (points)
            VARY(neighbours, KNOB_FFT, points / 2, 2 * points, KNOB_NEVER);
        else
            VARY(neighbours, KNOB_FFT, suited);
        VARY(neighbours, KNOB_COMBINE, KNOB_ALWAYS, KNOB_NEVER);
    }
}

static void vary_partition(Neighbours *neighbours, const Plan *plan, const Partition *partition) {
    const Group *group = &partition->group;
    const int32_t first = ((const IrNode *)partition->nodes->pdata[0])->id;
    if (!partition->recurrence)
        vary_rewrites(neighbours, plan, partition);
    neighbours->filter = first;
    if (partition->recurrence) {
        VARY(neighbours, KNOB_SEGMENTS, KNOB_ALWAYS, KNOB_NEVER);
        /* Without a warm-up, any batch gives segments that are long enough. */
        if (partition->recurrence->has_cycle_to_guess)
            VARY(neighbours, KNOB_LENGTH, 4L * partition->shortest_segment,
                 partition->shortest_segment / 4);
        return;
    }
    if (mapper_has_groups(partition)) {
        const int64_t sharers = group->computers / group->strips;
        VARY(neighbours, KNOB_SHAPE, KNOB_SHAPE_THREAD, KNOB_SHAPE_TILE);
        VARY(neighbours, KNOB_W, 2L * group->strips, group->strips / 2);
        VARY(neighbours, KNOB_S, 2 * sharers, sharers / 2);
        VARY(neighbours, KNOB_F, 0, group->warp, 2L * group->warp);
    } else {
        VARY(neighbours, KNOB_STEP, 2L * partition->step, 4L * partition->step,
             partition->step / 2);
    }
    VARY(neighbours, KNOB_JAM, 16, 8, 4, 1);
    VARY(neighbours, KNOB_INLINE, KNOB_ALWAYS, KNOB_NEVER);
}

static gint slowest_first(gconstpointer first, gconstpointer second) {
    const double a = (*(const Partition *const *)first)->nanoseconds;
    const double b = (*(const Partition *const *)second)->nanoseconds;
    return (a < b) - (a > b);
}

/* A partition that takes a small share of the time cannot gain enough to be measured. */
static void vary_partitions(Neighbours *neighbours, const Plan *plan) {
    static const double least_share = 0.05;
    GPtrArray *partitions = arena_list(neighbours->arena);
    double total = 0;
    FOR_EACH (Partition, partition, plan->partitions) {
        if (!mapper_is_fused(partition) && !partition->recurrence)
            continue;
        g_ptr_array_add(partitions, partition);
        total += partition->nanoseconds;
    }
    g_ptr_array_sort(partitions, slowest_first);
    FOR_EACH (const Partition, partition, partitions)
        if (partition_index == 0 || partition->nanoseconds >= least_share * total)
            vary_partition(neighbours, plan, partition);
    neighbours->filter = KNOBS_EVERYWHERE;
}

static void vary_kernels(Neighbours *neighbours, const Plan *plan) {
    const int64_t room = plan->model.local_memory_bytes >> 10;
    const int64_t lanes = mapper_lanes_of(&plan->model);
    vary_partitions(neighbours, plan);
    if (plan->model.kind == MR_DEVICE_GPU) {
        VARY(neighbours, KNOB_ROOM, room / 2, room / 4);
        return;
    }
    VARY(neighbours, KNOB_ROOM, 4 * room, room / 4, room / 16);
    /* A C compiler takes vectors that are wider than the processor's apart lane by lane. */
    const int64_t own = mapper_lanes_of(&neighbours->subject->own->model);
    VARY(neighbours, KNOB_LANES, own, plan->is_host ? own : 2 * lanes, lanes / 2);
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
                             arena_list(arena),
                             KNOBS_EVERYWHERE};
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
