#include "ir/transform/specialise.h"

#include "ir/analysis/fields.h"
#include "ir/analysis/nesting.h"
#include "ir/analysis/termination.h"
#include "ir/code/walk.h"
#include "ir/graph/messages.h"
#include "ir/interpret/ranges.h"
#include "ir/transform/contract.h"
#include "ir/transform/inline.h"
#include "ir/transform/share.h"
#include "ir/transform/simplify.h"
#include "ir/transform/tapes.h"
#include "ir/transform/twins.h"

#include <string.h>

enum {
    MOST_STEPS = 1000000, /* of one range analysis */
    FEWEST_STEPS = 2000,
    STEPS_PER_PUSH = 24,     /* enough to see that a long firing only moves its items */
    GRAPH_STEPS = 300000000, /* shared by the filters, so that a huge graph takes no longer */
    MOST_MEGABYTES = 2560,   /* of the compiler's memory */
    MOST_DATA = 1 << 26,     /* values that an executable holds */
};

typedef struct {
    IrVisitor visitor;
    Arena *arena;
    Diagnostics *diagnostics;
    const IrNode *node;
    IrFilter *filter;
    const IrGraph *graph;
    int64_t budget, spent; /* steps for each range analysis, and in all of them */
    IrInlined code;
    GHashTable *written;
    GHashTable *carried; /* the fields whose values pass from one firing to the next */
} Specialiser;

static void visit_all(Specialiser *specialiser, void (*visit)(IrVisitor *, const IrStatement *)) {
    specialiser->visitor.statement = visit;
    for (int phase = 0; phase < specialiser->filter->phase_count; phase++)
        ir_visit_block(&specialiser->visitor, specialiser->code.blocks[phase]);
    FOR_EACH (const IrFunction, function, specialiser->code.functions)
        ir_visit_block(&specialiser->visitor, function->body);
}

static void note_written(IrVisitor *visitor, const IrStatement *statement) {
    if (!statement->body.first && !statement->otherwise.first)
        ir_collect_written(statement, ((Specialiser *)visitor)->written);
}

/* Folding may remove the only write to a field, which then folds too. */
static void fold_constant_fields(Specialiser *specialiser) {
    Arena *arena = specialiser->arena;
    IrInlined *code = &specialiser->code;
    g_autoptr(GHashTable) constants = g_hash_table_new(NULL, NULL);
    for (bool first = true;; first = false) {
        g_hash_table_remove_all(specialiser->written);
        visit_all(specialiser, note_written);
        bool grew = first;
        FOR_EACH (IrVariable, field, code->fields)
            if (!g_hash_table_contains(specialiser->written, field))
                grew |= g_hash_table_add(constants, field);
        if (!grew)
            return;
        for (int phase = 0; phase < specialiser->filter->phase_count; phase++)
            code->blocks[phase] = ir_simplify(arena, code->blocks[phase], constants);
        FOR_EACH (IrFunction, function, code->functions)
            function->body = ir_simplify(arena, function->body, constants);
    }
}

static void inspect(IrVisitor *visitor, const IrStatement *statement) {
    Specialiser *specialiser = (Specialiser *)visitor;
    IrFilter *filter = specialiser->filter;
    const IrVariable *variable = statement->variable;
    if (statement->kind == IR_BUILD)
        diagnostics_error(specialiser->diagnostics, statement->site->location,
                          "%s only while the graph is built, as in init", statement->text);
    if (statement->kind == IR_SEND)
        ir_note_send(specialiser->arena, specialiser->diagnostics, filter, statement);
    if (statement->kind == IR_NATIVE)
        ((IrNative *)specialiser->graph->natives->pdata[statement->number])->is_called = true;
    if (statement->kind == IR_ASSIGN && variable->storage == IR_STATIC)
        diagnostics_error(specialiser->diagnostics, specialiser->node->location,
                          "%s changes the static '%s', which is read-only once the program runs",
                          specialiser->node->path, variable->name);
    filter->prints |= statement->kind == IR_PRINT;
    filter->draws |= statement->kind == IR_RANDOM;
    filter->calls_natives |= statement->kind == IR_NATIVE;
    filter->needs_stack |= statement->kind == IR_CALL ||
                           (statement->kind == IR_DECLARE && variable->length == IR_UNKNOWN_LENGTH);
}

static bool widen_window(Specialiser *specialiser, const IrRanges *ranges, IrPhase *phase) {
    MrRates *rates = &phase->rates;
    const int32_t position = ranges->furthest;
    const MrSite *site = ranges->overreach;
    const IrNode *node = specialiser->node;
    if (!site || position >= IR_LONGEST_ARRAY || node->inputs->len == 0)
        return false;
    const int32_t width = ((const IrChannel *)node->inputs->pdata[0])->item.width;
    diagnostics_warning(specialiser->diagnostics, site->location,
                        "%s peeks past its declared window of %d, which is widened to %d",
                        node->path, rates->peek / width, position / width + 1);
    phase->most.peek = rates->peek = (position / width + 1) * width;
    return true;
}

static IrRanges *find_ranges(Specialiser *specialiser, IrBody body) {
    IrRanges *ranges = ir_find_ranges(specialiser->arena, body, specialiser->budget);
    specialiser->spent += ranges->steps;
    return ranges;
}

/* Gives the body on arrays, and its ranges, once the window holds every peek at a known place. */
static IrRanges *fit_window(Specialiser *specialiser, int number, IrBody *body) {
    IrPhase *phase = &specialiser->filter->phases[number];
    int64_t pops = 0;
    *body = ir_lower_tapes(specialiser->arena, specialiser->code.blocks[number], phase->most,
                           phase->function->location, &pops);
    if (ir_contains(body->block, IR_CALL))
        return NULL;
    IrRanges *ranges = find_ranges(specialiser, *body);
    if (widen_window(specialiser, ranges, phase)) {
        ir_ranges_free(ranges);
        return fit_window(specialiser, number, body);
    }
    if (pops >= 0 && pops < phase->rates.pop)
        diagnostics_warning(specialiser->diagnostics, phase->function->location,
                            "%s pops less than it declares; its tape advances by the declared rate",
                            specialiser->node->path);
    return ranges;
}

static IrBody specialise_phase(Specialiser *specialiser, int phase) {
    Arena *arena = specialiser->arena;
    IrFilter *filter = specialiser->filter;
    IrBody body = {0};
    g_autoptr(IrRanges) ranges = filter->pops_vary ? NULL : fit_window(specialiser, phase, &body);
    if (filter->is_streamed) {
        g_clear_pointer(&ranges, ir_ranges_free);
        body = (IrBody){.block = specialiser->code.blocks[phase]};
        ranges = ir_contains(body.block, IR_CALL) ? NULL : find_ranges(specialiser, body);
    }
    if (phase < MR_FIRST_HANDLER)
        filter->is_unbounded |=
            !ranges ||
            (ranges->may_not_end && !ir_loops_are_bounded(ranges, body, specialiser->code.fields,
                                                          filter->phases[phase].most));
    if (!ranges) {
        FOR_EACH (IrVariable, field, specialiser->code.fields)
            g_hash_table_add(specialiser->carried, field);
        return body;
    }
    FOR_EACH (IrVariable, field, specialiser->code.fields)
        if (ir_ranges_reads_initial(ranges, field))
            g_hash_table_add(specialiser->carried, field);
    body.block = ir_simplify(arena, ir_ranges_apply(ranges), NULL);
    if (phase == MR_WORK)
        ir_ranges_describe(ranges, body.block, filter);
    return body;
}

/* This keeps wide fields aligned. GLib's sort is stable. */
static gint wide_first(gconstpointer a, gconstpointer b) {
    return ir_words((*(const IrVariable *const *)b)->type) -
           ir_words((*(const IrVariable *const *)a)->type);
}

/* Lays the carried fields out as the state, and makes locals of the other written fields. */
static void place_fields(Specialiser *specialiser, IrCode *code) {
    Arena *arena = specialiser->arena;
    IrBlock scratch = {0};
    g_ptr_array_sort(specialiser->code.fields, wide_first);
    FOR_EACH (IrVariable, field, specialiser->code.fields) {
        if (!g_hash_table_contains(specialiser->written, field))
            continue;
        if (!g_hash_table_contains(specialiser->carried, field)) {
            field->storage = IR_LOCAL;
            ir_declare(arena, &scratch, field,
                       field->is_array ? NULL : ir_zero(arena, field->type));
        } else if (code->state_length > INT32_MAX / IR_SCALAR_BYTES - field->length) {
            diagnostics_error(specialiser->diagnostics, specialiser->node->location,
                              "the state of %s is above the limit of 2 GB",
                              specialiser->node->path);
        } else {
            field->storage = IR_FIELD;
            field->slot = code->state_length;
            code->state_length += field->length;
            g_ptr_array_add(code->fields, field);
        }
    }
    for (int phase = 0; phase < specialiser->filter->phase_count && scratch.first; phase++) {
        if (!specialiser->filter->phases[phase].function)
            continue;
        IrBlock block = ir_rewrite_block(&(IrRewriter){.arena = arena}, scratch);
        ir_splice(&block, code->bodies[phase].block);
        code->bodies[phase].block = ir_simplify(arena, block, NULL);
    }
    MrScalar *initial = specialiser->filter->initial =
        ARENA_ARRAY(arena, MrScalar, code->state_length);
    FOR_EACH (const IrVariable, field, code->fields)
        if (field->length)
            memcpy(initial + field->slot, field->values, sizeof *initial * field->length);
}

/* Returns the steps that its range analyses took. */
static int64_t specialise_filter(Arena *arena, Diagnostics *diagnostics, const IrGraph *graph,
                                 const IrNode *node, int64_t budget, bool contracts) {
    g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) carried = g_hash_table_new(NULL, NULL);
    IrFilter *filter = node->filter;
    Specialiser specialiser = {{0},     arena,  diagnostics,
                               node,    filter, graph,
                               budget,  0,      ir_inline(arena, filter, graph->statics),
                               written, carried};
    if (specialiser.code.too_large) {
        diagnostics_error(diagnostics, node->location,
                          "%s has more than the limit of %d statements, its helpers' included",
                          node->path, IR_LARGEST_BODY);
        return 0;
    }
    fold_constant_fields(&specialiser);
    for (int phase = 0; contracts && phase < filter->phase_count; phase++)
        specialiser.code.blocks[phase] = ir_contract(arena, specialiser.code.blocks[phase]);
    filter->sends = arena_list(arena);
    visit_all(&specialiser, inspect);
    filter->is_streamed = ir_filter_is_dynamic(filter);
    FOR_EACH (const IrFunction, function, specialiser.code.functions)
        filter->is_streamed |= ir_uses_tapes(ir_summarise(function->body));
    IrCode *code = filter->code =
        ARENA_COPY(arena, IrCode, node->name, ARENA_ARRAY(arena, IrBody, filter->phase_count),
                   .fields = arena_list(arena), .functions = specialiser.code.functions,
                   .parameters = arena_list(arena), .instances = 1);
    filter->tables = arena_list(arena);
    for (int phase = 0; phase < filter->phase_count; phase++)
        if (filter->phases[phase].function)
            code->bodies[phase] = specialise_phase(&specialiser, phase);
    place_fields(&specialiser, code);
    for (int phase = 0; phase < filter->phase_count; phase++)
        code->bodies[phase].block = ir_break_chains(arena, code->bodies[phase].block);
    ir_classify_fields(filter);
    filter->local_scalars = ir_summarise(code->bodies[MR_WORK].block).local_scalars;
    filter->needs_stack |= code->functions->len > 0;
    ir_graph_update_rates(node);
    return specialiser.spent;
}

typedef struct {
    IrVisitor visitor;
    GHashTable *seen, *tables; /* by address, and by contents */
    int64_t values;
} DataCounter;

static void count_table(IrVisitor *visitor, const IrExpression *expression) {
    DataCounter *counter = (DataCounter *)visitor;
    const IrVariable *table = expression->variable;
    if (table && table->storage == IR_TABLE && g_hash_table_add(counter->seen, (gpointer)table) &&
        ir_intern_table(counter->tables, table) == table)
        counter->values += table->length;
}

static void count_data(DataCounter *counter, const IrFilter *filter) {
    for (int phase = 0; phase < filter->phase_count; phase++)
        ir_visit_block(&counter->visitor, filter->code->bodies[phase].block);
    FOR_EACH (const IrFunction, function, filter->code->functions)
        ir_visit_block(&counter->visitor, function->body);
    counter->values += ir_trimmed_length(filter->initial, filter->code->state_length);
}

bool ir_specialise(Arena *arena, Diagnostics *diagnostics, const IrGraph *graph, bool contracts) {
    int64_t steps_left = GRAPH_STEPS;
    DataCounter data = {
        {.expression = count_table}, arena_map(arena, NULL, NULL), .tables = ir_table_set(arena)};
    GHashTable *originals = ir_twin_set(arena);
    FOR_EACH (IrNode, node, graph->nodes) {
        if (!node->filter || diagnostics_are_full(diagnostics) || ir_become_twin(originals, node))
            continue;
        diagnostics->instance = node->addition;
        const int64_t share = steps_left / (graph->nodes->len - node->id);
        const int64_t pushes = node->filter->phases[MR_WORK].rates.push;
        const int64_t most =
            mr_max(MOST_STEPS, pushes <= IR_LONGEST_TRACKED ? STEPS_PER_PUSH * pushes : 0);
        steps_left -= specialise_filter(arena, diagnostics, graph, node,
                                        CLAMP(share, FEWEST_STEPS, most), contracts);
        if (node->filter->code) {
            count_data(&data, node->filter);
            ir_offer_filter(originals, node);
        }
        if (data.values > MOST_DATA)
            return diagnostics_error(
                diagnostics, node->location,
                "the filters' tables and initial state hold more than the limit of %d values",
                MOST_DATA);
        if (arena_size(arena) >> 20 > MOST_MEGABYTES)
            return diagnostics_error(
                diagnostics, node->location,
                "the code of all the filters takes more than the limit of %d MB to compile",
                MOST_MEGABYTES);
    }
    diagnostics->instance = NULL;
    return diagnostics->errors == 0;
}
