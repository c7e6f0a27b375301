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

/* The statement that added an instance of a stream, or that called a function. The top-level stream
 * has none. */
typedef struct Addition Addition;
struct Addition {
    const char *path;
    MrLocation location;
    const Addition *parent;
    bool is_call;
};

typedef struct {
    FILE *stream;
    FILE *copy; /* gets every message too, unless it is NULL */
    int errors;
    GHashTable *reported;     /* instances of one filter would repeat each message */
    const Addition *instance; /* in which errors now arise; each is followed by the chain to it */
    GHashTable *libraries;    /* the paths of the imported files */
    bool was_shown;           /* the last message, and so its notes */
} Diagnostics;

Diagnostics *diagnostics_new(Arena *arena, FILE *stream);

void diagnostics_add_library(Diagnostics *diagnostics, const char *path);
bool diagnostics_is_in_library(const Diagnostics *diagnostics, MrLocation location);
/* The innermost of these statements that is not in a library, or NULL. */
const Addition *diagnostics_find_own(const Diagnostics *diagnostics, const Addition *instance);

/* An error in a library is shown at the user's own statement that led there, if there is one.
 * Returns false, for callers that fail with it. */
bool diagnostics_error(Diagnostics *diagnostics, MrLocation location, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
/* An error that is the fault of whoever added the stream, wherever that is defined. */
void diagnostics_misuse(Diagnostics *diagnostics, MrLocation location, const char *message);
void diagnostics_warning(Diagnostics *diagnostics, MrLocation location, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
void diagnostics_note(Diagnostics *diagnostics, MrLocation location, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
/* Notes the statements that led to an instance, from the innermost. */
void diagnostics_trace(Diagnostics *diagnostics, const Addition *instance);

/* Whether there have been so many errors that no more are shown. */
bool diagnostics_are_full(const Diagnostics *diagnostics);

#endif
