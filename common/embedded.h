/* Files that the compiler carries inside itself, so that it works from any folder. */
#ifndef COMMON_EMBEDDED_H
#define COMMON_EMBEDDED_H

#include <stddef.h>
#include <string.h>

typedef struct {
    const char *path; /* as in the source or build tree */
    const char *data; /* followed by a zero byte */
    size_t size;
} MrEmbedded;

/* Written by the build; ends with a NULL path. */
extern const MrEmbedded mr_embedded[];

static inline const MrEmbedded *mr_embedded_find(const char *path) {
    for (const MrEmbedded *file = mr_embedded; file->path; file++)
        if (strcmp(file->path, path) == 0)
            return file;
    return NULL;
}

#endif
