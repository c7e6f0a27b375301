/* A whole run. Reading, each region and writing overlap, so the slowest sets the pace, unless they
 * have too few cores between them. */
#include "mapper/cost/cost.h"
#include "mapper/plan/cut.h"

/* Nanoseconds of an iteration. */
typedef struct {
    double slowest;
    const char *bottleneck;
    double serial; /* the slowest stage that cannot be shared out */
    const char *serial_bottleneck;
    double host;     /* on one core */
    double device;   /* on all its units */
    double active;   /* the same, at its full throughput */
    double links[2]; /* up and down */
    double passage;  /* through all the stages in turn */
} Tally;

typedef struct {
    Arena *arena;
    const IrGraph *graph;
    const Regions *regions;
    Plan *plan;
    bool is_on_demand;
} Forecaster;

static bool misses_doubles(const Plan *plan) {
    return plan->uses_doubles && plan->profile->lacks_doubles;
}

static bool is_in(const Partition *partition, const Region *region) {
    return partition->region && partition->region->id == region->id;
}

/* The iterations in a batch. This follows the run time's rule, without its rounding. */
static int64_t expected_batch(const Forecaster *forecaster) {
    const Plan *plan = forecaster->plan;
    const Placement *placements = forecaster->regions->placements;
    double scalars = 0;
    FOR_EACH (const IrChannel, channel, forecaster->graph->channels) {
        const Region *region = placements[channel->producer->id].region;
        if (!region || !region->parallel)
            scalars += mapper_traffic_from(channel);
    }
    double slowest = 1e-3;
    double amortising = 1;
    int64_t launches = 0;
    FOR_EACH (const Partition, partition, plan->partitions) {
        slowest = fmax(slowest, partition->nanoseconds);
        launches += mapper_is_fused(partition) || partition->recurrence;
        if (!mapper_is_fused(partition))
            continue;
        FOR_EACH (const Port, port, partition->ports)
            scalars += port->port.is_output * port->port.rate * mapper_scale(partition);
        if (partition->shape == SHAPE_LANES)
            amortising = fmax(amortising, (double)plan->model.compute_units * partition->lanes *
                                              partition->step * partition->shortest_segment /
                                              mapper_scale(partition));
    }
    const MrIterationLoad load = {llround(fmax(1, scalars)), 0,       slowest, 1,
                                  (int64_t)amortising,       launches};
    const int64_t size = mr_batch_size(plan->model.kind, plan->model.compute_units, load);
    return knobs_get(&plan->options.knobs, KNOB_BATCH, (int32_t)size);
}

static void note_stage(Tally *tally, double nanoseconds, const char *name) {
    tally->passage += nanoseconds;
    if (nanoseconds <= tally->slowest && tally->bottleneck)
        return;
    tally->slowest = nanoseconds;
    tally->bottleneck = name;
}

static void note_serial_stage(Tally *tally, double nanoseconds, const char *name) {
    note_stage(tally, nanoseconds, name);
    if (nanoseconds > tally->serial) {
        tally->serial = nanoseconds;
        tally->serial_bottleneck = name;
    }
}

static const char *name_of(const Forecaster *forecaster, const Partition *partition) {
    const GPtrArray *filters = cost_hot_filters(forecaster->arena, forecaster->plan, partition, 1);
    const IrNode *node = ((const HotFilter *)filters->pdata[0])->node;
    if (!partition->region)
        return node->kind == MR_READER ? "reading the input" : "writing the output";
    return arena_format(forecaster->arena, "%s, %s", mapper_name_with_line(forecaster->arena, node),
                        partition->shape == SHAPE_HOST ? "on the host" : "in a kernel");
}

/* A receiver's launch ends at each message, which any firing of a sender may send. */
static double launches_of(const Forecaster *forecaster, const Region *region) {
    const IrGraph *graph = forecaster->graph;
    double launches = 1 / (double)forecaster->plan->forecast.batch;
    FOR_EACH (const MrRoute, route, graph->routes)
        if (forecaster->regions->placements[route->receiver].region == region)
            launches += (double)mr_min(ir_graph_node(graph, route->sender)->repetitions,
                                       ir_graph_node(graph, route->receiver)->repetitions);
    return launches;
}

static bool is_in_front(const Forecaster *forecaster, const IrNode *node) {
    return forecaster->regions->placements[node->id].is_in_front;
}

static bool is_parallel(const Forecaster *forecaster, const IrNode *node) {
    const Region *region = forecaster->regions->placements[node->id].region;
    return region && region->parallel;
}

/* Whether a file's samples reach a GPU, or leave it, as they are. */
static bool is_packed(const Forecaster *forecaster, const IrNode *file) {
    if (!file->samples.is_packed || !is_in_front(forecaster, file))
        return false;
    const bool reads = file->kind == MR_READER;
    const IrChannel *channel = (reads ? file->outputs : file->inputs)->pdata[0];
    const IrNode *other = reads ? channel->consumer : channel->producer;
    return is_parallel(forecaster, other) && is_in_front(forecaster, other);
}

/* Whether a channel between two regions stays on the device. With `as_placed`, that needs the
 * earlier one to pay. */
static bool is_resident(const Forecaster *forecaster, const IrChannel *channel, bool is_output,
                        bool as_placed) {
    const Plan *plan = forecaster->plan;
    const IrNode *other = is_output ? channel->consumer : channel->producer;
    return (is_parallel(forecaster, other) || mapper_has_segments(plan->partition_of[other->id])) &&
           is_in_front(forecaster, channel->consumer) &&
           (!as_placed || is_output ||
            plan->pays[forecaster->regions->placements[other->id].region->id]);
}

/* Adds what crosses the link for a port, and returns the time of converting it. */
static double tally_port(const Forecaster *forecaster, const Partition *partition, const Port *port,
                         bool as_placed, Tally *tally) {
    const Plan *plan = forecaster->plan;
    const IrChannel *channel = forecaster->graph->channels->pdata[port->port.channel];
    const IrNode *other = port->port.is_output ? channel->consumer : channel->producer;
    if (is_resident(forecaster, channel, port->port.is_output, as_placed))
        return 0;
    const bool converts = is_packed(forecaster, other);
    const double scalars = mapper_scale(partition) * port->port.rate;
    const double bytes = scalars * (converts ? other->samples.bytes : (double)sizeof(MrScalar));
    tally->links[port->port.is_output] += bytes / (double)plan->model.transfer_gb_per_second;
    return converts
               ? (bytes + scalars * sizeof(MrScalar)) / (double)plan->model.memory_gb_per_second
               : 0;
}

static void tally_kernels(const Forecaster *forecaster, const Submission *submission,
                          bool as_placed, Tally *tally) {
    const Partition *heaviest = NULL;
    double converting = 0;
    FOR_EACH (const Partition, partition, submission->order) {
        heaviest =
            heaviest && heaviest->nanoseconds >= partition->nanoseconds ? heaviest : partition;
        FOR_EACH (const Port, port, partition->ports)
            if (mapper_has_groups(partition) && !port->in_scratch)
                converting += tally_port(forecaster, partition, port, as_placed, tally);
    }
    if (!heaviest)
        return;
    const double *figures = forecaster->plan->profile->device;
    const double launches = launches_of(forecaster, heaviest->region);
    const bool is_on_demand = !is_in_front(forecaster, heaviest->nodes->pdata[0]);
    const double waiting =
        is_on_demand ? launches * (figures[FIGURE_LAUNCH] + figures[FIGURE_WAIT]) : 0;
    /* In a pipeline, one thread starts the launches and another waits for them. */
    tally->host +=
        is_on_demand
            ? 0
            : launches * (figures[FIGURE_WAIT] + forecaster->plan->profile->host[FIGURE_HAND_OVER]);
    tally->device += submission->nanoseconds + converting + waiting;
    tally->active += submission->nanoseconds * submission->activity + converting;
    note_stage(tally, submission->nanoseconds + converting + waiting,
               name_of(forecaster, heaviest));
}

/* The threads that share a GPU's file. Writes are not counted as shared, since a local file system
 * lets only one thread at a time write to a file. */
static double threads_for(const Forecaster *forecaster, const IrNode *file) {
    const bool is_copied = is_packed(forecaster, file) ||
                           (file->samples.is_plain && file->samples.bytes == sizeof(MrScalar));
    return file->kind == MR_READER && is_copied && is_in_front(forecaster, file)
               ? fmin(forecaster->plan->profile->host[FIGURE_CORES], MR_MOST_FILE_THREADS)
               : 1;
}

/* A GPU's files: the time that they take, and that of one core doing all their work. */
static double price_files(const Forecaster *forecaster, const Partition *partition,
                          bool on_one_core) {
    double nanoseconds = 0;
    FOR_EACH (const IrNode, file, partition->nodes)
        nanoseconds +=
            cost_of_node(forecaster->plan, file) *
            (is_packed(forecaster, file) ? file->samples.bytes / (double)sizeof(MrScalar) : 1) /
            (on_one_core ? 1 : threads_for(forecaster, file));
    return nanoseconds;
}

static bool holds_gpu_files(const Plan *plan, const Partition *partition) {
    return !partition->region && plan->model.kind == MR_DEVICE_GPU;
}

/* Adds what the host runs: a region, or else the files of one kind. */
static void tally_host(const Forecaster *forecaster, const Region *region, MrNodeKind kind,
                       Tally *tally) {
    const Partition *heaviest = NULL;
    double nanoseconds = 0;
    FOR_EACH (const Partition, partition, forecaster->plan->partitions) {
        if (region
                ? !is_in(partition, region) || mapper_has_segments(partition)
                : partition->region || ((const IrNode *)partition->nodes->pdata[0])->kind != kind)
            continue;
        nanoseconds += partition->nanoseconds;
        tally->host += holds_gpu_files(forecaster->plan, partition)
                           ? price_files(forecaster, partition, true)
                           : partition->nanoseconds;
        heaviest =
            heaviest && heaviest->nanoseconds >= partition->nanoseconds ? heaviest : partition;
    }
    if (!heaviest)
        return;
    const char *name = name_of(forecaster, heaviest);
    (region && region->parallel ? note_stage : note_serial_stage)(tally, nanoseconds, name);
}

static void tally_retreat(const Forecaster *forecaster, const Partition *partition, Tally *tally) {
    const double nanoseconds = cost_of_retreat(forecaster->plan, partition);
    tally->host += nanoseconds;
    note_serial_stage(
        tally, nanoseconds,
        arena_format(forecaster->arena, "%s, whose guesses fail on noise",
                     mapper_name_with_line(forecaster->arena, partition->recurrence->first)));
}

/* Adds the recurrences of a sequential region, which run one after another. */
static void tally_segments(const Forecaster *forecaster, const Plan *plan, const Region *region,
                           bool as_placed, Tally *tally) {
    const Partition *heaviest = NULL;
    double nanoseconds = 0;
    FOR_EACH (const Partition, partition, plan->partitions) {
        if (!is_in(partition, region) || !mapper_has_segments(partition))
            continue;
        if (partition->recurrence->misses_on_noise && !as_placed) {
            tally_retreat(forecaster, partition, tally);
            continue;
        }
        nanoseconds += partition->nanoseconds;
        heaviest =
            heaviest && heaviest->nanoseconds >= partition->nanoseconds ? heaviest : partition;
        const int32_t ends[] = {partition->recurrence->table.input,
                                partition->recurrence->table.output};
        for (int side = 0; side < 2 && plan->model.kind == MR_DEVICE_GPU; side++) {
            const IrChannel *channel =
                ends[side] < 0 ? NULL : forecaster->graph->channels->pdata[ends[side]];
            if (channel && !is_resident(forecaster, channel, side, as_placed))
                tally->links[side] +=
                    (side ? mapper_traffic_from(channel) : mapper_traffic_into(channel)) *
                    sizeof(MrScalar) / (double)plan->model.transfer_gb_per_second;
        }
    }
    tally->device += nanoseconds;
    tally->active += nanoseconds;
    if (heaviest)
        note_stage(tally, nanoseconds, name_of(forecaster, heaviest));
}

static Tally tally_run(const Forecaster *forecaster, bool writes) {
    const Plan *plan = forecaster->plan;
    Tally tally = {0};
    tally_host(forecaster, NULL, MR_READER, &tally);
    FOR_EACH (const Region, region, forecaster->regions->list) {
        if (plan->submissions[region->id].order)
            tally_kernels(forecaster, &plan->submissions[region->id], false, &tally);
        else
            tally_host(forecaster, region, MR_FILTER, &tally);
        tally_segments(forecaster, plan, region, false, &tally);
    }
    if (writes)
        tally_host(forecaster, NULL, MR_WRITER, &tally);
    note_stage(&tally, tally.links[0], "transfers to the device");
    note_stage(&tally, tally.links[1], "transfers from the device");
    tally.host += (forecaster->regions->list->len + 2) * plan->profile->host[FIGURE_HAND_OVER] /
                  (double)plan->forecast.batch;

    const bool is_cpu = plan->model.kind == MR_DEVICE_CPU;
    const double cores =
        is_cpu ? (double)plan->model.compute_units : plan->profile->host[FIGURE_CORES];
    /* Kernels take every core, so a host stage has only a fair share of one while they run. */
    const double shared =
        is_cpu ? fmax(tally.device + tally.host / cores, tally.serial + tally.device / cores)
               : fmax(tally.device, tally.host / cores);
    /* On demand, one thread does everything in turn. */
    tally.slowest = forecaster->is_on_demand ? tally.passage : fmax(tally.slowest, shared);
    return tally;
}

/* Whether the device beats the host. A GPU uploads, computes and downloads at the same time. A CPU
 * has only the host's own cores and vectors, so it never does. */
static bool pays(const Forecaster *forecaster, const Region *region, const Plan *host) {
    const Plan *plan = forecaster->plan;
    const Profile *profile = plan->profile;
    const double on_host = host->submissions[region->id].nanoseconds;
    Tally tally = {0};
    tally_kernels(forecaster, &plan->submissions[region->id], true, &tally);
    /* The run time itself keeps ranges that are too short for a launch on the host. */
    const double on_device =
        fmax(plan->submissions[region->id].nanoseconds, fmax(tally.links[0], tally.links[1]));
    const bool gains = plan->options.objective == OBJECTIVE_ENERGY && on_device > 0
                           ? cost_in_joules(profile, on_device, tally.active / on_device) <
                                 cost_in_joules(profile, on_host, 0) +
                                     1e-9 * on_host * (double)host->model.compute_units *
                                         profile->host[FIGURE_CORE_WATTS]
                           : on_device < on_host;
    return knobs_get(&plan->options.knobs, KNOB_PLACE, gains && plan->model.kind == MR_DEVICE_GPU);
}

/* The host finds the starts between launches, so a recurrence's transfers overlap nothing. */
static bool segments_pay(const Forecaster *forecaster, const Region *region, const Plan *host) {
    const Plan *plan = forecaster->plan;
    Tally on_device = {0};
    Tally on_host = {0};
    tally_segments(forecaster, plan, region, true, &on_device);
    tally_segments(forecaster, host, region, true, &on_host);
    const bool gains = on_device.device + on_device.links[0] + on_device.links[1] < on_host.device;
    return on_device.bottleneck &&
           knobs_get(&plan->options.knobs, KNOB_PLACE, gains && plan->model.kind == MR_DEVICE_GPU);
}

static void submit_region(const Forecaster *forecaster, const Region *region, const Plan *host) {
    Plan *plan = forecaster->plan;
    g_autoptr(GPtrArray) kernels = g_ptr_array_new();
    FOR_EACH (Partition, partition, plan->partitions)
        if (is_in(partition, region) && mapper_is_fused(partition))
            g_ptr_array_add(kernels, partition);
    plan->submissions[region->id] = cost_submit(forecaster->arena, plan, kernels);
    g_ptr_array_extend(plan->pairings, plan->submissions[region->id].pairings, NULL, NULL);
    plan->pays[region->id] = host && pays(forecaster, region, host);
    const char *why = knobs_has(&plan->options.knobs, KNOB_PLACE) ? "as the knobs say"
                      : plan->options.objective == OBJECTIVE_ENERGY
                          ? "which is predicted to take no more energy"
                          : "which is predicted to be as fast";
    FOR_EACH (Partition, partition, kernels)
        if (!plan->pays[region->id] && plan->model.kind == MR_DEVICE_GPU && !misses_doubles(plan))
            partition->reason.text =
                arena_format(forecaster->arena, "%s Under --device auto it stays on the host, %s.",
                             partition->reason.text, why);
}

/* A plan's kernels are one program, so none of them builds. They are kept for other devices. */
static void leave_to_host(const Forecaster *forecaster, const Plan *host) {
    Plan *plan = forecaster->plan;
    FOR_EACH (const Region, region, forecaster->regions->list)
        plan->pays[region->id] = false;
    FOR_EACH (Partition, partition, plan->partitions)
        if (mapper_is_fused(partition) || mapper_has_segments(partition))
            partition->reason.text = arena_format(
                forecaster->arena, "%s It stays on the host, since the device has no doubles.",
                partition->reason.text);
    plan->forecast = host->forecast;
    plan->forecast.bottleneck = arena_format(
        forecaster->arena, "%s; the host runs everything, since the device has no doubles",
        host->forecast.bottleneck);
}

void cost_forecast(Arena *arena, const IrGraph *graph, const Regions *regions, Plan *plan,
                   const Plan *host) {
    const Forecaster forecaster = {arena, graph, regions, plan, ir_graph_runs_on_demand(graph)};
    Forecast *forecast = &plan->forecast;
    FOR_EACH (Partition, partition, plan->partitions)
        if (holds_gpu_files(plan, partition))
            partition->nanoseconds = price_files(&forecaster, partition, false);
    forecast->batch = expected_batch(&forecaster);
    plan->submissions = ARENA_ARRAY(arena, Submission, regions->list->len);
    plan->pairings = arena_list(arena);
    FOR_EACH (const Region, region, regions->list)
        if (mapper_has_kernels(plan, regions, region))
            submit_region(&forecaster, region, host);
        else
            plan->pays[region->id] = host && segments_pay(&forecaster, region, host);
    const Tally tally = tally_run(&forecaster, true);
    forecast->nanoseconds = fmax(tally.slowest, 1e-6);
    forecast->unwritten_nanoseconds = fmax(tally_run(&forecaster, false).slowest, 1e-6);
    forecast->latency_seconds = 1e-9 * fmax(tally.passage, tally.slowest) * (double)forecast->batch;
    forecast->bottleneck = tally.bottleneck ? tally.bottleneck : "none";
    forecast->serial_nanoseconds = tally.serial;
    forecast->serial_bottleneck = tally.serial_bottleneck ? tally.serial_bottleneck : "none";
    forecast->idle_joules = cost_in_joules(plan->profile, forecast->nanoseconds, 0);
    forecast->joules =
        cost_in_joules(plan->profile, forecast->nanoseconds, tally.active / forecast->nanoseconds) +
        1e-9 * tally.host * plan->profile->host[FIGURE_CORE_WATTS];
    if (host && misses_doubles(plan))
        leave_to_host(&forecaster, host);
}
