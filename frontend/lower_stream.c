/* Streams, the statements that connect them, and the program as a whole. */
#include "frontend/lower.h"

#include <string.h>

static const char *const kind_names[] = {"filter", "pipeline", "splitjoin", "feedbackloop"};

static void emit_construct(Lowering *lowering, Construct construct, const void *arguments,
                           guint count) {
    Arena *arena = lowering->arena;
    lower_emit(lowering,
               (IrStatement){IR_BUILD, .construct = arena_copy(arena, &construct, sizeof construct),
                             .arguments = arena_copy(arena, arguments, sizeof(IrArgument) * count),
                             .argument_count = (int)count});
}

static IrFunction *new_function(Lowering *lowering, const char *name, MrLocation location) {
    IrFunction *function = ir_function(lowering->arena, name);
    function->location = location;
    return function;
}

/* Starts adding to a function, with the names now in scope. */
static void enter_function(Lowering *lowering, IrFunction *function, IrStorage storage,
                           bool has_tapes) {
    const Context *outer = &lowering->context;
    lowering->context = (Context){outer->scope, function,  &function->body,
                                  storage,      has_tapes, .helpers = outer->helpers};
}

static GHashTable *declare_helpers(Lowering *lowering, const AstMembers *members) {
    GHashTable *helpers = arena_map(lowering->arena, g_str_hash, g_str_equal);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (const AstFunction, syntax, members->functions) {
        if (!g_hash_table_add(seen, (gpointer)syntax->name))
            operand_error(lowering, syntax->location, "'%s' is already defined", syntax->name);
        else if (syntax->kind == AST_HELPER || syntax->kind == AST_HANDLER)
            g_hash_table_insert(helpers, (gpointer)syntax->name,
                                ARENA_COPY(lowering->arena, Helper, syntax,
                                           new_function(lowering, syntax->name, syntax->location),
                                           lowering->context.scope));
    }
    return helpers;
}

static void lower_helpers(Lowering *lowering, const AstMembers *members, bool has_tapes) {
    const Context outer = lowering->context;
    FOR_EACH (const AstFunction, syntax, members->functions) {
        const Helper *helper = g_hash_table_lookup(outer.helpers, syntax->name);
        if (!helper || helper->syntax != syntax || !syntax->body)
            continue;
        enter_function(lowering, helper->function, IR_LOCAL,
                       has_tapes && syntax->kind == AST_HELPER);
        scope_open(lowering);
        FOR_EACH (const AstVariable, parameter, syntax->parameters) {
            const Type *shape = type_resolve(lowering, parameter->type, BOUNDS_OMITTED);
            scope_define(
                lowering, parameter->location, parameter->name,
                scope_parameter(lowering, NULL, parameter->name, shape, !type_is_scalar(shape)));
        }
        const Type *shape = type_resolve(lowering, syntax->result, BOUNDS_OMITTED);
        const Operand result = scope_parameter(lowering, NULL, "result", shape, true);
        lowering->context.result = &result;
        lower_body(lowering, syntax->body);
        lowering->context = outer;
    }
}

static const AstFunction *find_function(const AstMembers *members, AstFunctionKind kind) {
    FOR_EACH (const AstFunction, function, members->functions)
        if (function->kind == kind)
            return function;
    return NULL;
}

static void lower_fields_and_init(Lowering *lowering, const AstMembers *members) {
    FOR_EACH (const AstVariable, field, members->fields)
        lower_variable(lowering, field);
    const AstFunction *init = find_function(members, AST_INIT);
    if (init)
        lower_body(lowering, init->body);
}

static const Type *lower_tape(Lowering *lowering, const AstType *syntax, ConstructKind side) {
    const Type *type = type_resolve(lowering, syntax, BOUNDS_FIXED);
    if (type->kind == TYPE_STRING || type->kind == TYPE_PORTAL)
        return operand_error(lowering, syntax->location, "a tape cannot carry a %s", type->name)
            .type;
    g_autoptr(GArray) arguments = g_array_new(FALSE, FALSE, sizeof(IrArgument));
    g_array_append_vals(arguments, &(IrArgument){.value = type_size(lowering, type)}, 1);
    for (const Type *array = type; array->kind == TYPE_ARRAY; array = array->element)
        g_array_append_vals(arguments, &(IrArgument){.value = array->bound}, 1);
    emit_construct(lowering, (Construct){side, syntax->location, .type = type->name},
                   arguments->data, arguments->len);
    return type;
}

static IrFunction *lower_phase(Lowering *lowering, const AstFunction *syntax, int phase) {
    if (!syntax)
        return NULL;
    const AstExpression *rates[] = {syntax->rates.push, syntax->rates.pop, syntax->rates.peek};
    IrArgument arguments[G_N_ELEMENTS(rates)];
    for (size_t i = 0; i < G_N_ELEMENTS(rates); i++)
        arguments[i] = (IrArgument){.value = rates[i] ? lower_int(lowering, rates[i])
                                                      : ir_int(lowering->arena, 0)};
    emit_construct(lowering, (Construct){CONSTRUCT_RATES, syntax->location, .phase = phase},
                   arguments, G_N_ELEMENTS(rates));

    const Context outer = lowering->context;
    IrFunction *function = new_function(lowering, syntax->name, syntax->location);
    enter_function(lowering, function, IR_LOCAL, true);
    if (syntax->body)
        lower_body(lowering, syntax->body);
    lowering->context = outer;
    return function;
}

static void lower_filter(Lowering *lowering, const AstStream *syntax, Owner *owner) {
    Arena *arena = lowering->arena;
    const AstMembers *members = syntax->members;
    Definition *definition = owner->definition;
    scope_open(lowering);
    lowering->context.helpers = declare_helpers(lowering, members);
    lower_fields_and_init(lowering, members);
    lower_helpers(lowering, members, true);
    definition->phases[IR_PREWORK] =
        lower_phase(lowering, find_function(members, AST_PREWORK), IR_PREWORK);
    IrFunction *work = lower_phase(lowering, find_function(members, AST_WORK), IR_WORK);
    definition->phases[IR_WORK] = work;
    if (!work)
        operand_error(lowering, syntax->location, "this filter has no work function");
    else if (owner->firings)
        ir_assign(arena, &work->body, owner->firings, NULL,
                  ir_binary(arena, IR_ADD, ir_read(arena, owner->firings), ir_int(arena, 1)));
}

static Definition *new_definition(Lowering *lowering, const AstStream *syntax) {
    static const IrStreamKind kinds[] = {IR_LEAF, IR_PIPELINE, IR_SPLITJOIN, IR_FEEDBACK_LOOP};
    const char *name = syntax->name ? syntax->name
                                    : arena_format(lowering->arena, "%s@%d",
                                                   kind_names[syntax->kind], syntax->location.line);
    return ARENA_COPY(lowering->arena, Definition, .kind = kinds[syntax->kind], .name = name,
                      .location = syntax->location, .parameters = arena_list(lowering->arena),
                      .setup = new_function(lowering, name, syntax->location),
                      .is_closed = syntax->input && syntax->input->kind == TYPE_VOID &&
                                   syntax->output->kind == TYPE_VOID);
}

/* Returns the Operands that it captures from the scope that is current. */
static const GPtrArray *lower_stream(Lowering *lowering, const AstStream *syntax,
                                     Definition *definition) {
    const Context outer = lowering->context;
    Owner *owner =
        ARENA_COPY(lowering->arena, Owner, definition, .captures = arena_list(lowering->arena));
    enter_function(lowering, definition->setup, IR_FIELD, false);
    scope_open(lowering);
    owner->scope = lowering->context.scope;
    owner->scope->owner = owner;
    FOR_EACH (const AstVariable, parameter, syntax->parameters) {
        Operand operand =
            scope_parameter(lowering, owner, parameter->name,
                            type_resolve(lowering, parameter->type, BOUNDS_OMITTED), false);
        operand.fixed = parameter->name;
        scope_define(lowering, parameter->location, parameter->name, operand);
    }
    if (syntax->input) {
        owner->input = lower_tape(lowering, syntax->input, CONSTRUCT_INPUT);
        owner->output = lower_tape(lowering, syntax->output, CONSTRUCT_OUTPUT);
    }
    if (syntax->kind == AST_FILTER)
        lower_filter(lowering, syntax, owner);
    else
        lower_body(lowering, syntax->body);
    lowering->context = outer;
    return owner->captures;
}

/* Writes a built-in filter as an anonymous one, so that its type may use the variables in scope. */
static const AstStream *builtin_syntax(Lowering *lowering, const AstChild *child, MrNodeKind kind) {
    Arena *arena = lowering->arena;
    const MrLocation location = child->location;
    const AstExpression *one = ARENA_COPY(arena, AstExpression, AST_LITERAL, location,
                                          .literal_type = TYPE_INT, .value.i = 1);
    const AstType *none =
        ARENA_COPY(arena, AstType, TYPE_VOID, location, .bounds = arena_list(arena));
    const AstStatement *copy =
        ARENA_COPY(arena, AstStatement, AST_PUSH, location,
                   .value = ARENA_COPY(arena, AstExpression, AST_POP, .location = location));
    AstMembers *members =
        ARENA_COPY(arena, AstMembers, .fields = arena_list(arena), .functions = arena_list(arena));
    g_ptr_array_add(members->functions,
                    ARENA_COPY(arena, AstFunction, AST_WORK, location, "work",
                               .body = kind == MR_FILTER ? copy : NULL,
                               .rates = {.push = kind == MR_WRITER ? NULL : one,
                                         .pop = kind == MR_READER ? NULL : one}));
    return ARENA_COPY(
        arena, AstStream, AST_FILTER, location, child->name, kind == MR_READER ? none : child->type,
        kind == MR_WRITER ? none : child->type, arena_list(arena), .members = members);
}

static const char *lower_file_name(Lowering *lowering, const AstChild *child) {
    const Operand name = lower_expression(lowering, child->arguments->pdata[0]);
    if (operand_failed(operand_convert(lowering, child->location, name,
                                       lowering->primitives[TYPE_STRING], false)))
        return "";
    if (child->type->kind == TYPE_BIT)
        lower_unsupported(lowering, child->location, "files of bits are");
    const char *text = "";
    for (guint i = 0; name.pieces && i < name.pieces->len; i++) {
        const Piece *piece = name.pieces->pdata[i];
        if (piece->text)
            text = arena_format(lowering->arena, "%s%s", text, piece->text);
        else
            lower_unsupported(lowering, child->location, "computed file names are");
    }
    return text;
}

static const Definition *lower_inline_child(Lowering *lowering, const AstStream *syntax,
                                            MrNodeKind kind, const char *file, GArray *arguments) {
    Definition *definition = new_definition(lowering, syntax);
    definition->node_kind = kind;
    definition->file = file;
    const GPtrArray *captures = lower_stream(lowering, syntax, definition);
    FOR_EACH (const Operand, capture, captures)
        scope_pass(lowering, arguments, *capture, true, false);
    return definition;
}

static const Definition *lower_builtin(Lowering *lowering, const AstChild *child,
                                       GArray *arguments) {
    static const char *const names[] = {
        [MR_FILTER] = "Identity", [MR_READER] = "FileReader", [MR_WRITER] = "FileWriter"};
    for (MrNodeKind kind = MR_FILTER; kind <= MR_WRITER; kind++) {
        if (strcmp(child->name, names[kind]) != 0)
            continue;
        if (!child->type || child->type->kind == TYPE_VOID ||
            child->arguments->len != (kind != MR_FILTER)) {
            operand_error(lowering, child->location, "write this as %s<TYPE>(%s)", child->name,
                          kind == MR_FILTER ? "" : "\"FILE\"");
            return NULL;
        }
        return lower_inline_child(lowering, builtin_syntax(lowering, child, kind), kind,
                                  kind == MR_FILTER ? NULL : lower_file_name(lowering, child),
                                  arguments);
    }
    if (strcmp(child->name, "ImageDisplay") == 0)
        lower_unsupported(lowering, child->location, "ImageDisplay is");
    else
        operand_error(lowering, child->location, "unknown stream '%s'", child->name);
    return NULL;
}

static const Definition *lower_child(Lowering *lowering, const AstChild *child, GArray *arguments) {
    if (child->anonymous)
        return lower_inline_child(lowering, child->anonymous, MR_FILTER, NULL, arguments);
    Definition *definition = g_hash_table_lookup(lowering->streams, child->name);
    if (!definition)
        return lower_builtin(lowering, child, arguments);
    if (child->type)
        operand_error(lowering, child->type->location, "only a built-in filter takes a type");
    const AstStream *syntax = g_hash_table_lookup(lowering->syntaxes, child->name);
    lower_arguments(lowering, child->location, child->name, syntax->parameters, child->arguments,
                    true, arguments);
    if (child->portals)
        lower_unsupported(lowering, child->location, "messages are");
    definition->is_used |= definition != lowering->context.scope->owner->definition;
    return definition;
}

static void enqueue_scalar(Lowering *lowering, Operand scalar,
                           G_GNUC_UNUSED const IrExpression *ordinal, const void *construct) {
    emit_construct(lowering, *(const Construct *)construct,
                   &(IrArgument){.value = operand_value(lowering, scalar)}, 1);
}

static bool check_container(Lowering *lowering, const AstStatement *syntax) {
    const Owner *owner = lowering->context.scope->owner;
    const IrStreamKind kind = owner ? owner->definition->kind : IR_LEAF;
    if (syntax->kind == AST_ADD)
        return kind == IR_PIPELINE || kind == IR_SPLITJOIN ||
               diagnostics_error(lowering->diagnostics, syntax->location,
                                 "this belongs in a pipeline or splitjoin");
    if (syntax->kind == AST_SPLIT || syntax->kind == AST_JOIN)
        return kind >= IR_SPLITJOIN ||
               diagnostics_error(lowering->diagnostics, syntax->location,
                                 "this belongs in a splitjoin or feedbackloop");
    return kind == IR_FEEDBACK_LOOP || diagnostics_error(lowering->diagnostics, syntax->location,
                                                         "this belongs in a feedbackloop");
}

void lower_construct(Lowering *lowering, const AstStatement *syntax) {
    if (!check_container(lowering, syntax))
        return;
    g_autoptr(GArray) arguments = g_array_new(FALSE, FALSE, sizeof(IrArgument));
    Construct construct = {.location = syntax->location};
    if (syntax->kind == AST_ENQUEUE) {
        const Operand item = lower_expression(lowering, syntax->value);
        if (!operand_failed(item) && !item.type->leaf_count)
            operand_error(lowering, syntax->location, "a tape cannot carry a %s", item.type->name);
        operand_each_scalar(
            lowering, item, enqueue_scalar,
            &(Construct){CONSTRUCT_ENQUEUE, syntax->value->location, .type = item.type->name});
        return;
    }
    if (syntax->child) {
        construct.kind = syntax->kind == AST_ADD    ? CONSTRUCT_ADD
                         : syntax->kind == AST_BODY ? CONSTRUCT_BODY
                                                    : CONSTRUCT_LOOP;
        construct.location = syntax->child->location;
        construct.child = lower_child(lowering, syntax->child, arguments);
    } else if (syntax->list) {
        construct.kind = syntax->kind == AST_SPLIT ? CONSTRUCT_SPLIT : CONSTRUCT_JOIN;
        FOR_EACH (const AstExpression, weight, syntax->list)
            g_array_append_vals(arguments,
                                &(IrArgument){.value = scope_temporary(
                                                  lowering, "weight", lower_int(lowering, weight))},
                                1);
    } else {
        construct.kind = CONSTRUCT_DUPLICATE;
        if (syntax->kind == AST_JOIN)
            operand_error(lowering, syntax->location, "a joiner cannot duplicate");
    }
    emit_construct(lowering, construct, arguments->data, arguments->len);
}

static void declare_names(Lowering *lowering) {
    const AstProgram *program = lowering->program;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (const AstStream, stream, program->streams) {
        if (!g_hash_table_add(seen, (gpointer)stream->name))
            operand_error(lowering, stream->location, "'%s' is already defined", stream->name);
        Definition *definition = new_definition(lowering, stream);
        g_ptr_array_add(lowering->definitions->named, definition);
        g_hash_table_insert(lowering->streams, (gpointer)stream->name, definition);
        g_hash_table_insert(lowering->syntaxes, (gpointer)stream->name, (gpointer)stream);
    }
    FOR_EACH (const AstMembers, record, program->structs)
        if (!g_hash_table_add(seen, (gpointer)record->name))
            operand_error(lowering, record->location, "'%s' is already defined", record->name);
    FOR_EACH (const AstMembers, library, program->libraries) {
        if (!g_hash_table_add(seen, (gpointer)library->name))
            operand_error(lowering, library->location, "'%s' is already defined", library->name);
        g_hash_table_insert(lowering->libraries, (gpointer)library->name,
                            declare_helpers(lowering, library));
    }
}

static void allow_only(Lowering *lowering, const AstMembers *members, AstFunctionKind kind,
                       const char *container) {
    FOR_EACH (const AstFunction, function, members->functions)
        if (function->kind != kind)
            operand_error(lowering, function->location, "'%s' does not belong in a %s block",
                          function->name, container);
}

const Definitions *lower_program(Arena *arena, Diagnostics *diagnostics,
                                 const AstProgram *program) {
    Lowering lowering = {
        arena,
        diagnostics,
        program,
        ARENA_COPY(arena, Definitions, .named = arena_list(arena), .start = program->start),
        .streams = arena_map(arena, g_str_hash, g_str_equal),
        .syntaxes = arena_map(arena, g_str_hash, g_str_equal),
        .structs = arena_map(arena, g_str_hash, g_str_equal),
        .libraries = arena_map(arena, g_str_hash, g_str_equal)};
    type_define_primitives(&lowering);
    lowering.definitions->statics = new_function(&lowering, "static", program->start);
    enter_function(&lowering, lowering.definitions->statics, IR_STATIC, false);
    scope_open(&lowering);
    lowering.globals = lowering.context.scope;
    declare_names(&lowering);
    FOR_EACH (const AstMembers, block, program->statics) {
        allow_only(&lowering, block, AST_INIT, "static");
        declare_helpers(&lowering, block);
        lower_fields_and_init(&lowering, block);
    }
    FOR_EACH (const AstMembers, record, program->structs)
        type_resolve_struct(&lowering, record->name, record->location);
    FOR_EACH (const AstMembers, library, program->libraries) {
        allow_only(&lowering, library, AST_HELPER, "helper");
        FOR_EACH (const AstVariable, field, library->fields)
            operand_error(&lowering, field->location, "a helper block cannot have variables");
        lowering.context.helpers = g_hash_table_lookup(lowering.libraries, library->name);
        lower_helpers(&lowering, library, false);
    }
    lowering.context.helpers = NULL;
    for (guint i = 0; i < program->streams->len; i++)
        lower_stream(&lowering, program->streams->pdata[i], lowering.definitions->named->pdata[i]);
    return diagnostics->errors ? NULL : lowering.definitions;
}
