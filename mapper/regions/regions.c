/* Regions are levels: even ones parallel, odd ones sequential. Each node takes the lowest level of
 * its kind that its inputs allow, which makes every region convex and as large as it can be. */
#include "mapper/regions/regions.h"

#include "ir/code/walk.h"

enum { MOST_PARALLEL_REGIONS = 32 }; /* each takes a thread, and so does the one after it */

/* Nodes of a parallel level share a region only if they have the same team. Nodes that no static
 * rate ties together cannot share a launch, and a receiver's launches end where its messages
 * arrive. A firing that a GPU leaves to the host must not take its neighbours along. */
typedef struct {
    Arena *arena;
    const IrGraph *graph;
    Placement *placements;
    int *levels, *teams; /* by node */
    GPtrArray *recurrences;
} Leveller;

static bool is_file(const IrNode *node) {
    return node->kind == MR_READER || node->kind == MR_WRITER;
}

static int lowest_level(const Leveller *leveller, const IrNode *node, int level) {
    const bool sequential = leveller->placements[node->id].obstacle.cause;
    FOR_EACH (const IrChannel, input, node->inputs) {
        const int32_t producer = input->producer->id;
        const bool is_apart = !is_file(input->producer) && leveller->levels[producer] % 2 == 0 &&
                              leveller->teams[producer] != leveller->teams[node->id];
        if (producer < node->id)
            level = MAX(level, leveller->levels[producer] + is_apart);
    }
    return level + (level % 2 != sequential);
}

/* What depends on no input moves down to its consumers, where it costs no transfer. */
static void sink_constants(const Leveller *leveller) {
    const IrGraph *graph = leveller->graph;
    int *levels = leveller->levels;
    bool *constant = ARENA_ARRAY(leveller->arena, bool, graph->nodes->len);
    FOR_EACH (const IrNode, node, graph->nodes) {
        constant[node->id] = !is_file(node) && levels[node->id] == 0;
        FOR_EACH (const IrChannel, input, node->inputs)
            constant[node->id] &= constant[input->producer->id];
    }
    for (int64_t id = graph->nodes->len - 1; id >= 0; id--) {
        int level = INT_MAX;
        FOR_EACH (const IrChannel, output, ir_graph_node(graph, id)->outputs)
            level = MIN(level, levels[output->consumer->id] -
                                   (leveller->teams[output->consumer->id] != leveller->teams[id]));
        if (constant[id] && level > 0 && level < INT_MAX)
            levels[id] = level - level % 2;
    }
}

/* Gives the highest level of the nodes that go `together`, which start at `floor`. */
static int raise_levels(const Leveller *leveller, const bool *together, int floor) {
    int highest = 0;
    FOR_EACH (const IrNode, node, leveller->graph->nodes) {
        leveller->levels[node->id] =
            node->kind == MR_READER ? 0
                                    : lowest_level(leveller, node, together[node->id] ? floor : 0);
        highest = MAX(highest, together[node->id] ? leveller->levels[node->id] : 0);
    }
    return highest;
}

/* Orders the regions, with those of the front first. */
static int64_t key_of(const Leveller *leveller, const IrNode *node) {
    const int level = leveller->levels[node->id];
    return (int64_t)!leveller->placements[node->id].is_in_front << 62 | (int64_t)level << 32 |
           (level % 2 ? 0 : leveller->teams[node->id]);
}

static bool is_segmented(const Leveller *leveller, const IrNode *node) {
    const IrRecurrence *recurrence = leveller->placements[node->id].recurrence;
    return recurrence && !recurrence->table.is_serial;
}

/* Splitters and joiners alone are worth a kernel only to keep a recurrence's items on its device.
 */
static bool deserves_kernel(const Leveller *leveller, const IrNode *node) {
    bool deserves = node->filter && node->outputs->len;
    FOR_EACH (const IrChannel, input, node->inputs)
        deserves |= ir_node_is_junction(node) && is_segmented(leveller, input->producer);
    FOR_EACH (const IrChannel, output, node->outputs)
        deserves |= ir_node_is_junction(node) && is_segmented(leveller, output->consumer);
    return deserves;
}

static void assign_levels(const Leveller *leveller, const bool *together) {
    raise_levels(leveller, together, raise_levels(leveller, together, 0));
    sink_constants(leveller);
    g_autoptr(GHashTable) computing = g_hash_table_new(g_int64_hash, g_int64_equal);
    FOR_EACH (const IrNode, node, leveller->graph->nodes)
        if (deserves_kernel(leveller, node))
            g_hash_table_add(computing,
                             ARENA_COPY(leveller->arena, int64_t, key_of(leveller, node)));
    FOR_EACH (const IrNode, node, leveller->graph->nodes)
        leveller->levels[node->id] |=
            !g_hash_table_contains(computing, &(int64_t){key_of(leveller, node)});
}

static void find_memory(const IrNode *node, Placement *placement, int64_t *settled) {
    const IrRemoval *removal = node->filter ? node->filter->removal : NULL;
    *settled = ir_node_has_prework(node);
    if (!removal)
        return;
    placement->memory = removal->memory;
    *settled = mr_max(*settled, removal->steady - removal->memory);
}

typedef struct {
    IrVisitor visitor;
    const IrVariable *output;
    bool pushes_zeros;
} ZeroFinder;

static void check_for_zeros(IrVisitor *visitor, const IrStatement *statement) {
    ZeroFinder *finder = (ZeroFinder *)visitor;
    finder->pushes_zeros &=
        statement->kind == IR_ASSIGN
            ? statement->variable != finder->output ||
                  (ir_is_literal(statement->value) && !statement->value->value.l)
            : statement->kind == IR_FOR || statement->kind == IR_DECLARE;
}

/* Whether the node's input comes from outside its region, through splitters at most. */
static bool takes_input_of_region(const IrNode *node, const Regions *regions) {
    const IrNode *producer = ((const IrChannel *)node->inputs->pdata[0])->producer;
    return regions->placements[producer->id].region != regions->placements[node->id].region ||
           ((producer->kind == MR_DUPLICATE || producer->kind == MR_SPLIT) &&
            takes_input_of_region(producer, regions));
}

/* Whether its prework pushes just what its work would make of zeros before the region's input. */
static bool delays_input_of_region(const IrNode *node, const Regions *regions) {
    const IrFilter *filter = node->filter;
    if (!ir_node_has_prework(node) || !filter->sources || filter->code->state_length ||
        ir_filter_may_fault(filter) || filter->phases[MR_PREWORK].rates.peek)
        return false;
    const MrRates rates = filter->phases[MR_WORK].rates;
    const IrBody *prework = &filter->code->bodies[MR_PREWORK];
    ZeroFinder finder = {{.statement = check_for_zeros}, prework->output, true};
    ir_visit_block(&finder.visitor, prework->block);
    for (int32_t i = 0; i < rates.push; i++)
        finder.pushes_zeros &= filter->sources[i].offset >= 0;
    return finder.pushes_zeros && rates.pop && rates.peek == rates.pop &&
           takes_input_of_region(node, regions);
}

static void find_history(Region *region, const Regions *regions) {
    for (guint i = region->nodes->len; i-- > 0;) {
        const IrNode *node = region->nodes->pdata[i];
        Placement *placement = &regions->placements[node->id];
        placement->earliest = node->startup;
        FOR_EACH (const IrChannel, output, node->outputs)
            if (regions->placements[output->consumer->id].region == region &&
                output->flow.steady.push > 0)
                placement->earliest =
                    mr_min(placement->earliest,
                           mr_flow_writer_of(&output->flow, regions->earliest_reads[output->id]));
        int64_t settled = 0;
        find_memory(node, placement, &settled);
        const int64_t restart = placement->earliest - placement->memory;
        FOR_EACH (const IrChannel, input, node->inputs)
            regions->earliest_reads[input->id] = mr_flow_reads_at(&input->flow, restart);
        const int64_t first = mr_divide_up(settled - restart, node->repetitions);
        region->first_iteration = mr_max(region->first_iteration, first);
        if (!delays_input_of_region(node, regions))
            region->first_after_zeros = mr_max(region->first_after_zeros, first);
    }
}

const char *mapper_line_in(Arena *arena, const IrNode *node, int32_t line) {
    if (!node->is_imported)
        return arena_format(arena, "line %d", line);
    g_autofree char *file = g_utf8_make_valid(node->location.file, -1);
    return arena_format(arena, "%s:%d", file, line);
}

const char *mapper_place_of(Arena *arena, const IrNode *node) {
    const char *line = mapper_line_in(arena, node, node->location.line);
    return node->is_imported && node->origin
               ? arena_format(arena, "line %d, from %s", node->origin->location.line, line)
               : line;
}

const char *mapper_name_with_line(Arena *arena, const IrNode *node) {
    return arena_format(arena, "%s (%s)", node->name, mapper_place_of(arena, node));
}

Reason mapper_explain_sequential(Arena *arena, const GPtrArray *nodes,
                                 const Placement *placements) {
    const IrNode *first = NULL;
    int count = 0;
    FOR_EACH (const IrNode, node, nodes) {
        if (!placements[node->id].obstacle.cause || (!node->filter && !node->in_loop))
            continue;
        first = first ? first : node;
        count += node->filter != NULL;
    }
    if (!first)
        return (Reason){"routing",
                        "It computes nothing that a kernel could: it only routes or drops items."};
    const char *others = count > 1 ? arena_format(arena, ", and %d more filter%s sequential",
                                                  count - 1, count > 2 ? "s are" : " is")
                                   : "";
    const Reason obstacle = placements[first->id].obstacle;
    const char *name = !first->filter       ? first->path
                       : first->is_imported ? mapper_name_with_line(arena, first)
                                            : first->name;
    return (Reason){obstacle.cause, arena_format(arena, "%s %s%s.", name, obstacle.text, others)};
}

static gint compare_places(gconstpointer first, gconstpointer second, gpointer leveller) {
    const IrNode *a = *(IrNode *const *)first;
    const IrNode *b = *(IrNode *const *)second;
    const int64_t lead = key_of(leveller, a) - key_of(leveller, b);
    return lead ? (lead > 0) - (lead < 0) : a->id - b->id;
}

static Regions *group_levels(Leveller *leveller) {
    Arena *arena = leveller->arena;
    Regions *regions = ARENA_COPY(arena, Regions, arena_list(arena), leveller->placements,
                                  ARENA_ARRAY(arena, int64_t, leveller->graph->channels->len),
                                  arena_list(arena), leveller->recurrences);
    g_autoptr(GPtrArray) nodes = g_ptr_array_copy(leveller->graph->nodes, NULL, NULL);
    g_ptr_array_sort_with_data(nodes, compare_places, leveller);
    Region *last = NULL;
    FOR_EACH (IrNode, node, nodes) {
        if (is_file(node))
            continue;
        if (!last || key_of(leveller, node) != key_of(leveller, last->nodes->pdata[0])) {
            last = ARENA_COPY(arena, Region, (int32_t)regions->list->len,
                              leveller->levels[node->id] % 2 == 0, .nodes = arena_list(arena),
                              .span = 1);
            g_ptr_array_add(regions->list, last);
        }
        g_ptr_array_add(last->nodes, node);
        last->operations += node->filter ? (double)node->repetitions * node->filter->operations : 0;
        regions->placements[node->id].region = last;
        regions->placements[node->id].memory = 0;
    }
    FOR_EACH (Region, region, regions->list)
        if (region->parallel)
            find_history(region, regions);
    return regions;
}

static gint compare_work(gconstpointer first, gconstpointer second) {
    const Region *a = *(Region *const *)first;
    const Region *b = *(Region *const *)second;
    return a->operations != b->operations
               ? (a->operations < b->operations) - (a->operations > b->operations)
               : a->id - b->id;
}

/* Returns whether there were too many. */
static bool demote_lightest(const Regions *regions) {
    g_autoptr(GPtrArray) parallel = g_ptr_array_new();
    FOR_EACH (Region, region, regions->list)
        if (region->parallel)
            g_ptr_array_add(parallel, region);
    g_ptr_array_sort(parallel, compare_work);
    for (guint i = MOST_PARALLEL_REGIONS; i < parallel->len; i++)
        FOR_EACH (const IrNode, node, ((const Region *)parallel->pdata[i])->nodes)
            regions->placements[node->id].obstacle =
                (Reason){"too_many_regions", "is among the lightest of too many parallel regions"};
    return parallel->len > MOST_PARALLEL_REGIONS;
}

static Leveller new_leveller(Arena *arena, const IrGraph *graph) {
    const guint count = graph->nodes->len;
    return (Leveller){arena,
                      graph,
                      ARENA_ARRAY(arena, Placement, count),
                      ARENA_ARRAY(arena, int, count),
                      ARENA_ARRAY(arena, int, count),
                      arena_list(arena)};
}

const Regions *mapper_find_regions(Arena *arena, const IrGraph *graph, RegionOptions options) {
    Leveller leveller = new_leveller(arena, graph);
    const bool *together = mapper_find_sequential(arena, graph, leveller.placements);
    mapper_find_front(arena, graph, leveller.placements);
    if (options.optimises)
        leveller.recurrences =
            mapper_find_recurrences(arena, graph, leveller.placements, together, options.reorders);
    const bool has_parts = ir_graph_runs_on_demand(graph);
    mapper_find_large(graph, leveller.placements, options);
    FOR_EACH (const IrNode, node, graph->nodes) {
        const Placement *placement = &leveller.placements[node->id];
        const int part = has_parts ? node->part : 0;
        leveller.teams[node->id] = placement->is_receiver ? 2 * graph->part_count + node->id
                                                          : 2 * part + placement->is_serial;
    }
    for (;;) {
        assign_levels(&leveller, together);
        const Regions *regions = group_levels(&leveller);
        if (!mapper_demote_large_junctions(arena, graph, regions, options.optimises) &&
            !demote_lightest(regions))
            return regions;
    }
}

const Regions *mapper_single_region(Arena *arena, const IrGraph *graph) {
    Leveller leveller = new_leveller(arena, graph);
    for (guint i = 0; i < graph->nodes->len; i++)
        leveller.levels[i] = 1;
    return group_levels(&leveller);
}
