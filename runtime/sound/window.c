#include "runtime/sound/window.h"

#include "runtime/base/support.h"
#include "runtime/io/parts.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NARROWEST = 256 << 10, READ_AHEAD = 4096 }; /* bytes */

MrWindow mr_window_open(MrFile *file) {
    const int64_t origin =
        file->is_live || file->medium ? -1 : lseek(file->descriptor, 0, SEEK_CUR);
    return (MrWindow){file, origin < 0 ? -1 : file->descriptor, origin,
                      .bytes = MR_NEW(uint8_t, NARROWEST), .capacity = NARROWEST};
}

void mr_window_close(MrWindow *window) {
    if (window->copy)
        fclose(window->copy);
    free(window->bytes);
}

static void drop_before(MrWindow *window, int64_t offset) {
    const int64_t dropped = mr_max(0, mr_min(offset - window->start, window->size));
    window->start += dropped;
    window->size -= dropped;
    memmove(window->bytes, window->bytes + dropped, dropped ? window->size : 0);
}

static void reserve(MrWindow *window, int64_t size) {
    if (size <= window->capacity)
        return;
    uint8_t *old = window->bytes;
    window->capacity = 2 * size;
    window->bytes = memcpy(MR_NEW(uint8_t, window->capacity), old, window->size);
    free(old);
}

static int64_t read_file(MrWindow *window, int64_t offset, void *buffer, int64_t most) {
    MrFile *file = window->file;
    if (offset >= MR_ENDLESS / 2)
        return 0;
    const int64_t count =
        mr_transfer_parts(file, window->descriptor, buffer, most, window->origin + offset);
    if (!window->copy)
        file->position += mr_max(0, count);
    if (count < 0 && !file->files->has_failed) {
        mr_file_fail(file, "read");
        mr_file_give_up(file);
    }
    return mr_max(0, count);
}

static void fill_from_file(MrWindow *window, int64_t offset, int64_t most) {
    window->start = offset;
    window->size = 0;
    most = mr_max(most, READ_AHEAD);
    reserve(window, most);
    window->size = read_file(window, offset, window->bytes, most);
}

/* It reads no further than it was asked to, since a wait for the pipe does not see these bytes. */
static void fill_from_pipe(MrWindow *window, int64_t needed, int64_t wanted) {
    MrFile *file = window->file;
    while (window->start + window->size < needed && !window->has_ended) {
        drop_before(window, window->released);
        const int64_t count = mr_min(wanted - window->start - window->size, NARROWEST / 2);
        reserve(window, window->size + count);
        const int64_t got = mr_file_read(file, window->bytes + window->size, count);
        window->size += got;
        window->has_ended = got == 0;
        /* A decoder may still hold samples. */
        file->is_exhausted = file->files->has_failed;
    }
}

MrBytes mr_window_look(MrWindow *window, int64_t offset, int64_t least, int64_t most) {
    if (offset < 0 || offset >= MR_ENDLESS || least > MR_WIDEST_WINDOW)
        return (MrBytes){window->bytes, 0};
    most = mr_min(most, MR_WIDEST_WINDOW);
    if (!mr_window_is_seekable(window)) {
        if (offset + least - window->released <= MR_WIDEST_WINDOW)
            fill_from_pipe(window, offset + least, offset + most);
    } else if (offset < window->start || offset + least > window->start + window->size) {
        fill_from_file(window, offset, most);
    }
    const int64_t skipped = offset - window->start;
    if (skipped < 0 || skipped > window->size)
        return (MrBytes){window->bytes, 0};
    return (MrBytes){window->bytes + skipped, mr_min(most, window->size - skipped)};
}

int64_t mr_window_read(MrWindow *window, int64_t offset, void *buffer, int64_t least,
                       int64_t most) {
    if (mr_window_is_seekable(window))
        return read_file(window, offset, buffer, most);
    const MrBytes found = mr_window_look(window, offset, least, most);
    memcpy(buffer, found.bytes, found.size);
    return found.size;
}

const uint8_t *mr_window_at(MrWindow *window, int64_t offset, int64_t count) {
    const MrBytes found = mr_window_look(window, offset, count, count);
    return found.size == count ? found.bytes : NULL;
}

bool mr_window_has_text(MrWindow *window, int64_t offset, const char *text) {
    const uint8_t *found = mr_window_at(window, offset, (int64_t)strlen(text));
    return found && memcmp(found, text, strlen(text)) == 0;
}

void mr_window_release(MrWindow *window, int64_t offset) {
    window->released = mr_max(window->released, offset);
}

bool mr_window_copy_pipe(MrWindow *window) {
    if (mr_window_is_seekable(window))
        return true;
    window->copy = tmpfile();
    const int64_t first = window->released;
    bool is_stored = window->copy != NULL;
    for (int64_t count = 1; is_stored && count; window->released += count) {
        const MrBytes part = mr_window_look(window, window->released, 1, NARROWEST);
        count = part.size;
        is_stored = fwrite(part.bytes, 1, count, window->copy) == (size_t)count;
    }
    if (!is_stored || fflush(window->copy) != 0)
        return mr_file_fail(window->file, "make a temporary copy of");
    window->descriptor = fileno(window->copy);
    window->origin = -first;
    return true;
}

int64_t mr_window_length(const MrWindow *window) {
    struct stat status;
    return fstat(window->descriptor, &status) == 0 ? status.st_size - window->origin : 0;
}

int64_t mr_number_at(const uint8_t *bytes, int size, bool is_big_endian) {
    uint64_t number = 0;
    for (int i = 0; i < size; i++)
        number = number << 8 | bytes[is_big_endian ? i : size - 1 - i];
    return number < MR_ENDLESS ? (int64_t)number : MR_ENDLESS;
}
