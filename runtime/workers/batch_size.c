#include "runtime/workers/batch_size.h"

#include "runtime/base/support.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    ADDRESSABLE = 1 << 27,        /* leaves room for margins in the 32-bit offsets of kernels */
    OVERSIZED_PER_UNIT = 2 << 20, /* scalars in a batch */
    PARTS_AT_FULL_SIZE = 16,      /* with more parts than this, each gets smaller batches */
    WINDOWS_CONVOLVED = 4, /* in a batch, at whose end a convolver needs its smaller blocks */
    SENT_PER_RESENT = 64,  /* iterations in a batch, for each one of history before it */
};

/* What one iteration of a part takes. */
typedef struct {
    int64_t scalars, busiest, mapped;
    int64_t filling, amortising; /* iterations, as mr_launcher_least_batch gives them */
    double nanoseconds;
} Load;

static void add_traffic(Load *load, int64_t scalars, bool is_stored) {
    load->busiest = mr_max(load->busiest, scalars);
    load->scalars += is_stored ? scalars : 0;
}

/* The iterations of history that cross the link again with every batch. */
static int64_t count_history(const MrProgram *program) {
    enum { WELL_UNDER_WAY = 1 << 24 }; /* iterations */
    int64_t *restart = MR_NEW(int64_t, program->node_count);
    int64_t *ends = MR_NEW(int64_t, program->node_count);
    int64_t history = 0;
    for (int32_t id = program->node_count - 1; id >= 0; id--) {
        const MrNode *node = &program->nodes[id];
        const int64_t fired = restart[id] = mr_node_firings(node, WELL_UNDER_WAY);
        ends[id] = MR_UNLIMITED;
        mr_find_restart(program, id, restart, ends, restart);
        history = mr_max(history, (fired - restart[id]) / mr_max(1, node->repetitions));
    }
    free(restart);
    free(ends);
    return history;
}

/* A guess needs segments that are long beside its warm-up. */
static void add_segments(const MrProgram *program, const MrSegmentLauncher *launcher, Load *loads) {
    const MrRecurrence *recurrence = launcher->recurrence;
    const MrNode *first = &program->nodes[recurrence->first];
    if (!launcher->device)
        return;
    const int64_t firings = (int64_t)(recurrence->columns ? 1 : launcher->most_segments) *
                            launcher->partitions->shortest_segment * recurrence->firings[0];
    loads[first->part].amortising =
        mr_max(loads[first->part].amortising, firings / first->repetitions);
    if (!recurrence->pops_vary)
        return;
    Load *before = &loads[program->nodes[program->channels[recurrence->input].flow.producer].part];
    const MrFlow *flow = &program->channels[recurrence->input].flow;
    before->amortising =
        mr_max(before->amortising,
               firings * recurrence->rates.pop /
                   mr_max(1, program->nodes[flow->producer].repetitions * flow->steady.push));
}

static void add_loads(const MrWorkerPool *pool, const MrWorker *worker, Load *loads) {
    const MrProgram *program = pool->program;
    for (int32_t id = 0; id < program->channel_count; id++) {
        const MrFlow *flow = &program->channels[id].flow;
        const MrNode *producer = &program->nodes[flow->producer];
        const MrNode *consumer = &program->nodes[flow->consumer];
        const int64_t traffic = producer->repetitions * flow->steady.push;
        Load *load = &loads[producer->part];
        add_traffic(load, traffic,
                    !worker->device ||
                        !(mr_is_fused_away(program, flow) || mr_is_folded_away(program, flow)));
        load->mapped += worker->layout.maps_input && pool->files->list[flow->producer].is_mappable
                            ? traffic
                            : 0;
        if (mr_flow_is_dynamic(flow))
            add_traffic(&loads[consumer->part], consumer->repetitions * flow->steady.pop, true);
        else
            load->amortising =
                mr_max(load->amortising, (mr_flow_produced(flow, producer->startup) -
                                          mr_flow_consumed(flow, consumer->startup)) /
                                             mr_max(1, traffic));
    }
    for (const MrNode *node = program->nodes; node < program->nodes + program->node_count; node++)
        loads[node->part].scalars += node->prints * (4 * node->repetitions + 2);
    for (const MrNode *node = program->nodes; node < program->nodes + program->node_count; node++)
        if (node->linear && !program->regions[node->region].parallel)
            loads[node->part].amortising =
                mr_max(loads[node->part].amortising,
                       (int64_t)WINDOWS_CONVOLVED * node->linear->rates.peek /
                           mr_max(1, node->linear->rates.pop * node->repetitions));
    if (worker->candidate.copies && worker->plan->kind == MR_DEVICE_GPU &&
        mr_is_in_front(program, 0))
        loads->amortising = SENT_PER_RESENT * (loads->amortising + count_history(program));
    for (int32_t i = 0; i < program->recurrence_count; i++)
        add_segments(program, &worker->segment_launchers[i], loads);
    for (int32_t region = 0; region < program->region_count; region++) {
        const MrLauncher *launcher = &worker->launchers[region];
        if (!launcher->submitter)
            continue;
        Load *load = &loads[mr_part_of_region(program, region)];
        load->scalars += mr_launcher_scratch_rate(launcher);
        load->filling = mr_max(load->filling, mr_launcher_least_batch(launcher, false));
        load->amortising = mr_max(load->amortising, mr_launcher_least_batch(launcher, true));
    }
}

static int64_t choose_size(const MrWorkerPool *pool, const MrWorker *worker, Load load) {
    const int64_t scalars =
        mr_max(1, load.scalars) * (1 + pool->program->part_count / PARTS_AT_FULL_SIZE);
    const int64_t largest = mr_max(1, ADDRESSABLE / mr_max(scalars, load.busiest));
    const MrPlan *plan = worker->plan;
    if (pool->options->batch || plan->batch)
        return mr_min(pool->options->batch ? pool->options->batch : plan->batch, largest);
    const int64_t launches = plan->partition_count + pool->program->recurrence_count;
    const int64_t units =
        worker->device && launches ? mr_batch_units(&worker->device->info.model) : 0;
    const MrIterationLoad each = {scalars,      load.mapped,     load.nanoseconds,
                                  load.filling, load.amortising, units ? launches : 0};
    int64_t size = mr_batch_size(plan->kind, units, each);
    /* Two of the host's launches run at once, so half a batch does where a whole one would be far
     * larger than the cache. */
    if (plan->kind == MR_DEVICE_HOST && units > 1 && size * scalars > units * OVERSIZED_PER_UNIT)
        size = mr_min(size, mr_divide_up(mr_max(load.filling, load.amortising), 2));
    return mr_min(mr_max(1, size), largest);
}

static int64_t choose_longest(const MrWorkerPool *pool, const MrWorker *worker, Load load) {
    const int64_t usual = worker->batch_sizes[0];
    if (pool->options->batch || pool->program->part_count)
        return usual;
    return mr_max(usual, mr_min(pool->options->iterations,
                                MR_LARGEST_BATCH_SCALARS / mr_max(load.scalars + 1, load.busiest)));
}

static int64_t limit_of(const MrWorkerPool *pool, int32_t part) {
    const bool is_counted = !pool->program->part_count || pool->program->parts[part].is_counted;
    return is_counted ? mr_max(1, pool->options->iterations) : MR_UNLIMITED;
}

static void choose_sizes(const MrWorkerPool *pool, MrWorker *worker) {
    const int64_t count = mr_max(1, pool->program->part_count);
    Load *loads = MR_NEW(Load, count);
    add_loads(pool, worker, loads);
    worker->batch_sizes = MR_NEW(int64_t, count);
    const double *times = worker->plan->part_nanoseconds;
    for (int32_t part = 0; part < count; part++) {
        loads[part].nanoseconds = times ? times[part] : worker->plan->nanoseconds;
        worker->batch_sizes[part] =
            mr_min(choose_size(pool, worker, loads[part]), limit_of(pool, part));
    }
    worker->candidate.filling = mr_max(1, loads->filling);
    worker->candidate.amortising = loads->amortising;
    worker->candidate.longest = choose_longest(pool, worker, *loads);
    free(loads);
}

void mr_size_worker(const MrWorkerPool *pool, MrWorker *worker) {
    const MrProgram *program = pool->program;
    if (!worker->batch_sizes)
        choose_sizes(pool, worker);
    worker->candidate.usual = worker->batch_sizes[0];
    worker->layout.margins = MR_NEW(int64_t, program->channel_count);
    for (int32_t id = 0; id < program->channel_count; id++)
        worker->layout.margins[id] = mr_leaves_front(program, id) ? MR_ROOM_FOR_LEFTOVERS : 0;
    for (int32_t i = 0; i < program->recurrence_count; i++)
        worker->layout.header_length = (int32_t)mr_max(
            worker->layout.header_length, mr_segments_header_length(&worker->segment_launchers[i]));
    for (int32_t region = 0; region < program->region_count; region++) {
        const MrLauncher *launcher = &worker->launchers[region];
        if (!launcher->submitter)
            continue;
        mr_launcher_widen_margins(launcher,
                                  program->part_count
                                      ? worker->batch_sizes[mr_part_of_region(program, region)]
                                      : worker->candidate.longest,
                                  worker->layout.margins);
        worker->layout.header_length =
            (int32_t)mr_max(worker->layout.header_length, launcher->header_length);
    }
}

bool mr_check_batch(const MrWorkerPool *pool) {
    MR_EACH_WORKER (pool, worker)
        for (int32_t part = 0;
             worker->candidate.is_active && part < mr_max(1, pool->program->part_count); part++)
            if (worker->batch_sizes[part] < mr_min(pool->options->batch, limit_of(pool, part)))
                return mr_error("--batch can be at most %" PRId64 " for this program",
                                worker->batch_sizes[part]);
    return true;
}
