/* Prints the tables of common/program.h as designated initialisers, so that the C compiler checks
 * them against that header. Members that are zero are left out. */
#ifndef CODEGEN_HOST_INITIALISER_H
#define CODEGEN_HOST_INITIALISER_H

#include "codegen/print/printer.h"

#include <inttypes.h>

/* At most one of its values is set. `text` is quoted, and `code` is not. */
typedef struct {
    const char *name, *code, *text;
    int64_t number;
    double real;
    bool flag;
} Member;

#define IF_TYPE(Type, value, otherwise) _Generic(value, Type : value, default : otherwise)
#define IF_INT(value) _Generic(value, bool : 0, double : 0, const char * : 0, default : value)
#define SET(member, value)                                                                         \
    ((Member){#member, NULL, IF_TYPE(const char *, value, NULL), IF_INT(value),                    \
              IF_TYPE(double, value, 0), IF_TYPE(bool, value, false)})
#define COPY(record, member) SET(member, (record)->member)
#define CODE(member, value) ((Member){#member, .code = (value)})

/* Appends the members, to a record that is open. */
void initialiser_members(Printer *printer, const Member *members, size_t count);
#define MEMBERS(printer, ...)                                                                      \
    initialiser_members(printer, (const Member[]){__VA_ARGS__},                                    \
                        sizeof((const Member[]){__VA_ARGS__}) / sizeof(Member))
/* Likewise, after text that opens a record. */
#define OPEN(printer, opening, ...) (printer_put(printer, opening), MEMBERS(printer, __VA_ARGS__))
#define RECORD(printer, opening, ...)                                                              \
    (OPEN(printer, opening, __VA_ARGS__), printer_put(printer, "}, "))

#endif
