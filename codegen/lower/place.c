/* Moves a body's accesses from its own arrays to the slots, and from tables to their copies. */
#include "codegen/lower/kernel.h"
#include "ir/code/walk.h"

typedef struct {
    IrRewriter rewriter;
    const Places *places;
    IrBody body;
    GHashTable *offsets; /* local array to its place in the workspace */
    int32_t workspace_used;
} Placer;

static IrArgument place(Placer *placer, const IrVariable *variable, const IrExpression *index) {
    Arena *arena = placer->rewriter.arena;
    const Places *places = placer->places;
    const Stage *stage = places->job->stage;
    index = ir_rewrite_expression(&placer->rewriter, index);
    const IrExpression *offset = g_hash_table_lookup(placer->offsets, variable);
    if (offset)
        return (IrArgument){places->workspace, ir_offset(arena, index, offset)};
    if (variable->storage == IR_FIELD)
        return (IrArgument){places->settings,
                            codegen_plus(arena, index ? index : ir_int(arena, 0), variable->slot)};
    if (variable == placer->body.input && places->window)
        return (IrArgument){places->input, ir_offset(arena, places->window, index)};
    if (variable == placer->body.input)
        return (IrArgument){places->input, mapper_read_offset(arena, &stage->input, places->strip,
                                                              places->firing, index)};
    if (variable != placer->body.output)
        return (IrArgument){variable, index};
    const IrExpression *start =
        ir_scale(arena, places->firing, stage->output.width + stage->output.gap);
    if (places->strip)
        start = ir_offset(arena, ir_scale(arena, places->strip, stage->output.pitch), start);
    return (IrArgument){places->output, ir_offset(arena, start, index)};
}

static const IrExpression *load_at(Placer *placer, const IrExpression *load,
                                   const IrExpression *index) {
    const IrArgument target = place(placer, load->variable, index);
    return ir_load(placer->rewriter.arena, load->type, target.variable, target.value);
}

/* The index before a mask put 0 in its inactive lanes, and before its check. */
static const IrExpression *unguarded(const IrExpression *index) {
    const IrExpression *const *operands = index->operands;
    if (index->operation == IR_SELECT && operands[0]->variable && ir_is_int(operands[2], 0) &&
        operands[0]->varying)
        index = operands[1];
    return index->operation == IR_CHECK_BELOW ? index->operands[0] : index;
}

/* In place, lanes whose indices are evenly spaced need neither a check nor a gather while the first
 * and the last are inside the window. */
static const IrExpression *load_in_place(Placer *placer, const IrExpression *load) {
    Arena *arena = placer->rewriter.arena;
    const IrExpression *guarded = load_at(placer, load, load->operands[0]);
    const IrExpression *index = unguarded(load->operands[0]);
    int32_t stride = 0;
    const IrExpression *first = ir_in_first_lane(arena, index, &stride);
    const int64_t span = (int64_t)stride * (placer->places->lanes - 1);
    const int32_t length = load->variable->length;
    if (index == load->operands[0] || !stride || first->varying || first->checks ||
        llabs(span) >= length)
        return guarded;
    first = ir_rewrite_expression(&placer->rewriter, first);
    const IrExpression *is_inside = ir_binary(
        arena, IR_AND, ir_binary(arena, IR_GREATER_EQUAL, first, ir_int(arena, MAX(0, -span))),
        ir_binary(arena, IR_LESS, first, ir_int(arena, length - MAX(0, span))));
    return ir_select(arena, is_inside, load_at(placer, load, index), guarded);
}

static const IrExpression *place_load(IrRewriter *rewriter, const IrExpression *load) {
    Placer *placer = (Placer *)rewriter;
    if (load->operation != IR_LOAD)
        return NULL;
    return load->variable == placer->body.input && placer->places->window
               ? load_in_place(placer, load)
               : load_at(placer, load, load->operands[0]);
}

static void reserve_workspace(Placer *placer, const IrVariable *array) {
    Arena *arena = placer->rewriter.arena;
    g_hash_table_insert(
        placer->offsets, (gpointer)array,
        (gpointer)codegen_plus(arena, placer->places->workspace_start, placer->workspace_used));
    placer->workspace_used += array->length;
}

static void place_in_workspace(Placer *placer, const IrStatement *declaration, IrBlock *output) {
    Arena *arena = placer->rewriter.arena;
    reserve_workspace(placer, declaration->variable);
    if (declaration->value)
        ir_fill(arena, output, place(placer, declaration->variable, ir_int(arena, 0)),
                declaration->index, declaration->value);
}

static bool place_statement(IrRewriter *rewriter, const IrStatement *statement, IrBlock *output) {
    Placer *placer = (Placer *)rewriter;
    const Places *places = placer->places;
    Arena *arena = rewriter->arena;
    if (statement->kind == IR_ASSIGN) {
        const IrArgument target = place(placer, statement->variable, statement->index);
        ir_assign(arena, output, target.variable, target.value,
                  ir_rewrite_expression(rewriter, statement->value));
    } else if (statement->kind == IR_DECLARE && statement->variable->is_array &&
               places->workspace) {
        place_in_workspace(placer, statement, output);
    } else if (statement->kind == IR_WHILE && places->fault) {
        /* After a fault, the values are not the program's, and might keep a loop going for ever. */
        const IrExpression *condition = ir_binary(
            arena, IR_AND, ir_unary(arena, IR_NOT, codegen_has_faulted(arena, places->fault)),
            ir_rewrite_expression(rewriter, statement->value));
        ir_while(arena, output, condition, ir_rewrite_block(rewriter, statement->body));
    } else {
        return false;
    }
    return true;
}

static const IrExpression *redirect_load(IrRewriter *rewriter, const IrExpression *load) {
    Arena *arena = rewriter->arena;
    const Places *places = ((Placer *)rewriter)->places;
    const int64_t place =
        GPOINTER_TO_INT(g_hash_table_lookup(places->job->lookups.offsets, load->variable));
    if (!place)
        return NULL;
    return ir_load(
        arena, load->type, places->lookups,
        codegen_plus(arena, ir_rewrite_expression(rewriter, load->operands[0]), place - 1));
}

IrBlock codegen_place(Arena *arena, IrBody body, const Places *places) {
    g_autoptr(GHashTable) offsets = g_hash_table_new(NULL, NULL);
    Placer placer = {
        {arena, place_load, .statement = place_statement}, places, body, .offsets = offsets};
    const IrSections *sections = places->job->stage->sections;
    for (guint i = 0; sections && i < sections->arrays->len; i++)
        reserve_workspace(&placer, sections->arrays->pdata[i]);
    const IrBlock block = ir_rewrite_block(&placer.rewriter, body.block);
    placer.rewriter = (IrRewriter){arena, .expression = redirect_load};
    return places->lookups ? ir_rewrite_block(&placer.rewriter, block) : block;
}
