/* Calls of helpers. */
#include "frontend/lower/lower.h"

enum { DEEPEST_INSTANTIATION = 100 };

static Signature signature_of(const Helper *helper) {
    return (Signature){helper->syntax->name, helper->syntax->parameters, helper->generic.scope};
}

/* The bounds may name the parameters, which here are the arguments. */
static const Type *result_type(Lowering *lowering, const Helper *helper, const Operand *operands) {
    const Context caller = lowering->context;
    lowering->context.scope = helper->generic.scope;
    lowering->context.storage = IR_LOCAL;
    lowering->context.in_signature = true;
    scope_open(lowering);
    FOR_EACH (const AstVariable, parameter, helper->syntax->parameters)
        scope_define(lowering, parameter->location, parameter->name, operands[parameter_index]);
    const Type *type = type_resolve(lowering, helper->syntax->result, BOUNDS_FIXED);
    lowering->context = caller;
    return type;
}

bool lower_is_changeable(Operand operand) {
    const IrVariable *variable = type_is_aggregate(operand.type) ? operand.leaves->variable : NULL;
    return variable && variable->storage != IR_STATIC && !operand.fixed;
}

static Operand copy_of(Lowering *lowering, MrLocation location, Operand operand) {
    const Operand copy = scope_declare(lowering, "argument", operand.type, IR_LOCAL, NULL);
    operand_assign(lowering, location, copy, operand);
    return copy;
}

/* A helper that is free to change its parameter gets a copy of a constant. A static needs none,
 * since a filter that changes one is refused. */
static Operand protect(Lowering *lowering, MrLocation location, const AstVariable *parameter,
                       Operand operand) {
    const IrVariable *variable = type_is_aggregate(operand.type) ? operand.leaves->variable : NULL;
    if (!variable || !operand.is_const || parameter->is_const || variable->storage == IR_STATIC)
        return operand;
    return copy_of(lowering, location, operand);
}

static void emit_call(Lowering *lowering, MrLocation location, const Helper *helper,
                      const Operand *operands, Operand result) {
    g_autoptr(GArray) arguments = g_array_new(FALSE, FALSE, sizeof(IrArgument));
    FOR_EACH (const AstVariable, parameter, helper->syntax->parameters) {
        const Operand operand = protect(lowering, location, parameter, operands[parameter_index]);
        scope_pass(lowering, arguments, operand, false, type_is_aggregate(operand.type));
    }
    scope_pass(lowering, arguments, result, false, true);
    ir_call(lowering->arena, lowering->context.block, helper->function,
            (const void *)arguments->data, (int)arguments->len)
        ->site = ARENA_COPY(lowering->arena, MrSite, .location = location);
}

/* An argument of the other precision is passed as a copy. It gets back only the numbers that the
 * callee changes there, so that the rest keep all their digits. */
Operand lower_helper_call(Lowering *lowering, MrLocation location, const Helper *helper,
                          const Operand *operands) {
    const AstFunction *callee = helper->syntax;
    const guint count = callee->parameters->len;
    Operand *passed = arena_copy(lowering->arena, operands, count * sizeof *operands);
    Operand *targets = ARENA_ARRAY(lowering->arena, Operand, count);
    Operand *befores = ARENA_ARRAY(lowering->arena, Operand, count);
    FOR_EACH (const AstVariable, parameter, callee->parameters) {
        const Operand *original = operands[parameter_index].original;
        if (!original || parameter->is_const || !lower_is_changeable(*original))
            continue;
        targets[parameter_index] = operand_snapshot(lowering, *original, NULL, true);
        befores[parameter_index] = operand_snapshot(lowering, passed[parameter_index], NULL, false);
        passed[parameter_index] = copy_of(lowering, location, befores[parameter_index]);
    }
    const Operand result = scope_declare(lowering, callee->name,
                                         result_type(lowering, helper, passed), IR_LOCAL, NULL);
    (callee->body ? emit_call : lower_native_call)(lowering, location, helper, passed, result);
    for (guint i = 0; i < count; i++)
        if (targets[i].type)
            operand_update(lowering, location, targets[i], befores[i], passed[i]);
    return result;
}

/* Errors in it are followed by a note on the call. */
static const Helper *instantiate(Lowering *lowering, MrLocation location, const Helper *generic,
                                 Instantiation *instantiation) {
    if (!instantiation || instantiation->lowered)
        return instantiation ? instantiation->lowered : NULL;
    if (lowering->depth == DEEPEST_INSTANTIATION) {
        operand_error(lowering, location, "generic functions nest deeper than the limit of %d",
                      DEEPEST_INSTANTIATION);
        return NULL;
    }
    Helper *helper = instantiation->lowered = arena_copy(lowering->arena, generic, sizeof *generic);
    helper->function =
        lower_new_function(lowering, generic->syntax->name, generic->syntax->location);
    helper->generic = (Generic){instantiation->name, .scope = instantiation->scope};
    const Addition *outer = lowering->diagnostics->instance;
    lowering->diagnostics->instance =
        ARENA_COPY(lowering->arena, Addition, instantiation->name, location, outer, true);
    lowering->depth++;
    lower_helper(lowering, helper);
    lowering->depth--;
    lowering->diagnostics->instance = outer;
    return helper;
}

/* The arguments give the types. Where that is a wide one, their literals must be lowered again. */
static Operand *infer_types(Lowering *lowering, const AstExpression *syntax, Want want,
                            Helper *generic, const Helper **helper) {
    const GPtrArray *parameters = generic->syntax->parameters;
    const Type **types = generic_new_types(lowering, &generic->generic);
    Operand *given = ARENA_ARRAY(lowering->arena, Operand, syntax->list->len);
    const int result = generic_parameter_in(&generic->generic, generic->syntax->result);
    FOR_EACH (const AstExpression, value, syntax->list) {
        const AstType *declared = ((const AstVariable *)parameters->pdata[value_index])->type;
        const bool gives_result =
            result >= 0 && generic_parameter_in(&generic->generic, declared) == result;
        lower_argument(lowering, given, value_index, value, gives_result ? want : WANT_NARROW);
        generic_match(lowering, &generic->generic, types, declared, given[value_index].type, true);
    }
    *helper =
        instantiate(lowering, syntax->location, generic,
                    generic_instantiate(lowering, &generic->generic, syntax->location, types));
    return given;
}

static bool loses_digits(Lowering *lowering, const Helper *helper, const Operand *given,
                         guint count) {
    for (guint i = 0; i < count; i++)
        if (given[i].has_literal &&
            type_wants(lower_parameter_type(lowering, signature_of(helper), i)) != WANT_NARROW)
            return true;
    return false;
}

/* Gives the arguments, and the instance that takes them. */
static const Operand *lower_generic_arguments(Lowering *lowering, const AstExpression *syntax,
                                              Want want, Helper *generic, const Helper **helper) {
    const MrLocation location = syntax->location;
    *helper = syntax->types ? instantiate(lowering, location, generic,
                                          generic_instantiate_as_written(
                                              lowering, &generic->generic, location, syntax->types))
                            : g_hash_table_lookup(lowering->context.choices, syntax);
    if (!*helper && !syntax->types &&
        lower_check_count(lowering, location, signature_of(generic), syntax->list->len)) {
        Trial trial;
        lower_start_trial(lowering, &trial);
        const Operand *given = infer_types(lowering, syntax, want, generic, helper);
        if (!lower_finish_trial(lowering, &trial,
                                *helper &&
                                    loses_digits(lowering, *helper, given, syntax->list->len)))
            return *helper ? lower_complete_arguments(lowering, signature_of(*helper), syntax->list,
                                                      given)
                           : NULL;
        g_hash_table_insert(lowering->context.choices, (gpointer)syntax, (gpointer)*helper);
    }
    return *helper ? lower_arguments(lowering, location, signature_of(*helper), syntax->list)
                   : NULL;
}

static Operand call_helper(Lowering *lowering, const AstExpression *syntax, Want want,
                           Helper *named) {
    const MrLocation location = syntax->location;
    if (lowering->context.in_signature)
        return operand_error(lowering, location, "the bound of a result cannot call a helper");
    if (named->syntax->is_private &&
        named->generic.scope->module != lowering->context.scope->module)
        return operand_error(lowering, location, "'%s' is private to %s", syntax->name,
                             named->syntax->location.file);
    const Helper *helper = named;
    const Operand *operands =
        !generic_check_count(lowering, &named->generic, location, syntax->types) ? NULL
        : named->generic.parameters
            ? lower_generic_arguments(lowering, syntax, want, named, &helper)
            : lower_arguments(lowering, location, signature_of(helper), syntax->list);
    return operands ? lower_helper_call(lowering, location, helper, operands)
                    : operand_of_kind(lowering, TYPE_ERROR);
}

static Operand call_by_name(Lowering *lowering, const AstExpression *syntax, Want want) {
    GHashTable *siblings = lowering->context.helpers;
    Helper *helper = siblings ? g_hash_table_lookup(siblings, syntax->name) : NULL;
    helper = helper ? helper : module_find(lowering, NAME_FUNCTION, syntax->name, syntax->location);
    return helper ? call_helper(lowering, syntax, want, helper)
                  : lower_builtin_call(lowering, syntax, want);
}

/* What stands before the dot is a portal, a block of helpers or a module. */
Operand lower_call(Lowering *lowering, const AstExpression *syntax, Want want) {
    const AstExpression *left = syntax->left;
    if (!left)
        return call_by_name(lowering, syntax, want);
    const bool is_block =
        left->kind == AST_NAME && !scope_find(lowering, left->name, left->location);
    GHashTable *helpers =
        is_block ? module_find(lowering, NAME_LIBRARY, left->name, left->location) : NULL;
    Helper *helper = helpers    ? g_hash_table_lookup(helpers, syntax->name)
                     : is_block ? module_find_in(lowering, left->name, NAME_FUNCTION, syntax->name)
                                : NULL;
    if (helper)
        return call_helper(lowering, syntax, want, helper);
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
