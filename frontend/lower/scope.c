/* Names, and the variables that declarations, parameters and captures become. */
#include "frontend/lower/lower.h"

void scope_open(Lowering *lowering) {
    Scope *parent = lowering->context.scope;
    lowering->context.scope =
        ARENA_COPY(lowering->arena, Scope, arena_map(lowering->arena, g_str_hash, g_str_equal),
                   parent, parent->owner, .module = parent->module);
}

void scope_close(Lowering *lowering) {
    lowering->context.scope = lowering->context.scope->parent;
}

static const Operand *enter(Lowering *lowering, Scope *scope, const char *name, Operand operand) {
    Operand *symbol = arena_copy(lowering->arena, &operand, sizeof operand);
    g_hash_table_insert(scope->symbols, (gpointer)name, symbol);
    return symbol;
}

void scope_define(Lowering *lowering, MrLocation location, const char *name, Operand operand) {
    Scope *scope = lowering->context.scope;
    if (g_hash_table_contains(scope->symbols, name))
        operand_error(lowering, location, "'%s' is already declared", name);
    enter(lowering, scope, name, operand);
}

/* Stops short of the module's scope. A constant that has no variable needs no capture. */
static const Operand *find_from(Lowering *lowering, Scope *scope, const char *name) {
    for (Owner *owner = scope->owner; scope->parent; scope = scope->parent) {
        const bool leaves_stream = owner && scope->owner && scope->owner != owner;
        const Operand *symbol = leaves_stream ? find_from(lowering, scope, name)
                                              : g_hash_table_lookup(scope->symbols, name);
        if (!leaves_stream && !symbol)
            continue;
        if (!symbol || !leaves_stream || (symbol->type->leaf_count && !symbol->leaves->variable))
            return symbol;
        g_ptr_array_add(owner->captures, (gpointer)symbol);
        return enter(lowering, owner->scope, name,
                     scope_parameter(lowering, owner, name, symbol->type, false));
    }
    return NULL;
}

const Operand *scope_find(Lowering *lowering, const char *name, MrLocation location) {
    const Operand *local = find_from(lowering, lowering->context.scope, name);
    return local ? local : module_find(lowering, NAME_VARIABLE, name, location);
}

static IrVariable *place_in(Definition *definition, IrVariable *variable) {
    variable->storage = IR_FIELD;
    variable->slot = definition->slot_count++;
    return variable;
}

IrVariable *scope_place(Lowering *lowering, IrVariable *variable, IrStorage storage) {
    if (storage == IR_FIELD)
        return place_in(lowering->context.scope->owner->definition, variable);
    variable->storage = storage;
    variable->slot = storage == IR_STATIC ? lowering->definitions->static_count++
                                          : lowering->context.function->slot_count++;
    return variable;
}

const IrExpression *scope_temporary(Lowering *lowering, const char *name,
                                    const IrExpression *value) {
    if (ir_is_literal(value))
        return value;
    return ir_read(lowering->arena,
                   scope_place(lowering,
                               ir_let(lowering->arena, lowering->context.block, name, value),
                               IR_LOCAL));
}

/* Fills in a variable, not yet placed, for each leaf. */
static void make_leaves(Lowering *lowering, const char *name, const Type *type, bool is_array,
                        IrVariable **variables) {
    Arena *arena = lowering->arena;
    if (type->kind == TYPE_ARRAY) {
        make_leaves(lowering, name, type->element, true, variables);
    } else if (type->members) {
        FOR_EACH (const Member, member, type->members)
            make_leaves(lowering, arena_format(arena, "%s_%s", name, member->name), member->type,
                        is_array, variables + member->first_leaf);
    } else if (type->leaf_count) {
        *variables = is_array
                         ? ir_array(arena, name, type_stored_as(type), IR_LOCAL, IR_UNKNOWN_LENGTH)
                         : ir_scalar(arena, name, type_stored_as(type));
    }
}

static Operand operand_over(Lowering *lowering, const Type *type, IrVariable *const *variables) {
    Leaf *leaves = ARENA_ARRAY(lowering->arena, Leaf, type->leaf_count);
    for (int i = 0; i < type->leaf_count; i++)
        leaves[i] = (Leaf){variables[i],
                           .index = variables[i]->is_array ? ir_int(lowering->arena, 0) : NULL};
    return (Operand){type, .leaves = leaves};
}

Operand scope_declare(Lowering *lowering, const char *name, const Type *type, IrStorage storage,
                      const IrExpression *value) {
    IrVariable **variables = ARENA_ARRAY(lowering->arena, IrVariable *, type->leaf_count);
    make_leaves(lowering, name, type, false, variables);
    for (int i = 0; i < type->leaf_count; i++) {
        const IrVariable *variable = scope_place(lowering, variables[i], storage);
        lower_emit(
            lowering,
            (IrStatement){IR_DECLARE, variable,
                          variable->is_array ? type_leaf_size(lowering, type, i) : NULL,
                          .value = value ? value : ir_zero(lowering->arena, variable->type)});
    }
    return operand_over(lowering, type, variables);
}

static void add_parameter(Lowering *lowering, Owner *owner, IrVariable *variable) {
    if (owner)
        g_ptr_array_add(owner->definition->parameters, place_in(owner->definition, variable));
    else
        g_ptr_array_add(
            lowering->context.function->parameters,
            scope_place(lowering, variable, variable->is_array ? IR_REFERENCE : IR_LOCAL));
}

/* An array's bounds are passed with it, whatever the parameter declares. */
const Type *scope_bound_parameters(Lowering *lowering, Owner *owner, const Type *shape) {
    if (shape->kind != TYPE_ARRAY)
        return shape;
    IrVariable *bound = ir_scalar(lowering->arena, "bound", IR_INT);
    add_parameter(lowering, owner, bound);
    return type_array(lowering, scope_bound_parameters(lowering, owner, shape->element),
                      ir_read(lowering->arena, bound));
}

Operand scope_parameter(Lowering *lowering, Owner *owner, const char *name, const Type *shape,
                        bool by_reference) {
    const Type *type = scope_bound_parameters(lowering, owner, shape);
    IrVariable **variables = ARENA_ARRAY(lowering->arena, IrVariable *, type->leaf_count);
    make_leaves(lowering, name, type, by_reference, variables);
    for (int i = 0; i < type->leaf_count; i++)
        add_parameter(lowering, owner, variables[i]);
    return operand_over(lowering, type, variables);
}

static void pass_leaves(Lowering *lowering, GArray *arguments, Operand operand, bool to_stream,
                        bool by_reference) {
    Arena *arena = lowering->arena;
    const Type *type = operand.type;
    if (type->members) {
        FOR_EACH (const Member, member, type->members)
            pass_leaves(lowering, arguments, operand_member(operand, member), to_stream,
                        by_reference);
        return;
    }
    for (int i = 0; i < type->leaf_count; i++) {
        const Leaf leaf = operand.leaves[i];
        if (type->kind != TYPE_ARRAY && !by_reference) {
            g_array_append_vals(arguments,
                                &(IrArgument){.value = operand_stored(lowering, operand)}, 1);
            continue;
        }
        const IrExpression *size = type_leaf_size(lowering, type, i);
        const IrArgument reference[] = {
            {leaf.variable, leaf.index ? ir_binary(arena, IR_MULTIPLY, leaf.index, size) : NULL},
            {.value = size}};
        g_array_append_vals(arguments, reference, to_stream ? 2 : 1);
    }
}

void scope_pass(Lowering *lowering, GArray *arguments, Operand operand, bool to_stream,
                bool by_reference) {
    for (const Type *type = operand.type; type->kind == TYPE_ARRAY; type = type->element)
        g_array_append_vals(arguments, &(IrArgument){.value = type->bound}, 1);
    if (by_reference && operand.type->leaf_count && !operand.leaves[0].variable) {
        const Operand copy = scope_declare(lowering, "argument", operand.type, IR_LOCAL, NULL);
        operand_assign(lowering, (MrLocation){0}, copy, operand);
        operand = copy;
    }
    pass_leaves(lowering, arguments, operand, to_stream, by_reference);
}
