#include "runtime/base/support.h"
#include "runtime/io/signatures.h"

#include <inttypes.h>
#include <string.h>

void mr_file_set_coding(MrFile *file, MrCoding coding, bool is_complex) {
    file->coding =
        (coding & ~MR_UNSCALED) == mr_own_coding(file->node->item.type) ? MR_CODING_WORDS : coding;
    file->is_complex = is_complex;
    file->channels = is_complex || file->node->item.is_complex ? 2 : 1;
}

MrCoding mr_stored_coding(const MrFile *file) {
    return file->coding == MR_CODING_WORDS ? mr_own_coding(file->node->item.type) : file->coding;
}

void mr_report_clipping(const MrFile *file) {
    if (file->clipped && !file->portion)
        mr_warning("%" PRId64 " sample%s of %s %s clipped; %s", file->clipped,
                   file->clipped == 1 ? "" : "s", mr_file_name(file),
                   file->clipped == 1 ? "was" : "were",
                   !file->is_output ? "a program that takes floats would get them whole"
                   : file->coding == MR_CODING_SOUND
                       ? "lower the level, or write WAV with --output-encoding f32"
                       : "lower the level, or give --output-format f32");
}

/* The bytes of a sample that is not yet whole are kept. */
int64_t mr_read_samples(MrFile *file, void *samples, int64_t most) {
    MrBacklog *backlog = &file->backlog;
    const int64_t size = mr_file_sample_size(file);
    memcpy(samples, backlog->partial, backlog->partial_size);
    const int64_t bytes =
        backlog->partial_size + mr_file_read(file, (char *)samples + backlog->partial_size,
                                             most * size - backlog->partial_size);
    backlog->partial_size = (int32_t)(bytes % size);
    memcpy(backlog->partial, (char *)samples + bytes - backlog->partial_size,
           backlog->partial_size);
    if (file->numbers == 0 && file->position == bytes &&
        !mr_check_raw_start(file, samples, bytes)) {
        mr_file_give_up(file);
        return 0;
    }
    return bytes / size;
}

/* The samples are in memory already, so they need not be read first. */
static int64_t decode_portion(const MrFile *file, MrScalar *scalars, int64_t room) {
    MrPortion *portion = file->portion;
    const int64_t count =
        mr_min(room, (portion->span.end - portion->position) / mr_file_words(file));
    mr_decode(file->coding, file->node->item.type, mr_portion_at(file, portion->position), count,
              scalars);
    portion->position += count * mr_file_words(file);
    return count;
}

int64_t mr_decode_samples(MrFile *file, MrScalar *scalars, int64_t room) {
    if (file->coding == MR_CODING_WORDS)
        return mr_read_samples(file, scalars, room);
    if (file->portion && !file->portion->card && file->portion->position < file->portion->span.end)
        return decode_portion(file, scalars, room);
    uint8_t samples[MR_CHUNK * MR_WIDEST_SAMPLE];
    if (file->coding == MR_CODING_BITS) {
        const int64_t count = 8 * mr_read_samples(file, samples, MR_CHUNK / 8);
        for (int64_t i = 0; i < count; i++)
            scalars[i].i = samples[i / 8] >> (7 - i % 8) & 1;
        return count;
    }
    const int64_t count = mr_read_samples(
        file, samples, mr_min(room, (int64_t)sizeof samples / mr_sample_size(file->coding)));
    file->clipped += mr_decode(file->coding, file->node->item.type, samples, count, scalars);
    return count;
}

static int64_t pack_bits(MrFile *file, const MrScalar *scalars, int64_t count, uint8_t *bytes) {
    int64_t length = 0;
    for (int64_t i = 0; i < count; i++) {
        file->byte = (uint8_t)(file->byte << 1 | (scalars[i].i & 1));
        file->bit_count = (file->bit_count + 1) % 8;
        if (file->bit_count == 0)
            bytes[length++] = file->byte;
    }
    return length;
}

bool mr_encode_samples(MrFile *file, const MrScalar *scalars, int64_t count) {
    uint8_t samples[MR_CHUNK * MR_WIDEST_SAMPLE];
    if (file->coding == MR_CODING_WORDS)
        return mr_file_write_samples(file, scalars, count);
    if (file->coding != MR_CODING_BITS) {
        file->clipped +=
            mr_encode(mr_sample_coding(file), file->node->item.type, scalars, count, samples);
        return mr_file_write_samples(file, samples, count);
    }
    if (mr_file_write(file, samples, pack_bits(file, scalars, count, samples)))
        return true;
    file->bit_count = 0;
    return false;
}

const MrCodec mr_sample_codec = {mr_decode_samples, mr_encode_samples, .open = mr_check_raw_file,
                                 .read = mr_read_samples};
