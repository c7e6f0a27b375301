/* Sound whose samples have a fixed size. A recorder that is killed leaves a length of 0, or a stale
 * one, and a recording of more than 4 GB has one that has wrapped. So the stated length only says
 * where to look for the end: if samples follow there, they are read too. */
#include "runtime/base/support.h"
#include "runtime/sound/sound.h"

enum { MOST_BYTES = 128 << 10 }; /* at a time, so that they stay in the cache */

typedef struct {
    int64_t end; /* the next offset at which the samples might end */
} Pcm;

static bool open_pcm(MrSound *sound) {
    Pcm *pcm = sound->state = MR_NEW(Pcm, 1);
    sound->coding = sound->header.coding;
    sound->offset = sound->header.start;
    pcm->end = sound->header.start + sound->header.length;
    mr_window_release(&sound->window, sound->offset);
    return true;
}

static bool goes_on(MrSound *sound) {
    Pcm *pcm = sound->state;
    const MrSequel sequel = mr_find_sequel(&sound->window, &sound->header, pcm->end);
    if (sequel == MR_MORE_SAMPLES)
        pcm->end = sound->header.may_wrap ? pcm->end + (1LL << 32) : MR_ENDLESS;
    else
        mr_sound_end(sound, sequel == MR_ANOTHER_FILE ? "joined to another file" : NULL,
                     "a second header follows; join sound files with sox, not with cat");
    return sequel == MR_MORE_SAMPLES;
}

static void reach_end_of_file(MrSound *sound) {
    const MrSoundHeader *header = &sound->header;
    const bool is_cut = sound->offset < header->start + header->length && !header->is_open_ended;
    if (!is_cut && !sound->file->files->is_stopping)
        mr_sound_warn_of_length(sound);
    mr_sound_end(sound, is_cut ? "truncated" : NULL, "its header promises more");
}

/* The bytes to ask for, to get up to so many samples; 0 at the end. */
static int64_t bytes_for(MrSound *sound, int64_t room) {
    const Pcm *pcm = sound->state;
    const int64_t size = mr_sample_size(sound->coding);
    return pcm->end - sound->offset < size && !goes_on(sound)
               ? 0
               : mr_min(room * size, pcm->end - sound->offset);
}

static int64_t advance(MrSound *sound, int64_t count) {
    sound->samples += count;
    sound->offset += count * mr_sample_size(sound->coding);
    mr_window_release(&sound->window, sound->offset);
    if (count == 0)
        reach_end_of_file(sound);
    return count;
}

static int64_t read_pcm(MrSound *sound, void *samples, int64_t room) {
    const int64_t size = mr_sample_size(sound->coding);
    const int64_t most = bytes_for(sound, room);
    return most ? advance(sound,
                          mr_window_read(&sound->window, sound->offset, samples, size, most) / size)
                : 0;
}

static int64_t decode_pcm(MrSound *sound, MrScalar *scalars, int64_t room) {
    if (sound->coding == mr_own_coding(sound->file->node->item.type))
        return read_pcm(sound, scalars, room);
    const int64_t size = mr_sample_size(sound->coding);
    const int64_t most = mr_min(bytes_for(sound, room), MOST_BYTES);
    if (!most)
        return 0;
    const MrBytes found = mr_window_look(&sound->window, sound->offset, size, most);
    sound->file->clipped += mr_decode(sound->coding, sound->file->node->item.type, found.bytes,
                                      found.size / size, scalars);
    return advance(sound, found.size / size);
}

const MrDecoder mr_pcm_decoder = {open_pcm, .decode = decode_pcm, .read = read_pcm};
