/* Sound files. A container is the layout of a file, such as WAV or Ogg, and a frame is one sample
 * for each channel. An input is known by its first bytes, whatever its name, and gets one of three
 * decoders: for samples of a fixed size, for MPEG, or libsndfile's for the rest. A library is
 * loaded only by a run that needs it.
 *
 * Every function here that fails does so after a message. */
#ifndef RUNTIME_SOUND_SOUND_H
#define RUNTIME_SOUND_SOUND_H

#include "runtime/sound/header.h"

#include <dlfcn.h>

typedef struct {
    /* Starts at header.start if there is a container, or else at `offset`. It completes the
     * header's rate and channels, and sets `coding` and `is_lossy`. */
    bool (*open)(MrSound *sound);
    int64_t (*decode)(MrSound *sound, MrScalar *scalars, int64_t room);
    void (*close)(MrSound *sound); /* optional; also after `open` has failed */
    int64_t (*read)(MrSound *sound, void *samples, int64_t room); /* optional; as in MrCodec */
} MrDecoder;

extern const MrDecoder mr_pcm_decoder, mr_mpeg_decoder, mr_sndfile_decoder;

struct MrSound {
    MrFile *file;
    MrCoding coding; /* of the samples, or what they are decoded to or encoded from */
    int64_t samples; /* so far */
    int64_t offset;  /* of the next byte that is read or written */
    void *library;
    void *state; /* the decoder's or the encoder's own */

    /* Of an input. */
    MrWindow window;
    MrSoundHeader header;
    const MrDecoder *decoder;
    bool is_lossy; /* it decodes to floats, but has no depth of its own */
    bool has_warned;

    /* Of an output. */
    bool is_seekable;
};

#define MR_CALL(sound, name) ((__typeof__(&(name)))dlsym((sound)->library, #name))
bool mr_sound_load(MrSound *sound, const char *library, const char *package);

/* Ends an input, with an error unless `problem` is NULL. It reads "is PROBLEM after N frames". */
void mr_sound_end(MrSound *sound, const char *problem, const char *detail);
/* Warns once that the samples went on past their stated length. */
void mr_sound_warn_of_length(MrSound *sound);
/* How many frames a decoder should ask of a library that waits until it has them all. */
int64_t mr_sound_frames_to_ask(const MrSound *sound);
/* Puts a library's floats on the tape. On a tape of ints, they become 16-bit samples. */
void mr_sound_take_floats(MrSound *sound, const float *floats, int64_t count, MrScalar *scalars);

typedef struct {
    bool (*open)(MrSound *sound);
    bool (*write)(MrSound *sound, const void *samples, int64_t count);
    bool (*close)(MrSound *sound); /* also after `open` has failed */
} MrEncoder;

extern const MrEncoder mr_wave_encoder, mr_sndfile_encoder;

/* libsndfile's number for the output's container with that coding, or 0 if they do not go together.
 */
int mr_sndfile_format(const MrFile *file, MrCoding coding);

bool mr_sound_open_output(MrSound *sound);
bool mr_sound_encode(MrFile *file, const MrScalar *scalars, int64_t count);
bool mr_sound_close_output(MrSound *sound);

#endif
