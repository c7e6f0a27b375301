/* The program as a whole: its names, and the order in which its parts are lowered. */
#include "frontend/lower/lower.h"

static void declare_names(Lowering *lowering) {
    const AstProgram *program = lowering->program;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (const AstStream, stream, program->streams) {
        if (!g_hash_table_add(seen, (gpointer)stream->name))
            operand_error(lowering, stream->location, "'%s' is already defined", stream->name);
        Definition *definition = lower_new_definition(lowering, stream);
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
                            lower_declare_helpers(lowering, library));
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
    Lowering lowering = {arena,
                         diagnostics,
                         program,
                         ARENA_COPY(arena, Definitions, .named = arena_list(arena),
                                    .strings = arena_list(arena), .natives = arena_list(arena),
                                    .start = program->start),
                         .streams = arena_map(arena, g_str_hash, g_str_equal),
                         .syntaxes = arena_map(arena, g_str_hash, g_str_equal),
                         .structs = arena_map(arena, g_str_hash, g_str_equal),
                         .strings = arena_map(arena, g_str_hash, g_str_equal),
                         .libraries = arena_map(arena, g_str_hash, g_str_equal)};
    type_define_primitives(&lowering);
    /* A String starts as zero, like any variable. */
    g_ptr_array_add(lowering.definitions->strings, "");
    lowering.definitions->statics = lower_new_function(&lowering, "static", program->start);
    lower_enter_function(&lowering, lowering.definitions->statics, IR_STATIC, false);
    scope_open(&lowering);
    lowering.globals = lowering.context.scope;
    declare_names(&lowering);
    FOR_EACH (const AstMembers, block, program->statics) {
        allow_only(&lowering, block, AST_INIT, "static");
        lower_declare_helpers(&lowering, block);
        FOR_EACH (const AstVariable, field, block->fields)
            lower_variable(&lowering, field);
        const AstFunction *init = lower_find_function(block, AST_INIT);
        if (init)
            lower_body(&lowering, init->body);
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
