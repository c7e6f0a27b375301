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

static int64_t decode_pcm(MrSound *sound, MrScalar *scalars, int64_t room) {
    const Pcm *pcm = sound->state;
    const int64_t size = mr_sample_size(sound->coding);
    if (pcm->end - sound->offset < size && !goes_on(sound))
        return 0;
    const MrBytes found =
        mr_window_look(&sound->window, sound->offset, size,
                       mr_min(mr_min(room * size, MOST_BYTES), pcm->end - sound->offset));
    const int64_t count = found.size / size;
    sound->file->clipped +=
        mr_decode(sound->coding, mr_holds_floats(sound->file), found.bytes, count, scalars);
    sound->samples += count;
    sound->offset += count * size;
    mr_window_release(&sound->window, sound->offset);
    if (count == 0)
        reach_end_of_file(sound);
    return count;
}

const MrDecoder mr_pcm_decoder = {open_pcm, .decode = decode_pcm};
