#include "ir/graph/item_type.h"

static bool is_integer(IrElement element) {
    return element.kind == IR_ELEMENT_BIT || element.kind == IR_ELEMENT_INT;
}

bool ir_elements_match(IrElement a, IrElement b) {
    return (is_integer(a) && is_integer(b)) ||
           (a.kind == b.kind && (a.kind < IR_ELEMENT_VECTOR || a.type == b.type));
}

bool ir_item_types_match(IrItemType a, IrItemType b) {
    if (!ir_elements_match(a.element, b.element) || a.rank != b.rank)
        return false;
    for (int i = 0; i < a.rank; i++)
        if (a.bounds[i] != b.bounds[i])
            return false;
    return true;
}

const char *ir_item_type_name(Arena *arena, IrItemType type) {
    const char *name = type.element.name;
    for (int i = 0; i < type.rank; i++)
        name = arena_format(arena, "%s[%d]", name, type.bounds[i]);
    return name;
}

IrType ir_item_number_type(IrItemType type) {
    switch (type.element.kind) {
    case IR_ELEMENT_LONG: return IR_LONG;
    case IR_ELEMENT_FLOAT:
    case IR_ELEMENT_COMPLEX:
    case IR_ELEMENT_VECTOR: return IR_FLOAT;
    case IR_ELEMENT_DOUBLE:
    case IR_ELEMENT_DCOMPLEX: return IR_DOUBLE;
    case IR_ELEMENT_VOID:
    case IR_ELEMENT_BOOLEAN:
    case IR_ELEMENT_BIT:
    case IR_ELEMENT_INT:
    case IR_ELEMENT_STRUCT: break;
    }
    return IR_INT;
}

MrItemKind ir_item_kind(IrItemType type) {
    const IrElementKind kind = type.element.kind;
    if (kind == IR_ELEMENT_VOID || kind == IR_ELEMENT_STRUCT)
        return (MrItemKind){.is_struct = true};
    return (MrItemKind){ir_types[ir_item_number_type(type)].number,
                        .is_complex = kind == IR_ELEMENT_COMPLEX || kind == IR_ELEMENT_DCOMPLEX};
}
