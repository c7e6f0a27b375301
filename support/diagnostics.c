#include "support/diagnostics.h"

enum { MOST_ERRORS_SHOWN = 20, LONGEST_CHAIN = 8 };

Diagnostics *diagnostics_new(Arena *arena, FILE *stream) {
    return ARENA_COPY(arena, Diagnostics, .stream = stream,
                      .reported = arena_map(arena, NULL, NULL),
                      .libraries = arena_map(arena, g_str_hash, g_str_equal));
}

void diagnostics_add_library(Diagnostics *diagnostics, const char *path) {
    g_hash_table_add(diagnostics->libraries, (gpointer)path);
}

bool diagnostics_is_in_library(const Diagnostics *diagnostics, MrLocation location) {
    return g_hash_table_contains(diagnostics->libraries, location.file);
}

const Addition *diagnostics_find_own(const Diagnostics *diagnostics, const Addition *instance) {
    while (instance && diagnostics_is_in_library(diagnostics, instance->location))
        instance = instance->parent;
    return instance;
}

static void show(const Diagnostics *diagnostics, MrLocation location, const char *severity,
                 const char *message) {
    mr_location_report(diagnostics->stream, location, severity, message);
    if (diagnostics->copy)
        mr_location_report(diagnostics->copy, location, severity, message);
}

/* Shows one message for each severity and place in the source text. */
static void report(Diagnostics *diagnostics, MrLocation location, const char *severity,
                   const char *message, bool blames_user) {
    const Addition *own = blames_user || diagnostics_is_in_library(diagnostics, location)
                              ? diagnostics_find_own(diagnostics, diagnostics->instance)
                              : NULL;
    const MrLocation lead = own ? own->location : location;
    const char *place = lead.text + lead.column - 1;
    diagnostics->was_shown = g_hash_table_lookup(diagnostics->reported, place) != severity &&
                             !diagnostics_are_full(diagnostics);
    if (!diagnostics->was_shown)
        return;
    g_hash_table_insert(diagnostics->reported, (gpointer)place, (gpointer)severity);
    show(diagnostics, lead, severity, message);
    if (own)
        diagnostics_note(diagnostics, location, "the %s arises here", severity);
}

static void report_error(Diagnostics *diagnostics, MrLocation location, const char *message,
                         bool blames_user) {
    report(diagnostics, location, "error", message, blames_user);
    diagnostics_trace(diagnostics, diagnostics->instance);
    diagnostics->errors++;
}

bool diagnostics_error(Diagnostics *diagnostics, MrLocation location, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    report_error(diagnostics, location, message, false);
    return false;
}

void diagnostics_misuse(Diagnostics *diagnostics, MrLocation location, const char *message) {
    report_error(diagnostics, location, message, true);
}

void diagnostics_warning(Diagnostics *diagnostics, MrLocation location, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    report(diagnostics, location, "warning", message, false);
}

void diagnostics_note(Diagnostics *diagnostics, MrLocation location, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (diagnostics->was_shown)
        show(diagnostics, location, "note", message);
}

void diagnostics_trace(Diagnostics *diagnostics, const Addition *instance) {
    for (int shown = 0; instance && diagnostics->was_shown; instance = instance->parent, shown++)
        if (shown < LONGEST_CHAIN || !instance->parent)
            diagnostics_note(diagnostics, instance->location, "in %s, %s here", instance->path,
                             instance->is_call ? "called" : "added");
}

bool diagnostics_are_full(const Diagnostics *diagnostics) {
    return diagnostics->errors >= MOST_ERRORS_SHOWN;
}
