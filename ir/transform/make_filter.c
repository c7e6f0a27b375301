#include "ir/transform/make_filter.h"

#include "ir/analysis/slice.h"
#include "ir/code/walk.h"
#include "ir/graph/verify.h"
#include "ir/interpret/ranges.h"
#include "ir/transform/simplify.h"

IrBody ir_new_body(Arena *arena, MrRates rates) {
    IrVariable *input = ir_array(arena, "in", IR_WORD, IR_REFERENCE, rates.peek);
    input->read_only = true;
    return (IrBody){.input = input,
                    .output = ir_array(arena, "out", IR_WORD, IR_REFERENCE, rates.push)};
}

const IrExpression *ir_read_clock(Arena *arena, IrBody *body, IrClock part) {
    static const char *const names[] = {"tick", "number", "epoch", "real_from", "real_to"};
    if (!body->clock[part]) {
        IrVariable *variable = ir_scalar(arena, names[part], IR_INT);
        variable->storage = IR_REFERENCE;
        variable->read_only = true;
        body->clock[part] = variable;
    }
    return ir_read(arena, body->clock[part]);
}

IrFilter *ir_make_filter(Arena *arena, const char *name, MrRates rates, IrBody body) {
    body.block = ir_simplify(arena, body.block, NULL);
    ir_verify_after("make filter", ir_verify_block(body.block, NULL));
    g_autoptr(IrRanges) ranges = ir_find_ranges(arena, body, IR_RANGES_BUDGET);
    IrFilter *filter =
        ARENA_COPY(arena, IrFilter, ARENA_ARRAY(arena, IrPhase, MR_FIRST_HANDLER), MR_FIRST_HANDLER,
                   .tables = arena_list(arena), .sends = arena_list(arena));
    filter->phases[MR_WORK] = (IrPhase){ir_function(arena, "work"), rates, .most = rates};
    body.block = ir_simplify(arena, ir_ranges_apply(ranges), NULL);
    ir_ranges_describe(ranges, body.block, filter);
    for (int i = 0; i < IR_CLOCK_COUNT; i++)
        if (filter->sources || !ir_reads(body.block, body.clock[i]))
            body.clock[i] = NULL;
    filter->local_scalars = ir_summarise(body.block).local_scalars;
    filter->code =
        ARENA_COPY(arena, IrCode, name, ARENA_ARRAY(arena, IrBody, MR_FIRST_HANDLER),
                   arena_list(arena), arena_list(arena), arena_list(arena), .instances = 1);
    filter->code->bodies[MR_WORK] = body;
    return filter;
}

typedef struct {
    IrRewriter rewriter;
    IrBody body;
    const IrBody *outer;
    const IrExpression *read_at, *write_at;
} Embedder;

static const IrExpression *embed_load(IrRewriter *rewriter, const IrExpression *load) {
    const Embedder *embedder = (Embedder *)rewriter;
    const bool is_input = load->variable == embedder->body.input;
    if (!is_input && load->variable != embedder->body.output)
        return NULL;
    return ir_load(rewriter->arena, load->type,
                   is_input ? embedder->outer->input : embedder->outer->output,
                   ir_offset(rewriter->arena, is_input ? embedder->read_at : embedder->write_at,
                             ir_rewrite_expression(rewriter, load->operands[0])));
}

static bool embed_store(IrRewriter *rewriter, const IrStatement *statement, IrBlock *output) {
    const Embedder *embedder = (Embedder *)rewriter;
    if (statement->variable != embedder->body.output)
        return false;
    ir_assign(rewriter->arena, output, embedder->outer->output,
              ir_offset(rewriter->arena, embedder->write_at,
                        ir_rewrite_expression(rewriter, statement->index)),
              ir_rewrite_expression(rewriter, statement->value));
    return true;
}

void ir_embed_body(Arena *arena, IrBody body, const IrBody *outer, const IrExpression *read_at,
                   const IrExpression *write_at, const IrExpression *const *clock,
                   GHashTable *variables, IrBlock *output) {
    g_autoptr(GHashTable) values = g_hash_table_new(NULL, NULL);
    for (int i = 0; i < IR_CLOCK_COUNT; i++)
        if (body.clock[i])
            g_hash_table_insert(values, (gpointer)body.clock[i], (gpointer)clock[i]);
    Embedder embedder = {
        {arena, embed_load, embed_store, variables, values, true}, body, outer, read_at, write_at};
    ir_rewrite_into(&embedder.rewriter, body.block, output);
}
