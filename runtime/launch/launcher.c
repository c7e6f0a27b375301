/* Workers run whole steps, and in the lanes shape equally many, so a launch reads before its range
 * and runs on past it. The margins around each channel take that, and what lands there is never
 * used. */
#include "runtime/launch/launcher.h"

#include "runtime/base/support.h"
#include "runtime/launch/packing.h"

#include <stdlib.h>
#include <string.h>

enum {
    WORKERS_PER_UNIT =
        4, /* with several cores, which also read and write, so that none waits long */
    MINOR_SHARE = 8,
    MOST_ARENA = 16 << 20, /* scalars, for all workers together */
    ALIGNMENT = 32,        /* scalars */
    FAULT_FLAG = 0,        /* its place in a batch */
};

typedef struct {
    int64_t iterations; /* the partition's own, with its lead */
    int64_t workers, steps;
    int64_t rounds; /* steps of all workers together */
} Geometry;

bool mr_launcher_create(MrLauncher *launcher, const MrProgram *program, int32_t region,
                        const MrPlan *plan, MrDevice *device) {
    *launcher = (MrLauncher){program,
                             .device = device,
                             .units = device ? mr_usable_units(&device->info.model) : 1,
                             .header_length = FAULT_FLAG + 1,
                             .calls = MR_NEW(MrKernelCall, plan->partition_count),
                             .extents = MR_NEW(MrRange, program->channel_count)};
    for (const MrPartition *partition = plan->partitions;
         partition < plan->partitions + plan->partition_count; partition++) {
        if (partition->region != region)
            continue;
        if (launcher->count == 0)
            launcher->partitions = partition;
        launcher->calls[launcher->count++].header = launcher->header_length;
        launcher->header_length += mr_header_length(partition);
    }
    if (device && launcher->count)
        launcher->submitter = mr_submitter_create(device, launcher->partitions, launcher->count);
    return !device || !launcher->count || launcher->submitter;
}

void mr_launcher_destroy(MrLauncher *launcher) {
    if (launcher->submitter)
        mr_submitter_destroy(launcher->submitter);
    free(launcher->calls);
    free(launcher->extents);
    free(launcher->scratch);
}

static bool has_groups(const MrLauncher *launcher) {
    return launcher->device && launcher->device->plan->kind == MR_DEVICE_GPU;
}

/* Workers that the device runs at once. */
static int64_t places_for(const MrLauncher *launcher, const MrPartition *partition) {
    return launcher->units * partition->residents;
}

static int64_t most_workers(const MrLauncher *launcher, const MrPartition *partition) {
    const int64_t places = places_for(launcher, partition);
    const int64_t wanted = places * (places > 1 ? WORKERS_PER_UNIT : 1);
    return mr_max(1, mr_min(wanted, MOST_ARENA / mr_max(partition->arena_length, 1)));
}

static int64_t slices_in_span(const MrLauncher *launcher, const MrPartition *partition) {
    return partition->span * launcher->program->regions[partition->region].slices;
}

/* Where a port is after so many slices. A block of a rewritten filter may start at any. */
static int64_t position_at(const MrLauncher *launcher, const MrPartition *partition,
                           const MrPort *port, int64_t slices) {
    return port->origin +
           slices * (partition->scale * port->rate / slices_in_span(launcher, partition));
}

static Geometry geometry_of(const MrLauncher *launcher, const MrPartition *partition,
                            int64_t slices) {
    Geometry geometry = {
        .iterations = mr_divide_up(slices * partition->scale, slices_in_span(launcher, partition)) +
                      partition->lead};
    const int64_t rounds =
        mr_divide_up(geometry.iterations, (int64_t)partition->step * partition->lanes);
    const int64_t places = places_for(launcher, partition);
    const int64_t waves = mr_max(1, rounds / (places * partition->shortest_segment));
    const int64_t workers = mr_min(waves * places, most_workers(launcher, partition));
    geometry.steps = mr_divide_up(rounds, workers * partition->alignment) * partition->alignment;
    geometry.workers = mr_divide_up(rounds, geometry.steps);
    geometry.rounds = has_groups(launcher) ? rounds : geometry.workers * geometry.steps;
    return geometry;
}

int64_t mr_launcher_least_batch(const MrLauncher *launcher, bool amortised) {
    int64_t least = 1;
    for (const MrPartition *partition = launcher->partitions;
         partition < launcher->partitions + launcher->count; partition++) {
        const int64_t steps =
            partition->alignment *
            mr_divide_up(amortised ? partition->shortest_segment : 1, partition->alignment);
        const int64_t places = amortised ? places_for(launcher, partition) : launcher->units;
        /* Idle lanes cost little in a partition that is a small part of the whole. */
        const double filled =
            (double)(mr_min(places, most_workers(launcher, partition)) * partition->lanes) *
            fmin(1, MINOR_SHARE * partition->share);
        const int64_t iterations = (int64_t)filled * partition->step * steps;
        least = mr_max(least,
                       mr_divide_up(mr_max(iterations,
                                           amortised ? MR_WORK_PER_REPEATED * partition->lead : 0) *
                                        partition->span,
                                    partition->scale));
    }
    return least;
}

static bool in_scratch(const MrLauncher *launcher, const MrPort *port) {
    return mr_is_fused_away(launcher->program, &launcher->program->channels[port->channel].flow);
}

#define EACH_PORT(launcher, partition, port)                                                       \
    for (const MrPartition *partition = (launcher)->partitions;                                    \
         (partition) < (launcher)->partitions + (launcher)->count; (partition)++)                  \
        for (const MrPort *port = (partition)->ports;                                              \
             (port) < (partition)->ports + (partition)->port_count; (port)++)

int64_t mr_launcher_scratch_rate(const MrLauncher *launcher) {
    int64_t scalars = 0;
    EACH_PORT (launcher, partition, port)
        scalars += port->is_output && in_scratch(launcher, port)
                       ? partition->scale * port->rate / partition->span
                       : 0;
    return scalars;
}

void mr_launcher_widen_margins(const MrLauncher *launcher, int64_t iterations, int64_t *margins) {
    EACH_PORT (launcher, partition, port) {
        const MrFlow *flow = &launcher->program->channels[port->channel].flow;
        const MrNode *consumer = &launcher->program->nodes[flow->consumer];
        const int64_t rounds = mr_divide_up(
            mr_divide_up(iterations * partition->scale, partition->span) + partition->lead,
            (int64_t)partition->step * partition->lanes);
        /* Rounding up to whole steps adds less than a round for each worker. */
        const int64_t spare_rounds =
            has_groups(launcher)
                ? 1
                : mr_min(rounds, most_workers(launcher, partition)) * partition->alignment;
        const int64_t outside =
            partition->lead + 1 +
            (partition->warm_steps + spare_rounds * partition->lanes) * partition->step;
        const int64_t shift =
            port->is_output ? 0 : llabs(port->origin - mr_flow_consumed(flow, consumer->startup));
        margins[port->channel] = mr_max(margins[port->channel], outside * port->rate + shift);
    }
}

/* The position of the first scalar that a launch moves through a port. */
static int64_t start_of(const MrLauncher *launcher, const MrPartition *partition,
                        const MrPort *port, int64_t first) {
    return position_at(launcher, partition, port, first) - partition->lead * port->rate;
}

static MrRange reach_of(const MrLauncher *launcher, const MrPartition *partition,
                        const MrPort *port, int64_t first, int64_t last) {
    const Geometry geometry = geometry_of(launcher, partition, last - first);
    const int64_t start = start_of(launcher, partition, port, first);
    const int64_t per_step = (int64_t)partition->step * port->rate;
    return (MrRange){start - (port->is_output ? 0 : partition->warm_steps * per_step),
                     start + geometry.rounds * partition->lanes * per_step};
}

static int64_t aligned(int64_t length) {
    return mr_divide_up(length, ALIGNMENT) * ALIGNMENT;
}

/* Places the arenas, which the partitions use in turn, and then the channels between partitions.
 * Leaves in each extent's `end` the offset of its `begin`, and returns the scratch's length. */
static int64_t lay_out_scratch(MrLauncher *launcher, int64_t first, int64_t last) {
    int64_t length = ALIGNMENT;
    EACH_PORT (launcher, partition, port) {
        length = mr_max(length, aligned(geometry_of(launcher, partition, last - first).workers *
                                        partition->arena_length));
        if (!in_scratch(launcher, port))
            continue;
        const MrRange reach = reach_of(launcher, partition, port, first, last);
        MrRange *extent = &launcher->extents[port->channel];
        *extent = port->is_output ? reach
                                  : (MrRange){mr_min(extent->begin, reach.begin),
                                              mr_max(extent->end, reach.end)};
    }
    EACH_PORT (launcher, partition, port) {
        MrRange *extent = &launcher->extents[port->channel];
        if (!port->is_output || !in_scratch(launcher, port))
            continue;
        const int64_t offset = length;
        length += aligned(extent->end - extent->begin);
        extent->end = offset;
    }
    return length;
}

static void set_clocks(const MrPartition *partition, MrScalar *header, int64_t first) {
    for (int32_t i = 0; i < partition->clock_count; i++) {
        const MrClock clock = partition->clocks[i];
        const int64_t count = clock.origin + clock.rate * first;
        header[MR_HEADER_PORTS + partition->port_count + i].i =
            (int32_t)(clock.period ? count - mr_divide_down(count, clock.period) * clock.period
                                   : count);
    }
}

static void write_headers(MrLauncher *launcher, MrBatch *batch, int64_t first, int64_t last) {
    batch->items[FAULT_FLAG].i = 0;
    EACH_PORT (launcher, partition, port) {
        MrKernelCall *call = &launcher->calls[partition - launcher->partitions];
        MrScalar *header = batch->items + call->header;
        const Geometry geometry = geometry_of(launcher, partition, last - first);
        call->workers = geometry.workers;
        header[MR_HEADER_FAULT].i = FAULT_FLAG;
        header[MR_HEADER_STEPS].i = (int32_t)geometry.steps;
        header[MR_HEADER_ITERATIONS].i = (int32_t)geometry.iterations;
        header[MR_HEADER_SLICES].i = (int32_t)(last - first);
        if (port == partition->ports)
            set_clocks(partition, header, first);
        const int64_t start = start_of(launcher, partition, port, first);
        const MrRange extent = launcher->extents[port->channel];
        header[MR_HEADER_PORTS + (port - partition->ports)].i =
            (int32_t)(in_scratch(launcher, port)
                          ? extent.end + start - extent.begin
                          : mr_view_at(batch->views[port->channel], start) - batch->items);
    }
}

/* Several partitions may read one channel, which goes up once. */
static void add_transfer(MrTransfer *transfers, int32_t *count, MrTransfer added) {
    for (MrTransfer *other = transfers; other < transfers + *count && !added.is_result; other++) {
        if (other->is_result || other->range.end < added.range.begin ||
            added.range.end < other->range.begin)
            continue;
        other->range = (MrRange){mr_min(other->range.begin, added.range.begin),
                                 mr_max(other->range.end, added.range.end)};
        return;
    }
    transfers[(*count)++] = added;
}

static void start_on_device(MrLauncher *launcher, MrBatch *batch, int64_t first, int64_t last,
                            int64_t scratch_length) {
    MrTransfer *transfers = MR_NEW(MrTransfer, 4 * (int64_t)launcher->header_length);
    MrLaunch launch = {batch->memory,
                       batch->length,
                       scratch_length,
                       launcher->calls,
                       transfers,
                       2,
                       .conversions = MR_NEW(MrConversion, launcher->header_length)};
    transfers[0] = (MrTransfer){{0, launcher->header_length}, false};
    transfers[1] = (MrTransfer){{FAULT_FLAG, FAULT_FLAG + 1}, true};
    EACH_PORT (launcher, partition, port) {
        if (in_scratch(launcher, port))
            continue;
        const int64_t shift =
            batch->views[port->channel].data - batch->items - batch->views[port->channel].begin;
        MrRange range = reach_of(launcher, partition, port, first, last);
        if (port->is_output)
            range = (MrRange){position_at(launcher, partition, port, first),
                              position_at(launcher, partition, port, last)};
        add_transfer(transfers, &launch.transfer_count,
                     (MrTransfer){{range.begin + shift, range.end + shift}, port->is_output});
    }
    mr_pack_launch(batch, launcher->program, launcher->partitions->region, &launch);
    batch->submission = mr_submit(launcher->submitter, &launch);
    free(launch.conversions);
    free(transfers);
}

static void run_on_host(MrLauncher *launcher, MrBatch *batch, int64_t scratch_length) {
    if (scratch_length > launcher->scratch_capacity) {
        free(launcher->scratch);
        launcher->scratch = MR_NEW(MrScalar, scratch_length);
        launcher->scratch_capacity = scratch_length;
    }
    for (int32_t i = 0; i < launcher->count; i++)
        launcher->partitions[i].host(batch->items, launcher->scratch, launcher->calls[i].header);
}

void mr_launch_start(MrLauncher *launcher, MrBatch *batch, const MrScalar *settings) {
    const MrRange slices = batch->slices;
    const int64_t scratch_length = lay_out_scratch(launcher, slices.begin, slices.end);
    write_headers(launcher, batch, slices.begin, slices.end);
    memcpy(batch->items + launcher->calls->header + MR_HEADER_PORTS +
               launcher->partitions->port_count,
           settings, sizeof *settings * launcher->partitions->setting_length);
    if (launcher->submitter)
        start_on_device(launcher, batch, slices.begin, slices.end, scratch_length);
    else
        run_on_host(launcher, batch, scratch_length);
}

cl_int mr_launch_wait(MrBatch *batch) {
    const cl_int status = batch->submission ? mr_submission_wait(batch->submission) : CL_SUCCESS;
    batch->submission = NULL;
    batch->has_faulted = batch->items[FAULT_FLAG].i != 0;
    return status;
}
