/* Cuts each parallel region into partitions that fit the device. */
#include "common/processor.h"
#include "ir/code/walk.h"
#include "ir/graph/balance.h"
#include "ir/transform/share.h"
#include "mapper/cost/cost.h"
#include "mapper/gpu/group.h"
#include "mapper/plan/cut.h"

enum {
    LARGEST_TRAFFIC =
        1 << 22,         /* scalars in one iteration, beyond which a layout is not even tried */
    MOST_NODES = 2000,   /* in one kernel, which takes too long to build with more */
    MOST_COMPARED = 200, /* stages of a kernel that is also tried in two parts */
    WIDEST_VECTOR = 16,
};

/* It must pay for a further launch, and for the cost model's error. */
static const double least_gain_by_cutting = 1.15;

typedef struct {
    Arena *arena;
    const IrGraph *graph;
    const Regions *regions;
    Plan *plan;
    bool *wanted;
    GHashTable *tables, *traits;
    GPtrArray *found; /* the partitions of the current region, last first */
} Mapper;

int32_t mapper_lanes_of(const MrDeviceModel *model) {
    int32_t lanes = 1;
    while (model->kind == MR_DEVICE_CPU && lanes < WIDEST_VECTOR && lanes <= model->warp_width / 2)
        lanes *= 2;
    return lanes;
}

/* Narrow vectors still want the fused multiply-add that came with those of 8 floats. */
int32_t mapper_processor_width(const Plan *plan) {
    const int32_t lanes = mapper_lanes_of(&plan->profile->model);
    return lanes >= 8 ? lanes : MIN(8, mr_processor_width());
}

static Partition *new_partition(const Mapper *mapper, const Region *region, IrNode **nodes,
                                guint count) {
    Partition *partition = ARENA_COPY(
        mapper->arena, Partition, .region = region, .nodes = arena_list(mapper->arena),
        .alignment = 1, .passes = 1,
        .group = {.strips = 1, .computers = 1, .settings = -1, .residents = 1, .activity = 1});
    for (guint i = 0; i < count; i++)
        g_ptr_array_add(partition->nodes, nodes[i]);
    partition->knobs = mapper_knobs_of(mapper->arena, mapper->graph, mapper->plan, partition);
    return partition;
}

static bool is_worth_trying(const Partition *partition) {
    double traffic = 0;
    FOR_EACH (const IrNode, node, partition->nodes) {
        FOR_EACH (const IrChannel, input, node->inputs)
            traffic +=
                mapper_traffic_into(input) / (double)partition->scale + input->flow.steady.peek;
        FOR_EACH (const IrChannel, output, node->outputs)
            traffic += mapper_traffic_from(output) / (double)partition->scale;
    }
    return traffic <= LARGEST_TRAFFIC && partition->nodes->len <= MOST_NODES;
}

static bool is_in_place(const Mapper *mapper, const IrNode *node) {
    return fusion_is_in_place(mapper->plan, &mapper->regions->placements[node->id], node);
}

/* Maps the nodes as one partition, unless they do not fit and may be cut further. */
static Partition *try_fusing(const Mapper *mapper, const Region *region, IrNode **nodes,
                             guint count, const char *cut) {
    Arena *arena = mapper->arena;
    Partition *partition = new_partition(mapper, region, nodes, count);
    partition->shape = SHAPE_LANES;
    partition->lanes = mapper_lanes_of(&mapper->plan->model);
    partition->stages = arena_list(arena);
    partition->buffers = arena_list(arena);
    partition->ports = arena_list(arena);
    for (guint i = 0; i < count; i++)
        partition->scale = ir_greatest_common_divisor(partition->scale, nodes[i]->repetitions);
    const bool in_place =
        is_in_place(mapper, nodes[count - 1]) || fusion_is_light_window(mapper->plan, partition);
    const bool can_be_cut = mapper_can_cut(nodes, count) && !in_place;
    if (can_be_cut && !is_worth_trying(partition))
        return NULL;

    Fusion fusion = {arena,
                     mapper->graph,
                     mapper->regions,
                     mapper->plan,
                     mapper->wanted,
                     mapper->tables,
                     mapper->traits,
                     partition,
                     .members = arena_map(arena, NULL, NULL),
                     .stages = arena_map(arena, NULL, NULL),
                     .inputs_by_channel = arena_map(arena, NULL, NULL),
                     .inputs = arena_list(arena),
                     .constants = arena_map(arena, NULL, NULL),
                     .offsets = arena_map(arena, NULL, NULL)};
    for (guint i = 0; i < count; i++)
        g_hash_table_add(fusion.members, nodes[i]);
    if (in_place)
        fusion_read_in_place(&fusion, nodes[count - 1]);
    else
        fusion_find_demand(&fusion);
    const bool has_groups = mapper->plan->model.kind == MR_DEVICE_GPU && mapper_is_fused(partition);
    if (!(has_groups ? group_choose(&fusion, can_be_cut) : fusion_lay_out(&fusion)) && can_be_cut)
        return NULL;
    if (!in_place)
        fusion_address(&fusion);
    fusion_set_clocks(&fusion);
    if (has_groups)
        group_finish(&fusion);

    FOR_EACH (const Port, port, partition->ports)
        mapper->wanted[port->port.channel] = true;
    if (!mapper_is_fused(partition))
        partition->shape = SHAPE_HOST;
    partition->reason = fusion_explain(&fusion, cut);
    partition->nanoseconds = cost_of_partition(mapper->plan, partition);
    return partition;
}

/* A GPU's tile that fits may be so large, or hold such unlike filters, that most of a compute unit
 * is idle. Two kernels may then be faster, although data passes between them in global memory. */
static bool gains_by_cutting(const Mapper *mapper, const Partition *whole, guint split) {
    if (!mapper_has_groups(whole) || whole->stages->len < 2 || whole->stages->len > MOST_COMPARED)
        return false;
    IrNode **nodes = (IrNode **)whole->nodes->pdata;
    const double bound = whole->nanoseconds / least_gain_by_cutting;
    g_autoptr(Arena) scratch = arena_new();
    Mapper trial = *mapper;
    trial.wanted = arena_copy(scratch, mapper->wanted, mapper->graph->channels->len);
    const Partition *later =
        try_fusing(&trial, whole->region, nodes + split, whole->nodes->len - split, "");
    const Partition *earlier = later && later->nanoseconds < bound
                                   ? try_fusing(&trial, whole->region, nodes, split, "")
                                   : NULL;
    return earlier && earlier->nanoseconds + later->nanoseconds < bound;
}

/* The later part comes first, because it says what the earlier part must deliver. */
static void cut_to_fit(Mapper *mapper, const Region *region, IrNode **nodes, guint count,
                       const char *cut) {
    Partition *whole = try_fusing(mapper, region, nodes, count, cut);
    const guint split = mapper_can_cut(nodes, count) && (!whole || mapper_has_groups(whole))
                            ? mapper_choose_cut(nodes, count)
                            : 0;
    if (whole && (!split || !gains_by_cutting(mapper, whole, split))) {
        g_ptr_array_add(mapper->found, whole);
        return;
    }
    cut = whole ? "; its region is predicted to run faster in parts, and is cut where the least "
                  "data crosses"
                : "; its region does not fit whole, and is cut where the least data crosses";
    cut_to_fit(mapper, region, nodes + split, count - split, cut);
    cut_to_fit(mapper, region, nodes, split, cut);
}

/* Whether the node's consumers all read what it does, so that it needs no kernel. */
static bool is_read_through(const Mapper *mapper, const Region *region, const IrNode *node) {
    bool is_read = node->kind == MR_DUPLICATE;
    FOR_EACH (const IrChannel, output, node->outputs)
        is_read &= mapper->regions->placements[output->consumer->id].region == region;
    return is_read;
}

/* Gives each filter that reads in place a partition, and fits the nodes between them. */
static void cut_at_large(Mapper *mapper, const Region *region, IrNode **nodes, guint count,
                         const char *cut) {
    for (guint end = count, start = count; end > 0; end = start) {
        const bool in_place = is_in_place(mapper, nodes[--start]);
        while (start > 0 && (in_place ? is_read_through(mapper, region, nodes[start - 1])
                                      : !is_in_place(mapper, nodes[start - 1])))
            start--;
        cut_to_fit(mapper, region, nodes + start, end - start, cut);
    }
}

/* A splitter goes with the filter after it, and a joiner with the filter before it. */
static void cut_at_filters(Mapper *mapper, const Region *region, IrNode **nodes, guint count) {
    bool has_filter = false;
    guint end = count;
    for (guint start = count; start-- > 0;) {
        has_filter |= nodes[start]->filter != NULL;
        if (start > 0 &&
            (!has_filter || (!nodes[start - 1]->filter && nodes[start - 1]->kind != MR_JOIN)))
            continue;
        cut_at_large(mapper, region, nodes + start, end - start, "; -O0 fuses nothing");
        has_filter = false;
        end = start;
    }
}

static void add_partition(const Mapper *mapper, Partition *partition) {
    if (!partition->ports)
        partition->nanoseconds = cost_of_partition(mapper->plan, partition);
    partition->id = (int32_t)mapper->plan->partitions->len;
    g_ptr_array_add(mapper->plan->partitions, partition);
    FOR_EACH (const IrNode, node, partition->nodes)
        mapper->plan->partition_of[node->id] = partition;
}

/* A step is the columns of one work-item. On the host, the C compiler puts those in lanes. A CPU's
 * OpenCL kernels have the lanes in their types, and leave the columns to the host. */
static void share_columns(const Plan *plan, Partition *partition) {
    /* Cores that share a row pass its items between their caches, which only much work repays. */
    enum { FEWEST_OPERATIONS = 16384 };
    const int32_t columns = partition->recurrence->table.columns;
    const int64_t shares =
        (int64_t)fmax(1, fmin(partition->recurrence->filter->operations / FEWEST_OPERATIONS,
                              (double)plan->model.compute_units));
    partition->lanes = 1;
    if (plan->is_host)
        partition->step =
            (int32_t)mr_divide_up(columns, shares * MAPPER_CACHE_LINE) * MAPPER_CACHE_LINE;
    else if (plan->model.kind != MR_DEVICE_GPU)
        partition->shape = SHAPE_HOST;
}

/* Lanes transpose a block of firings at once, which should stay in the first cache. */
static void shape_segments(const Plan *plan, Partition *partition) {
    enum { LONGEST_BLOCK = 32, MOST_SLOTS = 256 };
    const MrRates rates = partition->recurrence->table.rates;
    const bool is_gpu = plan->model.kind == MR_DEVICE_GPU;
    partition->shape = is_gpu ? SHAPE_THREAD : SHAPE_LANES;
    partition->lanes = mapper_lanes_of(&plan->model);
    partition->group.computers =
        is_gpu ? (int32_t)mr_min(MR_SEGMENTS_IN_GPU_GROUP, plan->model.max_work_group_size) : 1;
    partition->group.strips = partition->group.computers;
    partition->group.limit = partition->group.resident_limit = "segments";
    partition->step = partition->lanes > 1 ? LONGEST_BLOCK : 1;
    if (partition->recurrence->table.columns) {
        share_columns(plan, partition);
        return;
    }
    while (partition->step > 1 && partition->step * MAX(rates.pop, rates.push) > MOST_SLOTS)
        partition->step /= 2;
}

static void choose_way(const Plan *plan, Partition *partition) {
    Partition in_segments = *partition;
    shape_segments(plan, &in_segments);
    if (cost_favours_segments(plan, &in_segments))
        *partition = in_segments;
}

/* Each recurrence is a partition, and so is each run of other nodes. */
static void map_sequential(const Mapper *mapper, const Region *region) {
    IrNode **nodes = (IrNode **)region->nodes->pdata;
    const Placement *placements = mapper->regions->placements;
    for (guint start = 0, end = 0; start < region->nodes->len; start = end) {
        const IrRecurrence *recurrence = placements[nodes[start]->id].recurrence;
        while (end < region->nodes->len && placements[nodes[end]->id].recurrence == recurrence)
            end++;
        Partition *partition = new_partition(mapper, region, nodes + start, end - start);
        partition->recurrence = recurrence;
        partition->reason = mapper_explain_sequential(mapper->arena, partition->nodes, placements);
        if (recurrence)
            choose_way(mapper->plan, partition);
        if (recurrence)
            partition->reason.text =
                mapper_explain_recurrence(mapper->arena, mapper->plan, partition);
        add_partition(mapper, partition);
    }
}

static int32_t part_of(const Partition *partition) {
    return ((const IrNode *)partition->nodes->pdata[0])->part;
}

/* The kernels of a part share their batches, and a minor one should not make those longer. */
static void find_shares(Arena *arena, const IrGraph *graph, const Plan *plan) {
    double *totals = ARENA_ARRAY(arena, double, graph->nodes->len);
    FOR_EACH (const Partition, partition, plan->partitions)
        totals[part_of(partition)] += mapper_is_fused(partition) ? partition->nanoseconds : 0;
    FOR_EACH (Partition, partition, plan->partitions) {
        const double total = totals[part_of(partition)];
        partition->share = total ? partition->nanoseconds / total : 1;
        partition->shortest_segment =
            mapper_is_fused(partition) ? fusion_shortest_segment(partition) : 0;
    }
}

static void leave_to_host(const Mapper *mapper, const Region *region) {
    const IrNode *first = region->nodes->pdata[0];
    Partition *partition =
        new_partition(mapper, region, (IrNode **)region->nodes->pdata, region->nodes->len);
    partition->reason = (Reason){
        "large_firing",
        arena_format(mapper->arena,
                     "%s holds more than %d values in one firing, which work-items cannot share.",
                     first->name, MAPPER_LARGEST_FIRING)};
    add_partition(mapper, partition);
}

static void map_parallel(Mapper *mapper, const Region *region) {
    g_ptr_array_set_size(mapper->found, 0);
    if (mapper->plan->options.optimisation == 0)
        cut_at_filters(mapper, region, (IrNode **)region->nodes->pdata, region->nodes->len);
    else
        cut_at_large(mapper, region, (IrNode **)region->nodes->pdata, region->nodes->len, "");
    for (guint i = mapper->found->len; i-- > 0;)
        add_partition(mapper, mapper->found->pdata[i]);
}

static bool has_doubles(const IrFilter *filter, GHashTable *reached) {
    const IrBlock work = filter->code->bodies[MR_WORK].block;
    return ir_summarise_with_calls(work, reached).types & 1U << IR_DOUBLE;
}

static bool kernels_use_doubles(const Plan *plan) {
    g_autoptr(GHashTable) reached = g_hash_table_new(NULL, NULL);
    FOR_EACH (const Partition, partition, plan->partitions) {
        if (mapper_has_segments(partition) && has_doubles(partition->recurrence->filter, reached))
            return true;
        if (!mapper_is_fused(partition))
            continue;
        FOR_EACH (const Stage, stage, partition->stages)
            if (g_hash_table_add(reached, (gpointer)stage->node->filter->code) &&
                has_doubles(stage->node->filter, reached))
                return true;
    }
    return false;
}

static void map_files(const Mapper *mapper, MrNodeKind kind) {
    Partition *partition = new_partition(mapper, NULL, NULL, 0);
    partition->reason = (Reason){
        "files", kind == MR_READER ? "Files are read on the host, while earlier batches compute."
                                   : "Files are written on the host, while later batches compute."};
    FOR_EACH (IrNode, node, mapper->graph->nodes)
        if (node->kind == kind)
            g_ptr_array_add(partition->nodes, node);
    if (partition->nodes->len)
        add_partition(mapper, partition);
}

/* A CPU's limits only guide the mapper, but a GPU's cannot be raised. */
static MrDeviceModel apply_knobs(MrDeviceModel model, const Knobs *knobs) {
    const int64_t room = (int64_t)knobs_get(knobs, KNOB_ROOM, 0) << 10;
    if (knobs_has(knobs, KNOB_ROOM))
        model.local_memory_bytes =
            model.kind == MR_DEVICE_GPU ? mr_min(room, model.local_memory_bytes) : room;
    if (model.kind == MR_DEVICE_CPU)
        model.warp_width = knobs_get(knobs, KNOB_LANES, (int32_t)model.warp_width);
    return model;
}

Plan *mapper_plan(Arena *arena, const IrGraph *graph, const Regions *regions,
                  const Profile *profile, MapperOptions options, const Plan *host) {
    Plan *plan =
        ARENA_COPY(arena, Plan, arena_copy(arena, profile, sizeof *profile),
                   apply_knobs(profile->model, &options.knobs), options, !host,
                   .partitions = arena_list(arena),
                   .partition_of = ARENA_ARRAY(arena, const Partition *, graph->nodes->len),
                   .pays = ARENA_ARRAY(arena, bool, regions->list->len),
                   .transformations = regions->transformations);
    Mapper mapper = {arena,
                     graph,
                     regions,
                     plan,
                     ARENA_ARRAY(arena, bool, graph->channels->len),
                     ir_table_set(arena),
                     arena_map(arena, NULL, NULL),
                     arena_list(arena)};
    map_files(&mapper, MR_READER);
    FOR_EACH (const Region, region, regions->list) {
        if (mapper_has_kernels(plan, regions, region))
            map_parallel(&mapper, region);
        else if (region->parallel)
            leave_to_host(&mapper, region);
        else
            map_sequential(&mapper, region);
    }
    map_files(&mapper, MR_WRITER);
    FOR_EACH (const IrNode, node, graph->nodes)
        plan->partition_of[node_index] = plan->partition_of[node->id];
    find_shares(arena, graph, plan);
    mapper_choose_code(plan);
    cost_choose_segment_lengths(plan);
    plan->uses_doubles = kernels_use_doubles(plan);
    cost_forecast(arena, graph, regions, plan, host);
    return plan;
}
