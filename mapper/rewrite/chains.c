/* Finds runs of a pipeline whose values can pass from filter to filter in registers. */
#include "ir/graph/balance.h"
#include "ir/interpret/value_graph.h"
#include "ir/transform/make_filter.h"
#include "mapper/rewrite/rewrite.h"

enum {
    LONGEST_CHAIN = 16,
    CHAIN_BUDGET = 1000000,
    GRAPH_BUDGET = 6000000, /* expressions */
};

typedef struct {
    int32_t held;   /* inputs that are in registers together */
    int32_t firing; /* scalars on a channel */
    /* A filter with local arrays is a chain by itself. On a GPU they would be in local memory, and
     * the loops that update them are seldom ones that work-items can share. */
    bool replaces_arrays;
} Limits;

static const Limits cpu_limits = {16, 2048, false}, gpu_limits = {32, 4096, true};

static MrRates rates_of(const IrNode *node) {
    return node->filter->phases[MR_WORK].rates;
}

static IrBody work_of(const IrFilter *filter) {
    return filter->own_work ? *filter->own_work : filter->code->bodies[MR_WORK];
}

static bool can_join(const IrNode *node) {
    const IrFilter *filter = node->filter;
    if (!filter || filter->may_fault || filter->code->state_length || !rates_of(node).pop ||
        !rates_of(node).push || rates_of(node).peek != rates_of(node).pop)
        return false;
    for (int part = 0; part < IR_CLOCK_COUNT; part++)
        if (filter->code->bodies[MR_WORK].clock[part])
            return false;
    return true;
}

static const IrNode *next_in_chain(const Regions *regions, const IrNode *node) {
    const IrChannel *output = node->outputs->pdata[0];
    const IrNode *next = output->consumer;
    return regions->placements[next->id].region == regions->placements[node->id].region &&
                   can_join(next) &&
                   mr_flow_writes_at(&output->flow, node->startup) ==
                       mr_flow_reads_at(&output->flow, next->startup)
               ? next
               : NULL;
}

/* With no `arena`, it only says whether the nodes can run as one. */
static bool fuse(Arena *arena, Limits limits, const IrNode *const *nodes, int count,
                 int64_t *budget, Chain *chain) {
    g_autoptr(Arena) scratch = arena_new();
    int64_t scale = nodes[0]->repetitions;
    for (int i = 1; i < count; i++)
        scale = ir_greatest_common_divisor(scale, nodes[i]->repetitions);
    for (int i = 0; i < count; i++)
        if (nodes[i]->repetitions / scale * MAX(rates_of(nodes[i]).pop, rates_of(nodes[i]).push) >
            limits.firing)
            return false;
    IrValueGraph flow = ir_value_graph(scratch, budget);
    MrRates rates = {.pop = (int32_t)(nodes[0]->repetitions / scale * rates_of(nodes[0]).pop)};
    rates.peek = rates.pop;
    const IrValue **values = ARENA_ARRAY(scratch, const IrValue *, rates.pop);
    for (int i = 0; i < count; i++) {
        const MrRates own = rates_of(nodes[i]);
        const int64_t firings = nodes[i]->repetitions / scale;
        rates.push = (int32_t)firings * own.push;
        const IrValue **outputs = ARENA_ARRAY(scratch, const IrValue *, rates.push);
        for (int64_t firing = 0; firing < firings; firing++)
            if (!ir_value_graph_fire(&flow, work_of(nodes[i]->filter), values + firing * own.pop,
                                     (int32_t)firing * own.pop, outputs + firing * own.push))
                return false;
        values = outputs;
    }
    IrBody body = {0};
    if (!ir_reroll(arena, &flow, values, rates, limits.held, &body))
        return false;
    if (arena)
        *chain = (Chain){nodes[0], nodes[count - 1],
                         ir_make_filter(arena,
                                        count == 1 ? nodes[0]->name
                                                   : arena_format(arena, "%s_to_%s", nodes[0]->name,
                                                                  nodes[count - 1]->name),
                                        rates, body)};
    return true;
}

static bool gains(Limits limits, const IrNode *const *nodes, int count) {
    int computing = 0;
    bool has_arrays = false;
    for (int i = 0; i < count; i++) {
        computing += !nodes[i]->filter->sources;
        has_arrays |= !nodes[i]->filter->sources && nodes[i]->filter->local_scalars;
    }
    return computing > 1 || (has_arrays && limits.replaces_arrays);
}

/* Gives how many nodes the longest chain from the first has. Filters that only move data always
 * fit. */
static int grow(const Regions *regions, Limits limits, const IrNode **nodes, int64_t *budget) {
    int count = 1;
    while (count < LONGEST_CHAIN && (nodes[count] = next_in_chain(regions, nodes[count - 1])) &&
           (!gains(limits, nodes, count + 1) || fuse(NULL, limits, nodes, count + 1, budget, NULL)))
        count++;
    return count;
}

GPtrArray *mapper_find_chains(Arena *arena, const IrGraph *graph, const Regions *regions,
                              bool is_for_gpu) {
    const Limits limits = is_for_gpu ? gpu_limits : cpu_limits;
    GPtrArray *chains = arena_list(arena);
    int64_t left = GRAPH_BUDGET;
    for (int64_t id = 0; id < graph->nodes->len && left > 0; id++) {
        const IrNode *nodes[LONGEST_CHAIN] = {ir_graph_node(graph, id)};
        const Region *region = regions->placements[id].region;
        if (nodes[0]->id != id || !region || !region->parallel || !can_join(nodes[0]))
            continue;
        int64_t budget = CHAIN_BUDGET;
        const int count = grow(regions, limits, nodes, &budget);
        int64_t own_budget = CHAIN_BUDGET;
        Chain chain = {0};
        const bool is_made =
            gains(limits, nodes, count) && fuse(arena, limits, nodes, count, &own_budget, &chain);
        /* A longer chain has been paid for as it grew. */
        left -= CHAIN_BUDGET - (count == 1 ? MIN(budget, own_budget) : budget);
        if (!is_made)
            continue;
        g_ptr_array_add(chains, arena_copy(arena, &chain, sizeof chain));
        id = nodes[count - 1]->id;
    }
    return chains;
}
