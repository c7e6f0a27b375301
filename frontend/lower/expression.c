/* Expressions. Side effects become statements, in left-to-right order. */
#include "frontend/lower/lower.h"
#include "frontend/lower/whole.h"

Operand lower_apart(Lowering *lowering, const AstExpression *syntax, Want want, IrBlock *block) {
    IrBlock *outer = lowering->context.block;
    lowering->context.block = block;
    const Operand operand = lower_wanting(lowering, syntax, want);
    lowering->context.block = outer;
    return operand;
}

Operand lower_after(Lowering *lowering, Operand *earlier, int count, bool stay,
                    const AstExpression *syntax, Want want) {
    IrBlock effects = {0};
    const Operand operand = lower_apart(lowering, syntax, want, &effects);
    for (int i = 0; i < count && effects.first; i++)
        earlier[i] = operand_snapshot(lowering, earlier[i], &effects, stay);
    ir_splice(lowering->context.block, effects);
    return operand;
}

const IrExpression *lower_condition(Lowering *lowering, const AstExpression *syntax) {
    return operand_as(lowering, syntax->location, lower_expression(lowering, syntax), TYPE_BOOLEAN);
}

const IrExpression *lower_int(Lowering *lowering, const AstExpression *syntax) {
    return operand_as(lowering, syntax->location, lower_expression(lowering, syntax), TYPE_INT);
}

const IrExpression *lower_subscript(Lowering *lowering, MrLocation location, Operand index) {
    Arena *arena = lowering->arena;
    if (index.type->kind != TYPE_LONG)
        return operand_as(lowering, location, index, TYPE_INT);
    const IrExpression *value = scope_temporary(lowering, "index", operand_value(lowering, index));
    const IrExpression *low = ir_convert(arena, value, IR_INT);
    return ir_select(arena, ir_binary(arena, IR_EQUAL, ir_convert(arena, low, IR_LONG), value), low,
                     ir_int(arena, MR_FAR_INDEX));
}

static Operand lower_cast(Lowering *lowering, const AstExpression *syntax) {
    const Type *type = type_resolve(lowering, syntax->type, BOUNDS_OMITTED);
    const TypeKind kind = type->kind;
    Operand operand = lower_wanting(lowering, syntax->left, type_wants(type));
    if (operand.whole && (kind == TYPE_INT || kind == TYPE_BIT))
        return operand_scalar(lowering, whole_to_int(lowering, operand.whole));
    /* A cast to float asks for the rounding. */
    operand.whole = NULL;
    operand.has_literal = false;
    return operand_convert(lowering, syntax->location, operand, type, true);
}

typedef struct {
    Operand operand;
    IrBlock effects;
} Arm;

static Operand choose(Lowering *lowering, MrLocation location, const IrExpression *condition,
                      Arm *arms) {
    const Type *first = arms[0].operand.type;
    const Type *second = arms[1].operand.type;
    if (first->kind == TYPE_ERROR || second->kind == TYPE_ERROR)
        return operand_of_kind(lowering, TYPE_ERROR);
    const Type *type = type_is_number(first) && type_is_number(second)
                           ? lowering->primitives[type_common_kind(first->kind, second->kind)]
                           : first;
    if (type->kind == TYPE_TEXT)
        type = lowering->primitives[TYPE_STRING];
    if (type->leaf_count == 0)
        return operand_error(lowering, location, "'?:' does not apply to %s", type->name);
    if (type_is_scalar(type) && !arms[0].effects.first && !arms[1].effects.first)
        return operand_scalar(
            lowering, ir_select(lowering->arena, condition,
                                operand_as(lowering, location, arms[0].operand, type->kind),
                                operand_as(lowering, location, arms[1].operand, type->kind)));
    if (type->kind == TYPE_ARRAY && arms[0].effects.first)
        return operand_error(lowering, location, "an array in '?:' cannot have side effects");
    const Operand result = scope_declare(lowering, "choice", type, IR_LOCAL, NULL);
    IrBlock *outer = lowering->context.block;
    for (int i = 0; i < 2; i++) {
        lowering->context.block = &arms[i].effects;
        operand_assign(lowering, location, result, arms[i].operand);
    }
    lowering->context.block = outer;
    ir_if(lowering->arena, outer, condition, arms[0].effects, arms[1].effects);
    return result;
}

static Operand lower_logic(Lowering *lowering, const AstExpression *syntax) {
    const IrExpression *condition = lower_condition(lowering, syntax->left);
    Arm arms[2] = {0};
    const int lazy = syntax->operation == IR_OR;
    const Operand right = lower_apart(lowering, syntax->right, WANT_NARROW, &arms[lazy].effects);
    arms[lazy].operand = operand_scalar(
        lowering, operand_as(lowering, syntax->right->location, right, TYPE_BOOLEAN));
    arms[!lazy].operand = operand_scalar(lowering, ir_bool(lowering->arena, lazy));
    return choose(lowering, syntax->location, condition, arms);
}

/* Gives the two arms, and then the result. */
static void lower_arms(Lowering *lowering, const AstExpression *syntax, Want want,
                       Operand *operands) {
    const IrExpression *condition = lower_condition(lowering, syntax->left);
    Arm arms[2] = {0};
    operands[0] = arms[0].operand = lower_apart(lowering, syntax->right, want, &arms[0].effects);
    operands[1] = arms[1].operand = lower_apart(lowering, syntax->third, want, &arms[1].effects);
    operands[2] = choose(lowering, syntax->location, condition, arms);
}

static Operand lower_choice(Lowering *lowering, const AstExpression *syntax, Want want) {
    Operand operands[3];
    lower_peers(lowering, syntax, want, lower_arms, operands, 2);
    operands[2].has_literal = operands[0].has_literal || operands[1].has_literal;
    return operands[2];
}

static Operand lower_name(Lowering *lowering, const AstExpression *syntax) {
    const Operand *symbol = scope_find(lowering, syntax->name, syntax->location);
    if (symbol)
        return *symbol;
    Spelling spelling = {.typed = syntax->name};
    for (const Scope *scope = lowering->context.scope; scope->parent; scope = scope->parent)
        spelling_offer_keys(lowering, &spelling, scope->symbols);
    return module_report_unknown(lowering, NAME_VARIABLE, syntax->location, &spelling);
}

Operand lower_target(Lowering *lowering, const AstExpression *syntax) {
    const Operand target = lower_expression(lowering, syntax);
    return target.fixed
               ? operand_error(lowering, syntax->location, "%s cannot be changed", target.fixed)
               : target;
}

static Operand lower_step(Lowering *lowering, const AstExpression *syntax) {
    const Operand target =
        operand_snapshot(lowering, lower_target(lowering, syntax->left), NULL, true);
    const Operand before =
        syntax->kind == AST_POSTFIX ? operand_snapshot(lowering, target, NULL, false) : target;
    const Operand one = operand_scalar(lowering, ir_int(lowering->arena, 1));
    operand_assign(lowering, syntax->location, target,
                   lower_arithmetic(lowering, syntax->location, syntax->operation, target, one));
    return before;
}

Operand lower_expression(Lowering *lowering, const AstExpression *syntax) {
    return lower_wanting(lowering, syntax, WANT_NARROW);
}

Operand lower_wanting(Lowering *lowering, const AstExpression *syntax, Want want) {
    switch (syntax->kind) {
    case AST_LITERAL: return lower_literal(lowering, syntax, want);
    case AST_STRING: return text_literal(lowering, syntax->name);
    case AST_NAME: return lower_name(lowering, syntax);
    case AST_INDEX:
    case AST_MEMBER: return lower_selection(lowering, syntax, want);
    case AST_CALL: return lower_call(lowering, syntax, want);
    case AST_UNARY: return lower_unary(lowering, syntax, want);
    case AST_BINARY: return lower_binary(lowering, syntax, want);
    case AST_LOGICAL: return lower_logic(lowering, syntax);
    case AST_CONDITIONAL: return lower_choice(lowering, syntax, want);
    case AST_CAST: return lower_cast(lowering, syntax);
    case AST_PREFIX:
    case AST_POSTFIX: return lower_step(lowering, syntax);
    case AST_POP:
    case AST_PEEK: return lower_tape_read(lowering, syntax, true);
    case AST_BRACES:
    case AST_RANGE: break;
    }
    return operand_error(lowering, syntax->location, "braces initialise only an array");
}
