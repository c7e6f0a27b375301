/* What the run time does for a filter: random numbers, native functions and messages. Values go to
 * it and come back in a record, which is a local array of scalars in the order of a tape. */
#include "frontend/lower/lower.h"

#include <string.h>

/* A place in a record. */
typedef struct {
    const IrVariable *array;
    const IrExpression *start;
    MrLocation location;
} Cursor;

static Cursor declare_record(Lowering *lowering, MrLocation location, const IrExpression *length) {
    Arena *arena = lowering->arena;
    const IrVariable *array = scope_place(
        lowering, ir_array(arena, "record", IR_WORD, IR_LOCAL, IR_UNKNOWN_LENGTH), IR_LOCAL);
    lower_emit(lowering, (IrStatement){IR_DECLARE, array, length, .value = ir_int(arena, 0)});
    return (Cursor){array, ir_int(arena, 0), location};
}

/* Adds to the length of a record, which stays within the limit on arrays. */
static const IrExpression *lengthen(Lowering *lowering, MrLocation location,
                                    const IrExpression *length, const IrExpression *more) {
    Arena *arena = lowering->arena;
    return scope_temporary(lowering, "length",
                           ir_check(arena, IR_CHECK_BELOW, ir_binary(arena, IR_ADD, length, more),
                                    ir_int(arena, IR_LONGEST_ARRAY + 1),
                                    ir_site(arena, MR_FAULT_LENGTH, location)));
}

static void write_scalar(Lowering *lowering, Operand scalar, const IrExpression *ordinal,
                         const void *data) {
    const Cursor *cursor = data;
    const IrExpression *value = operand_stored(lowering, scalar);
    value = ir_is_wide(value->type) ? scope_temporary(lowering, "value", value) : value;
    ir_assign(lowering->arena, lowering->context.block, cursor->array,
              ir_binary(lowering->arena, IR_ADD, cursor->start, ordinal), value);
}

static void read_scalar(Lowering *lowering, Operand scalar, const IrExpression *ordinal,
                        const void *data) {
    const Cursor *cursor = data;
    const IrExpression *value = ir_load(lowering->arena, type_stored_as(scalar.type), cursor->array,
                                        ir_binary(lowering->arena, IR_ADD, cursor->start, ordinal));
    operand_assign(lowering, cursor->location, scalar,
                   (Operand){scalar.type, .leaves = operand_scalar(lowering, value).leaves});
}

/* Writes or reads an operand, and moves past it. */
static void transfer(Lowering *lowering, Cursor *cursor, Operand operand, ScalarAction *action) {
    if (action)
        operand_each_scalar(lowering, operand, action, cursor);
    cursor->start = scope_temporary(
        lowering, "start",
        ir_binary(lowering->arena, IR_ADD, cursor->start, type_size(lowering, operand.type)));
}

static void emit_external(Lowering *lowering, IrStatementKind kind, int32_t number,
                          const Cursor *record, IrArgument *arguments, int count) {
    Arena *arena = lowering->arena;
    arguments[0] = (IrArgument){record->array, ir_int(arena, 0)};
    lower_emit(lowering,
               (IrStatement){kind,
                             .arguments = arena_copy(arena, arguments, sizeof *arguments * count),
                             .argument_count = count, .number = number,
                             .site = ARENA_COPY(arena, MrSite, .location = record->location)});
}

Operand lower_random(Lowering *lowering) {
    const Cursor record = declare_record(lowering, (MrLocation){0}, ir_int(lowering->arena, 1));
    emit_external(lowering, IR_RANDOM, 0, &record, &(IrArgument){0}, 1);
    return operand_scalar(lowering, ir_load(lowering->arena, IR_FLOAT, record.array, record.start));
}

static IrPassing passing_of(Lowering *lowering, const AstType *syntax, bool is_result) {
    static const IrPassing passings[TYPE_TEXT + 1] = {
        [TYPE_BOOLEAN] = IR_PASS_BOOL, [TYPE_BIT] = IR_PASS_INT,     [TYPE_INT] = IR_PASS_INT,
        [TYPE_LONG] = IR_PASS_LONG,    [TYPE_FLOAT] = IR_PASS_FLOAT, [TYPE_DOUBLE] = IR_PASS_DOUBLE,
        [TYPE_STRING] = IR_PASS_STRING};
    const Type *type = type_resolve(lowering, syntax, BOUNDS_OMITTED);
    if (type_has_handle(type) && (is_result || type->kind != TYPE_STRING))
        operand_error(lowering, syntax->location, "a native function cannot %s %s",
                      is_result ? "return" : "take", type_describe(lowering, type));
    return type_is_aggregate(type) ? IR_PASS_POINTER : passings[type->kind];
}

void lower_prototype(Lowering *lowering, const Helper *helper) {
    const AstFunction *syntax = helper->syntax;
    const guint count = syntax->parameters->len;
    IrPassing *passing = ARENA_ARRAY(lowering->arena, IrPassing, count + 1);
    FOR_EACH (const AstVariable, parameter, syntax->parameters)
        passing[parameter_index] = passing_of(lowering, parameter->type, false);
    passing[count] = passing_of(lowering, syntax->result, true);
    lowering->definitions->natives->pdata[helper->native] = ARENA_COPY(
        lowering->arena, IrNative, syntax->name, syntax->location, (int)count, .passing = passing);
}

/* The record is laid out as MrNative takes it. */
void lower_native_call(Lowering *lowering, MrLocation location, const Helper *helper,
                       const Operand *operands, Operand result) {
    Arena *arena = lowering->arena;
    const guint count = helper->syntax->parameters->len;
    const IrExpression **starts = ARENA_ARRAY(arena, const IrExpression *, count + 2);
    starts[0] = ir_int(arena, count + 1);
    for (guint i = 0; i <= count; i++) {
        const Type *type = i < count ? operands[i].type : result.type;
        starts[i] = type_align_in_c(lowering, type, starts[i]);
        starts[i + 1] = lengthen(lowering, location, starts[i], type_size_in_c(lowering, type));
    }
    Cursor record = declare_record(lowering, location, starts[count + 1]);
    for (guint i = 0; i <= count; i++) {
        ir_assign(arena, lowering->context.block, record.array, ir_int(arena, i),
                  record.start = starts[i]);
        if (i < count)
            operand_each_scalar_in_c(lowering, operands[i], write_scalar, &record);
    }
    emit_external(lowering, IR_NATIVE, helper->native, &record, &(IrArgument){0}, 1);
    for (guint i = 0; i <= count; i++) {
        record.start = starts[i];
        if (i == count || lower_is_changeable(operands[i]))
            operand_each_scalar_in_c(lowering, i < count ? operands[i] : result, read_scalar,
                                     &record);
    }
}

/* Gives its number among the filter's handlers too. */
static const AstFunction *find_handler(Lowering *lowering, const AstExpression *call,
                                       const AstStream *filter, int32_t *number) {
    Spelling spelling = {.typed = call->name};
    FOR_EACH (const AstFunction, function, filter->members->functions) {
        if (function->kind != AST_HANDLER)
            continue;
        if (strcmp(function->name, call->name) == 0)
            return function;
        spelling_offer(&spelling, function->name);
        ++*number;
    }
    spelling_error(lowering, call->location,
                   arena_format(lowering->arena, "%s has no handler", filter->name), &spelling);
    return NULL;
}

/* A message holds each argument after its bounds. */
static Cursor write_message(Lowering *lowering, MrLocation location, const Operand *operands,
                            guint count) {
    Arena *arena = lowering->arena;
    const IrExpression *length = ir_int(arena, 0);
    for (guint i = 0; i < count; i++) {
        for (const Type *type = operands[i].type; type->element; type = type->element)
            length = ir_binary(arena, IR_ADD, length, ir_int(arena, 1));
        length = lengthen(lowering, location, length, type_size(lowering, operands[i].type));
    }
    Cursor record = declare_record(lowering, location, length);
    for (guint i = 0; i < count; i++) {
        for (const Type *type = operands[i].type; type->element; type = type->element)
            transfer(lowering, &record, operand_scalar(lowering, type->bound), write_scalar);
        transfer(lowering, &record, operands[i], write_scalar);
    }
    return record;
}

static bool knows_types(Lowering *lowering, const AstExpression *call, const Type *portal,
                        const AstFunction *handler) {
    const Generic *generic = &portal->receiver->generic;
    FOR_EACH (const AstVariable, parameter, handler->parameters)
        if (portal->receiver_scope == generic->scope &&
            generic_parameter_in(generic, parameter->type) >= 0)
            return diagnostics_error(lowering->diagnostics, call->location,
                                     "this handler takes a %s, so the portal must name that type, "
                                     "as in portal<%s<float>>",
                                     parameter->type->name, generic->name);
    return true;
}

void lower_send(Lowering *lowering, const AstExpression *call, const AstExpression *latency) {
    const Operand portal = lower_expression(lowering, call->left);
    if (operand_failed(portal))
        return;
    if (portal.type->kind != TYPE_PORTAL) {
        operand_error(lowering, call->left->location, "this is %s, not a portal",
                      type_describe(lowering, portal.type));
        return;
    }
    if (!lowering->context.has_tapes) {
        operand_error(lowering, call->location,
                      "a message belongs in a filter's work, prework or helper");
        return;
    }
    int32_t number = 0;
    const AstFunction *handler =
        find_handler(lowering, call, portal.type->receiver->syntax, &number);
    const Operand *operands = handler && knows_types(lowering, call, portal.type, handler)
                                  ? lower_arguments(lowering, call->location,
                                                    (Signature){call->name, handler->parameters,
                                                                portal.type->receiver_scope},
                                                    call->list)
                                  : NULL;
    if (!operands)
        return;
    const Cursor record =
        write_message(lowering, call->location, operands, handler->parameters->len);
    IrArgument arguments[IR_SEND_ARGUMENTS] = {[IR_SEND_LENGTH].value = record.start,
                                               [IR_SEND_PORTAL].value =
                                                   operand_value(lowering, portal)};
    arguments[IR_SEND_LATENCY].value =
        latency ? lower_int(lowering, latency) : ir_int(lowering->arena, 0);
    emit_external(lowering, IR_SEND, number, &record, arguments, IR_SEND_ARGUMENTS);
}

static const Type *receive_bounds(Lowering *lowering, Cursor *tape, const Type *shape) {
    if (!shape->element)
        return shape;
    const Operand sent =
        scope_declare(lowering, "sent", lowering->primitives[TYPE_INT], IR_LOCAL, NULL);
    lower_peek_into(lowering, tape->location, sent, tape->start);
    transfer(lowering, tape, sent, NULL);
    return type_array(lowering, receive_bounds(lowering, tape, shape->element),
                      operand_value(lowering, sent));
}

void lower_receipt(Lowering *lowering, const Helper *handler) {
    Arena *arena = lowering->arena;
    const GPtrArray *parameters = handler->syntax->parameters;
    Operand *operands = ARENA_ARRAY(arena, Operand, parameters->len);
    Cursor tape = {.start = ir_int(arena, 0)};
    scope_open(lowering);
    FOR_EACH (const AstVariable, parameter, parameters) {
        tape.location = parameter->location;
        const Type *sent = receive_bounds(lowering, &tape, type_of_parameter(lowering, parameter));
        const Type *type = type_resolve_like(lowering, parameter->type, sent);
        for (const Type *array = type; array->element && sent->element;
             array = array->element, sent = sent->element)
            if (array->bound != sent->bound)
                ir_require(arena, lowering->context.block,
                           ir_check(arena, IR_CHECK_EQUAL, sent->bound, array->bound,
                                    ir_site(arena, MR_FAULT_SHAPE, parameter->location)));
        const Operand argument = operands[parameter_index] =
            scope_declare(lowering, parameter->name, type, IR_LOCAL, NULL);
        lower_peek_into(lowering, parameter->location, argument, tape.start);
        transfer(lowering, &tape, argument, NULL);
        scope_define(lowering, parameter->location, parameter->name, argument);
    }
    lower_helper_call(lowering, handler->syntax->location, handler, operands);
    scope_close(lowering);
}
