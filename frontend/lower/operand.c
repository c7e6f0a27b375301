/* Selecting from, converting and copying lowered values. */
#include "frontend/lower/lower.h"
#include "frontend/lower/whole.h"
#include "ir/code/walk.h"

Operand operand_of_kind(Lowering *lowering, TypeKind kind) {
    return (Operand){.type = lowering->primitives[kind]};
}

Operand operand_error(Lowering *lowering, MrLocation location, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    diagnostics_error(lowering->diagnostics, location, "%s", message);
    return operand_of_kind(lowering, TYPE_ERROR);
}

Operand operand_scalar(Lowering *lowering, const IrExpression *value) {
    static const TypeKind kinds[] = {[IR_BOOL] = TYPE_BOOLEAN,
                                     [IR_INT] = TYPE_INT,
                                     [IR_LONG] = TYPE_LONG,
                                     [IR_FLOAT] = TYPE_FLOAT,
                                     [IR_DOUBLE] = TYPE_DOUBLE};
    return (Operand){lowering->primitives[kinds[value->type]],
                     .leaves = ARENA_COPY(lowering->arena, Leaf, .value = value)};
}

Operand operand_complex(Lowering *lowering, const IrExpression *real,
                        const IrExpression *imaginary) {
    const Leaf leaves[] = {{.value = real}, {.value = imaginary}};
    return (Operand){lowering->primitives[real->type == IR_DOUBLE ? TYPE_DCOMPLEX : TYPE_COMPLEX],
                     .leaves = arena_copy(lowering->arena, leaves, sizeof leaves)};
}

Operand operand_member(Operand operand, const Member *member) {
    return (Operand){member->type, operand.leaves + member->first_leaf, .fixed = operand.fixed,
                     .is_const = operand.is_const};
}

Operand operand_element(Lowering *lowering, Operand array, const IrExpression *index) {
    Arena *arena = lowering->arena;
    Leaf *leaves = arena_copy(arena, array.leaves, sizeof(Leaf) * array.type->leaf_count);
    for (int i = 0; i < array.type->leaf_count; i++)
        leaves[i].index =
            ir_binary(arena, IR_ADD,
                      ir_binary(arena, IR_MULTIPLY, leaves[i].index, array.type->bound), index);
    return (Operand){array.type->element, leaves, .fixed = array.fixed, .is_const = array.is_const};
}

static const IrExpression *index_of(Arena *arena, Leaf leaf) {
    return leaf.index ? ir_index_of(arena, leaf.variable->type, leaf.index) : NULL;
}

static const IrExpression *leaf_value(Arena *arena, Leaf leaf) {
    return leaf.variable ? ir_load(arena, leaf.variable->type, leaf.variable, index_of(arena, leaf))
                         : leaf.value;
}

const IrExpression *operand_value(Lowering *lowering, Operand operand) {
    g_assert(operand.leaves);
    const IrExpression *value = leaf_value(lowering->arena, operand.leaves[0]);
    return operand.type->kind == TYPE_BOOLEAN ? ir_convert(lowering->arena, value, IR_BOOL) : value;
}

const IrExpression *operand_stored(Lowering *lowering, Operand operand) {
    return ir_convert(lowering->arena, operand_value(lowering, operand),
                      type_stored_as(operand.type));
}

/* Whether the two differ only as a float and a double do. Either converts to the other. */
static bool differ_in_precision(const Type *a, const Type *b) {
    if (a->element && b->element)
        return differ_in_precision(a->element, b->element);
    return (type_is_floating(a) && type_is_floating(b)) ||
           (type_is_complex(a) && type_is_complex(b));
}

static const Type *with_bounds_of(Lowering *lowering, const Type *shape, const Type *array) {
    return array->element
               ? type_array(lowering, with_bounds_of(lowering, shape->element, array->element),
                            array->bound)
               : shape;
}

static void copy(Lowering *lowering, MrLocation location, Operand target, Operand source);

static Operand change_precision(Lowering *lowering, MrLocation location, Operand operand,
                                const Type *type) {
    Arena *arena = lowering->arena;
    if (type->members) {
        const IrType part = type_computed_as(((const Member *)type->members->pdata[0])->type);
        return operand_complex(lowering,
                               ir_convert(arena, leaf_value(arena, operand.leaves[0]), part),
                               ir_convert(arena, leaf_value(arena, operand.leaves[1]), part));
    }
    if (!type->element)
        return operand_scalar(
            lowering, ir_convert(arena, operand_value(lowering, operand), type_computed_as(type)));
    operand = operand_snapshot(lowering, operand, NULL, true);
    Operand converted = scope_declare(lowering, "converted",
                                      with_bounds_of(lowering, type, operand.type), IR_LOCAL, NULL);
    copy(lowering, location, converted, operand);
    return converted;
}

Operand operand_convert(Lowering *lowering, MrLocation location, Operand operand, const Type *type,
                        bool narrows) {
    Arena *arena = lowering->arena;
    if (operand_failed(operand) || type->kind == TYPE_ERROR)
        return operand_of_kind(lowering, TYPE_ERROR);
    if (operand.type->kind == TYPE_TEXT && type->kind == TYPE_STRING)
        return text_to_string(lowering, location, operand);
    if (type_same_shape(operand.type, type))
        return operand;
    if (differ_in_precision(operand.type, type))
        return change_precision(lowering, location, operand, type);
    if (!type_is_scalar(operand.type) || !type_is_number(type))
        return operand_error(lowering, location, "expected %s, but this is %s",
                             type_describe(lowering, type), type_describe(lowering, operand.type));
    const bool is_huge = operand.type->kind == TYPE_FLOAT && !narrows && type->kind <= TYPE_INT &&
                         ir_is_literal(operand_value(lowering, operand)) &&
                         fabsf(operand_value(lowering, operand)->value.f) >= 0x1p31F;
    if (is_huge)
        return operand_error(
            lowering, location,
            "a decimal number above 2147483647 is a float; write an int in hexadecimal");
    if (type->kind < operand.type->kind && !narrows)
        return operand_error(lowering, location,
                             "expected %s, but this is %s; narrowing needs a cast", type->name,
                             operand.type->name);
    const IrExpression *value = operand_value(lowering, operand);
    const IrType part = type->kind == TYPE_DCOMPLEX ? IR_DOUBLE : IR_FLOAT;
    if (type_is_complex(type))
        return operand_complex(lowering, ir_convert(arena, value, part), ir_zero(arena, part));
    return operand_scalar(lowering, ir_convert(arena, value, type_computed_as(type)));
}

const IrExpression *operand_as(Lowering *lowering, MrLocation location, Operand operand,
                               TypeKind kind) {
    const Type *type = lowering->primitives[kind];
    operand = operand_convert(lowering, location, operand, type, kind == TYPE_BOOLEAN);
    if (!operand_failed(operand))
        return operand_value(lowering, operand);
    return ir_zero(lowering->arena, kind == TYPE_BOOLEAN ? IR_BOOL : type_stored_as(type));
}

static const IrExpression *snapshot(Lowering *lowering, const IrExpression *value,
                                    const IrBlock *later) {
    if (!value || (later && !later->first))
        return value;
    const bool stores = !later || ir_summarise(*later).kinds & (1U << IR_ASSIGN | 1U << IR_CALL);
    if (!stores && !value->checks)
        return value;
    return scope_temporary(lowering, value->operation == IR_PEEK ? "item" : "value", value);
}

static const Whole *snapshot_whole(Lowering *lowering, const Whole *whole, const IrBlock *later) {
    if (!whole)
        return NULL;
    Whole *copy = arena_copy(lowering->arena, whole, sizeof *whole);
    copy->value = snapshot(lowering, whole->value, later);
    copy->left = snapshot_whole(lowering, whole->left, later);
    copy->right = snapshot_whole(lowering, whole->right, later);
    return copy;
}

Operand operand_snapshot(Lowering *lowering, Operand operand, const IrBlock *later, bool stays) {
    const bool by_value =
        (type_is_number(operand.type) || type_is_handle(operand.type) || operand.type->is_vector) &&
        !stays;
    Leaf *leaves =
        arena_copy(lowering->arena, operand.leaves, sizeof(Leaf) * operand.type->leaf_count);
    for (int i = 0; i < operand.type->leaf_count; i++) {
        if (by_value || !leaves[i].variable)
            leaves[i] =
                (Leaf){.value = snapshot(lowering, leaf_value(lowering->arena, leaves[i]), later)};
        else
            leaves[i].index = snapshot(lowering, leaves[i].index, later);
    }
    operand.leaves = leaves;
    operand.whole = snapshot_whole(lowering, operand.whole, later);
    return operand;
}

/* Starts a loop over an array; the loop's body is the current block until finish_loop. */
typedef struct {
    IrBlock body, *outer;
    const IrVariable *counter;
} ElementLoop;

static const IrExpression *start_loop(Lowering *lowering, ElementLoop *loop) {
    *loop = (ElementLoop){
        .outer = lowering->context.block,
        .counter = scope_place(lowering, ir_counter(lowering->arena, "element"), IR_LOCAL)};
    lowering->context.block = &loop->body;
    return ir_read(lowering->arena, loop->counter);
}

static void finish_loop(Lowering *lowering, const ElementLoop *loop, const Type *array) {
    lowering->context.block = loop->outer;
    ir_for(lowering->arena, loop->outer, loop->counter, ir_int(lowering->arena, 0), array->bound,
           loop->body);
}

static void copy(Lowering *lowering, MrLocation location, Operand target, Operand source) {
    Arena *arena = lowering->arena;
    const Type *type = target.type;
    if (type->kind == TYPE_ARRAY) {
        ir_require(arena, lowering->context.block,
                   ir_check(arena, IR_CHECK_EQUAL, source.type->bound, type->bound,
                            ir_site(arena, MR_FAULT_SHAPE, location)));
        ElementLoop loop;
        const IrExpression *index = start_loop(lowering, &loop);
        copy(lowering, location, operand_element(lowering, target, index),
             operand_element(lowering, source, index));
        finish_loop(lowering, &loop, type);
    } else if (type->members) {
        FOR_EACH (const Member, member, type->members)
            copy(lowering, location, operand_member(target, member),
                 operand_member(source, source.type->members->pdata[member_index]));
    } else if (type->leaf_count) {
        const Leaf leaf = target.leaves[0];
        ir_assign(arena, lowering->context.block, leaf.variable, index_of(arena, leaf),
                  ir_convert(arena, leaf_value(arena, source.leaves[0]), leaf.variable->type));
        lowering->context.block->last->line = location.line;
    }
}

void operand_assign(Lowering *lowering, MrLocation location, Operand target, Operand source) {
    source = operand_convert(lowering, location, source, target.type, false);
    if (operand_failed(source))
        return;
    if (!type_is_scalar(target.type)) {
        /* The first scalars copied must not change where the rest go or come from. */
        target = operand_snapshot(lowering, target, NULL, true);
        source = operand_snapshot(lowering, source, NULL, false);
    }
    copy(lowering, location, target, source);
}

void operand_update(Lowering *lowering, MrLocation location, Operand target, Operand before,
                    Operand after) {
    Arena *arena = lowering->arena;
    if (target.type->element) {
        ElementLoop loop;
        const IrExpression *index = start_loop(lowering, &loop);
        operand_update(lowering, location, operand_element(lowering, target, index),
                       operand_element(lowering, before, index),
                       operand_element(lowering, after, index));
        finish_loop(lowering, &loop, target.type);
        return;
    }
    for (int i = 0; i < target.type->leaf_count; i++) {
        const Leaf leaf = target.leaves[i];
        const IrExpression *old = leaf_value(arena, leaf);
        const IrExpression *value = leaf_value(arena, after.leaves[i]);
        ir_assign(arena, lowering->context.block, leaf.variable, index_of(arena, leaf),
                  ir_select(arena,
                            ir_binary(arena, IR_EQUAL, leaf_value(arena, before.leaves[i]), value),
                            old, ir_convert(arena, value, old->type)));
        lowering->context.block->last->line = location.line;
    }
}

static void visit_scalars(Lowering *lowering, Operand operand, const IrExpression *ordinal,
                          ScalarAction *action, const void *data, bool pads) {
    Arena *arena = lowering->arena;
    const IrExpression *(*size_of)(Lowering *, const Type *) = pads ? type_size_in_c : type_size;
    const Type *type = operand.type;
    if (type->kind == TYPE_ARRAY) {
        ElementLoop loop;
        const IrExpression *index = start_loop(lowering, &loop);
        const IrExpression *skipped =
            ir_binary(arena, IR_MULTIPLY, index, size_of(lowering, type->element));
        visit_scalars(lowering, operand_element(lowering, operand, index),
                      ir_binary(arena, IR_ADD, ordinal, skipped), action, data, pads);
        finish_loop(lowering, &loop, type);
    } else if (type->members) {
        FOR_EACH (const Member, member, type->members) {
            ordinal = pads ? type_align_in_c(lowering, member->type, ordinal) : ordinal;
            visit_scalars(lowering, operand_member(operand, member), ordinal, action, data, pads);
            ordinal = ir_binary(arena, IR_ADD, ordinal, size_of(lowering, member->type));
        }
    } else if (type->leaf_count) {
        action(lowering, operand, ordinal, data);
    }
}

void operand_each_scalar(Lowering *lowering, Operand operand, ScalarAction *action,
                         const void *data) {
    visit_scalars(lowering, operand, ir_int(lowering->arena, 0), action, data, false);
}

void operand_each_scalar_in_c(Lowering *lowering, Operand operand, ScalarAction *action,
                              const void *data) {
    visit_scalars(lowering, operand, ir_int(lowering->arena, 0), action, data, true);
}
