/* The statements that add a stream.
 *
 * A generic stream takes its types from its neighbours, which are known only once the composite's
 * code has run. So its `add` merely hands the arguments to the elaborator, in the types that they
 * have. The elaborator then asks for the rest: code that converts them, and adds an instance. */
#include "frontend/lower/lower.h"

#include <string.h>

struct GenericAddition {
    Lowering *lowering;
    const AstChild *child;
    Stream *stream;
    Scope *scope;         /* whose owner has the following as its parameters */
    const Type **written; /* the types in the angle brackets; or NULL */
    Operand *arguments, *portals;
    GHashTable *functions; /* by Instantiation */
};

static Signature signature_of(const Stream *stream, Scope *scope) {
    return (Signature){stream->syntax->name, stream->syntax->parameters, scope};
}

static void emit_addition(Lowering *lowering, Construct construct, const Operand *operands,
                          guint count) {
    g_autoptr(GArray) arguments = g_array_new(FALSE, FALSE, sizeof(IrArgument));
    for (guint i = 0; i < count; i++)
        scope_pass(lowering, arguments, operands[i], true, false);
    lower_build(lowering, construct, NULL, arguments->data, arguments->len);
}

/* A portal that does not name the types of a generic filter takes any instance of it. */
static void emit_registration(Lowering *lowering, MrLocation location, Operand portal,
                              const Stream *stream, const Scope *scope, const char *name) {
    const Type *type = portal.type;
    if (operand_failed(portal))
        return;
    if (type->receiver != stream ||
        (type->receiver_scope != scope && type->receiver_scope != stream->generic.scope))
        operand_error(lowering, location, "expected portal<%s>, but this is %s", name,
                      type_describe(lowering, type));
    else
        lower_build(lowering, (Construct){CONSTRUCT_REGISTER, .location = location}, NULL,
                    &(IrArgument){.value = operand_value(lowering, portal)}, 1);
}

static guint count_portals(const AstChild *child) {
    return child->portals ? child->portals->len : 0;
}

static const AstExpression *portal_at(const AstChild *child, guint number) {
    return child->portals->pdata[number];
}

static void add_anonymous(Lowering *lowering, Construct construct, const AstStream *syntax) {
    Definition *definition = lower_new_definition(lowering, syntax);
    const GPtrArray *captures = lower_stream(lowering, syntax, definition);
    Operand *operands = ARENA_ARRAY(lowering->arena, Operand, captures->len);
    FOR_EACH (const Operand, capture, captures)
        operands[capture_index] = *capture;
    construct.child = definition;
    emit_addition(lowering, construct, operands, captures->len);
}

static void add_plain(Lowering *lowering, Construct construct, const AstChild *child,
                      const Stream *stream) {
    Scope *scope = stream->generic.scope;
    const Operand *operands =
        lower_arguments(lowering, child->location, signature_of(stream, scope), child->arguments);
    construct.child = stream->definition;
    if (operands)
        emit_addition(lowering, construct, operands, stream->syntax->parameters->len);
    for (guint i = 0; i < count_portals(child); i++)
        emit_registration(lowering, portal_at(child, i)->location,
                          lower_expression(lowering, portal_at(child, i)), stream, scope,
                          child->name);
}

/* Passes the operand to the elaborator, and gives it as the second half of the addition sees it. */
static Operand hand_over(Lowering *lowering, Owner *owner, GArray *arguments, MrLocation location,
                         Operand operand) {
    operand = operand.pieces ? text_to_string(lowering, location, operand) : operand;
    scope_pass(lowering, arguments, operand, true, false);
    Operand received = scope_parameter(lowering, owner, "argument", operand.type, false);
    received.has_literal = operand.has_literal;
    return received;
}

/* An argument whose type is not known yet keeps all the digits of its literals. It is then noted as
 * having one if it would be a float without them, so that it does not make the stream's type a
 * double by itself. */
static void lower_generic_argument(Lowering *lowering, const Stream *stream, Operand *operands,
                                   guint number, const AstExpression *syntax) {
    const AstVariable *parameter = stream->syntax->parameters->pdata[number];
    if (generic_parameter_in(&stream->generic, parameter->type) < 0) {
        const Type *type =
            lower_parameter_type(lowering, signature_of(stream, stream->generic.scope), number);
        lower_argument(lowering, operands, number, syntax, type_wants(type));
        return;
    }
    Operand *tried = arena_copy(lowering->arena, operands, sizeof *operands * (number + 1));
    Trial trial;
    lower_start_trial(lowering, &trial);
    lower_argument(lowering, tried, number, syntax, WANT_NARROW);
    const bool has_literal = tried[number].has_literal && tried[number].type->kind > TYPE_LONG;
    if (lower_finish_trial(lowering, &trial, has_literal))
        lower_argument(lowering, operands, number, syntax, WANT_DOUBLE);
    else
        memcpy(operands, tried, sizeof *operands * (number + 1));
    operands[number].has_literal = has_literal;
}

static void add_generic(Lowering *lowering, Construct construct, const AstChild *child,
                        Stream *stream) {
    Arena *arena = lowering->arena;
    const guint count = child->arguments->len;
    if (!lower_check_count(lowering, child->location, signature_of(stream, NULL), count))
        return;
    Owner *owner =
        ARENA_COPY(arena, Owner,
                   .definition = ARENA_COPY(arena, Definition, .location = child->location,
                                            .parameters = arena_list(arena)));
    Module *module = lowering->context.scope->module;
    GenericAddition *addition =
        ARENA_COPY(arena, GenericAddition, lowering, child, stream,
                   ARENA_COPY(arena, Scope, arena_map(arena, g_str_hash, g_str_equal),
                              module->scope, owner, .module = module),
                   child->types ? generic_new_types(lowering, &stream->generic) : NULL,
                   ARENA_ARRAY(arena, Operand, count),
                   ARENA_ARRAY(arena, Operand, count_portals(child)), arena_map(arena, NULL, NULL));
    g_autoptr(GArray) arguments = g_array_new(FALSE, FALSE, sizeof(IrArgument));
    for (guint i = 0; child->types && i < child->types->len; i++) {
        const Type *type = type_resolve(lowering, child->types->pdata[i], BOUNDS_FIXED);
        addition->written[i] = scope_bound_parameters(lowering, owner, type);
        for (; type->element; type = type->element)
            g_array_append_vals(arguments, &(IrArgument){.value = type->bound}, 1);
    }
    Operand *given = ARENA_ARRAY(arena, Operand, count);
    FOR_EACH (const AstExpression, value, child->arguments)
        lower_generic_argument(lowering, stream, given, value_index, value);
    FOR_EACH (const AstExpression, value, child->arguments)
        addition->arguments[value_index] =
            hand_over(lowering, owner, arguments, value->location, given[value_index]);
    for (guint i = 0; i < count_portals(child); i++)
        addition->portals[i] = hand_over(lowering, owner, arguments, child->location,
                                         lower_expression(lowering, portal_at(child, i)));
    construct.child = owner->definition;
    construct.generic = addition;
    lower_build(lowering, construct, NULL, arguments->data, arguments->len);
}

static Stream *find_stream(Lowering *lowering, const AstChild *child) {
    if (child->module) {
        Stream *stream = module_find_in(lowering, child->module, NAME_STREAM, child->name);
        if (!stream)
            operand_error(lowering, child->location, "no imported module %s gives a stream '%s'",
                          child->module, child->name);
        return stream;
    }
    Stream *stream = module_find(lowering, NAME_STREAM, child->name, child->location);
    if (!stream)
        module_report_unknown(lowering, NAME_STREAM, child->location,
                              &(Spelling){.typed = child->name});
    return stream;
}

void lower_addition(Lowering *lowering, ConstructKind kind, const AstChild *child) {
    const Construct construct = {kind, .location = child->location};
    if (child->anonymous) {
        add_anonymous(lowering, construct, child->anonymous);
        return;
    }
    Stream *stream = find_stream(lowering, child);
    if (!stream || !generic_check_count(lowering, &stream->generic, child->location, child->types))
        return;
    if (stream->generic.parameters)
        add_generic(lowering, construct, child, stream);
    else
        add_plain(lowering, construct, child, stream);
}

/* The type with the bounds that the elaborator has been given. */
static const Type *with_values(Lowering *lowering, const Type *type, const IrSlot *slots) {
    return type->element
               ? type_array(lowering, with_values(lowering, type->element, slots),
                            ir_int(lowering->arena, slots[type->bound->variable->slot].value.i))
               : type;
}

static void match_arguments(const GenericAddition *addition, const IrSlot *slots,
                            const Type **types, bool takes_numbers) {
    Lowering *lowering = addition->lowering;
    const Stream *stream = addition->stream;
    const Type **found = generic_new_types(lowering, &stream->generic);
    for (guint i = 0; i < addition->child->arguments->len; i++) {
        const Operand argument = addition->arguments[i];
        const Type *type =
            !argument.has_literal || argument.type->kind < TYPE_FLOAT
                ? with_values(lowering, argument.type, slots)
                : lowering->primitives[type_is_complex(argument.type) ? TYPE_COMPLEX : TYPE_FLOAT];
        if (takes_numbers || !type_is_number(type))
            generic_match(lowering, &stream->generic, found,
                          ((const AstVariable *)stream->syntax->parameters->pdata[i])->type, type,
                          true);
    }
    for (guint i = 0; i < stream->generic.parameters->len; i++)
        types[i] = types[i] ? types[i] : found[i];
}

static const Type **find_types(const GenericAddition *addition, const IrSlot *slots,
                               Neighbours neighbours, Inference inference) {
    Lowering *lowering = addition->lowering;
    const Stream *stream = addition->stream;
    const Type **types = generic_new_types(lowering, &stream->generic);
    for (guint i = 0; addition->written && i < stream->generic.parameters->len; i++)
        types[i] = with_values(lowering, addition->written[i], slots);
    if (neighbours.input.width)
        generic_match(lowering, &stream->generic, types, stream->syntax->input,
                      type_of_item(lowering, neighbours.input), false);
    match_arguments(addition, slots, types, false);
    if (neighbours.output.width)
        generic_match(lowering, &stream->generic, types, stream->syntax->output,
                      type_of_item(lowering, neighbours.output), false);
    /* A type that is not on a tape can come from nowhere else. */
    const Type **fallbacks = generic_new_types(lowering, &stream->generic);
    match_arguments(addition, slots, fallbacks, true);
    for (int i = 0; i < (int)stream->generic.parameters->len; i++) {
        const bool is_on_tape =
            i == generic_parameter_in(&stream->generic, stream->syntax->input) ||
            i == generic_parameter_in(&stream->generic, stream->syntax->output);
        if (!types[i] && (inference != INFER_FROM_NEIGHBOURS || !is_on_tape))
            types[i] = fallbacks[i];
        if (!types[i] && inference != INFER_OR_FAIL)
            return NULL;
    }
    return types;
}

/* Two of the built-in filters are files, which the run time serves. */
static void mark_built_in(Definition *definition, const Instantiation *instantiation) {
    definition->is_built_in = true;
    definition->node_kind = g_str_equal(definition->name, "FileReader")   ? MR_READER
                            : g_str_equal(definition->name, "FileWriter") ? MR_WRITER
                                                                          : MR_FILTER;
    const Type *item = g_hash_table_lookup(instantiation->scope->types, "T");
    if (definition->node_kind != MR_FILTER && type_innermost(item)->kind == TYPE_BIT)
        definition->format = MR_FORMAT_BITS;
}

static const Definition *instantiate(Lowering *lowering, const Stream *stream,
                                     Instantiation *instantiation) {
    if (instantiation->lowered)
        return instantiation->lowered;
    const Context outer = lowering->context;
    lowering->context = (Context){.scope = instantiation->scope};
    Definition *definition = instantiation->lowered =
        lower_new_definition(lowering, stream->syntax);
    definition->types = instantiation->name;
    lower_stream(lowering, stream->syntax, definition);
    if (instantiation->scope->module == lowering->built_in)
        mark_built_in(definition, instantiation);
    lowering->context = outer;
    return definition;
}

static IrFunction *start_code(Lowering *lowering, Scope *scope, MrLocation location) {
    IrFunction *function = lower_new_function(lowering, "add", location);
    lowering->context = (Context){.scope = scope};
    lower_enter_function(lowering, function, IR_LOCAL, false);
    return function;
}

const IrFunction *lower_generic_addition(const Construct *construct, const IrSlot *slots,
                                         Neighbours neighbours, Inference inference) {
    const GenericAddition *addition = construct->generic;
    Lowering *lowering = addition->lowering;
    Diagnostics *diagnostics = lowering->diagnostics;
    const AstChild *child = addition->child;
    Stream *stream = addition->stream;
    const Type **types = find_types(addition, slots, neighbours, inference);
    Instantiation *instantiation =
        types ? generic_instantiate(lowering, &stream->generic, child->location, types) : NULL;
    if (!instantiation || g_hash_table_contains(addition->functions, instantiation))
        return g_hash_table_lookup(addition->functions, instantiation);

    const int errors = diagnostics->errors;
    const Addition *outer = diagnostics->instance;
    diagnostics->instance = ARENA_COPY(lowering->arena, Addition, instantiation->name,
                                       child->location, .parent = outer);
    const Definition *definition = instantiate(lowering, stream, instantiation);
    IrFunction *function = start_code(lowering, addition->scope, child->location);
    const Operand *operands =
        lower_complete_arguments(lowering, signature_of(stream, instantiation->scope),
                                 child->arguments, addition->arguments);
    emit_addition(lowering, (Construct){construct->kind, child->location, .child = definition},
                  operands, stream->syntax->parameters->len);
    for (guint i = 0; i < count_portals(child); i++)
        emit_registration(lowering, portal_at(child, i)->location, addition->portals[i], stream,
                          instantiation->scope, instantiation->name);
    lower_warn_of_literals(lowering);
    diagnostics->instance = outer;
    g_hash_table_insert(addition->functions, instantiation, function);
    return diagnostics->errors == errors ? function : NULL;
}

const Definition *lower_conversion(const Definitions *definitions, Neighbours types) {
    Lowering *lowering = definitions->lowering;
    Stream *stream = g_hash_table_lookup(lowering->built_in->names[NAME_STREAM], "Convert");
    const Type *ends[] = {type_of_item(lowering, types.input),
                          type_of_item(lowering, types.output)};
    return instantiate(lowering, stream,
                       generic_instantiate(lowering, &stream->generic, definitions->start, ends));
}

static const Type *find_number_type(Lowering *lowering, const char *name) {
    for (TypeKind kind = TYPE_BOOLEAN; kind <= TYPE_DCOMPLEX; kind++)
        if (g_str_equal(name, lowering->primitives[kind]->name))
            return lowering->primitives[kind];
    return operand_error(lowering, lowering->definitions->start,
                         "--top takes types of numbers, such as float or complex, not '%s'", name)
        .type;
}

/* Reads the types of `Name<float, int>`. Gives NULL if there are no angle brackets. */
static GPtrArray *read_top_types(Lowering *lowering, const char *request) {
    const char *start = strchr(request, '<');
    if (!start)
        return NULL;
    g_autofree char *list = g_strndup(start + 1, strlen(start + 1) - g_str_has_suffix(start, ">"));
    g_auto(GStrv) names = g_strsplit(list, ",", 0);
    GPtrArray *types = arena_list(lowering->arena);
    for (char **name = names; *name; name++)
        g_ptr_array_add(types, (gpointer)find_number_type(lowering, g_strstrip(*name)));
    return types;
}

const Definition *lower_generic_top(const Definitions *definitions, const char *request) {
    Lowering *lowering = definitions->lowering;
    const Module *program = lowering->modules->pdata[lowering->modules->len - 1];
    const char *name = arena_format(lowering->arena, "%.*s", (int)strcspn(request, "<"), request);
    lowering->context.scope = program->scope;
    Stream *stream = module_find(lowering, NAME_STREAM, name, definitions->start);
    if (!stream)
        return NULL;
    const MrLocation location = stream->syntax->location;
    const GPtrArray *written = read_top_types(lowering, request);
    if (!generic_check_count(lowering, &stream->generic, location, written) || stream->definition)
        return NULL;
    const Type **types =
        written ? (const Type **)written->pdata : generic_new_types(lowering, &stream->generic);
    Instantiation *instantiation = generic_instantiate(lowering, &stream->generic, location, types);
    return instantiation ? instantiate(lowering, stream, instantiation) : NULL;
}

/* Gives the stream, or the instance of a generic one, that has this definition; or NULL. */
static const Stream *with_definition(Arena *arena, const Stream *stream, const Definition *wanted) {
    if (!stream->generic.instantiations)
        return stream->definition == wanted ? stream : NULL;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, stream->generic.instantiations);
    for (gpointer value = NULL; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const Instantiation *each = value;
        if (each->lowered == wanted)
            return ARENA_COPY(arena, Stream, stream->syntax,
                              {stream->generic.name, .scope = each->scope}, each->lowered);
    }
    return NULL;
}

const IrFunction *lower_top(const Definitions *definitions, const Definition *top,
                            GPtrArray *arguments) {
    Lowering *lowering = definitions->lowering;
    FOR_EACH (const Module, module, lowering->modules) {
        const Stream *named = g_hash_table_lookup(module->names[NAME_STREAM], top->name);
        const Stream *stream = named ? with_definition(lowering->arena, named, top) : NULL;
        if (!stream)
            continue;
        IrFunction *function = start_code(lowering, module->scope, top->location);
        add_plain(lowering, (Construct){CONSTRUCT_ADD, .location = top->location},
                  &(AstChild){top->location, top->name, .arguments = arguments}, stream);
        lower_warn_of_literals(lowering);
        return lowering->diagnostics->errors ? NULL : function;
    }
    g_assert_not_reached();
}
