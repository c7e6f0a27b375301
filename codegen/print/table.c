/* Constant data. */
#include "codegen/print/printer.h"
#include "common/flow.h"

#include <inttypes.h>
#include <string.h>

enum { LONGEST_LIST = 1 << 14 }; /* a C compiler takes hundreds of bytes for each number */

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
        printer_append_scalar(text, type, mr_load_number(values + i, 1));
        g_string_append(text, type == IR_WORD ? "}" : "");
    }
    g_string_append(text, count ? "}" : "0}");
}

/* Gives the name of a symbol for the values, which go in a file of their own. */
static const char *name_data(Printer *printer, const MrScalar *values, int64_t count) {
    const size_t size = sizeof *values * (size_t)count;
    FOR_EACH (const SourceFile, file, printer->data)
        if (file->size == size && memcmp(file->text, values, size) == 0)
            return arena_format(printer->arena, "mr_data_%u", file_index);
    const guint number = printer->data->len;
    g_ptr_array_add(printer->data, ARENA_COPY(printer->arena, SourceFile,
                                              arena_format(printer->arena, "%s_data_%u.bin",
                                                           printer->unit, number),
                                              arena_copy(printer->arena, values, size), size));
    return arena_format(printer->arena, "mr_data_%u", number);
}

const char *printer_scalars(Printer *printer, const MrScalar *values, int64_t count) {
    if (count == 0 || count > LONGEST_LIST)
        return count ? name_data(printer, values, count) : NULL;
    g_autoptr(GString) text = g_string_new("(const MrScalar[])");
    append_values(text, IR_WORD, values, count);
    return arena_format(printer->arena, "%s", text->str);
}

void printer_declare_data(const Printer *printer, GString *text) {
    FOR_EACH (const SourceFile, file, printer->data)
        g_string_append_printf(text, "DATA_FILE(mr_data_%u, \"%s\");\n", file_index, file->name);
}

static int64_t padded_length(const IrVariable *table) {
    return mr_round_up(MAX(table->length, 1), PRINTER_TABLE_PADDING);
}

int64_t printer_table_bytes(const Printer *printer) {
    int64_t bytes = 0;
    FOR_EACH (const IrVariable, table, printer->tables)
        bytes += table->space == IR_CONSTANT ? padded_length(table) * (int64_t)sizeof(MrScalar) : 0;
    return bytes;
}

void printer_define_tables(Printer *printer, GString *text, GArray *buffer) {
    FOR_EACH (const IrVariable, table, printer->tables) {
        const char *name = printer_table_name(printer, table);
        const char *type = target_types[table->type].scalar;
        if (printer->spills_tables || (printer->passes_tables && table->space == IR_GLOBAL)) {
            const guint start = buffer->len;
            g_string_append_printf(text, "#define %s ((%sconst %s *)(tables + %u))\n", name,
                                   printer->target->spaces[IR_GLOBAL], type, start);
            g_array_append_vals(buffer, table->values, table->length);
            g_array_set_size(buffer, start + (guint)padded_length(table));
            continue;
        }
        const int32_t length = ir_trimmed_length(table->values, table->length);
        if (length > LONGEST_LIST && printer->target->links_data) {
            g_string_append_printf(text, "#define %s ((const %s *)%s)\n", name, type,
                                   name_data(printer, table->values, table->length));
            continue;
        }
        g_string_append_printf(text, "%s %s %s[%" PRId64 "] = ", printer->target->constant, type,
                               name, padded_length(table));
        append_values(text, table->type, table->values, length);
        g_string_append(text, ";\n");
    }
    g_string_append(text, printer->tables->len ? "\n" : "");
}

const IrVariable *printer_pack_table(Arena *arena, const IrVariable *table, int32_t *bits) {
    enum { MOST_WORDS = 16, WORD_BITS = 32 };
    if (table->storage != IR_TABLE || table->space != IR_CONSTANT || table->type != IR_INT ||
        table->length <= MOST_WORDS || table->length > MOST_WORDS * WORD_BITS)
        return NULL;
    uint64_t used = 0;
    for (int32_t i = 0; i < table->length; i++)
        used |= (uint32_t)table->values[i].i;
    for (*bits = 1; used >> *bits;)
        *bits *= 2;
    const int32_t count = (int32_t)mr_divide_up((int64_t)table->length * *bits, WORD_BITS);
    if (count > MOST_WORDS)
        return NULL;
    MrScalar *words = ARENA_ARRAY(arena, MrScalar, count);
    for (int32_t i = 0, place = 0; i < table->length; i++, place += *bits)
        words[place / WORD_BITS].i |= (int32_t)((uint32_t)table->values[i].i << place % WORD_BITS);
    return ir_table(arena, table->name, IR_INT, words, count);
}
