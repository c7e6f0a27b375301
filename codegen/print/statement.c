/* Statements and functions. */
#include "codegen/print/printer.h"
#include "ir/code/intrinsic.h"

#include <string.h>

enum { DEEPEST_INDENT = 24 };
enum { LARGEST_ON_STACK = 1 << 14 }; /* scalars in a local array of a single filter */

static void start_line(Printer *printer, const char *text) {
    PRINTF(printer, "%*s%s", 4 * MIN(printer->indent, DEEPEST_INDENT), "", text);
}

void printer_line(Printer *printer, const char *format, ...) {
    start_line(printer, "");
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(printer->text, format, arguments);
    va_end(arguments);
    printer_put(printer, "\n");
}

static const char *element_type(Printer *printer, const IrVariable *variable) {
    const bool is_slot = variable->varying && variable->is_array && !ir_is_wide(variable->type);
    return is_slot ? "Slot" : printer_type(printer, variable->type, variable->varying);
}

static void print_array_declaration(Printer *printer, const IrStatement *statement) {
    const IrVariable *array = statement->variable;
    const char *name = printer_variable_name(printer, array);
    if (printer->target->has_firing &&
        (array->length == IR_UNKNOWN_LENGTH || array->length > LARGEST_ON_STACK)) {
        printer_line(printer, "MR_RELEASED MrBlock %sblock = mr_allocate(firing, ", name);
        g_string_truncate(printer->text, printer->text->len - 1);
        printer_expression(printer, statement->index, false);
        printer_put(printer, ");\n");
        printer_line(printer, "%s *%s = %sblock.memory;", element_type(printer, array), name, name);
        return;
    }
    const bool is_wide = ir_is_wide(array->type);
    const int32_t count = MAX(array->length / ir_words(array->type), 1);
    printer_line(printer, "%s %s[%d]%s;", element_type(printer, array), name, count,
                 array->varying && count > 1 ? " IN_WHOLE_LINES" : "");
    if (!statement->value)
        return;
    start_line(printer, "");
    PRINTF(printer, "for (int element = 0; element < %d; element++) %s[element]%s = ", count, name,
           (array->varying && !is_wide) || array->type == IR_WORD ? ".i" : "");
    if (is_wide)
        printer_expression(printer, statement->value, array->varying);
    else
        printer_put(printer, array->varying ? printer->target->zero : "0");
    printer_put(printer, ";\n");
}

static void print_scatter(Printer *printer, const IrStatement *statement) {
    const IrVariable *array = statement->variable;
    const TypeSpelling *spelling = &target_types[statement->value->type];
    const char *cast = spelling->lanes_suffix ? "" : spelling->to_ints;
    start_line(printer, array->storage == IR_LOCAL ? "scatter_private" : "scatter_slots");
    PRINTF(printer, "%s(%s, ", spelling->lanes_suffix ? spelling->lanes_suffix : "",
           printer_variable_name(printer, array));
    printer_expression(printer, statement->index, true);
    PRINTF(printer, *cast ? ", %s((" : ", %s", cast);
    printer_expression(printer, statement->value, true);
    printer_put(printer, *cast ? ")));\n" : ");\n");
}

static void print_assignment(Printer *printer, const IrStatement *statement) {
    const IrVariable *variable = statement->variable;
    if (statement->index && statement->index->varying) {
        print_scatter(printer, statement);
        return;
    }
    /* C leaves open which side comes first, and so which of two faults is reported. */
    const IrExpression *index = statement->index;
    if (printer->target->has_firing && index && index->checks && statement->value->checks) {
        IrBlock first = {0};
        index = ir_read(printer->arena, ir_let(printer->arena, &first, "index", index));
        printer_block(printer, first);
    }
    start_line(printer, "");
    if (statement->kind == IR_DECLARE)
        PRINTF(printer, "%s ", element_type(printer, variable));
    printer_access(printer, variable, index, statement->value->type);
    printer_put(printer, " = ");
    printer_expression(printer, statement->value, variable->varying);
    printer_put(printer, ";\n");
}

static void print_nested(Printer *printer, IrBlock block) {
    printer_put(printer, " {\n");
    printer->indent++;
    printer_block(printer, block);
    printer->indent--;
    start_line(printer, "}");
}

static void print_compound(Printer *printer, const IrStatement *statement) {
    if (statement->kind == IR_FOR) {
        const char *counter = printer_variable_name(printer, statement->variable);
        PRINTF(printer, "for (int %s = ", counter);
        printer_expression(printer, statement->index, false);
        PRINTF(printer, "; %s < (", counter);
        const bool is_simple =
            ir_is_literal(statement->value) || statement->value->operation == IR_LOAD;
        g_string_truncate(printer->text, printer->text->len - is_simple);
        printer_expression(printer, statement->value, false);
        PRINTF(printer, "%s; %s++)", is_simple ? "" : ")", counter);
    } else {
        printer_put(printer, statement->kind == IR_IF ? "if (" : "while (");
        if (statement->kind == IR_WHILE && printer->counts_trips)
            printer_put(printer, "mr_count_trip(firing), ");
        printer_expression(printer, statement->value, false);
        printer_put(printer, ")");
    }
    print_nested(printer, statement->body);
    const IrStatement *next = statement->otherwise.first;
    if (!next)
        return;
    printer_put(printer, " else");
    if (next->kind == IR_IF && !next->next) {
        printer_put(printer, " ");
        print_compound(printer, next);
    } else {
        print_nested(printer, statement->otherwise);
    }
}

/* The parameter that every function of the file has first, if any. */
static const char *context_of(const Printer *printer, bool declares) {
    if (printer->target->has_firing)
        return declares ? "MrFiring *firing, " : "firing, ";
    return !printer->passes_tables ? "" : declares ? printer->target->tables : "tables, ";
}

static void print_call(Printer *printer, const IrStatement *call) {
    const IrFunction *function = call->function;
    if (printer->counts_trips)
        printer_line(printer, "mr_count_trip(firing);");
    start_line(printer, function ? printer_file_name(printer, function, function->name)
                                 : ir_intrinsic_name(call));
    PRINTF(printer, "(%s", function ? context_of(printer, false) : "");
    for (int i = 0; i < call->argument_count; i++) {
        const IrArgument argument = call->arguments[i];
        printer_put(printer, i ? ", " : "");
        if (argument.variable)
            printer_pointer(printer, argument.variable, argument.value);
        else
            printer_expression(printer, argument.value,
                               function &&
                                   ((const IrVariable *)function->parameters->pdata[i])->varying);
    }
    printer_put(printer, call->text ? "); " : ");");
    if (call->text)
        printer_append_comment(printer->text, call->text);
    printer_put(printer, "\n");
}

/* Whether mr_print_digits can do the work. */
static bool prints_digits(const IrStatement *statement) {
    return statement->value && statement->value->type == IR_INT && statement->text &&
           statement->number != IR_PRINT_BYTE && statement->destination == MR_TO_OUTPUT &&
           g_regex_match_simple("^%(0[1-9])?[dxX]\\z", statement->text, 0, 0);
}

static void print_digits(Printer *printer, const IrStatement *statement) {
    const char *text = statement->text;
    const bool has_width = text[1] == '0';
    start_line(printer, "mr_print_digits");
    PRINTF(printer, "(firing, '%c', %c, ", text[has_width ? 3 : 1], has_width ? text[2] : '0');
    printer_expression(printer, statement->value, false);
    printer_put(printer, ");\n");
}

static void print_output(Printer *printer, const IrStatement *statement) {
    static const char *const destinations[] = {"MR_TO_OUTPUT", "MR_TO_ERROR", "MR_TO_FAULT"};
    if (prints_digits(statement)) {
        print_digits(printer, statement);
        return;
    }
    const IrExpression *value = statement->value;
    const bool is_byte = value && statement->number == IR_PRINT_BYTE;
    start_line(printer, !value ? "mr_print_text" : is_byte ? "mr_print_byte" : "mr_print");
    PRINTF(printer, "(firing, %s", destinations[statement->destination]);
    if (!is_byte) {
        printer_put(printer, ", ");
        printer_append_text(printer->text, statement->text);
    }
    if (value) {
        const bool is_string = statement->number == IR_PRINT_STRING;
        printer_put(printer, is_string                     ? ", firing->services->strings["
                             : ir_is_floating(value->type) ? ", mr_printable("
                             : value->type == IR_LONG      ? ", (long long)("
                                                           : ", (");
        printer_expression(printer, value, false);
        printer_put(printer, is_string ? "]" : ")");
    }
    printer_put(printer, ");\n");
}

static void print_push(Printer *printer, const IrStatement *push) {
    printer_line(printer, "mr_prepare_push(firing, tapes);");
    start_line(printer, "mr_push(firing, tapes, (MrScalar){");
    PRINTF(printer, "%s = ", target_types[push->value->type].member);
    printer_expression(printer, push->value, false);
    printer_put(printer, "});\n");
}

static void print_external(Printer *printer, const IrStatement *statement) {
    const char *record = printer_variable_name(printer, statement->arguments[0].variable);
    if (statement->kind == IR_RANDOM) {
        printer_line(printer, "%s[0].f = mr_random(firing);", record);
    } else if (statement->kind == IR_NATIVE) {
        printer_line(printer, "mr_call_native(firing, %d, %s);", statement->number, record);
    } else {
        static const char *const members[] = {[IR_SEND_LENGTH] = "length",
                                              [IR_SEND_PORTAL] = "portal",
                                              [IR_SEND_LATENCY] = "latency"};
        start_line(printer, "mr_send(firing, (MrMessage){");
        for (int i = IR_SEND_LENGTH; i < IR_SEND_ARGUMENTS; i++) {
            PRINTF(printer, ".%s = ", members[i]);
            printer_expression(printer, statement->arguments[i].value, false);
            printer_put(printer, ", ");
        }
        PRINTF(printer, ".handler = %d, .arguments = %s});\n", statement->number, record);
    }
}

void printer_block(Printer *printer, IrBlock block) {
    IR_EACH (statement, block) {
        switch (statement->kind) {
        case IR_DECLARE:
            if (statement->variable->is_array)
                print_array_declaration(printer, statement);
            else
                print_assignment(printer, statement);
            break;
        case IR_ASSIGN: print_assignment(printer, statement); break;
        case IR_EVALUATE:
            start_line(printer, "(void)(");
            printer_expression(printer, statement->value, false);
            printer_put(printer, ");\n");
            break;
        case IR_IF:
        case IR_WHILE:
        case IR_FOR:
            start_line(printer, "");
            print_compound(printer, statement);
            printer_put(printer, "\n");
            break;
        case IR_INTRINSIC:
        case IR_CALL: print_call(printer, statement); break;
        case IR_PRINT: print_output(printer, statement); break;
        case IR_EXPLAIN:
            if (printer->target->has_firing)
                print_output(printer, statement);
            break;
        case IR_PUSH: print_push(printer, statement); break;
        case IR_POP: printer_line(printer, "mr_pop(firing, tapes);"); break;
        case IR_RANDOM:
        case IR_NATIVE:
        case IR_SEND: print_external(printer, statement); break;

        case IR_BUILD: g_assert_not_reached();
        }
    }
}

static void print_parameter(Printer *printer, const IrVariable *parameter) {
    const char *space = printer->target->spaces[parameter->space];
    const bool is_alone = !printer->target->has_firing && !parameter->is_shared;
    PRINTF(printer, "%s%s%s %s%s", space ? space : "", parameter->read_only ? "const " : "",
           element_type(printer, parameter),
           !parameter->is_array                     ? ""
           : is_alone && parameter->type == IR_WORD ? "*restrict "
                                                    : "*",
           printer_variable_name(printer, parameter));
}

void printer_prototype(Printer *printer, const IrFunction *function) {
    static const char *const heads[] = {[IR_INLINE_ANYHOW] = "FUNCTION",
                                        [IR_INLINE_ALWAYS] = "MR_FUNCTION",
                                        [IR_INLINE_ON_GPU] = "JOB",
                                        [IR_INLINE_NEVER] = "SHARED"};
    printer_forget_locals(printer);
    PRINTF(printer, "%s void %s(%s", heads[function->inlining],
           printer_file_name(printer, function, function->name), context_of(printer, true));
    FOR_EACH (const IrVariable, parameter, function->parameters) {
        printer_put(printer, parameter_index ? ", " : "");
        print_parameter(printer, parameter);
    }
    printer_put(printer, ")");
}

void printer_function(Printer *printer, const IrFunction *function) {
    printer_prototype(printer, function);
    print_nested(printer, function->body);
    printer_put(printer, "\n\n");
}
