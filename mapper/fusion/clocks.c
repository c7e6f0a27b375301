/* A stage that stands for a filter with counters must know which firing it is. The run time gives
 * the number at the start of a launch, and the kernel counts on from there. */
#include "ir/graph/balance.h"
#include "mapper/fusion/fusion.h"

enum { LONGEST_ALIGNED = 1 << 13 }; /* scalars that a lane moves in one period */

static const IrBody *body_of(const Buffer *stage) {
    return &stage->node->filter->code->bodies[MR_WORK];
}

bool fusion_has_clock(const Buffer *stage) {
    for (int part = 0; part < IR_CLOCK_COUNT; part++)
        if (body_of(stage)->clock[part])
            return true;
    return false;
}

int64_t fusion_align_ticks(const Partition *partition) {
    int64_t scalars = 0;
    FOR_EACH (const Port, port, partition->ports)
        scalars += port->port.rate;
    int64_t iterations = 1;
    FOR_EACH (Buffer, stage, partition->stages) {
        const int64_t period = body_of(stage)->period;
        if (!body_of(stage)->clock[IR_TICK] || partition->lanes == 1)
            continue;
        const int64_t factor = period / ir_greatest_common_divisor(
                                            period, iterations * stage->count * stage->pace->block);
        stage->has_one_tick = factor == 1 || factor * iterations * scalars <= LONGEST_ALIGNED;
        iterations *= stage->has_one_tick ? factor : 1;
    }
    return iterations;
}

void fusion_set_clocks(Fusion *fusion) {
    Partition *partition = fusion->partition;
    partition->clocks = arena_list(fusion->arena);
    FOR_EACH (Buffer, stage, partition->stages) {
        const Pace *pace = stage->pace;
        stage->first_firing =
            stage->edge -
            (partition->lead + mapper_warm_strips(partition) * partition->step) * stage->count;
        for (int part = IR_TICK; part <= IR_NUMBER; part++) {
            if (!body_of(stage)->clock[part])
                continue;
            const MrClock clock = {pace->number + stage->first_firing * pace->block, pace->firings,
                                   part == IR_TICK ? body_of(stage)->period : 0};
            stage->clocks[part] = (int32_t)partition->clocks->len;
            g_ptr_array_add(partition->clocks, arena_copy(fusion->arena, &clock, sizeof clock));
        }
    }
}
