/* How many digits a literal keeps. A float literal is a float, as in StreamIt, unless a double is
 * wanted: by the place that its expression goes to, or by another operand there. The same goes for
 * a function of ints, such as sqrt(2), and for a whole number that only a long can hold. */
#include "frontend/lower/lower.h"

Operand lower_literal(Lowering *lowering, const AstExpression *syntax, Want want) {
    Arena *arena = lowering->arena;
    const AstLiteral *literal = &syntax->literal;
    if (want == WANT_LONG && literal->may_be_long)
        return operand_scalar(lowering,
                              ir_literal(arena, IR_LONG, (MrNumber){.l = literal->as_long}));
    const bool is_double = want != WANT_NARROW && literal->may_be_double;
    if (!is_double && literal->warning)
        g_ptr_array_add(lowering->rounded, (gpointer)syntax);
    const bool is_imaginary = literal->type == TYPE_COMPLEX;
    const IrExpression *value =
        is_double ? ir_real(arena, IR_DOUBLE, literal->as_double)
                  : ir_literal(arena,
                               is_imaginary ? IR_FLOAT
                                            : type_computed_as(lowering->primitives[literal->type]),
                               literal->value);
    Operand operand = is_imaginary ? operand_complex(lowering, ir_zero(arena, value->type), value)
                                   : operand_scalar(lowering, value);
    operand.has_literal = !is_double && (literal->may_be_double || literal->may_be_long);
    return operand;
}

void lower_warn_of_literals(Lowering *lowering) {
    FOR_EACH (const AstExpression, syntax, lowering->rounded)
        diagnostics_warning(lowering->diagnostics, syntax->location, "%s", syntax->literal.warning);
    g_ptr_array_set_size(lowering->rounded, 0);
}

void lower_start_trial(Lowering *lowering, Trial *trial) {
    *trial = (Trial){
        .outer = lowering->context.block, lowering->rounded->len, lowering->diagnostics->errors};
    lowering->context.block = &trial->block;
}

bool lower_finish_trial(Lowering *lowering, Trial *trial, bool discards) {
    lowering->context.block = trial->outer;
    discards &= lowering->diagnostics->errors == trial->errors;
    if (discards)
        g_ptr_array_set_size(lowering->rounded, (gint)trial->rounded);
    else
        ir_splice(trial->outer, trial->block);
    return discards;
}

/* What a trial finds is remembered, or else nested trials would take exponential time. */
void lower_peers(Lowering *lowering, const AstExpression *syntax, Want want, PeerLowering *lower,
                 Operand *operands, int count) {
    GHashTable *choices = lowering->context.choices;
    const Want *found = g_hash_table_lookup(choices, syntax);
    want = found ? *found : want;
    Trial trial;
    lower_start_trial(lowering, &trial);
    lower(lowering, syntax, want, operands);
    Want widest = WANT_NARROW;
    bool has_literal = false;
    for (int i = 0; i < count; i++) {
        widest = MAX(widest, type_wants(operands[i].type));
        has_literal |= operands[i].has_literal;
    }
    if (!lower_finish_trial(lowering, &trial,
                            !found && has_literal && widest != WANT_NARROW && widest != want))
        return;
    g_hash_table_insert(choices, (gpointer)syntax,
                        arena_copy(lowering->arena, &widest, sizeof widest));
    lower(lowering, syntax, widest, operands);
}
