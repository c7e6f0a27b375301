/* A comb is often written with a ring buffer: each firing reads and replaces one element, and then
 * steps the index. That is a long feedback loop by other means. One lap of the ring becomes one
 * firing, whose turns do not depend on each other, and after which the index is where it was. */
#include "ir/analysis/slice.h"
#include "ir/code/walk.h"
#include "ir/recurrence/recurrence.h"
#include "ir/recurrence/trial.h"
#include "ir/transform/make_filter.h"

typedef struct {
    IrRewriter rewriter;
    const IrVariable *index;
    GHashTable *rings; /* the fields that work writes, but for the index */
    int32_t length;
    bool strays; /* some access to a ring is not at the index */
} Lap;

static bool find_fields(Lap *lap, const IrFilter *filter) {
    g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
    IR_EACH (statement, filter->code->bodies[MR_WORK].block)
        ir_collect_written(statement, written);
    FOR_EACH (IrVariable, field, filter->code->fields) {
        if (!g_hash_table_contains(written, field))
            continue;
        const int32_t elements = field->length / ir_words(field->type);
        if (field->is_array ? lap->length && elements != lap->length : lap->index != NULL)
            return false;
        if (field->is_array) {
            lap->length = elements;
            g_hash_table_add(lap->rings, field);
        } else {
            lap->index = field;
        }
    }
    return lap->index && lap->index->type == IR_INT && lap->length > IR_LONGEST_SHIFTED;
}

/* The kernel has no check of the index, so nothing else may move it. */
static bool is_index_safe(const Lap *lap, const IrRecurrence *recurrence) {
    const IrFilter *original = recurrence->first->filter;
    g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
    for (int phase = 0; phase < original->phase_count; phase++)
        IR_EACH (statement, original->code->bodies[phase].block)
            if (phase != MR_WORK)
                ir_collect_written(statement, written);
    FOR_EACH (IrVariable, field, original->code->fields)
        if (field->slot == lap->index->slot && g_hash_table_contains(written, field))
            return false;
    const int32_t first = original->initial[lap->index->slot].i;
    return first >= 0 && first < lap->length;
}

static bool counts_round(const Lap *lap, const IrFilter *filter) {
    Arena *arena = lap->rewriter.arena;
    const IrBody body = filter->code->bodies[MR_WORK];
    g_autoptr(GHashTable) sources = g_hash_table_new(NULL, NULL);
    g_hash_table_add(sources, (gpointer)lap->index);
    const IrBlock step = ir_slice(arena, body.block, sources, false);
    FOR_EACH (IrVariable, field, filter->code->fields)
        if (field != lap->index && g_hash_table_contains(sources, field))
            return false;
    return !g_hash_table_contains(sources, body.input) &&
           ir_trial_counts_round(ir_trial(arena, filter, step, false), lap->index, lap->length);
}

static const IrExpression *place_in_ring(Lap *lap, const IrVariable *ring,
                                         const IrExpression *place) {
    if (ir_is_wide(ring->type) && place->operation == IR_MULTIPLY &&
        ir_is_int(place->operands[1], 2))
        place = place->operands[0];
    else
        lap->strays |= ir_is_wide(ring->type);
    place = place->operation == IR_CHECK_BELOW ? place->operands[0] : place;
    lap->strays |= place->operation != IR_LOAD || place->variable != lap->index;
    return ir_index_of(lap->rewriter.arena, ring->type, place);
}

static const IrExpression *load_unchecked(IrRewriter *rewriter, const IrExpression *load) {
    Lap *lap = (Lap *)rewriter;
    return g_hash_table_contains(lap->rings, load->variable)
               ? ir_load(rewriter->arena, load->type, load->variable,
                         place_in_ring(lap, load->variable, load->operands[0]))
               : NULL;
}

static bool store_unchecked(IrRewriter *rewriter, const IrStatement *store, IrBlock *output) {
    Lap *lap = (Lap *)rewriter;
    if (!g_hash_table_contains(lap->rings, store->variable))
        return false;
    ir_assign(rewriter->arena, output, store->variable,
              place_in_ring(lap, store->variable, store->index),
              ir_rewrite_expression(rewriter, store->value));
    return true;
}

/* The work without the step of the index. Fails unless all that uses the index comes before that.
 */
static bool find_turn(Lap *lap, IrBlock work, IrBlock *turn) {
    bool has_stepped = false;
    IR_EACH (statement, work) {
        g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
        ir_collect_written(statement, written);
        IrBlock own = {0};
        ir_copy_statement(&(IrRewriter){.arena = lap->rewriter.arena}, statement, &own);
        const bool steps = g_hash_table_contains(written, lap->index);
        if (steps ? g_hash_table_size(written) > 1 || ir_summarise(own).checks
                  : has_stepped && ir_reads(own, lap->index))
            return false;
        has_stepped |= steps;
        if (!steps)
            ir_rewrite_into(&lap->rewriter, own, turn);
    }
    return !lap->strays;
}

/* The turns in a range of the lap, where turn 0 would have the index `origin`. */
static void append_turns(const Lap *lap, IrBody turn, MrRates rates, IrBody *body,
                         const IrExpression *const range[2], const IrExpression *origin) {
    Arena *arena = lap->rewriter.arena;
    const IrVariable *counter = ir_counter(arena, "turn");
    const IrExpression *number = ir_read(arena, counter);
    IrBlock placed = {0};
    IrBlock embedded = {0};
    ir_substitute(arena, turn.block, lap->index, ir_offset(arena, origin, number), &placed);
    turn.block = placed;
    ir_embed_body(arena, turn, body, ir_scale(arena, number, rates.pop),
                  ir_scale(arena, number, rates.push), NULL, arena_map(arena, NULL, NULL),
                  &embedded);
    ir_for(arena, &body->block, counter, range[0], range[1], embedded);
}

/* Its work is counted on a lap from index 0, whose loop has constant bounds. */
static IrFilter *make_lap(const Lap *lap, const IrFilter *filter, IrBody turn) {
    Arena *arena = lap->rewriter.arena;
    const MrRates each = filter->phases[MR_WORK].rates;
    const MrRates rates = {each.push * lap->length, each.pop * lap->length,
                           each.pop * (lap->length - 1) + each.peek};
    const IrExpression *zero = ir_int(arena, 0);
    const IrExpression *all = ir_int(arena, lap->length);
    IrBody body = ir_new_body(arena, rates);
    append_turns(lap, turn, each, &body, (const IrExpression *[]){zero, all}, zero);
    IrFilter *made = ir_make_filter(arena, filter->code->name, rates, body);
    body.block = (IrBlock){0};
    const IrExpression *start =
        ir_read(arena, ir_let(arena, &body.block, "start", ir_read(arena, lap->index)));
    const IrExpression *wrap = ir_binary(arena, IR_SUBTRACT, all, start);
    append_turns(lap, turn, each, &body, (const IrExpression *[]){zero, wrap}, start);
    append_turns(lap, turn, each, &body, (const IrExpression *[]){wrap, all},
                 ir_offset(arena, start, ir_int(arena, -lap->length)));
    made->code->bodies[MR_WORK] = body;
    made->code->fields = filter->code->fields;
    made->code->state_length = filter->code->state_length;
    made->initial = filter->initial;
    return made;
}

void ir_fold_laps(Arena *arena, IrRecurrence *recurrence) {
    const IrFilter *filter = recurrence->filter;
    MrRecurrence *table = &recurrence->table;
    Lap lap = {{arena, load_unchecked, .statement = store_unchecked},
               .rings = arena_map(arena, NULL, NULL)};
    IrBody turn = filter->code->bodies[MR_WORK];
    turn.block = (IrBlock){0};
    if (!find_fields(&lap, filter) || !is_index_safe(&lap, recurrence) ||
        (int64_t)lap.length * MAX(table->rates.peek, table->rates.push) > IR_LONGEST_RING ||
        !find_turn(&lap, filter->code->bodies[MR_WORK].block, &turn.block) ||
        !counts_round(&lap, filter))
        return;
    IrFilter *made = make_lap(&lap, filter, turn);
    if (made->may_fault)
        return;
    recurrence->filter = made;
    recurrence->delay = lap.length;
    recurrence->rings = (int32_t)g_hash_table_size(lap.rings);
    table->rates = made->phases[MR_WORK].rates;
    table->firings = ARENA_COPY(arena, int32_t, lap.length);
}
