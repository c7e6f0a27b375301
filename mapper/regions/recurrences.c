/* Chooses which of the sequential nodes run as recurrences, and which are folded together. */
#include "ir/analysis/nesting.h"
#include "ir/code/walk.h"
#include "ir/recurrence/recurrence.h"
#include "mapper/regions/regions.h"

#include <math.h>

enum {
    MOST_RECURRENCES = 256,
    MOST_SOURCES = 24,  /* different filters, each of which takes a moment to compile */
    MOST_GUESSING = 8,  /* instances of one, beyond which batches are too short for guesses */
    MOST_MEMBERS = 64,  /* nodes in a fold */
    LONGEST_CHAIN = 16, /* filters */
    MOST_FIELDS = 128,
    LARGEST_BODY = 4000, /* nodes of code */
    DEEPEST_NESTING = 50,
    MOST_HELD = 4200,         /* scalars that a segment keeps: its state, arrays and window */
    LIGHT_FILTER = 4,         /* operations for each scalar that it pops */
    LONGEST_RECORD = 16,      /* scalars of state, in a filter that prints */
    HEAVIEST_DYNAMIC = 32768, /* operations in a firing, of which a stretch runs without a pause */
    FIRST_WARM_UP = 2048,     /* firings, for a loop that must forget */
    FEWEST_COLUMNS = 8,
    FEWEST_ROUNDS = 6,
    MOST_ROUNDS = 16,
};

/* Of the whole firing's operations, for the slice to leave the lanes enough. */
static const double largest_slice = 0.7;

typedef struct {
    Arena *arena;
    const IrGraph *graph;
    Placement *placements;
    const bool *together;
    bool reorders;
    GHashTable *instances; /* by the work function as written: how many keep their state */
    GHashTable *chains;    /* likewise, but neighbours that could be folded count as one */
} Chooser;

static gpointer source_of(const IrNode *node) {
    return node->filter ? (gpointer)node->filter->phases[MR_WORK].function : NULL;
}

static int count_of(GHashTable *counts, const IrNode *node) {
    return GPOINTER_TO_INT(g_hash_table_lookup(counts, source_of(node)));
}

static void add_to_count(GHashTable *counts, const IrNode *node) {
    g_hash_table_insert(counts, source_of(node), GINT_TO_POINTER(count_of(counts, node) + 1));
}

static bool has_cause(const Chooser *chooser, const IrNode *node, const char *cause) {
    return g_strcmp0(chooser->placements[node->id].obstacle.cause, cause) == 0;
}

static bool prints_now_and_then(const IrNode *node) {
    const IrFilter *filter = node->filter;
    return filter && filter->prints && mapper_is_sink(node) && filter->phases[MR_WORK].rates.pop &&
           filter->code->state_length <= LONGEST_RECORD &&
           !ir_always_prints(filter->code->bodies[MR_WORK].block);
}

/* A kernel cannot be suspended, so a search, which must give each result at once, gets none. */
static bool is_eligible(const Chooser *chooser, const IrNode *node) {
    const IrFilter *filter = node->filter;
    if (!node->repetitions || chooser->together[node->id] || !filter)
        return node->repetitions && !chooser->together[node->id] && ir_node_is_junction(node);
    const bool searches = filter->is_unbounded && !chooser->placements[node->id].is_in_front &&
                          !filter->phases[MR_WORK].rates.pop;
    return (!filter->prints || prints_now_and_then(node)) && !filter->draws &&
           !filter->calls_natives && !filter->sends->len && !filter->needs_stack && !searches &&
           ir_summarise(filter->code->bodies[MR_WORK].block).nodes <= LARGEST_BODY;
}

/* Only a pipeline fires nodes a whole iteration at a time. */
static bool can_be_folded(const Chooser *chooser, const IrNode *node) {
    return is_eligible(chooser, node) && chooser->placements[node->id].is_in_front &&
           !(node->filter && (node->filter->is_streamed || node->filter->prints)) &&
           node->startup >= ir_node_has_prework(node);
}

/* Why a filter with a dynamic rate has no segments, or NULL. */
static const char *judge_rates(const IrFilter *filter) {
    const IrPhase *work = &filter->phases[MR_WORK];
    const MrRates most = work->most;
    if (MAX(MAX(most.pop, most.push), most.peek) >= MR_PIECE)
        return "its rates have no bound, or a very large one";
    if (!work->rates.pop && (!work->rates.push || filter->pops_vary))
        return "it may pop nothing";
    if (!most.push && !filter->prints)
        return "it has no output";
    return filter->operations > HEAVIEST_DYNAMIC ? "its firing is too long" : NULL;
}

static bool has_float_input(const IrGraph *graph, const IrRecurrence *recurrence) {
    if (recurrence->table.input < 0)
        return false;
    const IrChannel *input = graph->channels->pdata[recurrence->table.input];
    return ir_is_floating(ir_item_number_type(input->item)) &&
           input->item.element.kind != IR_ELEMENT_VECTOR;
}

static IrRecurrence *fold(const Chooser *chooser, int32_t first, int32_t last) {
    IrRecurrence *recurrence = ir_fold(chooser->arena, chooser->graph, first, last);
    if (!recurrence)
        return NULL;
    MrRecurrence *table = &recurrence->table;
    for (int32_t id = first; id <= last; id++) {
        const IrNode *node = ir_graph_node(chooser->graph, id);
        recurrence->stateful += !node->in_loop && has_cause(chooser, node, "state");
    }
    if (first == last && can_be_folded(chooser, recurrence->first))
        ir_fold_laps(chooser->arena, recurrence);
    const IrFilter *filter = recurrence->filter;
    const IrBlock block = filter->code->bodies[MR_WORK].block;
    if (ir_summarise(block).nodes > LARGEST_BODY || ir_nesting(block) > DEEPEST_NESTING ||
        filter->code->fields->len > MOST_FIELDS)
        return NULL;
    table->is_serial = recurrence->delay || table->state_length + filter->local_scalars +
                                                    table->rates.peek + table->rates.push >
                                                MOST_HELD;
    recurrence->has_float_input = has_float_input(chooser->graph, recurrence);
    ir_find_ways(chooser->arena, recurrence, chooser->reorders);
    const double *operations = recurrence->operations;
    for (int32_t i = 0; i < table->field_count; i++)
        recurrence->is_mostly_slice |=
            table->fields[i].way == MR_WAY_SLICE &&
            operations[MR_KEEP_SLICE] > largest_slice * operations[MR_KEEP_ALL];
    /* A GPU would have to send the input back for it. */
    table->is_serial |= recurrence->is_mostly_slice && table->slice_reads_input;
    table->has_retreat = !table->is_serial && !table->is_dynamic &&
                         operations[MR_KEEP_STATE] <= largest_slice * operations[MR_KEEP_ALL];
    table->most_rounds = (int32_t)CLAMP(operations[MR_KEEP_ALL], FEWEST_ROUNDS, MOST_ROUNDS);
    table->warm_up = recurrence->has_cycle_to_guess ? FIRST_WARM_UP : 2 * table->state_length;
    int changing = 0;
    for (int32_t i = 0; i < table->field_count; i++)
        changing += table->fields[i].way != MR_WAY_SETTING;
    table->columns =
        changing == recurrence->rings && !filter->may_fault && recurrence->delay >= FEWEST_COLUMNS
            ? recurrence->delay
            : 0;
    table->is_serial &= !table->columns;
    return recurrence;
}

static bool only_scans(const IrRecurrence *recurrence) {
    for (int32_t i = 0; recurrence && i < recurrence->table.field_count; i++)
        if (recurrence->table.fields[i].way == MR_WAY_SLICE)
            return false;
    return recurrence && !recurrence->table.is_serial && !recurrence->table.is_dynamic &&
           recurrence->has_scan && !recurrence->has_cycle_to_guess;
}

/* Whether the node costs a scan little more than a kernel of its own would. */
static bool suits_a_scan(const Chooser *chooser, const IrNode *node) {
    const IrFilter *filter = node->filter;
    return !node->in_loop && can_be_folded(chooser, node) &&
           (!filter || has_cause(chooser, node, "state") ||
            (!filter->may_fault &&
             filter->operations <= LIGHT_FILTER * filter->phases[MR_WORK].rates.pop));
}

/* A scan passes over its input twice, so a chain of them gains by going as one, and so does one
 * whose output is mostly dropped. Other ways are kept apart, since each could fail by itself. */
static IrRecurrence *extend(const Chooser *chooser, IrRecurrence *chain) {
    for (int length = 1; length < LONGEST_CHAIN && only_scans(chain); length++) {
        const IrChannel *link = chooser->graph->channels->pdata[chain->table.output];
        const IrNode *next = link->consumer;
        if (next->id != chain->last->id + 1 || !next->filter ||
            !can_be_folded(chooser, chain->first) || !suits_a_scan(chooser, next))
            break;
        IrRecurrence *longer = fold(chooser, chain->first->id, next->id);
        if (!only_scans(longer))
            break;
        chain = longer;
    }
    return chain;
}

/* Scans side by side gain too, since their splitter and joiner then move nothing. */
static IrRecurrence *fold_bank(const Chooser *chooser, int32_t first) {
    int32_t last = first;
    bool has_state = false;
    for (int32_t id = first; id <= last; id++) {
        const IrNode *node = ir_graph_node(chooser->graph, id);
        if (last - first >= MOST_MEMBERS || !suits_a_scan(chooser, node))
            return NULL;
        has_state |= has_cause(chooser, node, "state");
        FOR_EACH (const IrChannel, output, node->outputs)
            last = id == first || id < last ? MAX(last, output->consumer->id) : last;
    }
    IrRecurrence *bank = has_state ? fold(chooser, first, last) : NULL;
    return only_scans(bank) ? bank : NULL;
}

/* The last node of the feedback loop that starts with this one, and of those inside it. */
static int32_t end_of_loop(const IrGraph *graph, int32_t first) {
    int32_t last = first;
    for (int32_t id = first; id <= last; id++)
        FOR_EACH (const IrChannel, input, ir_graph_node(graph, id)->inputs)
            last = MAX(last, input->producer->id);
    return last;
}

static IrRecurrence *fold_loop(const Chooser *chooser, int32_t first, int32_t last) {
    for (int32_t id = first; id <= last; id++)
        if (!can_be_folded(chooser, ir_graph_node(chooser->graph, id)))
            return NULL;
    return last - first < MOST_MEMBERS ? fold(chooser, first, last) : NULL;
}

/* The same for any filter, once it has been folded. Many instances of one make a gang instead. */
static const char *judge_fold(const IrRecurrence *recurrence, int instances) {
    if (!recurrence)
        return "its code or its window is too large";
    if (recurrence->is_mostly_slice && (recurrence->table.is_serial || instances > 1))
        return "a slice would be most of its work";
    if (recurrence->table.is_serial)
        return "it holds too many values";
    return recurrence->has_cycle_to_guess && !recurrence->table.is_dynamic &&
                   instances > MOST_GUESSING
               ? "it has too many instances to guess for"
               : NULL;
}

/* One filter that is not cut into segments has its plain code already. */
static IrRecurrence *fold_filter(const Chooser *chooser, const IrNode *node) {
    const IrFilter *filter = node->filter;
    const bool is_dynamic = ir_filter_is_dynamic(filter);
    const int instances = count_of(chooser->instances, node);
    if (!filter || !is_eligible(chooser, node) ||
        count_of(chooser->chains, node) > MOST_RECURRENCES ||
        !(is_dynamic ||
          ((has_cause(chooser, node, "state") || filter->prints) && !filter->is_streamed)))
        return NULL;
    const char *objection = is_dynamic ? judge_rates(filter) : NULL;
    IrRecurrence *recurrence = objection ? NULL : fold(chooser, node->id, node->id);
    objection = objection ? objection : judge_fold(recurrence, instances);
    if (!objection)
        return recurrence;
    Reason *obstacle = &chooser->placements[node->id].obstacle;
    obstacle->text =
        arena_format(chooser->arena, "%s (no segments: %s)", obstacle->text, objection);
    return NULL;
}

static void adopt(const Chooser *chooser, IrRecurrence *recurrence, GPtrArray *recurrences) {
    for (int32_t id = recurrence->first->id; id <= recurrence->last->id; id++) {
        Placement *placement = &chooser->placements[id];
        placement->recurrence = recurrence;
        if (!placement->obstacle.cause)
            placement->obstacle = (Reason){"state", "is folded with its neighbours"};
    }
    g_ptr_array_add(recurrences, recurrence);
}

static void count_instances(const Chooser *chooser) {
    int length = 0; /* of the run of one filter's instances in a pipeline, before this node */
    FOR_EACH (const IrNode, node, chooser->graph->nodes) {
        const IrChannel *input = node->inputs->len ? node->inputs->pdata[0] : NULL;
        length = input && source_of(input->producer) == source_of(node) ? length + 1 : 0;
        if (!has_cause(chooser, node, "state"))
            continue;
        add_to_count(chooser->instances, node);
        if (length % LONGEST_CHAIN == 0)
            add_to_count(chooser->chains, node);
    }
}

GPtrArray *mapper_find_recurrences(Arena *arena, const IrGraph *graph, Placement *placements,
                                   const bool *together, bool reorders) {
    const Chooser chooser = {arena,
                             graph,
                             placements,
                             together,
                             reorders,
                             arena_map(arena, NULL, NULL),
                             arena_map(arena, NULL, NULL)};
    count_instances(&chooser);
    GPtrArray *recurrences = arena_list(arena);
    GHashTable *sources = arena_map(arena, NULL, NULL);
    for (int32_t id = 0; id < (int32_t)graph->nodes->len && recurrences->len < MOST_RECURRENCES;
         id++) {
        const IrNode *node = ir_graph_node(graph, id);
        const int32_t last = end_of_loop(graph, id);
        const bool splits = node->outputs->len > 1;
        gpointer source = source_of(ir_graph_node(graph, last > id || splits ? id + 1 : id));
        const bool is_affordable =
            g_hash_table_size(sources) < MOST_SOURCES || g_hash_table_contains(sources, source);
        IrRecurrence *recurrence = !is_affordable ? NULL
                                   : last > id    ? fold_loop(&chooser, id, last)
                                   : splits       ? fold_bank(&chooser, id)
                                                  : fold_filter(&chooser, node);
        recurrence = extend(&chooser, recurrence);
        id = recurrence ? recurrence->last->id : last;
        if (!recurrence)
            continue;
        g_hash_table_add(sources, source);
        adopt(&chooser, recurrence, recurrences);
    }
    return recurrences;
}
