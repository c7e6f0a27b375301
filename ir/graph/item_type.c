#include "ir/graph/item_type.h"

#include <string.h>

static bool is_integer(IrElement element) {
    return element.kind == IR_ELEMENT_BIT || element.kind == IR_ELEMENT_INT;
}

bool ir_elements_match(IrElement a, IrElement b) {
    return (is_integer(a) && is_integer(b)) || (a.kind == b.kind && strcmp(a.name, b.name) == 0);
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

MrItemKind ir_item_kind(IrItemType type) {
    switch (type.element.kind) {
    case IR_ELEMENT_BOOLEAN:
    case IR_ELEMENT_BIT:
    case IR_ELEMENT_INT: return MR_ITEM_INT;
    case IR_ELEMENT_FLOAT:
    case IR_ELEMENT_VECTOR: return MR_ITEM_FLOAT;
    case IR_ELEMENT_COMPLEX: return MR_ITEM_COMPLEX;
    case IR_ELEMENT_VOID:
    case IR_ELEMENT_STRUCT: break;
    }
    return MR_ITEM_OTHER;
}
