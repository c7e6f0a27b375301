/* The formulas for slots, which the mapper evaluates and kernels compute.
 *
 * Take a buffer at base 10 that gets 4 entries of one scalar in each strip and keeps 6, in a tile
 * of two strips. Its rate is 4, and a pad (-) after each strip makes its pitch 5. The kept entries
 * are the end of the last tile, pads included, so they take a head of 8 slots:
 *
 *     slot    10 11 12 13 14 15 16 17 | 18 19 20 21 22 | 23 24 25 26 27
 *     scalar  -6 -5  - -4 -3 -2 -1  - |  0  1  2  3  - |  4  5  6  7  -
 *             head                      strip 0          strip 1
 *
 * Scalar 5 is in slot 10 + 8 + 5 + 1 pad, and scalar -5 in slot 10 + 8 - 5 - 2 pads. Outside a tile
 * there is one strip and no pad. */
#ifndef MAPPER_PLAN_INDEX_FORMULAS_H
#define MAPPER_PLAN_INDEX_FORMULAS_H

#include "mapper/plan/plan.h"

/* The entries that a buffer gets at a time. */
static inline int32_t mapper_entries(const Partition *partition, const Buffer *buffer) {
    return partition->step * buffer->count / (buffer->is_in_passes ? partition->passes : 1);
}

/* The scalars that a buffer gets in one step, or strip. */
static inline int64_t mapper_scalars(const Partition *partition, const Buffer *buffer) {
    return (int64_t)partition->step * buffer->count * buffer->width;
}

/* The slots that they take. */
static inline int64_t mapper_rate(const Partition *partition, const Buffer *buffer) {
    return mapper_scalars(partition, buffer) / buffer->run * (buffer->run + buffer->gap);
}

/* The slots that a buffer's kept entries take. One that keeps any has no gaps. */
static inline int64_t mapper_head(const Partition *partition, const Buffer *buffer) {
    const int64_t scalars = (int64_t)buffer->kept * buffer->width;
    const int64_t rate = mapper_rate(partition, buffer);
    return scalars + mr_divide_up(scalars, rate) * (buffer->pitch - rate);
}

/* The slot of a scalar, which is counted from the first that a step makes. */
static inline int64_t mapper_slot(const Partition *partition, const Buffer *buffer,
                                  int64_t scalar) {
    return buffer->base + mapper_head(partition, buffer) + scalar +
           scalar / buffer->run * buffer->gap +
           mr_divide_down(scalar, mapper_scalars(partition, buffer)) *
               (buffer->pitch - mapper_rate(partition, buffer));
}

/* The slot of scalar `index` in a window, less the reading's base. `strip` is NULL outside a tile.
 */
const IrExpression *mapper_read_offset(Arena *arena, const Reading *reading,
                                       const IrExpression *strip, const IrExpression *window,
                                       const IrExpression *index);

typedef struct {
    const IrExpression *strip, *firing, *trip; /* the firing is the first of a jammed unit */
} TaskPlace;

/* What a task of a job computes; see Order. */
TaskPlace mapper_place_task(Arena *arena, const Group *group, const Job *job,
                            const IrExpression *task);

#endif
