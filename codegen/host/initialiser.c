#include "codegen/host/initialiser.h"

#include <string.h>

enum { LINE_LENGTH = 76 }; /* beyond which the next member starts a new line */

void initialiser_members(Printer *printer, const Member *members, size_t count) {
    GString *text = printer->text;
    for (const Member *member = members; member < members + count; member++) {
        const char *code = member->flag ? "true" : member->code;
        if (!code && !member->text && !member->number && !member->real)
            continue;
        if (text->len > LINE_LENGTH && !strchr(text->str + text->len - LINE_LENGTH, '\n'))
            printer_put(printer, "\n        ");
        PRINTF(printer, ".%s = %s", member->name, code ? code : "");
        if (member->text)
            printer_append_text(text, member->text);
        else if (member->real)
            PRINTF(printer, "%.17g", member->real);
        else if (member->number)
            PRINTF(printer, "%" PRId64, member->number);
        printer_put(printer, ", ");
    }
}
