/* The one interface to every source and sink. A medium is where the bytes of an input come from, or
 * where those of an output go: a descriptor, which may be a file or a pipe; part of an archive;
 * another process; or the memory of a library's caller. The codecs of formats.h lie above it. */
#ifndef RUNTIME_IO_MEDIUM_H
#define RUNTIME_IO_MEDIUM_H

#include "runtime/base/graph.h"
#include "runtime/io/formats.h"

typedef struct {
    /* Reads or writes the next bytes, as read and write do. */
    int64_t (*transfer)(const MrFile *file, void *buffer, int64_t bytes);
    /* Whether a live input could be read without waiting, at some time by mr_seconds. If this is
     * NULL, the file's descriptor is asked. */
    bool (*is_ready_by)(const MrFile *file, double deadline);
    /* Of prints: takes the text for standard error. If this is NULL, the text goes there. */
    void (*print_error)(const MrFile *file, const char *text, int64_t bytes);
} MrMedium;

/* A medium that is memory also has a portion: the part of the stream that is at hand, which a
 * library's caller moves on with each call. The run does not wait at the end of a portion, but
 * pauses. Batches may use its memory in place; see runtime/schedule/loans.h. */
typedef struct {
    MrRange span;     /* positions on the file's channel */
    int64_t position; /* the next to be read or written */
    char *samples;    /* of the span, in the file's coding; NULL if they are no longer there */
    const void *card; /* the `id` of the device that holds them, or NULL for the host */
    bool is_last;     /* an input ends with it */
} MrPortion;

#endif
