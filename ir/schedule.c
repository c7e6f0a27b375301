#include "ir/schedule.h"

typedef struct {
    int64_t numerator, denominator;
} Ratio;

int64_t ir_greatest_common_divisor(int64_t a, int64_t b) {
    return b == 0 ? a : ir_greatest_common_divisor(b, a % b);
}

static bool too_large(const IrNode *node, Diagnostics *diagnostics) {
    return diagnostics_error(
        diagnostics, node->location,
        "the rates of %s make start-up or one iteration move more than the limit of %d values",
        node->path, IR_LARGEST_ITERATION);
}

/* Both parts stay below the limit on an iteration, so that their products fit 64 bits. */
static bool scale_ratio(Ratio *ratio, int64_t times, int64_t over) {
    const Ratio product = {ratio->numerator * times, ratio->denominator * over};
    const int64_t divisor = ir_greatest_common_divisor(product.numerator, product.denominator);
    *ratio = (Ratio){product.numerator / divisor, product.denominator / divisor};
    return MAX(ratio->numerator, ratio->denominator) <= IR_LARGEST_ITERATION;
}

/* Blames the joiner that closes the cycle on which the channel lies. */
static bool unbalanced(const IrChannel *channel, Diagnostics *diagnostics) {
    const IrNode *node = channel->consumer;
    while (node->kind != MR_JOIN && node->outputs->len == 1 &&
           ((IrChannel *)node->outputs->pdata[0])->consumer->id > node->id)
        node = ((IrChannel *)node->outputs->pdata[0])->consumer;
    return diagnostics_error(diagnostics, node->location,
                             "unbalanced rates: the branches that meet at %s do not deliver items "
                             "in the proportions that it takes them",
                             node->path);
}

/* Finds the nodes whose firings are tied to the first one's, and their ratios to it. */
static bool spread_ratios(GPtrArray *component, Ratio *ratios, Diagnostics *diagnostics) {
    FOR_EACH (const IrNode, node, component) {
        const guint inputs = node->inputs->len;
        for (guint i = 0; i < inputs + node->outputs->len; i++) {
            const IrChannel *channel =
                i < inputs ? node->inputs->pdata[i] : node->outputs->pdata[i - inputs];
            const MrRates rates = channel->flow.steady;
            if (rates.push == 0 || rates.pop == 0)
                continue;
            IrNode *other = i < inputs ? channel->producer : channel->consumer;
            Ratio ratio = ratios[node->id];
            if (!scale_ratio(&ratio, i < inputs ? rates.pop : rates.push,
                             i < inputs ? rates.push : rates.pop))
                return too_large(other, diagnostics);
            Ratio *known = &ratios[other->id];
            if (known->denominator == 0) {
                *known = ratio;
                g_ptr_array_add(component, other);
            } else if (known->numerator != ratio.numerator ||
                       known->denominator != ratio.denominator) {
                return unbalanced(channel, diagnostics);
            }
        }
    }
    return true;
}

/* A channel that moves items at one end only lets that end never fire. */
static const IrChannel *one_sided_channel(const GPtrArray *component) {
    FOR_EACH (const IrNode, node, component) {
        FOR_EACH (const IrChannel, input, node->inputs)
            if (input->flow.steady.pop > 0 && input->flow.steady.push == 0)
                return input;
        FOR_EACH (const IrChannel, output, node->outputs)
            if (output->flow.steady.push > 0 && output->flow.steady.pop == 0)
                return output;
    }
    return NULL;
}

static bool balance(const IrGraph *graph, Diagnostics *diagnostics) {
    g_autoptr(Arena) scratch = arena_new();
    Ratio *ratios = ARENA_ARRAY(scratch, Ratio, graph->nodes->len);
    const IrChannel *starved = NULL;
    bool fires = false;
    FOR_EACH (IrNode, root, graph->nodes) {
        if (ratios[root->id].denominator)
            continue;
        g_autoptr(GPtrArray) component = g_ptr_array_new();
        g_ptr_array_add(component, root);
        ratios[root->id] = (Ratio){1, 1};
        if (!spread_ratios(component, ratios, diagnostics))
            return false;
        int64_t multiple = 1;
        FOR_EACH (const IrNode, node, component) {
            const int64_t denominator = ratios[node->id].denominator;
            g_assert(denominator > 0);
            multiple = multiple / ir_greatest_common_divisor(multiple, denominator) * denominator;
            if (multiple > IR_LARGEST_ITERATION)
                return too_large(node, diagnostics);
        }
        const IrChannel *one_sided = one_sided_channel(component);
        starved = one_sided ? one_sided : starved;
        fires |= !one_sided && (component->len > 1 || root->inputs->len + root->outputs->len == 0);
        FOR_EACH (IrNode, node, component)
            node->repetitions =
                one_sided ? 0
                          : multiple / ratios[node->id].denominator * ratios[node->id].numerator;
    }
    if (starved && !fires)
        return diagnostics_error(
            diagnostics, starved->consumer->location,
            "unbalanced rates: %s pushes %d where %s pops %d", starved->producer->path,
            starved->flow.steady.push / starved->width, starved->consumer->path,
            starved->flow.steady.pop / starved->width);
    return true;
}

static bool deadlock(const IrNode *node, Diagnostics *diagnostics) {
    return diagnostics_error(diagnostics, node->location,
                             "deadlock: %s waits for items that never come%s", node->path,
                             node->in_loop ? "; enqueue more in the feedback loop" : "");
}

/* Works backwards to the fewest firings that run every prework and fill every peek window. */
static bool find_startup(const IrGraph *graph, Diagnostics *diagnostics) {
    FOR_EACH (IrNode, node, graph->nodes)
        node->startup = ir_node_has_prework(node);
    /* A demand that has gone round the loops more often than they have firings never settles. */
    int64_t rounds_left = graph->nodes->len;
    FOR_EACH (const IrNode, node, graph->nodes)
        rounds_left += node->in_loop ? mr_least(node->repetitions, 1024) : 0;
    for (const IrNode *raised = ir_graph_node(graph, 0); raised;) {
        if (rounds_left-- < 0)
            return deadlock(raised, diagnostics);
        raised = NULL;
        for (int64_t id = graph->nodes->len - 1; id >= 0; id--) {
            const IrNode *node = ir_graph_node(graph, id);
            FOR_EACH (const IrChannel, input, node->inputs) {
                const MrFlow *flow = &input->flow;
                const int64_t window = node->repetitions ? flow->steady.peek - flow->steady.pop : 0;
                const int64_t scalars = mr_most(mr_flow_needed(flow, node->startup),
                                                mr_flow_consumed(flow, node->startup) + window);
                const int64_t firings = mr_flow_firings_to_produce(flow, scalars);
                if (firings == MR_UNLIMITED)
                    return deadlock(node, diagnostics);
                if (firings > IR_LARGEST_ITERATION)
                    return too_large(node, diagnostics);
                if (firings <= input->producer->startup)
                    continue;
                input->producer->startup = firings;
                raised = input->producer->id > id ? node : raised;
            }
        }
    }
    return true;
}

static bool check_size(const IrGraph *graph, Diagnostics *diagnostics) {
    int64_t total = 0;
    FOR_EACH (const IrChannel, channel, graph->channels) {
        const IrNode *producer = channel->producer;
        if (producer->repetitions > IR_LARGEST_ITERATION)
            return too_large(producer, diagnostics);
        total += mr_most(mr_flow_produced(&channel->flow, producer->startup),
                         producer->repetitions * channel->flow.steady.push);
        if (total > IR_LARGEST_ITERATION)
            return too_large(producer, diagnostics);
    }
    return true;
}

/* Counts through start-up and one iteration, after which the channels hold what they held. */
static bool check_progress(const IrGraph *graph, Diagnostics *diagnostics) {
    g_autoptr(Arena) scratch = arena_new();
    int64_t *fired = ARENA_ARRAY(scratch, int64_t, graph->nodes->len);
    for (bool progress = true; progress;) {
        progress = false;
        FOR_EACH (const IrNode, node, graph->nodes) {
            int64_t firings = node->startup + node->repetitions;
            FOR_EACH (const IrChannel, input, node->inputs)
                firings = mr_least(
                    firings, mr_flow_firings_allowed(&input->flow, fired[input->producer->id]));
            progress |= firings > fired[node->id];
            fired[node->id] = firings;
        }
    }
    FOR_EACH (const IrNode, node, graph->nodes)
        if (fired[node->id] < node->startup + node->repetitions)
            return deadlock(node, diagnostics);
    return true;
}

bool ir_schedule(IrGraph *graph, Diagnostics *diagnostics) {
    return balance(graph, diagnostics) && find_startup(graph, diagnostics) &&
           check_size(graph, diagnostics) && check_progress(graph, diagnostics);
}
