/* Statements, functions and tables. */
#include "codegen/printer.h"
#include "common/flow.h"

#include <string.h>

enum { LARGEST_ON_STACK = 1 << 14 }; /* scalars in a local array of a single filter */

static void start_line(Printer *printer, const char *text) {
    g_string_append_printf(printer->text, "%*s%s", 4 * printer->indent, "", text);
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
        printer_line(printer, "for (int element = 0; element < %d; element++) %s[element]%s = 0;",
                     MAX(array->length, 1), name,
                     array->varying || array->type == IR_WORD ? ".i" : "");
}

static void print_scatter(Printer *printer, const IrStatement *statement) {
    const IrVariable *array = statement->variable;
    const bool is_float = statement->value->type == IR_FLOAT;
    start_line(printer, array->storage == IR_LOCAL ? "scatter_private(" : "scatter_arena(");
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
        const bool is_simple = statement->value->operation <= IR_LOAD;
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
                           statement->value ? printer_type_name(statement->value->type, false)
                                            : "text");
    if (statement->value)
        printer_expression(printer, statement->value, false);
    else
        printer_append_string(printer->text, statement->text, strlen(statement->text));
    put(printer, ");\n");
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
        default: g_assert_not_reached();
        }
    }
}

static void print_parameter(Printer *printer, const IrVariable *parameter) {
    static const char *const spaces[] = {
        [IR_PRIVATE] = "", [IR_GLOBAL] = "global ", [IR_CONSTANT] = "TABLE "};
    const bool is_fused = printer->dialect != DIALECT_FIRING;
    g_string_append_printf(printer->text, "%s%s%s %s%s",
                           printer->dialect == DIALECT_OPENCL ? spaces[parameter->space] : "",
                           parameter->read_only ? "const " : "", element_type(parameter),
                           !parameter->is_array                     ? ""
                           : is_fused && parameter->type == IR_WORD ? "*restrict "
                                                                    : "*",
                           printer_variable_name(printer, parameter));
}

void printer_prototype(Printer *printer, const IrFunction *function) {
    static const char *const heads[] = {[IR_INLINE_ANYHOW] = "static",
                                        [IR_INLINE_ALWAYS] = "MR_FUNCTION",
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

void printer_append_values(GString *text, IrType type, const MrScalar *values, int64_t count) {
    enum { LINE_LENGTH = 84 };
    g_string_append(text, "{");
    size_t line_start = 0;
    for (int64_t i = 0; i < count; i++) {
        const bool breaks = count > 8 && (i == 0 || text->len - line_start > LINE_LENGTH);
        line_start = breaks ? text->len : line_start;
        g_string_append_printf(text, "%s%s%s", i ? "," : "",
                               breaks ? "\n    "
                               : i    ? " "
                                      : "",
                               type == IR_WORD ? "{" : "");
        printer_append_scalar(text, type, values[i]);
        g_string_append(text, type == IR_WORD ? "}" : "");
    }
    g_string_append(text, count ? "}" : "0}");
}

static int64_t padded_length(const IrVariable *table) {
    return mr_divide_up(MAX(table->length, 1), PRINTER_TABLE_PADDING) * PRINTER_TABLE_PADDING;
}

int64_t printer_table_bytes(const Printer *printer) {
    int64_t bytes = 0;
    FOR_EACH (const IrVariable, table, printer->tables)
        bytes += padded_length(table) * (int64_t)sizeof(MrScalar);
    return bytes;
}

void printer_define_tables(Printer *printer, GString *text, GArray *buffer) {
    FOR_EACH (const IrVariable, table, printer->tables) {
        const char *name = printer_table_name(printer, table);
        const char *type = printer_type_name(table->type, false);
        if (printer->passes_tables) {
            const guint start = buffer->len;
            g_string_append_printf(text, "#define %s ((global const %s *)(tables + %u))\n", name,
                                   type, start);
            g_array_append_vals(buffer, table->values, table->length);
            g_array_set_size(buffer, start + (guint)padded_length(table));
            continue;
        }
        g_string_append_printf(text, "%s %s %s[%" G_GINT64_FORMAT "] = ",
                               printer->dialect == DIALECT_OPENCL ? "constant" : "static const",
                               type, name, padded_length(table));
        int32_t length = table->length;
        while (length > 0 && table->values[length - 1].i == 0)
            length--;
        printer_append_values(text, table->type, table->values, length);
        g_string_append(text, ";\n");
    }
    g_string_append(text, printer->tables->len ? "\n" : "");
}
