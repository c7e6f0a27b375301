#include "runtime/io/spool.h"

#include "runtime/base/support.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PIECE = 1 << 16 };

static int open_in(const char *folder, int length) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s/.millrace-XXXXXX", length, folder);
    const int spool = mkostemp(path, O_CLOEXEC);
    if (spool >= 0)
        unlink(path);
    return spool;
}

int mr_spool_open(const MrFile *file) {
    const char *slash = strrchr(file->path, '/');
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : "/tmp";
    int spool = -1;
    if (file->is_output && !mr_file_is_standard(file) && S_ISREG(file->status.st_mode))
        spool = slash ? open_in(file->path, (int)(slash - file->path)) : open_in(".", 1);
    if (spool < 0)
        spool = open_in(folder, (int)strlen(folder));
    if (spool < 0)
        mr_error("%s needs a temporary file in %s: %s", mr_file_name(file), folder,
                 strerror(errno));
    return spool;
}

int mr_spool_input(MrFile *file) {
    const int spool = mr_spool_open(file);
    char piece[PIECE];
    bool is_stored = spool >= 0;
    for (int64_t size = 0; is_stored && (size = mr_file_read(file, piece, sizeof piece));) {
        errno = ENOSPC;
        is_stored = write(spool, piece, size) == size || mr_file_fail(file, "store a copy of");
    }
    file->is_exhausted = false;
    if (is_stored && !file->files->has_failed)
        return spool;
    if (spool >= 0)
        close(spool);
    return -1;
}

bool mr_spool_drain(MrFile *file, int spool, bool (*write_piece)(MrFile *, const void *, int64_t)) {
    char piece[PIECE];
    for (off_t done = 0;;) {
        const ssize_t size = pread(spool, piece, sizeof piece, done);
        if (size <= 0)
            return size == 0 || mr_file_fail(file, "write");
        if (!write_piece(file, piece, size))
            return false;
        done += size;
    }
}
