/* WAV and RF64 output. libsndfile writes neither to a pipe, and its WAV that can grow into RF64 has
 * the extensible header, which simple readers refuse.
 *
 * The header is first written without a length, so the file is readable while it grows or if the
 * run is killed. In a regular file, a JUNK chunk keeps room for the ds64 chunk that RF64 needs. */
#include "runtime/base/support.h"
#include "runtime/sound/sound.h"

#include <sndfile.h>
#include <string.h>
#include <unistd.h>

enum { UNKNOWN_LENGTH = 0x7ffff000 }; /* as sox writes it, and players know it */

typedef struct {
    uint8_t bytes[96];
    int64_t size;
} Header;

/* Adds a name, unless it is empty, and then a little-endian number. */
static void add(Header *header, const char *name, int64_t number, int size) {
    memcpy(header->bytes + header->size, name, strlen(name));
    header->size += (int64_t)strlen(name);
    memcpy(header->bytes + header->size, &number, size);
    header->size += size;
}

static int tag_of(MrCoding coding) {
    enum { PCM = 1, FLOAT = 3, A_LAW = 6, MU_LAW = 7 };
    return coding == MR_CODING_A_LAW           ? A_LAW
           : coding == MR_CODING_MU_LAW        ? MU_LAW
           : mr_number_kind(coding) == MR_REAL ? FLOAT
                                               : PCM;
}

static Header make_header(const MrSound *sound, int64_t frames) {
    const MrFile *file = sound->file;
    const bool is_pcm = tag_of(sound->coding) == 1;
    const int64_t frame = (int64_t)mr_sample_size(sound->coding) * file->channels;
    const int64_t length = frames * frame;
    const int64_t rest =
        36 + (sound->is_seekable ? 36 : 0) + (is_pcm ? 0 : 14) + length + length % 2;
    /* A length just short of 2^32 would be taken to mean that there is none. */
    const bool is_long = sound->is_seekable && (rest > UINT32_MAX - (1 << 17) ||
                                                file->format->container == SF_FORMAT_RF64);
    Header header = {0};
    add(&header, is_long ? "RF64" : "RIFF", is_long ? UINT32_MAX : rest, 4);
    add(&header, "WAVE", 0, 0);
    if (sound->is_seekable) {
        add(&header, is_long ? "ds64" : "JUNK", 28, 4);
        add(&header, "", is_long ? rest : 0, 8);
        add(&header, "", is_long ? length : 0, 8);
        add(&header, "", is_long ? frames : 0, 8);
        add(&header, "", 0, 4);
    }
    add(&header, "fmt ", is_pcm ? 16 : 18, 4);
    add(&header, "", tag_of(sound->coding), 2);
    add(&header, "", file->channels, 2);
    add(&header, "", lround(file->rate), 4);
    add(&header, "", mr_min(lround(file->rate) * frame, UINT32_MAX), 4);
    add(&header, "", frame, 2);
    add(&header, "", 8LL * mr_sample_size(sound->coding), 2);
    if (!is_pcm) {
        add(&header, "", 0, 2);
        add(&header, "fact", 4, 4);
        add(&header, "", is_long ? UINT32_MAX : frames, 4);
    }
    add(&header, "data", is_long ? UINT32_MAX : length, 4);
    return header;
}

static bool open_wave(MrSound *sound) {
    MrFile *file = sound->file;
    const bool is_rf64 = file->format->container == SF_FORMAT_RF64;
    Header *header = sound->state = MR_NEW(Header, 1);
    *header = make_header(
        sound, is_rf64 ? 0 : UNKNOWN_LENGTH / mr_sample_size(sound->coding) / file->channels);
    return mr_file_write(file, header->bytes, header->size);
}

static bool write_wave(MrSound *sound, const void *samples, int64_t count) {
    return mr_file_write(sound->file, samples, count * mr_sample_size(sound->coding));
}

/* The length is that of what was stored, which is less than was given if the disk is full. */
static bool close_wave(MrSound *sound) {
    MrFile *file = sound->file;
    if (!sound->is_seekable)
        return true;
    const int64_t length = mr_max(0, file->position - ((Header *)sound->state)->size);
    const Header header =
        make_header(sound, length / mr_sample_size(sound->coding) / file->channels);
    return (pwrite(file->descriptor, header.bytes, header.size, 0) == header.size ||
            mr_file_fail(file, "write")) &&
           mr_file_write(file, "", length % 2);
}

const MrEncoder mr_wave_encoder = {open_wave, write_wave, close_wave};
