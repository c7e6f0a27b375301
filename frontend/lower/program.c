/* The program as a whole: its names, and the order in which its parts are lowered. */
#include "frontend/lower/lower.h"
#include "frontend/syntax/import.h"

/* Streams, structs and blocks of helpers share their names. */
static void define(Lowering *lowering, Module *module, NameKind kind, const AstMembers *head,
                   void *item) {
    for (NameKind other = NAME_STREAM; other <= NAME_LIBRARY; other++)
        if (g_hash_table_contains(module->names[other], head->name))
            operand_error(lowering, head->location, "'%s' is already defined", head->name);
    if (!g_hash_table_contains(module->names[kind], head->name))
        module_define(module, kind, head->name, item, head->is_private);
}

static void declare_names(Lowering *lowering, Module *module) {
    Arena *arena = lowering->arena;
    const AstModule *syntax = module->syntax;
    FOR_EACH (const AstStream, stream, syntax->streams) {
        Definition *definition =
            stream->type_parameters ? NULL : lower_new_definition(lowering, stream);
        if (definition) {
            definition->is_imported =
                diagnostics_is_in_library(lowering->diagnostics, stream->location);
            definition->is_built_in = module == lowering->built_in;
            g_ptr_array_add(lowering->definitions->named, definition);
        }
        define(lowering, module, NAME_STREAM,
               &(AstMembers){stream->location, stream->name, .is_private = stream->is_private},
               ARENA_COPY(arena, Stream, stream,
                          {stream->name, stream->type_parameters, .scope = module->scope},
                          definition));
    }
    FOR_EACH (const AstMembers, record, syntax->structs)
        define(lowering, module, NAME_STRUCT, record,
               ARENA_COPY(arena, Record, record, .module = module));
    FOR_EACH (const AstMembers, library, syntax->libraries)
        define(lowering, module, NAME_LIBRARY, library,
               lower_declare_helpers(lowering, library->functions, false));
    GHashTable *functions = lower_declare_helpers(lowering, syntax->functions, false);
    FOR_EACH (const AstFunction, function, syntax->functions)
        module_define(module, NAME_FUNCTION, function->name,
                      g_hash_table_lookup(functions, function->name), function->is_private);
}

static void allow_only(Lowering *lowering, const AstMembers *members, AstFunctionKind kind,
                       const char *container) {
    FOR_EACH (const AstFunction, function, members->functions)
        if (function->kind != kind)
            operand_error(lowering, function->location, "'%s' does not belong in a %s block",
                          function->name, container);
}

static void lower_statics(Lowering *lowering, Module *module) {
    FOR_EACH (const AstMembers, block, module->syntax->statics) {
        allow_only(lowering, block, AST_INIT, "static");
        lower_declare_helpers(lowering, block->functions, false);
        FOR_EACH (const AstVariable, field, block->fields) {
            lower_variable(lowering, field);
            module_define(module, NAME_VARIABLE, field->name,
                          g_hash_table_lookup(module->scope->symbols, field->name),
                          block->is_private || field->is_private);
        }
        const AstFunction *init = lower_find_function(block, AST_INIT);
        if (init)
            lower_body(lowering, init->body);
    }
}

static void lower_functions(Lowering *lowering, Module *module) {
    FOR_EACH (const AstMembers, record, module->syntax->structs)
        type_resolve_name(lowering, record->name, record->location);
    FOR_EACH (const AstMembers, library, module->syntax->libraries) {
        allow_only(lowering, library, AST_HELPER, "helper");
        FOR_EACH (const AstVariable, field, library->fields)
            operand_error(lowering, field->location, "a helper block cannot have variables");
        lower_helpers(lowering, library->functions,
                      g_hash_table_lookup(module->names[NAME_LIBRARY], library->name));
    }
    lower_helpers(lowering, module->syntax->functions, module->names[NAME_FUNCTION]);
}

/* Even a generic stream that is never lowered shows that its children are not the top level. */
static void mark_used(Lowering *lowering, const AstStream *parent) {
    FOR_EACH (const AstChild, child, parent->children) {
        const Stream *stream = module_find(lowering, NAME_STREAM, child->name, child->location);
        if (stream && stream->definition && stream->syntax != parent)
            stream->definition->is_used = true;
    }
}

static void lower_streams(Lowering *lowering, Module *module) {
    FOR_EACH (const AstStream, syntax, module->syntax->streams) {
        const Stream *stream = g_hash_table_lookup(module->names[NAME_STREAM], syntax->name);
        mark_used(lowering, syntax);
        if (stream->syntax == syntax && stream->definition)
            lower_stream(lowering, syntax, stream->definition);
    }
}

static Module *add_built_in(Lowering *lowering) {
    const Source *source = import_built_in(lowering->arena, "built_in.str");
    AstModule *syntax = parse_new_module(lowering->arena);
    syntax->is_built_in = true;
    diagnostics_add_library(lowering->diagnostics, source->path);
    parse_source(lowering->arena, lowering->diagnostics, source->path, source->text, source->length,
                 syntax);
    return module_add(lowering, syntax);
}

const Definitions *lower_program(Arena *arena, Diagnostics *diagnostics, const AstModule *program) {
    static void (*const steps[])(Lowering *, Module *) = {declare_names, lower_statics,
                                                          lower_functions, lower_streams};
    Definitions *definitions =
        ARENA_COPY(arena, Definitions, .named = arena_list(arena), .strings = arena_list(arena),
                   .natives = arena_list(arena), .start = program->start);
    Lowering *lowering = definitions->lowering =
        ARENA_COPY(arena, Lowering, arena, diagnostics, definitions, .modules = arena_list(arena),
                   .module_of = arena_map(arena, NULL, NULL),
                   .named_types = arena_map(arena, g_str_hash, g_str_equal),
                   .rounded = arena_list(arena), .finished = arena_map(arena, NULL, NULL),
                   .strings = arena_map(arena, g_str_hash, g_str_equal));
    type_define_primitives(lowering);
    /* A String starts as zero, like any variable. */
    g_ptr_array_add(definitions->strings, "");
    lowering->built_in = add_built_in(lowering);
    module_add(lowering, program);
    definitions->statics = lower_new_function(lowering, "static", program->start);
    lower_enter_function(lowering, definitions->statics, IR_STATIC, false);
    for (size_t step = 0; step < G_N_ELEMENTS(steps); step++) {
        FOR_EACH (Module, module, lowering->modules) {
            lowering->context.scope = module->scope;
            steps[step](lowering, module);
        }
    }
    lower_warn_of_literals(lowering);
    return diagnostics->errors ? NULL : definitions;
}
