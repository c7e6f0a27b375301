#include "frontend/syntax/words.h"

/* After the parser's header, whose types it uses. */
#include "frontend/syntax/scanner.h"

typedef struct {
    int kind;
    YYSTYPE value;
    MrLocation location;
} Token;

void words_start(Parser *parser) {
    parser->tokens = g_array_new(FALSE, TRUE, sizeof(Token));
    g_array_append_vals(parser->tokens, &(Token){.kind = ';'}, 1);
    parser->type_words = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_add(parser->type_words, "long");
    g_hash_table_add(parser->type_words, "dcomplex");
}

void words_finish(Parser *parser) {
    g_array_unref(parser->tokens);
    g_hash_table_unref(parser->type_words);
}

/* The token so far after the one that is due. The one before it is at -1. */
static Token peek(void *scanner, int distance) {
    GArray *tokens = yyget_extra(scanner)->tokens;
    while ((int)tokens->len <= distance + 1) {
        Token token = g_array_index(tokens, Token, tokens->len - 1);
        if (token.kind != TOKEN_YYEOF)
            token.kind = yylex(&token.value, &token.location, scanner);
        g_array_append_val(tokens, token);
    }
    return g_array_index(tokens, Token, distance + 1);
}

#define IS_ANY(token, ...) is_any((token).kind, (const int[]){__VA_ARGS__, 0})

static bool is_any(int kind, const int *kinds) {
    while (*kinds && *kinds != kind)
        kinds++;
    return *kinds;
}

static bool is_word(Token token, const char *word) {
    return token.kind == TOKEN_NAME && g_str_equal(token.value.text, word);
}

static bool is_type_keyword(Token token) {
    return IS_ANY(token, TOKEN_BOOLEAN, TOKEN_BIT, TOKEN_INT, TOKEN_FLOAT, TOKEN_DOUBLE,
                  TOKEN_COMPLEX, TOKEN_VOID, TOKEN_PORTAL);
}

static bool is_type_word(void *scanner, Token token) {
    return token.kind == TOKEN_NAME &&
           g_hash_table_contains(yyget_extra(scanner)->type_words, token.value.text);
}

/* No name is ever followed by one of these. */
static bool precedes_declaration(void *scanner) {
    const Token next = peek(scanner, 1);
    return is_type_keyword(next) ||
           IS_ANY(next, TOKEN_STRUCT, TOKEN_STATIC, TOKEN_HELPER, TOKEN_NATIVE) ||
           (next.kind == TOKEN_NAME && (is_type_keyword(peek(scanner, 2)) ||
                                        IS_ANY(peek(scanner, 2), TOKEN_NAME, '[', TOKEN_ARROW)));
}

/* In `(long) -x` the name might be a variable's, and so it might in `peek (long) pop 1`. */
static bool starts_cast(void *scanner) {
    if (IS_ANY(peek(scanner, -1), TOKEN_NAME, TOKEN_IF, TOKEN_WHILE, TOKEN_SWITCH, TOKEN_PUSH,
               TOKEN_POP, TOKEN_PEEK, TOKEN_ROUNDROBIN) ||
        peek(scanner, 1).kind != TOKEN_NAME || peek(scanner, 2).kind != ')')
        return false;
    const Token next = peek(scanner, 3);
    if (IS_ANY(next, '-', '+', TOKEN_INCREMENT, TOKEN_DECREMENT, TOKEN_POP, TOKEN_PEEK))
        return is_type_word(scanner, peek(scanner, 1));
    return IS_ANY(next, TOKEN_NAME, TOKEN_NUMBER, TOKEN_PI, TOKEN_TRUE, TOKEN_FALSE, '(', '!', '~');
}

static bool starts_types(void *scanner) {
    return peek(scanner, -1).kind == TOKEN_NAME &&
           (is_type_keyword(peek(scanner, 1)) ||
            (is_type_word(scanner, peek(scanner, 1)) &&
             (peek(scanner, 2).kind == ',' ||
              (peek(scanner, 2).kind == '>' && peek(scanner, 3).kind == '('))));
}

static bool starts_import(void *scanner) {
    return IS_ANY(peek(scanner, -1), ';', '}') && yyget_extra(scanner)->depth == 0 &&
           IS_ANY(peek(scanner, 1), TOKEN_NAME, TOKEN_STRING);
}

int words_next(YYSTYPE *value, MrLocation *location, void *scanner) {
    Parser *parser = yyget_extra(scanner);
    Token token = peek(scanner, 0);
    guint length = 1;
    if (is_word(token, "import") && starts_import(scanner)) {
        token.kind = TOKEN_IMPORT;
    } else if (is_word(token, "private") && precedes_declaration(scanner)) {
        token.kind = TOKEN_PRIVATE;
    } else if (is_word(token, "const") && precedes_declaration(scanner)) {
        token.kind = TOKEN_CONST;
    } else if (token.kind == '<' && starts_types(scanner)) {
        token.kind = TOKEN_TYPES;
    } else if (token.kind == '(' && starts_cast(scanner)) {
        token = (Token){TOKEN_CAST, peek(scanner, 1).value,
                        parse_span(token.location, peek(scanner, 2).location)};
        length = 3;
    }
    parser->depth += (token.kind == '{') - (token.kind == '}');
    g_array_remove_range(parser->tokens, 0, length);
    g_array_index(parser->tokens, Token, 0) = token;

    parser->previous = parser->latest;
    if (token.kind == TOKEN_YYEOF)
        token.location = parser->previous.file ? parser->previous : parser->position;
    *location = parser->latest = token.location;
    *value = token.value;
    return token.kind;
}
