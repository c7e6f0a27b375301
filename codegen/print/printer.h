/* Prints the IR in the language of a target. A printer holds the text of one file, and the names,
 * tables and sites (source locations of checks) that the text uses. */
#ifndef CODEGEN_PRINT_PRINTER_H
#define CODEGEN_PRINT_PRINTER_H

#include "codegen/target/target.h"

typedef struct {
    const char *name, *text;
    size_t size; /* of binary data; 0 for text */
} SourceFile;

/* One file of code. */
typedef struct {
    Arena *arena;
    GString *text;
    const Target *target;
    bool counts_trips;  /* while loops and calls let the run time suspend the firing */
    const char *unit;   /* of host code: the name of its file, without ".c" */
    bool casts_items;   /* GCC vectorises no loop that reaches them as members of a union */
    bool passes_tables; /* every function is handed the buffer of global tables */
    bool spills_tables; /* the constant ones are in that buffer too */
    GPtrArray *tables;  /* IrVariable: those in use, each content once */
    GPtrArray *sites;   /* MrSite: those in use */
    GPtrArray *data;    /* SourceFile: the long tables of a host program */
    GHashTable *table_set, *site_numbers;
    GHashTable *file_names, *local_names; /* table, function or variable to its name */
    GHashTable *file_taken, *local_taken; /* name to how often it was asked for */
    unsigned types; /* bit (1 << type) for each wide type that the text uses */
    int indent;
} Printer;

/* Tables are padded to this many scalars, so that a whole vector can be loaded from any of them. */
enum { PRINTER_TABLE_PADDING = 16 };

static inline void printer_put(Printer *printer, const char *text) {
    g_string_append(printer->text, text);
}

/* Appends as printf does. */
#define PRINTF(printer, ...) g_string_append_printf((printer)->text, __VA_ARGS__)

Printer printer_new(Arena *arena, const Target *target);

/* names.c */

/* A name for the file that no keyword, macro or other name has. */
const char *printer_file_name(Printer *printer, const void *key, const char *name);
const char *printer_table_name(Printer *printer, const IrVariable *table);
const char *printer_variable_name(Printer *printer, const IrVariable *variable);
void printer_forget_locals(Printer *printer);
/* A pointer to its entry in the file's table of sites. */
const char *printer_site(Printer *printer, const MrSite *site);
/* Any text, as a C string or within a comment. */
void printer_append_string(GString *text, const char *string, size_t length);
void printer_append_text(GString *text, const char *string);
void printer_append_comment(GString *text, const char *comment);

/* expression.c */

void printer_append_scalar(GString *text, IrType type, MrNumber value);
/* With `lanes`, a shared value is spread over the lanes. */
void printer_expression(Printer *printer, const IrExpression *expression, bool lanes);
/* An element or scalar, as a value or as the target of an assignment. */
void printer_access(Printer *printer, const IrVariable *variable, const IrExpression *index,
                    IrType type);
void printer_pointer(Printer *printer, const IrVariable *variable, const IrExpression *offset);

/* The name of a type, or with `lanes` of its vector. */
const char *printer_type(Printer *printer, IrType type, bool lanes);
/* Text for the start of the file, which makes the prelude define the wide types that it uses. */
const char *printer_wide_options(const Printer *printer);

/* statement.c */

void printer_line(Printer *printer, const char *format, ...) G_GNUC_PRINTF(2, 3);
void printer_block(Printer *printer, IrBlock block);
void printer_prototype(Printer *printer, const IrFunction *function);
void printer_function(Printer *printer, const IrFunction *function);

/* table.c */

/* Defines the tables in use, as arrays or as places in a buffer, whose contents are then appended.
 */
void printer_define_tables(Printer *printer, GString *text, GArray *buffer);
/* An array of MrScalar, as an expression in the host's C; NULL if it is empty. */
const char *printer_scalars(Printer *printer, const MrScalar *values, int64_t count);
/* Declares the files of long data. Call it after the two above, but put its text before theirs. */
void printer_declare_data(const Printer *printer, GString *text);
/* A table of small ints, with so many bits for each, if that makes it short enough to be looked up
 * in registers; or NULL. */
const IrVariable *printer_pack_table(Arena *arena, const IrVariable *table, int32_t *bits);
/* The size of the constant tables in use. */
int64_t printer_table_bytes(const Printer *printer);

#endif
