#include "frontend/graph/array_file.h"

#include <glib/gstdio.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_FILE = 1 << 30 };

static bool parse_value(const char *text, IrType type, MrScalar *value) {
    char *end = NULL;
    switch (type) {
    case IR_FLOAT: value->f = strtof(text, &end); return *end == 0;
    case IR_INT: break;
    case IR_BOOL:
    case IR_WORD: g_assert_not_reached();
    }
    /* Spreadsheets and NumPy write whole numbers as 3.0 or 3e+00. */
    const double number = strtod(text, &end);
    const bool is_whole =
        *end == 0 && number >= INT32_MIN && number <= INT32_MAX && number == floor(number);
    value->i = is_whole ? (int32_t)number : 0;
    return is_whole;
}

/* Returns how many there are, or -1 after an error. */
static int64_t parse_lines(Diagnostics *diagnostics, MrLocation location, const char *path,
                           char *text, IrType type, MrScalar *values, int32_t length) {
    int64_t count = 0;
    for (int line = 1; *text; line++) {
        char *end = text + strcspn(text, "\r\n");
        char *next = end + (*end != 0) + (end[0] == '\r' && end[1] == '\n');
        *end = 0;
        if (*g_strstrip(text) && count++ < length && !parse_value(text, type, &values[count - 1])) {
            g_autofree char *shown = g_strescape(text, NULL);
            diagnostics_error(diagnostics, location, "line %d of %s is not one %s: '%.40s'", line,
                              path, ir_types[type].name, shown);
            return -1;
        }
        text = next;
    }
    return count;
}

int64_t array_file_read(Diagnostics *diagnostics, MrLocation location, const char *path,
                        IrType type, MrScalar *values, int32_t length) {
    g_autofree char *text = NULL;
    g_autoptr(GError) failure = NULL;
    gsize size = 0;
    GStatBuf status;
    if (g_stat(path, &status) == 0 && (!S_ISREG(status.st_mode) || status.st_size > LARGEST_FILE)) {
        diagnostics_error(diagnostics, location, "%s is not a regular file of at most 1 GB", path);
    } else if (!g_file_get_contents(path, &text, &size, &failure)) {
        diagnostics_error(diagnostics, location, "%s", failure->message);
    } else if (memchr(text, 0, size)) {
        diagnostics_error(diagnostics, location, "%s is a UTF-16 or binary file; save it as UTF-8",
                          path);
    } else {
        const int64_t count = parse_lines(diagnostics, location, path,
                                          text + (g_str_has_prefix(text, "\xEF\xBB\xBF") ? 3 : 0),
                                          type, values, length);
        if (count > length)
            diagnostics_warning(diagnostics, location,
                                "%s has %d numbers, of which the first %d are used", path,
                                (int)count, length);
        if (count >= length)
            return (int64_t)size;
        if (count >= 0)
            diagnostics_error(diagnostics, location, "%s has only %d of the %d numbers needed",
                              path, (int)count, length);
    }
    return -1;
}
