#include "mapper/regions/branches.h"

#include "ir/graph/balance.h"
#include "ir/transform/make_filter.h"

#include <string.h>

enum { MOST_REORDERED = 1 << 17 }; /* scalars */

/* Whether it is as it was written, and fires on whole blocks of its own input alone. */
static bool is_plain(const IrGraph *written, const Regions *regions, const IrNode *node, int32_t id,
                     const Region *region) {
    const IrFilter *filter = node->filter;
    if (node->id != id || filter != ir_graph_node(written, id)->filter ||
        regions->placements[id].region != region)
        return false;
    return !filter ||
           (!filter->may_fault && !filter->code->state_length && !ir_node_has_prework(node) &&
            filter->phases[MR_WORK].rates.pop && filter->phases[MR_WORK].rates.push &&
            filter->phases[MR_WORK].rates.peek == filter->phases[MR_WORK].rates.pop);
}

static bool have_equal_code(const IrFilter *a, const IrFilter *b) {
    if (!a || !b)
        return a == b;
    return a->code == b->code &&
           (!a->tables->len ||
            memcmp(a->tables->pdata, b->tables->pdata, a->tables->len * sizeof(gpointer)) == 0);
}

/* The nodes lie in the order written, so equal branches are joined alike at equal distances. */
static bool are_equal(const IrNode *a, const IrNode *b, const IrNode *join) {
    if (a->kind != b->kind || !have_equal_code(a->filter, b->filter) ||
        a->outputs->len != b->outputs->len)
        return false;
    FOR_EACH (const IrChannel, mine, a->outputs) {
        const IrChannel *other = b->outputs->pdata[mine_index];
        if (memcmp(&mine->flow.steady, &other->flow.steady, sizeof(MrRates)) != 0 ||
            (mine->consumer == join ? other->consumer != join
                                    : mine->consumer->id - a->id != other->consumer->id - b->id))
            return false;
    }
    return true;
}

static const IrChannel *channel_at(const GPtrArray *channels, guint place) {
    return channels->pdata[place];
}

/* The joiner, if every branch has the same length and the same weights. */
static IrNode *find_joiner(const IrGraph *graph, const IrNode *split) {
    const guint count = split->outputs->len;
    const IrChannel *first = channel_at(split->outputs, 0);
    const int64_t length = channel_at(split->outputs, 1)->consumer->id - first->consumer->id;
    const int64_t end = split->id + 1 + count * length;
    if (length < 1 || end >= graph->nodes->len)
        return NULL;
    IrNode *join = ir_graph_node(graph, end);
    if (join->kind != MR_JOIN || join->inputs->len != count)
        return NULL;
    FOR_EACH (const IrChannel, output, split->outputs) {
        const int64_t start = split->id + 1 + output_index * length;
        if (output->consumer->id != start || !output->flow.steady.push ||
            memcmp(&output->flow.steady, &first->flow.steady, sizeof(MrRates)) != 0 ||
            channel_at(join->inputs, output_index)->producer->id != start + length - 1)
            return NULL;
    }
    return join;
}

/* Reads `rows` runs of `columns` cells, each of `width` scalars, and writes them by columns. */
static IrFilter *make_transpose(Arena *arena, int32_t rows, int32_t columns, int32_t width) {
    const int32_t length = rows * columns * width;
    const MrRates rates = {.pop = length, .peek = length, .push = length};
    MrScalar *places = ARENA_ARRAY(arena, MrScalar, length);
    IrSource *sources = ARENA_ARRAY(arena, IrSource, length);
    for (int32_t i = 0; i < length; i++)
        sources[i].offset = places[i].i =
            (i / width % rows * columns + i / width / rows) * width + i % width;
    IrBody body = ir_new_body(arena, rates);
    const IrVariable *counter = ir_counter(arena, "i");
    const IrExpression *place = ir_load(
        arena, IR_INT, ir_table(arena, "places", IR_INT, places, length), ir_read(arena, counter));
    IrBlock copy = {0};
    ir_assign(arena, &copy, body.output, ir_read(arena, counter),
              ir_load(arena, IR_INT, body.input, place));
    ir_for(arena, &body.block, counter, ir_int(arena, 0), ir_int(arena, length), copy);
    IrFilter *filter = ir_make_filter(arena, "Reorder", rates, body);
    filter->sources = sources;
    return filter;
}

/* A junction that gives or takes a branch's block at once leaves the stream as it is. */
static IrFilter *reorder_for(Arena *arena, const IrNode *junction, int64_t blocks) {
    const bool splits = junction->kind == MR_SPLIT;
    const GPtrArray *branches = splits ? junction->outputs : junction->inputs;
    const MrRates rates = channel_at(branches, 0)->flow.steady;
    const int32_t weight = splits ? rates.push : rates.pop;
    const int32_t cycles = (int32_t)(junction->repetitions / blocks);
    const int32_t count = cycles > 1 ? (int32_t)branches->len : 1;
    return make_transpose(arena, splits ? cycles : count, splits ? count : cycles, weight);
}

/* The scalars that pass through a junction in a block of every branch. */
static int64_t scalars_through(const IrNode *junction, int64_t blocks) {
    const int64_t cycle = junction->kind == MR_SPLIT
                              ? channel_at(junction->inputs, 0)->flow.steady.pop
                              : channel_at(junction->outputs, 0)->flow.steady.push;
    return junction->repetitions / blocks * cycle;
}

static bool can_reorder(const IrNode *junction, int64_t blocks) {
    const guint branches = MAX(junction->inputs->len, junction->outputs->len);
    return scalars_through(junction, blocks) / (junction->repetitions == blocks ? branches : 1) <=
           MOST_REORDERED;
}

bool mapper_find_equal_branches(Arena *arena, const IrGraph *written, const IrGraph *graph,
                                const Regions *regions, const IrNode *split, int64_t fewest,
                                EqualBranches *found) {
    const Region *region = regions->placements[split->id].region;
    const IrNode *join = split->kind == MR_SPLIT && split->outputs->len > 1 && region->parallel
                             ? find_joiner(graph, split)
                             : NULL;
    if (!join)
        return false;
    const int32_t length = (join->id - split->id - 1) / (int32_t)split->outputs->len;
    int64_t blocks = split->repetitions;
    bool has_filter = false;
    for (int32_t id = split->id; id <= join->id; id++) {
        const IrNode *node = ir_graph_node(graph, id);
        if (!is_plain(written, regions, node, id, region) ||
            (id > split->id + length && id < join->id &&
             !are_equal(ir_graph_node(graph, id - length), node, join)))
            return false;
        has_filter |= node->filter != NULL;
        blocks = ir_greatest_common_divisor(blocks, node->repetitions);
    }
    /* Start-up must have taken whole blocks through every node. */
    const int64_t started = split->startup / (split->repetitions / blocks);
    for (int32_t id = split->id; id <= join->id; id++)
        if (ir_graph_node(graph, id)->startup !=
            ir_graph_node(graph, id)->repetitions / blocks * started)
            return false;
    if (!has_filter ||
        MAX(scalars_through(split, blocks), scalars_through(join, blocks)) < fewest ||
        !can_reorder(split, blocks) || !can_reorder(join, blocks))
        return false;
    *found = (EqualBranches){join->id, length, blocks, reorder_for(arena, split, blocks),
                             reorder_for(arena, join, blocks)};
    return true;
}
