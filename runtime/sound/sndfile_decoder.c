/* Compressed sound, and the rarer containers, through libsndfile. The library stops at the length
 * that a header states, and shortens that to fit the file. So it reads through a view in which that
 * length is unknown, and what it gives is compared with the header here. */
#include "runtime/base/support.h"
#include "runtime/sound/ogg.h"
#include "runtime/sound/sound.h"

#include <sndfile.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    SNDFILE *handle;
    int64_t base;   /* the offset at which the view starts */
    int64_t length; /* of the view */
    /* The view has these bits of the five bytes at that offset set or cleared. */
    int64_t mask_offset;
    uint8_t ones[5], zeros[5];

    bool is_ogg, is_flac;
    MrOggLink link;
    int64_t frames; /* as stated, or 0 */
    bool is_cut;    /* the file is shorter than its header says */
} Sndfile;

static sf_count_t length_of_view(void *sound) {
    return ((Sndfile *)((MrSound *)sound)->state)->length;
}

static sf_count_t tell_view(void *argument) {
    const MrSound *sound = argument;
    return sound->offset - ((Sndfile *)sound->state)->base;
}

static sf_count_t seek_view(sf_count_t offset, int whence, void *argument) {
    MrSound *sound = argument;
    const Sndfile *view = sound->state;
    const int64_t from = whence == SEEK_CUR   ? tell_view(sound)
                         : whence == SEEK_END ? view->length
                                              : 0;
    if (offset < -from || offset >= MR_ENDLESS - from)
        return -1;
    sound->offset = view->base + from + offset;
    return from + offset;
}

/* Once a stream is open, the library takes what there is, and does not go back. */
static sf_count_t read_view(void *buffer, sf_count_t size, void *argument) {
    MrSound *sound = argument;
    Sndfile *view = sound->state;
    if (view->is_ogg && sound->offset == view->link.end)
        mr_ogg_extend(&view->link, &sound->window);
    if (view->is_ogg)
        size = mr_min(size, view->link.end - sound->offset);
    if (size <= 0)
        return 0;
    const bool is_streaming = view->handle && (view->is_ogg || view->is_flac);
    const MrBytes found =
        mr_window_look(&sound->window, sound->offset, is_streaming ? 1 : size, size);
    uint8_t *bytes = memcpy(buffer, found.bytes, found.size);
    for (int64_t i = 0, at = view->mask_offset - sound->offset; i < 5; i++, at++)
        if (at >= 0 && at < found.size)
            bytes[at] = (bytes[at] | view->ones[i]) & ~view->zeros[i];
    sound->offset += found.size;
    if (is_streaming)
        mr_window_release(&sound->window, sound->offset);
    return found.size;
}

/* The count has 36 bits, and 0 means that it is unknown. */
static void hide_flac_length(MrSound *sound) {
    Sndfile *view = sound->state;
    view->mask_offset = view->base + 21;
    memcpy(view->zeros, "\x0f\xff\xff\xff\xff", sizeof view->zeros);
    const uint8_t *count = mr_window_at(&sound->window, view->mask_offset, 5);
    view->frames = count ? mr_number_at(count, 5, true) % (1LL << 36) : 0;
}

/* NIST's SPHERE files, which speech corpora call .wav, state their length in text. */
static void read_sphere_length(MrSound *sound) {
    enum { SIZE = 1024 };
    static const char key[] = "sample_count -i ";
    char text[SIZE + 1] = "";
    const MrBytes found = mr_window_look(&sound->window, sound->offset, SIZE, SIZE);
    const char *line = strstr(memcpy(text, found.bytes, found.size), key);
    ((Sndfile *)sound->state)->frames = line ? strtoll(line + strlen(key), NULL, 10) : 0;
}

static bool check_length(MrSound *sound) {
    const MrSoundHeader *header = &sound->header;
    Sndfile *view = sound->state;
    const int64_t end = header->start + header->length;
    if (end > view->base + view->length) {
        view->is_cut = !header->is_open_ended;
        return true;
    }
    const MrSequel sequel = mr_find_sequel(&sound->window, header, end);
    if (sequel == MR_NO_MORE_SOUND)
        return true;
    if (sequel == MR_ANOTHER_FILE || view->length > UINT32_MAX ||
        !mr_window_has_text(&sound->window, view->base, "RIFF"))
        return mr_error("%s goes on past the length that its header states; convert it with ffmpeg",
                        mr_file_name(sound->file));
    mr_sound_warn_of_length(sound);
    view->mask_offset = header->start - 4;
    memset(view->ones, 0xff, 4);
    return true;
}

static bool open_view(MrSound *sound, SF_INFO *info) {
    Sndfile *view = sound->state;
    SF_VIRTUAL_IO calls = {length_of_view, seek_view, read_view, .tell = tell_view};
    view->link = (MrOggLink){.end = view->base = sound->offset};
    view->handle = MR_CALL(sound, sf_open_virtual)(&calls, SFM_READ, info, sound);
    return view->handle;
}

static void choose_coding(MrSound *sound, int subtype) {
    sound->is_lossy = subtype == SF_FORMAT_VORBIS || subtype == SF_FORMAT_OPUS;
    switch (subtype) {
    case SF_FORMAT_PCM_S8:
    case SF_FORMAT_PCM_U8: sound->coding = MR_CODING_S8; break;
    case SF_FORMAT_PCM_24:
    case SF_FORMAT_DWVW_24:
    case SF_FORMAT_ALAC_20:
    case SF_FORMAT_ALAC_24: sound->coding = MR_CODING_S24; break;
    case SF_FORMAT_PCM_32:
    case SF_FORMAT_ALAC_32: sound->coding = MR_CODING_S32; break;
    case SF_FORMAT_DOUBLE: sound->coding = MR_CODING_F64; break;
    default:
        sound->coding =
            sound->is_lossy || subtype == SF_FORMAT_FLOAT ? MR_CODING_F32 : MR_CODING_S16;
    }
}

static bool open_sndfile(MrSound *sound) {
    MrWindow *window = &sound->window;
    Sndfile *view = sound->state = MR_NEW(Sndfile, 1);
    view->base = sound->offset;
    view->is_ogg = mr_window_has_text(window, view->base, "OggS");
    view->is_flac = mr_window_has_text(window, view->base, "fLaC");
    const bool is_sphere = mr_window_has_text(window, view->base, "NIST");
    /* The other decoders need the file's length. What has no known header is not worth copying. */
    if (!mr_sound_load(sound, "libsndfile.so.1", "libsndfile1") ||
        ((sound->header.container || is_sphere) && !mr_window_copy_pipe(window)))
        return false;
    view->length = mr_window_is_seekable(window) && !view->is_ogg
                       ? mr_window_length(window) - view->base
                       : MR_ENDLESS / 2;
    if (view->is_flac)
        hide_flac_length(sound);
    if (is_sphere)
        read_sphere_length(sound);
    if (sound->header.container && !check_length(sound))
        return false;
    SF_INFO info = {0};
    if (!open_view(sound, &info)) {
        if (view->link.problem || view->is_cut)
            return mr_error("%s is %s: %s", mr_file_name(sound->file),
                            view->is_cut ? "truncated" : view->link.problem,
                            view->is_cut ? "its header promises more" : view->link.detail);
        if (view->is_ogg)
            return mr_error("%s is an Ogg file that starts with neither Vorbis nor Opus; convert "
                            "it with ffmpeg",
                            mr_file_name(sound->file));
        return mr_error(
            "%s is not a sound file that Millrace reads, or its header is truncated: %s",
            mr_file_name(sound->file), MR_CALL(sound, sf_strerror)(NULL));
    }
    if (!view->is_ogg && !view->is_flac && !mr_window_is_seekable(window))
        return mr_error("%s is a kind of sound that must be a regular file",
                        mr_file_name(sound->file));
    sound->header.rate = info.samplerate;
    sound->header.channels = info.channels;
    choose_coding(sound, info.format & SF_FORMAT_SUBMASK);
    return true;
}

static void close_sndfile(MrSound *sound) {
    Sndfile *view = sound->state;
    if (view->handle)
        MR_CALL(sound, sf_close)(view->handle);
    view->handle = NULL;
}

/* Tags and padding may follow the last link. */
static void start_next_link(MrSound *sound) {
    enum { FURTHEST = 64 << 10 };
    Sndfile *view = sound->state;
    while (mr_ogg_extend(&view->link, &sound->window))
        mr_window_release(&sound->window, view->link.end);
    if (view->link.problem) {
        mr_sound_end(sound, view->link.problem, view->link.detail);
        return;
    }
    sound->offset = view->link.end;
    if (!mr_window_has_text(&sound->window, sound->offset, "OggS")) {
        const MrBytes rest = mr_window_look(&sound->window, sound->offset, FURTHEST, FURTHEST);
        mr_sound_end(sound, memmem(rest.bytes, rest.size, "OggS", 4) ? "damaged" : NULL,
                     "there is a gap between its Ogg streams");
        return;
    }
    close_sndfile(sound);
    SF_INFO info = {0};
    if (!open_view(sound, &info))
        mr_sound_end(sound, view->link.problem ? view->link.problem : "unreadable",
                     view->link.problem ? view->link.detail : MR_CALL(sound, sf_strerror)(NULL));
    else if (info.samplerate != sound->header.rate || info.channels != sound->header.channels)
        mr_sound_end(sound, "in another format",
                     "the next of its chained streams has another sample rate or other channels");
}

/* The library puts an integer sample in the top bits of an int. */
static int64_t read_frames(MrSound *sound, MrScalar *scalars, int64_t wanted) {
    const Sndfile *view = sound->state;
    const int64_t channels = sound->header.channels;
    if (mr_number_kind(sound->coding) == MR_REAL) {
        float floats[MR_CHUNK];
        const int64_t frames =
            mr_max(0, MR_CALL(sound, sf_readf_float)(view->handle, floats, wanted));
        mr_sound_take_floats(sound, floats, frames * channels, scalars);
        return frames;
    }
    int32_t ints[MR_CHUNK];
    const int64_t frames = mr_max(0, MR_CALL(sound, sf_readf_int)(view->handle, ints, wanted));
    const int spare = 32 - 8 * mr_sample_size(sound->coding);
    for (int64_t i = 0; !mr_holds_floats(sound->file) && i < frames * channels; i++)
        ints[i] >>= spare;
    mr_decode(MR_CODING_S32, sound->file->node->item.type, ints, frames * channels, scalars);
    return frames;
}

static int64_t decode_sndfile(MrSound *sound, MrScalar *scalars, int64_t room) {
    (void)room;
    const Sndfile *view = sound->state;
    const int64_t channels = sound->header.channels;
    /* One read ends at the stated length, so that an error after it is known to come from a tag. */
    const int64_t left = view->frames - sound->samples / channels;
    const int64_t wanted = mr_min(mr_sound_frames_to_ask(sound), left > 0 ? left : MR_CHUNK);
    const int64_t frames = read_frames(sound, scalars, wanted);
    const bool has_error = MR_CALL(sound, sf_error)(view->handle) != 0;
    const bool has_rest =
        frames < wanted && view->is_flac && mr_window_at(&sound->window, sound->offset, 1);
    const bool is_at_tag = view->frames && left == 0 && frames == 0 && !has_rest;
    sound->samples += frames * channels;
    if (frames && view->frames && left <= 0 && !has_error)
        mr_sound_warn_of_length(sound);
    if (frames < wanted && !has_rest && (view->is_cut || frames < left))
        mr_sound_end(sound, "truncated", "its header promises more");
    else if ((has_error && !is_at_tag) || has_rest)
        mr_sound_end(sound, "damaged",
                     has_error ? MR_CALL(sound, sf_strerror)(view->handle)
                               : "the rest of it is no FLAC frame");
    else if (frames < wanted && view->is_ogg)
        start_next_link(sound);
    else if (frames < wanted)
        mr_sound_end(sound, NULL, NULL);
    return frames * channels;
}

const MrDecoder mr_sndfile_decoder = {open_sndfile, decode_sndfile, .close = close_sndfile};
