/* Names and text from the user's program, made safe for generated code.
 *
 * A name from the source gets a trailing underscore, which no keyword, library function or macro
 * has without a leading one. The names that codegen makes up have none, so the two never meet. */
#include "codegen/print/printer.h"
#include "ir/transform/share.h"

#include <string.h>

Printer printer_new(Arena *arena, const Target *target) {
    return (Printer){arena,
                     g_string_new(NULL),
                     target,
                     .tables = arena_list(arena),
                     .sites = arena_list(arena),
                     .data = arena_list(arena),
                     .table_set = ir_table_set(arena),
                     .site_numbers = arena_map(arena, NULL, NULL),
                     .file_names = arena_map(arena, NULL, NULL),
                     .local_names = arena_map(arena, NULL, NULL),
                     .file_taken = arena_map(arena, g_str_hash, g_str_equal),
                     .local_taken = arena_map(arena, g_str_hash, g_str_equal)};
}

static const char *unique_name(Printer *printer, GHashTable *taken, const char *name,
                               const char *suffix) {
    char *stem =
        g_strcanon(arena_format(printer->arena, "%s%s", g_ascii_isalpha(name[0]) ? "" : "v", name),
                   G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS, '_');
    char *plain = arena_format(printer->arena, "%s%s", stem, suffix);
    int uses = GPOINTER_TO_INT(g_hash_table_lookup(taken, plain));
    char *candidate = plain;
    while (g_hash_table_contains(taken, candidate) ||
           g_hash_table_contains(printer->file_taken, candidate) ||
           g_hash_table_contains(printer->local_taken, candidate)) {
        uses = MAX(uses, 1) + 1;
        candidate = arena_format(printer->arena, "%s%d%s", stem, uses, suffix);
    }
    g_hash_table_insert(taken, candidate, GINT_TO_POINTER(1));
    g_hash_table_insert(taken, plain, GINT_TO_POINTER(uses));
    return candidate;
}

const char *printer_file_name(Printer *printer, const void *key, const char *name) {
    if (!g_hash_table_contains(printer->file_names, key))
        g_hash_table_insert(printer->file_names, (gpointer)key,
                            (gpointer)unique_name(printer, printer->file_taken, name, "_"));
    return g_hash_table_lookup(printer->file_names, key);
}

const char *printer_table_name(Printer *printer, const IrVariable *table) {
    table = ir_intern_table(printer->table_set, table);
    if (!g_hash_table_contains(printer->file_names, table)) {
        g_ptr_array_add(printer->tables, (gpointer)table);
        g_hash_table_insert(
            printer->file_names, (gpointer)table,
            (gpointer)unique_name(printer, printer->file_taken, table->name, "_table"));
    }
    return g_hash_table_lookup(printer->file_names, table);
}

const char *printer_variable_name(Printer *printer, const IrVariable *variable) {
    if (variable->storage == IR_TABLE)
        return printer_table_name(printer, variable);
    if (variable->storage == IR_STATIC)
        return variable->name;
    if (!g_hash_table_contains(printer->local_names, variable))
        g_hash_table_insert(printer->local_names, (gpointer)variable,
                            (gpointer)unique_name(printer, printer->local_taken, variable->name,
                                                  variable->verbatim ? "" : "_"));
    return g_hash_table_lookup(printer->local_names, variable);
}

const char *printer_site(Printer *printer, const MrSite *site) {
    if (!g_hash_table_contains(printer->site_numbers, site)) {
        g_hash_table_insert(printer->site_numbers, (gpointer)site,
                            arena_format(printer->arena, "&sites[%u]", printer->sites->len));
        g_ptr_array_add(printer->sites, (gpointer)site);
    }
    return g_hash_table_lookup(printer->site_numbers, site);
}

void printer_forget_locals(Printer *printer) {
    g_hash_table_remove_all(printer->local_names);
    g_hash_table_remove_all(printer->local_taken);
}

void printer_append_string(GString *text, const char *string, size_t length) {
    g_string_append_c(text, '"');
    for (const char *end = string + length; string < end; string++) {
        g_autofree char *part = g_strndup(string, strnlen(string, end - string));
        g_autofree char *escaped = g_strescape(part, NULL);
        /* Two question marks would start a trigraph. */
        for (const char *c = escaped; *c; c++)
            g_string_append(text, *c == '?' && c[1] == '?' ? "?\"\"" : (const char[]){*c, 0});
        string += strlen(part);
        if (string == end)
            break;
        g_string_append(text, "\\000");
    }
    g_string_append_c(text, '"');
}

void printer_append_text(GString *text, const char *string) {
    printer_append_string(text, string, strlen(string));
}

void printer_append_comment(GString *text, const char *comment) {
    g_string_append(text, "/* ");
    for (const char *c = comment; *c; c++)
        g_string_append_c(text, g_ascii_isprint(*c) && !strchr("*\\?", *c) ? *c : '_');
    g_string_append(text, " */");
}
