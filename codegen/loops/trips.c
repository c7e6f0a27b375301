/* Vector code can be neither suspended nor interrupted, so it leaves a firing that loops for long
 * to the plain code. */
#include "codegen/loops/loops.h"
#include "ir/code/walk.h"

typedef struct {
    IrRewriter rewriter;
    const IrVariable *left;
    IrBlock give_up;
} Limiter;

static bool limit_loop(IrRewriter *rewriter, const IrStatement *loop, IrBlock *output) {
    if (loop->kind != IR_WHILE)
        return false;
    const Limiter *limiter = (Limiter *)rewriter;
    Arena *arena = rewriter->arena;
    const IrExpression *left = ir_read(arena, limiter->left);
    const IrExpression *has_trips = ir_binary(arena, IR_GREATER, left, ir_int(arena, 0));
    IrBlock body = {0};
    ir_assign(arena, &body, limiter->left, NULL, ir_offset(arena, left, ir_int(arena, -1)));
    ir_rewrite_into(rewriter, loop->body, &body);
    ir_while(arena, output, ir_binary(arena, IR_AND, has_trips, loop->value), body);
    ir_if(arena, output, ir_unary(arena, IR_NOT, has_trips),
          ir_rewrite_block(rewriter, limiter->give_up), (IrBlock){0});
    return true;
}

IrBlock codegen_limit_trips(Arena *arena, IrBlock block, const IrVariable *left, IrBlock give_up) {
    Limiter limiter = {{arena, .statement = limit_loop}, left, give_up};
    return ir_rewrite_block(&limiter.rewriter, block);
}
