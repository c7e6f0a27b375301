/* Unrolling everything is slower to run and far slower to build, so only small loops go whole. */
#include "codegen/loops/loops.h"
#include "ir/code/walk.h"
#include "ir/transform/simplify.h"

enum { LARGEST_UNROLLED = 320, LARGEST_PARTLY_UNROLLED = 2000 }; /* nodes */

static bool is_innermost(IrBlock body) {
    return !(ir_summarise(body).kinds & (1U << IR_FOR | 1U << IR_WHILE));
}

static void append_trips(Arena *arena, const IrStatement *loop, IrBlock body,
                         const IrExpression *first, int64_t trips, IrBlock *output) {
    for (int64_t trip = 0; trip < trips; trip++)
        ir_substitute(arena, body, loop->variable, ir_offset(arena, first, ir_int(arena, trip)),
                      output);
}

static bool unroll_small(IrRewriter *rewriter, const IrStatement *loop, IrBlock *output) {
    if (loop->kind != IR_FOR || ir_trip_count(loop) < 0)
        return false;
    const IrBlock body = ir_rewrite_block(rewriter, loop->body);
    if (is_innermost(body) && ir_trip_count(loop) * ir_summarise(body).nodes <= LARGEST_UNROLLED)
        append_trips(rewriter->arena, loop, body, loop->index, ir_trip_count(loop), output);
    else
        ir_for(rewriter->arena, output, loop->variable, loop->index, loop->value, body);
    return true;
}

IrBlock codegen_unroll_small(Arena *arena, IrBlock block) {
    return ir_simplify(
        arena, ir_rewrite_block(&(IrRewriter){arena, .statement = unroll_small}, block), NULL);
}

typedef struct {
    IrRewriter rewriter;
    int factor;
} Unroller;

static bool unroll_partly(IrRewriter *rewriter, const IrStatement *loop, IrBlock *output) {
    Arena *arena = rewriter->arena;
    const int factor = ((Unroller *)rewriter)->factor;
    if (loop->kind != IR_FOR || ir_trip_count(loop) < 2 * (int64_t)factor ||
        !is_innermost(loop->body) ||
        ir_summarise(loop->body).nodes * factor > LARGEST_PARTLY_UNROLLED)
        return false;
    const int64_t groups = ir_trip_count(loop) / factor;
    const IrVariable *group = ir_counter(arena, loop->variable->name);
    IrBlock body = {0};
    append_trips(arena, loop, loop->body,
                 ir_offset(arena, ir_scale(arena, ir_read(arena, group), factor), loop->index),
                 factor, &body);
    ir_for(arena, output, group, ir_int(arena, 0), ir_int(arena, groups), body);
    append_trips(arena, loop, loop->body,
                 ir_offset(arena, loop->index, ir_int(arena, groups * factor)),
                 ir_trip_count(loop) % factor, output);
    return true;
}

IrBlock codegen_unroll_partly(Arena *arena, IrBlock block, int factor) {
    Unroller unroller = {{arena, .statement = unroll_partly}, factor};
    return ir_rewrite_block(&unroller.rewriter, block);
}
