/* The arguments of functions, messages and streams. */
#include "frontend/lower/lower.h"

/* A struct, array or complex variable stays a place, since helpers take it by reference. */
void lower_argument(Lowering *lowering, Operand *operands, guint number,
                    const AstExpression *syntax, Want want) {
    Operand operand = lower_after(lowering, operands, (int)number, true, syntax, want);
    if (type_is_scalar(operand.type) || type_is_handle(operand.type))
        operand.leaves = operand_scalar(lowering, operand_value(lowering, operand)).leaves;
    operands[number] = operand;
}

static bool check_count(Lowering *lowering, MrLocation location, const char *callee, guint least,
                        guint most, guint count) {
    if (count >= least && count <= most)
        return true;
    return least < most ? diagnostics_error(lowering->diagnostics, location,
                                            "'%s' takes %u to %u arguments, not %u", callee, least,
                                            most, count)
                        : diagnostics_error(lowering->diagnostics, location,
                                            "'%s' takes %u argument%s, not %u", callee, most,
                                            most == 1 ? "" : "s", count);
}

Operand *lower_list(Lowering *lowering, MrLocation location, const char *callee, guint count,
                    const GPtrArray *values, Want want) {
    Operand *operands = ARENA_ARRAY(lowering->arena, Operand, values->len);
    FOR_EACH (const AstExpression, value, values)
        lower_argument(lowering, operands, value_index, value, want);
    return check_count(lowering, location, callee, count, count, values->len) ? operands : NULL;
}

bool lower_check_count(Lowering *lowering, MrLocation location, Signature callee, guint count) {
    guint least = 0;
    FOR_EACH (const AstVariable, parameter, callee.parameters)
        least = parameter->initialiser ? least : parameter_index + 1;
    return check_count(lowering, location, callee.name, least, callee.parameters->len, count);
}

const Type *lower_parameter_type(Lowering *lowering, Signature callee, guint number) {
    Scope *caller = lowering->context.scope;
    lowering->context.scope = callee.scope;
    const Type *type = type_of_parameter(lowering, callee.parameters->pdata[number]);
    lowering->context.scope = caller;
    return type;
}

/* A default is evaluated where the callee is defined, and may use the parameters before it. So is a
 * list of values from the command line, which brings its own lengths. */
static Operand lower_default(Lowering *lowering, Signature callee, const Operand *earlier,
                             guint number, const AstExpression *list) {
    const Context caller = lowering->context;
    GSList defaults = {callee.parameters->pdata[number], caller.defaults};
    AstVariable parameter = *(const AstVariable *)defaults.data;
    if (g_slist_find(caller.defaults, defaults.data))
        return operand_error(lowering, parameter.location, "the default of '%s' depends on itself",
                             parameter.name);
    lowering->context.defaults = &defaults;
    lowering->context.scope = callee.scope;
    lowering->context.storage = IR_LOCAL;
    lowering->context.choices = arena_map(lowering->arena, NULL, NULL);
    scope_open(lowering);
    for (guint i = 0; i < number; i++) {
        const AstVariable *other = callee.parameters->pdata[i];
        scope_define(lowering, other->location, other->name, earlier[i]);
    }
    if (list) {
        AstType *type = arena_copy(lowering->arena, parameter.type, sizeof *type);
        g_ptr_array_set_size(type->bounds = arena_list(lowering->arena),
                             (gint)parameter.type->bounds->len);
        parameter.type = type;
        parameter.initialiser = list;
    }
    lower_variable(lowering, &parameter);
    const Operand operand = *scope_find(lowering, parameter.name, parameter.location);
    lowering->context = caller;
    return operand;
}

/* Whether the argument at that place is one to evaluate where it is written. */
static const AstExpression *written_at(const GPtrArray *values, guint number) {
    const AstExpression *value = number < values->len ? values->pdata[number] : NULL;
    return value && value->kind != AST_BRACES ? value : NULL;
}

Operand *lower_complete_arguments(Lowering *lowering, Signature callee, const GPtrArray *values,
                                  const Operand *given) {
    Operand *operands = ARENA_ARRAY(lowering->arena, Operand, callee.parameters->len);
    for (guint i = 0; i < callee.parameters->len; i++) {
        const AstExpression *value = written_at(values, i);
        if (!value) {
            operands[i] = lower_default(lowering, callee, operands, i,
                                        i < values->len ? values->pdata[i] : NULL);
            continue;
        }
        /* A parameter holds only the rounded float. */
        Operand operand = given[i];
        operand.whole = NULL;
        operand.has_literal = false;
        operands[i] = operand_convert(lowering, value->location, operand,
                                      lower_parameter_type(lowering, callee, i), false);
        if (!operand_failed(operands[i]) && type_is_aggregate(operand.type) &&
            !type_same_shape(operand.type, operands[i].type))
            operands[i].original = &given[i];
    }
    return operands;
}

Operand *lower_arguments(Lowering *lowering, MrLocation location, Signature callee,
                         const GPtrArray *values) {
    Operand *given = ARENA_ARRAY(lowering->arena, Operand, values->len);
    for (guint i = 0; i < values->len; i++) {
        const Want want = i < callee.parameters->len
                              ? type_wants(lower_parameter_type(lowering, callee, i))
                              : WANT_NARROW;
        given[i] = operand_of_kind(lowering, TYPE_VOID);
        if (written_at(values, i))
            lower_argument(lowering, given, i, values->pdata[i], want);
    }
    return lower_check_count(lowering, location, callee, values->len)
               ? lower_complete_arguments(lowering, callee, values, given)
               : NULL;
}
