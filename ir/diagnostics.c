#include "ir/diagnostics.h"

enum { MOST_ERRORS_SHOWN = 20 };

Diagnostics *diagnostics_new(Arena *arena, FILE *stream) {
    return ARENA_COPY(arena, Diagnostics, .stream = stream,
                      .reported = arena_map(arena, NULL, NULL));
}

G_GNUC_PRINTF(4, 0)
static void report(Diagnostics *diagnostics, MrLocation location, const char *severity,
                   const char *format, va_list arguments) {
    /* One message for each severity and place in the source text. */
    const char *place = location.text + location.column - 1;
    if (g_hash_table_lookup(diagnostics->reported, place) == severity ||
        diagnostics->errors > MOST_ERRORS_SHOWN)
        return;
    g_hash_table_insert(diagnostics->reported, (gpointer)place, (gpointer)severity);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    mr_location_report(diagnostics->stream, location, severity, message);
}

bool diagnostics_error(Diagnostics *diagnostics, MrLocation location, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report(diagnostics, location, "error", format, arguments);
    va_end(arguments);
    diagnostics->errors++;
    return false;
}

void diagnostics_warning(Diagnostics *diagnostics, MrLocation location, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report(diagnostics, location, "warning", format, arguments);
    va_end(arguments);
}
