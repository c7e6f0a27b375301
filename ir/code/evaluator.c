#include "ir/code/evaluator.h"

#include <string.h>

enum { STEPS_OF_A_PRINT = 100, SCALARS_IN_A_STEP = 8 };

static void release_slot(gpointer slot) {
    g_free(((IrSlot *)slot)->owned);
}

void ir_evaluator_start(IrEvaluator *evaluator, Arena *arena, IrSlot *statics, bool is_limited) {
    *evaluator = (IrEvaluator){
        .arena = arena,
        .statics = statics,
        .steps_left = is_limited ? IR_MOST_STEPS : INT64_MAX,
        .scalars_left =
            is_limited ? ((int64_t)IR_MOST_ARRAY_MEGABYTES << 20) / IR_SCALAR_BYTES : INT64_MAX,
        .frames = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref)};
}

void ir_evaluator_finish(IrEvaluator *evaluator) {
    g_ptr_array_unref(evaluator->frames);
}

static _Noreturn void fault(IrEvaluator *evaluator, MrFaultKind kind, MrLocation location,
                            int32_t bound) {
    mr_fault(evaluator->firing, ir_site(evaluator->arena, kind, location), 0, bound);
}

void ir_evaluator_take_memory(IrEvaluator *evaluator, int64_t scalars, MrLocation location) {
    evaluator->scalars_left -= scalars;
    if (evaluator->scalars_left < 0)
        fault(evaluator, MR_FAULT_MEMORY, location, IR_MOST_ARRAY_MEGABYTES);
}

static inline IrSlot *slot_of(const IrEvaluator *evaluator, const IrVariable *variable) {
    if (variable->storage == IR_FIELD)
        return &evaluator->fields[variable->slot];
    return &(variable->storage == IR_STATIC ? evaluator->statics
                                            : evaluator->locals)[variable->slot];
}

/* Most operands are literals or scalars, and are worth reaching without a call. */
static inline MrNumber operand_of(IrEvaluator *evaluator, const IrExpression *expression) {
    if (expression->operation == IR_LITERAL)
        return expression->value;
    if (expression->operation == IR_LOAD && !expression->operands[0])
        return slot_of(evaluator, expression->variable)->value;
    return ir_evaluate(evaluator, expression);
}

static inline MrNumber apply(const IrEvaluator *evaluator, const IrExpression *expression,
                             MrNumber first, MrNumber second) {
    const IrType type = expression->operands[0]->type;
    const MrNumber result = ir_operation_apply(expression->operation, type, first, second);
    IrRounding *rounding = evaluator->rounding;
    if (!rounding || !rounding->operation || !ir_is_floating(type) || expression->type != type)
        return result;
    const MrNumberType number = ir_types[type].number;
    const double operands[] = {mr_number_value(number, first), mr_number_value(number, second)};
    return mr_number_of(number,
                        rounding->operation(rounding, expression, operands,
                                            mr_number_value(number, result), evaluator->loops > 0));
}

MrNumber ir_evaluate(IrEvaluator *evaluator, const IrExpression *expression) {
    const IrExpression *const *operands = expression->operands;
    if (!operands[0])
        return operand_of(evaluator, expression);
    evaluator->steps_left--;
    const MrNumber first = operand_of(evaluator, operands[0]);
    switch (expression->operation) {
    case IR_LOAD:
        return mr_load_number(slot_of(evaluator, expression->variable)->items + first.i,
                              ir_words(expression->type));
    case IR_PEEK:
        return (MrNumber){.words = {mr_peek(evaluator->firing, &evaluator->firing->tapes,
                                            expression->site, first.i)}};
    case IR_SELECT: return operand_of(evaluator, operands[first.i ? 1 : 2]);
    default: break;
    }
    const MrNumber second = operands[1] ? operand_of(evaluator, operands[1]) : first;
    if (!ir_is_check(expression->operation))
        return apply(evaluator, expression, first, second);
    if (!ir_operation_passes(expression->operation, first.i, second.i))
        mr_fault(evaluator->firing, expression->site, first.i, second.i);
    return first;
}

MrScalar *ir_evaluate_reference(IrEvaluator *evaluator, IrArgument argument) {
    IrSlot *slot = slot_of(evaluator, argument.variable);
    return argument.variable->is_array ? slot->items + operand_of(evaluator, argument.value).i
                                       : slot->value.words;
}

static void declare_array(IrEvaluator *evaluator, const IrStatement *statement,
                          MrLocation location) {
    IrSlot *slot = slot_of(evaluator, statement->variable);
    slot->length = ir_evaluate(evaluator, statement->index).i;
    if (statement->variable->storage != IR_LOCAL) {
        ir_evaluator_take_memory(evaluator, slot->length, location);
        slot->items = ARENA_ARRAY(evaluator->arena, MrScalar, slot->length);
        return;
    }
    if (slot->capacity <= slot->length) {
        ir_evaluator_take_memory(evaluator, slot->length + 1 - slot->capacity, location);
        slot->capacity = slot->length + 1;
        slot->owned = g_renew(MrScalar, slot->owned, slot->capacity);
    }
    slot->items = memset(slot->owned, 0, sizeof(MrScalar) * slot->length);
    evaluator->steps_left -= slot->length / SCALARS_IN_A_STEP;
}

static void print(IrEvaluator *evaluator, const IrStatement *statement) {
    MrFiring *firing = evaluator->firing;
    const MrDestination destination = statement->destination;
    const char *text = statement->text;
    evaluator->steps_left -= STEPS_OF_A_PRINT + (text ? (int64_t)strlen(text) : 0);
    if (!statement->value) {
        mr_print_text(firing, destination, text);
        return;
    }
    const IrType type = statement->value->type;
    const MrNumber value = ir_evaluate(evaluator, statement->value);
    if (statement->number == IR_PRINT_STRING) {
        evaluator->steps_left -= (int64_t)strlen(firing->services->strings[value.i]);
        mr_print(firing, destination, text, firing->services->strings[value.i]);
    } else if (statement->number == IR_PRINT_BYTE) {
        mr_print_byte(firing, destination, value.i);
    } else if (ir_is_floating(type)) {
        mr_print(firing, destination, text,
                 mr_printable(mr_number_value(ir_types[type].number, value)));
    } else if (type == IR_LONG) {
        mr_print(firing, destination, text, (long long)value.l);
    } else {
        mr_print(firing, destination, text, value.i);
    }
}

static void send(IrEvaluator *evaluator, const IrStatement *statement) {
    const IrArgument *arguments = statement->arguments;
    MrMessage message = {.handler = statement->number,
                         .arguments = ir_evaluate_reference(evaluator, arguments[IR_SEND_RECORD])};
    message.length = ir_evaluate(evaluator, arguments[IR_SEND_LENGTH].value).i;
    message.portal = ir_evaluate(evaluator, arguments[IR_SEND_PORTAL].value).i;
    message.latency = ir_evaluate(evaluator, arguments[IR_SEND_LATENCY].value).i;
    mr_send(evaluator->firing, message);
}

static void run(IrEvaluator *evaluator, IrBlock block, const IrFunction *function);

static inline void take_step(IrEvaluator *evaluator, const IrFunction *function) {
    if (--evaluator->steps_left < 0)
        fault(evaluator, MR_FAULT_STEPS, function->location, IR_MOST_STEPS);
}

static IrSlot *frame_for(IrEvaluator *evaluator, const IrFunction *function) {
    if (evaluator->depth == IR_DEEPEST_RECURSION)
        fault(evaluator, MR_FAULT_DEPTH, function->location, IR_DEEPEST_RECURSION);
    if ((guint)evaluator->depth == evaluator->frames->len) {
        GArray *frame = g_array_new(FALSE, TRUE, sizeof(IrSlot));
        g_array_set_clear_func(frame, release_slot);
        g_ptr_array_add(evaluator->frames, frame);
    }
    GArray *frame = evaluator->frames->pdata[evaluator->depth];
    if (frame->len <= (guint)function->slot_count)
        g_array_set_size(frame, function->slot_count + 1);
    return &g_array_index(frame, IrSlot, 0);
}

static void call(IrEvaluator *evaluator, const IrFunction *function, const IrArgument *arguments,
                 const MrSite *site) {
    IrSlot *frame = frame_for(evaluator, function);
    evaluator->calls[evaluator->depth] = site;
    for (guint i = 0; arguments && i < function->parameters->len; i++) {
        IrSlot *parameter = &frame[((const IrVariable *)function->parameters->pdata[i])->slot];
        if (arguments[i].variable)
            parameter->items = ir_evaluate_reference(evaluator, arguments[i]);
        else
            parameter->value = ir_evaluate(evaluator, arguments[i].value);
    }
    IrSlot *caller = evaluator->locals;
    evaluator->locals = frame;
    evaluator->depth++;
    take_step(evaluator, function);
    mr_count_trip(evaluator->firing);
    run(evaluator, function->body, function);
    evaluator->depth--;
    evaluator->locals = caller;
}

static void run_loop(IrEvaluator *evaluator, const IrStatement *loop, const IrFunction *function) {
    if (loop->kind == IR_WHILE) {
        while (ir_evaluate(evaluator, loop->value).i) {
            take_step(evaluator, function);
            mr_count_trip(evaluator->firing);
            run(evaluator, loop->body, function);
        }
        return;
    }
    const int32_t from = ir_evaluate(evaluator, loop->index).i;
    const int32_t to = ir_evaluate(evaluator, loop->value).i;
    for (int32_t i = from; i < to; i++) {
        take_step(evaluator, function);
        slot_of(evaluator, loop->variable)->value.i = i;
        run(evaluator, loop->body, function);
    }
}

static void assign(IrEvaluator *evaluator, const IrStatement *statement) {
    if (!statement->index) {
        slot_of(evaluator, statement->variable)->value = operand_of(evaluator, statement->value);
        return;
    }
    MrScalar *target =
        ir_evaluate_reference(evaluator, (IrArgument){statement->variable, statement->index});
    mr_store_number(target, ir_words(statement->value->type),
                    operand_of(evaluator, statement->value));
}

static void run(IrEvaluator *evaluator, IrBlock block, const IrFunction *function) {
    MrFiring *firing = evaluator->firing;
    IR_EACH (statement, block) {
        evaluator->steps_left--;
        switch (statement->kind) {
        case IR_DECLARE:
            if (statement->variable->is_array)
                declare_array(evaluator, statement, function->location);
            else
                assign(evaluator, statement);
            break;
        case IR_ASSIGN: assign(evaluator, statement); break;
        case IR_EVALUATE: ir_evaluate(evaluator, statement->value); break;
        case IR_IF:
            run(evaluator,
                ir_evaluate(evaluator, statement->value).i ? statement->body : statement->otherwise,
                function);
            break;
        case IR_WHILE:
        case IR_FOR:
            evaluator->loops++;
            run_loop(evaluator, statement, function);
            evaluator->loops--;
            break;
        case IR_CALL:
            call(evaluator, statement->function, statement->arguments, statement->site);
            break;
        case IR_PUSH:
            mr_prepare_push(firing, &firing->tapes);
            mr_push(firing, &firing->tapes, operand_of(evaluator, statement->value).words[0]);
            break;
        case IR_POP: mr_pop(firing, &firing->tapes); break;
        case IR_RANDOM:
            ir_evaluate_reference(evaluator, statement->arguments[0])->f = mr_random(firing);
            break;
        case IR_NATIVE:
            if (evaluator->build)
                evaluator->build(evaluator, statement);
            else
                mr_call_native(firing, statement->number,
                               ir_evaluate_reference(evaluator, statement->arguments[0]));
            break;
        case IR_SEND: send(evaluator, statement); break;
        case IR_PRINT:
        case IR_EXPLAIN: print(evaluator, statement); break;
        case IR_BUILD: evaluator->build(evaluator, statement); break;
        case IR_INTRINSIC: g_assert_not_reached(); /* only kernels have them */
        }
    }
}

void ir_evaluate_function(IrEvaluator *evaluator, const IrFunction *function) {
    call(evaluator, function, NULL, NULL);
}
