#include "runtime/io/outputs.h"

#include <fcntl.h>
#include <stdlib.h>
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
