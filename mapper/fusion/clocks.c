/* A stage that stands for a filter with counters must know which firing it is. The run time gives
 * the number at the start of a launch, and the kernel counts on from there. */
#include "ir/graph/balance.h"
#include "mapper/fusion/fusion.h"

enum { LONGEST_ALIGNED = 1 << 13 }; /* scalars that a lane moves in one period */

bool fusion_has_clock(const Stage *stage) {
    for (int part = 0; part < IR_CLOCK_COUNT; part++)
        if (mapper_body(stage)->clock[part])
            return true;
    return false;
}

int64_t fusion_align_ticks(const Partition *partition) {
    int64_t scalars = 0;
    FOR_EACH (const Port, port, partition->ports)
        scalars += port->port.rate;
    int64_t iterations = 1;
    FOR_EACH (Stage, stage, partition->stages) {
        const int64_t period = mapper_body(stage)->period;
        if (!mapper_body(stage)->clock[IR_TICK] || partition->lanes == 1)
            continue;
        const int64_t factor =
            period / ir_greatest_common_divisor(period, iterations * stage->output.count);
        stage->has_one_tick = factor == 1 || factor * iterations * scalars <= LONGEST_ALIGNED;
        iterations *= stage->has_one_tick ? factor : 1;
    }
    return iterations;
}

void fusion_set_clocks(Fusion *fusion) {
    Partition *partition = fusion->partition;
    partition->clocks = arena_list(fusion->arena);
    FOR_EACH (Stage, stage, partition->stages) {
        const Pace *pace = stage->pace;
        stage->first_firing = stage->output.usage->edge -
                              (partition->lead + mapper_warm_strips(partition) * partition->step) *
                                  stage->output.count;
        for (int part = IR_TICK; part <= IR_EPOCH; part++) {
            if (!mapper_body(stage)->clock[part])
                continue;
            MrClock clock = {pace->number + stage->first_firing, pace->firings,
                             .period = part == IR_TICK ? mapper_body(stage)->period : 0};
            if (part == IR_EPOCH) {
                /* The next epoch, which leaves the launch most room. */
                clock.shift = MR_EPOCH_BITS;
                clock.origin += 1 << MR_EPOCH_BITS;
            }
            stage->clocks[part] = (int32_t)partition->clocks->len;
            g_ptr_array_add(partition->clocks, arena_copy(fusion->arena, &clock, sizeof clock));
        }
    }
}
