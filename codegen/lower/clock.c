/* A stage's clock: the partition works out its parts for the first firing of a step, and the stage
 * goes on from there. */
#include "codegen/lower/partition.h"
#include "ir/code/walk.h"

static int64_t change_in_a_firing(const Stage *stage, IrClock part) {
    return part <= IR_NUMBER ? 1 : part == IR_EPOCH ? 0 : -mapper_rates(stage).pop;
}

static const IrExpression *go_on(Arena *arena, const Stage *stage, IrClock part,
                                 const IrExpression *start, const IrExpression *firings) {
    if (part == IR_EPOCH)
        return start;
    const IrExpression *change = ir_scale(arena, firings, change_in_a_firing(stage, part));
    if (part != IR_TICK)
        return ir_binary(arena, IR_ADD, start, change);
    return ir_binary(arena, IR_REMAINDER, ir_offset(arena, start, change),
                     ir_int(arena, mapper_body(stage)->period));
}

bool frame_clock_varies(const Frame *frame, const Stage *stage, IrClock part) {
    return frame->partition->lanes > 1 && part != IR_EPOCH &&
           !(part == IR_TICK && stage->has_one_tick);
}

static const IrExpression *read_setting(const Frame *frame, int64_t word) {
    const IrArgument place = frame_setting(frame, word);
    return ir_load(frame->arena, IR_INT, place.variable, place.value);
}

const IrExpression *frame_read_clock(const Frame *frame, const Stage *stage, IrClock part,
                                     const IrExpression *position) {
    Arena *arena = frame->arena;
    const Partition *partition = frame->partition;
    const Pace *pace = stage->pace;
    const int64_t moved = stage->first_firing * change_in_a_firing(stage, part);
    const IrExpression *start =
        part == IR_REAL_FROM ? ir_int(arena, pace->real_from + moved)
        : part == IR_REAL_TO ? codegen_plus(arena, ir_scale(arena, frame->slices, pace->popped),
                                            pace->real_to + moved)
                             : read_setting(frame, stage->clocks[part]);
    if (position->varying && !frame_clock_varies(frame, stage, part))
        position = frame->first_lane;
    return go_on(arena, stage, part, start,
                 ir_scale(arena, codegen_plus(arena, position, mapper_warm_strips(partition)),
                          (int64_t)partition->step * stage->output.count));
}

IrBody codegen_start_clock(Arena *arena, const Stage *stage, IrBody body,
                           const IrExpression *const *starts, const IrExpression *firing) {
    g_autoptr(GHashTable) variables = g_hash_table_new(NULL, NULL);
    IrBlock block = {0};
    for (int part = 0; part < IR_CLOCK_COUNT; part++) {
        if (!body.clock[part])
            continue;
        const IrVariable *local = ir_let(arena, &block, body.clock[part]->name,
                                         go_on(arena, stage, part, starts[part], firing));
        g_hash_table_insert(variables, (gpointer)body.clock[part], (gpointer)local);
        body.clock[part] = local;
    }
    if (!block.first)
        return body;
    ir_rewrite_into(&(IrRewriter){arena, .variables = variables}, body.block, &block);
    body.block = block;
    return body;
}
