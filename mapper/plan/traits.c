#include "mapper/plan/traits.h"

#include "ir/code/walk.h"
#include "ir/interpret/partial_evaluation.h"
#include "ir/transform/simplify.h"
#include "ir/transform/split_sums.h"

enum { FLATTENING_BUDGET = 20000 }; /* nodes visited */

typedef struct {
    IrVisitor visitor;
    GHashTable *arrays;
    bool is_flat;
} Inspector;

static void inspect_index(IrVisitor *visitor, const IrVariable *array, const IrExpression *index) {
    Inspector *inspector = (Inspector *)visitor;
    inspector->is_flat &=
        !index || ir_is_literal(index) || !g_hash_table_contains(inspector->arrays, array);
}

static void inspect_store(IrVisitor *visitor, const IrStatement *statement) {
    inspect_index(visitor, statement->variable, statement->index);
}

static void inspect_load(IrVisitor *visitor, const IrExpression *expression) {
    inspect_index(visitor, expression->variable, expression->operands[0]);
}

static bool flatten(Arena *arena, IrBody body, IrBlock *flat) {
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) arrays = g_hash_table_new(NULL, NULL);
    g_hash_table_add(arrays, (gpointer)body.input);
    g_hash_table_add(arrays, (gpointer)body.output);
    ir_collect_arrays(body.block, arrays);
    IrPartialEvaluation unfolding = {known, arrays, FLATTENING_BUDGET};
    *flat = ir_evaluate_partly(arena, body.block, &unfolding);
    ir_collect_arrays(*flat, arrays);
    Inspector inspector = {{inspect_store, inspect_load}, arrays, unfolding.budget >= 0};
    ir_visit_block(&inspector.visitor, *flat);
    return inspector.is_flat;
}

const Traits *mapper_traits(Arena *arena, GHashTable *cache, const IrFilter *filter,
                            const Knobs *knobs, bool strict_float) {
    Traits *traits = g_hash_table_lookup(cache, filter->code);
    if (traits)
        return traits;
    const IrBody body = filter->code->bodies[MR_WORK];
    traits = ARENA_COPY(arena, Traits, .sections = ir_find_sections(arena, body),
                        .jamming = mapper_jamming(filter, knobs),
                        .may_spin = ir_contains(body.block, IR_WHILE));
    IrBody in_parts = body;
    if (ir_split_sums(arena, &in_parts, !strict_float))
        traits->split = ir_find_sections(arena, in_parts);
    /* A failed attempt would leave megabytes in the arena. */
    g_autoptr(Arena) trial = arena_new();
    traits->can_flatten = flatten(trial, body, &(IrBlock){0});
    if (traits->can_flatten) {
        flatten(arena, body, &traits->flat);
        traits->flat = ir_drop_unused(arena, traits->flat);
        traits->flat_nodes = ir_summarise(traits->flat).nodes;
        traits->is_straight = ir_is_straight(body, traits->flat);
    }
    g_hash_table_insert(cache, filter->code, traits);
    return traits;
}
