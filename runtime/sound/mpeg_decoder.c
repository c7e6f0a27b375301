/* MP3 and the other layers of MPEG sound, through libmpg123. libsndfile uses that too, but stops at
 * a length that it guesses from the first frame. */
#include "runtime/base/support.h"
#include "runtime/sound/sound.h"

#define MPG123_NO_LARGENAME /* these are the names that dlsym needs */
#include <mpg123.h>
#include <string.h>

/* Encoders differ on whether a stated length counts the frame that states it, and the delay. */
enum { SLACK = 1152 + 529 };

typedef struct {
    mpg123_handle *handle;
    int64_t end;    /* of the bytes */
    int64_t frames; /* as stated, or 0 */
} Mpeg;

static ssize_t read_bytes(void *argument, void *buffer, size_t size) {
    MrSound *sound = argument;
    const Mpeg *mpeg = sound->state;
    const int64_t most = mr_min((int64_t)size, mpeg->end - sound->offset);
    const MrBytes found = mr_window_look(&sound->window, sound->offset, mr_min(1, most), most);
    memcpy(buffer, found.bytes, found.size);
    sound->offset += found.size;
    mr_window_release(&sound->window, sound->offset);
    return found.size;
}

static off_t refuse_to_seek(void *sound, off_t offset, int whence) {
    (void)sound, (void)offset, (void)whence;
    return -1;
}

static void set(const MrSound *sound, int parameter, long value) {
    MR_CALL(sound, mpg123_param)(((Mpeg *)sound->state)->handle, parameter, value, 0);
}

static bool open_mpeg(MrSound *sound) {
    MrSoundHeader *header = &sound->header;
    Mpeg *mpeg = sound->state = MR_NEW(Mpeg, 1);
    if (!mr_sound_load(sound, "libmpg123.so.0", "libmpg123-0"))
        return false;
    sound->offset = header->container ? header->start : sound->offset;
    mpeg->end =
        header->container && !header->is_open_ended ? header->start + header->length : MR_ENDLESS;
    MR_CALL(sound, mpg123_init)();
    mpeg->handle = MR_CALL(sound, mpg123_new)(NULL, NULL);
    if (!mpeg->handle)
        mr_give_up("out of memory", "for libmpg123");
    set(sound, MPG123_FLAGS,
        MPG123_QUIET | MPG123_FORCE_FLOAT | MPG123_GAPLESS | MPG123_SEEKBUFFER | MPG123_SKIP_ID3V2 |
            MPG123_NO_RESYNC);
    MR_CALL(sound, mpg123_replace_reader_handle)(mpeg->handle, read_bytes, refuse_to_seek, NULL);
    long rate = 0;
    int channels = 0;
    int encoding = 0;
    if (MR_CALL(sound, mpg123_open_handle)(mpeg->handle, sound) != MPG123_OK ||
        MR_CALL(sound, mpg123_getformat)(mpeg->handle, &rate, &channels, &encoding) != MPG123_OK ||
        encoding != MPG123_ENC_FLOAT_32)
        return mr_error("%s is not a sound file, or its header is truncated: it has no MPEG frame",
                        mr_file_name(sound->file));
    header->rate = (double)rate;
    header->channels = channels;
    mpeg->frames = MR_CALL(sound, mpg123_length)(mpeg->handle);
    sound->coding = MR_CODING_F32;
    sound->is_lossy = true;
    return true;
}

/* What is no frame is harmless at the end, where tags are. Anywhere else, sound has been lost. */
static bool has_later_frames(const MrSound *sound) {
    const Mpeg *mpeg = sound->state;
    set(sound, MPG123_REMOVE_FLAGS, MPG123_NO_RESYNC);
    set(sound, MPG123_RESYNC_LIMIT, -1);
    float floats[MR_CHUNK];
    size_t size = 0;
    int status = MR_CALL(sound, mpg123_read)(mpeg->handle, floats, sizeof floats, &size);
    while (status == MPG123_NEW_FORMAT && size == 0)
        status = MR_CALL(sound, mpg123_read)(mpeg->handle, floats, sizeof floats, &size);
    return size > 0;
}

static void end_mpeg(MrSound *sound, int status) {
    const Mpeg *mpeg = sound->state;
    const int64_t frames = sound->samples / sound->header.channels;
    /* A picture in a tag at the end may look like frames. */
    const bool is_complete = mpeg->frames > 0 && frames == mpeg->frames;
    const bool is_contained = mpeg->end < MR_ENDLESS;
    if (status == MPG123_NEW_FORMAT)
        mr_sound_end(sound, "in another format", "its sample rate or its channels change");
    else if (status != MPG123_DONE && !is_complete && has_later_frames(sound))
        mr_sound_end(sound, "damaged", "there is a gap between its MPEG frames");
    else if (frames + SLACK < mpeg->frames ||
             (is_contained && !mr_window_at(&sound->window, mpeg->end - 1, 1) &&
              sound->offset < mpeg->end))
        mr_sound_end(sound, "truncated", "its header promises more");
    else if (is_contained &&
             mr_find_sequel(&sound->window, &sound->header, mpeg->end) != MR_NO_MORE_SOUND)
        mr_sound_end(sound, "damaged", "it goes on past the length that its header states");
    else
        mr_sound_end(sound, NULL, NULL);
}

static int64_t decode_mpeg(MrSound *sound, MrScalar *scalars, int64_t room) {
    (void)room;
    const Mpeg *mpeg = sound->state;
    float floats[MR_CHUNK];
    size_t size = sizeof *floats * mr_sound_frames_to_ask(sound) * sound->header.channels;
    const int status = MR_CALL(sound, mpg123_read)(mpeg->handle, floats, size, &size);
    const int64_t count = (int64_t)(size / sizeof *floats);
    mr_sound_take_floats(sound, floats, count, scalars);
    sound->samples += count;
    if (status != MPG123_OK)
        end_mpeg(sound, status);
    return count;
}

static void close_mpeg(MrSound *sound) {
    const Mpeg *mpeg = sound->state;
    if (mpeg->handle)
        MR_CALL(sound, mpg123_delete)(mpeg->handle);
}

const MrDecoder mr_mpeg_decoder = {open_mpeg, decode_mpeg, .close = close_mpeg};
