/* Declarations of variables. */
#include "frontend/lower/lower.h"

static void open_portal(Lowering *lowering, Operand scalar,
                        G_GNUC_UNUSED const IrExpression *ordinal, const void *location) {
    if (scalar.type->kind == TYPE_PORTAL)
        lower_build(lowering,
                    (Construct){CONSTRUCT_PORTAL, .location = *(const MrLocation *)location},
                    "a portal can be made",
                    &(IrArgument){scalar.leaves->variable, scalar.leaves->index}, 1);
}

static void initialise(Lowering *lowering, Operand target, const AstExpression *syntax) {
    Arena *arena = lowering->arena;
    if (syntax->kind != AST_BRACES || target.type->kind != TYPE_ARRAY) {
        if (!operand_failed(target))
            operand_assign(lowering, syntax->location, target,
                           lower_wanting(lowering, syntax, type_wants(target.type)));
        return;
    }
    const IrExpression *bound = target.type->bound;
    if (ir_is_literal(bound) && bound->value.i != (int32_t)syntax->list->len) {
        operand_error(lowering, syntax->location,
                      "this initialiser has %u element%s, but the array has %d", syntax->list->len,
                      syntax->list->len == 1 ? "" : "s", bound->value.i);
        return;
    }
    ir_require(arena, lowering->context.block,
               ir_check(arena, IR_CHECK_EQUAL, ir_int(arena, syntax->list->len), bound,
                        ir_site(arena, MR_FAULT_SHAPE, syntax->location)));
    for (guint i = 0; i < syntax->list->len; i++)
        initialise(lowering, operand_element(lowering, target, ir_int(arena, i)),
                   syntax->list->pdata[i]);
}

/* A type whose bounds are the lengths of these lists, one inside the other. */
static const Type *lengths_of(Lowering *lowering, const AstExpression *list) {
    if (!list || list->kind != AST_BRACES)
        return lowering->primitives[TYPE_INT];
    return type_array(lowering, lengths_of(lowering, list->list->len ? list->list->pdata[0] : NULL),
                      ir_int(lowering->arena, list->list->len));
}

/* Its bounds must keep their values, and last as long as the variable. */
static const Type *hold_bounds(Lowering *lowering, const Type *type) {
    if (!type->element)
        return type;
    const Operand bound = ir_is_literal(type->bound)
                              ? operand_scalar(lowering, type->bound)
                              : scope_declare(lowering, "bound", lowering->primitives[TYPE_INT],
                                              lowering->context.storage, type->bound);
    return type_array(lowering, hold_bounds(lowering, type->element),
                      operand_value(lowering, bound));
}

/* `float[] b = a;` evaluates the initialiser first, for its length. */
static Operand declare_like(Lowering *lowering, const AstVariable *syntax) {
    const Want want = type_wants(type_resolve(lowering, syntax->type, BOUNDS_OMITTED));
    const Operand source = lower_wanting(lowering, syntax->initialiser, want);
    if (operand_failed(source))
        return source;
    const Type *type =
        type_resolve_like(lowering, syntax->type, hold_bounds(lowering, source.type));
    const Operand variable =
        scope_declare(lowering, syntax->name, type, lowering->context.storage, NULL);
    operand_assign(lowering, syntax->initialiser->location, variable, source);
    return variable;
}

/* A constant whose value is a literal needs no storage. */
static Operand declare_single(Lowering *lowering, const AstVariable *syntax, const Type *type) {
    const MrLocation location = syntax->initialiser->location;
    const Operand converted = operand_convert(
        lowering, location, lower_wanting(lowering, syntax->initialiser, type_wants(type)), type,
        false);
    const IrExpression *value = operand_failed(converted)
                                    ? ir_zero(lowering->arena, type_stored_as(type))
                                    : operand_stored(lowering, converted);
    return syntax->is_const && ir_is_literal(value)
               ? (Operand){type, .leaves = operand_scalar(lowering, value).leaves}
               : scope_declare(lowering, syntax->name, type, lowering->context.storage, value);
}

static Operand declare(Lowering *lowering, const AstVariable *syntax) {
    const AstExpression *initialiser = syntax->initialiser;
    if (initialiser && initialiser->kind != AST_BRACES &&
        g_ptr_array_find(syntax->type->bounds, NULL, NULL))
        return declare_like(lowering, syntax);
    const Type *type = type_resolve_like(lowering, syntax->type, lengths_of(lowering, initialiser));
    if (type->kind == TYPE_VOID)
        type = operand_error(lowering, syntax->location, "a variable cannot be void").type;
    if (initialiser && (type_is_scalar(type) || type->kind == TYPE_STRING))
        return declare_single(lowering, syntax, type);
    const Operand variable =
        scope_declare(lowering, syntax->name, type, lowering->context.storage, NULL);
    if (initialiser)
        initialise(lowering, variable, initialiser);
    /* A filter's own portals have no receivers until they are assigned. */
    const Owner *owner = lowering->context.scope->owner;
    if (!initialiser && type_has_handle(type) &&
        (owner ? owner->definition->kind != IR_LEAF : lowering->context.storage == IR_STATIC))
        operand_each_scalar(lowering, variable, open_portal, &syntax->location);
    return variable;
}

void lower_variable(Lowering *lowering, const AstVariable *syntax) {
    if (syntax->is_const && !syntax->initialiser)
        operand_error(lowering, syntax->location, "the constant '%s' needs a value", syntax->name);
    Operand variable = declare(lowering, syntax);
    variable.is_const = syntax->is_const;
    variable.fixed =
        syntax->is_const ? arena_format(lowering->arena, "the constant '%s'", syntax->name) : NULL;
    scope_define(lowering, syntax->location, syntax->name, variable);
}
