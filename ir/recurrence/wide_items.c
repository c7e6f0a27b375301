/* A channel holds a double or a long as two words. In vectors, splitting and joining those takes
 * more shuffles than a light filter has arithmetic, so a reader gets the whole value instead. */
#include "ir/code/walk.h"
#include "ir/recurrence/recurrence.h"

typedef struct {
    IrRewriter rewriter;
    GHashTable *channels; /* to a table from the place of a low word to the whole value */
    int depth;            /* of the current statement */
} Forwarder;

static const IrExpression *value_at(const Forwarder *forwarder, const IrExpression *word,
                                    int32_t half) {
    GHashTable *values = g_hash_table_lookup(forwarder->channels, word->variable);
    return values && ir_is_literal(word->operands[0])
               ? g_hash_table_lookup(values, GINT_TO_POINTER(word->operands[0]->value.i - half))
               : NULL;
}

static const IrExpression *forward_read(IrRewriter *rewriter, const IrExpression *expression) {
    const Forwarder *forwarder = (Forwarder *)rewriter;
    if (!ir_is_join(expression->operation))
        return NULL;
    const IrExpression *value = value_at(forwarder, expression->operands[0], 0);
    return value && value->type == expression->type &&
                   value == value_at(forwarder, expression->operands[1], 1)
               ? value
               : NULL;
}

/* Whether this statement and the next store the two words of one scalar, side by side. */
static bool stores_wide(const IrStatement *low) {
    const IrStatement *high = low->next;
    return low->kind == IR_ASSIGN && low->value->operation == IR_LOW && ir_is_literal(low->index) &&
           high && high->kind == IR_ASSIGN && high->variable == low->variable &&
           high->value->operation == IR_HIGH && ir_is_int(high->index, low->index->value.i + 1) &&
           low->value->operands[0]->variable && !low->value->operands[0]->operands[0] &&
           low->value->operands[0]->variable == high->value->operands[0]->variable;
}

/* Each place of a channel is written once, so a store outside any branch or loop holds for good. */
static bool note_store(IrRewriter *rewriter, const IrStatement *statement, IrBlock *output) {
    Forwarder *forwarder = (Forwarder *)rewriter;
    Arena *arena = rewriter->arena;
    GHashTable *values = g_hash_table_lookup(forwarder->channels, statement->variable);
    if (values && !forwarder->depth && stores_wide(statement))
        g_hash_table_insert(
            values, GINT_TO_POINTER(statement->index->value.i),
            (gpointer)ir_read(arena, ir_let(arena, output, "item", statement->value->operands[0])));
    forwarder->depth++;
    ir_copy_statement(rewriter, statement, output);
    forwarder->depth--;
    return true;
}

IrBlock ir_forward_wide_items(Arena *arena, IrBlock iteration, const GPtrArray *channels) {
    g_autoptr(Arena) scratch = arena_new();
    Forwarder forwarder = {{arena, forward_read, .statement = note_store},
                           .channels = arena_map(scratch, NULL, NULL)};
    FOR_EACH (IrVariable, channel, channels)
        g_hash_table_insert(forwarder.channels, channel, arena_map(scratch, NULL, NULL));
    return ir_rewrite_block(&forwarder.rewriter, iteration);
}
