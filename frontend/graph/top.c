/* The top-level stream, and the values that -D gives its parameters. */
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
        const int rank = name ? strcmp(name, definition->name) == 0
                         : definition->syntax->is_imported
                             ? 0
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
        diagnostics_error(diagnostics, definitions->start,
                          "there is no top-level stream: each is added by another, or imported");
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

/* To the parser, String is a name like any struct's. */
static TypeKind kind_of(const AstType *type) {
    return type->kind == TYPE_STRUCT && g_str_equal(type->name, "String") ? TYPE_STRING
                                                                          : type->kind;
}

/* Sets one of `values`, or two for a complex number. */
static bool parse_value(Elaborator *elaborator, TypeKind kind, const char *text, MrScalar *values) {
    if (kind == TYPE_STRING) {
        GPtrArray *strings = elaborator->graph->strings;
        values->i = (int32_t)strings->len;
        g_ptr_array_add(strings, arena_format(elaborator->arena, "%s", text));
        elaborator->services.strings = (const char *const *)strings->pdata;
        return true;
    }
    if (kind == TYPE_BOOLEAN)
        return (values->i = g_str_equal(text, "true")) || g_str_equal(text, "false");
    char *end = NULL;
    const double number = g_ascii_strtod(text, &end);
    if (end == text || !isfinite((float)number))
        return false;
    if (kind == TYPE_BIT || kind == TYPE_INT) {
        const bool fits = kind == TYPE_BIT ? number == 0 || number == 1
                                           : number >= INT32_MIN && number <= INT32_MAX;
        values->i = fits ? (int32_t)number : 0;
        return !*end && fits && number == floor(number);
    }
    g_assert(kind == TYPE_FLOAT || kind == TYPE_COMPLEX);
    const bool is_imaginary = kind == TYPE_COMPLEX && g_str_equal(end, "i");
    values[is_imaginary].f = (float)number;
    if (kind != TYPE_COMPLEX || !*end || is_imaginary)
        return !*end || is_imaginary;
    const char *sign = end;
    values[1].f = (float)g_ascii_strtod(sign, &end);
    return (*sign == '+' || *sign == '-') && g_str_equal(end, "i");
}

/* Its slots are an array's length, and then one for each of the parts of its type. */
static bool bind(Elaborator *elaborator, const AstVariable *parameter, const char *text,
                 IrSlot *slots, IrVariable *const **variables) {
    static const char *const examples[] = {[TYPE_BOOLEAN] = "true or false",
                                           [TYPE_BIT] = "0 or 1",
                                           [TYPE_INT] = "a whole number of 32 bits",
                                           [TYPE_FLOAT] = "a number, such as 2.4e6",
                                           [TYPE_COMPLEX] = "a complex number, such as 1-0.5i"};
    const TypeKind kind = kind_of(parameter->type);
    const bool is_array = parameter->type->bounds->len;
    g_auto(GStrv) words = g_strsplit(text, is_array ? "," : "\n", is_array ? 0 : 1);
    const int32_t count = is_array ? (int32_t)g_strv_length(words) : 1;
    if (is_array)
        slots[(*(*variables)++)->slot].value.i = count;
    const int parts = kind == TYPE_COMPLEX ? 2 : 1;
    IrVariable *const *own = *variables;
    *variables += parts;
    for (int part = 0; part < parts && is_array; part++)
        slots[own[part]->slot] =
            (IrSlot){.items = ARENA_ARRAY(elaborator->arena, MrScalar, count), .length = count};
    for (int32_t i = 0; i < count; i++) {
        const char *word = kind == TYPE_STRING && !is_array ? text
                           : words[i]                       ? g_strstrip(words[i])
                                                            : "";
        MrScalar values[2] = {0};
        if (!parse_value(elaborator, kind, word, values))
            return diagnostics_error(elaborator->diagnostics, parameter->location,
                                     "-D %s needs %s%s, not '%s'", parameter->name,
                                     is_array ? "values joined by commas, each " : "",
                                     examples[MIN(kind, TYPE_COMPLEX)], word);
        for (int part = 0; part < parts; part++)
            *(is_array ? &slots[own[part]->slot].items[i] : &slots[own[part]->slot].value) =
                values[part];
    }
    return true;
}

static const char *text_for(const GPtrArray *settings, const char *name) {
    const char *text = NULL;
    for (guint i = 0; settings && i < settings->len; i++)
        if (is_setting_of(settings->pdata[i], name))
            text = strchr(settings->pdata[i], '=') + 1;
    return text;
}

/* An array brings its own length, so only a bound that is a number or a parameter is compared. */
static void check_length(const Elaborator *elaborator, const AstVariable *parameter,
                         int32_t count) {
    const AstExpression *bound = parameter->type->bounds->pdata[0];
    const char *named =
        bound->kind == AST_NAME ? text_for(elaborator->request.settings, bound->name) : NULL;
    const double wanted = named ? g_ascii_strtod(named, NULL)
                          : bound->kind == AST_LITERAL && bound->literal_type == TYPE_INT
                              ? bound->value.i
                              : count;
    if (wanted != count)
        diagnostics_error(elaborator->diagnostics, parameter->location,
                          "-D %s needs %.0f values, not %d", parameter->name, wanted, count);
}

bool elaborator_bind_top(Elaborator *elaborator, const Definition *top, IrSlot *slots) {
    Diagnostics *diagnostics = elaborator->diagnostics;
    const GPtrArray *settings = elaborator->request.settings;
    for (guint i = 0; settings && i < settings->len; i++)
        check_name(elaborator, top->syntax, settings->pdata[i]);
    IrVariable *const *variables = (IrVariable *const *)top->parameters->pdata;
    FOR_EACH (const AstVariable, parameter, top->syntax->parameters) {
        const AstType *type = parameter->type;
        const char *text = text_for(settings, parameter->name);
        IrVariable *const *first = variables;
        if (type->bounds->len > 1 || (kind_of(type) != TYPE_STRING &&
                                      (type->kind < TYPE_BOOLEAN || type->kind > TYPE_COMPLEX)))
            diagnostics_error(
                diagnostics, parameter->location,
                "-D cannot give '%s' a value of this type; add %s from a stream that does",
                parameter->name, top->name);
        else if (!text)
            diagnostics_error(diagnostics, parameter->location,
                              "the top-level stream needs a value for '%s'; give -D %s=VALUE",
                              parameter->name, parameter->name);
        else if (!diagnostics->errors && bind(elaborator, parameter, text, slots, &variables) &&
                 type->bounds->len)
            check_length(elaborator, parameter, slots[(*first)->slot].value.i);
    }
    return !diagnostics->errors;
}
