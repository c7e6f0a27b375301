#include "runtime/launch/geometry.h"

enum {
    GROUPS_PER_PLACE = 4,  /* cores also read and write, and so none waits long for the last */
    MINOR_SHARE = 8,       /* a partition with less than one part in so many may leave lanes idle */
    MOST_ARENA = 16 << 20, /* scalars, for all work-groups together */
};

/* The work-groups that the device runs at once. */
static int64_t places_for(const MrPartition *partition, MrLaunchTarget target) {
    return target.units * partition->residents;
}

static int64_t most_groups(const MrPartition *partition, MrLaunchTarget target) {
    const int64_t places = places_for(partition, target);
    const int64_t wanted = places * (places > 1 ? GROUPS_PER_PLACE : 1);
    return mr_max(1, mr_min(wanted, MOST_ARENA / mr_max(partition->arena_length, 1)));
}

MrGeometry mr_geometry_of(const MrPartition *partition, MrLaunchTarget target, int64_t slices) {
    const int64_t iterations =
        mr_divide_up(slices * partition->scale, partition->span * target.slices) + partition->lead;
    const int64_t rounds = mr_divide_up(iterations, (int64_t)partition->step * partition->lanes);
    const int64_t places = places_for(partition, target);
    const int64_t waves = mr_max(1, rounds / (places * partition->shortest_segment));
    int64_t wanted = mr_min(waves * places, most_groups(partition, target));
    while (target.is_exact && mr_divide_up(rounds, partition->alignment) % wanted)
        wanted--;
    const int64_t steps =
        mr_divide_up(rounds, wanted * partition->alignment) * partition->alignment;
    const int64_t groups = mr_divide_up(rounds, steps);
    return (MrGeometry){iterations, groups, steps, target.is_gpu ? rounds : groups * steps};
}

int64_t mr_least_batch(const MrPartition *partition, MrLaunchTarget target, bool amortised) {
    const int64_t steps =
        partition->alignment *
        mr_divide_up(amortised ? partition->shortest_segment : 1, partition->alignment);
    const int64_t groups = mr_min(amortised ? places_for(partition, target) : target.units,
                                  most_groups(partition, target));
    const double lanes =
        (double)(groups * partition->lanes) * fmin(1, MINOR_SHARE * partition->share);
    const int64_t iterations = mr_max((int64_t)lanes * partition->step * steps,
                                      amortised ? MR_WORK_PER_REPEATED * partition->lead : 0);
    return mr_divide_up(iterations * partition->span, partition->scale);
}

int64_t mr_exact_batch(const MrPartition *partition) {
    const int64_t own = (int64_t)partition->step * partition->lanes * partition->alignment;
    return mr_least_common_multiple(own * partition->span, partition->scale) / partition->scale;
}

/* The scalars that so many iterations move through a port, in whole windows. */
static int64_t scalars_of(const MrPort *port, int64_t iterations) {
    return port->window.iterations
               ? mr_divide_up(iterations, port->window.iterations) * port->window.pop
               : iterations * port->rate;
}

/* A block of a rewritten filter may start at any slice. */
int64_t mr_port_position(const MrPartition *partition, MrLaunchTarget target, const MrPort *port,
                         int64_t slices) {
    return port->origin +
           slices * (scalars_of(port, partition->scale) / (partition->span * target.slices));
}

int64_t mr_port_start(const MrPartition *partition, MrLaunchTarget target, const MrPort *port,
                      int64_t slices) {
    return mr_port_position(partition, target, port, slices) - scalars_of(port, partition->lead);
}

MrRange mr_port_reach(const MrPartition *partition, MrLaunchTarget target, const MrPort *port,
                      MrRange slices) {
    const int64_t rounds = mr_geometry_of(partition, target, slices.end - slices.begin).rounds;
    const int64_t warm = port->is_output ? 0 : (int64_t)partition->warm_steps * partition->step;
    const int64_t ahead = rounds * partition->lanes * partition->step - partition->lead;
    return (MrRange){mr_port_start(partition, target, port, slices.begin) - warm * port->rate,
                     mr_port_position(partition, target, port, slices.begin) +
                         scalars_of(port, ahead) + port->window.peek - port->window.pop};
}

int64_t mr_port_margin(const MrPartition *partition, MrLaunchTarget target, const MrPort *port,
                       int64_t iterations) {
    const int64_t rounds =
        mr_divide_up(mr_divide_up(iterations * partition->scale, partition->span) + partition->lead,
                     (int64_t)partition->step * partition->lanes);
    /* Rounding up to whole steps adds less than an alignment of rounds for each work-group. */
    const int64_t spare_rounds =
        target.is_gpu ? 1 : mr_min(rounds, most_groups(partition, target)) * partition->alignment;
    const int64_t steps = partition->warm_steps + spare_rounds * partition->lanes;
    return scalars_of(port, partition->lead + 1 + steps * partition->step) + port->window.peek;
}
