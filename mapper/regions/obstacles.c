/* What keeps a node out of the kernels. */
#include "ir/analysis/nesting.h"
#include "ir/analysis/parallel_loops.h"
#include "ir/transform/split_sums.h"
#include "mapper/regions/branches.h"

#include <math.h>

enum {
    MOST_REPEATED = 1 << 17,       /* scalars */
    MOST_BEFORE_KERNELS = 1 << 22, /* scalars that pass before counters settle */
    MOST_SETTINGS = 1 << 16,       /* scalars, which every launch takes along */
    LARGEST_IN_PLACE = 1 << 26, /* scalars in a firing, whose margins must still be addressable */
    LONGEST_SERIAL = 1 << 21,   /* operations of one work-item in a section */
    DEEPEST_NESTING =
        100, /* a level may take two brackets, of the 256 that OpenCL compilers allow */
};

bool mapper_is_sink(const IrNode *node) {
    const IrChannel *output = node->outputs->len ? node->outputs->pdata[0] : NULL;
    return (node->filter || node->kind == MR_WRITER) &&
           (!output || (output->flow.steady.push == 0 && !output->flow.pushes_vary));
}

bool *mapper_find_ordered(Arena *arena, const IrGraph *graph) {
    int drawing = 0;
    FOR_EACH (const IrNode, node, graph->nodes)
        drawing += node->filter && node->filter->draws;
    bool *ordered = ARENA_ARRAY(arena, bool, graph->nodes->len);
    FOR_EACH (const IrNode, node, graph->nodes)
        ordered[node->id] =
            node->filter && (node->filter->calls_natives || (node->filter->draws && drawing > 1));
    return ordered;
}

static Reason carries_state(Arena *arena, const IrNode *node, const char *obstacle) {
    const IrFilter *filter = node->filter;
    return (Reason){"state",
                    arena_format(arena, "carries '%s' (%s) from one firing to the next%s",
                                 filter->state_field,
                                 mapper_line_in(arena, node, filter->state_line), obstacle)};
}

static int64_t scalars_in_firing(const IrNode *node) {
    int64_t scalars = node->filter ? node->filter->local_scalars : 0;
    FOR_EACH (const IrChannel, input, node->inputs)
        scalars += input->flow.steady.pop;
    FOR_EACH (const IrChannel, output, node->outputs)
        scalars += output->flow.steady.push;
    return scalars;
}

static Reason too_large(Arena *arena, int limit) {
    return (Reason){"large_firing",
                    arena_format(arena, "holds more than %d values in one firing", limit)};
}

static Reason why_sequential(Arena *arena, const IrNode *node) {
    const IrFilter *filter = node->filter;
    if (node->in_loop)
        return (Reason){"feedback", "is in a feedback loop"};
    if (ir_filter_is_dynamic(filter))
        return (Reason){"dynamic_rate", "has a dynamic rate"};
    if (filter && filter->sends->len)
        return (Reason){"messages", "sends messages"};
    if (filter && filter->prints)
        return (Reason){"prints", "prints"};
    if (filter && (filter->draws || filter->calls_natives))
        return filter->draws ? (Reason){"random", "calls random()"}
                             : (Reason){"native", "calls a native function"};
    if (filter && filter->needs_stack)
        return (Reason){"stack", "recurses or sizes an array at run time"};
    if (filter && filter->is_convolved && mapper_is_too_long(node))
        return (Reason){"long_filter",
                        "is too long for a kernel's FFTs, and runs by partitioned convolution"};
    if (filter && filter->state != IR_STATE_NONE && !filter->removal)
        return carries_state(arena, node, filter->obstacle ? filter->obstacle : "");
    if (filter &&
        (filter->removal ? filter->removal->stateless : filter)->code->state_length > MOST_SETTINGS)
        return (Reason){"settings",
                        arena_format(arena, "has settings of more than %d values", MOST_SETTINGS)};
    if (filter && ir_nesting(filter->code->bodies[MR_WORK].block) > DEEPEST_NESTING)
        return (Reason){"nesting", "nests too deeply for an OpenCL compiler"};
    if (node->repetitions == 0)
        return (Reason){"no_firings", "does not fire in the steady state"};
    FOR_EACH (const IrChannel, input, node->inputs)
        if (input->flow.steady.pop == 0 && input->flow.steady.peek > 0)
            return (Reason){"no_pops", "peeks without popping"};
    if (scalars_in_firing(node) > LARGEST_IN_PLACE && !(filter && filter->fission))
        return too_large(arena, LARGEST_IN_PLACE);
    return (Reason){0};
}

static bool are_shared(const IrSections *sections) {
    if (!sections)
        return false;
    FOR_EACH (const IrSection, section, sections->list)
        if (section->work.arithmetic + section->work.accesses > LONGEST_SERIAL)
            return false;
    return true;
}

/* Whether a GPU's work-items can share nearly all of a firing. */
static bool can_be_shared(const IrFilter *filter, bool reorders) {
    g_autoptr(Arena) scratch = arena_new();
    IrBody body = (filter->removal ? filter->removal->stateless : filter)->code->bodies[MR_WORK];
    return filter->fission || are_shared(ir_find_sections(scratch, body)) ||
           (ir_split_sums(scratch, &body, reorders) && are_shared(ir_find_sections(scratch, body)));
}

void mapper_find_large(const IrGraph *graph, Placement *placements, RegionOptions options) {
    FOR_EACH (const IrNode, node, graph->nodes) {
        Placement *placement = &placements[node->id];
        placement->is_large = node->filter && !placement->obstacle.cause &&
                              scalars_in_firing(node) > MAPPER_LARGEST_FIRING;
        placement->is_serial =
            placement->is_large &&
            !(options.optimises && can_be_shared(node->filter, options.reorders));
    }
}

static bool is_large_junction(const IrNode *node, const Regions *regions) {
    return ir_node_is_junction(node) && regions->placements[node->id].region->parallel &&
           scalars_in_firing(node) > MAPPER_LARGEST_FIRING;
}

bool mapper_demote_large_junctions(Arena *arena, const IrGraph *graph, const Regions *regions,
                                   bool merges) {
    g_autoptr(Arena) scratch = arena_new();
    int32_t last_merged = -1;
    bool has_demoted = false;
    FOR_EACH (const IrNode, node, graph->nodes) {
        EqualBranches equal;
        if (merges && node->id > last_merged &&
            mapper_find_equal_branches(scratch, graph, graph, regions, node, 0, &equal) &&
            (is_large_junction(node, regions) ||
             is_large_junction(ir_graph_node(graph, equal.join), regions)))
            last_merged = equal.join;
        Placement *placement = &regions->placements[node->id];
        placement->must_merge = node->id <= last_merged;
        if (!placement->must_merge && is_large_junction(node, regions)) {
            placement->obstacle = too_large(arena, MAPPER_LARGEST_FIRING);
            has_demoted = true;
        }
    }
    return has_demoted;
}

/* What the parallel nodes up to one must repeat for it to start anywhere. */
typedef struct {
    double iterations;
    double traffic; /* of their busiest channel, in an iteration */
} Lookback;

/* Every launch repeats a filter's memory, and with it all that leads up to that. */
static Reason why_too_costly(Arena *arena, const IrNode *node, Lookback *lookbacks) {
    Lookback own = {0};
    FOR_EACH (const IrChannel, input, node->inputs) {
        const Lookback before = lookbacks[input->producer->id];
        own.iterations = MAX(own.iterations, before.iterations);
        own.traffic = fmax(fmax(own.traffic, before.traffic),
                           (double)node->repetitions * input->flow.steady.pop);
    }
    const IrRemoval *removal = node->filter ? node->filter->removal : NULL;
    if (removal) {
        const double repetitions = (double)node->repetitions;
        const double start = removal->steady / repetitions;
        own.iterations += removal->memory / repetitions;
        if ((own.iterations > 2 && own.iterations * own.traffic > MOST_REPEATED) ||
            (start > 2 && start * own.traffic > MOST_BEFORE_KERNELS))
            return carries_state(arena, node, ", and looks too far back to run in parallel");
    }
    lookbacks[node->id] = own;
    return (Reason){0};
}

static void add_reason(Placement *placement, const char *cause, const char *text) {
    if (!placement->obstacle.cause)
        placement->obstacle = (Reason){cause, text};
}

/* Such a receiver can run only a little ahead of its sender, so the way between them is a loop. */
static void close_loop(Arena *arena, const IrGraph *graph, const MrRoute *route,
                       Placement *placements) {
    const char *sender = ir_graph_node(graph, route->sender)->name;
    add_reason(&placements[route->receiver], "messages",
               arena_format(arena, "waits for messages from %s, downstream", sender));
    const char *between = arena_format(arena, "lies between %s and a receiver upstream", sender);
    for (int32_t i = 0; i < route->channel_count; i++)
        add_reason(&placements[((const IrChannel *)graph->channels->pdata[route->channels[i]])
                                   ->producer->id],
                   "messages", between);
}

bool *mapper_find_sequential(Arena *arena, const IrGraph *graph, Placement *placements) {
    const bool on_demand = ir_graph_runs_on_demand(graph);
    Lookback *lookbacks = ARENA_ARRAY(arena, Lookback, graph->nodes->len);
    FOR_EACH (const IrNode, node, graph->nodes) {
        if (node->filter)
            node->filter->is_convolved = mapper_suits_a_convolver(node);
        if (node->kind != MR_READER && node->kind != MR_WRITER)
            placements[node->id].obstacle = why_sequential(arena, node);
        if (!placements[node->id].obstacle.cause)
            placements[node->id].obstacle = why_too_costly(arena, node, lookbacks);
        if (on_demand && node->filter && node->filter->is_unbounded)
            add_reason(&placements[node->id], "unbounded",
                       "has a loop that may not end, and a kernel could not be stopped in it");
        if (on_demand && node->filter && mapper_is_sink(node))
            add_reason(&placements[node->id], "sink", "is a sink, whose firings set the pace");
    }
    FOR_EACH (const MrRoute, route, graph->routes) {
        placements[route->receiver].is_receiver = true;
        if (route->is_upstream)
            close_loop(arena, graph, route, placements);
    }
    /* A run on demand keeps the order by itself. */
    bool *together =
        on_demand ? ARENA_ARRAY(arena, bool, graph->nodes->len) : mapper_find_ordered(arena, graph);
    bool *before = arena_copy(arena, together, sizeof *together * graph->nodes->len);
    ir_graph_spread(graph, together, false, true, NULL);
    ir_graph_spread(graph, before, true, true, NULL);
    FOR_EACH (const IrNode, node, graph->nodes) {
        together[node->id] &= before[node->id];
        if (together[node->id])
            add_reason(&placements[node->id], "call_order",
                       "lies between filters whose calls must keep their order");
    }
    return together;
}
