/* Calls of helpers, and their arguments. */
#include "frontend/lower/lower.h"

/* A struct, array or complex variable stays a place, since helpers take it by reference. */
Operand *lower_list(Lowering *lowering, MrLocation location, const char *callee, guint count,
                    const GPtrArray *values) {
    Operand *operands = ARENA_ARRAY(lowering->arena, Operand, values->len);
    for (guint i = 0; i < values->len; i++) {
        operands[i] = lower_after(lowering, operands, (int)i, true, values->pdata[i]);
        if (type_is_scalar(operands[i].type) || type_is_handle(operands[i].type))
            operands[i] = (Operand){
                operands[i].type,
                .leaves = operand_scalar(lowering, operand_value(lowering, operands[i])).leaves,
                .whole = operands[i].whole};
    }
    if (count == values->len)
        return operands;
    operand_error(lowering, location, "'%s' takes %u argument%s, not %u", callee, count,
                  count == 1 ? "" : "s", values->len);
    return NULL;
}

Operand *lower_arguments(Lowering *lowering, MrLocation location, const char *callee,
                         const GPtrArray *parameters, const GPtrArray *values) {
    Operand *operands = lower_list(lowering, location, callee, parameters->len, values);
    for (guint i = 0; operands && i < values->len; i++) {
        operands[i].whole = NULL; /* a parameter holds only the rounded float */
        operands[i] =
            operand_convert(lowering, ((const AstExpression *)values->pdata[i])->location,
                            operands[i], type_of_parameter(lowering, parameters->pdata[i]), false);
    }
    return operands;
}

/* The bounds may name the parameters, which here are the arguments. */
static const Type *result_type(Lowering *lowering, const Helper *helper, const Operand *operands) {
    const Context caller = lowering->context;
    lowering->context.scope = helper->scope;

    lowering->context.storage = IR_LOCAL;
    lowering->context.in_signature = true;
    scope_open(lowering);
    FOR_EACH (const AstVariable, parameter, helper->syntax->parameters)
        scope_define(lowering, parameter->location, parameter->name, operands[parameter_index]);
    const Type *type = type_resolve(lowering, helper->syntax->result, BOUNDS_FIXED);
    lowering->context = caller;
    return type;
}

Operand lower_helper_call(Lowering *lowering, MrLocation location, const Helper *helper,
                          const Operand *operands) {
    const AstFunction *callee = helper->syntax;
    const Operand result = scope_declare(lowering, callee->name,
                                         result_type(lowering, helper, operands), IR_LOCAL, NULL);
    if (!callee->body) {
        lower_native_call(lowering, location, helper, operands, result);
        return result;
    }
    g_autoptr(GArray) arguments = g_array_new(FALSE, FALSE, sizeof(IrArgument));
    for (guint i = 0; i < callee->parameters->len; i++)
        scope_pass(lowering, arguments, operands[i], false, type_is_aggregate(operands[i].type));
    scope_pass(lowering, arguments, result, false, true);
    ir_call(lowering->arena, lowering->context.block, helper->function,
            (const void *)arguments->data, (int)arguments->len);
    return result;
}

static Operand call_helper(Lowering *lowering, const AstExpression *syntax, const Helper *helper) {
    if (lowering->context.in_signature)
        return operand_error(lowering, syntax->location,
                             "the bound of a result cannot call a helper");
    const Operand *operands = lower_arguments(lowering, syntax->location, syntax->name,
                                              helper->syntax->parameters, syntax->list);
    return operands ? lower_helper_call(lowering, syntax->location, helper, operands)
                    : operand_of_kind(lowering, TYPE_ERROR);
}

Operand lower_call(Lowering *lowering, const AstExpression *syntax) {
    const AstExpression *left = syntax->left;
    GHashTable *helpers = !left ? lowering->context.helpers
                          : left->kind == AST_NAME && !scope_find(lowering, left->name)
                              ? g_hash_table_lookup(lowering->libraries, left->name)
                              : NULL;
    const Helper *helper = helpers ? g_hash_table_lookup(helpers, syntax->name) : NULL;
    if (helper)
        return call_helper(lowering, syntax, helper);
    if (!left)
        return lower_builtin_call(lowering, syntax);
    if (!helpers) {
        const int errors = lowering->diagnostics->errors;
        lower_send(lowering, syntax, NULL);
        return operand_of_kind(lowering,
                               lowering->diagnostics->errors > errors ? TYPE_ERROR : TYPE_VOID);
    }
    Spelling spelling = {.typed = syntax->name};
    spelling_offer_keys(lowering, &spelling, helpers);
    return spelling_error(lowering, syntax->location,
                          arena_format(lowering->arena, "%s has no function", left->name),
                          &spelling);
}
