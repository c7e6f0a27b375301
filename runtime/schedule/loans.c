#include "runtime/schedule/loans.h"

enum {
    SHORTEST_BODY = 1 << 16, /* scalars; fewer are copied sooner than a further batch is launched */
    SPARE_FILLINGS = 4,      /* the most by which a launch that is not exact overruns, as a rule */
    GROUPS_PER_UNIT = 8,     /* the most that a body's length need allow for */
};

/* What the portions that can be lent ask of the next batch. All but the first count iterations. */
typedef struct {
    int64_t scalars; /* that an iteration moves through them */
    int64_t whole;   /* that all of them hold */
    int64_t head, tail;
    int64_t quantum; /* that a body is a multiple of */
} Cut;

static bool may_lend(const MrFile *file, const MrWorker *worker) {
    const MrProgram *program = file->files->program;
    if (!file->portion || !file->portion->samples || file->portion->card ||
        file->coding != MR_CODING_WORDS || worker->share.kind != MR_DEVICE_HOST ||
        !file->node->repetitions)
        return false;
    const MrFlow *flow = &program->channels[file->node->channels[0]].flow;
    return mr_is_in_front(program, (int32_t)(file->node - program->nodes)) &&
           !(file->is_output && program->nodes[flow->producer].kind == MR_READER);
}

/* The parallel region whose kernels use a file's channel, or -1. */
static int32_t region_of(const MrFile *file, const MrWorker *worker) {
    const MrProgram *program = file->files->program;
    const MrFlow *flow = &program->channels[file->node->channels[0]].flow;
    const int32_t id = file->is_output ? flow->producer : flow->consumer;
    const int32_t region = program->nodes[id].region;
    return region >= 0 && mr_is_in_front(program, id) && mr_has_kernels(worker, region) ? region
                                                                                        : -1;
}

/* The iterations before the region's kernels can take over from its plain code. */
static int64_t count_unready(const MrBatchReader *reader, const MrWorker *worker, int32_t region,
                             int64_t first) {
    return mr_divide_up(mr_first_slice(&reader->stages[region], worker),
                        reader->program->regions[region].slices) -
           first;
}

static void add_portion(Cut *cut, const MrBatchReader *reader, const MrFile *file,
                        const MrWorker *worker) {
    const int32_t channel = file->node->channels[0];
    const int32_t region = region_of(file, worker);
    const MrLauncher *launcher = region < 0 ? NULL : &worker->launchers[region];
    const int64_t first = reader->next_iteration;
    const int64_t rate = file->node->repetitions * reader->program->channels[channel].width;
    cut->scalars += rate;
    cut->whole = mr_min(cut->whole, mr_iteration_of(file->node, mr_portion_end(file)) - first);
    if (launcher)
        cut->head = mr_max(cut->head, count_unready(reader, worker, region, first));
    if (file->is_output) {
        if (launcher && cut->quantum <= reader->batch_size)
            cut->quantum =
                mr_least_common_multiple(cut->quantum, mr_launcher_exact_batch(launcher, channel));
        return;
    }
    int64_t earliest = reader->spans[channel].begin;
    if (launcher) {
        earliest = mr_min(
            earliest, mr_launcher_first_read(launcher, channel, first * launcher->target.slices));
        cut->tail = mr_max(
            cut->tail,
            worker->candidate.filling *
                (launcher->count > 1 || reader->program->region_count > 1 ? SPARE_FILLINGS : 1));
    }
    if (mr_leaves_front(reader->program, channel))
        cut->tail = mr_max(cut->tail, mr_divide_up(MR_ROOM_FOR_LEFTOVERS, rate));
    cut->head = mr_max(cut->head, mr_divide_up(file->portion->span.begin - earliest, rate));
}

/* A count of quanta that many work-groups can share evenly. How many there are depends on the
 * threads, but where a batch is cut must not, since that can change how floats round. */
static int64_t make_divisible(int64_t quanta, const MrWorker *worker) {
    int64_t groups = 1;
    while (2 * groups <= mr_min(quanta, GROUPS_PER_UNIT * worker->device->info.model.compute_units))
        groups *= 2;
    return quanta / groups * groups;
}

void mr_cut_for_loans(MrBatchReader *reader, const MrWorker *worker) {
    Cut cut = {.whole = MR_UNLIMITED, .quantum = 1};
    for (const MrFile *file = reader->files->list; file < reader->files->prints; file++)
        if (may_lend(file, worker))
            add_portion(&cut, reader, file, worker);
    if (!cut.scalars || cut.quantum > reader->batch_size)
        return;
    const int64_t head =
        cut.head ? mr_round_up(mr_max(cut.head, worker->candidate.filling), cut.quantum) : 0;
    const int64_t body = cut.whole - head - cut.tail;
    if (body < cut.quantum || body * cut.scalars < SHORTEST_BODY)
        return;
    if (head || cut.quantum > 1 || cut.tail)
        reader->batch_size = mr_min(reader->batch_size, head ? head : body);
    if (!head && cut.quantum > 1)
        reader->batch_size = cut.quantum * make_divisible(reader->batch_size / cut.quantum, worker);
}

static bool fits(const MrBatchReader *reader, const MrFile *file, const MrBatch *batch) {
    const int32_t channel = file->node->channels[0];
    const int32_t region = region_of(file, batch->worker);
    MrRange span = reader->spans[channel];
    /* A kernel under a dynamic rate reads whole vectors, even past its last item. */
    span.end += mr_leaves_front(reader->program, channel) ? MR_ROOM_FOR_LEFTOVERS : 0;
    if (!mr_contains(file->portion->span, span))
        return false;
    if (region < 0)
        return true;
    const MrLauncher *launcher = &batch->worker->launchers[region];
    const int64_t slices = launcher->target.slices;
    return batch->first < batch->last &&
           count_unready(reader, batch->worker, region, batch->first) <= 0 &&
           mr_launch_fits_loans(launcher, batch,
                                (MrRange){batch->first * slices, batch->last * slices});
}

static void try_loan(const MrBatchReader *reader, const MrFile *file, MrBatch *batch) {
    const int32_t channel = file->node->channels[0];
    const MrRange span = reader->spans[channel];
    batch->loans[channel] = file->is_output ? span : file->portion->span;
    if (fits(reader, file, batch))
        batch->views[channel] = (MrView){(MrScalar *)mr_portion_at(file, span.begin), span.begin};
    else
        batch->loans[channel] = (MrRange){0};
}

/* The outputs come first, since their loans change how far a launch reads. */
void mr_take_loans(const MrBatchReader *reader, MrBatch *batch) {
    memset(batch->loans, 0, sizeof *batch->loans * reader->program->channel_count);
    for (int is_output = 1; is_output >= 0; is_output--)
        for (const MrFile *file = reader->files->list; file < reader->files->prints; file++)
            if (file->is_output == is_output && may_lend(file, batch->worker))
                try_loan(reader, file, batch);
}
