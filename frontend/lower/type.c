/* Types as the source has them, and their leaves. */
#include "frontend/lower/lower.h"

#include <string.h>

enum { MOST_LEAVES = 4096, DEEPEST_STRUCT = 100, MOST_DIMENSIONS = 16 };

static void add_member(Lowering *lowering, Type *type, const char *name, const Type *member) {
    g_ptr_array_add(type->members,
                    ARENA_COPY(lowering->arena, Member, name, member, type->leaf_count));
    type->leaf_count += member->leaf_count;
}

static Type *new_record(Lowering *lowering, TypeKind kind, const char *name) {
    return ARENA_COPY(lowering->arena, Type, kind, name, .members = arena_list(lowering->arena));
}

IrType type_computed_as(const Type *type) {
    switch (type->kind) {
    case TYPE_BOOLEAN: return IR_BOOL;
    case TYPE_BIT:
    case TYPE_INT:
    case TYPE_STRING:
    case TYPE_PORTAL: return IR_INT;
    case TYPE_FLOAT: return IR_FLOAT;
    case TYPE_ERROR:
    case TYPE_VOID:
    case TYPE_COMPLEX:
    case TYPE_STRUCT:
    case TYPE_ARRAY:
    case TYPE_TEXT: break;
    }
    return IR_WORD;
}

void type_define_primitives(Lowering *lowering) {
    static const char *const names[] = {"error", "void",   "boolean", "bit",
                                        "int",   "float",  "complex", "struct",
                                        "array", "String", "portal",  "String"};
    for (TypeKind kind = TYPE_ERROR; kind <= TYPE_TEXT; kind++) {
        Type *type = ARENA_COPY(lowering->arena, Type, kind, .name = names[kind]);
        type->leaf_count = type_is_scalar(type) || kind == TYPE_STRING;
        lowering->primitives[kind] = type;
    }
    const Type *real = lowering->primitives[TYPE_FLOAT];
    Type *number = new_record(lowering, TYPE_COMPLEX, "complex");
    add_member(lowering, number, "real", real);
    add_member(lowering, number, "imag", real);
    lowering->primitives[TYPE_COMPLEX] = number;
    g_hash_table_insert(lowering->structs, "String", (gpointer)lowering->primitives[TYPE_STRING]);

    static const char *const axes[] = {"x", "y", "z", "w"};
    for (int width = 2; width <= 4; width++) {
        Type *vector =
            new_record(lowering, TYPE_STRUCT, arena_format(lowering->arena, "float%d", width));
        vector->is_vector = true;
        for (int i = 0; i < width; i++)
            add_member(lowering, vector, axes[i], real);
        g_hash_table_insert(lowering->structs, (gpointer)vector->name, vector);
    }
}

static const Type *resolve_members(Lowering *lowering, const AstMembers *syntax) {
    Type *type = new_record(lowering, TYPE_STRUCT, syntax->name);
    const Context outer = lowering->context;
    lowering->context.scope = lowering->globals;
    FOR_EACH (const AstVariable, field, syntax->fields) {
        FOR_EACH (const Member, earlier, type->members)
            if (strcmp(earlier->name, field->name) == 0)
                operand_error(lowering, field->location, "'%s' is already a field of %s",
                              field->name, type->name);
        if (field->initialiser)
            operand_error(lowering, field->location, "a struct's field cannot have an initialiser");
        const Type *member = type_resolve(lowering, field->type, BOUNDS_LAZY);
        if (member->kind == TYPE_VOID)
            operand_error(lowering, field->location, "a field cannot be void");
        /* Every member then has a leaf, so that their limit bounds the walks over a type. */
        add_member(lowering, type, field->name,
                   member->leaf_count ? member : lowering->primitives[TYPE_ERROR]);
        if (type->leaf_count > MOST_LEAVES)
            break;
    }
    if (syntax->fields->len == 0)
        operand_error(lowering, syntax->location, "a struct needs a field");
    FOR_EACH (const AstFunction, function, syntax->functions)
        operand_error(lowering, function->location, "a struct cannot have functions");
    lowering->context = outer;
    if (type->leaf_count == 0)
        return lowering->primitives[TYPE_ERROR];
    if (type->leaf_count <= MOST_LEAVES)
        return type;
    return operand_error(lowering, syntax->location,
                         "%s has more than the limit of %d fields, nested ones included",
                         type->name, MOST_LEAVES)
        .type;
}

const Type *type_resolve_struct(Lowering *lowering, const char *name, MrLocation location) {
    const Type *unfinished = lowering->primitives[TYPE_STRUCT];
    const Type *known = g_hash_table_lookup(lowering->structs, name);
    if (known)
        return known == unfinished
                   ? operand_error(lowering, location, "%s contains itself", name).type
                   : known;
    FOR_EACH (const AstMembers, syntax, lowering->program->structs) {
        if (strcmp(syntax->name, name) != 0)
            continue;
        g_hash_table_insert(lowering->structs, (gpointer)name, (gpointer)unfinished);
        const Type *type =
            ++lowering->depth <= DEEPEST_STRUCT
                ? resolve_members(lowering, syntax)
                : operand_error(lowering, location, "structs nest deeper than the limit of %d",
                                DEEPEST_STRUCT)
                      .type;
        lowering->depth--;
        g_hash_table_insert(lowering->structs, (gpointer)name, (gpointer)type);
        return type;
    }
    Spelling spelling = {.typed = name};
    for (TypeKind kind = TYPE_VOID; kind <= TYPE_COMPLEX; kind++)
        spelling_offer(&spelling, lowering->primitives[kind]->name);
    spelling_offer_keys(lowering, &spelling, lowering->structs);
    return spelling_error(lowering, location, "unknown type", &spelling).type;
}

static IrElementKind element_kind(const Type *type) {
    switch (type->kind) {
    case TYPE_BOOLEAN: return IR_ELEMENT_BOOLEAN;
    case TYPE_BIT: return IR_ELEMENT_BIT;
    case TYPE_INT: return IR_ELEMENT_INT;
    case TYPE_FLOAT: return IR_ELEMENT_FLOAT;
    case TYPE_COMPLEX: return IR_ELEMENT_COMPLEX;
    case TYPE_STRUCT: return type->is_vector ? IR_ELEMENT_VECTOR : IR_ELEMENT_STRUCT;
    case TYPE_ARRAY: return element_kind(type->element);
    case TYPE_ERROR:
    case TYPE_VOID:
    case TYPE_STRING:
    case TYPE_PORTAL:
    case TYPE_TEXT: break;
    }
    return IR_ELEMENT_VOID;
}

IrElement type_element(const Type *type) {
    return (IrElement){element_kind(type), type->name};
}

const Type *type_array(Lowering *lowering, const Type *element, const IrExpression *bound) {
    if (element->kind == TYPE_ERROR)
        return element;
    return ARENA_COPY(lowering->arena, Type, TYPE_ARRAY, element->name, element->leaf_count,
                      element, .bound = bound);
}

/* Checks a bound against what the dimensions inside it leave of the longest array. */
static const IrExpression *lower_bound(Lowering *lowering, const AstExpression *syntax,
                                       const Type *element, BoundsMode mode) {
    Arena *arena = lowering->arena;
    const IrStatement *before = lowering->context.block->last;
    const IrExpression *bound = lower_int(lowering, syntax);
    if (mode == BOUNDS_LAZY && lowering->context.block->last != before)
        operand_error(lowering, syntax->location, "this bound cannot have side effects");
    const IrExpression *size = type_size(lowering, element);
    size = ir_select(arena, ir_binary(arena, IR_GREATER, size, ir_int(arena, 0)), size,
                     ir_int(arena, 1));
    const IrExpression *room =
        ir_binary(arena, IR_ADD, ir_binary(arena, IR_DIVIDE, ir_int(arena, IR_LONGEST_ARRAY), size),
                  ir_int(arena, 1));
    bound = ir_check(arena, IR_CHECK_BELOW, bound, room,
                     ir_site(arena, MR_FAULT_LENGTH, syntax->location));
    if (mode == BOUNDS_LAZY || ir_is_literal(bound))
        return bound;
    return operand_value(lowering, scope_declare(lowering, "bound", lowering->primitives[TYPE_INT],
                                                 lowering->context.storage, bound));
}

static const Type *resolve_portal(Lowering *lowering, const AstType *syntax) {
    const AstStream *receiver = g_hash_table_lookup(lowering->syntaxes, syntax->name);
    if (!receiver) {
        Spelling spelling = {.typed = syntax->name};
        spelling_offer_keys(lowering, &spelling, lowering->syntaxes);
        return spelling_error(lowering, syntax->location, "unknown filter", &spelling).type;
    }
    if (receiver->kind != AST_FILTER)
        return operand_error(lowering, syntax->location,
                             "%s is not a filter, so it has no handlers", receiver->name)
            .type;
    return ARENA_COPY(lowering->arena, Type, TYPE_PORTAL,
                      arena_format(lowering->arena, "portal<%s>", receiver->name), 1,
                      .receiver = receiver);
}

const Type *type_resolve(Lowering *lowering, const AstType *syntax, BoundsMode mode) {
    const Type *type = syntax->kind == TYPE_STRUCT
                           ? type_resolve_struct(lowering, syntax->name, syntax->location)
                       : syntax->kind == TYPE_PORTAL ? resolve_portal(lowering, syntax)
                                                     : lowering->primitives[syntax->kind];
    if (syntax->bounds->len && type->kind == TYPE_VOID)
        return operand_error(lowering, syntax->location, "there are no arrays of void").type;
    if (syntax->bounds->len > MOST_DIMENSIONS)
        return operand_error(lowering, syntax->location,
                             "this array has more than the limit of %d dimensions", MOST_DIMENSIONS)
            .type;
    for (guint i = syntax->bounds->len; i-- > 0;)
        type = type_array(lowering, type,
                          mode == BOUNDS_OMITTED
                              ? NULL
                              : lower_bound(lowering, syntax->bounds->pdata[i], type, mode));
    return type;
}

const Type *type_of_parameter(Lowering *lowering, const AstVariable *parameter) {
    const Type *type = type_resolve(lowering, parameter->type, BOUNDS_OMITTED);
    return type->kind != TYPE_VOID
               ? type
               : operand_error(lowering, parameter->location, "a parameter cannot be void").type;
}

bool type_same_shape(const Type *a, const Type *b) {
    if (a->kind == TYPE_ARRAY && b->kind == TYPE_ARRAY)
        return type_same_shape(a->element, b->element);
    const bool whole = (a->kind == TYPE_BIT || a->kind == TYPE_INT) &&
                       (b->kind == TYPE_BIT || b->kind == TYPE_INT);
    return a == b || whole || (a->receiver && a->receiver == b->receiver);
}

bool type_has_handle(const Type *type) {
    for (guint i = 0; type->members && i < type->members->len; i++)
        if (type_has_handle(((const Member *)type->members->pdata[i])->type))
            return true;
    return type->element ? type_has_handle(type->element)
                         : type_is_handle(type) || type->kind == TYPE_TEXT;
}

const char *type_describe(Lowering *lowering, const Type *type) {
    return type->kind == TYPE_ARRAY
               ? arena_format(lowering->arena, "%s[]", type_describe(lowering, type->element))
               : type->name;
}

const IrExpression *type_size(Lowering *lowering, const Type *type) {
    Arena *arena = lowering->arena;
    if (type->kind == TYPE_ARRAY)
        return ir_binary(arena, IR_MULTIPLY, type->bound, type_size(lowering, type->element));
    if (!type->members)
        return ir_int(arena, type->leaf_count);
    const IrExpression *size = ir_int(arena, 0);
    FOR_EACH (const Member, member, type->members)
        size = ir_binary(arena, IR_ADD, size, type_size(lowering, member->type));
    return size;
}

const IrExpression *type_leaf_size(Lowering *lowering, const Type *type, int leaf) {
    if (type->kind == TYPE_ARRAY)
        return ir_binary(lowering->arena, IR_MULTIPLY, type->bound,
                         type_leaf_size(lowering, type->element, leaf));
    if (type->members) {
        FOR_EACH (const Member, member, type->members)
            if (leaf < member->first_leaf + member->type->leaf_count)
                return type_leaf_size(lowering, member->type, leaf - member->first_leaf);
    }
    return ir_int(lowering->arena, 1);
}
