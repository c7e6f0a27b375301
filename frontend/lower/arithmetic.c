/* The operators. */
#include "frontend/lower/lower.h"
#include "frontend/lower/whole.h"

static bool is_string(Operand operand) {
    return operand.type->kind == TYPE_STRING || operand.type->kind == TYPE_TEXT;
}

/* Checks take only ints, so a long's gets whether it is 0. A kernel then goes on with 1. */
static const IrExpression *check_divisor(Lowering *lowering, MrLocation location,
                                         const IrExpression *divisor) {
    Arena *arena = lowering->arena;
    const MrSite *site = ir_site(arena, MR_FAULT_DIVISOR, location);
    if (divisor->type == IR_INT)
        return ir_check(arena, IR_CHECK_DIVISOR, divisor, NULL, site);
    divisor = scope_temporary(lowering, "divisor", divisor);
    const IrExpression *is_sound = ir_convert(arena, divisor, IR_BOOL);
    ir_require(arena, lowering->context.block,
               ir_check(arena, IR_CHECK_DIVISOR, ir_convert(arena, is_sound, IR_INT), NULL, site));
    return ir_select(arena, is_sound, divisor, ir_real(arena, IR_LONG, 1));
}

static Operand compute(Lowering *lowering, MrLocation location, IrOperation operation, Operand left,
                       Operand right) {
    if (operand_failed(left) || operand_failed(right))
        return operand_of_kind(lowering, TYPE_ERROR);
    if (operation == IR_ADD && (is_string(left) || is_string(right)))
        return text_join(lowering, location, left, right);
    if (left.type->is_vector || right.type->is_vector)
        return vector_arithmetic(lowering, location, operation, left, right);
    TypeKind kind = type_common_kind(left.type->kind, right.type->kind);
    const bool whole_only = !ir_operation_takes(operation, IR_FLOAT);
    if (!type_is_number(left.type) || !type_is_number(right.type) ||
        (whole_only && kind > TYPE_LONG))
        return operand_error(lowering, location, "'%s' does not apply to %s and %s%s",
                             ir_operation_spelling(operation), type_describe(lowering, left.type),
                             type_describe(lowering, right.type),
                             operation == IR_REMAINDER && kind <= TYPE_DOUBLE ? "; use fmod" : "");
    if (type_is_complex(lowering->primitives[kind]))
        return complex_arithmetic(lowering, location, operation, left, right);
    /* A shift keeps the type of what it shifts. */
    kind = ir_operation_class(operation) == IR_CLASS_SHIFT ? left.type->kind : kind;
    if (kind != TYPE_BOOLEAN || !ir_operation_takes(operation, IR_BOOL))
        kind = MAX(kind, TYPE_INT);
    const IrExpression *second = operand_value(
        lowering, operand_convert(lowering, location, right, lowering->primitives[kind], true));
    if (kind <= TYPE_LONG && (operation == IR_DIVIDE || operation == IR_REMAINDER))
        second = check_divisor(lowering, location, second);
    const Operand result =
        operand_scalar(lowering, ir_binary(lowering->arena, operation,
                                           operand_as(lowering, location, left, kind), second));
    return whole_record(lowering, result, operation, (Operand[]){left, right}, 2);
}

Operand lower_arithmetic(Lowering *lowering, MrLocation location, IrOperation operation,
                         Operand left, Operand right) {
    Operand result = compute(lowering, location, operation, left, right);
    result.has_literal = (left.has_literal || right.has_literal) && !ir_is_comparison(operation) &&
                         type_is_number(result.type);
    return result;
}

static void lower_sides(Lowering *lowering, const AstExpression *syntax, Want want,
                        Operand *sides) {
    sides[0] = lower_wanting(lowering, syntax->left, want);
    sides[1] = lower_after(lowering, sides, 1, false, syntax->right, want);
}

Operand lower_binary(Lowering *lowering, const AstExpression *syntax, Want want) {
    Operand sides[2];
    lower_peers(lowering, syntax, ir_is_comparison(syntax->operation) ? WANT_NARROW : want,
                lower_sides, sides, 2);
    return lower_arithmetic(lowering, syntax->location, syntax->operation, sides[0], sides[1]);
}

Operand lower_unary(Lowering *lowering, const AstExpression *syntax, Want want) {
    Arena *arena = lowering->arena;
    const IrOperation operation = syntax->operation;
    if (operation == IR_NOT)
        return operand_scalar(lowering,
                              ir_unary(arena, IR_NOT, lower_condition(lowering, syntax->left)));
    const Operand operand = lower_wanting(lowering, syntax->left, want);
    const TypeKind kind = operand.type->kind;
    if (operand_failed(operand))
        return operand;
    if (operand.type->is_vector && operation == IR_NEGATE)
        return vector_arithmetic(lowering, syntax->location, IR_MULTIPLY, operand,
                                 operand_scalar(lowering, ir_float(arena, -1)));
    if (!type_is_number(operand.type) || (operation == IR_COMPLEMENT && kind > TYPE_LONG))
        return operand_error(lowering, syntax->location, "'%s' does not apply to %s",
                             ir_operation_spelling(operation),
                             type_describe(lowering, operand.type));
    Operand result =
        type_is_complex(operand.type)
            ? complex_function(lowering, syntax->location, IR_NEGATE, &operand)
            : operand_scalar(lowering, ir_unary(arena, operation,
                                                operand_as(lowering, syntax->location, operand,
                                                           MAX(kind, TYPE_INT))));
    result.has_literal = operand.has_literal;
    return whole_record(lowering, result, operation, &operand, 1);
}
