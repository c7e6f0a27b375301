#include "ir/transform/trips.h"

#include "ir/code/walk.h"
#include "ir/interpret/ranges.h"
#include "ir/interpret/symbolic.h"

enum {
    BUDGET = 3000000,    /* steps, for the whole graph */
    MOST_FIRINGS = 1024, /* of a filter that is measured */
    DEEPEST = 256,       /* nodes that wait for each other's output */
    LANES = 8,           /* entries of a loop that run side by side, until the slowest is done */
    FEWEST_FOR_TREND = 8,
    NOISY_INTS = 256,
};

/* The trips of a loop, in the slowest of every LANES entries. */
typedef struct {
    IrStatement *loop;
    GArray *slowest; /* double */
    int64_t entries;
} Tally;

typedef struct {
    GArray *scalars;
    guint popped;
} Queue;

typedef struct {
    IrSymbolic symbolic; /* first, so that its hook finds the rest */
    IrProgram phases[MR_FIRST_HANDLER];
    GPtrArray *tallies; /* Tally, in the order of the loops' numbers; NULL if it is not measured */
    int64_t firings;
    bool has_failed;
} Runner;

typedef struct {
    Arena *arena;
    Queue *queues;   /* by channel */
    Runner *runners; /* by node */
    GRand *chance;
    int64_t budget;
} Sample;

static void count_trips(IrSymbolic *symbolic, const IrStatement *loop, int64_t trips) {
    const Runner *runner = (Runner *)symbolic;
    if (!runner->tallies || !loop->number)
        return;
    Tally *tally = runner->tallies->pdata[loop->number - 1];
    g_array_set_size(tally->slowest, (guint)(tally->entries++ / LANES + 1));
    double *slowest = &g_array_index(tally->slowest, double, tally->slowest->len - 1);
    *slowest = fmax(*slowest, (double)trips);
}

/* Copies of a loop keep its number, by which its trips reach the tally. */
static void number_loops(Arena *arena, IrBlock block, GPtrArray *tallies) {
    for (IrStatement *statement = block.first; statement; statement = statement->next) {
        if (statement->kind == IR_WHILE) {
            g_ptr_array_add(tallies, ARENA_COPY(arena, Tally, .loop = statement,
                                                g_array_new(FALSE, TRUE, sizeof(double))));
            statement->number = (int32_t)tallies->len;
        }
        number_loops(arena, statement->body, tallies);
        number_loops(arena, statement->otherwise, tallies);
    }
}

static void prepare(Sample *sample, const IrFilter *filter, Runner *runner) {
    const IrCode *code = filter->code;
    int32_t cells = 0;
    for (int phase = 0; phase < MR_FIRST_HANDLER; phase++) {
        if (!filter->phases[phase].function)
            continue;
        runner->phases[phase] =
            ir_prepare_for_values(sample->arena, code->bodies[phase], code->state_length);
        cells = MAX(cells, runner->phases[phase].cell_count);
    }
    runner->symbolic =
        ir_symbolic(sample->arena, filter->initial, code->state_length, cells, &sample->budget);
    runner->symbolic.trusts_floats = true;
    runner->symbolic.leave_while = count_trips;
    runner->has_failed = runner->symbolic.has_failed;
}

static void push(Sample *sample, const IrChannel *channel, const MrScalar *scalars, int32_t count) {
    g_array_append_vals(sample->queues[channel->id].scalars, scalars, count);
    sample->budget -= 1 + count;
}

static void push_noise(Sample *sample, const IrChannel *channel) {
    const MrNumberType type = ir_types[ir_item_number_type(channel->item)].number;
    const IrElementKind kind = channel->item.element.kind;
    const int32_t limit = kind == IR_ELEMENT_BIT || kind == IR_ELEMENT_BOOLEAN ? 2 : NOISY_INTS;
    const MrNumber number =
        mr_number_of(type, mr_is_floating(type) ? g_rand_double_range(sample->chance, -1, 1)
                                                : g_rand_int_range(sample->chance, 0, limit));
    push(sample, channel, number.words, mr_words_of(type));
}

static bool fire(Sample *sample, const IrNode *node, int depth);

/* Gives the window of the channel's consumer, and pops from it. NULL if the budget is spent. */
static const MrScalar *take(Sample *sample, const IrChannel *channel, MrRates rates, int depth) {
    Queue *queue = &sample->queues[channel->id];
    while (queue->scalars->len < queue->popped + rates.peek && --sample->budget > 0)
        if (depth == DEEPEST || !fire(sample, channel->producer, depth + 1))
            push_noise(sample, channel);
    if (sample->budget <= 0)
        return NULL;
    queue->popped += rates.pop;
    return &g_array_index(queue->scalars, MrScalar, queue->popped - rates.pop);
}

static bool fire_junction(Sample *sample, const IrNode *node, int depth) {
    FOR_EACH (const IrChannel, input, node->inputs) {
        const MrScalar *scalars = take(sample, input, input->flow.steady, depth);
        if (!scalars)
            return false;
        FOR_EACH (const IrChannel, output, node->outputs) {
            const int32_t count =
                node->kind == MR_JOIN ? input->flow.steady.pop : output->flow.steady.push;
            push(sample, output, scalars, count);
            scalars += node->kind == MR_SPLIT ? count : 0;
        }
    }
    return true;
}

static bool fire_filter(Sample *sample, const IrNode *node, int depth) {
    const IrFilter *filter = node->filter;
    Runner *runner = &sample->runners[node->id];
    if (!runner->symbolic.cells)
        prepare(sample, filter, runner);
    if (runner->has_failed)
        return false;
    const int phase = !runner->firings && ir_node_has_prework(node) ? MR_PREWORK : MR_WORK;
    const MrRates rates = filter->phases[phase].rates;
    const MrScalar *window = rates.peek ? take(sample, node->inputs->pdata[0], rates, depth) : NULL;
    if (sample->budget <= 0)
        return false;
    IrSymbol *cells = runner->symbolic.cells;
    for (int32_t i = 0; i < rates.peek; i++, sample->budget--)
        cells[filter->code->state_length + i] = ir_known_symbol(window[i]);
    runner->has_failed = !ir_symbolic_fire(&runner->symbolic, &runner->phases[phase]);
    const IrSymbol *output = cells + runner->phases[phase].body.output->slot;
    for (int32_t i = 0; i < rates.push && !runner->has_failed; i++)
        push(sample, node->outputs->pdata[0], output[i].bits.words, 1);
    runner->firings += !runner->has_failed;
    return !runner->has_failed;
}

static bool can_run(const IrNode *node) {
    return node->filter && !node->filter->is_streamed && node->filter->code->state_length < BUDGET;
}

static bool fire(Sample *sample, const IrNode *node, int depth) {
    if (ir_node_is_junction(node))
        return fire_junction(sample, node, depth);
    return can_run(node) && fire_filter(sample, node, depth);
}

static double mean_of(const GArray *values, guint start, guint end) {
    double sum = 0;
    for (guint i = start; i < end; i++)
        sum += g_array_index(values, double, i);
    return sum / (end - start);
}

/* The mean over a run that is `times` as long as the sample, or over the sample if that is 0. Only
 * trips that more than double from the sample's first half to its second are taken to grow. */
static double expected_trips(const GArray *slowest, double times) {
    const guint half = slowest->len / 2;
    if (times && half >= FEWEST_FOR_TREND) {
        const double early = mean_of(slowest, 0, half);
        const double late = mean_of(slowest, half, slowest->len);
        if (late > 2 * early && late > 1)
            return fmax(0, early + (late - early) * (times - 0.5));
    }
    return mean_of(slowest, 0, slowest->len);
}

static void recount(Arena *arena, const IrNode *node, const Runner *runner, int64_t iterations) {
    const double times =
        iterations == MR_UNLIMITED
            ? 0
            : (double)iterations * (double)node->repetitions / (double)mr_max(1, runner->firings);
    bool is_measured = false;
    FOR_EACH (Tally, tally, runner->tallies) {
        tally->loop->number = 0;
        if (tally->entries)
            tally->loop->tests = (float)(1 + expected_trips(tally->slowest, times));
        is_measured |= tally->entries > 0;
        g_array_unref(tally->slowest);
    }
    if (is_measured)
        ir_count_work(arena, node->filter);
}

static void run_sample(Sample *sample, const IrGraph *graph, const GPtrArray *measured) {
    FOR_EACH (const IrChannel, channel, graph->channels) {
        GArray *scalars = g_array_sized_new(FALSE, FALSE, sizeof(MrScalar), 1);
        sample->queues[channel->id].scalars =
            g_array_append_vals(scalars, channel->enqueued, channel->flow.enqueued);
    }
    for (int64_t round = 0; round < MOST_FIRINGS && sample->budget > 0; round++)
        FOR_EACH (const IrNode, node, measured)
            if (sample->runners[node->id].firings <= round && sample->budget > 0)
                fire(sample, node, 0);
    FOR_EACH (const IrChannel, channel, graph->channels)
        g_array_unref(sample->queues[channel->id].scalars);
}

void ir_measure_trips(const IrGraph *graph, int64_t iterations) {
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    Sample sample = {arena, ARENA_ARRAY(arena, Queue, graph->channels->len),
                     ARENA_ARRAY(arena, Runner, graph->nodes->len), chance, BUDGET};
    GPtrArray *measured = arena_list(arena);
    FOR_EACH (IrNode, node, graph->nodes) {
        if (!can_run(node) || node->is_twin || !node->filter->work.counts[IR_WORK_EXIT])
            continue;
        g_ptr_array_add(measured, node);
        number_loops(arena, node->filter->code->bodies[MR_WORK].block,
                     sample.runners[node->id].tallies = arena_list(arena));
    }
    if (measured->len)
        run_sample(&sample, graph, measured);
    FOR_EACH (const IrNode, node, measured)
        recount(arena, node, &sample.runners[node->id], iterations);
}
