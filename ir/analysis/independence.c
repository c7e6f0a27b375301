#include "ir/analysis/independence.h"

#include "ir/code/walk.h"
#include "ir/interpret/partial_evaluation.h"

enum { BUDGET = 1000000 }; /* nodes */

enum { NO_TRIP = 0, SEVERAL_TRIPS = -1 };

typedef struct {
    int32_t trip; /* counted from 1 */
    bool is_written;
} Element;

typedef struct {
    IrVisitor visitor;
    IrRewriter sampler;
    IrBody body;
    GHashTable *elements; /* array that the loop writes to its Elements */
    int32_t trip;
    IrTouch *touch;
    bool is_refuted;
} Prover;

/* An inner loop's first trip stands for it. */
static const IrExpression *take_zero(IrRewriter *rewriter, const IrExpression *expression) {
    return expression->operation == IR_LOAD ? ir_zero(rewriter->arena, expression->type) : NULL;
}

static void note_first(Prover *prover, const IrVariable *array, const IrExpression *index) {
    int32_t *first = array == prover->body.input    ? &prover->touch->read
                     : array == prover->body.output ? &prover->touch->write
                                                    : NULL;
    if (!first || *first >= 0)
        return;
    index = ir_rewrite_expression(&prover->sampler, index);
    *first = ir_is_literal(index) ? CLAMP(index->value.i, 0, array->length - 1) : 0;
}

static void note_access(Prover *prover, const IrVariable *array, const IrExpression *index,
                        bool writes) {
    note_first(prover, array, index);
    Element *elements = g_hash_table_lookup(prover->elements, array);
    if (!elements)
        return;
    if (!ir_is_literal(index) || index->value.i < 0 || index->value.i >= array->length) {
        prover->is_refuted = true;
        return;
    }
    Element *element = &elements[index->value.i];
    element->trip =
        element->trip == NO_TRIP || element->trip == prover->trip ? prover->trip : SEVERAL_TRIPS;
    element->is_written |= writes;
    prover->is_refuted |= element->is_written && element->trip == SEVERAL_TRIPS;
}

static void note_store(IrVisitor *visitor, const IrStatement *statement) {
    if (statement->kind == IR_ASSIGN && statement->index)
        note_access((Prover *)visitor, statement->variable, statement->index, true);
}

static void note_load(IrVisitor *visitor, const IrExpression *load) {
    if (load->operation == IR_LOAD && load->operands[0])
        note_access((Prover *)visitor, load->variable, load->operands[0], false);
}

const IrTouch *ir_prove_independence(Arena *arena, IrBody body, IrBlock block,
                                     const IrVariable *counter, int32_t trips) {
    if (trips > BUDGET)
        return NULL;
    g_autoptr(Arena) scratch = arena_new();
    Prover prover = {
        {note_store, note_load}, .body = body, .elements = arena_map(scratch, NULL, NULL)};
    GHashTable *written = arena_map(scratch, NULL, NULL);
    IR_EACH (statement, block)
        ir_collect_written(statement, written);
    IR_EACH_IN_SET (array, written)
        if (array->is_array)
            g_hash_table_insert(prover.elements, (gpointer)array,
                                ARENA_ARRAY(scratch, Element, array->length));

    IrTouch *touches = ARENA_ARRAY(scratch, IrTouch, trips);
    IrPartialEvaluation evaluation = {arena_map(scratch, NULL, NULL), prover.elements, BUDGET};
    for (int32_t trip = 0; trip < trips; trip++) {
        g_autoptr(Arena) code = arena_new();
        g_hash_table_remove_all(evaluation.known);
        g_hash_table_insert(evaluation.known, (gpointer)counter, (gpointer)ir_int(code, trip));
        prover.sampler = (IrRewriter){code, .expression = take_zero};
        prover.trip = trip + 1;
        prover.touch = &touches[trip];
        *prover.touch = (IrTouch){-1, -1};
        ir_visit_block(&prover.visitor, ir_evaluate_partly(code, block, &evaluation));
        if (prover.is_refuted || evaluation.budget < 0)
            return NULL;
    }
    return arena_copy(arena, touches, sizeof *touches * trips);
}
