/* Errors and warnings about the source. */
#ifndef IR_DIAGNOSTICS_H
#define IR_DIAGNOSTICS_H

#include "common/fault.h"
#include "ir/arena.h"

#include <stdbool.h>

typedef struct {
    FILE *stream;
    int errors;
    GHashTable *reported; /* instances of one filter would repeat each message */
} Diagnostics;

Diagnostics *diagnostics_new(Arena *arena, FILE *stream);

/* Returns false, for callers that fail with it. */
bool diagnostics_error(Diagnostics *diagnostics, MrLocation location, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
void diagnostics_warning(Diagnostics *diagnostics, MrLocation location, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

#endif
