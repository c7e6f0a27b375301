#include "frontend/syntax/parse.h"

#include "frontend/syntax/parser.h"
/* After the parser's header, whose types it uses. */
#include "frontend/syntax/scanner.h"

#include "frontend/syntax/words.h"

#include <string.h>

AstModule *parse_new_module(Arena *arena) {
    return ARENA_COPY(arena, AstModule, .functions = arena_list(arena),
                      .streams = arena_list(arena), .structs = arena_list(arena),
                      .statics = arena_list(arena), .libraries = arena_list(arena),
                      .imports = arena_list(arena));
}

bool parse_source(Arena *arena, Diagnostics *diagnostics, const char *file, const char *text,
                  size_t length, AstModule *module) {
    const size_t mark = length >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    char *copy = memcpy(arena_allocate(arena, length + 1), text + mark, length - mark);
    Parser parser = {arena, diagnostics, module, .position = {file, 1, 1, 1, copy},
                     .children = arena_list(arena)};
    if (!module->start.file)
        module->start = parser.position;
    if (memchr(text, 0, length) || length > INT32_MAX / 2)
        return diagnostics_error(diagnostics, (MrLocation){file, 1, 1, 1, ""},
                                 "this is a UTF-16 or binary file; save the source as UTF-8");
    const int errors = diagnostics->errors;
    yyscan_t scanner = NULL;
    yylex_init_extra(&parser, &scanner);
    yy_scan_bytes(copy, (int)(length - mark), scanner);
    words_start(&parser);
    yyparse(scanner, &parser);
    words_finish(&parser);
    yylex_destroy(scanner);
    return diagnostics->errors == errors;
}

MrLocation parse_advance(Parser *parser, int length) {
    MrLocation *position = &parser->position;
    MrLocation token = *position;
    token.width = length;
    for (int i = 0; i < length; i++) {
        const char *next = position->text + position->column++;
        if (next[-1] == '\n' || (next[-1] == '\r' && next[0] != '\n'))
            *position = (MrLocation){position->file, position->line + 1, 1, 1, next};
    }
    return token;
}

MrLocation parse_span(MrLocation first, MrLocation last) {
    if (first.line == last.line)
        first.width = last.column + last.width - first.column;
    return first;
}

void parse_report_unexpected(Parser *parser, const char *token, const char *const *expected) {
    enum { MOST_LISTED = 4 };
    const MrLocation previous = parser->previous;
    if (g_strv_contains(expected, "';'") && !g_strv_contains(expected, "'}'") && previous.file &&
        (previous.line < parser->latest.line || g_str_equal(token, "'}'")) &&
        !g_strv_contains(expected, "end of file")) {
        diagnostics_error(parser->diagnostics,
                          (MrLocation){previous.file, previous.line,
                                       previous.column + previous.width, 1, previous.text},
                          "expected ';'");
        return;
    }
    g_autofree char *list = g_strjoinv(" or ", (char **)expected);
    const bool is_short = g_strv_length((char **)expected) <= MOST_LISTED;
    diagnostics_error(parser->diagnostics, parser->latest, "unexpected %s%s%s", token,
                      is_short ? ", expecting " : "", is_short ? list : "");
}

const char *parse_name(Parser *parser, const char *text) {
    return arena_copy(parser->arena, text, strlen(text) + 1);
}

GPtrArray *parse_append(Parser *parser, GPtrArray *list, const void *item) {
    list = list ? list : arena_list(parser->arena);
    if (item)
        g_ptr_array_add(list, (gpointer)item);
    return list;
}

AstExpression *parse_expression(Parser *parser, MrLocation location, AstExpression pattern) {
    const AstExpression *parts[] = {pattern.left, pattern.right, pattern.third};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        pattern.height = MAX(pattern.height, parts[i] ? parts[i]->height + 1 : 0);
    if (pattern.list) {
        FOR_EACH (const AstExpression, part, pattern.list)
            pattern.height = MAX(pattern.height, part->height + 1);
    }
    if (pattern.height == PARSE_DEEPEST_NESTING)
        diagnostics_error(parser->diagnostics, location,
                          "this expression nests or chains more operations than the limit of %d",
                          PARSE_DEEPEST_NESTING);
    pattern.location = location;
    return arena_copy(parser->arena, &pattern, sizeof pattern);
}

/* C's precedence, for the operators among which StreamIt's differs; otherwise 0. */
static int precedence_in_c(IrOperation operation) {
    static const int levels[IR_OPERATION_COUNT] = {
        [IR_OR] = 1,          [IR_XOR] = 2,      [IR_AND] = 3,      [IR_SHIFT_LEFT] = 4,
        [IR_SHIFT_RIGHT] = 4, [IR_ADD] = 5,      [IR_SUBTRACT] = 5, [IR_MULTIPLY] = 6,
        [IR_DIVIDE] = 6,      [IR_REMAINDER] = 6};
    return levels[operation];
}

AstExpression *parse_binary(Parser *parser, MrLocation location, IrOperation operation,
                            AstExpression *left, AstExpression *right) {
    const AstExpression *parts[] = {left, right};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        const int inner = parts[i]->kind == AST_BINARY && !parts[i]->parenthesised
                              ? precedence_in_c(parts[i]->operation)
                              : 0;
        if (inner && inner < precedence_in_c(operation))
            diagnostics_warning(parser->diagnostics, parts[i]->location,
                                "'%s' is applied before '%s' here, unlike in C; add parentheses",
                                ir_operation_spelling(parts[i]->operation),
                                ir_operation_spelling(operation));
    }
    return parse_expression(
        parser, location,
        (AstExpression){AST_BINARY, .operation = operation, .left = left, .right = right});
}

AstStatement *parse_statement(Parser *parser, MrLocation location, AstStatement pattern) {
    pattern.location = location;
    return arena_copy(parser->arena, &pattern, sizeof pattern);
}

AstType *parse_type(Parser *parser, MrLocation location, TypeKind kind, const char *name) {
    return ARENA_COPY(parser->arena, AstType, kind, location, name,
                      .bounds = arena_list(parser->arena));
}

AstType *parse_type_from(Parser *parser, const AstExpression *expression) {
    AstType *type = parse_type(parser, expression->location, TYPE_STRUCT, NULL);
    for (; expression->kind == AST_INDEX; expression = expression->left)
        g_ptr_array_insert(type->bounds, 0, expression->right);
    if (expression->kind != AST_NAME)
        diagnostics_error(parser->diagnostics, type->location, "expected a type");
    type->name = expression->name;
    return type;
}

GPtrArray *parse_variables(const AstType *type, GPtrArray *variables, bool are_const) {
    FOR_EACH (AstVariable, variable, variables) {
        variable->type = type;
        variable->is_const = are_const;
    }
    return variables;
}

AstVariable *parse_variable(Parser *parser, AstVariable pattern) {
    g_hash_table_remove(parser->type_words, pattern.name);
    return arena_copy(parser->arena, &pattern, sizeof pattern);
}

void parse_fields(AstMembers *members, const AstStatement *declaration, bool are_private) {
    FOR_EACH (AstVariable, field, declaration->list) {
        field->is_private = are_private;
        g_ptr_array_add(members->fields, field);
    }
}

AstStatement *parse_effect(Parser *parser, const AstExpression *expression) {
    const bool sends = expression->kind == AST_INDEX && expression->left->kind == AST_CALL;
    return parse_statement(
        parser, expression->location,
        sends ? (AstStatement){AST_SEND, .target = expression->right, .value = expression->left}
              : (AstStatement){AST_EXPRESSION, .value = expression});
}

AstMembers *parse_members(Parser *parser) {
    return ARENA_COPY(parser->arena, AstMembers, .fields = arena_list(parser->arena),
                      .functions = arena_list(parser->arena));
}

void parse_set_rate(Parser *parser, const AstExpression **rate, const AstExpression *value) {
    if (*rate)
        diagnostics_error(parser->diagnostics, value->location, "this rate is already declared");
    *rate = value;
}
