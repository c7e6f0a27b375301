/* A GPU takes its input faster than one thread copies it from the page cache. So a team of threads
 * shares a long read or write of a regular file, each with a part of it. The file's `threads` says
 * how many there may be, and they start when they are first needed. */
#ifndef RUNTIME_IO_PARTS_H
#define RUNTIME_IO_PARTS_H

#include "runtime/io/files.h"

/* Into how many parts it would cut so many bytes. */
int64_t mr_count_parts(const MrFile *file, int64_t bytes);
/* As pread or pwrite. A write must be at the end of the file. */
int64_t mr_transfer_parts(MrFile *file, int descriptor, void *buffer, int64_t bytes,
                          int64_t offset);
/* The team may be NULL. */
void mr_team_destroy(MrTeam *team);

#endif
