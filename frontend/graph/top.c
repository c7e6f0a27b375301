/* The top-level stream, and the values that -D gives its parameters. */
#include "common/formats/number.h"
#include "frontend/graph/elaborator.h"
#include "support/spelling.h"

#include <math.h>
#include <string.h>

/* Prefers void->void to any other stream, and then one that nothing adds. */
const Definition *elaborator_find_top(Diagnostics *diagnostics, const Definitions *definitions,
                                      const char *name) {
    const Definition *best = NULL;
    const Definition *rival = NULL;
    int best_rank = 0;
    FOR_EACH (const Definition, definition, definitions->named) {
        const int rank =
            name ? (strcmp(name, definition->name) == 0) * (2 - definition->is_imported)
            : definition->is_imported ? 0
                                      : 2 * definition->is_closed + !definition->is_used;
        if (rank > best_rank) {
            best = definition;
            best_rank = rank;
            rival = NULL;
        } else if (rank == best_rank && !rival) {
            rival = definition;
        }
    }
    if (!best && name)
        diagnostics_error(diagnostics, definitions->start, "there is no stream named '%s'", name);
    else if (!best)
        diagnostics_error(
            diagnostics, definitions->start,
            "there is no top-level stream: each is added by another, generic or imported");
    else if (rival)
        diagnostics_error(diagnostics, rival->location,
                          "both %s and %s could be the top-level stream; choose with --top",
                          best->name, rival->name);
    else
        return best;
    return NULL;
}

static bool is_setting_of(const char *setting, const char *name) {
    return g_str_has_prefix(setting, name) && setting[strlen(name)] == '=';
}

static void check_name(const Elaborator *elaborator, const AstStream *top, const char *setting) {
    Spelling spelling = {
        .typed = arena_format(elaborator->arena, "%.*s", (int)strcspn(setting, "="), setting)};
    FOR_EACH (const AstVariable, parameter, top->parameters) {
        if (is_setting_of(setting, parameter->name))
            return;
        spelling_offer(&spelling, parameter->name);
    }
    diagnostics_error(elaborator->diagnostics, top->location,
                      "-D names '%s', which is no parameter of %s%s", spelling.typed, top->name,
                      spelling.best
                          ? arena_format(elaborator->arena, "; did you mean '%s'?", spelling.best)
                          : "");
}

static bool parse_whole(TypeKind kind, const char *text, AstLiteral *literal) {
    const bool is_read =
        mr_parse_number(text, kind == TYPE_LONG ? MR_TYPE_LONG : MR_TYPE_INT, &literal->value);
    return is_read && (kind != TYPE_BIT || literal->value.i == 0 || literal->value.i == 1);
}

static AstExpression *new_literal(Arena *arena, MrLocation location, TypeKind kind, double value) {
    return ARENA_COPY(
        arena, AstExpression, AST_LITERAL, location,
        .literal = {kind, {.f = (float)value}, .may_be_double = true, .as_double = value});
}

/* Gives NULL if the text is no value of that kind. */
static const AstExpression *parse_value(Arena *arena, MrLocation location, TypeKind kind,
                                        const char *text) {
    if (kind == TYPE_STRING)
        return ARENA_COPY(arena, AstExpression, AST_STRING, location,
                          .name = arena_format(arena, "%s", text));
    if (kind <= TYPE_LONG) {
        AstLiteral literal = {kind == TYPE_BIT ? TYPE_INT : kind,
                              .value.i = g_str_equal(text, "true")};
        const bool is_truth = literal.value.i || g_str_equal(text, "false");
        const bool is_read = is_truth ? kind == TYPE_BOOLEAN || kind == TYPE_BIT
                                      : kind != TYPE_BOOLEAN && parse_whole(kind, text, &literal);
        return is_read ? ARENA_COPY(arena, AstExpression, AST_LITERAL, location, .literal = literal)
                       : NULL;
    }
    char *end = NULL;
    const double number = g_ascii_strtod(text, &end);
    const bool is_complex = kind >= TYPE_COMPLEX;
    if (end == text ||
        !isfinite(kind == TYPE_FLOAT || kind == TYPE_COMPLEX ? (float)number : number))
        return NULL;
    if (!*end || (is_complex && g_str_equal(end, "i")))
        return new_literal(arena, location, *end ? TYPE_COMPLEX : TYPE_FLOAT, number);
    const char *sign = end;
    const double imaginary = g_ascii_strtod(sign, &end);
    if (!is_complex || (*sign != '+' && *sign != '-') || !g_str_equal(end, "i"))
        return NULL;
    return ARENA_COPY(arena, AstExpression, AST_BINARY, location, IR_ADD,
                      .left = new_literal(arena, location, TYPE_FLOAT, number),
                      .right = new_literal(arena, location, TYPE_COMPLEX, imaginary));
}

/* The text of one parameter, as it is read. */
typedef struct {
    Elaborator *elaborator;
    const AstVariable *parameter;
    TypeKind kind;
    const char *rest;
} Reading;

static const AstExpression *read_value(const Reading *reading, const char *word) {
    static const char *const examples[] = {[TYPE_BOOLEAN] = "true or false",
                                           [TYPE_BIT] = "0 or 1",
                                           [TYPE_INT] = "a whole number of 32 bits",
                                           [TYPE_LONG] = "a whole number of 64 bits",
                                           [TYPE_FLOAT] = "a number, such as 2.4e6",
                                           [TYPE_DOUBLE] = "a number, such as 2.4e6",
                                           [TYPE_COMPLEX] = "a complex number, such as 1-0.5i"};
    const AstVariable *parameter = reading->parameter;
    const AstExpression *value =
        parse_value(reading->elaborator->arena, parameter->location, reading->kind, word);
    if (!value)
        diagnostics_error(reading->elaborator->diagnostics, parameter->location,
                          "-D %s needs %s%s, not '%.60s'", parameter->name,
                          parameter->type->bounds->len ? "values joined by commas, each " : "",
                          examples[MIN(reading->kind, TYPE_COMPLEX)], word);
    return value;
}

static bool take(Reading *reading, char mark) {
    const char *next = reading->rest + strspn(reading->rest, " \t");
    if (*next == mark)
        reading->rest = next + 1;
    return *next == mark;
}

static const AstExpression *refuse_shape(const Reading *reading) {
    const AstVariable *parameter = reading->parameter;
    const guint axes = parameter->type->bounds->len;
    diagnostics_error(reading->elaborator->diagnostics, parameter->location,
                      "-D %s needs an array with %u dimension%s, such as %.*s1,2%.*s",
                      parameter->name, axes, axes == 1 ? "" : "s", (int)axes, "{{{{{{{{", (int)axes,
                      "}}}}}}}}");
    return NULL;
}

/* Reads what stands between one pair of braces. */
static const AstExpression *read_list(Reading *reading, guint axes) {
    Arena *arena = reading->elaborator->arena;
    GPtrArray *values = arena_list(arena);
    const char first = reading->rest[strspn(reading->rest, " \t")];
    for (bool has_more = first && first != '}'; has_more; has_more = take(reading, ',')) {
        if (take(reading, '{') != (axes > 1))
            return refuse_shape(reading);
        const size_t length = axes > 1 ? 0 : strcspn(reading->rest, ",}");
        g_autofree char *word = g_strstrip(g_strndup(reading->rest, length));
        reading->rest += length;
        const AstExpression *value =
            axes > 1 ? read_list(reading, axes - 1) : read_value(reading, word);
        if (!value)
            return NULL;
        if (axes > 1 && !take(reading, '}'))
            return refuse_shape(reading);
        g_ptr_array_add(values, (gpointer)value);
    }
    return ARENA_COPY(arena, AstExpression, AST_BRACES, reading->parameter->location,
                      .list = values);
}

/* A simple list needs no braces. Gives NULL after an error. */
static const AstExpression *read_argument(Reading reading) {
    const guint axes = reading.parameter->type->bounds->len;
    if (!axes) {
        g_autofree char *word = g_strdup(reading.rest);
        return read_value(&reading, reading.kind == TYPE_STRING ? word : g_strstrip(word));
    }
    const bool has_braces = take(&reading, '{');
    const AstExpression *list =
        has_braces || axes == 1 ? read_list(&reading, axes) : refuse_shape(&reading);
    return !list || (take(&reading, '}') == has_braces && take(&reading, 0))
               ? list
               : refuse_shape(&reading);
}

static const char *text_for(const GPtrArray *settings, const char *name) {
    const char *text = NULL;
    for (guint i = 0; settings && i < settings->len; i++)
        if (is_setting_of(settings->pdata[i], name))
            text = strchr(settings->pdata[i], '=') + 1;
    return text;
}

/* An array brings its own lengths, so only a bound that is a number or a parameter is compared. */
static bool check_lengths(const Elaborator *elaborator, const AstVariable *parameter,
                          const AstExpression *value, const AstExpression *model, guint axis) {
    if (value->kind != AST_BRACES)
        return true;
    const AstExpression *bound = parameter->type->bounds->pdata[axis];
    const char *named = bound && bound->kind == AST_NAME
                            ? text_for(elaborator->request.settings, bound->name)
                            : NULL;
    const double wanted = named ? g_ascii_strtod(named, NULL)
                          : bound && bound->kind == AST_LITERAL && bound->literal.type == TYPE_INT
                              ? bound->literal.value.i
                              : (double)model->list->len;
    if (wanted != value->list->len)
        return diagnostics_error(elaborator->diagnostics, parameter->location,
                                 "-D %s needs %.0f values%s, not %u", parameter->name, wanted,
                                 axis ? " in each row" : "", value->list->len);
    FOR_EACH (const AstExpression, element, value->list)
        if (!check_lengths(elaborator, parameter, element, model->list->pdata[0], axis + 1))
            return false;
    return true;
}

/* In Fir(int n, float[n] taps), the taps that are given settle n. Gives NULL if no array does. */
static const AstExpression *implied_length(Arena *arena, const AstStream *top,
                                           const GPtrArray *arguments, const char *name) {
    FOR_EACH (const AstVariable, parameter, top->parameters) {
        const AstExpression *value = arguments->pdata[parameter_index];
        FOR_EACH (const AstExpression, bound, parameter->type->bounds) {
            if (!value)
                break;
            if (bound && bound->kind == AST_NAME && g_str_equal(bound->name, name))
                return ARENA_COPY(arena, AstExpression, AST_LITERAL, parameter->location,
                                  .literal = {TYPE_INT, .value.i = (int32_t)value->list->len});
            value = value->list->len ? value->list->pdata[0] : NULL;
        }
    }
    return NULL;
}

GPtrArray *elaborator_top_arguments(Elaborator *elaborator, const Definition *top) {
    Diagnostics *diagnostics = elaborator->diagnostics;
    const GPtrArray *settings = elaborator->request.settings;
    for (guint i = 0; settings && i < settings->len; i++)
        check_name(elaborator, top->syntax, settings->pdata[i]);
    GPtrArray *arguments = arena_list(elaborator->arena);
    FOR_EACH (const AstVariable, parameter, top->syntax->parameters) {
        const TypeKind kind = top->parameter_kinds[parameter_index];
        const char *text = text_for(settings, parameter->name);
        const AstExpression *value = NULL;
        if ((text || !parameter->initialiser) && kind != TYPE_STRING && kind > TYPE_DCOMPLEX)
            diagnostics_error(
                diagnostics, parameter->location,
                "-D cannot give '%s' a value of this type; add %s from a stream that does",
                parameter->name, top->name);
        else if (text && !diagnostics->errors &&
                 (value = read_argument((Reading){elaborator, parameter, kind, text})))
            check_lengths(elaborator, parameter, value, value, 0);
        g_ptr_array_add(arguments, (gpointer)value);
    }
    if (diagnostics->errors)
        return NULL;
    FOR_EACH (const AstVariable, parameter, top->syntax->parameters) {
        gpointer *argument = &arguments->pdata[parameter_index];
        if (!*argument)
            *argument = (gpointer)implied_length(elaborator->arena, top->syntax, arguments,
                                                 parameter->name);
        if (!*argument && !parameter->initialiser)
            diagnostics_error(diagnostics, parameter->location,
                              "the top-level stream needs a value for '%s'; give -D %s=VALUE",
                              parameter->name, parameter->name);
    }
    return diagnostics->errors ? NULL : arguments;
}
