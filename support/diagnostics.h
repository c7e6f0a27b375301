/* Errors and warnings about the source, each shown with its line.
 *
 * The compiler has one stream for messages, which the driver hands to diagnostics_new. A problem
 * with a place in the source is reported here. Any other is returned to the driver or the tuner,
 * which report it with mr_error. A bug in the compiler itself aborts, in ir_verify_after. */
#ifndef SUPPORT_DIAGNOSTICS_H
#define SUPPORT_DIAGNOSTICS_H

#include "common/fault.h"
#include "support/arena.h"

#include <stdbool.h>

/* The statement that added an instance of a stream. The top-level stream has none. */
typedef struct Addition Addition;
struct Addition {
    const char *path;
    MrLocation location;
    const Addition *parent;
};

typedef struct {
    FILE *stream;
    int errors;
    GHashTable *reported;     /* instances of one filter would repeat each message */
    const Addition *instance; /* in which errors now arise; each is followed by the chain to it */
    bool was_shown;           /* the last message, and so its notes */
} Diagnostics;

Diagnostics *diagnostics_new(Arena *arena, FILE *stream);

/* Returns false, for callers that fail with it. */
bool diagnostics_error(Diagnostics *diagnostics, MrLocation location, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
void diagnostics_warning(Diagnostics *diagnostics, MrLocation location, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
void diagnostics_note(Diagnostics *diagnostics, MrLocation location, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
/* Notes the statements that led to an instance, from the innermost. */
void diagnostics_trace(Diagnostics *diagnostics, const Addition *instance);

/* Whether there have been so many errors that no more are shown. */
bool diagnostics_are_full(const Diagnostics *diagnostics);

#endif
