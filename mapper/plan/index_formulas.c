/* Which firing a work-item takes, and where that reads. Given literals, these fold to literals. */
#include "mapper/plan/index_formulas.h"

static const IrExpression *by_stride_or_table(Arena *arena, const IrExpression *index,
                                              int32_t stride, const IrVariable *table) {
    return table ? ir_load(arena, IR_INT, table, index) : ir_scale(arena, index, stride);
}

static const IrExpression *offset_of(Arena *arena, const Addressing *addressing,
                                     const IrExpression *window, const IrExpression *index) {
    const IrExpression *row =
        by_stride_or_table(arena, window, addressing->row_stride, addressing->rows);
    if (addressing->indirect)
        return ir_load(arena, IR_INT, addressing->indirect, ir_offset(arena, row, index));
    return ir_offset(
        arena, row,
        by_stride_or_table(arena, index, addressing->column_stride, addressing->columns));
}

const IrExpression *mapper_read_offset(Arena *arena, const Reading *reading,
                                       const IrExpression *strip, const IrExpression *window,
                                       const IrExpression *index) {
    if (!strip)
        return offset_of(arena, &reading->slots, window, index);
    const IrExpression *pitch = ir_offset(arena, offset_of(arena, &reading->pitches, window, index),
                                          ir_int(arena, reading->pitches.base));
    return ir_offset(arena, ir_product(arena, strip, pitch),
                     offset_of(arena, &reading->slots, window, index));
}

/* Gives number / weight % base, with no step that is idle for a number below `limit`. */
static const IrExpression *digit(Arena *arena, const IrExpression *number, int64_t limit,
                                 int64_t weight, int64_t base) {
    if (base == 1 || weight >= limit)
        return ir_int(arena, 0);
    if (weight & (weight - 1))
        number = ir_binary(arena, IR_DIVIDE, number, ir_int(arena, weight));
    else
        number = ir_binary(arena, IR_SHIFT_RIGHT, number, ir_int(arena, g_bit_nth_lsf(weight, -1)));
    if (weight * base >= limit)
        return number;
    return base & (base - 1) ? ir_binary(arena, IR_REMAINDER, number, ir_int(arena, base))
                             : ir_binary(arena, IR_AND, number, ir_int(arena, base - 1));
}

TaskPlace mapper_place_task(Arena *arena, const Group *group, const Job *job,
                            const IrExpression *task) {
    const int64_t strips = group->strips;
    const int64_t units = job->units;
    const int64_t tasks = strips * units;
    const int64_t spread = job->order.spread;
    const IrExpression *strip = digit(arena, task, tasks, spread ? 1 : units, strips);
    const IrExpression *unit = digit(arena, task, tasks, spread ? strips : 1, units);
    /* With 4 strips, 2 together and a spread of 3, each run of 4 tasks takes one unit in every
     * strip, and the runs take units 0 3 1 4 2 5, then 6 9 7 10 8 11. */
    if (spread > 1) {
        const int64_t together = job->order.together;
        const int64_t block = together * spread;
        unit = ir_offset(
            arena, ir_scale(arena, digit(arena, task, tasks, strips * block, units), block),
            ir_offset(arena, ir_scale(arena, digit(arena, task, tasks, strips, together), spread),
                      digit(arena, task, tasks, strips * together, spread)));
    }
    const int64_t trips = job->section ? job->section->trips : 1;
    return (TaskPlace){strip,
                       ir_scale(arena, digit(arena, unit, units, trips, units), job->stage->jam),
                       digit(arena, unit, units, 1, trips)};
}
