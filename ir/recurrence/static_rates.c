#include "ir/code/walk.h"
#include "ir/recurrence/recurrence.h"
#include "ir/transform/make_filter.h"
#include "ir/transform/simplify.h"
#include "ir/transform/tapes.h"

enum { MOST_CHOICES = 8 };

typedef struct {
    IrRewriter rewriter;
    const IrVariable *output;
} Chooser;

/* Lanes that push to different places would each need a store of their own. */
static bool choose_place(IrRewriter *rewriter, const IrStatement *push, IrBlock *output) {
    Arena *arena = rewriter->arena;
    if (push->variable != ((Chooser *)rewriter)->output || ir_is_literal(push->index) ||
        push->variable->length > MOST_CHOICES)
        return false;
    const IrExpression *place = ir_read(arena, ir_let(arena, output, "place", push->index));
    const IrExpression *value = ir_read(arena, ir_let(arena, output, "value", push->value));
    for (int32_t i = 0; i < push->variable->length; i++) {
        IrBlock store = {0};
        ir_assign(arena, &store, push->variable, ir_int(arena, i), value);
        ir_if(arena, output, ir_binary(arena, IR_EQUAL, place, ir_int(arena, i)), store,
              (IrBlock){0});
    }
    return true;
}

static void set_tally(Arena *arena, IrBlock *block, const IrVariable *output, int tally,
                      const IrExpression *value) {
    ir_assign(arena, block, output, ir_int(arena, output->length - IR_TALLY_LENGTH + tally), value);
}

IrBody ir_make_rates_static(Arena *arena, IrRecurrence *recurrence, MrRates *rates) {
    const IrNode *node = recurrence->first;
    const IrVariable *countdown = recurrence->countdown;
    const IrPhase *work = &node->filter->phases[MR_WORK];
    const int32_t width = countdown ? ((const IrChannel *)node->inputs->pdata[0])->item.width : 0;
    const int32_t pop = work->rates.pop;
    const int32_t window = recurrence->window = MAX(work->most.peek, work->most.pop);
    *rates = (MrRates){work->most.push + IR_TALLY_LENGTH, pop,
                       countdown ? MAX(window, IR_SHORTEST_WINDOW) + pop - width : window};
    IrBody body = ir_new_body(arena, *rates);
    IrMoved moved = {0};
    IrBody written = ir_lower_dynamic_tapes(arena, node->filter->code->bodies[MR_WORK].block, work,
                                            width, &moved);
    set_tally(arena, &written.block, body.output, IR_TALLY_PUSHED, moved.pushed);
    set_tally(arena, &written.block, body.output, IR_TALLY_FIRED, ir_int(arena, 1));
    const IrExpression *left = countdown ? ir_read(arena, countdown) : NULL;
    if (countdown)
        ir_assign(arena, &written.block, countdown, NULL,
                  ir_binary(arena, IR_ADD, left, moved.popped));
    Chooser chooser = {{arena, .statement = choose_place}, written.output};
    written.block = ir_rewrite_block(&chooser.rewriter, ir_simplify(arena, written.block, NULL));
    IrBlock firing = {0};
    const IrExpression *start =
        countdown && pop > width
            ? ir_read(arena,
                      ir_let(arena, &firing, "start",
                             ir_check(arena, IR_CHECK_BELOW, left, ir_int(arena, pop - width + 1),
                                      ir_site(arena, MR_FAULT_PEEK, work->function->location))))
            : ir_int(arena, 0);
    ir_embed_body(arena, written, &body, start, ir_int(arena, 0), NULL,
                  arena_map(arena, NULL, NULL), &firing);
    if (!countdown) {
        body.block = firing;
        return body;
    }
    for (int tally = 0; tally < IR_TALLY_LENGTH; tally++)
        set_tally(arena, &body.block, body.output, tally, ir_int(arena, 0));
    ir_if(arena, &body.block, ir_binary(arena, IR_LESS, left, ir_int(arena, pop)), firing,
          (IrBlock){0});
    ir_assign(arena, &body.block, countdown, NULL,
              ir_binary(arena, IR_ADD, left, ir_int(arena, -pop)));
    return body;
}
