/* Decides where slots and tables live, and what is inlined, unrolled and rolled. Where a choice
 * depends on the size of the final code, the plan holds a limit and codegen only measures. */
#include "ir/code/walk.h"
#include "mapper/plan/index_formulas.h"

enum {
    MOST_SPELLED_OUT = 500, /* calls in a plan, beyond which the time to build it comes first */
    LARGEST_COPIED = 600,   /* nodes */
    LIGHT_FIRING = 32,
    LARGEST_SPELLED_OUT = 3000,
    WINDOW_UNROLLING = 8,
    TILE_WINDOW_UNROLLING = 16,
    SHORTEST_PREFETCHED = 32, /* scalars in a row; the transposes themselves look further ahead */
};

/* The widest input, if it and the slots leave half of the cache free. */
static const Port *choose_prefetched(const Plan *plan, const Partition *partition) {
    const Port *chosen = NULL;
    int64_t widest = SHORTEST_PREFETCHED - 1;
    const int64_t room = (plan->model.local_memory_bytes / 2 - partition->bytes) /
                         ((int64_t)partition->lanes * IR_SCALAR_BYTES);
    FOR_EACH (const Port, port, partition->ports) {
        const int64_t row = port->input ? mapper_entries(partition, &port->input->buffer) : 0;
        if (port->transfer == TRANSFER_ROWS && row > widest && row <= room) {
            chosen = port;
            widest = row;
        }
    }
    return chosen;
}

/* Looking up an address costs more than a light firing's own work. */
static bool gains_by_spelling_out(const Partition *partition, const Stage *stage) {
    const Addressing *slots = &stage->input.slots;
    if (!slots->rows && !slots->indirect)
        return false;
    const int64_t nodes = ir_summarise(mapper_body(stage)->block).nodes;
    return nodes <= LIGHT_FIRING &&
           nodes * mapper_entries(partition, &stage->output) <= LARGEST_SPELLED_OUT;
}

static void choose_for_partition(const Plan *plan, Partition *partition, bool is_large) {
    const Knobs *knobs = partition->knobs;
    const bool is_tile = partition->shape == SHAPE_TILE;
    /* A thread's slots become registers only if every call is inlined with constant arguments. */
    const bool is_thread = partition->shape == SHAPE_THREAD;
    const bool in_scratch =
        mapper_has_groups(partition) ? partition->group.in_scratch : plan->slots_in_scratch;
    partition->space = in_scratch ? IR_GLOBAL : is_tile ? IR_WORK_GROUP : IR_PRIVATE;
    partition->is_compact = is_large && !is_thread;
    const bool calls = is_large || knobs_get(knobs, KNOB_INLINE, -1) == KNOB_NEVER;
    partition->inlining = calls && !is_thread ? IR_INLINE_NEVER
                          : is_tile           ? IR_INLINE_ON_GPU
                                              : IR_INLINE_ALWAYS;
    const bool copies_all = is_thread || knobs_has(knobs, KNOB_INLINE);
    partition->most_copied_nodes = copies_all ? INT64_MAX : LARGEST_COPIED;
    partition->copies_loops = copies_all || is_tile;
    if (plan->is_host && !is_large && plan->options.optimisation >= 2 && partition->stages->len)
        partition->prefetched = choose_prefetched(plan, partition);
    FOR_EACH (Stage, stage, partition->stages) {
        /* Unrolling lets overlapping windows share their loads. */
        if (stage->jam > 1 && mapper_rates(stage).peek > mapper_rates(stage).pop)
            stage->unrolling = is_tile ? TILE_WINDOW_UNROLLING : WINDOW_UNROLLING;
        /* Each copy of a loop's body would need room of its own in a workspace. */
        stage->unrolls_small_loops = plan->options.optimisation >= 2 && stage->workspace < 0;
        stage->is_spelled_out =
            is_thread || (plan->is_host && !is_large && stage->unrolls_small_loops &&
                          gains_by_spelling_out(partition, stage));
    }
}

void mapper_choose_code(Plan *plan) {
    guint calls = 0;
    FOR_EACH (const Partition, partition, plan->partitions) {
        calls += mapper_is_fused(partition) ? partition->stages->len + partition->ports->len : 0;
        plan->slots_in_scratch |=
            !mapper_has_groups(partition) &&
            (int64_t)partition->slots * partition->lanes * IR_SCALAR_BYTES > MAPPER_PRIVATE_BYTES;
    }
    FOR_EACH (Partition, partition, plan->partitions)
        if (mapper_is_fused(partition))
            choose_for_partition(plan, partition, calls > MOST_SPELLED_OUT);
    /* A device's kernels share one prelude, whose transposes then cannot take private slots. */
    FOR_EACH (Partition, partition, plan->partitions)
        if (partition->recurrence && plan->slots_in_scratch && !plan->is_host)
            partition->shape = SHAPE_HOST;
    plan->has_table_buffer = plan->model.kind == MR_DEVICE_GPU;
    /* A device's compiler keeps some constants of its own beside the tables. */
    /* ROCm gives its largest allocation as the limit, but a constant table is part of the source.
     */
    const int64_t limit = plan->model.constant_memory_bytes;
    plan->constant_bytes =
        (plan->model.kind == MR_DEVICE_GPU ? mr_min(limit, 64 << 10) : limit) / 4 * 3;
}
