#include "frontend/syntax/parse.h"

#include "frontend/syntax/parser.h"
/* After the parser's header, whose types it uses. */
#include "frontend/syntax/scanner.h"

#include <string.h>

AstProgram *parse_new_program(Arena *arena) {
    return ARENA_COPY(arena, AstProgram, .streams = arena_list(arena), .structs = arena_list(arena),
                      .statics = arena_list(arena), .libraries = arena_list(arena),
                      .imports = arena_list(arena));
}

bool parse_source(Arena *arena, Diagnostics *diagnostics, const char *file, const char *text,
                  size_t length, AstProgram *program) {
    const size_t mark = length >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    char *copy = memcpy(arena_allocate(arena, length + 1), text + mark, length - mark);
    Parser parser = {arena, diagnostics, program, .position = {file, 1, 1, 1, copy}};
    if (!program->start.file)
        program->start = parser.position;
    if (memchr(text, 0, length) || length > INT32_MAX / 2)
        return diagnostics_error(diagnostics, (MrLocation){file, 1, 1, 1, ""},
                                 "this is a UTF-16 or binary file; save the source as UTF-8");
    const int errors = diagnostics->errors;
    yyscan_t scanner = NULL;
    yylex_init_extra(&parser, &scanner);
    yy_scan_bytes(copy, (int)(length - mark), scanner);
    yyparse(scanner, &parser);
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
    GHashTable *aliases = parser->program->aliases;
    const char *alias = aliases ? g_hash_table_lookup(aliases, text) : NULL;
    return alias ? alias : arena_copy(parser->arena, text, strlen(text) + 1);
}

/* The word is no keyword, so that it stays usable as a name. */
void parse_import(Parser *parser, const char *word, AstImport import) {
    if (strcmp(word, "import") == 0)
        g_ptr_array_add(parser->program->imports,
                        arena_copy(parser->arena, &import, sizeof import));
    else
        diagnostics_error(parser->diagnostics, import.location,
                          "unexpected %s, expecting '->' or '['",
                          import.is_path ? "string" : "name");
}

AstExpression *parse_number(Parser *parser, MrLocation location, const char *text) {
    enum { HEX_DIGITS = 8 };
    AstExpression literal = {.kind = AST_LITERAL, .literal_type = TYPE_INT};
    const bool is_whole = text[strspn(text, "0123456789")] == 0;
    if (g_ascii_tolower(text[1]) == 'x') {
        for (const char *digit = text + 2; *digit; digit++)
            literal.value.i = mr_shift_left(literal.value.i, 4) | g_ascii_xdigit_value(*digit);
        if (strlen(text + 2) - strspn(text + 2, "0") > HEX_DIGITS)
            diagnostics_warning(parser->diagnostics, location,
                                "an int has 32 bits, so this is 0x%08x", (unsigned)literal.value.i);
    } else if (is_whole && g_ascii_strtod(text, NULL) <= INT32_MAX) {
        literal.value.i = (int32_t)g_ascii_strtod(text, NULL);
    } else {
        literal.literal_type = g_str_has_suffix(text, "i") ? TYPE_COMPLEX : TYPE_FLOAT;
        literal.value.f = strtof(text, NULL);
        if (is_whole && literal.value.f != g_ascii_strtod(text, NULL))
            diagnostics_warning(parser->diagnostics, location,
                                "this is too large for an int, so it is the float %.0f; write an "
                                "int in hexadecimal, or a float with a decimal point",
                                literal.value.f);
    }
    return parse_expression(parser, location, literal);
}

const char *parse_string(Parser *parser, MrLocation location, const char *quoted, int length) {
    g_autofree char *inside = g_strndup(quoted + 1, length - 2);
    g_autofree char *text = g_strcompress(inside);
    if (g_regex_match_simple("(?<!\\\\)(\\\\\\\\)*\\\\(000|0{1,2}(?![0-7]))", inside, G_REGEX_RAW,
                             0))
        diagnostics_error(parser->diagnostics, location, "a string cannot hold a zero byte");
    return arena_format(parser->arena, "%s", text);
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
    return ARENA_COPY(parser->arena, AstType, kind, location, name, arena_list(parser->arena));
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

GPtrArray *parse_variables(const AstType *type, GPtrArray *variables) {
    FOR_EACH (AstVariable, variable, variables)
        variable->type = type;
    return variables;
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
