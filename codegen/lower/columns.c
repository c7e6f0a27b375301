/* The firing of a long feedback loop is a loop of turns, each with its own items of the delay. With
 * the firings as rows, each turn is a column that depends on no other. A segment takes some columns
 * through all the rows, and works on the state where it lies. */
#include "codegen/lower/kernel.h"
#include "codegen/lower/segments.h"
#include "ir/code/walk.h"
#include "ir/transform/make_filter.h"

typedef struct {
    IrRewriter rewriter;
    const IrVariable *rows;

    const IrExpression *from, *to;
    int depth; /* of loops */
} Builder;

static const IrExpression *cell_of(IrRewriter *rewriter, const IrVariable *field,
                                   const IrExpression *index) {
    Arena *arena = rewriter->arena;
    return codegen_plus(arena, index ? ir_rewrite_expression(rewriter, index) : ir_int(arena, 0),
                        MR_SEGMENTS_HEADER + MR_ROW_CELLS + field->slot);
}

static const IrExpression *load_cell(IrRewriter *rewriter, const IrExpression *load) {
    return load->variable && load->variable->storage == IR_FIELD
               ? ir_load(rewriter->arena, load->type, ((Builder *)rewriter)->rows,
                         cell_of(rewriter, load->variable, load->operands[0]))
               : NULL;
}

static bool place_statement(IrRewriter *rewriter, const IrStatement *statement, IrBlock *output) {
    Builder *builder = (Builder *)rewriter;
    if (statement->kind == IR_FOR && builder->depth == 0) {
        builder->depth++;
        ir_for(rewriter->arena, output, statement->variable, builder->from, builder->to,
               ir_rewrite_block(rewriter, statement->body));
        builder->depth--;
        return true;
    }
    if (!statement->variable || statement->variable->storage != IR_FIELD)
        return false;
    ir_assign(rewriter->arena, output, builder->rows,
              cell_of(rewriter, statement->variable, statement->index),
              ir_rewrite_expression(rewriter, statement->value));
    return true;
}

IrBlock codegen_lower_columns(Arena *arena, const IrRecurrence *recurrence, int32_t columns,
                              const GPtrArray *parameters) {
    const MrRecurrence *table = &recurrence->table;
    Builder builder = {{arena, load_cell, .statement = place_statement},
                       .rows = parameters->pdata[0]};
    const IrExpression *all = ir_int(arena, table->columns);
    IrBlock block = {0};
    builder.from = codegen_let(arena, &block, "from",
                               ir_scale(arena, ir_read(arena, parameters->pdata[3]), columns));
    const IrExpression *end = codegen_plus(arena, builder.from, columns);
    builder.to = codegen_let(arena, &block, "to",
                             ir_select(arena, ir_binary(arena, IR_LESS, end, all), end, all));
    const IrExpression *length =
        codegen_let(arena, &block, "length",
                    ir_load(arena, IR_INT, builder.rows, ir_int(arena, MR_SEGMENTS_LENGTH)));
    IrBody work = recurrence->filter->code->bodies[MR_WORK];
    work.block = ir_rewrite_block(&builder.rewriter, work.block);
    const IrVariable *row = ir_counter(arena, "row");
    IrBlock firing = {0};
    ir_embed_body(arena, work,
                  &(IrBody){.input = parameters->pdata[1], .output = parameters->pdata[2]},
                  ir_scale(arena, ir_read(arena, row), table->rates.pop),
                  ir_scale(arena, ir_read(arena, row), table->rates.push), NULL,
                  arena_map(arena, NULL, NULL), &firing);
    ir_for(arena, &block, row, ir_int(arena, 0), length, firing);
    return block;
}
