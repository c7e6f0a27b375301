/* The codec of sound files, and what the decoders share. */
#include "runtime/base/support.h"
#include "runtime/io/signatures.h"
#include "runtime/sound/sound.h"

#include <inttypes.h>
#include <sndfile.h>
#include <stdlib.h>
#include <sys/ioctl.h>

bool mr_sound_load(MrSound *sound, const char *library, const char *package) {
    sound->library = dlopen(library, RTLD_NOW);
    return sound->library || mr_error("%s needs a library from the package %s: %s",
                                      mr_file_name(sound->file), package, dlerror());
}

/* A tag's size has seven bits in each byte. */
static int64_t skip_id3_tags(MrWindow *window) {
    enum { HEAD = 10, HAS_FOOTER = 0x10 };
    int64_t offset = 0;
    for (int count = 0; count < MR_MOST_CHUNKS && mr_window_has_text(window, offset, "ID3");
         count++) {
        const uint8_t *head = mr_window_at(window, offset, HEAD);
        if (!head)
            break;
        offset += (head[5] & HAS_FOOTER ? 2 * HEAD : HEAD) +
                  ((head[6] & 127) << 21 | (head[7] & 127) << 14 | (head[8] & 127) << 7 |
                   (head[9] & 127));
        mr_window_release(window, offset);
    }
    return offset;
}

/* MPEG has no header, and a capture may start within a frame, so its name counts too. */
static const MrDecoder *choose_decoder(MrSound *sound) {
    const MrSoundHeader *header = &sound->header;
    if (header->container)
        return header->holds_mpeg                 ? &mr_mpeg_decoder
               : header->coding == MR_CODING_NONE ? &mr_sndfile_decoder
                                                  : &mr_pcm_decoder;
    const MrBytes start =
        mr_window_look(&sound->window, sound->offset, MR_SIGNATURE_SIZE, MR_SIGNATURE_SIZE);
    const MrSignature *signature = mr_find_signature(start.bytes, start.size);
    if (signature && signature->advice) {
        mr_error("%s is not a sound file that Millrace reads, but %s; %s",
                 mr_file_name(sound->file), signature->name, signature->advice);
        return NULL;
    }
    const bool starts_frame = start.size > 1 && start.bytes[0] == 0xff && start.bytes[1] >= 0xe0;
    const bool is_called_mpeg =
        (sound->file->format->container & SF_FORMAT_TYPEMASK) == MR_SNDFILE_MPEG;
    return starts_frame || (!signature && (sound->offset || is_called_mpeg)) ? &mr_mpeg_decoder
                                                                             : &mr_sndfile_decoder;
}

static bool start_decoder(MrSound *sound) {
    sound->samples = 0;
    sound->offset = skip_id3_tags(&sound->window);
    if (!mr_read_sound_header(&sound->window, sound->offset, &sound->header))
        return false;
    sound->decoder = choose_decoder(sound);
    return sound->decoder && sound->decoder->open(sound);
}

static void stop_decoder(MrSound *sound) {
    if (sound->decoder && sound->decoder->close)
        sound->decoder->close(sound);
    free(sound->state);
    sound->state = NULL;
    sound->decoder = NULL;
}

static bool open_input(MrSound *sound) {
    MrFile *file = sound->file;
    sound->window = mr_window_open(file);
    if (!start_decoder(sound))
        return false;
    file->rate = sound->header.rate;
    file->channels = (int32_t)sound->header.channels;
    if (file->node->item.is_complex && file->channels % 2)
        return mr_error(
            "%s has %d channel%s, but the program takes complex items, which need I and Q",
            mr_file_name(file), file->channels, file->channels == 1 ? "" : "s");
    return mr_holds_floats(file) || sound->is_lossy || mr_number_kind(sound->coding) != MR_REAL ||
           mr_error("%s holds floats, but the program takes ints; convert it, as with sox -b 16",
                    mr_file_name(file));
}

void mr_sound_end(MrSound *sound, const char *problem, const char *detail) {
    MrFile *file = sound->file;
    file->is_exhausted = true;
    if (!problem || file->files->is_stopping || file->files->has_failed)
        return;
    mr_error("%s is %s after %" PRId64 " frames: %s", mr_file_name(file), problem,
             sound->samples / sound->header.channels, detail);
    mr_file_give_up(file);
}

void mr_sound_warn_of_length(MrSound *sound) {
    if (!sound->has_warned && !sound->header.is_open_ended)
        mr_warning("%s goes on past the length that its header states, so it was read to its end",
                   mr_file_name(sound->file));
    sound->has_warned = true;
}

int64_t mr_sound_frames_to_ask(const MrSound *sound) {
    enum { FEWEST = 64 };
    const int64_t most = MR_CHUNK / sound->header.channels;
    int waiting = 0;
    if (mr_window_is_seekable(&sound->window) ||
        ioctl(sound->file->descriptor, FIONREAD, &waiting) != 0)
        return most;
    return mr_min(most, mr_max(FEWEST, waiting / MR_WIDEST_SAMPLE / sound->header.channels));
}

void mr_sound_take_floats(MrSound *sound, const float *floats, int64_t count, MrScalar *scalars) {
    const MrNumberType type = sound->file->node->item.type;
    mr_decode(MR_CODING_F32, mr_is_floating(type) ? type : MR_TYPE_FLOAT, floats, count, scalars);
    if (mr_is_floating(type))
        return;
    int16_t samples[MR_CHUNK];
    sound->file->clipped += mr_encode(MR_CODING_S16, MR_TYPE_FLOAT, scalars, count, samples);
    mr_decode(MR_CODING_S16, type, samples, count, scalars);
}

static bool open_sound(MrFile *file) {
    MrSound *sound = MR_NEW(MrSound, 1);
    *sound = (MrSound){file, .coding = file->is_output ? mr_sound_coding(file) : MR_CODING_NONE};
    file->sound = sound;
    return file->is_output ? mr_sound_open_output(sound) : open_input(sound);
}

static bool has_stopped(MrFile *file) {
    const bool is_stopping = file->files->is_stopping;
    file->is_exhausted |= is_stopping;
    return is_stopping;
}

static int64_t decode(MrFile *file, MrScalar *scalars, int64_t room) {
    return has_stopped(file) ? 0 : file->sound->decoder->decode(file->sound, scalars, room);
}

bool mr_sound_is_plain(const MrFile *file) {
    return file->sound && file->sound->decoder && file->sound->decoder->read;
}

static int64_t read_samples(MrFile *file, void *samples, int64_t room) {
    return has_stopped(file) ? 0 : file->sound->decoder->read(file->sound, samples, room);
}

static bool rewind_sound(const MrFile *file) {
    stop_decoder(file->sound);
    return start_decoder(file->sound);
}

static bool close_sound(MrFile *file) {
    MrSound *sound = file->sound;
    if (!sound)
        return true;
    const bool is_stored = !file->is_output || mr_sound_close_output(sound);
    stop_decoder(sound);
    mr_window_close(&sound->window);
    free(sound);
    file->sound = NULL;
    return is_stored;
}

const MrCodec mr_sound_codec = {decode,       mr_sound_encode, open_sound,
                                rewind_sound, close_sound,     read_samples};
