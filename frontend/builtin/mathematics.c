/* The mathematical functions that every program has. */
#include "frontend/lower/lower.h"
#include "frontend/lower/whole.h"

#include <float.h>

/* A call whose arguments are all numbers. */
typedef struct {
    Lowering *lowering;
    const AstExpression *syntax;
    IrOperation operation;
    const Operand *operands;
    TypeKind kind; /* to which they are promoted, which is a float at least */
} Call;

static const IrExpression *argument(const Call *call, int number) {
    return operand_as(call->lowering, call->syntax->location, call->operands[number], call->kind);
}

static Operand refuse(const Call *call, const Type *type) {
    return operand_error(call->lowering, call->syntax->location, "'%s' does not apply to %s",
                         call->syntax->name, type_describe(call->lowering, type));
}

static bool is_complex(const Call *call) {
    return call->kind >= TYPE_COMPLEX;
}

static Operand on_complex(const Call *call) {
    Lowering *lowering = call->lowering;
    const Type *type = lowering->primitives[type_common_kind(call->kind, TYPE_COMPLEX)];
    Operand operands[2];
    for (guint i = 0; i < call->syntax->list->len; i++)
        operands[i] =
            operand_convert(lowering, call->syntax->location, call->operands[i], type, false);
    return complex_function(lowering, call->syntax->location, call->operation, operands);
}

/* No floating type holds every long, so min, max and abs of longs give one. */
static Operand on_longs(const Call *call) {
    Lowering *lowering = call->lowering;
    Arena *arena = lowering->arena;
    const MrLocation location = call->syntax->location;
    const IrExpression *a = scope_temporary(
        lowering, "value", operand_as(lowering, location, call->operands[0], TYPE_LONG));
    const IrExpression *b =
        call->operation == IR_ABS
            ? ir_unary(arena, IR_NEGATE, a)
            : scope_temporary(lowering, "value",
                              operand_as(lowering, location, call->operands[1], TYPE_LONG));
    return operand_scalar(
        lowering,
        ir_select(arena,
                  ir_binary(arena, call->operation == IR_MINIMUM ? IR_LESS : IR_GREATER, a, b), a,
                  b));
}

static Operand call_operation(const Call *call) {
    const IrOperation operation = call->operation;
    const int count = (int)call->syntax->list->len;
    if (is_complex(call))
        return count == 1 || operation == IR_POW
                   ? on_complex(call)
                   : refuse(call, call->lowering->primitives[call->kind]);
    const TypeKind given = MAX(call->operands[0].type->kind, call->operands[count - 1].type->kind);
    if (given == TYPE_LONG &&
        (operation == IR_MINIMUM || operation == IR_MAXIMUM || operation == IR_ABS))
        return on_longs(call);
    const IrExpression *first = argument(call, 0);
    const Operand result =
        operand_scalar(call->lowering, ir_binary(call->lowering->arena, operation, first,
                                                 count == 2 ? argument(call, 1) : NULL));
    return whole_record(call->lowering, result, operation, call->operands, count);
}

/* A real number is its own conjugate, so that generic code can take either. */
static Operand call_conj(const Call *call) {
    const Operand z = call->operands[0];
    if (!is_complex(call))
        return z;
    const IrExpression *real =
        operand_value(call->lowering, operand_member(z, z.type->members->pdata[0]));
    const IrExpression *imaginary =
        operand_value(call->lowering, operand_member(z, z.type->members->pdata[1]));
    return operand_complex(call->lowering, real,
                           ir_unary(call->lowering->arena, IR_NEGATE, imaginary));
}

static Operand call_hypot(const Call *call) {
    if (is_complex(call))
        return refuse(call, call->lowering->primitives[call->kind]);
    const IrExpression *first = argument(call, 0);
    return operand_scalar(call->lowering,
                          complex_magnitude(call->lowering, first, argument(call, 1)));
}

/* isnan compares with IR_NOT_EQUAL, and isinf with IR_GREATER. Either part may make a complex
 * number so. */
static Operand call_test(const Call *call) {
    Lowering *lowering = call->lowering;
    Arena *arena = lowering->arena;
    const Operand z = call->operands[0];
    const IrExpression *holds = ir_bool(arena, false);
    for (int i = 0; i < z.type->leaf_count; i++) {
        const IrExpression *part =
            is_complex(call) ? operand_value(lowering, operand_member(z, z.type->members->pdata[i]))
                             : argument(call, 0);
        part = scope_temporary(lowering, "size", ir_unary(arena, IR_ABS, part));
        const IrExpression *greatest =
            ir_real(arena, part->type, part->type == IR_FLOAT ? FLT_MAX : DBL_MAX);
        holds = ir_binary(arena, IR_OR, holds,
                          ir_binary(arena, call->operation, part,
                                    call->operation == IR_GREATER ? greatest : part));
    }
    return operand_scalar(lowering, holds);
}

static Operand call_popcount(const Call *call) {
    Lowering *lowering = call->lowering;
    const Type *type = call->operands[0].type;
    if (type->kind > TYPE_LONG)
        return refuse(call, type);
    const IrExpression *count =
        ir_unary(lowering->arena, IR_POPCOUNT, operand_stored(lowering, call->operands[0]));
    return operand_scalar(lowering, ir_convert(lowering->arena, count, IR_INT));
}

typedef struct {
    const char *name;
    Operand (*lower)(const Call *call);
    int arity;
    IrOperation operation;
    bool ignores_want; /* its result is no floating number */
} Function;

static const Function functions[] = {
    {"arg", on_complex, 1, IR_ATAN2, false},
    {"csqrt", on_complex, 1, IR_SQRT, false},
    {"conj", call_conj, .arity = 1},
    {"hypot", call_hypot, .arity = 2},
    {"isnan", call_test, 1, IR_NOT_EQUAL, true},
    {"isinf", call_test, 1, IR_GREATER, true},
    {"popcount", call_popcount, 1, IR_POPCOUNT, true},
};

static bool find_function(const char *name, Function *found, Spelling *spelling) {
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        if (g_str_equal(name, functions[i].name))
            return (*found = functions[i]).name;
    for (IrOperation operation = 0; operation < IR_OPERATION_COUNT; operation++) {
        const IrOperationInfo *info = ir_operation_info(operation);
        if (info->class == IR_CLASS_FUNCTION && g_str_equal(name, info->spelling))
            return (*found = (Function){name, call_operation, info->arity, operation, false}).name;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        spelling_offer(spelling, functions[i].name);
    for (IrOperation operation = 0; operation < IR_OPERATION_COUNT; operation++)
        if (ir_operation_class(operation) == IR_CLASS_FUNCTION)
            spelling_offer(spelling, ir_operation_spelling(operation));
    return false;
}

static void lower_operands(Lowering *lowering, const AstExpression *syntax, Want want,
                           Operand *operands) {
    FOR_EACH (const AstExpression, value, syntax->list)
        lower_argument(lowering, operands, value_index, value, want);
}

bool lower_mathematics(Lowering *lowering, const AstExpression *syntax, Want want, Operand *result,
                       Spelling *spelling) {
    Function function;
    if (!find_function(syntax->name, &function, spelling))
        return false;
    *result = operand_of_kind(lowering, TYPE_ERROR);
    if (syntax->list->len != (guint)function.arity) {
        lower_list(lowering, syntax->location, syntax->name, function.arity, syntax->list,
                   WANT_NARROW);
        return true;
    }
    Operand operands[2];
    lower_peers(lowering, syntax, function.ignores_want ? WANT_NARROW : want, lower_operands,
                operands, function.arity);
    Call call = {lowering, syntax, function.operation, operands, TYPE_INT};
    bool has_literal = false;
    for (int i = 0; i < function.arity; i++) {
        if (!type_is_number(operands[i].type)) {
            *result = operand_failed(operands[i]) ? operands[i] : refuse(&call, operands[i].type);
            return true;
        }
        call.kind = type_common_kind(call.kind, operands[i].type->kind);
        has_literal |= operands[i].has_literal;
    }
    has_literal |= call.kind == TYPE_INT;
    if (call.kind <= TYPE_LONG)
        call.kind = call.kind == TYPE_LONG || want != WANT_NARROW ? TYPE_DOUBLE : TYPE_FLOAT;
    *result = function.lower(&call);
    result->has_literal =
        has_literal && !function.ignores_want && type_wants(result->type) == WANT_NARROW;
    return true;
}
