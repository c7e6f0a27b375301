/* Lanes on neighbouring trips of a picture's loops share their row, and their columns are that of
 * lane 0 plus their own numbers. Written so, most of the arithmetic on indices stays scalar. */
#include "codegen/loops/loops.h"
#include "ir/code/lanes.h"
#include "ir/code/walk.h"

typedef struct {
    IrRewriter rewriter;
    const IrVariable *tick;
    const IrExpression *numbers;
    int32_t lanes;
    GHashTable *assigned;
} Separator;

static bool is_multiple(const Separator *separator, const IrExpression *value) {
    if (value->operation == IR_REMAINDER)
        return is_multiple(separator, value->operands[0]) &&
               is_multiple(separator, value->operands[1]);
    return ir_is_literal(value) ? value->value.i % separator->lanes == 0
                                : value->variable == separator->tick;
}

/* No multiple of the number of lanes falls between one lane's tick and the next's. */
static const IrExpression *separate_division(IrRewriter *rewriter, const IrExpression *division) {
    const Separator *separator = (Separator *)rewriter;
    Arena *arena = rewriter->arena;
    const bool is_remainder = division->operation == IR_REMAINDER;
    if ((!is_remainder && division->operation != IR_DIVIDE) || division->type != IR_INT ||
        !is_multiple(separator, division->operands[0]) ||
        !is_multiple(separator, division->operands[1]) || ir_is_literal(division->operands[0]) ||
        !ir_is_literal(division->operands[1]))
        return NULL;
    return is_remainder ? ir_offset(arena, division, separator->numbers) : division;
}

static bool separate_declaration(IrRewriter *rewriter, const IrStatement *statement,
                                 IrBlock *output) {
    const Separator *separator = (Separator *)rewriter;
    Arena *arena = rewriter->arena;
    const IrVariable *variable = statement->variable;
    if (statement->kind != IR_DECLARE || variable->is_array || variable->type != IR_INT ||
        g_hash_table_contains(separator->assigned, variable))
        return false;
    int32_t stride = variable == separator->tick;
    ir_declare(arena, output, variable,
               ir_in_first_lane(arena, ir_rewrite_expression(rewriter, statement->value), &stride));
    g_hash_table_insert(rewriter->values, (gpointer)variable,
                        (gpointer)ir_binary(arena, IR_ADD, ir_read(arena, variable),
                                            ir_scale(arena, separator->numbers, stride)));
    return true;
}

IrBlock codegen_separate_lanes(Arena *arena, IrBody body, const IrVariable *numbers,
                               int32_t lanes) {
    g_autoptr(GHashTable) values = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) assigned = g_hash_table_new(NULL, NULL);
    ir_collect_assigned(body.block, assigned);
    Separator separator = {{arena, separate_division, separate_declaration, .values = values},
                           body.clock[IR_TICK],
                           ir_read(arena, numbers),
                           lanes,
                           assigned};
    return ir_rewrite_block(&separator.rewriter, body.block);
}
