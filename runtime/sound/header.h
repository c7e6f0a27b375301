/* The headers of WAV, RF64, Wave64, AIFF, CAF and AU files. These are read here because libsndfile
 * neither tells what length a header states, nor reads past it. All but AU consist of chunks, each
 * of which starts with a name and a size.
 *
 * A header may have up to MR_MOST_CHUNKS chunks, and in a pipe must fit in a window. */
#ifndef RUNTIME_SOUND_HEADER_H
#define RUNTIME_SOUND_HEADER_H

#include "runtime/sound/window.h"

enum { MR_MOST_CHUNKS = 4096, MR_MOST_SOUND_CHANNELS = 1024 };

typedef struct MrContainer MrContainer;

typedef struct {
    const MrContainer *container; /* NULL if it is none of these */
    MrCoding coding;              /* MR_CODING_NONE if the samples are compressed */
    bool holds_mpeg;
    double rate;
    int64_t channels;
    int64_t start, length; /* of the samples, in bytes, as stated */
    bool is_open_ended;    /* the length only says that its writer did not know it */
    bool may_wrap;         /* the length has 32 bits, so it may be short by multiples of 2^32 */
    int64_t end;           /* of the whole file, as stated */
} MrSoundHeader;

/* Fails after a message. A file in some other container is no failure. */
bool mr_read_sound_header(MrWindow *window, int64_t offset, MrSoundHeader *header);

typedef enum { MR_NO_MORE_SOUND, MR_MORE_SAMPLES, MR_ANOTHER_FILE } MrSequel;

/* What comes after an offset at which the samples might end. Tags and padding are no sound. */
MrSequel mr_find_sequel(MrWindow *window, const MrSoundHeader *header, int64_t offset);

#endif
