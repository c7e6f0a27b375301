/* The firing of a long feedback loop is a loop of turns, each with its own items of the delay. With
 * the firings as rows, each turn is a column that depends on no other. A segment takes some columns
 * through all the rows, and works on the state where it lies. */
#include "codegen/lower/kernel.h"
#include "codegen/lower/segments.h"
#include "ir/code/intrinsic.h"
#include "ir/code/walk.h"
#include "ir/transform/make_filter.h"

/* The host takes a row in strips, and prefetches for each one. These are numbers of turns. */
enum { STRIP = 256, FARTHEST_AHEAD = 2048 };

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
        const IrExpression *from =
            codegen_let(rewriter->arena, output, "from",
                        ir_extreme(rewriter->arena, IR_GREATER, builder->from,
                                   ir_rewrite_expression(rewriter, statement->index)));
        const IrExpression *to =
            codegen_let(rewriter->arena, output, "to",
                        ir_extreme(rewriter->arena, IR_LESS, builder->to,
                                   ir_rewrite_expression(rewriter, statement->value)));
        ir_for(rewriter->arena, output, statement->variable, from, to,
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

/* A processor's own prefetcher stops at each page, and knows nothing of the next row. */
static void prefetch(const Builder *builder, IrBlock *block, IrArgument row, int32_t rate,
                     int32_t columns) {
    Arena *arena = builder->rewriter.arena;
    const IrExpression *turn = codegen_plus(arena, builder->from, MIN(columns, FARTHEST_AHEAD));
    row.value = ir_offset(arena, row.value, ir_scale(arena, turn, rate / columns));
    ir_intrinsic(
        arena, block, IR_PREFETCH_ITEMS,
        (const IrArgument[]){row, {.value = ir_int(arena, (int64_t)STRIP * (rate / columns))}}, 2);
}

static IrBlock lower_row(Builder builder, const IrRecurrence *recurrence, SegmentShape shape,
                         IrArgument input, IrArgument output) {
    Arena *arena = builder.rewriter.arena;
    const MrRecurrence *table = &recurrence->table;
    const IrVariable *strip = ir_counter(arena, "strip");
    IrBlock turns = {0};
    if (shape.is_on_host) {
        builder.from = codegen_let(
            arena, &turns, "from",
            ir_offset(arena, builder.from, ir_scale(arena, ir_read(arena, strip), STRIP)));
        builder.to = codegen_let(
            arena, &turns, "to",
            ir_extreme(arena, IR_LESS, codegen_plus(arena, builder.from, STRIP), builder.to));
        prefetch(&builder, &turns, input, table->rates.pop, table->columns);
        prefetch(&builder, &turns, output, table->rates.push, table->columns);
    }
    IrBody work = recurrence->filter->code->bodies[MR_WORK];
    work.block = ir_rewrite_block(&builder.rewriter, work.block);
    ir_embed_body(arena, work, &(IrBody){.input = input.variable, .output = output.variable},
                  input.value, output.value, NULL, arena_map(arena, NULL, NULL), &turns);
    if (!shape.is_on_host)
        return turns;
    IrBlock row = {0};
    ir_for(arena, &row, strip, ir_int(arena, 0), ir_int(arena, mr_divide_up(shape.block, STRIP)),
           turns);
    return row;
}

IrBlock codegen_lower_columns(Arena *arena, const IrRecurrence *recurrence, SegmentShape shape,
                              const GPtrArray *parameters) {
    const MrRecurrence *table = &recurrence->table;
    Builder builder = {{arena, load_cell, .statement = place_statement},
                       .rows = parameters->pdata[0]};
    IrBlock block = {0};
    builder.from = codegen_let(arena, &block, "from",
                               ir_scale(arena, ir_read(arena, parameters->pdata[3]), shape.block));
    builder.to =
        codegen_let(arena, &block, "to",
                    ir_extreme(arena, IR_LESS, codegen_plus(arena, builder.from, shape.block),
                               ir_int(arena, table->columns)));
    const IrExpression *length =
        codegen_let(arena, &block, "length",
                    ir_load(arena, IR_INT, builder.rows, ir_int(arena, MR_SEGMENTS_LENGTH)));
    const IrVariable *counter = ir_counter(arena, "row");
    const IrExpression *row = ir_read(arena, counter);
    const IrArgument input = {parameters->pdata[1], ir_scale(arena, row, table->rates.pop)};
    const IrArgument output = {parameters->pdata[2], ir_scale(arena, row, table->rates.push)};
    ir_for(arena, &block, counter, ir_int(arena, 0), length,
           lower_row(builder, recurrence, shape, input, output));
    return block;
}
