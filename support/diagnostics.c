#include "support/diagnostics.h"

enum { MOST_ERRORS_SHOWN = 20, LONGEST_CHAIN = 8 };

Diagnostics *diagnostics_new(Arena *arena, FILE *stream) {
    return ARENA_COPY(arena, Diagnostics, .stream = stream,
                      .reported = arena_map(arena, NULL, NULL));
}

G_GNUC_PRINTF(4, 0)
static void report(Diagnostics *diagnostics, MrLocation location, const char *severity,
                   const char *format, va_list arguments) {
    /* One message for each severity and place in the source text. */
    const char *place = location.text + location.column - 1;
    diagnostics->was_shown = g_hash_table_lookup(diagnostics->reported, place) != severity &&
                             !diagnostics_are_full(diagnostics);
    if (!diagnostics->was_shown)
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
    diagnostics_trace(diagnostics, diagnostics->instance);
    diagnostics->errors++;
    return false;
}

void diagnostics_warning(Diagnostics *diagnostics, MrLocation location, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report(diagnostics, location, "warning", format, arguments);
    va_end(arguments);
}

void diagnostics_note(Diagnostics *diagnostics, MrLocation location, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (diagnostics->was_shown)
        mr_location_report(diagnostics->stream, location, "note", message);
}

void diagnostics_trace(Diagnostics *diagnostics, const Addition *instance) {
    for (int shown = 0; instance && diagnostics->was_shown; instance = instance->parent, shown++)
        if (shown < LONGEST_CHAIN || !instance->parent)
            diagnostics_note(diagnostics, instance->location, "in %s, added here", instance->path);
}

bool diagnostics_are_full(const Diagnostics *diagnostics) {
    return diagnostics->errors >= MOST_ERRORS_SHOWN;
}
