/* Streams, and the statements that connect them. */
#include "frontend/lower/lower.h"

static const char *const kind_names[] = {"filter", "pipeline", "splitjoin", "feedbackloop"};

static void emit_construct(Lowering *lowering, Construct construct, const void *arguments,
                           guint count) {
    lower_build(lowering, construct, NULL, arguments, count);
}

/* Gives the type without its sizes, which are known only when the graph is built. It adds their
 * expressions to `sizes`: the scalars in all, the bounds, and then the same for each field. */
static IrItemType outline_item(Lowering *lowering, const Type *type, GArray *sizes) {
    IrItemType item = {.element = type_element(type)};
    g_array_append_vals(sizes, &(IrArgument){.value = type_size(lowering, type)}, 1);
    for (; type->kind == TYPE_ARRAY; type = type->element, item.rank++)
        g_array_append_vals(sizes, &(IrArgument){.value = type->bound}, 1);
    if (type->kind != TYPE_STRUCT)
        return item;
    IrField *fields = ARENA_ARRAY(lowering->arena, IrField, type->members->len);
    FOR_EACH (const Member, member, type->members)
        fields[member_index] = (IrField){member->name, outline_item(lowering, member->type, sizes)};
    item.element.field_count = (int)type->members->len;
    item.element.fields = fields;
    return item;
}

static const Type *lower_tape(Lowering *lowering, const AstType *syntax, ConstructKind side) {
    const Type *type = type_resolve(lowering, syntax, BOUNDS_FIXED);
    if (type_has_handle(type))
        return operand_error(lowering, syntax->location, "a tape cannot carry %s", type->name).type;
    g_autoptr(GArray) arguments = g_array_new(FALSE, FALSE, sizeof(IrArgument));
    const IrItemType outline = outline_item(lowering, type, arguments);
    emit_construct(
        lowering,
        (Construct){side, syntax->location, .element = outline.element, .rank = outline.rank},
        arguments->data, arguments->len);
    return type;
}

Definition *lower_new_definition(Lowering *lowering, const AstStream *syntax) {
    static const IrStreamKind kinds[] = {IR_LEAF, IR_PIPELINE, IR_SPLITJOIN, IR_FEEDBACK_LOOP};
    const char *name = syntax->name ? syntax->name
                                    : arena_format(lowering->arena, "%s@%d",
                                                   kind_names[syntax->kind], syntax->location.line);
    return ARENA_COPY(lowering->arena, Definition, .kind = kinds[syntax->kind], .name = name,
                      .location = syntax->location, .parameters = arena_list(lowering->arena),
                      .phases = arena_list(lowering->arena), .syntax = syntax,
                      .setup = lower_new_function(lowering, name, syntax->location),
                      .is_closed = syntax->input && syntax->input->kind == TYPE_VOID &&
                                   syntax->output->kind == TYPE_VOID);
}

const GPtrArray *lower_stream(Lowering *lowering, const AstStream *syntax, Definition *definition) {
    const Context outer = lowering->context;
    Owner *owner =
        ARENA_COPY(lowering->arena, Owner, definition, .captures = arena_list(lowering->arena));
    lower_enter_function(lowering, definition->setup, IR_FIELD, false);
    scope_open(lowering);
    owner->scope = lowering->context.scope;
    owner->scope->owner = owner;
    TypeKind *kinds = ARENA_ARRAY(lowering->arena, TypeKind, syntax->parameters->len);
    definition->parameter_kinds = kinds;
    FOR_EACH (const AstVariable, parameter, syntax->parameters) {
        Operand operand = scope_parameter(lowering, owner, parameter->name,
                                          type_of_parameter(lowering, parameter), false);
        operand.fixed = arena_format(lowering->arena, "the stream parameter '%s'", parameter->name);
        kinds[parameter_index] = type_innermost(operand.type)->kind;
        scope_define(lowering, parameter->location, parameter->name, operand);
    }
    if (syntax->input)
        owner->input = lower_tape(lowering, syntax->input, CONSTRUCT_INPUT);
    if (syntax->output)
        owner->output = lower_tape(lowering, syntax->output, CONSTRUCT_OUTPUT);
    if (syntax->kind == AST_FILTER)
        lower_filter(lowering, syntax, owner);
    else
        lower_body(lowering, syntax->body);
    lowering->context = outer;
    return owner->captures;
}

static void enqueue_scalar(Lowering *lowering, Operand scalar,
                           G_GNUC_UNUSED const IrExpression *ordinal, const void *construct) {
    emit_construct(lowering, *(const Construct *)construct,
                   &(IrArgument){.value = operand_value(lowering, scalar)}, 1);
}

static bool check_container(Lowering *lowering, const AstStatement *syntax) {
    const Owner *owner = lowering->context.scope->owner;
    const IrStreamKind kind = owner ? owner->definition->kind : IR_LEAF;
    if (syntax->kind == AST_ADD)
        return kind == IR_PIPELINE || kind == IR_SPLITJOIN ||
               diagnostics_error(lowering->diagnostics, syntax->location,
                                 "this belongs in a pipeline or splitjoin");
    if (syntax->kind == AST_SPLIT || syntax->kind == AST_JOIN)
        return kind >= IR_SPLITJOIN ||
               diagnostics_error(lowering->diagnostics, syntax->location,
                                 "this belongs in a splitjoin or feedbackloop");
    return kind == IR_FEEDBACK_LOOP || diagnostics_error(lowering->diagnostics, syntax->location,
                                                         "this belongs in a feedbackloop");
}

void lower_construct(Lowering *lowering, const AstStatement *syntax) {
    if (!check_container(lowering, syntax))
        return;
    if (syntax->child) {
        lower_addition(lowering,
                       syntax->kind == AST_ADD    ? CONSTRUCT_ADD
                       : syntax->kind == AST_BODY ? CONSTRUCT_BODY
                                                  : CONSTRUCT_LOOP,
                       syntax->child);
        return;
    }
    g_autoptr(GArray) arguments = g_array_new(FALSE, FALSE, sizeof(IrArgument));
    Construct construct = {.location = syntax->location};
    if (syntax->kind == AST_ENQUEUE) {
        /* A loop that is written in place has no declared type, and may carry doubles. */
        const Type *carried = lowering->context.scope->owner->output;
        const Operand item =
            lower_wanting(lowering, syntax->value,
                          carried && carried->leaf_count ? type_wants(carried) : WANT_DOUBLE);
        if (!operand_failed(item) && (!item.type->leaf_count || type_has_handle(item.type)))
            operand_error(lowering, syntax->location, "a tape cannot carry %s", item.type->name);
        operand_each_scalar(lowering, item, enqueue_scalar,
                            &(Construct){CONSTRUCT_ENQUEUE, syntax->value->location,
                                         .element = type_element(item.type)});
        return;
    }
    if (syntax->list) {
        construct.kind = syntax->kind == AST_SPLIT ? CONSTRUCT_SPLIT : CONSTRUCT_JOIN;
        FOR_EACH (const AstExpression, weight, syntax->list)
            g_array_append_vals(arguments,
                                &(IrArgument){.value = scope_temporary(
                                                  lowering, "weight", lower_int(lowering, weight))},
                                1);
    } else {
        construct.kind = CONSTRUCT_DUPLICATE;
        if (syntax->kind == AST_JOIN)
            operand_error(lowering, syntax->location, "a joiner cannot duplicate");
    }
    emit_construct(lowering, construct, arguments->data, arguments->len);
}
