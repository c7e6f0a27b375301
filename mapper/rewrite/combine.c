/* Chooses which linear neighbours and branches become one filter, and which of those use an FFT.
 * Costs are in the time of a multiply-add, for one iteration of the graph. */
#include "mapper/profile/prices.h"
#include "mapper/rewrite/rewrite.h"

#include "ir/linear/exactness.h"
#include "ir/linear/sums.h"

#include <math.h>
#include <string.h>

enum {
    LONGEST_RUN = 24,   /* neighbours that are tried as one */
    BUDGET = 400000000, /* weights multiplied */
};

/* A rewrite changes the rounding, so it must gain more than the cost model's error. */
static const double least_gain = 1.25;

typedef struct {
    Arena *arena;
    const Regions *regions;
    bool is_for_gpu;
    int64_t budget;
} Combiner;

/* The best way found to run a stream. */
typedef struct {
    Combination whole; /* without a form, unless the stream is linear and in one parallel region */
    GPtrArray *chosen; /* Combination; or NULL */
} Solution;

static const Region *region_of(const Combiner *combiner, const IrNode *node) {
    const Region *region = combiner->regions->placements[node->id].region;
    return region && region->parallel ? region : NULL;
}

static const MrFlow *flow_at(const GPtrArray *channels, guint index) {
    return &((const IrChannel *)channels->pdata[index])->flow;
}

/* The cheaper of the two ways to run the form as one filter, with the margin that it must gain. */
static Combination price(const Combiner *combiner, Combination whole) {
    const IrLinear *form = whole.form;
    whole.cost = INFINITY;
    if (!form || !ir_can_replace_source(form))
        return whole;
    whole.convolution = ir_plan_convolution(form, !combiner->is_for_gpu);
    const double direct = form->rates.push <= IR_MOST_ROWS ? ir_linear_cost(form) : INFINITY;
    const double transformed =
        whole.convolution.cost * least_gain * (combiner->is_for_gpu ? PRICE_GPU_FFT : 1);
    if (direct <= transformed)
        whole.convolution = (IrConvolution){0};
    whole.cost =
        (fmin(direct * least_gain, transformed) / form->rates.push + PRICE_PUSH * least_gain) *
        (double)whole.last->repetitions * flow_at(whole.last->outputs, 0)->steady.push /
        ir_words(form->type);
    return whole;
}

static void adopt(const Combiner *combiner, Solution *solution, const GPtrArray *chosen) {
    if (chosen && !solution->chosen)
        solution->chosen = arena_list(combiner->arena);
    if (chosen)
        g_ptr_array_extend(solution->chosen, (GPtrArray *)chosen, NULL, NULL);
}

static Solution as_one(const Combiner *combiner, Combination whole) {
    Solution solution = {whole, arena_list(combiner->arena)};
    g_ptr_array_add(solution.chosen, arena_copy(combiner->arena, &whole, sizeof whole));
    return solution;
}

static Solution better_of(const Combiner *combiner, Solution apart) {
    const Combination whole = price(combiner, apart.whole);
    return whole.cost < apart.whole.cost ? as_one(combiner, whole) : apart;
}

static Solution solve_filter(const Combiner *combiner, const IrNode *node) {
    Solution solution = {.whole = {node, .last = node}};
    const IrFilter *filter = node->filter;
    if (!filter || !filter->linear || !region_of(combiner, node))
        return solution;
    IrLinear *form = arena_copy(combiner->arena, filter->linear, sizeof *form);
    const int32_t words = ir_words(form->type);
    form->reads_at += mr_flow_reads_at(flow_at(node->inputs, 0), node->startup) / words;
    form->writes_at = mr_flow_writes_at(flow_at(node->outputs, 0), node->startup) / words;
    const IrFilter *runs = filter->removal ? filter->removal->stateless : filter;
    const double cost = runs->work.arithmetic / 2 + PRICE_PUSH * form->rates.push;
    solution.whole.form = form;
    solution.whole.cost = solution.whole.written_cost =
        runs->sources ? 0 : cost * (double)node->repetitions;
    return better_of(combiner, solution);
}

/* What a splitter hands to one branch, or a joiner takes from it. */
static const IrLinear *route(Arena *arena, IrType type, const IrNode *node, guint branch,
                             int32_t offset) {
    const bool joins = node->kind == MR_JOIN;
    const MrFlow *input = flow_at(node->inputs, joins ? branch : 0);
    const MrFlow *output = flow_at(node->outputs, joins ? 0 : branch);
    const int32_t words = ir_words(type);
    const int32_t weight = (joins ? input->steady.pop : output->steady.push) / words;
    IrLinear *form = weight ? ir_new_linear(arena, type, output->steady.push / words,
                                            input->steady.pop / words, weight)
                            : NULL;
    if (!form)
        return NULL;
    form->reads_at =
        (mr_flow_reads_at(input, node->startup) + (node->kind == MR_SPLIT ? offset : 0)) / words;
    form->writes_at = mr_flow_writes_at(output, node->startup) / words;
    for (int32_t i = 0; i < weight; i++)
        ir_linear_row(form, i + (joins ? offset / words : 0))[i] = 1;
    return form;
}

static Solution solve(Combiner *combiner, const IrStream *stream);

static Solution solve_splitjoin(Combiner *combiner, const IrStream *stream) {
    const IrNode *split = stream->split;
    const IrNode *join = stream->join;
    Solution solution = {.whole = {split, .last = join}};
    g_autoptr(Arena) scratch = arena_new();
    const Region *region = region_of(combiner, split);
    bool is_linear = region && region == region_of(combiner, join) && split->inputs->len &&
                     join->outputs->len && split->outputs->len == stream->children->len &&
                     join->inputs->len == stream->children->len;
    const IrLinear *sum = NULL;
    int32_t offsets[2] = {0};
    FOR_EACH (const IrStream, child, stream->children) {
        const Solution branch = solve(combiner, child);
        adopt(combiner, &solution, branch.chosen);
        solution.whole.cost += branch.whole.cost;
        solution.whole.written_cost += branch.whole.written_cost;
        is_linear &= branch.whole.form != NULL;
        if (!is_linear)
            continue;
        const IrLinear *form = ir_compose_linear(
            scratch, route(scratch, branch.whole.form->type, split, child_index, offsets[0]),
            branch.whole.form, &combiner->budget);
        form = ir_compose_linear(
            scratch, form, route(scratch, branch.whole.form->type, join, child_index, offsets[1]),
            &combiner->budget);
        sum = sum ? ir_add_linear(scratch, sum, form, &combiner->budget) : form;
        is_linear = sum != NULL;
        offsets[0] += flow_at(split->outputs, child_index)->steady.push;
        offsets[1] += flow_at(join->inputs, child_index)->steady.pop;
    }
    solution.whole.form = is_linear ? ir_expand_linear(combiner->arena, sum, 1, 0) : NULL;
    return better_of(combiner, solution);
}

static void list_parts(Combiner *combiner, const IrStream *stream, GArray *parts) {
    FOR_EACH (const IrStream, child, stream->children) {
        if (child->kind == IR_PIPELINE) {
            list_parts(combiner, child, parts);
            continue;
        }
        const Solution part = solve(combiner, child);
        g_array_append_val(parts, part);
    }
}

/* The best way to run a pipeline's parts up to one of them. */
typedef struct {
    double cost;
    guint start;     /* of the last run of parts that become one */
    Combination run; /* that run, if it has several */
} Prefix;

/* Runs that end at a part grow backwards, so a decimator thins the sums before they are made. */
static Prefix solve_prefix(Combiner *combiner, const Solution *parts, const Prefix *prefixes,
                           guint end, Combination *whole) {
    g_autoptr(Arena) scratch = arena_new();
    Combination run = parts[end].whole;
    Prefix best = {(end ? prefixes[end - 1].cost : 0) + run.cost, .start = end};
    guint start = end;
    while (start > 0 && end - start < LONGEST_RUN && run.form) {
        const Combination before = parts[--start].whole;
        const bool is_near =
            before.form && region_of(combiner, before.first) == region_of(combiner, run.last);
        run.first = before.first;
        run.written_cost += before.written_cost;
        run.form =
            is_near ? ir_compose_linear(scratch, before.form, run.form, &combiner->budget) : NULL;
        run = price(combiner, run);
        const double cost = (start ? prefixes[start - 1].cost : 0) + run.cost;
        if (cost < best.cost)
            best = (Prefix){cost, start, run};
    }
    best.run.form = ir_expand_linear(combiner->arena, best.run.form, 1, 0);
    if (whole) {
        *whole = run;
        whole->form = start == 0 ? ir_expand_linear(combiner->arena, run.form, 1, 0) : NULL;
        whole->cost = best.cost;
    }
    return best;
}

static Solution solve_pipeline(Combiner *combiner, const IrStream *stream) {
    g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(Solution));
    list_parts(combiner, stream, list);
    const Solution *parts = (const Solution *)(const void *)list->data;
    g_autoptr(Arena) scratch = arena_new();
    Prefix *prefixes = ARENA_ARRAY(scratch, Prefix, list->len);
    Solution solution = {0};
    for (guint end = 0; end < list->len; end++)
        prefixes[end] = solve_prefix(combiner, parts, prefixes, end,
                                     end + 1 == list->len ? &solution.whole : NULL);
    for (guint end = list->len; end-- > 0; end = prefixes[end].start)
        adopt(combiner, &solution,
              prefixes[end].start == end ? parts[end].chosen
                                         : as_one(combiner, prefixes[end].run).chosen);
    return solution;
}

static Solution solve(Combiner *combiner, const IrStream *stream) {
    switch (stream->kind) {
    case IR_LEAF: return solve_filter(combiner, stream->node);
    case IR_PIPELINE: return solve_pipeline(combiner, stream);
    case IR_SPLITJOIN: return solve_splitjoin(combiner, stream);
    default: return (Solution){0};
    }
}

GPtrArray *mapper_combine(Arena *arena, const IrGraph *graph, const Regions *regions,
                          bool is_for_gpu) {
    Combiner combiner = {arena, regions, is_for_gpu, BUDGET};
    GPtrArray *chosen = solve(&combiner, graph->top).chosen;
    return chosen ? chosen : arena_list(arena);
}
