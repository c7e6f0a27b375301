/* Expressions. Side effects become statements, in left-to-right order. */
#include "frontend/lower/lower.h"
#include "frontend/lower/whole.h"

#include <string.h>

/* Lowers into a block of its own. */
static Operand lower_apart(Lowering *lowering, const AstExpression *syntax, IrBlock *block) {
    IrBlock *outer = lowering->context.block;
    lowering->context.block = block;
    const Operand operand = lower_expression(lowering, syntax);
    lowering->context.block = outer;
    return operand;
}

Operand lower_after(Lowering *lowering, Operand *earlier, int count, bool stay,
                    const AstExpression *syntax) {
    IrBlock effects = {0};
    const Operand operand = lower_apart(lowering, syntax, &effects);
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

static Operand lower_literal(Lowering *lowering, const AstExpression *syntax) {
    Arena *arena = lowering->arena;
    if (syntax->literal_type == TYPE_COMPLEX)
        return operand_complex(lowering, ir_float(arena, 0), ir_float(arena, syntax->value.f));
    const IrType type = syntax->literal_type == TYPE_BOOLEAN
                            ? IR_BOOL
                            : type_stored_as(lowering->primitives[syntax->literal_type]);
    return operand_scalar(lowering, ir_literal(arena, type, syntax->value));
}

static bool is_string(Operand operand) {
    return operand.type->kind == TYPE_STRING || operand.type->kind == TYPE_TEXT;
}

Operand lower_arithmetic(Lowering *lowering, MrLocation location, IrOperation operation,
                         Operand left, Operand right) {
    Arena *arena = lowering->arena;
    if (operand_failed(left) || operand_failed(right))
        return operand_of_kind(lowering, TYPE_ERROR);
    if (operation == IR_ADD && (is_string(left) || is_string(right)))
        return text_join(lowering, location, left, right);
    if (left.type->is_vector || right.type->is_vector)
        return vector_arithmetic(lowering, location, operation, left, right);
    TypeKind kind = MAX(left.type->kind, right.type->kind);
    const bool whole_only = !ir_operation_takes(operation, IR_FLOAT);
    if (!type_is_number(left.type) || !type_is_number(right.type) ||
        (whole_only && kind > TYPE_INT))
        return operand_error(lowering, location, "'%s' does not apply to %s and %s",
                             ir_operation_spelling(operation), type_describe(lowering, left.type),
                             type_describe(lowering, right.type));
    if (kind == TYPE_COMPLEX)
        return complex_arithmetic(lowering, location, operation, left, right);
    if (kind != TYPE_BOOLEAN || !ir_operation_takes(operation, IR_BOOL))
        kind = MAX(kind, TYPE_INT);
    const IrExpression *second = operand_as(lowering, location, right, kind);
    if (kind == TYPE_INT && (operation == IR_DIVIDE || operation == IR_REMAINDER))
        second = ir_check(arena, IR_CHECK_DIVISOR, second, NULL,
                          ir_site(arena, MR_FAULT_DIVISOR, location));
    const Operand result = operand_scalar(
        lowering, ir_binary(arena, operation, operand_as(lowering, location, left, kind), second));
    return whole_record(lowering, result, operation, (Operand[]){left, right}, 2);
}

static Operand lower_unary(Lowering *lowering, const AstExpression *syntax) {
    Arena *arena = lowering->arena;
    const IrOperation operation = syntax->operation;
    if (operation == IR_NOT)
        return operand_scalar(lowering,
                              ir_unary(arena, IR_NOT, lower_condition(lowering, syntax->left)));
    const Operand operand = lower_expression(lowering, syntax->left);
    const TypeKind kind = operand.type->kind;
    if (operand_failed(operand))
        return operand;
    if (operand.type->is_vector && operation == IR_NEGATE)
        return vector_arithmetic(lowering, syntax->location, IR_MULTIPLY, operand,
                                 operand_scalar(lowering, ir_float(arena, -1)));
    if (!type_is_number(operand.type) || (operation == IR_COMPLEMENT && kind > TYPE_INT))
        return operand_error(lowering, syntax->location, "'%s' does not apply to %s",
                             ir_operation_spelling(operation),
                             type_describe(lowering, operand.type));
    if (kind == TYPE_COMPLEX)
        return complex_function(lowering, syntax->location, IR_NEGATE, &operand);
    const Operand result = operand_scalar(
        lowering, ir_unary(arena, operation,
                           operand_as(lowering, syntax->location, operand, MAX(kind, TYPE_INT))));
    return whole_record(lowering, result, operation, &operand, 1);
}

static Operand lower_cast(Lowering *lowering, const AstExpression *syntax) {
    const TypeKind kind = syntax->literal_type;
    Operand operand = lower_expression(lowering, syntax->left);
    if (operand.whole && (kind == TYPE_INT || kind == TYPE_BIT))
        return operand_scalar(lowering, whole_to_int(lowering, operand.whole));
    operand.whole = NULL; /* a cast to float asks for the rounding */
    return operand_convert(lowering, syntax->location, operand, lowering->primitives[kind], true);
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
    const Type *type = type_is_number(first) && type_is_number(second) && second->kind > first->kind
                           ? second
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

static Operand lower_choice(Lowering *lowering, const AstExpression *syntax) {
    const IrExpression *condition = lower_condition(lowering, syntax->left);
    Arm arms[2] = {0};
    if (syntax->kind == AST_CONDITIONAL) {
        arms[0].operand = lower_apart(lowering, syntax->right, &arms[0].effects);
        arms[1].operand = lower_apart(lowering, syntax->third, &arms[1].effects);
    } else {
        const int lazy = syntax->operation == IR_OR;
        const Operand right = lower_apart(lowering, syntax->right, &arms[lazy].effects);
        arms[lazy].operand = operand_scalar(
            lowering, operand_as(lowering, syntax->right->location, right, TYPE_BOOLEAN));
        arms[!lazy].operand = operand_scalar(lowering, ir_bool(lowering->arena, lazy));
    }
    return choose(lowering, syntax->location, condition, arms);
}

static Operand lower_index(Lowering *lowering, const AstExpression *syntax) {
    Arena *arena = lowering->arena;
    Operand array = lower_expression(lowering, syntax->left);
    const IrExpression *index =
        operand_as(lowering, syntax->right->location,
                   lower_after(lowering, &array, 1, true, syntax->right), TYPE_INT);
    if (operand_failed(array))
        return array;
    if (array.type->kind != TYPE_ARRAY)
        return operand_error(lowering, syntax->left->location, "this is %s, not an array",
                             array.type->name);
    return operand_element(lowering, array,
                           ir_check(arena, IR_CHECK_BELOW, index, array.type->bound,
                                    ir_site(arena, MR_FAULT_INDEX, syntax->location)));
}

static Operand lower_member(Lowering *lowering, const AstExpression *syntax) {
    const Operand record = lower_expression(lowering, syntax->left);
    if (operand_failed(record))
        return record;
    Spelling spelling = {.typed = syntax->name};
    for (guint i = 0; record.type->members && i < record.type->members->len; i++) {
        const Member *member = record.type->members->pdata[i];
        if (strcmp(member->name, syntax->name) == 0)
            return operand_member(record, member);
    }
    for (guint i = 0; record.type->members && i < record.type->members->len; i++)
        spelling_offer(&spelling, ((const Member *)record.type->members->pdata[i])->name);
    return spelling_error(
        lowering, syntax->location,
        arena_format(lowering->arena, "%s has no field", type_describe(lowering, record.type)),
        &spelling);
}

static Operand lower_name(Lowering *lowering, const AstExpression *syntax) {
    const Operand *symbol = scope_find(lowering, syntax->name);
    if (symbol)
        return *symbol;
    Spelling spelling = {.typed = syntax->name};
    for (const Scope *scope = lowering->context.scope; scope; scope = scope->parent)
        spelling_offer_keys(lowering, &spelling, scope->symbols);
    spelling_offer_keys(lowering, &spelling, lowering->libraries);
    return spelling_error(lowering, syntax->location, "unknown variable", &spelling);
}

Operand lower_target(Lowering *lowering, const AstExpression *syntax) {
    const Operand target = lower_expression(lowering, syntax);
    return target.fixed ? operand_error(lowering, syntax->location,
                                        "the stream parameter '%s' cannot be changed", target.fixed)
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
    switch (syntax->kind) {
    case AST_LITERAL: return lower_literal(lowering, syntax);
    case AST_STRING: return text_literal(lowering, syntax->name);
    case AST_NAME: return lower_name(lowering, syntax);
    case AST_INDEX: return lower_index(lowering, syntax);
    case AST_MEMBER: return lower_member(lowering, syntax);
    case AST_CALL: return lower_call(lowering, syntax);
    case AST_UNARY: return lower_unary(lowering, syntax);
    case AST_BINARY: {
        Operand left = lower_expression(lowering, syntax->left);
        const Operand right = lower_after(lowering, &left, 1, false, syntax->right);
        return lower_arithmetic(lowering, syntax->location, syntax->operation, left, right);
    }
    case AST_LOGICAL:
    case AST_CONDITIONAL: return lower_choice(lowering, syntax);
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
