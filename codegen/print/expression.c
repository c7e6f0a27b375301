/* Expressions. A boolean that varies is a mask of all ones or all zeros; a shared one is 1 or 0. */
#include "codegen/print/printer.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

/* How tightly a printed expression holds together. Rarer operators always get parentheses. */
typedef enum { LOOSE, SUM, PRODUCT, TIGHT } Binding;

static void print(Printer *printer, const IrExpression *expression, bool lanes, Binding context);

static void put(Printer *printer, const char *text) {
    g_string_append(printer->text, text);
}

const char *printer_type_name(IrType type, bool lanes) {
    static const char *const shared[] = {"bool", "int", "float", "MrScalar"};
    return !lanes ? shared[type] : type == IR_FLOAT ? "Floats" : type == IR_WORD ? "Slot" : "Ints";
}

void printer_append_scalar(GString *text, IrType type, MrScalar value) {
    if (type == IR_BOOL) {
        g_string_append(text, value.i ? "true" : "false");
    } else if (type != IR_FLOAT) {
        g_string_append_printf(text, value.i == INT32_MIN ? "(%d - 1)" : "%d",
                               value.i + (value.i == INT32_MIN));
    } else if (!isfinite(value.f)) {
        g_string_append(text, isnan(value.f) ? "NAN" : value.f < 0 ? "-INFINITY" : "INFINITY");
    } else {
        /* The fewest digits that give the same float back. */
        char digits[32];
        for (int precision = FLT_DIG; precision <= FLT_DECIMAL_DIG; precision++) {
            snprintf(digits, sizeof digits, "%.*g", precision, (double)value.f);
            if (strtof(digits, NULL) == value.f)
                break;
        }
        g_string_append_printf(text, "%s%sf", digits, strpbrk(digits, ".e") ? "" : ".0");
    }
}

static void print_call(Printer *printer, const char *name, const char *suffix,
                       const IrExpression *expression) {
    g_string_append_printf(printer->text, "%s%s(", name, suffix);
    for (int i = 0; i < 2 && expression->operands[i]; i++) {
        put(printer, i ? ", " : "");
        print(printer, expression->operands[i], expression->varying, LOOSE);
    }
    put(printer, ")");
}

void printer_pointer(Printer *printer, const IrVariable *variable, const IrExpression *offset) {
    if (variable->storage == IR_FIELD || !variable->is_array) {
        put(printer, "&");
        printer_access(printer, variable, offset, variable->type);
        return;
    }
    put(printer, printer_variable_name(printer, variable));
    if (ir_is_int(offset, 0))
        return;
    put(printer, " + ");
    print(printer, offset, false, PRODUCT);
}

static void print_gather(Printer *printer, const IrVariable *array, const IrExpression *index,
                         IrType type) {
    const char *name = printer_variable_name(printer, array);
    put(printer, type == IR_FLOAT ? "AS_FLOATS(" : "");
    if (array->space == IR_CONSTANT)
        g_string_append_printf(printer->text, "gather_table(%s%s, %d, ",
                               type == IR_FLOAT ? "(TABLE const int *)" : "", name, array->length);
    else
        g_string_append_printf(printer->text, "gather_%s(%s, ",
                               array->storage == IR_LOCAL ? "private"
                               : array->varying           ? "slots"
                                                          : "settings",
                               name);
    print(printer, index, true, LOOSE);
    put(printer, type == IR_FLOAT ? "))" : ")");
}

void printer_access(Printer *printer, const IrVariable *variable, const IrExpression *index,
                    IrType type) {
    if (index && index->varying) {
        print_gather(printer, variable, index, type);
        return;
    }
    put(printer, printer_variable_name(printer, variable));
    /* A field is a pointer into the state. */
    if (index || variable->storage == IR_FIELD) {
        put(printer, "[");
        print(printer, index ? index : ir_int(printer->arena, 0), false, LOOSE);
        put(printer, "]");
    }
    if (variable->type == IR_WORD || (variable->is_array && variable->varying))
        put(printer, type == IR_FLOAT ? ".f" : ".i");
}

static void print_check(Printer *printer, const IrExpression *check) {
    const char *name = ir_operation_spelling(check->operation);
    if (printer->dialect == DIALECT_FIRING) {
        g_string_append_printf(printer->text, "mr_check_%s(firing, %s", name,
                               printer_site(printer, check->site));
    } else {
        const IrExpression *mask =
            check->operands[2] ? check->operands[2] : ir_bool(printer->arena, true);
        g_string_append_printf(printer->text, "flag_%s%s(fault, ", name,
                               check->varying ? "_lanes" : "");
        print(printer, check->varying ? mask : ir_unary(printer->arena, IR_ANY, mask),
              check->varying, LOOSE);
    }
    for (int i = 0; i < 2 && check->operands[i]; i++) {
        put(printer, ", ");
        print(printer, check->operands[i], check->varying, LOOSE);
    }
    put(printer, ")");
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
                                                            [IR_SHIFT_RIGHT] = "mr_shift_right"};
    static const char *const on_floats[IR_OPERATION_COUNT] = {[IR_TO_INT] = "mr_to_int",
                                                              [IR_ROUND] = "mr_round",
                                                              [IR_MINIMUM] = "mr_minimum",
                                                              [IR_MAXIMUM] = "mr_maximum"};
    const IrOperation operation = expression->operation;
    const IrExpression *second = expression->operands[1];
    if (expression->operands[0]->type == IR_FLOAT)
        return on_floats[operation];
    const bool plain_second = second && ir_is_literal(second) && second->value.i > 0 &&
                              (operation != IR_SHIFT_RIGHT || second->value.i < 32);
    const bool is_plain =
        operation == IR_SHIFT_RIGHT
            ? plain_second
            : expression->exact ||
                  (plain_second && (operation == IR_DIVIDE || operation == IR_REMAINDER));
    return is_plain ? NULL : on_ints[operation];
}

static Binding binding_of(const IrExpression *expression) {
    const IrOperation operation = expression->operation;
    if (operation == IR_LITERAL)
        return expression->value.i < 0 ? PRODUCT : TIGHT;
    if (operation == IR_SELECT)
        return LOOSE;
    if (operation == IR_LOAD || function_for(expression))
        return TIGHT;
    switch (ir_operation_class(operation)) {
    case IR_CLASS_VALUE:
    case IR_CLASS_CHECK:
    case IR_CLASS_LANES:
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
    g_string_append_printf(printer->text, " %s ", sign);
    print(printer, right, spreads && right->type == IR_BOOL, binding == LOOSE ? SUM : binding + 1);
}

static void print_prefix(Printer *printer, const IrExpression *expression) {
    const bool lanes = expression->varying;
    switch (expression->operation) {
    case IR_TO_INT: put(printer, lanes ? "-" : "(int)"); break;
    case IR_NOT: put(printer, lanes ? "~" : "!"); break;
    default: put(printer, ir_operation_spelling(expression->operation));
    }
    print(printer, expression->operands[0], false, TIGHT);
}

/* C has no choice between vectors, and no functions of them. Returns whether it was one of those.
 */
static bool print_for_gang(Printer *printer, const IrExpression *expression) {
    const IrOperation operation = expression->operation;
    const char *type = printer_type_name(expression->type, true);
    if (operation == IR_SELECT && expression->operands[0]->varying)
        g_string_append_printf(printer->text, "PICK(%s", type);
    else if (ir_operation_class(operation) == IR_CLASS_FUNCTION ||
             (ir_operation_class(operation) != IR_CLASS_VALUE && function_for(expression)))
        g_string_append_printf(printer->text, "EACH_%d(%s, %s%s", expression->operands[1] ? 2 : 1,
                               type,
                               function_for(expression) ? function_for(expression)
                               : operation == IR_ABS    ? "fabs"
                                                        : ir_operation_spelling(operation),
                               function_for(expression) ? "" : "f");
    else
        return false;
    for (int i = 0; i < IR_MAX_OPERANDS && expression->operands[i]; i++) {
        put(printer, ", ");
        print(printer, expression->operands[i], true, LOOSE);
    }
    put(printer, ")");
    return true;
}

static void print_bare(Printer *printer, const IrExpression *expression) {
    const IrOperation operation = expression->operation;
    const IrExpression *const *operands = expression->operands;
    if (printer->dialect == DIALECT_GANG && expression->varying &&
        print_for_gang(printer, expression))
        return;
    if (operation == IR_LITERAL) {
        printer_append_scalar(printer->text, expression->type, expression->value);
    } else if (operation == IR_LOAD) {
        printer_access(printer, expression->variable, operands[0], expression->type);
    } else if (operation == IR_PEEK) {
        g_string_append_printf(printer->text, "mr_peek(firing, %s, ",
                               printer_site(printer, expression->site));
        print(printer, operands[0], false, LOOSE);
        put(printer, expression->type == IR_FLOAT ? ").f" : ").i");
    } else if (operation == IR_SELECT) {
        print(printer, operands[0], false, SUM);
        put(printer, " ? ");
        print(printer, operands[1], expression->varying, SUM);
        put(printer, " : ");
        print(printer, operands[2], expression->varying, SUM);
    } else if (ir_is_check(operation)) {
        print_check(printer, expression);
    } else if (ir_operation_class(operation) == IR_CLASS_LANES) {
        print_call(printer, ir_operation_spelling(operation), "", expression);
    } else if (operation == IR_TO_FLOAT && expression->varying) {
        print_call(printer, "TO_FLOATS", "", expression);
    } else if (function_for(expression)) {
        print_call(printer, function_for(expression), expression->varying ? "_lanes" : "",
                   expression);
    } else if (ir_operation_class(operation) == IR_CLASS_FUNCTION) {
        print_call(printer, operation == IR_ABS ? "fabs" : ir_operation_spelling(operation),
                   printer->dialect == DIALECT_OPENCL ? "" : "f", expression);
    } else if (operands[1]) {
        print_infix(printer, expression);
    } else {
        print_prefix(printer, expression);
    }
}

static void print(Printer *printer, const IrExpression *expression, bool lanes, Binding context) {
    if (lanes && !expression->varying) {
        g_string_append_printf(
            printer->text, printer->dialect == DIALECT_GANG ? "SPREAD(%s, %s" : "(%s)(%s",
            printer_type_name(expression->type, true), expression->type == IR_BOOL ? "-(int)" : "");
        print(printer, expression, false, expression->type == IR_BOOL ? TIGHT : LOOSE);
        put(printer, ")");
        return;
    }
    const bool wraps = binding_of(expression) < context;
    put(printer, wraps ? "(" : "");
    print_bare(printer, expression);
    put(printer, wraps ? ")" : "");
}

void printer_expression(Printer *printer, const IrExpression *expression, bool lanes) {
    print(printer, expression, lanes, LOOSE);
}
