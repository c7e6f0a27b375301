/* A folded firing is one iteration of its nodes. Each channel between them becomes a local array,
 * and the items that wait there from one iteration to the next become a field. */
#include "ir/code/walk.h"
#include "ir/graph/balance.h"
#include "ir/recurrence/recurrence.h"
#include "ir/transform/make_filter.h"

#include <string.h>

enum {
    MOST_TRAFFIC = 1024, /* scalars on a channel in one iteration */
    MOST_TURNS = 256,    /* of the nodes, in one iteration */
};

typedef struct {
    const IrVariable *array;
    const IrVariable *waiting; /* the field, or NULL */
    int32_t kept, traffic;     /* scalars that the array starts with, and gains */
    int32_t read, written;     /* so far */
    const IrExpression *start; /* of an iteration in the array */
} Tape;

typedef struct {
    Arena *arena;
    const IrGraph *graph;
    IrRecurrence *recurrence;
    int32_t *firings;
    GHashTable *tapes;  /* by channel */
    GPtrArray *inner;   /* Tape */
    GPtrArray *fields;  /* of the folded filter */
    GPtrArray *renamed; /* by node: a table from its own fields to those */
    GArray *initial;
    const IrVariable *turn; /* the iteration within a firing, if there is a ring */
} Folder;

static bool is_member(const Folder *folder, const IrNode *node) {
    return node->id >= folder->recurrence->first->id && node->id <= folder->recurrence->last->id;
}

static const IrNode *member(const Folder *folder, int32_t place) {
    return ir_graph_node(folder->graph, folder->recurrence->first->id + place);
}

static int32_t count_members(const Folder *folder) {
    return folder->recurrence->last->id - folder->recurrence->first->id + 1;
}

static int64_t firings_of(const Folder *folder, const IrNode *node) {
    return folder->firings[node->id - folder->recurrence->first->id];
}

static IrType type_of(const IrChannel *channel) {
    return ir_item_number_type(channel->item);
}

/* `values` are its first, or NULL for zeros. */
static IrVariable *add_field(const Folder *folder, IrVariable *field, const MrScalar *values) {
    field->storage = IR_FIELD;
    field->slot = (int32_t)folder->initial->len;
    if (values)
        g_array_append_vals(folder->initial, values, field->length);
    g_array_set_size(folder->initial, field->slot + field->length);
    g_ptr_array_add(folder->fields, field);
    return field;
}

static bool adopt_members(const Folder *folder) {
    int64_t scale = 0;
    for (int32_t i = 0; i < count_members(folder); i++)
        scale = ir_greatest_common_divisor(scale, member(folder, i)->repetitions);
    for (int32_t i = 0; i < count_members(folder); i++) {
        const IrFilter *filter = member(folder, i)->filter;
        const int64_t firings = member(folder, i)->repetitions / scale;
        if (firings > MOST_TRAFFIC || (filter && filter->code->state_length > IR_LONGEST_RING))
            return false;
        folder->firings[i] = (int32_t)firings;
        GHashTable *renamed = arena_map(folder->arena, NULL, NULL);
        g_ptr_array_add(folder->renamed, renamed);
        if (!filter)
            continue;
        FOR_EACH (IrVariable, field, filter->code->fields)
            g_hash_table_insert(renamed, field,
                                add_field(folder, ir_variable_copy(folder->arena, field),
                                          filter->initial + field->slot));
    }
    return true;
}

static Tape *add_tape(const Folder *folder, const IrChannel *channel, Tape tape) {
    Tape *copy = arena_copy(folder->arena, &tape, sizeof tape);
    g_hash_table_insert(folder->tapes, (gpointer)channel, copy);
    return copy;
}

/* A long delay holds the items of many iterations, each of which replaces its own. */
static bool add_inner_tape(Folder *folder, const IrChannel *channel) {
    Arena *arena = folder->arena;
    const MrFlow *flow = &channel->flow;
    const int64_t traffic = firings_of(folder, channel->producer) * flow->steady.push;
    const int64_t waiting = mr_flow_produced(flow, channel->producer->startup) -
                            mr_flow_consumed(flow, channel->consumer->startup);
    const bool is_ring = waiting > IR_LONGEST_SHIFTED;
    if (!traffic || traffic > MOST_TRAFFIC ||
        (is_ring && (folder->turn || waiting % traffic || waiting > IR_LONGEST_RING ||
                     flow->producer < flow->consumer)))
        return false;
    if (is_ring) {
        folder->turn = ir_counter(arena, "turn");
        folder->recurrence->delay = (int32_t)(waiting / traffic);
        folder->recurrence->rings = 1;
    }
    const int32_t kept = (int32_t)(is_ring ? traffic : waiting);
    IrVariable *field =
        ir_array(arena, "items in transit", type_of(channel), IR_FIELD, (int32_t)waiting);
    g_ptr_array_add(
        folder->inner,
        add_tape(folder, channel,
                 (Tape){ir_array(arena, "channel", IR_WORD, IR_LOCAL, kept + (int32_t)traffic),
                        waiting ? add_field(folder, field, NULL) : NULL, kept, (int32_t)traffic,
                        .written = kept, ir_int(arena, 0)}));
    return true;
}

/* Fails unless at most one channel leads in, and one out. */
static bool find_channels(Folder *folder, MrRates *rates) {
    MrRecurrence *table = &folder->recurrence->table;
    for (int32_t i = 0; i < count_members(folder); i++) {
        const int64_t firings = folder->firings[i];
        FOR_EACH (const IrChannel, input, member(folder, i)->inputs) {
            const MrRates own = input->flow.steady;
            if (is_member(folder, input->producer) || !own.peek)
                continue;
            if (table->input >= 0 || !own.pop || firings * own.peek > 16 * (int64_t)MOST_TRAFFIC)
                return false;
            table->input = input->id;
            rates->pop = (int32_t)(firings * own.pop);
            rates->peek = rates->pop + own.peek - own.pop;
        }
        FOR_EACH (const IrChannel, output, member(folder, i)->outputs) {
            const int64_t pushed = firings * output->flow.steady.push;
            if (is_member(folder, output->consumer)) {
                if (!add_inner_tape(folder, output))
                    return false;
            } else if (pushed) {
                if (table->output >= 0 || pushed > MOST_TRAFFIC)
                    return false;
                table->output = output->id;
                rates->push = (int32_t)pushed;
            }
        }
    }
    return table->output >= 0;
}

static void copy_scalars(Arena *arena, IrBlock *block, IrType type, IrArgument to, IrArgument from,
                         int32_t count) {
    const IrVariable *counter = ir_counter(arena, "scalar");
    count /= ir_words(type);
    const IrExpression *place =
        count == 1 ? ir_int(arena, 0) : ir_index_of(arena, type, ir_read(arena, counter));
    IrBlock copy = {0};
    ir_assign(arena, count == 1 ? block : &copy, to.variable, ir_offset(arena, to.value, place),
              ir_load(arena, type, from.variable, ir_offset(arena, from.value, place)));
    ir_for(arena, block, counter, ir_int(arena, 0), ir_int(arena, count), copy);
}

/* Where the firing numbered `trip` in this turn of the node reads the channel, or writes it. */
static IrArgument place_on(const Folder *folder, const IrChannel *channel, bool writes,
                           const IrExpression *trip) {
    Arena *arena = folder->arena;
    const Tape *tape = channel ? g_hash_table_lookup(folder->tapes, channel) : NULL;
    if (!tape)
        return (IrArgument){NULL, ir_int(arena, 0)};
    const MrRates rates = channel->flow.steady;
    const IrExpression *start =
        ir_offset(arena, tape->start, ir_int(arena, writes ? tape->written : tape->read));
    return (IrArgument){
        tape->array,
        ir_offset(arena, start, ir_scale(arena, trip, writes ? rates.push : rates.pop))};
}

static void fire_junction(const Folder *folder, const IrNode *node, const IrExpression *trip,
                          IrBlock *block) {
    Arena *arena = folder->arena;
    const bool joins = node->kind == MR_JOIN;
    const GPtrArray *trunks = joins ? node->outputs : node->inputs;
    if (!trunks->len)
        return;
    IrArgument trunk = place_on(folder, trunks->pdata[0], joins, trip);
    FOR_EACH (const IrChannel, branch, joins ? node->inputs : node->outputs) {
        const int32_t weight = joins ? branch->flow.steady.pop : branch->flow.steady.push;
        const IrArgument own = place_on(folder, branch, !joins, trip);
        if (weight)
            copy_scalars(arena, block, type_of(branch), joins ? trunk : own, joins ? own : trunk,
                         weight);
        if (node->kind != MR_DUPLICATE)
            trunk.value = ir_offset(arena, trunk.value, ir_int(arena, weight));
    }
}

static void fire_filter(const Folder *folder, int32_t place, const IrExpression *trip,
                        IrBlock *block) {
    const IrNode *node = member(folder, place);
    const IrArgument input =
        place_on(folder, node->inputs->len ? node->inputs->pdata[0] : NULL, false, trip);
    const IrArgument output =
        place_on(folder, node->outputs->len ? node->outputs->pdata[0] : NULL, true, trip);
    ir_embed_body(folder->arena, node->filter->code->bodies[MR_WORK],
                  &(IrBody){.input = input.variable, .output = output.variable}, input.value,
                  output.value, NULL, folder->renamed->pdata[place], block);
}

/* Fires the node as often as its inputs allow, up to `most` times, and returns how often. */
static int32_t take_turn(const Folder *folder, int32_t place, int32_t most, IrBlock *block) {
    Arena *arena = folder->arena;
    const IrNode *node = member(folder, place);
    FOR_EACH (const IrChannel, input, node->inputs) {
        const Tape *tape = g_hash_table_lookup(folder->tapes, input);
        const MrRates rates = input->flow.steady;
        if (is_member(folder, input->producer))
            most = (int32_t)mr_min(
                most, mr_divide_down(tape->written - tape->read - rates.peek, rates.pop) + 1);
    }
    if (most <= 0)
        return 0;
    const IrVariable *counter = ir_counter(arena, "firing");
    const IrExpression *trip = most == 1 ? ir_int(arena, 0) : ir_read(arena, counter);
    IrBlock firing = {0};
    if (node->filter)
        fire_filter(folder, place, trip, most == 1 ? block : &firing);
    else
        fire_junction(folder, node, trip, most == 1 ? block : &firing);
    ir_for(arena, block, counter, ir_int(arena, 0), ir_int(arena, most), firing);
    Tape *tape = NULL;
    FOR_EACH (const IrChannel, input, node->inputs)
        if ((tape = g_hash_table_lookup(folder->tapes, input)))
            tape->read += most * input->flow.steady.pop;
    FOR_EACH (const IrChannel, output, node->outputs)
        if ((tape = g_hash_table_lookup(folder->tapes, output)))
            tape->written += most * output->flow.steady.push;
    return most;
}

static bool fire_members(const Folder *folder, IrBlock *block) {
    int32_t *fired = ARENA_ARRAY(folder->arena, int32_t, count_members(folder));
    for (int turns = 0, before = -1; turns > before && turns <= MOST_TURNS;) {
        before = turns;
        for (int32_t i = 0; i < count_members(folder); i++) {
            const int32_t count = take_turn(folder, i, folder->firings[i] - fired[i], block);
            fired[i] += count;
            turns += count > 0;
        }
    }
    return memcmp(fired, folder->firings, sizeof *fired * count_members(folder)) == 0;
}

static void move_waiting_items(const Folder *folder, IrBlock *block, bool saves) {
    Arena *arena = folder->arena;
    FOR_EACH (const Tape, tape, folder->inner) {
        if (!saves)
            ir_declare(arena, block, tape->array, NULL);
        if (!tape->waiting)
            continue;
        const bool is_ring = tape->waiting->length > tape->kept;
        const IrArgument field = {
            tape->waiting,
            is_ring ? ir_scale(arena, ir_read(arena, folder->turn), tape->kept) : ir_int(arena, 0)};
        const IrArgument array = {tape->array, ir_int(arena, saves ? tape->traffic : 0)};
        copy_scalars(arena, block, tape->waiting->type, saves ? field : array,
                     saves ? array : field, tape->kept);
    }
}

static bool fold_static(Folder *folder, MrRates *rates, IrBody *body) {
    Arena *arena = folder->arena;
    const MrRecurrence *table = &folder->recurrence->table;
    MrRates each = {0};
    if (!find_channels(folder, &each))
        return false;
    const int64_t turns = MAX(1, folder->recurrence->delay);
    if (turns * MAX(each.peek, each.push) > IR_LONGEST_RING)
        return false;
    *rates = (MrRates){(int32_t)turns * each.push, (int32_t)turns * each.pop,
                       (int32_t)(turns - 1) * each.pop + each.peek};
    *body = ir_new_body(arena, *rates);
    const IrExpression *turn = folder->turn ? ir_read(arena, folder->turn) : ir_int(arena, 0);
    gpointer *channels = folder->graph->channels->pdata;
    if (table->input >= 0)
        add_tape(folder, channels[table->input],
                 (Tape){body->input, .start = ir_scale(arena, turn, each.pop)});
    add_tape(folder, channels[table->output],
             (Tape){body->output, .start = ir_scale(arena, turn, each.push)});
    IrBlock iteration = {0};
    move_waiting_items(folder, &iteration, false);
    if (!fire_members(folder, &iteration))
        return false;
    move_waiting_items(folder, &iteration, true);
    g_autoptr(GPtrArray) arrays = g_ptr_array_new();
    FOR_EACH (const Tape, tape, folder->inner)
        g_ptr_array_add(arrays, (gpointer)tape->array);
    iteration = ir_forward_wide_items(arena, iteration, arrays);
    if (folder->turn)
        ir_for(arena, &body->block, folder->turn, ir_int(arena, 0), ir_int(arena, turns),
               iteration);
    else
        body->block = iteration;
    for (int32_t i = 0; i < count_members(folder); i++)
        folder->firings[i] *= (int32_t)turns;
    return true;
}

static IrBody fold_dynamic(const Folder *folder, MrRates *rates) {
    Arena *arena = folder->arena;
    const IrNode *node = folder->recurrence->first;
    const IrFilter *filter = node->filter;
    MrRecurrence *table = &folder->recurrence->table;
    table->is_dynamic = true;
    table->pops_vary = filter->pops_vary;
    table->prints = filter->prints;
    table->input = node->inputs->len ? ((const IrChannel *)node->inputs->pdata[0])->id : -1;
    table->output = filter->prints ? -1 : ((const IrChannel *)node->outputs->pdata[0])->id;
    folder->recurrence->countdown =
        table->pops_vary ? add_field(folder, ir_scalar(arena, "place in the input", IR_INT), NULL)
                         : NULL;
    *rates = filter->phases[MR_WORK].rates;
    IrBody body = filter->is_streamed ? ir_make_rates_static(arena, folder->recurrence, rates)
                                      : filter->code->bodies[MR_WORK];
    body.block =
        ir_rewrite_block(&(IrRewriter){arena, .variables = folder->renamed->pdata[0]}, body.block);
    if (!filter->prints)
        return body;
    folder->recurrence->position = add_field(folder, ir_scalar(arena, "position", IR_INT), NULL);
    return ir_record_prints(arena, body, folder->fields, rates);
}

IrRecurrence *ir_fold(Arena *arena, const IrGraph *graph, int32_t first, int32_t last) {
    int32_t *firings = ARENA_ARRAY(arena, int32_t, last - first + 1);
    IrRecurrence *recurrence =
        ARENA_COPY(arena, IrRecurrence, ir_graph_node(graph, first), ir_graph_node(graph, last),
                   .table = {first, last, firings, -1, -1, .period = 1});
    g_autoptr(GArray) initial = g_array_new(FALSE, TRUE, sizeof(MrScalar));
    Folder folder = {arena,
                     graph,
                     recurrence,
                     firings,
                     arena_map(arena, NULL, NULL),
                     arena_list(arena),
                     arena_list(arena),
                     arena_list(arena),
                     .initial = initial};
    MrRates rates = {0};
    IrBody body = {0};
    if (!adopt_members(&folder))
        return NULL;
    const IrFilter *written = recurrence->first->filter;
    if (written && (ir_filter_is_dynamic(written) || written->prints))
        body = fold_dynamic(&folder, &rates);
    else if (!fold_static(&folder, &rates, &body))
        return NULL;
    const char *name = recurrence->first->filter ? recurrence->first->name : "feedback";
    IrFilter *filter = recurrence->filter = ir_make_filter(arena, name, rates, body);
    filter->code->fields = folder.fields;
    filter->code->state_length = recurrence->table.state_length = (int32_t)initial->len;
    filter->initial = arena_copy(arena, initial->data, sizeof(MrScalar) * initial->len);
    recurrence->table.rates = rates;
    recurrence->table.rates.push -= recurrence->table.is_dynamic ? IR_TALLY_LENGTH : 0;
    return recurrence;
}
