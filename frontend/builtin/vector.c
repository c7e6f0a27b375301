/* float2, float3 and float4, whose arithmetic goes element by element. */
#include "frontend/lower/lower.h"

static Operand element_of(Operand operand, guint index) {
    return operand.type->is_vector ? operand_member(operand, operand.type->members->pdata[index])
                                   : operand;
}

Operand vector_arithmetic(Lowering *lowering, MrLocation location, IrOperation operation,
                          Operand left, Operand right) {
    Arena *arena = lowering->arena;
    const Type *type = left.type->is_vector ? left.type : right.type;
    const Type *other = left.type->is_vector ? right.type : left.type;
    const bool compares = ir_operation_class(operation) == IR_CLASS_EQUALITY;
    const bool computes = ir_is_arithmetic(operation) && ir_operation_takes(operation, IR_FLOAT);
    if ((other != type && !type_is_scalar(other)) || (!compares && !computes))
        return operand_error(lowering, location, "'%s' does not apply to %s and %s",
                             ir_operation_spelling(operation), type_describe(lowering, left.type),
                             type_describe(lowering, right.type));
    left = operand_snapshot(lowering, left, NULL, false);
    right = operand_snapshot(lowering, right, NULL, false);
    Leaf *leaves = ARENA_ARRAY(arena, Leaf, type->leaf_count);
    const IrExpression *verdict = ir_bool(arena, operation == IR_EQUAL);
    for (int i = 0; i < type->leaf_count; i++) {
        leaves[i].value = operand_as(lowering, location,
                                     lower_arithmetic(lowering, location, operation,
                                                      element_of(left, i), element_of(right, i)),
                                     compares ? TYPE_BOOLEAN : TYPE_FLOAT);
        if (compares)
            verdict =
                ir_binary(arena, operation == IR_EQUAL ? IR_AND : IR_OR, verdict, leaves[i].value);
    }
    return compares ? operand_scalar(lowering, verdict) : (Operand){type, .leaves = leaves};
}

Operand vector_construct(Lowering *lowering, const AstExpression *syntax, const Type *type) {
    const Operand *elements = lower_list(lowering, syntax->location, type->name, type->leaf_count,
                                         syntax->list, WANT_NARROW);
    if (!elements)
        return operand_of_kind(lowering, TYPE_ERROR);
    Leaf *leaves = ARENA_ARRAY(lowering->arena, Leaf, type->leaf_count);
    FOR_EACH (const AstExpression, element, syntax->list)
        leaves[element_index].value =
            operand_as(lowering, element->location, elements[element_index], TYPE_FLOAT);
    return (Operand){type, .leaves = leaves};
}
