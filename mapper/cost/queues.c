/* Submits next, of the kernels whose inputs are on their way, the one that gains most from running
 * beside the last. It then gets a queue of its own. */
#include "mapper/cost/cost.h"

enum { MOST_COMPARED = 16 }; /* of the kernels that are ready */

static const double least_saving = 0.02; /* of the time of a pair, to be worth a second queue */

typedef struct {
    Partition *partition;
    Footprint footprint;
    GPtrArray *needs; /* Kernel */
    bool is_submitted;
} Kernel;

typedef struct {
    Arena *arena;
    const Plan *plan;
    GPtrArray *kernels;
    int32_t queues;
    bool insists; /* on several queues, whatever the estimate */
} Scheduler;

static Footprint footprint_of(const Plan *plan, const Partition *partition) {
    const Group *group = &partition->group;
    const double batch = (double)plan->forecast.batch;
    const int64_t units = plan->model.compute_units;
    const int64_t rounds = (int64_t)ceil(batch * mapper_scale(partition) /
                                         (partition->step * group->strips * partition->lanes));
    const int64_t groups = mr_max(1, mr_min(rounds, units * group->residents));
    const double working = partition->nanoseconds * batch;
    const double nanoseconds =
        plan->profile->device[FIGURE_LAUNCH] + (mapper_has_groups(partition)
                                                    ? fmax(working, group->lone_nanoseconds)
                                                    : working * (double)units / (double)groups);
    return (Footprint){groups,           mapper_group_size(partition),
                       group->registers, mapper_local_bytes(partition),
                       nanoseconds,      working * group->activity / nanoseconds};
}

/* Kernels whose slots are in scratch use the same place in turn. */
static void list_kernels(Scheduler *scheduler, const GPtrArray *partitions) {
    Arena *arena = scheduler->arena;
    g_autoptr(GHashTable) producers = g_hash_table_new(NULL, NULL); /* by channel */
    Kernel *last_in_scratch = NULL;
    FOR_EACH (Partition, partition, partitions) {
        Kernel *kernel =
            ARENA_COPY(arena, Kernel, partition, footprint_of(scheduler->plan, partition),
                       .needs = arena_list(arena));
        g_ptr_array_add(scheduler->kernels, kernel);
        FOR_EACH (const Port, port, partition->ports) {
            gpointer channel = GINT_TO_POINTER(port->port.channel);
            Kernel *producer = g_hash_table_lookup(producers, channel);
            if (port->port.is_output)
                g_hash_table_insert(producers, channel, kernel);
            else if (producer)
                g_ptr_array_add(kernel->needs, producer);
        }
        if (!mapper_scratch_length(partition))
            continue;
        if (last_in_scratch)
            g_ptr_array_add(kernel->needs, last_in_scratch);
        last_in_scratch = kernel;
    }
}

static void find_ready(const Scheduler *scheduler, GPtrArray *ready) {
    g_ptr_array_set_size(ready, 0);
    FOR_EACH (Kernel, kernel, scheduler->kernels) {
        bool is_ready = !kernel->is_submitted && ready->len < MOST_COMPARED;
        for (guint i = 0; is_ready && i < kernel->needs->len; i++)
            is_ready = ((const Kernel *)kernel->needs->pdata[i])->is_submitted;
        if (is_ready)
            g_ptr_array_add(ready, kernel);
    }
}

static Pairing pair(const Scheduler *scheduler, const Kernel *first, const Kernel *second) {
    const Overlap overlap =
        mapper_estimate_overlap(scheduler->plan->profile, &first->footprint, &second->footprint);
    const double apart = first->footprint.nanoseconds + second->footprint.nanoseconds;
    const bool gains = overlap.nanoseconds < apart * (1 - least_saving);
    return (Pairing){first->partition, second->partition, overlap,
                     .is_used = scheduler->queues > 1 && (gains || scheduler->insists),
                     .saving = gains && scheduler->queues > 1 ? apart - overlap.nanoseconds : 0};
}

/* Of those that are independent of the first; or NULL. */
static Kernel *best_partner(const Scheduler *scheduler, const Kernel *first, const GPtrArray *ready,
                            Pairing *pairing) {
    Kernel *best = NULL;
    *pairing = (Pairing){0};
    FOR_EACH (Kernel, kernel, ready) {
        if (kernel == first || g_ptr_array_find(kernel->needs, first, NULL))
            continue;
        const Pairing tried = pair(scheduler, first, kernel);
        if (best && tried.saving <= pairing->saving)
            continue;
        best = kernel;
        *pairing = tried;
    }
    return best;
}

static Kernel *best_leader(const Scheduler *scheduler, const GPtrArray *ready) {
    Kernel *best = ready->pdata[0];
    double most = 0;
    FOR_EACH (Kernel, kernel, ready) {
        Pairing pairing;
        best_partner(scheduler, kernel, ready, &pairing);
        best = pairing.saving > most ? kernel : best;
        most = fmax(most, pairing.saving);
    }
    return best;
}

static void submit(const Scheduler *scheduler, Kernel *kernel, int32_t queue,
                   Submission *submission) {
    Partition *partition = kernel->partition;
    kernel->is_submitted = true;
    partition->queue = queue;
    partition->turn = (int32_t)submission->order->len;
    partition->waits = arena_list(scheduler->arena);
    FOR_EACH (const Kernel, needed, kernel->needs)
        if (needed->partition->queue != queue &&
            !g_ptr_array_find(partition->waits, needed->partition, NULL))
            g_ptr_array_add(partition->waits, needed->partition);
    g_ptr_array_add(submission->order, partition);
}

/* Pairs overstate the gain of a long run of them, which the device's throughput bounds. */
static void add_up(const Scheduler *scheduler, Submission *submission) {
    double apart = 0;
    double working = 0;
    double longest = 0;
    FOR_EACH (const Kernel, kernel, scheduler->kernels) {
        apart += kernel->footprint.nanoseconds;
        working += kernel->partition->nanoseconds * (double)scheduler->plan->forecast.batch;
        longest = fmax(longest, kernel->footprint.nanoseconds);
        submission->activity += kernel->footprint.nanoseconds * kernel->footprint.load;
    }
    double together = apart;
    FOR_EACH (const Pairing, pairing, submission->pairings)
        together -=
            pairing->saving / (pairing->spans_batches && scheduler->kernels->len == 1 ? 2 : 1);
    together = fmax(fmax(together, working), fmax(longest / 2, apart / (2 * scheduler->queues)));
    submission->nanoseconds = together / (double)scheduler->plan->forecast.batch;
    submission->activity = fmin(1, submission->activity / together);
}

Submission cost_submit(Arena *arena, const Plan *plan, const GPtrArray *kernels) {
    const Knobs *knobs = &plan->options.knobs;
    Scheduler scheduler = {arena, plan, arena_list(arena),
                           knobs_get(knobs, KNOB_QUEUES, MR_MOST_QUEUES),
                           knobs_has(knobs, KNOB_QUEUES)};
    const int32_t width = knobs_get(
        knobs, KNOB_QUEUES,
        (int32_t)CLAMP(plan->profile->device[FIGURE_CONCURRENT_KERNELS], 1, MR_MOST_QUEUES));
    Submission submission = {arena_list(arena), .pairings = arena_list(arena)};
    list_kernels(&scheduler, kernels);
    g_autoptr(GPtrArray) ready = g_ptr_array_new();
    const Kernel *first = NULL;
    const Kernel *last = NULL;
    for (find_ready(&scheduler, ready); ready->len; find_ready(&scheduler, ready)) {
        Pairing pairing = {0};
        Kernel *next = last ? best_partner(&scheduler, last, ready, &pairing) : NULL;
        if (!pairing.is_used)
            next = best_leader(&scheduler, ready);
        submit(&scheduler, next, last ? (last->partition->queue + pairing.is_used) % width : 0,
               &submission);
        if (pairing.second == next->partition)
            g_ptr_array_add(submission.pairings, arena_copy(arena, &pairing, sizeof pairing));
        first = first ? first : next;
        last = next;
    }
    if (!last)
        return submission;
    /* A CPU's cores end a launch at different times, whatever the count of groups says. */
    Pairing batches = pair(&scheduler, last, first);
    batches.spans_batches = true;
    batches.is_used |= plan->model.kind == MR_DEVICE_CPU && scheduler.queues > 1;
    submission.alternates = batches.is_used;
    g_ptr_array_add(submission.pairings, arena_copy(arena, &batches, sizeof batches));
    add_up(&scheduler, &submission);
    return submission;
}
