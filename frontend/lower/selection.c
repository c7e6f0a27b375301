/* Elements and members. Only the selected part of a peeked item is read, since a loop over
 * peek(1)[i] would otherwise copy the whole array in every trip. */
#include "frontend/lower/lower.h"
#include "ir/code/walk.h"

#include <string.h>

/* Gives only a type, for as long as `peeked` has a start. */
static Operand lower_part(Lowering *lowering, const AstExpression *syntax, Want want,
                          Peeked *peeked);

static Operand take_off_tape(Lowering *lowering, Operand part, Peeked *peeked) {
    if (peeked->start && !operand_failed(part))
        part = lower_copy_peeked(lowering, part.type, *peeked);
    peeked->start = NULL;
    return part;
}

static bool may_pop(const Lowering *lowering, IrBlock effects) {
    g_autoptr(GHashTable) called = g_hash_table_new(NULL, NULL);
    bool pops = ir_summarise_with_calls(effects, called).kinds & 1U << IR_POP;
    g_autoptr(GList) functions = g_hash_table_get_keys(called);
    for (const GList *each = functions; each; each = each->next)
        pops |= !g_hash_table_contains(lowering->finished, each->data);
    return pops;
}

static Operand skip_to(Lowering *lowering, const Type *part, const IrExpression *scalars,
                       Peeked *peeked) {
    peeked->start = scope_temporary(lowering, "start",
                                    ir_binary(lowering->arena, IR_ADD, peeked->start, scalars));
    return (Operand){.type = part};
}

static Operand lower_index(Lowering *lowering, const AstExpression *syntax, Peeked *peeked) {
    Arena *arena = lowering->arena;
    Operand array = lower_part(lowering, syntax->left, WANT_NARROW, peeked);
    IrBlock effects = {0};
    const Operand subscript = lower_apart(lowering, syntax->right, WANT_NARROW, &effects);
    if (peeked->start && may_pop(lowering, effects))
        array = take_off_tape(lowering, array, peeked);
    if (!peeked->start && effects.first)
        array = operand_snapshot(lowering, array, &effects, true);
    ir_splice(lowering->context.block, effects);
    const IrExpression *index = lower_subscript(lowering, syntax->right->location, subscript);
    if (operand_failed(array))
        return array;
    if (array.type->kind != TYPE_ARRAY)
        return operand_error(lowering, syntax->left->location, "this is %s, not an array",
                             array.type->name);
    index = ir_check(arena, IR_CHECK_BELOW, index, array.type->bound,
                     ir_site(arena, MR_FAULT_INDEX, syntax->location));
    if (!peeked->start)
        return operand_element(lowering, array, index);
    const Type *element = array.type->element;
    return skip_to(lowering, element,
                   ir_binary(arena, IR_MULTIPLY, index, type_size(lowering, element)), peeked);
}

static Operand select_member(Lowering *lowering, Operand record, guint place, Peeked *peeked) {
    const Member *const *members = (const Member *const *)record.type->members->pdata;
    if (!peeked->start)
        return operand_member(record, members[place]);
    const IrExpression *before = ir_int(lowering->arena, 0);
    for (guint i = 0; i < place; i++)
        before = ir_binary(lowering->arena, IR_ADD, before, type_size(lowering, members[i]->type));
    return skip_to(lowering, members[place]->type, before, peeked);
}

static Operand lower_member(Lowering *lowering, const AstExpression *syntax, Want want,
                            Peeked *peeked) {
    const Operand record = lower_part(lowering, syntax->left, want, peeked);
    if (operand_failed(record))
        return record;
    if (record.type->element && strcmp(syntax->name, "length") == 0) {
        Operand length = operand_scalar(lowering, record.type->bound);
        length.fixed = "the length of an array";
        peeked->start = NULL;
        return length;
    }
    Spelling spelling = {.typed = syntax->name};
    for (guint i = 0; record.type->members && i < record.type->members->len; i++) {
        const Member *member = record.type->members->pdata[i];
        if (strcmp(member->name, syntax->name) == 0)
            return select_member(lowering, record, i, peeked);
    }
    for (guint i = 0; record.type->members && i < record.type->members->len; i++)
        spelling_offer(&spelling, ((const Member *)record.type->members->pdata[i])->name);
    return spelling_error(
        lowering, syntax->location,
        arena_format(lowering->arena, "%s has no field", type_describe(lowering, record.type)),
        &spelling);
}

static Operand lower_part(Lowering *lowering, const AstExpression *syntax, Want want,
                          Peeked *peeked) {
    switch (syntax->kind) {
    case AST_INDEX: return lower_index(lowering, syntax, peeked);
    case AST_MEMBER: return lower_member(lowering, syntax, want, peeked);
    case AST_PEEK: return lower_peek_in_place(lowering, syntax, peeked);
    default: return lower_wanting(lowering, syntax, want);
    }
}

Operand lower_selection(Lowering *lowering, const AstExpression *syntax, Want want) {
    Peeked peeked = {0};
    const Operand part = lower_part(lowering, syntax, want, &peeked);
    return take_off_tape(lowering, part, &peeked);
}
