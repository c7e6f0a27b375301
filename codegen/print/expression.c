/* Expressions. A boolean that varies is a mask of all ones or all zeros; a shared one is 1 or 0. */
#include "codegen/print/printer.h"
#include "ir/code/lanes.h"

#include <float.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* How tightly a printed expression holds together. Rarer operators always get parentheses. */
typedef enum { LOOSE, SUM, PRODUCT, TIGHT } Binding;

static void print(Printer *printer, const IrExpression *expression, bool lanes, Binding context);

/* With the fewest digits that give the same value back. */
static void append_real(GString *text, bool is_double, double value) {
    if (!isfinite(value)) {
        g_string_append_printf(text, "%s%s%s", value < 0 ? "-" : "", is_double ? "(double)" : "",
                               isnan(value) ? "NAN" : "INFINITY");
        return;
    }
    char digits[32];
    for (int precision = is_double ? DBL_DIG : FLT_DIG; precision <= DBL_DECIMAL_DIG; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if ((is_double ? strtod(digits, NULL) : strtof(digits, NULL)) == value)
            break;
    }
    g_string_append_printf(text, "%s%s%s", digits, strpbrk(digits, ".e") ? "" : ".0",
                           is_double ? "" : "f");
}

const char *printer_type(Printer *printer, IrType type, bool lanes) {
    printer->types |= (unsigned)ir_is_wide(type) << type;
    return lanes ? target_types[type].vector : target_types[type].scalar;
}

const char *printer_wide_options(const Printer *printer) {
    return printer->types & 1U << IR_DOUBLE ? "#define WITH_LONGS\n#define WITH_DOUBLES\n"
           : printer->types                 ? "#define WITH_LONGS\n"
                                            : "";
}

void printer_append_scalar(GString *text, IrType type, MrNumber value) {
    switch (type) {
    case IR_BOOL: g_string_append(text, value.i ? "true" : "false"); break;
    case IR_FLOAT: append_real(text, false, value.f); break;
    case IR_DOUBLE: append_real(text, true, value.d); break;
    case IR_LONG:
        g_string_append_printf(text, value.l == INT64_MIN ? "(%" PRId64 "L - 1)" : "%" PRId64 "L",
                               value.l + (value.l == INT64_MIN));
        break;
    case IR_INT:
    case IR_WORD:
        g_string_append_printf(text, value.i == INT32_MIN ? "(%d - 1)" : "%d",
                               value.i + (value.i == INT32_MIN));
    }
}

/* Ends with a closing parenthesis. */
static void print_operands(Printer *printer, const char *opening, const IrExpression *expression) {
    for (int i = 0; i < IR_MAX_OPERANDS && expression->operands[i]; i++) {
        printer_put(printer, i ? ", " : opening);
        print(printer, expression->operands[i], expression->varying, LOOSE);
    }
    printer_put(printer, ")");
}

/* Half of a value that is even, or NULL if its form does not show that. */
static const IrExpression *halve(Arena *arena, const IrExpression *value) {
    if (ir_is_literal(value))
        return value->value.i % 2 ? NULL : ir_int(arena, value->value.i / 2);
    if (value->operation != IR_ADD && value->operation != IR_MULTIPLY)
        return NULL;
    IrExpression half = *value;
    half.operands[1] = halve(arena, value->operands[1]);
    if (value->operation == IR_ADD)
        half.operands[0] = halve(arena, value->operands[0]);
    return half.operands[0] && half.operands[1] ? ir_expression(arena, half) : NULL;
}

/* An index counts scalars, but a subscript counts the elements of the array's own type. */
static const IrExpression *subscript(const Printer *printer, const IrVariable *array,
                                     const IrExpression *index) {
    if (!ir_is_wide(array->type))
        return index;
    const IrExpression *half = halve(printer->arena, index);
    return half ? half
                : ir_binary(printer->arena, IR_SHIFT_RIGHT, index, ir_int(printer->arena, 1));
}

void printer_pointer(Printer *printer, const IrVariable *variable, const IrExpression *offset) {
    if (variable->storage == IR_FIELD || !variable->is_array) {
        printer_put(printer, "&");
        printer_access(printer, variable, offset, variable->type);
        return;
    }
    printer_put(printer, printer_variable_name(printer, variable));
    if (!offset || ir_is_int(offset, 0))
        return;
    printer_put(printer, " + ");
    print(printer, subscript(printer, variable, offset), false, PRODUCT);
}

static void print_gather(Printer *printer, const IrVariable *array, const IrExpression *index,
                         IrType type) {
    int32_t bits = 0;
    const IrVariable *packed = printer_pack_table(printer->arena, array, &bits);
    const char *name = printer_variable_name(printer, packed ? packed : array);
    if (ir_is_wide(type)) {
        PRINTF(printer, "gather_%s%s(%s, ", array->storage == IR_LOCAL ? "private" : "slots",
               target_types[type].lanes_suffix, name);
        print(printer, index, true, LOOSE);
        printer_put(printer, ")");
        return;
    }
    const char *cast = target_types[type].from_ints;
    PRINTF(printer, *cast ? "%s(" : "%s", cast);
    int32_t stride = 0;
    const IrExpression *first = ir_in_first_lane(printer->arena, index, &stride);
    const bool is_strided = array->space == IR_GLOBAL && !array->varying && !first->varying;
    if (is_strided)
        PRINTF(printer, "load_lanes(%s, %d, ", name, stride);
    else if (packed)
        PRINTF(printer, "gather_packed(%s, %d, %d, ", name, packed->length, bits);
    else if (array->space == IR_CONSTANT)
        PRINTF(printer, "gather_table(%s%s, %d, ", *cast ? "(TABLE const int *)" : "", name,
               array->length);
    else
        PRINTF(printer, "gather_%s(%s, ",
               array->storage == IR_LOCAL ? "private"
               : array->varying           ? "slots"
                                          : "global",
               name);
    print(printer, is_strided ? first : index, !is_strided, LOOSE);
    printer_put(printer, *cast ? "))" : ")");
}

void printer_access(Printer *printer, const IrVariable *variable, const IrExpression *index,
                    IrType type) {
    if (index && index->varying) {
        print_gather(printer, variable, index, type);
        return;
    }
    if (ir_is_wide(type) && variable->type == IR_WORD) {
        PRINTF(printer, "WHOLE(%s, ", printer_type(printer, type, true));
        printer_pointer(printer, variable, index);
        printer_put(printer, ")");
        return;
    }
    const bool casts =
        printer->casts_items && variable->type == IR_WORD && variable->storage == IR_REFERENCE;
    if (casts)
        PRINTF(printer, "((%s *)%s)", type == IR_FLOAT ? "float" : "int",
               printer_variable_name(printer, variable));
    else
        printer_put(printer, printer_variable_name(printer, variable));
    /* A field is a pointer into the state. */
    if (index || variable->storage == IR_FIELD) {
        printer_put(printer, "[");
        print(printer, index ? subscript(printer, variable, index) : ir_int(printer->arena, 0),
              false, LOOSE);
        printer_put(printer, "]");
    }
    if (!casts && !ir_is_wide(type) &&
        (variable->type == IR_WORD || (variable->is_array && variable->varying)))
        printer_put(printer, target_types[type].member);
}

static void print_check(Printer *printer, const IrExpression *check) {
    const char *name = ir_operation_spelling(check->operation);
    if (printer->target->has_firing) {
        PRINTF(printer, "mr_check_%s(firing, %s", name, printer_site(printer, check->site));
    } else {
        const IrExpression *mask =
            check->operands[2] ? check->operands[2] : ir_bool(printer->arena, true);
        PRINTF(printer, "flag_%s%s(fault, ", name, check->varying ? "_lanes" : "");
        print(printer, check->varying ? mask : ir_unary(printer->arena, IR_ANY, mask),
              check->varying, LOOSE);
    }
    for (int i = 0; i < 2 && check->operands[i]; i++) {
        printer_put(printer, ", ");
        print(printer, check->operands[i], check->varying, LOOSE);
    }
    printer_put(printer, ")");
}

/* The shared function that gives an operation StreamIt's meaning, where C's operator would not. */
static const char *function_for(const IrExpression *expression) {
    static const char *const on_ints[IR_OPERATION_COUNT] = {[IR_ADD] = "mr_add",
                                                            [IR_SUBTRACT] = "mr_subtract",
                                                            [IR_MULTIPLY] = "mr_multiply",
                                                            [IR_NEGATE] = "mr_negate",
                                                            [IR_DIVIDE] = "mr_divide",
                                                            [IR_REMAINDER] = "mr_remainder",
                                                            [IR_SHIFT_LEFT] = "mr_shift_left",
                                                            [IR_SHIFT_RIGHT] = "mr_shift_right",
                                                            [IR_POPCOUNT] = "mr_popcount"};
    static const char *const on_floats[IR_OPERATION_COUNT] = {[IR_TO_INT] = "mr_to_int",
                                                              [IR_TO_LONG] = "mr_to_int",
                                                              [IR_ROUND] = "mr_round",
                                                              [IR_MINIMUM] = "mr_minimum",
                                                              [IR_MAXIMUM] = "mr_maximum"};
    const IrOperation operation = expression->operation;
    const IrExpression *second = expression->operands[1];
    if (ir_is_floating(expression->operands[0]->type))
        return on_floats[operation];
    if (expression->operands[0]->type == IR_LONG)
        return on_ints[operation];
    const bool plain_second = second && ir_is_literal(second) && second->value.i > 0 &&
                              (operation != IR_SHIFT_RIGHT || second->value.i < 32);
    const bool is_plain =
        operation == IR_SHIFT_RIGHT
            ? plain_second
            : expression->exact ||
                  (plain_second && (operation == IR_DIVIDE || operation == IR_REMAINDER));
    return is_plain ? NULL : on_ints[operation];
}

static bool is_on_wide_lanes(const IrExpression *expression) {
    return expression->varying && expression->operation != IR_LOAD &&
           (expression->operation != IR_SELECT || expression->operands[0]->varying) &&
           (ir_is_wide(expression->type) || ir_is_wide(expression->operands[0]->type));
}

static Binding binding_of(const IrExpression *expression) {
    const IrOperation operation = expression->operation;
    if (operation == IR_LITERAL)
        return expression->value.words[ir_is_wide(expression->type)].i < 0 ? PRODUCT : TIGHT;
    if (is_on_wide_lanes(expression))
        return TIGHT;
    if (operation == IR_SELECT)
        return LOOSE;
    if (operation == IR_LOAD || expression->fused || function_for(expression))
        return TIGHT;
    switch (ir_operation_class(operation)) {
    case IR_CLASS_VALUE:
    case IR_CLASS_CHECK:
    case IR_CLASS_LANES:
    case IR_CLASS_WORDS:
    case IR_CLASS_FUNCTION: return TIGHT;
    case IR_CLASS_CONVERSION:
        return operation == IR_TO_INT && expression->varying ? PRODUCT : TIGHT;
    case IR_CLASS_PREFIX: return operation == IR_NEGATE ? PRODUCT : TIGHT;
    case IR_CLASS_SUM: return SUM;
    case IR_CLASS_PRODUCT: return PRODUCT;
    case IR_CLASS_SHIFT:
    case IR_CLASS_BITWISE:
    case IR_CLASS_ORDER:
    case IR_CLASS_EQUALITY: break;
    }
    return LOOSE;
}

static void print_infix(Printer *printer, const IrExpression *expression) {
    const IrExpression *right = expression->operands[1];
    const char *sign = ir_operation_spelling(expression->operation);
    if (expression->operation == IR_ADD && right->type == IR_INT && ir_is_literal(right) &&
        right->value.i < 0 && right->value.i != INT32_MIN) {
        sign = "-";
        right = ir_unary(printer->arena, IR_NEGATE, right);
    }
    /* OpenCL spreads a scalar operand by itself, but not a boolean, nor the left of a shift. */
    const bool spreads =
        expression->varying && (right->type == IR_BOOL || expression->operation == IR_SHIFT_RIGHT);
    const Binding binding = binding_of(expression);
    print(printer, expression->operands[0], spreads, binding == LOOSE ? SUM : binding);
    PRINTF(printer, " %s ", sign);
    print(printer, right, spreads && right->type == IR_BOOL, binding == LOOSE ? SUM : binding + 1);
}

/* A subtraction negates one operand, which is exact. */
static void print_multiply_add(Printer *printer, const IrExpression *sum) {
    const int side = sum->operands[1]->operation == IR_MULTIPLY;
    const IrExpression *const *factors = sum->operands[side]->operands;
    IrExpression call = {.varying = sum->varying,
                         .operands = {factors[0], factors[1], sum->operands[!side]}};
    if (sum->operation == IR_SUBTRACT)
        call.operands[side ? 0 : 2] =
            ir_unary(printer->arena, IR_NEGATE, call.operands[side ? 0 : 2]);
    if (ir_is_wide(sum->type))
        print_operands(printer, sum->varying ? "fma_doubles(" : "mr_fma_wide(", &call);
    else
        print_operands(printer, sum->varying ? "mr_fma_lanes(" : "mr_fma(", &call);
}

static void print_prefix(Printer *printer, const IrExpression *expression) {
    const bool lanes = expression->varying;
    switch (expression->operation) {
    case IR_TO_INT: printer_put(printer, lanes ? "-" : "(int)"); break;
    case IR_NOT: printer_put(printer, lanes ? "~" : "!"); break;
    default: printer_put(printer, ir_operation_spelling(expression->operation));
    }
    print(printer, expression->operands[0], false, TIGHT);
}

/* Vectors of a wide type have a function for every operation, named after its operands' type. */
static const char *name_on_wide_lanes(Printer *printer, const IrExpression *expression) {
    static const char *const names[IR_OPERATION_COUNT] = {[IR_TO_FLOAT] = "floats_from",
                                                          [IR_TO_LONG] = "longs_from",
                                                          [IR_TO_DOUBLE] = "doubles_from",
                                                          [IR_JOIN_LONG] = "join",
                                                          [IR_JOIN_DOUBLE] = "join",
                                                          [IR_NEGATE] = "negate",
                                                          [IR_COMPLEMENT] = "complement",
                                                          [IR_ADD] = "add",
                                                          [IR_SUBTRACT] = "subtract",
                                                          [IR_MULTIPLY] = "multiply",
                                                          [IR_DIVIDE] = "divide",
                                                          [IR_REMAINDER] = "remainder",
                                                          [IR_SHIFT_LEFT] = "shift_left",
                                                          [IR_SHIFT_RIGHT] = "shift_right",
                                                          [IR_AND] = "and",
                                                          [IR_OR] = "or",
                                                          [IR_XOR] = "xor",
                                                          [IR_LESS] = "less",
                                                          [IR_LESS_EQUAL] = "less_equal",
                                                          [IR_GREATER] = "greater",
                                                          [IR_GREATER_EQUAL] = "greater_equal",
                                                          [IR_EQUAL] = "equal",
                                                          [IR_NOT_EQUAL] = "not_equal",
                                                          [IR_ABS] = "fabs"};
    const IrOperation operation = expression->operation;
    const IrType type = operation == IR_SELECT || ir_is_join(operation)
                            ? expression->type
                            : expression->operands[0]->type;
    return arena_format(printer->arena, "%s_%ss",
                        names[operation] ? names[operation] : ir_operation_spelling(operation),
                        ir_types[type].name);
}

/* The function that computes an expression, or NULL if it is not a call. */
static const char *name_of_call(Printer *printer, const IrExpression *expression, bool lanes) {
    const IrOperation operation = expression->operation;
    if (ir_operation_class(operation) == IR_CLASS_LANES)
        return ir_operation_spelling(operation);
    if (is_on_wide_lanes(expression))
        return name_on_wide_lanes(printer, expression);
    const bool is_wide = ir_is_wide(expression->operands[0]->type);
    if (ir_operation_class(operation) == IR_CLASS_WORDS)
        return arena_format(printer->arena, "%s_of_%s", ir_operation_spelling(operation),
                            is_wide ? ir_types[expression->operands[0]->type].name : "words");
    if (operation == IR_TO_FLOAT && lanes)
        return "TO_FLOATS";
    if (function_for(expression))
        return arena_format(printer->arena, "%s%s", function_for(expression),
                            lanes     ? "_lanes"
                            : is_wide ? "_wide"
                                      : "");
    if (ir_operation_class(operation) != IR_CLASS_FUNCTION)
        return NULL;
    return arena_format(printer->arena, "%s%s",
                        operation == IR_ABS ? "fabs" : ir_operation_spelling(operation),
                        lanes     ? printer->target->vector_maths_suffix
                        : is_wide ? ""
                                  : printer->target->maths_suffix);
}

static void print_operation(Printer *printer, const IrExpression *expression) {
    const char *name = name_of_call(printer, expression, expression->varying);
    if (name) {
        printer_put(printer, name);
        print_operands(printer, "(", expression);
    } else if (expression->operands[1]) {
        print_infix(printer, expression);
    } else {
        print_prefix(printer, expression);
    }
}

static void print_bare(Printer *printer, const IrExpression *expression) {
    const IrOperation operation = expression->operation;
    const IrExpression *const *operands = expression->operands;
    const bool is_narrow_select = operation == IR_SELECT && !is_on_wide_lanes(expression);

    printer_type(printer, expression->type, false);
    if (operation == IR_LITERAL) {
        printer_append_scalar(printer->text, expression->type, expression->value);
    } else if (operation == IR_LOAD) {
        printer_access(printer, expression->variable, operands[0], expression->type);
    } else if (operation == IR_PEEK) {
        PRINTF(printer, "mr_peek(firing, tapes, %s, ", printer_site(printer, expression->site));
        print(printer, operands[0], false, LOOSE);
        PRINTF(printer, ")%s", target_types[expression->type].member);
    } else if (is_narrow_select && operands[0]->varying && printer->target->select) {
        PRINTF(printer, printer->target->select, target_types[expression->type].vector);
        print_operands(printer, ", ", expression);
    } else if (is_narrow_select) {
        print(printer, operands[0], false, SUM);
        printer_put(printer, " ? ");
        print(printer, operands[1], expression->varying, SUM);
        printer_put(printer, " : ");
        print(printer, operands[2], expression->varying, SUM);
    } else if (ir_is_check(operation)) {
        print_check(printer, expression);
    } else if (expression->fused) {
        print_multiply_add(printer, expression);
    } else {
        print_operation(printer, expression);
    }
}

static void print(Printer *printer, const IrExpression *expression, bool lanes, Binding context) {
    if (lanes && !expression->varying) {
        if (ir_is_wide(expression->type))
            PRINTF(printer, "spread%s(", target_types[expression->type].lanes_suffix);
        else
            PRINTF(printer, printer->target->splat, target_types[expression->type].vector);
        printer_put(printer, expression->type == IR_BOOL ? "-(int)" : "");
        print(printer, expression, false, expression->type == IR_BOOL ? TIGHT : LOOSE);
        printer_put(printer, ")");
        return;
    }
    const bool wraps = binding_of(expression) < context;
    printer_put(printer, wraps ? "(" : "");
    print_bare(printer, expression);
    printer_put(printer, wraps ? ")" : "");
}

void printer_expression(Printer *printer, const IrExpression *expression, bool lanes) {
    print(printer, expression, lanes, LOOSE);
}
