/* The functions that every program has, apart from the mathematical ones. */
#include "frontend/lower/lower.h"

#include <string.h>

typedef struct {
    Lowering *lowering;
    const AstExpression *syntax;
    Want want;
} Call;

static const Operand *arguments_of(Call call, guint count) {
    return lower_list(call.lowering, call.syntax->location, call.syntax->name, count,
                      call.syntax->list, WANT_NARROW);
}

static Operand call_print(Call call) {
    const Operand *operand = arguments_of(call, 1);
    if (operand)
        text_print(call.lowering, call.syntax->location, *operand, MR_TO_OUTPUT);
    return operand_of_kind(call.lowering, TYPE_VOID);
}

static Operand call_println(Call call) {
    if (call.syntax->list->len)
        call_print(call);
    lower_emit(call.lowering, (IrStatement){IR_PRINT, .text = "\n"});
    return operand_of_kind(call.lowering, TYPE_VOID);
}

/* The arguments from `first` on are a format and its values. As in C, their literals are doubles.
 */
static void print_formatted(Call call, guint first, MrDestination destination) {
    Lowering *lowering = call.lowering;
    const GPtrArray *list = call.syntax->list;
    if (list->len <= first) {
        operand_error(lowering, call.syntax->location, "'%s' needs a format", call.syntax->name);
        return;
    }
    const AstExpression *const *values = (const AstExpression *const *)list->pdata + first;
    Operand *operands = ARENA_ARRAY(lowering->arena, Operand, list->len - first);
    for (guint i = 0; i < list->len - first; i++)
        lower_argument(lowering, operands, i, values[i], WANT_DOUBLE);
    text_print(lowering, call.syntax->location,
               format_text(lowering, values, operands, list->len - first), destination);
}

static Operand call_printf(Call call) {
    print_formatted(call, 0, MR_TO_OUTPUT);
    return operand_of_kind(call.lowering, TYPE_VOID);
}

static Operand call_fprintf(Call call) {
    const AstExpression *file = call.syntax->list->len ? call.syntax->list->pdata[0] : call.syntax;
    const char *name = file->kind == AST_NAME ? file->name : "";
    if (!g_str_equal(name, "stderr") && !g_str_equal(name, "stdout"))
        return operand_error(call.lowering, file->location, "fprintf writes to stderr or stdout");
    print_formatted(call, 1, g_str_equal(name, "stderr") ? MR_TO_ERROR : MR_TO_OUTPUT);
    return operand_of_kind(call.lowering, TYPE_VOID);
}

/* The message is evaluated only if the condition fails. */
static Operand call_assert(Call call) {
    Lowering *lowering = call.lowering;
    Arena *arena = lowering->arena;
    const MrLocation location = call.syntax->location;
    const GPtrArray *list = call.syntax->list;
    if (list->len == 0)
        return operand_error(lowering, location, "'assert' needs a condition");
    const IrExpression *holds =
        scope_temporary(lowering, "holds", lower_condition(lowering, list->pdata[0]));
    IrBlock *outer = lowering->context.block;
    IrBlock message = {0};
    lowering->context.block = &message;
    if (list->len > 2)
        print_formatted(call, 1, MR_TO_FAULT);
    else
        text_print(lowering, location,
                   list->len == 2 ? lower_expression(lowering, list->pdata[1])
                                  : text_literal(lowering, "this assertion fails"),
                   MR_TO_FAULT);
    lowering->context.block = outer;
    ir_if(arena, outer, holds, (IrBlock){0}, message);
    ir_require(arena, outer,
               ir_check(arena, IR_CHECK_EQUAL, ir_convert(arena, holds, IR_INT), ir_int(arena, 1),
                        ir_site(arena, MR_FAULT_ASSERTION, location)));
    return operand_of_kind(lowering, TYPE_VOID);
}

static Operand call_iter(Call call) {
    Lowering *lowering = call.lowering;
    const AstExpression *syntax = call.syntax;
    Owner *owner = lowering->context.scope->owner;
    if (!owner || owner->definition->kind != IR_LEAF)
        return operand_error(lowering, syntax->location, "iter() belongs in a filter");
    arguments_of(call, 0);
    if (!owner->firings)
        owner->firings =
            scope_place(lowering, ir_scalar(lowering->arena, "iter", IR_INT), IR_FIELD);
    return operand_scalar(lowering, ir_read(lowering->arena, owner->firings));
}

static Operand call_random(Call call) {
    arguments_of(call, 0);
    return lower_random(call.lowering);
}

static Operand call_init_array(Call call) {
    Lowering *lowering = call.lowering;
    const AstExpression *syntax = call.syntax;
    Arena *arena = lowering->arena;
    const MrLocation location = syntax->location;
    const Operand *operands = arguments_of(call, 2);
    const Operand file = operands ? operand_convert(lowering, location, operands[0],
                                                    lowering->primitives[TYPE_STRING], false)
                                  : operand_of_kind(lowering, TYPE_ERROR);
    if (!operands || operand_failed(file))
        return file;
    const IrExpression *length = scope_temporary(
        lowering, "length",
        ir_check(arena, IR_CHECK_BELOW, operand_as(lowering, location, operands[1], TYPE_INT),
                 ir_int(arena, IR_LONGEST_ARRAY + 1), ir_site(arena, MR_FAULT_LENGTH, location)));
    const bool is_whole =
        g_str_has_suffix(syntax->name, "int") || g_str_has_suffix(syntax->name, "long");
    const bool is_wide = call.want != WANT_NARROW || g_str_has_suffix(syntax->name, "long") ||
                         g_str_has_suffix(syntax->name, "double");
    const Type *element = lowering->primitives[is_whole ? (is_wide ? TYPE_LONG : TYPE_INT)
                                                        : (is_wide ? TYPE_DOUBLE : TYPE_FLOAT)];
    const Operand array =
        scope_declare(lowering, "values", type_array(lowering, element, length), IR_LOCAL, NULL);
    const IrArgument arguments[] = {{array.leaves->variable, array.leaves->index},
                                    {.value = length},
                                    {.value = operand_value(lowering, file)}};
    lower_build(lowering, (Construct){CONSTRUCT_ARRAY_FILE, .location = location},
                "an array can be read from a file", arguments, G_N_ELEMENTS(arguments));
    return array;
}

static Operand call_vector(Call call) {
    return vector_construct(call.lowering, call.syntax,
                            g_hash_table_lookup(call.lowering->named_types, call.syntax->name));
}

Operand lower_builtin_call(Lowering *lowering, const AstExpression *syntax, Want want) {
    static const struct {
        const char *name;
        Operand (*lower)(Call call);
    } functions[] = {
        {"print", call_print},
        {"println", call_println},
        {"printf", call_printf},
        {"fprintf", call_fprintf},
        {"assert", call_assert},
        {"iter", call_iter},
        {"random", call_random},
        {"init_array_1D_int", call_init_array},
        {"init_array_1D_long", call_init_array},
        {"init_array_1D_float", call_init_array},
        {"init_array_1D_double", call_init_array},
        {"float2", call_vector},
        {"float3", call_vector},
        {"float4", call_vector},
    };
    static const char *const from_c[][2] = {
        {"rand", "random"}, {"fabs", "abs"}, {"fmin", "min"}, {"fmax", "max"}};
    if (!generic_check_count(lowering, &(Generic){.name = syntax->name}, syntax->location,
                             syntax->types))
        return operand_of_kind(lowering, TYPE_ERROR);
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        if (strcmp(syntax->name, functions[i].name) == 0)
            return functions[i].lower((Call){lowering, syntax, want});
    Spelling spelling = {.typed = syntax->name};
    Operand result;
    if (lower_mathematics(lowering, syntax, want, &result, &spelling))
        return result;
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        spelling_offer(&spelling, functions[i].name);
    spelling_offer_keys(lowering, &spelling, lowering->context.helpers);
    for (size_t i = 0; i < G_N_ELEMENTS(from_c); i++)
        spelling.best = g_str_equal(syntax->name, from_c[i][0]) ? from_c[i][1] : spelling.best;
    return module_report_unknown(lowering, NAME_FUNCTION, syntax->location, &spelling);
}
