/* The bytes of files and pipes. */
#include "common/printing.h"
#include "runtime/base/support.h"
#include "runtime/io/parts.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

void mr_files_stop(MrFiles *files) {
    files->is_stopping = true;
    if (files->alarm > 0)
        eventfd_write(files->alarm, 1);
}

static bool poll_descriptor(const MrFile *file, double deadline) {
    struct pollfd waits[] = {{file->descriptor, .events = POLLIN},
                             {file->files->alarm, .events = POLLIN}};
    for (;;) {
        const double left = fmin(fmax(0, deadline - mr_seconds()), 3600);
        const struct timespec timeout = {(time_t)left, (long)(1e9 * (left - floor(left)))};
        const int count = ppoll(waits, 2, &timeout, NULL);
        if (count > 0 || (count < 0 && errno != EINTR))
            return true;
        if (mr_seconds() >= deadline)
            return false;
    }
}

bool mr_file_is_ready_by(const MrFile *file, double deadline) {
    return file->medium && file->medium->is_ready_by ? file->medium->is_ready_by(file, deadline)
                                                     : poll_descriptor(file, deadline);
}

void mr_file_give_up(MrFile *file) {
    file->is_exhausted = true;
    file->files->has_failed = true;
}

static int64_t transfer_in_parts(MrFile *file, void *buffer, int64_t bytes) {
    const off_t start = lseek(file->descriptor, 0, SEEK_CUR);
    const int64_t count =
        start < 0 ? -1 : mr_transfer_parts(file, file->descriptor, buffer, bytes, start);
    return count < 0 || lseek(file->descriptor, start + count, SEEK_SET) < 0 ? -1 : count;
}

static int64_t transfer(MrFile *file, void *buffer, int64_t bytes) {
    const int64_t count = file->medium ? file->medium->transfer(file, buffer, bytes)
                          : mr_count_parts(file, bytes) > 1 ? transfer_in_parts(file, buffer, bytes)
                          : file->is_output                 ? write(file->descriptor, buffer, bytes)
                                                            : read(file->descriptor, buffer, bytes);
    file->position += mr_max(count, 0);
    return count;
}

int64_t mr_file_read(MrFile *file, void *buffer, int64_t bytes) {
    for (;;) {
        if (file->is_live && !file->medium)
            mr_file_is_ready_by(file, HUGE_VAL);
        const int64_t count = file->files->is_stopping ? 0 : transfer(file, buffer, bytes);
        if (count < 0 && (errno == EINTR || errno == EAGAIN))
            continue;
        file->is_exhausted = count == 0;
        if (count >= 0)
            return count;
        mr_file_fail(file, "read");
        mr_file_give_up(file);
        return 0;
    }
}

bool mr_file_write(MrFile *file, const void *buffer, int64_t bytes) {
    for (int64_t done = 0; done < bytes && !file->is_abandoned;) {
        const int64_t count = transfer(file, (char *)buffer + done, bytes - done);
        done += mr_max(count, 0);
        if (count >= 0 || errno == EINTR)
            continue;
        if (errno == EAGAIN) {
            poll(&(struct pollfd){file->descriptor, .events = POLLOUT}, 1, -1);
        } else if (errno == EPIPE) {
            file->is_abandoned = true;
            mr_files_stop(file->files);
        } else {
            return mr_file_fail(file, "write");
        }
    }
    return true;
}

bool mr_file_print(MrFile *prints, const char *text, int64_t bytes) {
    bool is_error = false;
    for (int64_t done = 0, length = 0; done < bytes; done += length + 2) {
        length = (int64_t)strnlen(text + done, bytes - done);
        const int escape = done + length + 1 < bytes ? text[done + length + 1] : MR_ESCAPE_OUTPUT;
        const int64_t shown = length + (escape == MR_ESCAPE_ZERO);
        if (is_error && prints->medium && prints->medium->print_error)
            prints->medium->print_error(prints, text + done, shown);
        else if (is_error)
            fwrite(text + done, 1, shown, stderr);
        else if (!mr_file_write(prints, text + done, shown))
            return false;
        is_error = escape == MR_ESCAPE_ZERO ? is_error : escape == MR_ESCAPE_ERROR;
    }
    return true;
}
