/* The values of numbers, strings and characters. */
#include "frontend/syntax/parse.h"

#include <string.h>

/* A hexadecimal or binary number gives bits, and wraps. */
static AstLiteral read_bits(Parser *parser, const char *text, bool is_long) {
    const int width = g_ascii_tolower(text[1]) == 'x' ? 4 : 1;
    uint64_t bits = 0;
    bool overflows = false;
    for (const char *digit = text + 2; g_ascii_isxdigit(*digit); digit++) {
        overflows |= bits >> (64 - width) != 0;
        bits = bits << width | (uint64_t)g_ascii_xdigit_value(*digit);
    }
    AstLiteral literal = {is_long ? TYPE_LONG : TYPE_INT,
                          {.l = (int64_t)bits},
                          .may_be_long = !is_long && !overflows && bits > INT32_MAX,
                          .as_long = (int64_t)bits};
    if (is_long && overflows)
        literal.warning = arena_format(
            parser->arena, "a long has 64 bits, so this is 0x%016" G_GINT64_MODIFIER "x", bits);
    else if (!is_long && (overflows || bits > UINT32_MAX))
        literal.warning =
            arena_format(parser->arena, "an int has 32 bits, so this is 0x%08x", (unsigned)bits);
    return literal;
}

static AstLiteral read_decimal(Parser *parser, MrLocation location, const char *text,
                               bool is_long) {
    const bool is_whole = is_long || text[strspn(text, G_CSET_DIGITS)] == 0;
    const uint64_t whole = g_ascii_strtoull(text, NULL, 10);
    /* The least long is the negative of one that is just too large. */
    const bool fits_long = is_whole && whole <= (uint64_t)INT64_MAX + 1;
    if (is_long && !fits_long)
        diagnostics_error(parser->diagnostics, location,
                          "this is too large for a long; write its bits in hexadecimal");
    if (is_long || (is_whole && whole <= INT32_MAX))
        return (AstLiteral){is_long ? TYPE_LONG : TYPE_INT, .value.l = (int64_t)whole};
    AstLiteral literal = {g_str_has_suffix(text, "i") ? TYPE_COMPLEX : TYPE_FLOAT,
                          {.f = strtof(text, NULL)},
                          .may_be_double = !strpbrk(text, "fF"),
                          .may_be_long = fits_long,
                          .as_double = g_ascii_strtod(text, NULL),
                          .as_long = (int64_t)whole};
    if (is_whole && literal.value.f != literal.as_double)
        literal.warning =
            arena_format(parser->arena,
                         "this is too large for an int, so it is the float %.0f; write a long "
                         "with an L, an int in hexadecimal, or a float with a decimal point",
                         literal.value.f);
    return literal;
}

AstExpression *parse_number(Parser *parser, MrLocation location, const char *text) {
    const bool is_long = strpbrk(text, "lL") != NULL;
    const AstLiteral literal = text[1] && strchr("xXbB", text[1])
                                   ? read_bits(parser, text, is_long)
                                   : read_decimal(parser, location, text, is_long);
    return parse_expression(parser, location, (AstExpression){AST_LITERAL, .literal = literal});
}

/* Reads at most so many digits, and returns how many there were. */
static int read_digits(const char *text, int base, int most, gunichar *value) {
    int count = 0;
    *value = 0;
    for (;
         count < most && g_ascii_isxdigit(text[count]) && g_ascii_xdigit_value(text[count]) < base;
         count++)
        *value = *value * base + g_ascii_xdigit_value(text[count]);
    return count;
}

/* Appends what the escape after a backslash stands for, and returns its length. */
static int append_escape(Parser *parser, MrLocation location, const char *escape, GString *text) {
    static const char letters[] = "abefnrtv\\'\"?";
    static const char meanings[] = "\a\b\033\f\n\r\t\v\\'\"?";
    const char *letter = strchr(letters, *escape);
    gunichar value = 0;
    int length = 0;
    if (letter) {
        g_string_append_c(text, meanings[letter - letters]);
        return 1;
    }
    if ((length = read_digits(escape, 8, 3, &value)) ||
        (*escape == 'x' && (length = read_digits(escape + 1, 16, 2, &value)))) {
        g_string_append_c(text, (char)value);
        return length + (*escape == 'x');
    }
    length = *escape == 'u' ? 4 : *escape == 'U' ? 8 : -1;
    if (read_digits(escape + 1, 16, length, &value) == length && g_unichar_validate(value)) {
        g_string_append_unichar(text, value);
        return length + 1;
    }
    diagnostics_warning(parser->diagnostics, location,
                        "a backslash here starts no escape, and is left out; write two for one");
    return 0;
}

/* The text between the quotes. It may hold zero bytes. */
static GString *unescape(Parser *parser, MrLocation location, const char *quoted, int length) {
    GString *text = g_string_new(NULL);
    for (int i = 1; i < length - 1; i++) {
        if (quoted[i] == '\\')
            i += append_escape(parser, location, quoted + i + 1, text);
        else
            g_string_append_c(text, quoted[i]);
    }
    return text;
}

const char *parse_string(Parser *parser, MrLocation location, const char *quoted, int length) {
    g_autoptr(GString) text = unescape(parser, location, quoted, length);
    if (strlen(text->str) < text->len)
        diagnostics_error(parser->diagnostics, location, "a string cannot hold a zero byte");
    return parse_name(parser, text->str);
}

AstExpression *parse_character(Parser *parser, MrLocation location, const char *quoted,
                               int length) {
    g_autoptr(GString) text = unescape(parser, location, quoted, length);
    if (text->len != 1)
        diagnostics_error(parser->diagnostics, location,
                          "single quotes hold one byte; write text in double quotes");
    return parse_expression(
        parser, location,
        (AstExpression){AST_LITERAL,
                        .literal = {TYPE_INT, .value.i = (unsigned char)text->str[0]}});
}
