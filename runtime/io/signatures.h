/* Files that must not be taken for raw samples. A signature is the first bytes that every file of
 * some format has. Each one here is long enough that samples will not have it by chance. */
#ifndef RUNTIME_IO_SIGNATURES_H
#define RUNTIME_IO_SIGNATURES_H

#include "runtime/io/files.h"

enum { MR_SIGNATURE_SIZE = 16 }; /* bytes */

typedef struct {
    const char *name;       /* for messages, with its article */
    const char *format;     /* that reads it, or NULL */
    const char *advice;     /* if none does */
    const char *extensions; /* that are refused, each between spaces */
    const char *start;      /* in which ? stands for any byte, and _ for a zero */
} MrSignature;

/* NULL if there is none. */
const MrSignature *mr_find_signature(const void *bytes, int64_t size);
/* Fails, after a message, if the extension is that of a known format that no codec handles. */
bool mr_check_extension(const MrFile *file, const char *extension);

/* These two are for an input of raw samples, and fail after a message. The first looks at a regular
 * file before the run, and gives it the format that it shows, if its name said nothing. The second
 * takes the first bytes of a pipe. */
bool mr_check_raw_file(MrFile *file);
bool mr_check_raw_start(const MrFile *file, const void *bytes, int64_t size);

#endif
