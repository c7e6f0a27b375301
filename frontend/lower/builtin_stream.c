/* The filters that every program has. */
#include "common/embedded.h"
#include "frontend/lower/lower.h"
#include "frontend/syntax/parse.h"

#include <string.h>

static const char display_source[] =
    "int->void filter ImageDisplay(int width, int height) {\n"
    "  work pop 3 * width * height {\n"
    "    println(\"P6\\n\" + width + \" \" + height + \"\\n255\");\n"
    "    for (int i = 0; i < 3 * width * height; i++) print((int)max(0, min(255, pop())));\n"
    "  }\n"
    "}\n";

static const Definition *lower_display(Lowering *lowering, const AstChild *child,
                                       GArray *arguments) {
    AstProgram *program = parse_new_program(lowering->arena);
    parse_source(lowering->arena, lowering->diagnostics, "<built-in>", display_source,
                 strlen(display_source), program);
    const AstStream *syntax = program->streams->pdata[0];
    const Operand *operands = lower_arguments(lowering, child->location, child->name,
                                              syntax->parameters, child->arguments);
    if (!operands)
        return NULL;
    for (guint i = 0; i < child->arguments->len; i++)
        scope_pass(lowering, arguments, operands[i], true, false);
    lowering->context.is_builtin = true;
    const Definition *definition = lower_inline_child(lowering, syntax, arguments);
    lowering->context.is_builtin = false;
    return definition;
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

const Definition *lower_builtin_stream(Lowering *lowering, const AstChild *child,
                                       GArray *arguments) {
    static const char *const names[] = {
        [MR_FILTER] = "Identity", [MR_READER] = "FileReader", [MR_WRITER] = "FileWriter"};
    if (strcmp(child->name, "ImageDisplay") == 0)
        return lower_display(lowering, child, arguments);
    for (MrNodeKind kind = MR_FILTER; kind <= MR_WRITER; kind++) {
        if (strcmp(child->name, names[kind]) != 0)
            continue;
        if (!child->type || child->type->kind == TYPE_VOID ||
            child->arguments->len != (kind != MR_FILTER)) {
            operand_error(lowering, child->location, "write this as %s<TYPE>(%s)", child->name,
                          kind == MR_FILTER ? "" : "\"FILE\"");
            return NULL;
        }
        Definition *definition =
            lower_inline_child(lowering, builtin_syntax(lowering, child, kind), arguments);
        definition->node_kind = kind;
        definition->format = child->type->kind == TYPE_BIT ? MR_FORMAT_BITS : MR_FORMAT_WORDS;
        return definition;
    }
    if (g_regex_match_simple(arena_format(lowering->arena, "^\\S+ \\w+ %s[( ]", child->name),
                             mr_embedded_find("stdlib/dsp.str")->data, G_REGEX_MULTILINE, 0)) {
        operand_error(lowering, child->location, "unknown stream '%s'; 'import dsp;' gives one",
                      child->name);
        return NULL;
    }
    Spelling spelling = {.typed = child->name};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        spelling_offer(&spelling, names[i]);
    spelling_offer(&spelling, "ImageDisplay");
    spelling_offer_keys(lowering, &spelling, lowering->streams);
    spelling_error(lowering, child->location, "unknown stream", &spelling);
    return NULL;
}
