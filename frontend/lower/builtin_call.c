/* The functions that every program has. */
#include "frontend/lower/lower.h"
#include "frontend/lower/whole.h"

#include <string.h>

static const Operand *arguments_of(Lowering *lowering, const AstExpression *syntax, guint count) {
    return lower_list(lowering, syntax->location, syntax->name, count, syntax->list);
}

static Operand call_mathematics(Lowering *lowering, const AstExpression *syntax,
                                IrOperation operation, guint count, bool is_complex) {
    const Operand *operands = arguments_of(lowering, syntax, count);
    if (!operands)
        return operand_of_kind(lowering, TYPE_ERROR);
    for (guint i = 0; i < count; i++) {
        if (operand_failed(operands[i]))
            return operands[i];
        const bool fits =
            type_is_scalar(operands[i].type) ||
            (operands[i].type->kind == TYPE_COMPLEX && (count == 1 || operation == IR_POW));
        if (!fits)
            return operand_error(lowering, syntax->location, "'%s' does not apply to %s",
                                 syntax->name, type_describe(lowering, operands[i].type));
        is_complex |= operands[i].type->kind == TYPE_COMPLEX;
    }
    if (is_complex)
        return complex_function(lowering, syntax->location, operation, operands);
    const IrExpression *first = operand_as(lowering, syntax->location, operands[0], TYPE_FLOAT);
    const IrExpression *second =
        count == 2 ? operand_as(lowering, syntax->location, operands[1], TYPE_FLOAT) : NULL;
    const Operand result =
        operand_scalar(lowering, ir_binary(lowering->arena, operation, first, second));
    return whole_record(lowering, result, operation, operands, (int)count);
}

static Operand call_arg(Lowering *lowering, const AstExpression *syntax) {
    return call_mathematics(lowering, syntax, IR_ATAN2, 1, true);
}

static Operand call_csqrt(Lowering *lowering, const AstExpression *syntax) {
    return call_mathematics(lowering, syntax, IR_SQRT, 1, true);
}

/* The compiler's own filters print ints as bytes. */
static Operand call_print(Lowering *lowering, const AstExpression *syntax) {
    const Operand *operand = arguments_of(lowering, syntax, 1);
    if (operand && lowering->context.is_builtin && operand->type->kind == TYPE_INT)
        lower_emit(lowering, (IrStatement){IR_PRINT, .value = operand_value(lowering, *operand),
                                           .number = IR_PRINT_BYTE});
    else if (operand)
        text_print(lowering, syntax->location, *operand);
    return operand_of_kind(lowering, TYPE_VOID);
}

static Operand call_println(Lowering *lowering, const AstExpression *syntax) {
    if (syntax->list->len)
        call_print(lowering, syntax);
    lower_emit(lowering, (IrStatement){IR_PRINT, .text = "\n"});
    return operand_of_kind(lowering, TYPE_VOID);
}

static Operand call_iter(Lowering *lowering, const AstExpression *syntax) {
    Owner *owner = lowering->context.scope->owner;
    if (!owner || owner->definition->kind != IR_LEAF)
        return operand_error(lowering, syntax->location, "iter() belongs in a filter");
    arguments_of(lowering, syntax, 0);
    if (!owner->firings)
        owner->firings =
            scope_place(lowering, ir_scalar(lowering->arena, "iter", IR_INT), IR_FIELD);
    return operand_scalar(lowering, ir_read(lowering->arena, owner->firings));
}

static Operand call_random(Lowering *lowering, const AstExpression *syntax) {
    arguments_of(lowering, syntax, 0);
    return lower_random(lowering);
}

static Operand call_init_array(Lowering *lowering, const AstExpression *syntax) {
    Arena *arena = lowering->arena;
    const MrLocation location = syntax->location;
    const Operand *operands = arguments_of(lowering, syntax, 2);
    const Operand file = operands ? operand_convert(lowering, location, operands[0],
                                                    lowering->primitives[TYPE_STRING], false)
                                  : operand_of_kind(lowering, TYPE_ERROR);
    if (!operands || operand_failed(file))
        return file;
    const IrExpression *length = scope_temporary(
        lowering, "length",
        ir_check(arena, IR_CHECK_BELOW, operand_as(lowering, location, operands[1], TYPE_INT),
                 ir_int(arena, IR_LONGEST_ARRAY + 1), ir_site(arena, MR_FAULT_LENGTH, location)));
    const Type *element =
        lowering->primitives[g_str_has_suffix(syntax->name, "int") ? TYPE_INT : TYPE_FLOAT];
    const Operand array =
        scope_declare(lowering, "values", type_array(lowering, element, length), IR_LOCAL, NULL);
    const IrArgument arguments[] = {{array.leaves->variable, array.leaves->index},
                                    {.value = length},
                                    {.value = operand_value(lowering, file)}};
    lower_build(lowering, (Construct){CONSTRUCT_ARRAY_FILE, .location = location},
                "an array can be read from a file", arguments, G_N_ELEMENTS(arguments));
    return array;
}

static Operand call_vector(Lowering *lowering, const AstExpression *syntax) {
    return vector_construct(lowering, syntax, g_hash_table_lookup(lowering->structs, syntax->name));
}

Operand lower_builtin_call(Lowering *lowering, const AstExpression *syntax) {
    static const struct {
        const char *name;
        Operand (*lower)(Lowering *, const AstExpression *);
    } functions[] = {
        {"arg", call_arg},
        {"csqrt", call_csqrt},
        {"print", call_print},
        {"println", call_println},
        {"iter", call_iter},
        {"random", call_random},
        {"init_array_1D_int", call_init_array},
        {"init_array_1D_float", call_init_array},
        {"float2", call_vector},
        {"float3", call_vector},
        {"float4", call_vector},
    };
    for (IrOperation operation = 0; operation < IR_OPERATION_COUNT; operation++)
        if (ir_operation_class(operation) == IR_CLASS_FUNCTION &&
            strcmp(syntax->name, ir_operation_spelling(operation)) == 0)
            return call_mathematics(lowering, syntax, operation,
                                    ir_operation_info(operation)->arity, false);
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        if (strcmp(syntax->name, functions[i].name) == 0)
            return functions[i].lower(lowering, syntax);

    Spelling spelling = {.typed = syntax->name};
    for (IrOperation operation = 0; operation < IR_OPERATION_COUNT; operation++)
        if (ir_operation_class(operation) == IR_CLASS_FUNCTION)
            spelling_offer(&spelling, ir_operation_spelling(operation));
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        spelling_offer(&spelling, functions[i].name);
    spelling_offer_keys(lowering, &spelling, lowering->context.helpers);
    if (strcmp(syntax->name, "rand") == 0)
        spelling.best = "random";
    return spelling_error(lowering, syntax->location, "unknown function", &spelling);
}
