/* Sound outputs: the choice of their coding, and what the encoders share. */
#include "runtime/base/support.h"
#include "runtime/sound/sound.h"

#include <fcntl.h>
#include <sndfile.h>
#include <stdlib.h>
#include <unistd.h>

static int container_of(const MrFile *file) {
    return file->format->container & SF_FORMAT_TYPEMASK;
}

/* Such a format has one encoding, which its row names. */
static bool is_lossy(const MrFile *file) {
    return file->format->container & SF_FORMAT_SUBMASK;
}

static const MrEncoder *encoder_of(const MrFile *file) {
    return container_of(file) == SF_FORMAT_WAV || container_of(file) == SF_FORMAT_RF64
               ? &mr_wave_encoder
               : &mr_sndfile_encoder;
}

static bool is_float(MrCoding coding) {
    return mr_number_kind(coding) == MR_REAL;
}

static double depth_of(MrCoding coding) {
    return is_float(coding) ? 0x1p32 * mr_sample_size(coding) : mr_sample_range(coding).most;
}

/* The deepest coding among the sound inputs. One that has no depth counts as 16 bits. */
static MrCoding coding_of_inputs(const MrFiles *files) {
    MrCoding deepest = MR_CODING_NONE;
    for (const MrFile *file = files->list; file < files->prints; file++) {
        if (file->is_output || !file->sound)
            continue;
        MrCoding coding = file->sound->is_lossy
                              ? MR_CODING_S16
                              : file->sound->coding & ~(MR_BIG_ENDIAN | MR_BIASED);
        if (is_float(coding) && coding != MR_CODING_F64)
            coding = MR_CODING_F32;
        else if (!is_float(coding) && mr_sample_size(coding) > 4)
            coding = MR_CODING_S32;
        if (deepest == MR_CODING_NONE || depth_of(coding) > depth_of(deepest))
            deepest = coding;
    }
    return deepest == MR_CODING_NONE ? MR_CODING_S16 : deepest;
}

static MrEncoding encoding_asked_for(const MrFile *file) {
    const MrEncoding given = file->files->options->output_encoding;
    return file->node->is_tap ? MR_ENCODING_OF_INPUT
           : given            ? given
                              : (MrEncoding)file->files->program->defaults.output_encoding;
}

static MrCoding coding_wanted(const MrFile *file) {
    static const MrCoding codings[] = {
        [MR_ENCODING_U8] = MR_CODING_S8,   [MR_ENCODING_S16] = MR_CODING_S16,
        [MR_ENCODING_S24] = MR_CODING_S24, [MR_ENCODING_S32] = MR_CODING_S32,
        [MR_ENCODING_F32] = MR_CODING_F32, [MR_ENCODING_F64] = MR_CODING_F64};
    const MrEncoding asked = encoding_asked_for(file);
    return asked && !is_lossy(file) ? codings[asked] : coding_of_inputs(file->files);
}

/* A lossy encoder is given integers, so that what a player would clip is clipped and counted. */
MrCoding mr_sound_coding(const MrFile *file) {
    if (file->sound)
        return file->sound->coding;
    const MrCoding wanted = coding_wanted(file);
    if (is_lossy(file) && (mr_holds_floats(file) || is_float(wanted)))
        return mr_holds_floats(file) ? MR_CODING_S24 : MR_CODING_S16;
    if (encoder_of(file) == &mr_wave_encoder)
        return wanted == MR_CODING_S8 ? wanted | MR_BIASED : wanted;
    return mr_sndfile_format(file, wanted) ? wanted
           : mr_sample_size(wanted) == 1   ? MR_CODING_S16
                                           : MR_CODING_S24;
}

static bool check_encoding(const MrFile *file) {
    const char *name = mr_file_name(file);
    if (is_lossy(file))
        return !file->files->options->output_encoding || file->node->is_tap ||
               mr_error("--output-encoding does not apply to %s, since %s has no depth to choose",
                        name, file->format->name);
    if (mr_sample_size(mr_sound_coding(file)) >= mr_sample_size(coding_wanted(file)))
        return true;
    if (encoding_asked_for(file) || !mr_holds_floats(file))
        return mr_error("%s can hold integers of at most 24 bits; give --output-encoding s24, or "
                        "write a WAV file",
                        name);
    mr_warning("%s gets 24 bits a sample, which is the most that %s holds", name,
               file->format->name);
    return true;
}

bool mr_sound_check_options(const MrFiles *files) {
    for (const MrFile *file = files->list; file < files->prints; file++)
        if (file->path && file->is_output && file->coding == MR_CODING_SOUND && !file->node->is_tap)
            return true;
    return !files->options->output_encoding ||
           mr_error("--output-encoding applies only to a sound file; --output-format chooses the "
                    "samples of any other");
}

bool mr_sound_open_output(MrSound *sound) {
    const MrFile *file = sound->file;
    const int container = container_of(file);
    sound->is_seekable = S_ISREG(file->status.st_mode) &&
                         lseek(file->descriptor, 0, SEEK_CUR) == 0 &&
                         !(fcntl(file->descriptor, F_GETFL) & O_APPEND);
    if (!sound->is_seekable && container != SF_FORMAT_WAV && container != SF_FORMAT_FLAC &&
        container != SF_FORMAT_OGG)
        return mr_error("%s needs a regular file, unlike wav, flac, ogg and opus",
                        file->format->name);
    return encoder_of(file)->open(sound);
}

bool mr_sound_write(MrFile *file, const void *samples, int64_t count) {
    const bool is_written = encoder_of(file)->write(file->sound, samples, count);
    file->sound->samples += count;
    return is_written;
}

/* Floats in a sound file have a full scale of 1, so ints are taken for samples like the input's. */
bool mr_sound_encode(MrFile *file, const MrScalar *scalars, int64_t count) {
    const MrCoding coding = file->sound->coding;
    if (mr_holds_floats(file) || !is_float(coding))
        return mr_encode_samples(file, scalars, count);
    const MrCoding depth = coding_of_inputs(file->files);
    const double step = 1 / (double)mr_sample_range(is_float(depth) ? MR_CODING_S16 : depth).scale;
    union {
        float f32[MR_CHUNK];
        double f64[MR_CHUNK];
    } samples;
    const MrNumberType type = file->node->item.type;
    const int32_t words = mr_words_of(type);
    for (int64_t i = 0; i < count; i++) {
        const double value = mr_number_value(type, mr_load_number(scalars + i * words, words));
        if (coding == MR_CODING_F64)
            samples.f64[i] = value * step;
        else
            samples.f32[i] = (float)(value * step);
    }
    return mr_sound_write(file, &samples, count);
}

/* Silence completes the last frame. */
bool mr_sound_close_output(MrSound *sound) {
    if (!sound->state)
        return true;
    MrFile *file = sound->file;
    const MrNumber silence = {0};
    bool is_stored = true;
    while (is_stored && sound->samples % file->channels)
        is_stored = mr_sound_encode(file, silence.words, 1);
    return encoder_of(file)->close(sound) && is_stored;
}

bool mr_sound_rehearse(const MrFile *file) {
    if (file->channels > MR_MOST_SOUND_CHANNELS)
        return mr_error("%s would have %d channels, and the limit is %d; give --output-channels",
                        mr_file_name(file), file->channels, MR_MOST_SOUND_CHANNELS);
    if (!check_encoding(file))
        return false;
    MrFile stand_in = *file;
    MrSound sound = {&stand_in, .coding = mr_sound_coding(file)};
    stand_in.is_abandoned = true;
    stand_in.sound = &sound;
    /* Some encoders look at the rate only when they get their first frame. */
    const double frame[MR_MOST_SOUND_CHANNELS] = {0};
    const bool works =
        encoder_of(file)->open(&sound) && mr_sound_write(&stand_in, frame, file->channels);
    const bool is_closed = mr_sound_close_output(&sound);
    free(sound.state);
    return works && is_closed;
}
