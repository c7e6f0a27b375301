/* A kernel cannot print. Where the filter would, it pushes a record instead: the state before that
 * firing, which ends with the position in the input. The host runs just those firings again. */
#include "ir/code/walk.h"
#include "ir/recurrence/recurrence.h"
#include "ir/transform/make_filter.h"

typedef struct {
    IrRewriter rewriter;
    const IrVariable *pushed;
    int32_t length; /* of a record */
} Recorder;

bool ir_always_prints(IrBlock block) {
    IR_EACH (statement, block)
        if (statement->kind == IR_PRINT ||
            (statement->kind == IR_FOR && ir_always_prints(statement->body)) ||
            (statement->kind == IR_IF && ir_always_prints(statement->body) &&
             ir_always_prints(statement->otherwise)))
            return true;
    return false;
}

static bool note_print(IrRewriter *rewriter, const IrStatement *statement, IrBlock *output) {
    const Recorder *recorder = (Recorder *)rewriter;
    if (statement->kind != IR_PRINT)
        return false;
    if (statement->value)
        ir_require(rewriter->arena, output, statement->value);
    ir_assign(rewriter->arena, output, recorder->pushed, NULL,
              ir_int(rewriter->arena, recorder->length));
    return true;
}

IrBody ir_record_prints(Arena *arena, IrBody work, const GPtrArray *fields, MrRates *rates) {
    const IrVariable *position = fields->pdata[fields->len - 1];
    const int32_t length = position->slot + 1;
    const bool has_tally = work.output->length > 0;
    rates->push = length + IR_TALLY_LENGTH;
    IrBody body = ir_new_body(arena, *rates);
    FOR_EACH (const IrVariable, field, fields)
        for (int32_t i = 0; i < field->length; i += ir_words(field->type))
            ir_assign(
                arena, &body.block, body.output, ir_int(arena, field->slot + i),
                ir_load(arena, field->type, field, field->is_array ? ir_int(arena, i) : NULL));
    Recorder recorder = {{arena, .statement = note_print},
                         ir_let(arena, &body.block, "recorded", ir_int(arena, 0)),
                         length};
    work.block = ir_rewrite_block(&recorder.rewriter, work.block);
    ir_embed_body(arena, work, &body, ir_int(arena, 0), ir_int(arena, length), NULL,
                  arena_map(arena, NULL, NULL), &body.block);
    ir_assign(arena, &body.block, body.output, ir_int(arena, length + IR_TALLY_PUSHED),
              ir_read(arena, recorder.pushed));
    if (!has_tally)
        ir_assign(arena, &body.block, body.output, ir_int(arena, length + IR_TALLY_FIRED),
                  ir_int(arena, 1));
    ir_assign(arena, &body.block, position, NULL,
              ir_binary(arena, IR_ADD, ir_read(arena, position), ir_int(arena, rates->pop)));
    return body;
}
