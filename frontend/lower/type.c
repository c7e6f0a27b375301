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
    case TYPE_LONG: return IR_LONG;
    case TYPE_FLOAT: return IR_FLOAT;
    case TYPE_DOUBLE: return IR_DOUBLE;
    case TYPE_ERROR:
    case TYPE_VOID:
    case TYPE_COMPLEX:
    case TYPE_DCOMPLEX:
    case TYPE_STRUCT:
    case TYPE_ARRAY:
    case TYPE_TEXT: break;
    }
    return IR_WORD;
}

void type_define_primitives(Lowering *lowering) {
    static const char *const names[] = {"error",  "void",  "boolean", "bit",     "int",
                                        "long",   "float", "double",  "complex", "dcomplex",
                                        "struct", "array", "String",  "portal",  "String"};
    for (TypeKind kind = TYPE_ERROR; kind <= TYPE_TEXT; kind++) {
        Type *type = ARENA_COPY(lowering->arena, Type, kind, .name = names[kind]);
        type->leaf_count = type_is_scalar(type) || kind == TYPE_STRING;
        lowering->primitives[kind] = type;
    }
    const Type *real = lowering->primitives[TYPE_FLOAT];
    for (TypeKind kind = TYPE_COMPLEX; kind <= TYPE_DCOMPLEX; kind++) {
        const Type *part = lowering->primitives[kind == TYPE_COMPLEX ? TYPE_FLOAT : TYPE_DOUBLE];
        Type *number = new_record(lowering, kind, names[kind]);
        add_member(lowering, number, "real", part);
        add_member(lowering, number, "imag", part);
        lowering->primitives[kind] = number;
    }
    static const TypeKind unreserved[] = {TYPE_LONG, TYPE_DCOMPLEX, TYPE_STRING};
    for (size_t i = 0; i < G_N_ELEMENTS(unreserved); i++)
        g_hash_table_insert(lowering->named_types, (gpointer)names[unreserved[i]],
                            (gpointer)lowering->primitives[unreserved[i]]);

    static const char *const axes[] = {"x", "y", "z", "w"};
    for (int width = 2; width <= 4; width++) {
        Type *vector =
            new_record(lowering, TYPE_STRUCT, arena_format(lowering->arena, "float%d", width));
        vector->is_vector = true;
        for (int i = 0; i < width; i++)
            add_member(lowering, vector, axes[i], real);
        g_hash_table_insert(lowering->named_types, (gpointer)vector->name, vector);
    }
}

static const Type *resolve_members(Lowering *lowering, const AstMembers *syntax, Scope *scope) {
    Type *type = new_record(lowering, TYPE_STRUCT, syntax->name);
    const Context outer = lowering->context;
    lowering->context.scope = scope;
    FOR_EACH (const AstVariable, field, syntax->fields) {
        FOR_EACH (const Member, earlier, type->members)
            if (strcmp(earlier->name, field->name) == 0)
                operand_error(lowering, field->location, "'%s' is already a field of %s",
                              field->name, type->name);
        if (field->is_const || field->is_private)
            operand_error(lowering, field->location, "a struct's field cannot be const or private");
        else if (field->initialiser)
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

static const Type *resolve_struct(Lowering *lowering, Record *record, MrLocation location) {
    const Type *unfinished = lowering->primitives[TYPE_STRUCT];
    if (record->type)
        return record->type == unfinished
                   ? operand_error(lowering, location, "%s contains itself", record->syntax->name)
                         .type
                   : record->type;
    record->type = unfinished;
    record->type = ++lowering->depth <= DEEPEST_STRUCT
                       ? resolve_members(lowering, record->syntax, record->module->scope)
                       : operand_error(lowering, location,
                                       "structs nest deeper than the limit of %d", DEEPEST_STRUCT)
                             .type;
    lowering->depth--;
    return record->type;
}

/* A program's own struct may be called `long`, but cannot replace one of StreamIt's own types. */
const Type *type_resolve_name(Lowering *lowering, const char *name, MrLocation location) {
    for (const Scope *scope = lowering->context.scope; scope; scope = scope->parent)
        if (scope->types && g_hash_table_contains(scope->types, name))
            return g_hash_table_lookup(scope->types, name);
    const Type *built_in = g_hash_table_lookup(lowering->named_types, name);
    Record *record = !built_in || type_is_number(built_in)
                         ? module_find(lowering, NAME_STRUCT, name, location)
                         : NULL;
    if (record || built_in)
        return record ? resolve_struct(lowering, record, location) : built_in;
    Spelling spelling = {.typed = name};
    for (TypeKind kind = TYPE_VOID; kind <= TYPE_DCOMPLEX; kind++)
        spelling_offer(&spelling, lowering->primitives[kind]->name);
    spelling_offer_keys(lowering, &spelling, lowering->named_types);
    return module_report_unknown(lowering, NAME_STRUCT, location, &spelling).type;
}

static IrElementKind element_kind(const Type *type) {
    switch (type->kind) {
    case TYPE_BOOLEAN: return IR_ELEMENT_BOOLEAN;
    case TYPE_BIT: return IR_ELEMENT_BIT;
    case TYPE_INT: return IR_ELEMENT_INT;
    case TYPE_LONG: return IR_ELEMENT_LONG;
    case TYPE_FLOAT: return IR_ELEMENT_FLOAT;
    case TYPE_DOUBLE: return IR_ELEMENT_DOUBLE;
    case TYPE_DCOMPLEX: return IR_ELEMENT_DCOMPLEX;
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
    return (IrElement){element_kind(type), type->name, .type = type_innermost(type)};
}

const Type *type_of_item(Lowering *lowering, IrItemType item) {
    const Type *type = item.element.type;
    for (int i = item.rank; i-- > 0;)
        type = type_array(lowering, type, ir_int(lowering->arena, item.bounds[i]));
    return type;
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
    Stream *receiver = module_find(lowering, NAME_STREAM, syntax->name, syntax->location);
    if (!receiver)
        return module_report_unknown(lowering, NAME_STREAM, syntax->location,
                                     &(Spelling){.typed = syntax->name})
            .type;
    if (receiver->syntax->kind != AST_FILTER)
        return operand_error(lowering, syntax->location,
                             "%s is not a filter, so it has no handlers", syntax->name)
            .type;
    const Instantiation *instantiation =
        syntax->arguments ? generic_instantiate_as_written(lowering, &receiver->generic,
                                                           syntax->location, syntax->arguments)
                          : NULL;
    if (syntax->arguments && !instantiation)
        return lowering->primitives[TYPE_ERROR];
    return ARENA_COPY(lowering->arena, Type, TYPE_PORTAL,
                      arena_format(lowering->arena, "portal<%s>",
                                   instantiation ? instantiation->name : syntax->name),
                      1, .receiver = receiver,
                      .receiver_scope =
                          instantiation ? instantiation->scope : receiver->generic.scope);
}

/* `lengths` is NULL, or has the bounds that are left out. */
static const Type *add_bounds(Lowering *lowering, const AstType *syntax, guint first,
                              const Type *element, BoundsMode mode, const Type *lengths) {
    if (first == syntax->bounds->len)
        return element;
    const bool has_length = lengths && lengths->element;
    element = add_bounds(lowering, syntax, first + 1, element, mode,
                         has_length ? lengths->element : NULL);
    const AstExpression *bound = syntax->bounds->pdata[first];
    if (mode == BOUNDS_OMITTED || (!bound && has_length))
        return type_array(lowering, element, has_length ? lengths->bound : NULL);
    return bound ? type_array(lowering, element, lower_bound(lowering, bound, element, mode))
                 : operand_error(lowering, syntax->location,
                                 "this array needs a length; only a parameter, or a variable that "
                                 "is given an array, can leave it out")
                       .type;
}

static const Type *resolve(Lowering *lowering, const AstType *syntax, BoundsMode mode,
                           const Type *lengths) {
    const Type *type = syntax->kind == TYPE_STRUCT
                           ? type_resolve_name(lowering, syntax->name, syntax->location)
                       : syntax->kind == TYPE_PORTAL ? resolve_portal(lowering, syntax)
                                                     : lowering->primitives[syntax->kind];
    if (syntax->bounds->len && type->kind == TYPE_VOID)
        return operand_error(lowering, syntax->location, "there are no arrays of void").type;
    guint rank = syntax->bounds->len;
    for (const Type *inner = type; inner->element; inner = inner->element)
        rank++;
    if (rank > MOST_DIMENSIONS)
        return operand_error(lowering, syntax->location,
                             "this array has more than the limit of %d dimensions", MOST_DIMENSIONS)
            .type;
    return add_bounds(lowering, syntax, 0, type, mode, lengths);
}

const Type *type_resolve(Lowering *lowering, const AstType *syntax, BoundsMode mode) {
    return resolve(lowering, syntax, mode, NULL);
}

const Type *type_resolve_like(Lowering *lowering, const AstType *syntax, const Type *lengths) {
    return resolve(lowering, syntax, BOUNDS_FIXED, lengths);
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
    return a == b || whole ||
           (a->receiver && a->receiver == b->receiver && a->receiver_scope == b->receiver_scope);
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
        return ir_int(arena, (int64_t)type->leaf_count * ir_words(type_stored_as(type)));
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
    return ir_int(lowering->arena, ir_words(type_stored_as(type)));
}

static bool has_wide_leaf(const Type *type) {
    type = type_innermost(type);
    for (guint i = 0; type->members && i < type->members->len; i++)
        if (has_wide_leaf(((const Member *)type->members->pdata[i])->type))
            return true;
    return ir_is_wide(type_stored_as(type));
}

const IrExpression *type_align_in_c(Lowering *lowering, const Type *type,
                                    const IrExpression *place) {
    Arena *arena = lowering->arena;
    return has_wide_leaf(type)
               ? ir_binary(arena, IR_AND, ir_binary(arena, IR_ADD, place, ir_int(arena, 1)),
                           ir_int(arena, -2))
               : place;
}

const IrExpression *type_size_in_c(Lowering *lowering, const Type *type) {
    Arena *arena = lowering->arena;
    if (type->kind == TYPE_ARRAY)
        return ir_binary(arena, IR_MULTIPLY, type->bound, type_size_in_c(lowering, type->element));
    if (!type->members)
        return type_size(lowering, type);
    const IrExpression *size = ir_int(arena, 0);
    FOR_EACH (const Member, member, type->members)
        size = ir_binary(arena, IR_ADD, type_align_in_c(lowering, member->type, size),
                         type_size_in_c(lowering, member->type));
    return type_align_in_c(lowering, type, size);
}

TypeKind type_common_kind(TypeKind a, TypeKind b) {
    return MAX(a, b) == TYPE_COMPLEX && MIN(a, b) == TYPE_DOUBLE ? TYPE_DCOMPLEX : MAX(a, b);
}

Want type_wants(const Type *type) {
    const TypeKind kind = type_innermost(type)->kind;
    return kind == TYPE_LONG                              ? WANT_LONG
           : kind == TYPE_DOUBLE || kind == TYPE_DCOMPLEX ? WANT_DOUBLE
                                                          : WANT_NARROW;
}
