/* Calls of helpers and built-in functions, and operations on tapes. */
#include "frontend/lower.h"
#include "ir/operation.h"

#include <string.h>

static bool check_count(Lowering *lowering, MrLocation location, const char *callee, guint wanted,
                        guint given) {
    if (wanted == given)
        return true;
    return diagnostics_error(lowering->diagnostics, location, "'%s' takes %u argument%s, not %u",
                             callee, wanted, wanted == 1 ? "" : "s", given);
}

/* A struct, array or complex variable stays a place, since helpers take it by reference. */
static Operand *lower_list(Lowering *lowering, const GPtrArray *values) {
    Operand *operands = ARENA_ARRAY(lowering->arena, Operand, values->len);
    for (guint i = 0; i < values->len; i++) {
        operands[i] = lower_after(lowering, operands, (int)i, true, values->pdata[i]);
        if (type_is_scalar(operands[i].type))
            operands[i] = operand_scalar(lowering, operand_value(lowering, operands[i]));
    }
    return operands;
}

void lower_arguments(Lowering *lowering, MrLocation location, const char *callee,
                     const GPtrArray *parameters, const GPtrArray *values, bool to_stream,
                     GArray *arguments) {
    const Operand *operands = lower_list(lowering, values);
    if (!check_count(lowering, location, callee, parameters->len, values->len))
        return;
    for (guint i = 0; i < values->len; i++) {
        const Type *shape = type_resolve(
            lowering, ((const AstVariable *)parameters->pdata[i])->type, BOUNDS_OMITTED);
        const MrLocation place = ((const AstExpression *)values->pdata[i])->location;
        if (shape->kind == TYPE_STRING)
            lower_unsupported(lowering, place, "passing strings is");
        scope_pass(lowering, arguments, operand_convert(lowering, place, operands[i], shape, false),
                   to_stream, !to_stream && !type_is_scalar(shape));
    }
}

static Operand call_helper(Lowering *lowering, const AstExpression *syntax, const Helper *helper) {
    const AstFunction *callee = helper->syntax;
    g_autoptr(GArray) arguments = g_array_new(FALSE, FALSE, sizeof(IrArgument));
    lower_arguments(lowering, syntax->location, callee->name, callee->parameters, syntax->list,
                    false, arguments);

    /* The result's bounds may name the parameters, which here are the arguments. */
    Scope *caller = lowering->context.scope;
    lowering->context.scope = helper->scope;
    scope_open(lowering);
    const IrArgument *next = (const IrArgument *)(const void *)arguments->data;
    for (guint i = 0;
         callee->result->bounds->len && i < MIN(callee->parameters->len, arguments->len); i++) {
        const AstVariable *parameter = callee->parameters->pdata[i];
        const Type *shape = type_resolve(lowering, parameter->type, BOUNDS_OMITTED);
        if (type_is_scalar(shape) && !next->variable)
            scope_define(lowering, parameter->location, parameter->name,
                         operand_scalar(lowering, next->value));
        next += parameter->type->bounds->len + shape->leaf_count;
        if (next >= &g_array_index(arguments, IrArgument, arguments->len))
            break;
    }
    const Type *type = type_resolve(lowering, callee->result, BOUNDS_FIXED);
    lowering->context.scope = caller;

    const Operand result = scope_declare(lowering, callee->name, type, IR_LOCAL, NULL);
    scope_pass(lowering, arguments, result, false, true);
    if (callee->body)
        ir_call(lowering->arena, lowering->context.block, helper->function,
                (const void *)arguments->data, (int)arguments->len);
    else
        lower_unsupported(lowering, syntax->location, "native functions are");
    return result;
}

static Operand call_through(Lowering *lowering, const AstExpression *syntax) {
    const AstExpression *receiver = syntax->left;
    GHashTable *library = receiver->kind == AST_NAME && !scope_find(lowering, receiver->name)
                              ? g_hash_table_lookup(lowering->libraries, receiver->name)
                              : NULL;
    if (library) {
        const Helper *helper = g_hash_table_lookup(library, syntax->name);
        return helper ? call_helper(lowering, syntax, helper)
                      : operand_error(lowering, syntax->location, "%s has no function '%s'",
                                      receiver->name, syntax->name);
    }
    const Operand portal = lower_expression(lowering, receiver);
    if (!operand_failed(portal) && portal.type->kind != TYPE_PORTAL)
        return operand_error(lowering, receiver->location, "this is %s, not a portal",
                             type_describe(lowering, portal.type));
    lower_list(lowering, syntax->list);
    lower_unsupported(lowering, syntax->location, "messages are");
    return operand_of_kind(lowering, TYPE_VOID);
}

static Operand call_print(Lowering *lowering, const AstExpression *syntax, bool ends_line) {
    if (!(ends_line && syntax->list->len == 0) &&
        check_count(lowering, syntax->location, syntax->name, 1, syntax->list->len)) {
        const Operand operand = lower_expression(lowering, syntax->list->pdata[0]);
        if (type_is_scalar(operand.type)) {
            lower_emit(lowering,
                       (IrStatement){IR_PRINT, .value = operand_value(lowering, operand)});
        } else if (operand.pieces) {
            FOR_EACH (const Piece, piece, operand.pieces)
                lower_emit(lowering,
                           (IrStatement){IR_PRINT, .value = piece->value, .text = piece->text});
        } else if (!operand_failed(operand) && operand.type->kind != TYPE_STRING) {
            operand_error(lowering, syntax->location, "%s has no printed form",
                          type_describe(lowering, operand.type));
        }
    }
    if (ends_line)
        lower_emit(lowering, (IrStatement){IR_PRINT, .text = "\n"});
    return operand_of_kind(lowering, TYPE_VOID);
}

static Operand call_iter(Lowering *lowering, const AstExpression *syntax) {
    Owner *owner = lowering->context.scope->owner;
    if (!owner || owner->definition->kind != IR_LEAF)
        return operand_error(lowering, syntax->location, "iter() belongs in a filter");
    check_count(lowering, syntax->location, "iter", 0, syntax->list->len);
    if (!owner->firings)
        owner->firings =
            scope_place(lowering, ir_scalar(lowering->arena, "iter", IR_INT), IR_FIELD);
    return operand_scalar(lowering, ir_read(lowering->arena, owner->firings));
}

static Operand call_mathematics(Lowering *lowering, const AstExpression *syntax,
                                IrOperation operation, guint count, bool is_complex) {
    const Operand *operands = lower_list(lowering, syntax->list);
    if (!check_count(lowering, syntax->location, syntax->name, count, syntax->list->len))
        return operand_of_kind(lowering, TYPE_ERROR);
    for (guint i = 0; i < count; i++) {
        if (operand_failed(operands[i]))
            return operands[i];
        const bool fits =
            type_is_scalar(operands[i].type) ||
            (operands[i].type->kind == TYPE_COMPLEX && (count == 1 || operation == IR_POW));
        if (!fits)
            return operand_error(lowering, syntax->location, "'%s' does not apply to %s",
                                 syntax->name, type_describe(lowering, operands[i].type));
        is_complex |= operands[i].type->kind == TYPE_COMPLEX;
    }
    if (is_complex)
        return complex_function(lowering, syntax->location, operation, operands);
    const IrExpression *first = operand_as(lowering, syntax->location, operands[0], TYPE_FLOAT);
    const IrExpression *second =
        count == 2 ? operand_as(lowering, syntax->location, operands[1], TYPE_FLOAT) : NULL;
    return operand_scalar(lowering, ir_binary(lowering->arena, operation, first, second));
}

Operand lower_call(Lowering *lowering, const AstExpression *syntax) {
    const char *name = syntax->name;
    if (syntax->left)
        return call_through(lowering, syntax);
    const Helper *helper =
        lowering->context.helpers ? g_hash_table_lookup(lowering->context.helpers, name) : NULL;
    if (helper)
        return call_helper(lowering, syntax, helper);
    for (IrOperation operation = IR_SIN; operation < IR_OPERATION_COUNT; operation++)
        if (strcmp(name, ir_operation_spelling(operation)) == 0)
            return call_mathematics(lowering, syntax, operation, operation >= IR_ATAN2 ? 2 : 1,
                                    false);
    if (strcmp(name, "arg") == 0)
        return call_mathematics(lowering, syntax, IR_ATAN2, 1, true);
    if (strcmp(name, "csqrt") == 0)
        return call_mathematics(lowering, syntax, IR_SQRT, 1, true);
    if (strcmp(name, "print") == 0 || strcmp(name, "println") == 0)
        return call_print(lowering, syntax, strcmp(name, "println") == 0);
    if (strcmp(name, "iter") == 0)
        return call_iter(lowering, syntax);

    static const char *const awaited[] = {
        "random", "init_array_1D_int", "init_array_1D_float", "float2", "float3", "float4", NULL};
    if (!g_strv_contains(awaited, name))
        return operand_error(lowering, syntax->location, "unknown function '%s'", name);
    lower_unsupported(lowering, syntax->location, arena_format(lowering->arena, "%s() is", name));
    return operand_of_kind(lowering, TYPE_ERROR);
}

/* The type on one of the filter's tapes, if it may be used here. */
static const Type *tape_type(Lowering *lowering, MrLocation location, const char *operation,
                             bool is_output) {
    if (!lowering->context.has_tapes)
        return operand_error(lowering, location, "%s belongs in a filter's work, prework or helper",
                             operation)
            .type;
    const Owner *owner = lowering->context.scope->owner;
    const Type *type = is_output ? owner->output : owner->input;
    if (type->kind != TYPE_VOID)
        return type;
    return operand_error(lowering, location, "cannot %s: this filter's %s is void", operation,
                         is_output ? "output" : "input")
        .type;
}

typedef struct {
    const IrExpression *start;
    const MrSite *site;
} Window;

static Operand peek_at(Lowering *lowering, const Window *window, const IrExpression *ordinal,
                       const Type *type) {
    const IrExpression *offset = ir_binary(lowering->arena, IR_ADD, window->start, ordinal);
    const IrExpression *item =
        ir_expression(lowering->arena, (IrExpression){IR_PEEK, type_stored_as(type),
                                                      .operands = {offset}, .site = window->site});
    return (Operand){type, .leaves = operand_scalar(lowering, item).leaves};
}

static void read_scalar(Lowering *lowering, Operand scalar, const IrExpression *ordinal,
                        const void *data) {
    const Window *window = data;
    operand_assign(lowering, window->site->location, scalar,
                   peek_at(lowering, window, ordinal, scalar.type));
}

static void pop_item(Lowering *lowering, const IrExpression *size) {
    Arena *arena = lowering->arena;
    IrBlock one = {0};
    ir_append(arena, &one, (IrStatement){.kind = IR_POP});
    if (ir_is_int(size, 1))
        ir_splice(lowering->context.block, one);
    else
        ir_for(arena, lowering->context.block,
               scope_place(lowering, ir_counter(arena, "part"), IR_LOCAL), ir_int(arena, 0), size,
               one);
}

/* A pop moves the head first, and then looks behind it. */
Operand lower_tape_read(Lowering *lowering, const AstExpression *syntax, bool is_used) {
    Arena *arena = lowering->arena;
    const Type *type =
        tape_type(lowering, syntax->location, syntax->kind == AST_POP ? "pop" : "peek", false);
    if (type->kind == TYPE_ERROR)
        return (Operand){.type = type};
    const IrExpression *size = type_size(lowering, type);
    if (syntax->kind == AST_POP)
        pop_item(lowering, size);
    if (!is_used)
        return operand_of_kind(lowering, TYPE_VOID);
    const IrExpression *item =
        syntax->kind == AST_POP ? ir_int(arena, -1) : lower_int(lowering, syntax->left);
    Window window = {ir_binary(arena, IR_MULTIPLY, item, size),
                     ir_site(arena, MR_FAULT_PEEK, syntax->location)};
    if (type_is_scalar(type))
        return peek_at(lowering, &window, ir_int(arena, 0), type);
    window.start = scope_temporary(lowering, "start", window.start);
    const Operand copy = scope_declare(lowering, "item", type, IR_LOCAL, NULL);
    operand_each_scalar(lowering, copy, read_scalar, &window);
    return copy;
}

static void push_scalar(Lowering *lowering, Operand scalar,
                        G_GNUC_UNUSED const IrExpression *ordinal, const void *location) {
    const TypeKind kind = MAX(scalar.type->kind, TYPE_INT);
    lower_emit(lowering,
               (IrStatement){IR_PUSH, .value = operand_as(lowering, *(const MrLocation *)location,
                                                          scalar, kind)});
}

void lower_push(Lowering *lowering, const AstStatement *syntax) {
    Arena *arena = lowering->arena;
    const MrLocation location = syntax->value->location;
    const Type *type = tape_type(lowering, syntax->location, "push", true);
    const Operand item =
        operand_convert(lowering, location, lower_expression(lowering, syntax->value), type, false);
    for (const Type *given = item.type; given->kind == TYPE_ARRAY;
         given = given->element, type = type->element)
        ir_require(arena, lowering->context.block,
                   ir_check(arena, IR_CHECK_EQUAL, given->bound, type->bound,
                            ir_site(arena, MR_FAULT_SHAPE, location)));
    operand_each_scalar(lowering, item, push_scalar, &location);
}
