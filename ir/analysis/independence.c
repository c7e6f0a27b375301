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
    GHashTable *indices[2]; /* of this trip in the input and the output, plus one */
    bool is_refuted;
} Prover;

/* An inner loop's first trip stands for it. */
static const IrExpression *take_zero(IrRewriter *rewriter, const IrExpression *expression) {
    return expression->operation == IR_LOAD ? ir_zero(rewriter->arena, expression->type) : NULL;
}

static void note_index(Prover *prover, const IrVariable *array, const IrExpression *index) {
    const bool is_output = array == prover->body.output;
    if (!is_output && array != prover->body.input)
        return;
    index = ir_rewrite_expression(&prover->sampler, index);
    const int32_t value = ir_is_literal(index) ? CLAMP(index->value.i, 0, array->length - 1) : 0;
    if (g_hash_table_size(prover->indices[is_output]) == 0)
        *(is_output ? &prover->touch->write : &prover->touch->read) = value;
    g_hash_table_add(prover->indices[is_output], GINT_TO_POINTER(value + 1));
}

/* Empties the set. */
static void count_indices(GHashTable *indices, int32_t *count, int32_t *width) {
    *count = (int32_t)g_hash_table_size(indices);
    *width = 4;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, indices);
    for (gpointer key = NULL; g_hash_table_iter_next(&iterator, &key, NULL);)
        for (int32_t bit = 1; bit < *width; bit *= 2)
            if (!g_hash_table_contains(indices,
                                       GINT_TO_POINTER(((GPOINTER_TO_INT(key) - 1) ^ bit) + 1)))
                *width = bit;
    g_hash_table_remove_all(indices);
}

static void note_access(Prover *prover, const IrVariable *array, const IrExpression *index,
                        bool writes) {
    note_index(prover, array, index);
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
    Prover prover = {{note_store, note_load},
                     .body = body,
                     .elements = arena_map(scratch, NULL, NULL),
                     .indices = {arena_map(scratch, NULL, NULL), arena_map(scratch, NULL, NULL)}};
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
        ir_visit_block(&prover.visitor, ir_evaluate_partly(code, block, &evaluation));
        if (prover.is_refuted || evaluation.budget < 0)
            return NULL;
        count_indices(prover.indices[0], &prover.touch->reads, &prover.touch->read_width);
        count_indices(prover.indices[1], &prover.touch->writes, &prover.touch->write_width);
    }
    return arena_copy(arena, touches, sizeof *touches * trips);
}

bool ir_is_straight(IrBody body, IrBlock block) {
    g_autoptr(GHashTable) nested = g_hash_table_new(NULL, NULL);
    IR_EACH (statement, block) {
        if (!statement->body.first && !statement->otherwise.first)
            continue;
        ir_collect_written(statement, nested);
        ir_collect_read(statement->body, nested);
        ir_collect_read(statement->otherwise, nested);
    }
    return !g_hash_table_contains(nested, body.input) &&
           !g_hash_table_contains(nested, body.output);
}
