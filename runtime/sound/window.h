/* A window gives the bytes of an input by their offsets, whether it is a file or a pipe. Of a pipe,
 * it keeps what has been read and not yet released, so that a parser can look ahead and go back. */
#ifndef RUNTIME_SOUND_WINDOW_H
#define RUNTIME_SOUND_WINDOW_H

#include "runtime/io/files.h"

enum { MR_WIDEST_WINDOW = 32 << 20 }; /* bytes */

typedef struct {
    MrFile *file;
    int descriptor; /* that can be read at any offset, or -1 */
    int64_t origin; /* the descriptor's offset for the window's 0 */
    FILE *copy;
    uint8_t *bytes;
    int64_t start, size, capacity; /* of those bytes */
    int64_t released;
    bool has_ended; /* of a pipe */
} MrWindow;

typedef struct {
    const uint8_t *bytes;
    int64_t size;
} MrBytes;

MrWindow mr_window_open(MrFile *file);
void mr_window_close(MrWindow *window);
static inline bool mr_window_is_seekable(const MrWindow *window) {
    return window->descriptor >= 0;
}

/* Waits for `least` bytes, and gives up to `most`, which last until the next call. It gives fewer
 * if the input ends, and none that a pipe would need a wider window for. */
MrBytes mr_window_look(MrWindow *window, int64_t offset, int64_t least, int64_t most);
/* The same, into a buffer. Returns their number. */
int64_t mr_window_read(MrWindow *window, int64_t offset, void *buffer, int64_t least, int64_t most);
/* Exactly so many bytes, or NULL. */
const uint8_t *mr_window_at(MrWindow *window, int64_t offset, int64_t count);
bool mr_window_has_text(MrWindow *window, int64_t offset, const char *text);
/* Says that no byte before this offset will be wanted again. */
void mr_window_release(MrWindow *window, int64_t offset);
/* Makes a pipe seekable, by copying all of it to a temporary file. Fails after a message. */
bool mr_window_copy_pipe(MrWindow *window);
/* Of a seekable window. */
int64_t mr_window_length(const MrWindow *window);

/* An unsigned number of up to 8 bytes. One of 2^62 or more gives MR_ENDLESS. */
int64_t mr_number_at(const uint8_t *bytes, int size, bool is_big_endian);
#define MR_ENDLESS ((int64_t)1 << 62)

#endif
