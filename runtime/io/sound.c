/* Sound files, through libsndfile. It is loaded only for a run that has one. */
#include "runtime/base/support.h"
#include "runtime/io/files.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sndfile.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    LONGEST_HEAD = 1 << 20,
    OPEN_ENDED = 0x7fff0000, /* a header that claims so many bytes was written to a pipe */
    WIDEST_SAMPLE = 8,
};

struct MrSound {
    SNDFILE *handle;
    SF_INFO info;
    int64_t frames;       /* so far */
    int16_t *samples;     /* of an output: a chunk, after what is short of a frame */
    int64_t sample_count; /* of the latter */
    bool is_cut;
    bool is_seekable, has_failed; /* of an output */

    /* The library seeks in a header, so a pipe's is kept. */
    char *head;
    int64_t head_size, place;
};

#define CALL(name) ((__typeof__(&(name)))dlsym(load(), #name))

static void *load(void) {
    return dlopen("libsndfile.so.1", RTLD_NOW);
}

static sf_count_t length_of_pipe(void *file) {
    (void)file;
    return INT64_MAX / 4;
}

static sf_count_t tell_pipe(void *file) {
    return ((const MrFile *)file)->sound->place;
}

static sf_count_t seek_pipe(sf_count_t offset, int whence, void *argument) {
    const MrFile *file = argument;
    const int64_t origins[] = {[SEEK_CUR] = file->sound->place, [SEEK_END] = length_of_pipe(NULL)};
    return file->sound->place = origins[whence] + offset;
}

static int64_t read_fully(MrFile *file, char *buffer, int64_t bytes) {
    int64_t done = 0;
    for (int64_t count = 1; count && done < bytes; done += count)
        count = mr_file_read(file, buffer + done, bytes - done);
    /* The decoder may still hold frames. */
    file->is_exhausted = false;
    return done;
}

static sf_count_t read_pipe(void *buffer, sf_count_t bytes, void *argument) {
    MrFile *file = argument;
    MrSound *sound = file->sound;
    const int64_t end = sound->place + bytes;
    if (!sound->handle && end > sound->head_size && end <= LONGEST_HEAD)
        sound->head_size +=
            read_fully(file, sound->head + sound->head_size, end - sound->head_size);
    int64_t done = mr_max(0, mr_min(bytes, sound->head_size - sound->place));
    if (done)
        memcpy(buffer, sound->head + sound->place, done);
    if (sound->handle && sound->place + done == file->position)
        done += read_fully(file, (char *)buffer + done, bytes - done);
    sound->place += done;
    return done;
}

/* The library shortens a header's claim to fit the file, and says so only in its log. */
static bool is_shorter_than_claimed(const MrSound *sound) {
    char log[4096] = "";
    CALL(sf_command)(sound->handle, SFC_GET_LOG_INFO, log, sizeof log);
    const char *const chunks[] = {"\ndata : ", " SSND : ", "Data Size   : "};
    for (size_t i = 0; i < sizeof chunks / sizeof *chunks; i++) {
        char *rest = strstr(log, chunks[i]);
        if (!rest)
            continue;
        const int64_t claimed = strtoll(rest + strlen(chunks[i]), &rest, 10);
        return claimed > 0 && claimed < OPEN_ENDED && strncmp(rest, " (should be", 11) == 0;
    }
    return false;
}

static bool check_kind(const MrFile *file) {
    const int encoding = file->sound->info.format & SF_FORMAT_SUBMASK;
    if (file->node->item == MR_ITEM_COMPLEX && file->channels % 2)
        return mr_error(
            "%s has %d channel%s, but the program takes complex items, which need I and "
            "Q",
            mr_file_name(file), file->channels, file->channels == 1 ? "" : "s");
    return mr_holds_floats(file) || (encoding != SF_FORMAT_FLOAT && encoding != SF_FORMAT_DOUBLE) ||
           mr_error("%s holds floats, but the program takes ints", mr_file_name(file));
}

static bool open_input(MrFile *file) {
    MrSound *sound = file->sound;
    SF_VIRTUAL_IO pipe = {length_of_pipe, seek_pipe, read_pipe, .tell = tell_pipe};
    sound->head = file->is_live ? MR_NEW(char, LONGEST_HEAD) : NULL;
    sound->handle = file->is_live
                        ? CALL(sf_open_virtual)(&pipe, SFM_READ, &sound->info, file)
                        : CALL(sf_open_fd)(file->descriptor, SFM_READ, &sound->info, SF_FALSE);
    if (!sound->handle)
        return mr_error("%s is not a sound file, or its header is truncated: %s",
                        mr_file_name(file), CALL(sf_strerror)(NULL));
    file->rate = sound->info.samplerate;
    file->channels = sound->info.channels;
    sound->is_cut = is_shorter_than_claimed(sound);
    CALL(sf_command)(sound->handle, SFC_SET_NORM_DOUBLE, NULL, mr_holds_floats(file));
    return check_kind(file);
}

/* The library writes no WAV to a pipe, since it cannot fill in the length. Players take a long one
 * to mean that there is none. */
static bool start_endless_wave(MrFile *file) {
    const uint32_t rate = (uint32_t)lround(file->rate);
    const uint32_t frame = 2 * file->channels;
    const uint32_t length = 0x7ffff000 / frame * frame;
    const struct {
        char riff[4];
        uint32_t size;
        char wave[8];
        uint32_t format_size;
        uint16_t encoding, channels;
        uint32_t rate, byte_rate;
        uint16_t frame, bits;
        char data[4];
        uint32_t length;
    } header = {"RIFF", length + 36,  "WAVEfmt ", 16, 1,      file->channels,
                rate,   rate * frame, frame,      16, "data", length};
    file->coding = MR_CODING_S16;
    return mr_file_write(file, &header, sizeof header);
}

static sf_count_t length_of_output(void *file) {
    return ((const MrFile *)file)->position;
}

static sf_count_t seek_output(sf_count_t offset, int whence, void *argument) {
    const MrFile *file = argument;
    return seek_pipe(whence == SEEK_END ? file->position + offset : offset,
                     whence == SEEK_END ? SEEK_SET : whence, argument);
}

/* The library goes back to fill in its header. On a pipe, that stays as it was. */
static sf_count_t write_output(const void *buffer, sf_count_t bytes, void *argument) {
    MrFile *file = argument;
    MrSound *sound = file->sound;
    const int64_t old = mr_max(0, mr_min(bytes, file->position - sound->place));
    if (!sound->has_failed && old && sound->is_seekable &&
        pwrite(file->descriptor, buffer, old, sound->place) != old)
        sound->has_failed = !mr_file_fail(file, "write");
    sound->has_failed =
        sound->has_failed || !mr_file_write(file, (const char *)buffer + old, bytes - old);
    sound->place += bytes;
    return bytes;
}

static bool open_output(MrFile *file) {
    MrSound *sound = file->sound;
    const int container = file->format->container;
    sound->info = (SF_INFO){
        .samplerate = (int)lround(file->rate),
        .channels = file->channels,
        .format = container | (container == SF_FORMAT_OGG ? SF_FORMAT_VORBIS : SF_FORMAT_PCM_16)};
    sound->samples = MR_NEW(int16_t, MR_CHUNK + file->channels);
    SF_VIRTUAL_IO output = {length_of_output, seek_output, .write = write_output,
                            .tell = tell_pipe};
    sound->handle = CALL(sf_open_virtual)(&output, SFM_WRITE, &sound->info, file);
    return sound->handle || mr_error("cannot write %s as %s, with %d channels at %d Hz: %s",
                                     mr_file_name(file), file->format->name, file->channels,
                                     sound->info.samplerate, CALL(sf_strerror)(NULL));
}

static bool start(MrFile *file, bool is_seekable) {
    if (!load())
        return mr_error("%s needs libsndfile, from the package libsndfile1: %s", mr_file_name(file),
                        dlerror());
    file->sound = MR_NEW(MrSound, 1);
    file->sound->is_seekable = is_seekable;
    return (file->is_output ? open_output : open_input)(file);
}

static bool open_sound(MrFile *file) {
    const int container = file->format->container;
    const bool is_seekable = S_ISREG(file->status.st_mode) &&
                             lseek(file->descriptor, 0, SEEK_CUR) == 0 &&
                             !(fcntl(file->descriptor, F_GETFL) & O_APPEND);
    if (!file->is_output || is_seekable || container == SF_FORMAT_FLAC ||
        container == SF_FORMAT_OGG)
        return start(file, is_seekable);
    return container == SF_FORMAT_WAV
               ? start_endless_wave(file)
               : mr_error("%s needs a regular file, unlike wav, flac and ogg", file->format->name);
}

static void end_input(MrFile *file) {
    const MrSound *sound = file->sound;
    const bool is_open_ended = sound->info.frames >= OPEN_ENDED / WIDEST_SAMPLE / file->channels;
    const bool is_cut = sound->is_cut || (sound->frames < sound->info.frames && !is_open_ended);
    file->is_exhausted = true;
    if (file->files->is_stopping || file->files->has_failed ||
        (!is_cut && !CALL(sf_error)(sound->handle)))
        return;
    mr_error("%s is %s after %" PRId64 " frames: %s", mr_file_name(file),
             is_cut ? "truncated" : "damaged", sound->frames,
             is_cut ? "its header promises more" : CALL(sf_strerror)(sound->handle));
    mr_file_give_up(file);
}

static int64_t decode(MrFile *file, MrScalar *scalars, int64_t room) {
    (void)room;
    MrSound *sound = file->sound;
    int64_t wanted = MR_CHUNK / file->channels;
    /* The library would wait for them all. */
    int waiting = 0;
    if (file->is_live && ioctl(file->descriptor, FIONREAD, &waiting) == 0)
        wanted = mr_min(wanted, mr_max(1, waiting / WIDEST_SAMPLE / file->channels));
    double values[MR_CHUNK];
    const int64_t frames =
        file->files->is_stopping ? 0 : CALL(sf_readf_double)(sound->handle, values, wanted);
    sound->frames += frames;
    for (int64_t i = 0; i < frames * file->channels; i++)
        scalars[i] = mr_holds_floats(file) ? (MrScalar){.f = (float)values[i]}
                                           : (MrScalar){.i = (int32_t)values[i]};
    if (frames < wanted)
        end_input(file);
    return frames * file->channels;
}

static bool rewind_sound(const MrFile *file) {
    file->sound->frames = 0;
    return CALL(sf_seek)(file->sound->handle, 0, SEEK_SET) == 0 ||
           mr_error("cannot rewind %s", mr_file_name(file));
}

static bool write_frames(MrFile *file) {
    MrSound *sound = file->sound;
    const int64_t frames = sound->sample_count / file->channels;
    const int container = file->format->container;
    sound->frames += frames;
    sound->sample_count -= frames * file->channels;
    if ((container == SF_FORMAT_WAV || container == SF_FORMAT_AIFF) &&
        2 * sound->frames * file->channels > UINT32_MAX - MR_CHUNK)
        return mr_error("%s cannot hold more than 4 GB; .w64 and .flac can", mr_file_name(file));
    if (CALL(sf_writef_short)(sound->handle, sound->samples, frames) != frames)
        return mr_error("cannot write %s: %s", mr_file_name(file),
                        CALL(sf_strerror)(sound->handle));
    memmove(sound->samples, sound->samples + frames * file->channels, 2 * sound->sample_count);
    return !sound->has_failed;
}

bool mr_sound_write(MrFile *file, const int16_t *samples, int64_t count) {
    MrSound *sound = file->sound;
    for (int64_t done = 0; done < count; done += MR_CHUNK) {
        const int64_t length = mr_min(MR_CHUNK, count - done);
        memcpy(sound->samples + sound->sample_count, samples + done, sizeof *samples * length);
        sound->sample_count += length;
        if (!write_frames(file))
            return false;
    }
    return true;
}

static bool close_sound(MrFile *file) {
    MrSound *sound = file->sound;
    if (!sound)
        return true;
    bool stored = true;
    if (sound->sample_count) {
        memset(sound->samples + sound->sample_count, 0, 2 * (file->channels - sound->sample_count));
        sound->sample_count = file->channels;
        stored = write_frames(file);
    }
    if (sound->handle && CALL(sf_close)(sound->handle) != 0 && file->is_output)
        stored = mr_error("cannot finish %s", mr_file_name(file));
    stored &= !sound->has_failed;
    free(sound->samples);
    free(sound->head);
    free(sound);
    return stored;
}

bool mr_sound_rehearse(const MrFile *file) {
    MrFile stand_in = *file;
    stand_in.is_abandoned = true;
    const bool ok = file->format->container == SF_FORMAT_WAV || start(&stand_in, false);
    return close_sound(&stand_in) && ok;
}

const MrCodec mr_sound_codec = {decode, mr_encode_samples, open_sound, rewind_sound, close_sound};
