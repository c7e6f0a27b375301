/* Sound output other than WAV, through libsndfile. */
#include "runtime/base/support.h"
#include "runtime/sound/sound.h"

#include <sndfile.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    SNDFILE *handle;
    bool has_failed;
    int64_t count; /* of the samples below, which between writes are short of a frame */
    union {
        MrScalar ints[MR_CHUNK + MR_MOST_SOUND_CHANNELS];
        double doubles[MR_CHUNK + MR_MOST_SOUND_CHANNELS];
    };
} Sndfile;

int mr_sndfile_format(const MrFile *file, MrCoding coding) {
    const int container = file->format->container;
    const bool is_flac = container == SF_FORMAT_FLAC;
    if (container & SF_FORMAT_SUBMASK)
        return container;
    switch (coding) {
    case MR_CODING_S8:
        return container | (container == SF_FORMAT_W64 ? SF_FORMAT_PCM_U8 : SF_FORMAT_PCM_S8);
    case MR_CODING_S16: return container | SF_FORMAT_PCM_16;
    case MR_CODING_S24: return container | SF_FORMAT_PCM_24;
    case MR_CODING_S32: return is_flac ? 0 : container | SF_FORMAT_PCM_32;
    case MR_CODING_F32: return is_flac ? 0 : container | SF_FORMAT_FLOAT;
    case MR_CODING_F64: return is_flac ? 0 : container | SF_FORMAT_DOUBLE;
    case MR_CODING_MU_LAW: return is_flac ? 0 : container | SF_FORMAT_ULAW;
    case MR_CODING_A_LAW: return is_flac ? 0 : container | SF_FORMAT_ALAW;
    default: return 0;
    }
}

static sf_count_t length_of_output(void *sound) {
    return ((MrSound *)sound)->file->position;
}

static sf_count_t tell_output(void *sound) {
    return ((MrSound *)sound)->offset;
}

static sf_count_t seek_output(sf_count_t offset, int whence, void *argument) {
    MrSound *sound = argument;
    const int64_t origins[] = {[SEEK_CUR] = sound->offset, [SEEK_END] = sound->file->position};
    return sound->offset = origins[whence] + offset;
}

/* The library goes back to fill in its header. On a pipe, that stays as it was. */
static sf_count_t write_output(const void *buffer, sf_count_t bytes, void *argument) {
    MrSound *sound = argument;
    MrFile *file = sound->file;
    Sndfile *encoder = sound->state;
    const int64_t old = mr_max(0, mr_min(bytes, file->position - sound->offset));
    if (!encoder->has_failed && old && sound->is_seekable &&
        pwrite(file->descriptor, buffer, old, sound->offset) != old)
        encoder->has_failed = !mr_file_fail(file, "write");
    encoder->has_failed =
        encoder->has_failed || !mr_file_write(file, (const char *)buffer + old, bytes - old);
    sound->offset += bytes;
    return bytes;
}

static bool refuse(MrSound *sound, const char *reason) {
    const MrFile *file = sound->file;
    Sndfile *encoder = sound->state;
    if (!encoder->has_failed)
        mr_error("cannot write %s as %s, with %d channel%s at %ld Hz: %s", mr_file_name(file),
                 file->format->name, file->channels, file->channels == 1 ? "" : "s",
                 lround(file->rate), reason);
    encoder->has_failed = true;
    return false;
}

static bool open_sndfile(MrSound *sound) {
    enum { FASTEST_VORBIS = 200000 }; /* past this, the library opens an encoder that crashes */
    const MrFile *file = sound->file;
    if (!mr_sound_load(sound, "libsndfile.so.1", "libsndfile1"))
        return false;
    Sndfile *encoder = sound->state = MR_NEW(Sndfile, 1);
    SF_INFO info = {.samplerate = (int)lround(file->rate),
                    .channels = file->channels,
                    .format = mr_sndfile_format(file, sound->coding)};
    if (info.format == (SF_FORMAT_OGG | SF_FORMAT_VORBIS) &&
        (info.samplerate > FASTEST_VORBIS || info.channels > UINT8_MAX))
        return refuse(sound, "Vorbis takes at most 255 channels, at 200000 Hz");
    SF_VIRTUAL_IO calls = {length_of_output, seek_output, .write = write_output,
                           .tell = tell_output};
    encoder->handle = MR_CALL(sound, sf_open_virtual)(&calls, SFM_WRITE, &info, sound);
    return encoder->handle || refuse(sound, MR_CALL(sound, sf_strerror)(NULL));
}

/* The library wants whole frames: of doubles, or of ints with the sample in their top bits. */
static bool write_chunk(MrSound *sound, const void *samples, int64_t count) {
    Sndfile *encoder = sound->state;
    const bool is_float = mr_number_kind(sound->coding) == MR_REAL;
    if (sound->coding == MR_CODING_F64) {
        memcpy(encoder->doubles + encoder->count, samples, sizeof(double) * count);
    } else if (is_float) {
        for (int64_t i = 0; i < count; i++)
            encoder->doubles[encoder->count + i] = ((const float *)samples)[i];
    } else {
        const int32_t factor = (int32_t)(0x1p31F / mr_sample_range(sound->coding).scale);
        mr_decode(sound->coding, MR_TYPE_INT, samples, count, encoder->ints + encoder->count);
        for (int64_t i = 0; i < count; i++)
            encoder->ints[encoder->count + i].i *= factor;
    }
    const int64_t rest = (encoder->count + count) % sound->file->channels;
    const int64_t whole = encoder->count + count - rest;
    const int64_t written =
        is_float ? MR_CALL(sound, sf_write_double)(encoder->handle, encoder->doubles, whole)
                 : MR_CALL(sound, sf_write_int)(encoder->handle, &encoder->ints->i, whole);
    const size_t size = is_float ? sizeof(double) : sizeof(MrScalar);
    memmove(encoder->doubles, (char *)encoder->doubles + whole * size, rest * size);
    encoder->count = rest;
    return (written == whole || refuse(sound, MR_CALL(sound, sf_strerror)(encoder->handle))) &&
           !encoder->has_failed;
}

static bool write_sndfile(MrSound *sound, const void *samples, int64_t count) {
    const int64_t size = mr_sample_size(sound->coding);
    if (((Sndfile *)sound->state)->has_failed)
        return false;
    if (sound->file->format->container == SF_FORMAT_AIFF &&
        (sound->samples + count) * size > UINT32_MAX - (1 << 17))
        return refuse(sound, "it cannot hold more than 4 GB, unlike wav, caf and flac");
    for (int64_t done = 0; done < count; done += MR_CHUNK)
        if (!write_chunk(sound, (const char *)samples + done * size,
                         mr_min(MR_CHUNK, count - done)))
            return false;
    return true;
}

static bool close_sndfile(MrSound *sound) {
    const Sndfile *encoder = sound->state;
    if (encoder->handle && MR_CALL(sound, sf_close)(encoder->handle) != 0)
        return mr_error("cannot finish %s", mr_file_name(sound->file));
    return !encoder->has_failed;
}

const MrEncoder mr_sndfile_encoder = {open_sndfile, write_sndfile, close_sndfile};
