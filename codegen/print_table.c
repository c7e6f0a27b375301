/* Constant data. */
#include "codegen/printer.h"
#include "common/flow.h"

#include <inttypes.h>

enum { LONGEST_LIST = 1 << 14 }; /* a C compiler reads a string far faster than a list of numbers */

static void append_values(GString *text, IrType type, const MrScalar *values, int64_t count) {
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

static void append_bytes(GString *text, const MrScalar *values, int64_t count) {
    enum { BYTES_IN_A_LINE = 32 };
    const unsigned char *bytes = (const unsigned char *)values;
    g_string_append(text, "{\"");
    for (int64_t i = 0; i < count * (int64_t)sizeof *values; i++) {
        const char escape[] = {'\\', 'x', "0123456789abcdef"[bytes[i] / 16],
                               "0123456789abcdef"[bytes[i] % 16]};
        if (i % BYTES_IN_A_LINE == 0)
            g_string_append(text, "\"\n    \"");
        g_string_append_len(text, escape, sizeof escape);
    }
    g_string_append(text, "\"}");
}

void printer_append_scalars(GString *text, const MrScalar *values, int64_t count) {
    if (count <= LONGEST_LIST) {
        g_string_append(text, "(const MrScalar[])");
        append_values(text, IR_WORD, values, count);
        return;
    }
    g_string_append_printf(text, "(const BYTES_OF(MrScalar, %" PRId64 "))", count);
    append_bytes(text, values, count);
    g_string_append(text, ".values");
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
        int32_t length = table->length;
        while (length > 0 && table->values[length - 1].i == 0)
            length--;
        if (length > LONGEST_LIST && printer->dialect != DIALECT_OPENCL) {
            g_string_append_printf(text, "static const BYTES_OF(%s, %" PRId64 ") %s_bytes = ", type,
                                   padded_length(table), name);
            append_bytes(text, table->values, length);
            g_string_append_printf(text, ";\n#define %s %s_bytes.values\n", name, name);
            continue;
        }
        g_string_append_printf(text, "%s %s %s[%" PRId64 "] = ",
                               printer->dialect == DIALECT_OPENCL ? "constant" : "static const",
                               type, name, padded_length(table));
        append_values(text, table->type, table->values, length);
        g_string_append(text, ";\n");
    }
    g_string_append(text, printer->tables->len ? "\n" : "");
}
