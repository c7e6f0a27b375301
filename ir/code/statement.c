/* Constructors of variables, statements and functions. */
#include "ir/code/code.h"

IrVariable *ir_scalar(Arena *arena, const char *name, IrType type) {
    return ARENA_COPY(arena, IrVariable, .name = name, .type = type, .length = ir_words(type));
}

IrVariable *ir_array(Arena *arena, const char *name, IrType type, IrStorage storage,
                     int32_t length) {
    return ARENA_COPY(arena, IrVariable, .name = name, .type = type, .storage = storage,
                      .is_array = true, .length = length);
}

IrVariable *ir_counter(Arena *arena, const char *name) {
    IrVariable *counter = ir_scalar(arena, name, IR_INT);
    counter->is_counter = true;
    return counter;
}

IrVariable *ir_table(Arena *arena, const char *name, IrType type, const MrScalar *values,
                     int32_t length) {
    IrVariable *table = ir_array(arena, name, ir_table_type(type), IR_TABLE, length);
    table->values = values;
    table->space = type == IR_WORD ? IR_GLOBAL : IR_CONSTANT;
    return table;
}

int32_t ir_trimmed_length(const MrScalar *values, int32_t length) {
    while (length > 0 && values[length - 1].i == 0)
        length--;
    return length;
}

IrVariable *ir_variable_copy(Arena *arena, const IrVariable *variable) {
    return arena_copy(arena, variable, sizeof *variable);
}

IrFunction *ir_function(Arena *arena, const char *name) {
    return ARENA_COPY(arena, IrFunction, .name = name, .parameters = arena_list(arena));
}

const MrSite *ir_site(Arena *arena, MrFaultKind kind, MrLocation location) {
    return ARENA_COPY(arena, MrSite, kind, location);
}

void ir_splice(IrBlock *block, IrBlock more) {
    if (!more.first)
        return;
    if (block->last)
        block->last->next = more.first;
    else
        block->first = more.first;
    block->last = more.last;
}

IrStatement *ir_append(Arena *arena, IrBlock *block, IrStatement statement) {
    statement.next = NULL;
    IrStatement *copy = arena_copy(arena, &statement, sizeof statement);
    ir_splice(block, (IrBlock){copy, copy});
    return copy;
}

void ir_declare(Arena *arena, IrBlock *block, const IrVariable *variable,
                const IrExpression *value) {
    const IrExpression *length = variable->is_array ? ir_int(arena, variable->length) : NULL;
    ir_append(
        arena, block,
        (IrStatement){.kind = IR_DECLARE, .variable = variable, .index = length, .value = value});
}

IrVariable *ir_let(Arena *arena, IrBlock *block, const char *name, const IrExpression *value) {
    IrVariable *variable = ir_scalar(arena, name, value->type);
    variable->varying = value->varying;
    ir_declare(arena, block, variable, value);
    return variable;
}

void ir_assign(Arena *arena, IrBlock *block, const IrVariable *variable, const IrExpression *index,
               const IrExpression *value) {
    if (ir_splits(variable, value->type)) {
        const bool is_cheap =
            !value->operands[0] || (ir_is_join(value->operation) && !value->checks);
        value = is_cheap ? value : ir_read(arena, ir_let(arena, block, "wide", value));
        ir_assign(arena, block, variable, index, ir_unary(arena, IR_LOW, value));
        ir_assign(arena, block, variable, ir_offset(arena, index, ir_int(arena, 1)),
                  ir_unary(arena, IR_HIGH, value));
        return;
    }
    ir_append(
        arena, block,
        (IrStatement){.kind = IR_ASSIGN, .variable = variable, .index = index, .value = value});
}

void ir_require(Arena *arena, IrBlock *block, const IrExpression *checked) {
    if (checked->checks)
        ir_append(arena, block, (IrStatement){.kind = IR_EVALUATE, .value = checked});
}

void ir_if(Arena *arena, IrBlock *block, const IrExpression *condition, IrBlock body,
           IrBlock otherwise) {
    if (ir_is_literal(condition))
        ir_splice(block, condition->value.i ? body : otherwise);
    else if (!body.first && !otherwise.first)
        ir_require(arena, block, condition);
    else if (!body.first)
        ir_if(arena, block, ir_unary(arena, IR_NOT, condition), otherwise, body);
    else
        ir_append(
            arena, block,
            (IrStatement){.kind = IR_IF, .value = condition, .body = body, .otherwise = otherwise});
}

void ir_while(Arena *arena, IrBlock *block, const IrExpression *condition, IrBlock body) {
    if (!ir_is_int(condition, 0))
        ir_append(arena, block, (IrStatement){.kind = IR_WHILE, .value = condition, .body = body});
}

int64_t ir_trip_count(const IrStatement *loop) {
    if (!ir_is_literal(loop->index) || !ir_is_literal(loop->value))
        return -1;
    return MAX(0, (int64_t)loop->value->value.i - loop->index->value.i);
}

void ir_for(Arena *arena, IrBlock *block, const IrVariable *counter, const IrExpression *from,
            const IrExpression *to, IrBlock body) {
    const IrStatement loop = {
        .kind = IR_FOR, .variable = counter, .index = from, .value = to, .body = body};
    if (body.first && ir_trip_count(&loop) != 0)
        ir_append(arena, block, loop);
}

void ir_fill(Arena *arena, IrBlock *block, IrArgument start, const IrExpression *length,
             const IrExpression *value) {
    const IrVariable *element = ir_counter(arena, "element");
    IrBlock body = {0};
    ir_assign(
        arena, &body, start.variable,
        ir_offset(arena, ir_index_of(arena, value->type, ir_read(arena, element)), start.value),
        value);
    ir_for(arena, block, element, ir_int(arena, 0),
           ir_binary(arena, IR_SHIFT_RIGHT, length, ir_int(arena, ir_is_wide(value->type))), body);
}

IrStatement *ir_call(Arena *arena, IrBlock *block, const IrFunction *function,
                     const IrArgument *arguments, int count) {
    const IrArgument *copy = arena_copy(arena, arguments, sizeof *arguments * count);
    return ir_append(
        arena, block,
        (IrStatement){
            .kind = IR_CALL, .function = function, .arguments = copy, .argument_count = count});
}
