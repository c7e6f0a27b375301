#include "ir/graph/balance.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_BRANCHES_SHOWN = 12 };

typedef struct {
    int64_t numerator, denominator;
} Ratio;

/* Works on the nodes from `first` to `last`, which is how a stream's nodes are numbered. */
typedef struct {
    Arena *arena;
    const IrGraph *graph;
    Ratio *ratios; /* by node: its firings, relative to those of the others in its part */
    int32_t first, last;
    const IrChannel *ignored;
    const IrNode *too_frequent;
} Solver;

int64_t ir_greatest_common_divisor(int64_t a, int64_t b) {
    return b == 0 ? a : ir_greatest_common_divisor(b, a % b);
}

bool ir_report_large_iteration(const IrNode *node, Diagnostics *diagnostics) {
    diagnostics->instance = node->addition;
    return diagnostics_error(
        diagnostics, node->location,
        "the rates of %s make start-up or one iteration move more than the limit of %d values",
        node->path, IR_LARGEST_ITERATION);
}

static Ratio scaled(Ratio ratio, int64_t times, int64_t over) {
    const Ratio product = {ratio.numerator * times, ratio.denominator * over};
    const int64_t divisor =
        mr_max(1, ir_greatest_common_divisor(product.numerator, product.denominator));
    return (Ratio){product.numerator / divisor, product.denominator / divisor};
}

/* Adds the nodes whose firings are tied to the first one's, and finds their ratios to it. Both
 * halves of a ratio stay below the limit on an iteration, so that their products fit 64 bits. */
static bool spread_ratios(Solver *solver, GPtrArray *part) {
    solver->ratios[((const IrNode *)part->pdata[0])->id] = (Ratio){1, 1};
    FOR_EACH (const IrNode, node, part) {
        const guint inputs = node->inputs->len;
        for (guint i = 0; i < inputs + node->outputs->len; i++) {
            const IrChannel *channel =
                i < inputs ? node->inputs->pdata[i] : node->outputs->pdata[i - inputs];
            const MrRates rates = channel->flow.steady;
            IrNode *other = i < inputs ? channel->producer : channel->consumer;
            if (rates.push == 0 || rates.pop == 0 || mr_flow_is_dynamic(&channel->flow) ||
                channel == solver->ignored || other->id < solver->first || other->id > solver->last)
                continue;
            const Ratio ratio =
                scaled(solver->ratios[node->id], i < inputs ? rates.pop : rates.push,
                       i < inputs ? rates.push : rates.pop);
            Ratio *known = &solver->ratios[other->id];
            if (known->denominator) {
                if (known->numerator != ratio.numerator || known->denominator != ratio.denominator)
                    return false;
            } else if (MAX(ratio.numerator, ratio.denominator) > IR_LARGEST_ITERATION) {
                solver->too_frequent = other;
                return false;
            } else {
                *known = ratio;
                g_ptr_array_add(part, other);
            }
        }
    }
    return true;
}

static int32_t first_node(const IrStream *stream) {
    if (stream->kind == IR_PIPELINE)
        return first_node(stream->children->pdata[0]);
    return stream->node ? stream->node->id : MIN(stream->split->id, stream->join->id);
}

static int32_t last_node(const IrStream *stream) {
    if (stream->node)
        return stream->node->id;
    const int32_t inner =
        stream->children->len ? last_node(stream->children->pdata[stream->children->len - 1]) : 0;
    return stream->split ? MAX(inner, MAX(stream->split->id, stream->join->id)) : inner;
}

static void narrow(Solver *solver, int32_t first, int32_t last) {
    solver->first = first;
    solver->last = last;
    memset(solver->ratios + first, 0, sizeof(Ratio) * (last - first + 1));
}

static bool spread_from(Solver *solver, IrNode *root) {
    g_autoptr(GPtrArray) part = g_ptr_array_new();
    g_ptr_array_add(part, root);
    return spread_ratios(solver, part);
}

static bool is_balanced(Solver *solver, const IrStream *stream) {
    narrow(solver, first_node(stream), last_node(stream));
    for (int32_t id = solver->first; id <= solver->last; id++)
        if (!solver->ratios[id].denominator &&
            !spread_from(solver, ir_graph_node(solver->graph, id)))
            return false;
    return true;
}

static const IrStream *innermost_unbalanced(Solver *solver, const IrStream *stream) {
    FOR_EACH (const IrStream, child, stream->children)
        if (!is_balanced(solver, child))
            return innermost_unbalanced(solver, child);
    return stream;
}

/* The items that a channel gets, by the ratio of its producer; NULL if it has none. */
static const char *delivered(const Solver *solver, const IrChannel *channel) {
    const Ratio items = scaled(solver->ratios[channel->producer->id],
                               channel->flow.steady.push / channel->item.width, 1);
    if (!items.denominator || mr_flow_is_dynamic(&channel->flow))
        return NULL;
    return items.denominator == 1 ? arena_format(solver->arena, "%" PRId64, items.numerator)
                                  : arena_format(solver->arena, "%" PRId64 "/%" PRId64,
                                                 items.numerator, items.denominator);
}

static void explain_branches(Solver *solver, const IrStream *stream, Diagnostics *diagnostics) {
    narrow(solver, stream->split->id, stream->join->id - 1);
    spread_from(solver, stream->split);
    guint port = 0;
    FOR_EACH (const IrStream, branch, stream->children) {
        const IrChannel *exit =
            port < stream->join->inputs->len ? stream->join->inputs->pdata[port] : NULL;
        if (!exit || exit->producer->id > last_node(branch) || port++ >= MOST_BRANCHES_SHOWN ||
            !delivered(solver, exit))
            continue;
        diagnostics_note(
            diagnostics, branch->location,
            "branch %u, %s, delivers %s for each cycle of the splitter; the joiner takes %d",
            branch_index, branch->name, delivered(solver, exit),
            exit->flow.steady.pop / exit->item.width);
    }
}

static bool report_unbalanced(Solver *solver, Diagnostics *diagnostics) {
    const IrStream *stream = innermost_unbalanced(solver, solver->graph->top);
    if (solver->too_frequent)
        return ir_report_large_iteration(solver->too_frequent, diagnostics);
    const IrNode *join = stream->join;
    if (stream->kind == IR_SPLITJOIN) {
        diagnostics_error(diagnostics, join->location,
                          "unbalanced rates: the branches that meet at %s do not deliver items in "
                          "the proportions that it takes them",
                          join->path);
        explain_branches(solver, stream, diagnostics);
    } else {
        solver->ignored = join->inputs->pdata[join->inputs->len - 1];
        narrow(solver, join->id, last_node(stream));
        spread_from(solver, stream->join);
        diagnostics_error(
            diagnostics, join->location,
            "unbalanced rates: in each cycle %s takes %d from its loop, which gives back %s",
            join->path, solver->ignored->flow.steady.pop / solver->ignored->item.width,
            delivered(solver, solver->ignored));
    }
    diagnostics_trace(diagnostics, join->addition);
    return false;
}

/* A channel that moves items at one end only lets that end never fire. */
static const IrChannel *one_sided_channel(const GPtrArray *part) {
    FOR_EACH (const IrNode, node, part) {
        FOR_EACH (const IrChannel, input, node->inputs)
            if (input->flow.steady.pop > 0 && input->flow.steady.push == 0 &&
                !input->flow.pushes_vary)
                return input;
        FOR_EACH (const IrChannel, output, node->outputs)
            if (output->flow.steady.push > 0 && output->flow.steady.pop == 0 &&
                !output->flow.pops_vary)
                return output;
    }
    return NULL;
}

static bool is_never_fed(const IrChannel *channel) {
    return channel->producer->filter && channel->flow.steady.push == 0 &&
           mr_flow_produced(&channel->flow, 1) == 0;
}

bool ir_balance(IrGraph *graph, Diagnostics *diagnostics) {
    g_autoptr(Arena) scratch = arena_new();
    Ratio *ratios = ARENA_ARRAY(scratch, Ratio, graph->nodes->len);
    Solver solver = {scratch, graph, ratios, .last = INT32_MAX};
    const IrChannel *starved = NULL;
    const IrChannel *unfed = NULL;
    bool fires = false;
    FOR_EACH (IrNode, root, graph->nodes) {
        if (ratios[root->id].denominator)
            continue;
        g_autoptr(GPtrArray) part = g_ptr_array_new();
        g_ptr_array_add(part, root);
        if (!spread_ratios(&solver, part))
            return report_unbalanced(&solver, diagnostics);
        int64_t multiple = 1;
        FOR_EACH (const IrNode, node, part) {
            const int64_t denominator = ratios[node->id].denominator;
            g_assert(denominator > 0);
            multiple = multiple / ir_greatest_common_divisor(multiple, denominator) * denominator;
            if (multiple > IR_LARGEST_ITERATION)
                return ir_report_large_iteration(node, diagnostics);
        }
        const IrChannel *one_sided = one_sided_channel(part);
        starved = one_sided ? one_sided : starved;
        if (one_sided && is_never_fed(one_sided))
            unfed = one_sided;
        fires |= !one_sided && (part->len > 1 || root->inputs->len + root->outputs->len == 0);
        FOR_EACH (IrNode, node, part) {
            node->repetitions =
                one_sided ? 0
                          : multiple / ratios[node->id].denominator * ratios[node->id].numerator;
            node->part = graph->part_count;
        }
        graph->part_count++;
    }
    if (unfed && fires)
        diagnostics_warning(diagnostics, unfed->producer->location,
                            "%s pushes nothing, so %s can never fire", unfed->producer->path,
                            unfed->consumer->path);
    if (!starved || fires)
        return true;
    diagnostics->instance = starved->consumer->addition;
    return diagnostics_error(
        diagnostics, starved->consumer->location, "unbalanced rates: %s pushes %d where %s pops %d",
        starved->producer->path, starved->flow.steady.push / starved->item.width,
        starved->consumer->path, starved->flow.steady.pop / starved->item.width);
}
