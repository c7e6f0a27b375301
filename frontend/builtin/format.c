/* The formats of printf. They are checked and taken apart here, so a program prints only pieces. */
#include "frontend/lower/lower.h"

#include <string.h>

enum { MOST_DIGITS = 3 }; /* of a width or a precision */

/* One conversion, such as %-8.3lf. */
typedef struct {
    const char *start, *modifiers, *letter;
    int width;
    bool pads_right;
} Conversion;

static const char *skip_number(const char *text) {
    return text + MIN(strspn(text, G_CSET_DIGITS), MOST_DIGITS);
}

static Conversion read_conversion(const char *start) {
    const size_t flags = strspn(start + 1, "-+ #0");
    const char *width = start + 1 + flags;
    const char *rest = skip_number(width);
    rest = *rest == '.' ? skip_number(rest + 1) : rest;
    return (Conversion){start, rest, rest + MIN(strspn(rest, "hl"), 2),
                        (int)g_ascii_strtoll(width, NULL, 10),
                        memchr(start, '-', flags + 1) != NULL};
}

/* What the letter takes, in words, if that is not this type. */
static const char *find_mismatch(char letter, const Type *type) {
    const bool is_whole = type_is_scalar(type) && !type_is_floating(type);
    if (strchr("diuoxXc", letter))
        return is_whole ? NULL : "an int or a long";
    if (letter != 's')
        return type_is_floating(type) ? NULL : "a float or a double";
    return type->kind == TYPE_TEXT || type->kind == TYPE_STRING || type->kind == TYPE_BOOLEAN
               ? NULL
               : "text";
}

static void append_literal(Lowering *lowering, Operand text, const char *literal) {
    text_append(lowering, (MrLocation){0}, text, text_literal(lowering, literal), NULL);
}

/* A byte may be 0, so it is printed by itself and its padding apart. */
static void append_byte(Lowering *lowering, MrLocation location, Operand text,
                        Conversion conversion, Operand value) {
    const char *padding = arena_format(lowering->arena, "%*s", MAX(conversion.width - 1, 0), "");
    append_literal(lowering, text, conversion.pads_right ? "" : padding);
    text_append(lowering, location, text,
                operand_convert(lowering, location, value, lowering->primitives[TYPE_INT], true),
                "%c");
    append_literal(lowering, text, conversion.pads_right ? padding : "");
}

/* The value's own type decides its size, unless an h asks for fewer bits. */
static void append_value(Lowering *lowering, MrLocation location, Operand text,
                         Conversion conversion, Operand value) {
    Arena *arena = lowering->arena;
    const char letter = *conversion.letter;
    const char *wanted = operand_failed(value) ? NULL : find_mismatch(letter, value.type);
    if (wanted || operand_failed(value)) {
        if (wanted)
            operand_error(lowering, location, "%%%c takes %s, but this is %s", letter, wanted,
                          type_describe(lowering, value.type));
        return;
    }
    if (letter == 'c') {
        append_byte(lowering, location, text, conversion, value);
        return;
    }
    const bool is_whole = strchr("diuoxX", letter);
    const int shorts = is_whole ? (int)MIN(strspn(conversion.modifiers, "h"), 2) : 0;
    if (is_whole && (shorts || value.type->kind != TYPE_LONG))
        value = operand_convert(lowering, location, value, lowering->primitives[TYPE_INT], true);
    const char *format = arena_format(
        arena, "%.*s%.*s%s%c", (int)(conversion.modifiers - conversion.start), conversion.start,
        shorts, "hh", value.type->kind == TYPE_LONG ? "ll" : "", letter);
    text_append(lowering, location, text, value, g_str_equal(format, "%s") ? NULL : format);
}

Operand format_text(Lowering *lowering, const AstExpression *const *syntax, const Operand *operands,
                    guint count) {
    const MrLocation location = syntax[0]->location;
    const Operand string =
        operands[0].pieces ? text_to_string(lowering, location, operands[0]) : operands[0];
    if (operand_failed(string))
        return string;
    if (string.type->kind != TYPE_STRING || !ir_is_literal(operand_value(lowering, string)))
        return operand_error(lowering, location,
                             "a format must be a literal string, so that it can be checked");
    const char *rest =
        lowering->definitions->strings->pdata[operand_value(lowering, string)->value.i];
    const Operand text = text_literal(lowering, "");
    guint used = 1;
    for (const char *sign = NULL; (sign = strchr(rest, '%'));) {
        const Conversion conversion = read_conversion(sign);
        const bool is_percent = sign[1] == '%';
        append_literal(
            lowering, text,
            arena_format(lowering->arena, "%.*s", (int)(sign - rest) + is_percent, rest));
        rest = conversion.letter + 1;
        if (is_percent)
            continue;
        if (!*conversion.letter || !strchr("diuoxXcsfFeEgGaA", *conversion.letter))
            return operand_error(
                lowering, location,
                "'%.*s' is no conversion; those are d, i, u, o, x, c, s, f, e, g and a, "
                "with a width and a precision of at most %d digits",
                (int)(rest - sign), sign, MOST_DIGITS);
        if (used == count)
            return operand_error(lowering, location, "this format needs more than %u value%s",
                                 count - 1, count == 2 ? "" : "s");
        append_value(lowering, syntax[used]->location, text, conversion, operands[used]);
        used++;
    }
    append_literal(lowering, text, rest);
    return used == count ? text
                         : operand_error(lowering, syntax[used]->location,
                                         "the format has no place for this value");
}
