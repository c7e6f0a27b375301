#include "ir/code/lanes.h"

#include "ir/code/walk.h"

const IrVariable *ir_lane_numbers(Arena *arena) {
    IrVariable *numbers = ir_scalar(arena, "LANE_NUMBERS", IR_INT);
    numbers->storage = IR_STATIC;
    numbers->verbatim = numbers->varying = true;
    return numbers;
}

typedef struct {
    IrTermRewriter rewriter;
    uint32_t stride;
} StrideFinder;

static const IrExpression *drop_lane_numbers(IrTermRewriter *rewriter, const IrExpression *term,
                                             uint32_t factor) {
    if (!term->varying)
        return term;
    if (term->operation != IR_LOAD || term->variable->storage != IR_STATIC)
        return NULL;
    ((StrideFinder *)rewriter)->stride += factor;
    return ir_int(rewriter->arena, 0);
}

const IrExpression *ir_in_first_lane(Arena *arena, const IrExpression *value, int32_t *stride) {
    StrideFinder finder = {{arena, drop_lane_numbers}, (uint32_t)*stride};
    value = ir_rewrite_terms(&finder.rewriter, value, 1);
    *stride = (int32_t)finder.stride;
    return value;
}
