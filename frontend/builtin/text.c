/* Text stays a list of pieces, which any code can print, until it is stored as a String. */
#include "frontend/lower/lower.h"

static Operand new_text(Lowering *lowering) {
    return (Operand){lowering->primitives[TYPE_TEXT], .pieces = arena_list(lowering->arena)};
}

Operand text_literal(Lowering *lowering, const char *text) {
    const Operand literal = new_text(lowering);
    g_ptr_array_add(literal.pieces, ARENA_COPY(lowering->arena, Piece, .text = text));
    return literal;
}

static const char *usual_format(IrType type) {
    return ir_is_floating(type) ? "%f" : type == IR_LONG ? "%lld" : "%d";
}

static const IrExpression *name_of_truth(Lowering *lowering, MrLocation location,
                                         const IrExpression *truth) {
    const IrExpression *names[2];
    for (int i = 0; i < 2; i++)
        names[i] =
            operand_value(lowering, text_to_string(lowering, location,
                                                   text_literal(lowering, i ? "true" : "false")));
    return ir_select(lowering->arena, truth, names[1], names[0]);
}

void text_append(Lowering *lowering, MrLocation location, Operand text, Operand part,
                 const char *format) {
    if (part.pieces && !format) {
        g_ptr_array_extend(text.pieces, part.pieces, NULL, NULL);
        return;
    }
    part = part.pieces ? text_to_string(lowering, location, part) : part;
    if (!type_is_scalar(part.type) && part.type->kind != TYPE_STRING) {
        if (!operand_failed(part))
            operand_error(lowering, location, "%s has no printed form",
                          type_describe(lowering, part.type));
        return;
    }
    const IrExpression *value = operand_value(lowering, part);
    const bool is_string = part.type->kind == TYPE_STRING || value->type == IR_BOOL;
    value = value->type == IR_BOOL ? name_of_truth(lowering, location, value) : value;
    const Piece piece = {format      ? format
                         : is_string ? "%s"
                                     : usual_format(value->type),
                         scope_temporary(lowering, "piece", value),
                         is_string                      ? IR_PRINT_STRING
                         : g_strcmp0(format, "%c") == 0 ? IR_PRINT_BYTE
                                                        : IR_PRINT_VALUE};
    g_ptr_array_add(text.pieces, arena_copy(lowering->arena, &piece, sizeof piece));
}

Operand text_join(Lowering *lowering, MrLocation location, Operand left, Operand right) {
    const Operand text = new_text(lowering);
    text_append(lowering, location, text, left, NULL);
    text_append(lowering, location, text, right, NULL);
    return text;
}

void text_print(Lowering *lowering, MrLocation location, Operand operand,
                MrDestination destination) {
    const Operand text = new_text(lowering);
    text_append(lowering, location, text, operand, NULL);
    FOR_EACH (const Piece, piece, text.pieces)
        if (*piece->text)
            lower_emit(lowering, (IrStatement){destination == MR_TO_FAULT ? IR_EXPLAIN : IR_PRINT,
                                               .value = piece->value, .number = piece->printing,
                                               .destination = destination, .text = piece->text});
}

static int32_t number_of(Lowering *lowering, const char *text) {
    GPtrArray *strings = lowering->definitions->strings;
    if (!g_hash_table_contains(lowering->strings, text)) {
        g_hash_table_insert(lowering->strings, (gpointer)text, GUINT_TO_POINTER(strings->len));
        g_ptr_array_add(strings, (gpointer)text);
    }
    return GPOINTER_TO_INT(g_hash_table_lookup(lowering->strings, text));
}

Operand text_to_string(Lowering *lowering, MrLocation location, Operand text) {
    Arena *arena = lowering->arena;
    const Type *type = lowering->primitives[TYPE_STRING];
    g_autoptr(GString) literal = g_string_new(NULL);
    bool is_literal = true;
    FOR_EACH (const Piece, piece, text.pieces) {
        g_string_append(literal, piece->text);
        is_literal &= !piece->value;
    }
    if (is_literal)
        return (Operand){
            type, .leaves = ARENA_COPY(
                      arena, Leaf,
                      .value = ir_int(
                          arena, number_of(lowering, arena_format(arena, "%s", literal->str))))};
    const char *what = "except to print them, strings can be joined";
    const Operand string = scope_declare(lowering, "string", type, IR_LOCAL, NULL);
    lower_build(lowering, (Construct){CONSTRUCT_TEXT, .location = location}, what, NULL, 0);
    text_print(lowering, location, text, MR_TO_OUTPUT);
    lower_build(lowering, (Construct){CONSTRUCT_STRING, .location = location}, what,
                &(IrArgument){.variable = string.leaves->variable}, 1);
    return string;
}
