/* Functions, and the members of a filter. */
#include "frontend/lower/lower.h"
#include "ir/code/walk.h"

IrFunction *lower_new_function(Lowering *lowering, const char *name, MrLocation location) {
    IrFunction *function = ir_function(lowering->arena, name);
    function->location = location;
    return function;
}

void lower_enter_function(Lowering *lowering, IrFunction *function, IrStorage storage,
                          bool has_tapes) {
    const Context *outer = &lowering->context;
    lowering->context = (Context){outer->scope,
                                  function,
                                  &function->body,
                                  storage,
                                  has_tapes,
                                  .helpers = outer->helpers,
                                  .choices = arena_map(lowering->arena, NULL, NULL)};
}

GHashTable *lower_declare_helpers(Lowering *lowering, const GPtrArray *functions, bool has_tapes) {
    GPtrArray *natives = lowering->definitions->natives;
    GHashTable *helpers = arena_map(lowering->arena, g_str_hash, g_str_equal);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (const AstFunction, syntax, functions) {
        if (!g_hash_table_add(seen, (gpointer)syntax->name))
            operand_error(lowering, syntax->location, "'%s' is already defined", syntax->name);
        else if (!syntax->body && syntax->type_parameters)
            operand_error(lowering, syntax->location, "a native function cannot be generic");
        else if (syntax->kind == AST_HELPER || syntax->kind == AST_HANDLER)
            g_hash_table_insert(
                helpers, (gpointer)syntax->name,
                ARENA_COPY(
                    lowering->arena, Helper, syntax,
                    lower_new_function(lowering, syntax->name, syntax->location),
                    {syntax->name, syntax->type_parameters, .scope = lowering->context.scope},
                    helpers, (int32_t)natives->len, has_tapes && syntax->kind == AST_HELPER));
        if (!syntax->body && syntax->kind == AST_HELPER)
            g_ptr_array_add(natives, NULL);
    }
    return helpers;
}

void lower_helper(Lowering *lowering, const Helper *helper) {
    const Context outer = lowering->context;
    const AstFunction *syntax = helper->syntax;
    lowering->context.scope = helper->generic.scope;
    lowering->context.helpers = helper->siblings;
    lower_enter_function(lowering, helper->function, IR_LOCAL, helper->has_tapes);
    scope_open(lowering);
    FOR_EACH (const AstVariable, parameter, syntax->parameters) {
        const Type *shape = type_of_parameter(lowering, parameter);
        Operand operand =
            scope_parameter(lowering, NULL, parameter->name, shape, type_is_aggregate(shape));
        operand.is_const = parameter->is_const;
        operand.fixed = parameter->is_const
                            ? arena_format(lowering->arena, "the constant '%s'", parameter->name)
                            : NULL;
        scope_define(lowering, parameter->location, parameter->name, operand);
    }
    const Type *shape = type_resolve(lowering, syntax->result, BOUNDS_OMITTED);
    const Operand result = scope_parameter(lowering, NULL, "result", shape, true);
    lowering->context.result = &result;
    lower_body(lowering, syntax->body);
    g_hash_table_add(lowering->finished, helper->function);
    lowering->context = outer;
}

void lower_helpers(Lowering *lowering, const GPtrArray *functions, GHashTable *helpers) {
    FOR_EACH (const AstFunction, syntax, functions) {
        const Helper *helper = g_hash_table_lookup(helpers, syntax->name);
        if (helper && helper->syntax == syntax && !syntax->type_parameters)
            (syntax->body ? lower_helper : lower_prototype)(lowering, helper);
    }
}

const AstFunction *lower_find_function(const AstMembers *members, AstFunctionKind kind) {
    FOR_EACH (const AstFunction, function, members->functions)
        if (function->kind == kind)
            return function;
    return NULL;
}

/* Lowers a body into a function of its own. */
static IrFunction *lower_function(Lowering *lowering, const AstFunction *syntax, bool has_tapes) {
    const Context outer = lowering->context;
    IrFunction *function = lower_new_function(lowering, syntax->name, syntax->location);
    lower_enter_function(lowering, function, IR_LOCAL, has_tapes);
    if (syntax->kind == AST_HANDLER)
        lower_receipt(lowering, g_hash_table_lookup(outer.helpers, syntax->name));
    else if (syntax->body)
        lower_body(lowering, syntax->body);
    lowering->context = outer;
    return function;
}

static const IrExpression *lower_average(Lowering *lowering, const AstExpression *syntax) {
    const Operand average = lower_expression(lowering, syntax);
    return scope_temporary(lowering, "rate",
                           operand_as(lowering, syntax->location, average, TYPE_DOUBLE));
}

static void lower_rate(Lowering *lowering, const AstExpression *rate, IrArgument *least,
                       IrArgument *most, IrArgument *average) {
    const bool is_range = rate && rate->kind == AST_RANGE;
    const AstExpression *lower = is_range ? rate->left : rate;
    least->value = most->value = scope_temporary(
        lowering, "rate", lower ? lower_int(lowering, lower) : ir_int(lowering->arena, 0));
    average->value = is_range && rate->third ? lower_average(lowering, rate->third)
                                             : ir_zero(lowering->arena, IR_DOUBLE);
    if (is_range)
        most->value = scope_temporary(lowering, "rate",
                                      rate->right ? lower_int(lowering, rate->right)
                                                  : ir_int(lowering->arena, MR_ANY_RATE));
}

static IrFunction *lower_phase(Lowering *lowering, const AstFunction *syntax, int phase) {
    if (!syntax)
        return NULL;
    const AstExpression *rates[] = {syntax->rates.push, syntax->rates.pop, syntax->rates.peek};
    IrArgument arguments[3 * G_N_ELEMENTS(rates)] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(rates); i++)
        lower_rate(lowering, rates[i], &arguments[3 * i], &arguments[3 * i + 1],
                   &arguments[3 * i + 2]);
    lower_build(lowering, (Construct){CONSTRUCT_RATES, syntax->location, .phase = phase}, NULL,
                arguments, G_N_ELEMENTS(arguments));
    return lower_function(lowering, syntax, true);
}

static IrSummary summarise(const IrFunction *function) {
    g_autoptr(GHashTable) reached = g_hash_table_new(NULL, NULL);
    return ir_summarise_with_calls(function->body, reached);
}

static void refuse_firing_work(Lowering *lowering, const IrFunction *function, const char *name) {
    const IrSummary summary = summarise(function);
    if (ir_uses_tapes(summary) || summary.kinds & 1U << IR_SEND)
        operand_error(lowering, function->location, "%s calls a helper that %s", name,
                      ir_uses_tapes(summary) ? "uses a tape" : "sends a message");
}

/* Native code keeps its state in the process that runs it, so such an init waits for the run. */
static void defer_init(Lowering *lowering, const Definition *definition, const IrFunction *init) {
    Arena *arena = lowering->arena;
    const IrVariable *done =
        scope_place(lowering, ir_scalar(arena, "initialised", IR_INT), IR_FIELD);
    FOR_EACH (IrFunction, phase, definition->phases) {
        if (!phase)
            continue;
        IrBlock once = {0};
        IrBlock body = {0};
        ir_assign(arena, &once, done, NULL, ir_int(arena, 1));
        ir_call(arena, &once, init, NULL, 0);
        ir_if(arena, &body, ir_binary(arena, IR_EQUAL, ir_read(arena, done), ir_int(arena, 0)),
              once, (IrBlock){0});
        ir_splice(&body, phase->body);
        phase->body = body;
    }
}

/* The letters for each type are those of MrHandler. */
static const char *kinds_of(Lowering *lowering, const GPtrArray *parameters) {
    static const char *const letters[] = {
        [TYPE_BOOLEAN] = "b",  [TYPE_BIT] = "i",       [TYPE_INT] = "i",
        [TYPE_LONG] = "l",     [TYPE_FLOAT] = "f",     [TYPE_DOUBLE] = "d",
        [TYPE_COMPLEX] = "ff", [TYPE_DCOMPLEX] = "dd", [TYPE_TEXT] = NULL};
    char *kinds = "";
    FOR_EACH (const AstVariable, parameter, parameters) {
        const Type *type = type_of_parameter(lowering, parameter);
        const char *own = letters[(type->element ? type->element : type)->kind];
        if (!own || (type->element && (parameter_index + 1 < parameters->len || own[1])))
            return NULL;
        kinds = arena_format(lowering->arena, "%s%c%s", kinds,
                             type->element ? g_ascii_toupper(*own) : *own, own + 1);
    }
    return kinds;
}

static const char *const *spell_parameters(Lowering *lowering, const GPtrArray *parameters) {
    const char **words = ARENA_ARRAY(lowering->arena, const char *, 2 * parameters->len + 1);
    const char **next = words;
    FOR_EACH (const AstVariable, parameter, parameters) {
        *next++ = parameter->name;
        *next++ = type_describe(lowering, type_of_parameter(lowering, parameter));
    }
    return words;
}

static void lower_handlers(Lowering *lowering, const AstMembers *members, Definition *definition) {
    MrHandler *handlers = ARENA_ARRAY(lowering->arena, MrHandler, members->functions->len + 1);
    definition->handlers = handlers;
    FOR_EACH (const AstFunction, syntax, members->functions) {
        const Helper *handler = g_hash_table_lookup(lowering->context.helpers, syntax->name);
        if (syntax->kind != AST_HANDLER || !handler || handler->syntax != syntax)
            continue;
        refuse_firing_work(lowering, handler->function, "this handler");
        *handlers++ = (MrHandler){syntax->name, kinds_of(lowering, syntax->parameters),
                                  spell_parameters(lowering, syntax->parameters)};
        g_ptr_array_add(definition->phases, lower_function(lowering, syntax, false));
    }
}

void lower_filter(Lowering *lowering, const AstStream *syntax, Owner *owner) {
    Arena *arena = lowering->arena;
    const AstMembers *members = syntax->members;
    Definition *definition = owner->definition;
    scope_open(lowering);
    lowering->context.helpers = lower_declare_helpers(lowering, members->functions, true);
    FOR_EACH (const AstVariable, field, members->fields)
        lower_variable(lowering, field);
    const AstFunction *start = lower_find_function(members, AST_INIT);
    const IrFunction *init = start ? lower_function(lowering, start, false) : NULL;
    lower_helpers(lowering, members->functions, lowering->context.helpers);
    const bool is_deferred = init && summarise(init).kinds & 1U << IR_NATIVE;
    if (init)
        refuse_firing_work(lowering, init, "init");
    if (init && !is_deferred)
        ir_call(arena, lowering->context.block, init, NULL, 0);

    g_ptr_array_add(definition->phases,
                    lower_phase(lowering, lower_find_function(members, AST_PREWORK), MR_PREWORK));
    IrFunction *work = lower_phase(lowering, lower_find_function(members, AST_WORK), MR_WORK);
    g_ptr_array_add(definition->phases, work);
    lower_handlers(lowering, members, definition);
    if (!lowering->diagnostics->errors)
        refuse_firing_work(lowering, definition->setup, "a field or rate of this filter");
    if (is_deferred)
        defer_init(lowering, definition, init);
    if (!work)
        operand_error(lowering, syntax->location, "this filter has no work function");
    else if (owner->firings)
        ir_assign(arena, &work->body, owner->firings, NULL,
                  ir_binary(arena, IR_ADD, ir_read(arena, owner->firings), ir_int(arena, 1)));
}
