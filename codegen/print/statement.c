/* Statements and functions. */
#include "codegen/print/printer.h"

#include <string.h>

enum { DEEPEST_INDENT = 24 };
enum { LARGEST_ON_STACK = 1 << 14 }; /* scalars in a local array of a single filter */

static void start_line(Printer *printer, const char *text) {
    g_string_append_printf(printer->text, "%*s%s", 4 * MIN(printer->indent, DEEPEST_INDENT), "",
                           text);
}

static void put(Printer *printer, const char *text) {
    g_string_append(printer->text, text);
}

void printer_line(Printer *printer, const char *format, ...) {
    start_line(printer, "");
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(printer->text, format, arguments);
    va_end(arguments);
    put(printer, "\n");
}

static const char *element_type(const IrVariable *variable) {
    const bool is_slot = variable->varying
                             ? variable->is_array
                             : variable->type == IR_WORD && variable->storage == IR_LOCAL;
    return is_slot ? "Slot" : printer_type_name(variable->type, variable->varying);
}

static void print_array_declaration(Printer *printer, const IrStatement *statement) {
    const IrVariable *array = statement->variable;
    const char *name = printer_variable_name(printer, array);
    if (printer->dialect == DIALECT_FIRING &&
        (array->length == IR_UNKNOWN_LENGTH || array->length > LARGEST_ON_STACK)) {
        printer_line(printer, "MR_RELEASED MrBlock %sblock = mr_allocate(firing, ", name);
        g_string_truncate(printer->text, printer->text->len - 1);
        printer_expression(printer, statement->index, false);
        put(printer, ");\n");
        printer_line(printer, "%s *%s = %sblock.memory;", element_type(array), name, name);
        return;
    }
    printer_line(printer, "%s %s[%d];", element_type(array), name, MAX(array->length, 1));
    if (statement->value)
        printer_line(printer, "for (int element = 0; element < %d; element++) %s[element]%s = %s;",
                     MAX(array->length, 1), name,
                     array->varying || array->type == IR_WORD ? ".i" : "",
                     array->varying && printer->dialect == DIALECT_GANG ? "(Ints){0}" : "0");
}

static void print_scatter(Printer *printer, const IrStatement *statement) {
    const IrVariable *array = statement->variable;
    const bool is_float = statement->value->type == IR_FLOAT;
    start_line(printer, array->storage == IR_LOCAL ? "scatter_private(" : "scatter_slots(");
    g_string_append_printf(printer->text, "%s, ", printer_variable_name(printer, array));
    printer_expression(printer, statement->index, true);
    put(printer, is_float ? ", AS_INTS((" : ", ");
    printer_expression(printer, statement->value, true);
    put(printer, is_float ? ")));\n" : ");\n");
}

static void print_assignment(Printer *printer, const IrStatement *statement) {
    const IrVariable *variable = statement->variable;
    if (statement->index && statement->index->varying) {
        print_scatter(printer, statement);
        return;
    }
    /* C leaves open which side comes first, and so which of two faults is reported. */
    const IrExpression *index = statement->index;
    if (printer->dialect == DIALECT_FIRING && index && index->checks && statement->value->checks) {
        IrBlock first = {0};
        index = ir_read(printer->arena, ir_let(printer->arena, &first, "index", index));
        printer_block(printer, first);
    }
    start_line(printer, "");
    if (statement->kind == IR_DECLARE)
        g_string_append_printf(printer->text, "%s ", element_type(variable));
    printer_access(printer, variable, index, statement->value->type);
    put(printer, " = ");
    printer_expression(printer, statement->value, variable->varying);
    put(printer, ";\n");
}

static void print_nested(Printer *printer, IrBlock block) {
    put(printer, " {\n");
    printer->indent++;
    printer_block(printer, block);
    printer->indent--;
    start_line(printer, "}");
}

static void print_compound(Printer *printer, const IrStatement *statement) {
    if (statement->kind == IR_FOR) {
        const char *counter = printer_variable_name(printer, statement->variable);
        g_string_append_printf(printer->text, "for (int %s = ", counter);
        printer_expression(printer, statement->index, false);
        g_string_append_printf(printer->text, "; %s < (", counter);
        const bool is_simple =
            ir_is_literal(statement->value) || statement->value->operation == IR_LOAD;
        g_string_truncate(printer->text, printer->text->len - is_simple);
        printer_expression(printer, statement->value, false);
        g_string_append_printf(printer->text, "%s; %s++)", is_simple ? "" : ")", counter);
    } else {
        put(printer, statement->kind == IR_IF ? "if (" : "while (");
        printer_expression(printer, statement->value, false);
        put(printer, ")");
    }
    print_nested(printer, statement->body);
    const IrStatement *next = statement->otherwise.first;
    if (!next)
        return;
    put(printer, " else");
    if (next->kind == IR_IF && !next->next) {
        put(printer, " ");
        print_compound(printer, next);
    } else {
        print_nested(printer, statement->otherwise);
    }
}

/* The parameter that every function of the file has first, if any. */
static const char *context_of(const Printer *printer, bool declares) {
    if (printer->dialect == DIALECT_FIRING)
        return declares ? "MrFiring *firing, " : "firing, ";
    return !printer->passes_tables ? "" : declares ? "global const int *tables, " : "tables, ";
}

static void print_call(Printer *printer, const IrStatement *call) {
    const IrFunction *function = call->function;
    const bool is_defined_here = function->parameters->len > 0;
    start_line(printer, is_defined_here ? printer_file_name(printer, function, function->name)
                                        : function->name);
    g_string_append_printf(printer->text, "(%s", is_defined_here ? context_of(printer, false) : "");
    for (int i = 0; i < call->argument_count; i++) {
        const IrArgument argument = call->arguments[i];
        put(printer, i ? ", " : "");
        if (argument.variable)
            printer_pointer(printer, argument.variable, argument.value);
        else
            printer_expression(printer, argument.value,
                               is_defined_here &&
                                   ((const IrVariable *)function->parameters->pdata[i])->varying);
    }
    put(printer, call->text ? "); " : ");");
    if (call->text)
        printer_append_comment(printer->text, call->text);
    put(printer, "\n");
}

static void print_output(Printer *printer, const IrStatement *statement) {
    start_line(printer, "mr_print_");
    g_string_append_printf(printer->text, "%s(firing, ",
                           !statement->value                      ? "text"
                           : statement->number == IR_PRINT_STRING ? "string"
                           : statement->number == IR_PRINT_BYTE
                               ? "byte"
                               : printer_type_name(statement->value->type, false));
    if (statement->value)
        printer_expression(printer, statement->value, false);
    else
        printer_append_string(printer->text, statement->text, strlen(statement->text));
    put(printer, ");\n");
}

static void print_push(Printer *printer, const IrStatement *push) {
    printer_line(printer, "mr_prepare_push(firing);");
    start_line(printer, push->value->type == IR_FLOAT ? "mr_push(firing, (MrScalar){.f = "
                                                      : "mr_push(firing, (MrScalar){.i = ");
    printer_expression(printer, push->value, false);
    put(printer, "});\n");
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
            g_string_append_printf(printer->text, ".%s = ", members[i]);
            printer_expression(printer, statement->arguments[i].value, false);
            put(printer, ", ");
        }
        g_string_append_printf(printer->text, ".handler = %d, .arguments = %s});\n",
                               statement->number, record);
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
            put(printer, ");\n");
            break;
        case IR_IF:
        case IR_WHILE:
        case IR_FOR:
            start_line(printer, "");
            print_compound(printer, statement);
            put(printer, "\n");
            break;
        case IR_CALL: print_call(printer, statement); break;
        case IR_PRINT: print_output(printer, statement); break;
        case IR_PUSH: print_push(printer, statement); break;
        case IR_POP: printer_line(printer, "mr_pop(firing);"); break;
        case IR_RANDOM:
        case IR_NATIVE:
        case IR_SEND: print_external(printer, statement); break;
        case IR_INTRINSIC:
        case IR_BUILD: g_assert_not_reached();
        }
    }
}

static void print_parameter(Printer *printer, const IrVariable *parameter) {
    static const char *const spaces[] = {[IR_PRIVATE] = "",
                                         [IR_GLOBAL] = "global ",
                                         [IR_CONSTANT] = "TABLE ",
                                         [IR_WORK_GROUP] = "local "};
    const bool is_alone = printer->dialect != DIALECT_FIRING && !parameter->is_shared;
    g_string_append_printf(printer->text, "%s%s%s %s%s",
                           printer->dialect == DIALECT_OPENCL ? spaces[parameter->space] : "",
                           parameter->read_only ? "const " : "", element_type(parameter),
                           !parameter->is_array                     ? ""
                           : is_alone && parameter->type == IR_WORD ? "*restrict "
                                                                    : "*",
                           printer_variable_name(printer, parameter));
}

void printer_prototype(Printer *printer, const IrFunction *function) {
    static const char *const heads[] = {[IR_INLINE_ANYHOW] = "static",
                                        [IR_INLINE_ALWAYS] = "MR_FUNCTION",
                                        [IR_INLINE_ON_GPU] = "JOB",
                                        [IR_INLINE_NEVER] = "SHARED"};
    printer_forget_locals(printer);
    g_string_append_printf(printer->text, "%s void %s(%s", heads[function->inlining],
                           printer_file_name(printer, function, function->name),
                           context_of(printer, true));
    FOR_EACH (const IrVariable, parameter, function->parameters) {
        put(printer, parameter_index ? ", " : "");
        print_parameter(printer, parameter);
    }
    put(printer, ")");
}

void printer_function(Printer *printer, const IrFunction *function) {
    printer_prototype(printer, function);
    print_nested(printer, function->body);
    put(printer, "\n\n");
}
