#include "runtime/launch/launcher.h"

#include "runtime/base/support.h"
#include "runtime/launch/transfers.h"

#include <stdlib.h>
#include <string.h>

enum {
    ALIGNMENT = 32, /* scalars */
    FAULT_FLAG = 0, /* its place in a batch */
};

bool mr_launcher_create(MrLauncher *launcher, const MrProgram *program, int32_t region,
                        const MrPlan *plan, MrDevice *device) {
    const int64_t units = device ? mr_usable_units(&device->info.model) : 1;
    *launcher = (MrLauncher){
        program,
        device,
        .target = {units, program->regions[region].slices, .is_gpu = plan->kind == MR_DEVICE_GPU},
        .brief_slices = device ? program->regions[region].slices *
                                     mr_brief_iterations(device, mr_part_of_region(program, region))
                               : 0,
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
}

int64_t mr_launcher_least_batch(const MrLauncher *launcher, bool amortised) {
    MrLaunchTarget target = launcher->target;
    target.units = mr_batch_units(&launcher->device->info.model);
    int64_t least = 1;
    for (int32_t i = 0; i < launcher->count; i++)
        least = mr_max(least, mr_least_batch(&launcher->partitions[i], target, amortised));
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
        const int64_t shift =
            port->is_output ? 0 : llabs(port->origin - mr_flow_consumed(flow, consumer->startup));
        margins[port->channel] =
            mr_max(margins[port->channel],
                   mr_port_margin(partition, launcher->target, port, iterations) + shift);
    }
}

/* A batch that borrows an output has no margin after it. */
static MrLaunchTarget target_for(const MrLauncher *launcher, const MrPartition *partition,
                                 const MrBatch *batch, MrRange slices) {
    MrLaunchTarget target = launcher->target;
    target.units = slices.end - slices.begin <= launcher->brief_slices ? 1 : target.units;
    for (const MrPort *port = partition->ports; port < partition->ports + partition->port_count;
         port++)
        target.is_exact |=
            port->is_output && !in_scratch(launcher, port) && mr_is_lent(batch, port->channel);
    return target;
}

bool mr_launch_fits_loans(const MrLauncher *launcher, const MrBatch *batch, MrRange slices) {
    EACH_PORT (launcher, partition, port)
        if (!in_scratch(launcher, port) && mr_is_lent(batch, port->channel) &&
            !mr_contains(batch->loans[port->channel],
                         mr_port_reach(partition, target_for(launcher, partition, batch, slices),
                                       port, slices)))
            return false;
    return true;
}

int64_t mr_launcher_first_read(const MrLauncher *launcher, int32_t channel, int64_t slice) {
    int64_t first = MR_UNLIMITED;
    EACH_PORT (launcher, partition, port)
        if (port->channel == channel)
            first = mr_min(
                first, mr_port_reach(partition, launcher->target, port, (MrRange){slice, slice + 1})
                           .begin);
    return first;
}

int64_t mr_launcher_exact_batch(const MrLauncher *launcher, int32_t channel) {
    EACH_PORT (launcher, partition, port)
        if (port->channel == channel)
            return mr_exact_batch(partition);
    return 1;
}

/* Places the work-groups' memory, which the partitions use in turn, and then the channels between
 * partitions. Leaves in each extent's `end` the offset of its `begin`, and returns the scratch's
 * length. */
static int64_t lay_out_scratch(MrLauncher *launcher, const MrBatch *batch, MrRange slices) {
    int64_t length = ALIGNMENT;
    MrLaunchTarget target = launcher->target;
    EACH_PORT (launcher, partition, port) {
        target = port == partition->ports ? target_for(launcher, partition, batch, slices) : target;
        const int64_t groups = mr_geometry_of(partition, target, slices.end - slices.begin).groups;
        length = mr_max(length, mr_round_up(groups * partition->arena_length, ALIGNMENT));
        if (!in_scratch(launcher, port))
            continue;
        const MrRange reach = mr_port_reach(partition, target, port, slices);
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
        length += mr_round_up(extent->end - extent->begin, ALIGNMENT);
        extent->end = offset;
    }
    return length;
}

static void set_clocks(const MrPartition *partition, MrScalar *header, int64_t first) {
    for (int32_t i = 0; i < partition->clock_count; i++) {
        const MrClock clock = partition->clocks[i];
        const int64_t count = clock.origin + clock.rate * first;
        header[mr_header_port(partition->port_count) + i].i =
            (int32_t)(clock.period ? count - mr_divide_down(count, clock.period) * clock.period
                                   : count >> clock.shift);
    }
}

static void start_header(MrLauncher *launcher, const MrPartition *partition, MrBatch *batch,
                         MrRange slices) {
    MrKernelCall *call = &launcher->calls[partition - launcher->partitions];
    MrScalar *header = batch->items + call->header;
    const MrGeometry geometry = mr_geometry_of(
        partition, target_for(launcher, partition, batch, slices), slices.end - slices.begin);
    call->groups = geometry.groups;
    header[MR_HEADER_FAULT].i = FAULT_FLAG;
    header[MR_HEADER_STEPS].i = (int32_t)geometry.steps;
    header[MR_HEADER_ITERATIONS].i = (int32_t)geometry.iterations;
    header[MR_HEADER_SLICES].i = (int32_t)(slices.end - slices.begin);
    set_clocks(partition, header, slices.begin);
}

static void write_headers(MrLauncher *launcher, MrBatch *batch, MrRange slices) {
    batch->items[FAULT_FLAG].i = 0;
    EACH_PORT (launcher, partition, port) {
        if (port == partition->ports)
            start_header(launcher, partition, batch, slices);
        MrScalar *header = batch->items + launcher->calls[partition - launcher->partitions].header;
        const int64_t start = mr_port_start(partition, launcher->target, port, slices.begin);
        const MrRange extent = launcher->extents[port->channel];
        mr_set_place(
            header + mr_header_port((int32_t)(port - partition->ports)),
            in_scratch(launcher, port)
                ? extent.end + start - extent.begin
                : mr_place_of(batch->items, mr_view_at(batch->views[port->channel], start)));
    }
}

/* By channel, for the caller to free: what the launch reads of the batch, and what it gives. */
static MrRange *find_used(const MrLauncher *launcher, MrRange slices) {
    MrRange *used = MR_NEW(MrRange, launcher->program->channel_count);
    EACH_PORT (launcher, partition, port) {
        if (in_scratch(launcher, port))
            continue;
        const MrRange range =
            port->is_output
                ? (MrRange){mr_port_position(partition, launcher->target, port, slices.begin),
                            mr_port_position(partition, launcher->target, port, slices.end)}
                : mr_port_reach(partition, launcher->target, port, slices);
        /* Several partitions may read one channel. */
        MrRange *all = &used[port->channel];
        *all = all->begin == all->end
                   ? range
                   : (MrRange){mr_min(all->begin, range.begin), mr_max(all->end, range.end)};
    }
    return used;
}

static void submit(MrLauncher *launcher, MrBatch *batch, MrRange slices, int64_t scratch_length) {
    MrTransfer *transfers = MR_NEW(MrTransfer, 4 * (int64_t)launcher->header_length);
    MrLaunch launch = {batch->memory,
                       batch->length,
                       scratch_length,
                       launcher->calls,
                       transfers,
                       2,
                       .conversions = MR_NEW(MrConversion, launcher->header_length),
                       .is_brief = slices.end - slices.begin <= launcher->brief_slices};
    transfers[0] = (MrTransfer){{0, launcher->header_length}, false};
    transfers[1] = (MrTransfer){{FAULT_FLAG, FAULT_FLAG + 1}, true};
    if (launcher->device->copies) {
        MrRange *used = find_used(launcher, slices);
        mr_list_transfers(batch, launcher->program, launcher->partitions->region, used, &launch);
        free(used);
    }
    batch->submission = mr_submit(launcher->submitter, &launch);
    free(launch.conversions);
    free(transfers);
}

static void write_settings(const MrLauncher *launcher, MrBatch *batch, MrScalar *const *states) {
    for (int32_t i = 0; i < launcher->count; i++) {
        const MrPartition *partition = &launcher->partitions[i];
        MrScalar *end = batch->items + launcher->calls[i].header + mr_header_length(partition);
        const int32_t *id = partition->settings;
        for (int32_t left = partition->setting_length; left > 0; id++) {
            const int32_t length = launcher->program->nodes[*id].state_length;
            memcpy(end - left, states[*id], sizeof *end * length);
            left -= length;
        }
    }
}

/* A margin holds these positions. See `first_after_zeros`, in MrRegion. */
static void clear_before_start(const MrLauncher *launcher, const MrBatch *batch, MrRange slices) {
    EACH_PORT (launcher, partition, port) {
        if (port->is_output || in_scratch(launcher, port) || batch->views[port->channel].begin)
            continue;
        const int64_t first = mr_port_reach(partition, launcher->target, port, slices).begin;
        if (first < 0)
            memset(mr_view_at(batch->views[port->channel], first), 0, sizeof(MrScalar) * -first);
    }
}

void mr_launch_start(MrLauncher *launcher, MrBatch *batch, MrScalar *const *states) {
    const MrRange slices = batch->slices;
    const int64_t scratch_length = lay_out_scratch(launcher, batch, slices);
    write_headers(launcher, batch, slices);
    write_settings(launcher, batch, states);
    if (launcher->device->plan->kind == MR_DEVICE_HOST)
        clear_before_start(launcher, batch, slices);
    submit(launcher, batch, slices, scratch_length);
}

void mr_launch_wait(MrBatch *batch) {
    batch->error = mr_submission_wait(batch->submission);
    batch->submission = NULL;
    batch->has_faulted = batch->items[FAULT_FLAG].i != 0;
}
