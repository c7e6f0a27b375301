/* Tar and zip archives, through libarchive, which is loaded only for a run that has one. A member
 * is a file within an archive. Every function here that fails does so after a message. */
#ifndef RUNTIME_IO_ARCHIVE_H
#define RUNTIME_IO_ARCHIVE_H

#include "runtime/io/files.h"

typedef struct archive MrArchive;

bool mr_archive_can_load(const MrFile *file);

/* Reads from the start of a descriptor that can seek. `file` is for messages. Returns NULL if it
 * fails. */
MrArchive *mr_archive_open(const MrFile *file, int descriptor);
/* Goes on to the next member, and gives NULL as its path if there is none. */
bool mr_archive_next(const MrFile *file, MrArchive *archive, const char **path, int64_t *size);
/* From that member. Returns 0 at its end, or -1. */
int64_t mr_archive_read(const MrFile *file, MrArchive *archive, void *buffer, int64_t bytes);

/* Writes to the output, compressed as the end of its name says. Returns NULL if it fails. */
MrArchive *mr_archive_create(MrFile *file);
bool mr_archive_add(const MrFile *file, MrArchive *archive, const char *path, int64_t size);
bool mr_archive_write(const MrFile *file, MrArchive *archive, const void *buffer, int64_t bytes);
bool mr_archive_finish(const MrFile *file, MrArchive *archive);

/* Takes either kind, or NULL. */
void mr_archive_free(MrArchive *archive);

#endif
