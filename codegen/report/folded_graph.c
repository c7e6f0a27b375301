#include "codegen/report/folded_graph.h"

#include <inttypes.h>
#include <string.h>

enum {
    LONGEST_PERIOD = 8,
    MOST_WEIGHTS = 8,
    FEWEST_FOLDED_IN_PIPELINE = 3,
    FEWEST_REFERRED = 4 /* filters */,
    LARGE_GRAPH = 100 /* nodes */
};

typedef struct {
    Arena *arena;
    const Plan *plan;
    GHashTable *forms;   /* a form as text to its number */
    GHashTable *numbers; /* stream to the number of its form */
    GHashTable *shown;   /* the number of a form to its first outline; NULL in a small graph */
    int marks;
} Folder;

/* Streams have the same form if their names, libraries, nesting, state and shapes agree. */
static guint form_of(Folder *folder, const IrStream *stream) {
    gpointer number = g_hash_table_lookup(folder->numbers, stream);
    if (number)
        return GPOINTER_TO_UINT(number);
    g_autoptr(GString) form = g_string_new(stream->name);
    const IrNode *node = stream->node ? stream->node : stream->split;
    if (node)
        g_string_append_printf(form, " %d %d %d:", node->kind,
                               node->filter ? (int)node->filter->state : 0,
                               folder->plan->partition_of[node->id]->shape);
    if (node && node->is_imported)
        g_string_append(form, node->location.file);
    FOR_EACH (const IrStream, child, stream->children)
        g_string_append_printf(form, " %u", form_of(folder, child));
    number = g_hash_table_lookup(folder->forms, form->str);
    if (!number)
        g_hash_table_insert(folder->forms, arena_format(folder->arena, "%s", form->str),
                            number = GUINT_TO_POINTER(g_hash_table_size(folder->forms) + 1));
    g_hash_table_insert(folder->numbers, (gpointer)stream, number);
    return GPOINTER_TO_UINT(number);
}

/* How many children from `start` on repeat with the period, in whole periods. */
static guint repeating(Folder *folder, const GPtrArray *children, guint start, guint period) {
    guint end = start + period;
    while (end < children->len &&
           form_of(folder, children->pdata[end]) == form_of(folder, children->pdata[end - period]))
        end++;
    return (MIN(end, children->len) - start) / period * period;
}

static int count_filters(const IrStream *stream) {
    int count = stream->kind == IR_LEAF;
    FOR_EACH (const IrStream, child, stream->children)
        count += count_filters(child);
    return count;
}

/* Recursive streams repeat a form in many places. A large graph shows it in the first only. */
static bool refer_back(Folder *folder, Outline *outline) {
    const IrStream *stream = outline->streams->pdata[0];
    if (!folder->shown || count_filters(stream) < FEWEST_REFERRED)
        return false;
    gpointer form = GUINT_TO_POINTER(form_of(folder, stream));
    Outline *earlier = g_hash_table_lookup(folder->shown, form);
    if (!earlier) {
        g_hash_table_insert(folder->shown, form, outline);
        return false;
    }
    earlier->mark = earlier->mark ? earlier->mark : ++folder->marks;
    outline->same_as = earlier->mark;
    return true;
}

static Outline *fold(Folder *folder, GPtrArray *streams, int times);

/* Folds every `period`-th child from `start` to before `end`, of all the streams. */
static Outline *fold_children(Folder *folder, const GPtrArray *streams, guint start, guint end,
                              guint period, int times) {
    GPtrArray *members = arena_list(folder->arena);
    FOR_EACH (const IrStream, stream, streams)
        for (guint i = start; i < end; i += period)
            g_ptr_array_add(members, stream->children->pdata[i]);
    return fold(folder, members, times);
}

static Outline *fold(Folder *folder, GPtrArray *streams, int times) {
    Arena *arena = folder->arena;
    const IrStream *first = streams->pdata[0];
    Outline *outline = ARENA_COPY(arena, Outline, streams, first->kind, first->name, times,
                                  .children = arena_list(arena));
    if (refer_back(folder, outline))
        return outline;
    const guint fewest = first->kind == IR_PIPELINE ? FEWEST_FOLDED_IN_PIPELINE : 2;
    for (guint start = 0; start < first->children->len;) {
        guint period = 1;
        guint length = 1;
        for (guint candidate = 1; candidate <= LONGEST_PERIOD && first->kind != IR_FEEDBACK_LOOP;
             candidate++) {
            const guint covered = repeating(folder, first->children, start, candidate);
            if (covered < fewest * candidate || covered <= length)
                continue;
            period = candidate;
            length = covered;
        }
        Outline *group =
            period == 1 ? outline
                        : ARENA_COPY(arena, Outline, arena_list(arena), first->kind, "repeated",
                                     (int)(length / period), .children = arena_list(arena));
        for (guint i = 0; i < period; i++)
            g_ptr_array_add(group->children,
                            fold_children(folder, streams, start + i, start + length, period,
                                          period == 1 ? (int)length : 1));
        if (group != outline)
            g_ptr_array_add(outline->children, group);
        start += length;
    }
    return outline;
}

const Outline *outline_graph(Arena *arena, const IrGraph *graph, const Plan *plan) {
    Folder folder = {
        arena, plan, arena_map(arena, g_str_hash, g_str_equal), arena_map(arena, NULL, NULL),
        .shown = graph->nodes->len > LARGE_GRAPH ? arena_map(arena, NULL, NULL) : NULL};
    GPtrArray *top = arena_list(arena);
    g_ptr_array_add(top, (gpointer)graph->top);
    return fold(&folder, top, 1);
}

const char *outline_heading(Arena *arena, const Outline *outline, bool kind) {
    static const char *const kinds[] = {"", " (pipeline)", " (splitjoin)", " (feedbackloop)"};
    const bool is_named = outline->streams->len && !strchr(outline->name, '@');
    return arena_format(arena, "%s%s%s%s",
                        outline->times > 1 ? arena_format(arena, "%d x ", outline->times) : "",
                        outline->name, kind && is_named ? kinds[outline->kind] : "",
                        outline->mark ? arena_format(arena, " #%d", outline->mark) : "");
}

const char *outline_reference(Arena *arena, const Outline *outline) {
    return arena_format(arena, "%d filters, formed like #%d",
                        count_filters(outline->streams->pdata[0]), outline->same_as);
}

const IrNode *outline_end(const IrStream *stream, bool is_exit) {
    if (stream->kind == IR_PIPELINE)
        return outline_end(stream->children->pdata[is_exit ? stream->children->len - 1 : 0],
                           is_exit);
    if (stream->kind == IR_LEAF)
        return stream->node;
    return is_exit == (stream->kind == IR_SPLITJOIN) ? stream->join : stream->split;
}

MrRates outline_item_rates(const IrNode *node, int phase) {
    MrRates rates = {0};
    FOR_EACH (const IrChannel, input, node->inputs) {
        const MrRates scalars = phase == MR_WORK ? input->flow.steady : input->flow.first;
        rates.pop += scalars.pop / input->item.width;
        rates.peek += scalars.peek / input->item.width;
    }
    FOR_EACH (const IrChannel, output, node->outputs)
        rates.push +=
            (phase == MR_WORK ? output->flow.steady : output->flow.first).push / output->item.width;
    return rates;
}

typedef struct {
    int64_t low, high;
} Range;

enum { POP, PEEK, PUSH, FIRINGS, PARTITION, LINE, FIGURES };

static const char *format_range(Arena *arena, Range range) {
    return range.low == range.high
               ? arena_format(arena, "%" PRId64, range.low)
               : arena_format(arena, "%" PRId64 "..%" PRId64, range.low, range.high);
}

static const char *weights_of(Arena *arena, const IrNode *node) {
    if (node->kind == MR_DUPLICATE)
        return "duplicate";
    const GPtrArray *branches = node->kind == MR_JOIN ? node->inputs : node->outputs;
    g_autoptr(GString) list = g_string_new(NULL);
    Range range = {branches->len ? INT64_MAX : 0, 0};
    FOR_EACH (const IrChannel, branch, branches) {
        const int32_t weight =
            (node->kind == MR_JOIN ? branch->flow.steady.pop : branch->flow.steady.push) /
            branch->item.width;
        range = (Range){MIN(range.low, weight), MAX(range.high, weight)};
        g_string_append_printf(list, "%s%d", branch_index ? ", " : "", weight);
    }
    const bool is_brief = branches->len > MOST_WEIGHTS || range.low == range.high;
    return arena_format(arena, "roundrobin(%s)", is_brief ? format_range(arena, range) : list->str);
}

static const IrNode *part_of(const IrStream *stream, OutlinePart part) {
    return part == OUTLINE_NODE    ? stream->node
           : part == OUTLINE_SPLIT ? stream->split
                                   : stream->join;
}

/* `least` is in items, and `most` in scalars. */
static const char *format_rate(Arena *arena, Range least, bool varies, int32_t most,
                               const GPtrArray *channels) {
    if (!varies)
        return format_range(arena, least);
    if (most != MR_ANY_RATE)
        return arena_format(arena, "[%" PRId64 ",%d]", least.low,
                            most / ((const IrChannel *)channels->pdata[0])->item.width);
    return least.low ? arena_format(arena, "[%" PRId64 ",*]", least.low) : "*";
}

static const char *rates_of(Arena *arena, const IrNode *node, const Range *ranges) {
    const IrPhase *work = node->filter ? &node->filter->phases[MR_WORK] : &(IrPhase){0};
    const MrRates least = work->rates;
    const MrRates most = work->most;
    g_autoptr(GString) text = g_string_new(NULL);
    if (ranges[POP].high || most.pop)
        g_string_append_printf(
            text, " pop %s",
            format_rate(arena, ranges[POP], least.pop < most.pop, most.pop, node->inputs));
    if (memcmp(&ranges[PEEK], &ranges[POP], sizeof *ranges) != 0 || most.peek > most.pop)
        g_string_append_printf(
            text, " peek %s",
            format_rate(arena, ranges[PEEK], least.peek < most.peek, most.peek, node->inputs));
    if (ranges[PUSH].high || most.push)
        g_string_append_printf(
            text, " push %s",
            format_rate(arena, ranges[PUSH], least.push < most.push, most.push, node->outputs));
    if (ir_node_has_prework(node))
        g_string_append(text, ", prework");
    return arena_format(arena, "%s", text->len ? text->str + 1 : "");
}

static const char *format_lines(Arena *arena, const IrNode *node, Range own) {
    if (!node->is_imported)
        return format_range(arena, own);
    const char *library = mapper_line_in(arena, node, node->location.line);
    return node->origin ? arena_format(arena, "%s (%s)", format_range(arena, own), library)
                        : library;
}

OutlineFacts outline_facts(Arena *arena, const Outline *outline, OutlinePart part,
                           const Plan *plan) {
    const IrNode *first = part_of(outline->streams->pdata[0], part);
    const char *weights = part == OUTLINE_NODE ? NULL : weights_of(arena, first);
    Range ranges[FIGURES] = {0};
    FOR_EACH (const IrStream, stream, outline->streams) {
        const IrNode *node = part_of(stream, part);
        const MrRates rates = outline_item_rates(node, MR_WORK);
        const int64_t figures[FIGURES] = {rates.pop,
                                          rates.peek,
                                          rates.push,
                                          node->repetitions,
                                          plan->partition_of[node->id]->id,
                                          mapper_own_location(node).line};
        for (int i = 0; i < FIGURES; i++)
            ranges[i] = stream_index ? (Range){MIN(ranges[i].low, figures[i]),
                                               MAX(ranges[i].high, figures[i])}
                                     : (Range){figures[i], figures[i]};
        if (weights && strcmp(weights, weights_of(arena, node)) != 0)
            weights = "roundrobin(various)";
    }
    const IrFilter *filter = first->filter;
    const char *state =
        filter && filter->state == IR_STATE_RECURRENCE
            ? arena_format(arena, "recurrence (%s, %s)", filter->state_field,
                           mapper_line_in(arena, first, filter->state_line))
        : filter && filter->state != IR_STATE_NONE
            ? arena_format(arena, "%s (%s)", ir_state_name(filter->state), filter->state_field)
        : filter && filter->code->state_length ? "settings"
                                               : NULL;
    return (OutlineFacts){first,
                          weights ? arena_format(arena, "%s %s", first->name, weights)
                                  : outline_heading(arena, outline, false),
                          weights ? "" : rates_of(arena, first, ranges),
                          format_range(arena, ranges[FIRINGS]),
                          format_range(arena, ranges[PARTITION]),
                          format_lines(arena, first, ranges[LINE]),
                          state};
}
