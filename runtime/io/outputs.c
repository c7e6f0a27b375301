#include "runtime/io/outputs.h"

#include "runtime/base/support.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

bool mr_output_start_draft(MrFile *file) {
    if (mr_file_is_standard(file) || !S_ISREG(file->status.st_mode) || file->status.st_size == 0)
        return true;
    const int draft = memfd_create("draft", MFD_CLOEXEC);
    if (draft < 0)
        return mr_file_fail(file, "write");
    file->old_descriptor = file->descriptor;
    file->descriptor = draft;
    file->is_draft = true;
    return true;
}

/* A device such as /dev/null keeps nothing that text could spoil. */
static bool is_on(const MrFile *file, const struct stat *stream) {
    return file->path && file->is_output && !S_ISCHR(stream->st_mode) &&
           file->status.st_dev == stream->st_dev && file->status.st_ino == stream->st_ino;
}

bool mr_outputs_keep_text_apart(MrFiles *files) {
    struct stat stream;
    bool is_binary = false;
    if (fstat(STDOUT_FILENO, &stream) != 0)
        return true;
    for (const MrFile *file = files->list; file < files->prints; file++)
        is_binary |= is_on(file, &stream) && file->coding != MR_CODING_TEXT;
    if (!is_binary)
        return true;
    if (is_on(files->stats, &stream) || is_on(files->trace, &stream))
        return mr_error("standard output carries binary samples, so %s needs a file",
                        is_on(files->stats, &stream) ? "--stats" : "--trace");
    const int samples = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (samples < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return mr_error("cannot send prints to standard error: %s", strerror(errno));
    for (MrFile *file = files->list; file < files->prints; file++)
        file->descriptor = file->descriptor == STDOUT_FILENO ? samples : file->descriptor;
    return true;
}

static bool copy_draft(const MrFile *file) {
    char buffer[1 << 16];
    for (off_t done = 0;;) {
        const ssize_t count = pread(file->descriptor, buffer, sizeof buffer, done);
        if (count <= 0)
            return count == 0;
        const ssize_t written = write(file->old_descriptor, buffer, count);
        if (written < 0)
            return false;
        done += written;
    }
}

static bool replace_with_draft(MrFile *file) {
    const int real = file->old_descriptor;
    const bool is_replaced = ftruncate(real, 0) == 0 && copy_draft(file) &&
                             lseek(real, lseek(file->descriptor, 0, SEEK_CUR), SEEK_SET) >= 0 &&
                             dup3(real, file->descriptor, O_CLOEXEC) >= 0;
    if (!is_replaced)
        mr_file_fail(file, "write");
    close(real);
    file->is_draft = false;
    return is_replaced;
}

bool mr_output_commit(MrFile *file) {
    if (file->is_committed)
        return true;
    file->is_committed = true;
    return (!file->is_draft || replace_with_draft(file)) &&
           (!file->recording || mr_recording_write(file));
}

void mr_output_discard(MrFile *file) {
    if (file->is_draft)
        close(file->old_descriptor);
    /* The path may be a link, which was there before. */
    char *created = file->was_created ? realpath(file->path, NULL) : NULL;
    if (created)
        unlink(created);
    free(created);
}
