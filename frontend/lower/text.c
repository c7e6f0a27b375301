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

static void append_pieces(Lowering *lowering, MrLocation location, GPtrArray *pieces,
                          Operand part) {
    const bool is_string = part.type->kind == TYPE_STRING;
    if (type_is_scalar(part.type) || is_string)
        g_ptr_array_add(pieces, ARENA_COPY(lowering->arena, Piece,
                                           .value = scope_temporary(lowering, "piece",
                                                                    operand_value(lowering, part)),
                                           is_string ? IR_PRINT_STRING : IR_PRINT_VALUE));
    else if (part.pieces)
        g_ptr_array_extend(pieces, part.pieces, NULL, NULL);
    else if (!operand_failed(part))
        operand_error(lowering, location, "%s has no printed form",
                      type_describe(lowering, part.type));
}

Operand text_join(Lowering *lowering, MrLocation location, Operand left, Operand right) {
    const Operand text = new_text(lowering);
    append_pieces(lowering, location, text.pieces, left);
    append_pieces(lowering, location, text.pieces, right);
    return text;
}

void text_print(Lowering *lowering, MrLocation location, Operand operand) {
    g_autoptr(GPtrArray) pieces = g_ptr_array_new();
    append_pieces(lowering, location, pieces, operand);
    FOR_EACH (const Piece, piece, pieces)
        lower_emit(lowering, (IrStatement){IR_PRINT, .value = piece->value,
                                           .number = piece->printing, .text = piece->text});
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
        g_string_append(literal, piece->text ? piece->text : "");
        is_literal &= piece->text != NULL;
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
    text_print(lowering, location, text);
    lower_build(lowering, (Construct){CONSTRUCT_STRING, .location = location}, what,
                &(IrArgument){.variable = string.leaves->variable}, 1);
    return string;
}
