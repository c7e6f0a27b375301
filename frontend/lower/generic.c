#include "frontend/lower/lower.h"

const Type **generic_new_types(Lowering *lowering, const Generic *generic) {
    return ARENA_ARRAY(lowering->arena, const Type *, generic->parameters->len);
}

int generic_parameter_in(const Generic *generic, const AstType *syntax) {
    for (guint i = 0;
         generic->parameters && syntax->kind == TYPE_STRUCT && i < generic->parameters->len; i++)
        if (g_str_equal(((const AstVariable *)generic->parameters->pdata[i])->name, syntax->name))
            return (int)i;
    return -1;
}

void generic_match(Lowering *lowering, const Generic *generic, const Type **types,
                   const AstType *declared, const Type *given, bool promotes) {
    const int number = generic_parameter_in(generic, declared);
    for (guint i = 0; given && i < declared->bounds->len; i++)
        given = given->element;
    if (number < 0 || !given || given->kind == TYPE_VOID)
        return;
    const Type *known = types[number];
    if (!known)
        types[number] = given->kind == TYPE_TEXT ? lowering->primitives[TYPE_STRING] : given;
    else if (promotes && type_is_number(known) && type_is_number(given))
        types[number] = lowering->primitives[type_common_kind(known->kind, given->kind)];
}

static const Type *default_of(Lowering *lowering, const Generic *generic,
                              const AstVariable *parameter) {
    if (!parameter->type)
        return NULL;
    Scope *user = lowering->context.scope;
    lowering->context.scope = generic->scope;
    const Type *type = type_resolve(lowering, parameter->type, BOUNDS_FIXED);
    lowering->context.scope = user;
    return type;
}

bool generic_check_count(Lowering *lowering, const Generic *generic, MrLocation location,
                         const GPtrArray *written) {
    const guint count = generic->parameters ? generic->parameters->len : 0;
    if (!written || written->len == count)
        return true;
    return count ? diagnostics_error(lowering->diagnostics, location, "%s takes %u type%s, not %u",
                                     generic->name, count, count == 1 ? "" : "s", written->len)
                 : diagnostics_error(lowering->diagnostics, location,
                                     "%s is not generic, so it takes no type", generic->name);
}

/* Appends the type to both texts. Two structs may have one name, so the key has their addresses. */
static bool describe(Lowering *lowering, const Generic *generic, MrLocation location,
                     const char *parameter, const Type *type, GString *name, GString *key) {
    if (!type)
        return diagnostics_error(lowering->diagnostics, location,
                                 "nothing here shows what type %s is; name it, as in %s<float>",
                                 parameter, generic->name);
    if (type->kind == TYPE_ERROR)
        return false;
    const Type *element = type_innermost(type);
    g_string_append(name, element->name);
    g_string_append_printf(key, "%p", element->receiver ? (const void *)element->name : element);
    for (; type->element; type = type->element) {
        if (!ir_is_literal(type->bound))
            return diagnostics_error(
                lowering->diagnostics, location,
                "%s cannot be an array of a computed length here; declare the parameter as %s[]",
                parameter, parameter);
        g_string_append_printf(name, "[%d]", type->bound->value.i);
        g_string_append_printf(key, "[%d]", type->bound->value.i);
    }
    return true;
}

Instantiation *generic_instantiate(Lowering *lowering, Generic *generic, MrLocation location,
                                   const Type **types) {
    Arena *arena = lowering->arena;
    g_autoptr(GString) name = g_string_new(generic->name);
    g_autoptr(GString) key = g_string_new(NULL);
    FOR_EACH (const AstVariable, parameter, generic->parameters) {
        g_string_append(name, parameter_index ? ", " : "<");
        if (!types[parameter_index])
            types[parameter_index] = default_of(lowering, generic, parameter);
        if (!describe(lowering, generic, location, parameter->name, types[parameter_index], name,
                      key))
            return NULL;
    }
    if (!generic->instantiations)
        generic->instantiations = arena_map(arena, g_str_hash, g_str_equal);
    Instantiation *instantiation = g_hash_table_lookup(generic->instantiations, key->str);
    if (instantiation)
        return instantiation;
    Scope *scope = ARENA_COPY(arena, Scope, arena_map(arena, g_str_hash, g_str_equal),
                              generic->scope, generic->scope->owner, generic->scope->module,
                              arena_map(arena, g_str_hash, g_str_equal));
    FOR_EACH (const AstVariable, parameter, generic->parameters)
        if (!g_hash_table_insert(scope->types, (gpointer)parameter->name,
                                 (gpointer)types[parameter_index]))
            operand_error(lowering, parameter->location, "'%s' is already declared",
                          parameter->name);
    instantiation =
        ARENA_COPY(arena, Instantiation, arena_format(arena, "%s>", name->str), .scope = scope);
    g_hash_table_insert(generic->instantiations, arena_format(arena, "%s", key->str),
                        instantiation);
    return instantiation;
}

Instantiation *generic_instantiate_as_written(Lowering *lowering, Generic *generic,
                                              MrLocation location, const GPtrArray *written) {
    if (!generic_check_count(lowering, generic, location, written))
        return NULL;
    const Type **types = generic_new_types(lowering, generic);
    FOR_EACH (const AstType, type, written)
        types[type_index] = type_resolve(lowering, type, BOUNDS_FIXED);
    return generic_instantiate(lowering, generic, location, types);
}
