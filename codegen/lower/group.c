/* What the kernels of work-groups share. Every barrier is unconditional, in loops that all
 * work-items run equally often. */
#include "codegen/lower/partition.h"

const IrExpression *frame_start_group(Frame *frame, IrBlock *block) {
    Arena *arena = frame->arena;
    const int64_t tile = (int64_t)frame->partition->step * frame->partition->group.strips;
    frame_read_header(frame, block);
    const IrExpression *tiles = ir_binary(
        arena, IR_DIVIDE, codegen_plus(arena, frame->iterations, tile - 1), ir_int(arena, tile));
    const IrExpression *left = codegen_let(
        arena, block, "left",
        ir_binary(arena, IR_SUBTRACT, tiles, ir_product(arena, frame->group, frame->steps)));
    return codegen_let(arena, block, "end", ir_extreme(arena, IR_LESS, left, frame->steps));
}

const IrExpression *frame_position(const Frame *frame, const IrExpression *step) {
    Arena *arena = frame->arena;
    return ir_scale(arena, ir_offset(arena, ir_product(arena, frame->group, frame->steps), step),
                    frame->partition->group.strips);
}

void frame_barrier(const Frame *frame, IrBlock *block) {
    ir_intrinsic(frame->arena, block,
                 frame->partition->space == IR_GLOBAL ? IR_BARRIER_GLOBAL : IR_BARRIER_LOCAL, NULL,
                 0);
}

Share frame_share_all(const Frame *frame, int64_t scalars) {
    return (Share){0, mr_divide_up(scalars, QUAD), frame->work_item,
                   mapper_group_size(frame->partition)};
}

void frame_load_strips(const Frame *frame, IrBlock *block, int64_t slot, IrArgument items,
                       int64_t rate, int64_t pitch, int32_t strips) {
    const IrArgument zero = frame_number(frame, 0);
    const Share share = frame_share_all(frame, rate * strips);
    FRAME_CALL(frame, block, IR_GROUP_LOAD, {frame->shared, ir_int(frame->arena, slot)}, items,
               frame_number(frame, rate), frame_number(frame, pitch), frame_number(frame, 1), zero,
               zero, frame_number(frame, strips), zero, FRAME_SHARE(frame, share));
}

void frame_copy_in(const Frame *frame, IrBlock *block, int64_t slot, const MrScalar *values,
                   int32_t count) {
    Arena *arena = frame->arena;
    if (count)
        frame_load_strips(
            frame, block, slot,
            (IrArgument){ir_table(arena, "values", IR_WORD, values, count), ir_int(arena, 0)},
            count, count, 1);
}

void frame_copy_lookups(const Frame *frame, IrBlock *block) {
    const int32_t settings =
        (int32_t)frame->partition->clocks->len + mapper_setting_length(frame->partition, NULL);
    if (frame->partition->group.settings >= 0)
        frame_load_strips(frame, block, frame->partition->group.settings,
                          frame_header_settings(frame), settings, settings, 1);
    int32_t copied = -1;
    EACH_JOB (job, &frame->partition->group) {
        const Lookups *lookups = &job->lookups;
        if (lookups->slot <= copied)
            continue;
        frame_copy_in(frame, block, lookups->slot, lookups->block->values, lookups->block->length);
        copied = lookups->slot;
    }
}

void frame_exchange_fault(const Frame *frame, IrBlock *block, bool reports) {
    bool needs_it = reports && frame->fault;
    FOR_EACH (const Stage, stage, frame->partition->stages)
        needs_it |= stage->node->filter->may_fault && stage->traits->may_spin;
    if (needs_it)
        FRAME_CALL(frame, block, reports ? IR_REPORT_FAULT : IR_LEARN_FAULT,
                   {frame->fault, ir_int(frame->arena, 0)},
                   {frame->items, frame_header_word(frame, MR_HEADER_FAULT)});
}
