/* Operations on tapes. */
#include "frontend/lower/lower.h"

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
    Arena *arena = lowering->arena;
    const IrType stored = type_stored_as(type);
    const IrExpression *words[2] = {0};
    for (int word = 0; word < ir_words(stored); word++) {
        const IrExpression *offset = ir_binary(
            arena, IR_ADD, window->start, ir_binary(arena, IR_ADD, ordinal, ir_int(arena, word)));
        words[word] =
            ir_expression(arena, (IrExpression){IR_PEEK, ir_table_type(stored),
                                                .operands = {offset}, .site = window->site});
    }
    const IrExpression *item = words[1] ? ir_join(arena, stored, words[0], words[1]) : words[0];
    return (Operand){type, .leaves = operand_scalar(lowering, item).leaves};
}

static void read_scalar(Lowering *lowering, Operand scalar, const IrExpression *ordinal,
                        const void *data) {
    const Window *window = data;
    operand_assign(lowering, window->site->location, scalar,
                   peek_at(lowering, window, ordinal, scalar.type));
}

void lower_peek_into(Lowering *lowering, MrLocation location, Operand place,
                     const IrExpression *start) {
    const Window window = {scope_temporary(lowering, "start", start),
                           ir_site(lowering->arena, MR_FAULT_PEEK, location)};
    operand_each_scalar(lowering, place, read_scalar, &window);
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
static Operand read_tape(Lowering *lowering, const AstExpression *syntax, bool is_used,
                         Peeked *peeked) {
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
    const IrExpression *item = syntax->kind == AST_POP
                                   ? ir_int(arena, -1)
                                   : lower_subscript(lowering, syntax->left->location,
                                                     lower_expression(lowering, syntax->left));
    const Window window = {ir_binary(arena, IR_MULTIPLY, item, size),
                           ir_site(arena, MR_FAULT_PEEK, syntax->location)};
    if (type_is_scalar(type))
        return peek_at(lowering, &window, ir_int(arena, 0), type);
    if (!peeked || type_is_number(type))
        return lower_copy_peeked(lowering, type, (Peeked){window.start, syntax->location});

    /* The item must be in the window, or widen it, whichever part is selected. */
    *peeked = (Peeked){scope_temporary(lowering, "start", window.start), syntax->location};
    const Operand first = peek_at(lowering, &(Window){peeked->start, window.site}, ir_int(arena, 0),
                                  lowering->primitives[TYPE_INT]);
    ir_require(arena, lowering->context.block, operand_value(lowering, first));
    return (Operand){.type = type};
}

Operand lower_tape_read(Lowering *lowering, const AstExpression *syntax, bool is_used) {
    return read_tape(lowering, syntax, is_used, NULL);
}

Operand lower_peek_in_place(Lowering *lowering, const AstExpression *syntax, Peeked *peeked) {
    return read_tape(lowering, syntax, true, peeked);
}

Operand lower_copy_peeked(Lowering *lowering, const Type *type, Peeked peeked) {
    const Operand copy = scope_declare(lowering, "item", type, IR_LOCAL, NULL);
    lower_peek_into(lowering, peeked.location, copy, peeked.start);
    return copy;
}

static void push_scalar(Lowering *lowering, Operand scalar,
                        G_GNUC_UNUSED const IrExpression *ordinal, G_GNUC_UNUSED const void *data) {
    const IrExpression *value = operand_stored(lowering, scalar);
    if (ir_is_wide(value->type)) {
        value = scope_temporary(lowering, "item", value);
        lower_emit(lowering,
                   (IrStatement){IR_PUSH, .value = ir_unary(lowering->arena, IR_LOW, value)});
        value = ir_unary(lowering->arena, IR_HIGH, value);
    }
    lower_emit(lowering, (IrStatement){IR_PUSH, .value = value});
}

void lower_push(Lowering *lowering, const AstStatement *syntax) {
    Arena *arena = lowering->arena;
    const MrLocation location = syntax->value->location;
    const Type *type = tape_type(lowering, syntax->location, "push", true);
    const Operand item = operand_convert(
        lowering, location, lower_wanting(lowering, syntax->value, type_wants(type)), type, false);
    for (const Type *given = item.type; given->kind == TYPE_ARRAY;
         given = given->element, type = type->element)
        ir_require(arena, lowering->context.block,
                   ir_check(arena, IR_CHECK_EQUAL, given->bound, type->bound,
                            ir_site(arena, MR_FAULT_SHAPE, location)));
    operand_each_scalar(lowering, item, push_scalar, NULL);
}
