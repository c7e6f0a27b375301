/* Samples of a fixed size: little-endian words and integers, or bits with the most significant
 * first. On a tape of floats, an integer's range stands for [-1, 1). */
#include "runtime/base/support.h"
#include "runtime/io/files.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files hold little-endian items");

enum { GROUP = 16 }; /* a loop of so many is vectorised even at -O2 */

typedef union {
    float f32[MR_CHUNK];
    int32_t s32[MR_CHUNK];
    int16_t s16[MR_CHUNK];
    int8_t s8[MR_CHUNK];
    uint8_t u8[MR_CHUNK];
} Chunk;

MrSampleRange mr_sample_range(MrCoding coding) {
    switch (coding) {
    case MR_CODING_S16: return (MrSampleRange){INT16_MIN, INT16_MAX, 32768, 0};
    case MR_CODING_S8: return (MrSampleRange){INT8_MIN, INT8_MAX, 128, 0};
    case MR_CODING_U8: return (MrSampleRange){0, UINT8_MAX, 128, 127.5F};
    default: return (MrSampleRange){INT32_MIN, INT32_MAX, 0x1p31F, 0};
    }
}

int32_t mr_sample_size(MrCoding coding) {
    static const int32_t sizes[MR_CODING_SOUND + 1] = {
        [MR_CODING_WORDS] = 4, [MR_CODING_BITS] = 1, [MR_CODING_F32] = 4, [MR_CODING_S32] = 4,
        [MR_CODING_S16] = 2,   [MR_CODING_S8] = 1,   [MR_CODING_U8] = 1};
    return sizes[coding];
}

static void warn_of_header(const MrFile *file, const char *start) {
    const bool is_wave = memcmp(start, "RIFF", 4) == 0 && memcmp(start + 8, "WAVE", 4) == 0;
    if ((is_wave || memcmp(start, "fLaC", 4) == 0 || memcmp(start, "OggS", 4) == 0) &&
        file->coding != MR_CODING_BITS)
        mr_warning("%s starts like a %s file, but is read as raw samples; --input-format wav reads "
                   "any sound",
                   mr_file_name(file), is_wave ? "WAV" : "sound");
}

/* The bytes of a sample that is not yet whole are kept. */
int64_t mr_read_samples(MrFile *file, void *samples, int64_t most) {
    MrBacklog *backlog = &file->backlog;
    const int32_t size = mr_sample_size(file->coding);
    memcpy(samples, backlog->partial, backlog->partial_size);
    const int64_t bytes =
        backlog->partial_size + mr_file_read(file, (char *)samples + backlog->partial_size,
                                             most * size - backlog->partial_size);
    backlog->partial_size = (int32_t)(bytes % size);
    memcpy(backlog->partial, (char *)samples + bytes - backlog->partial_size,
           backlog->partial_size);
    if (file->scalars == 0 && file->position == bytes && bytes >= 12)
        warn_of_header(file, samples);
    return bytes / size;
}

static double round_into(MrFile *file, double value, MrSampleRange range) {
    const double rounded = isnan(value) ? range.centre : rint(value);
    if (rounded >= range.least && rounded <= range.most)
        return rounded;
    file->clipped++;
    return rounded < range.least ? range.least : range.most;
}

#define WIDEN(member, result, value)                                                               \
    for (int64_t first = 0; first < count; first += GROUP)                                         \
        for (int i = 0; i < GROUP; i++)                                                            \
    scalars[first + i].result = value(chunk->member[first + i])
#define SCALED(sample) (((float)(sample)-centre) * step)
#define DECODE(member)                                                                             \
    do {                                                                                           \
        if (mr_holds_floats(file))                                                                 \
            WIDEN(member, f, SCALED);                                                              \
        else                                                                                       \
            WIDEN(member, i, (int32_t));                                                           \
    } while (0)

/* It goes on to the end of a group. */
static void decode(const MrFile *file, const Chunk *restrict chunk, MrScalar *restrict scalars,
                   int64_t count) {
    const float centre = mr_sample_range(file->coding).centre;
    const float step = 1 / mr_sample_range(file->coding).scale;
    if (file->coding == MR_CODING_S16)
        DECODE(s16);
    else if (file->coding == MR_CODING_S8)
        DECODE(s8); /* NOLINT(bugprone-signed-char-misuse): these are numbers */
    else if (file->coding == MR_CODING_U8)
        DECODE(u8);
    else
        DECODE(s32);
}

static int64_t decode_samples(MrFile *file, MrScalar *scalars, int64_t room) {
    if (file->coding == MR_CODING_WORDS)
        return mr_read_samples(file, scalars, room);
    Chunk chunk;
    if (file->coding == MR_CODING_BITS) {
        const int64_t count = 8 * mr_read_samples(file, &chunk, MR_CHUNK / 8);
        for (int64_t i = 0; i < count; i++)
            scalars[i].i = chunk.u8[i / 8] >> (7 - i % 8) & 1;
        return count;
    }
    const int64_t count = mr_read_samples(file, &chunk, MR_CHUNK);
    decode(file, &chunk, scalars, count);
    for (int64_t i = 0; file->coding == MR_CODING_F32 && i < count; i++)
        scalars[i].i = (int32_t)round_into(file, scalars[i].f, mr_sample_range(MR_CODING_S32));
    return count;
}

void mr_unpack_samples(const MrFile *file, const void *samples, int64_t count, MrScalar *scalars) {
    const int32_t size = mr_sample_size(file->coding);
    Chunk chunk;
    MrScalar decoded[MR_CHUNK];
    for (int64_t done = 0; done < count; done += MR_CHUNK) {
        const int64_t length = mr_min(MR_CHUNK, count - done);
        memcpy(&chunk, (const char *)samples + done * size, length * size);
        decode(file, &chunk, decoded, length);
        memcpy(scalars + done, decoded, sizeof *decoded * length);
    }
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

/* Rounds and clips a group, as round_into would, and returns how many it has clipped. */
static int32_t scale_up(const MrScalar *restrict scalars, int32_t *restrict samples,
                        MrSampleRange range) {
    /* Adding this leaves a small number's nearest integer in the low bits. */
    const MrScalar rounder = {.f = 0x1.8p23F};
    const int32_t least = (int32_t)range.least;
    const int32_t most = (int32_t)range.most;
    const int32_t centre = (int32_t)range.centre;
    int32_t clipped = 0;
    for (int i = 0; i < GROUP; i++) {
        const MrScalar sum = {.f = scalars[i].f * range.scale + range.centre + rounder.f};
        const int32_t whole = (sum.i < 0 ? 0 : sum.i) - rounder.i;
        const int32_t sample = (sum.i & INT32_MAX) > 0x7f800000 ? centre : whole;
        samples[i] = sample < least ? least : sample > most ? most : sample;
        clipped += samples[i] != sample;
    }
    return clipped;
}

#define NARROW(member, type)                                                                       \
    for (int i = 0; i < GROUP; i++)                                                                \
    chunk->member[first + i] = (type)samples[i]

/* The common case, in vectors. Returns how many it has done. */
static int64_t pack_groups(MrFile *file, MrCoding coding, const MrScalar *scalars, int64_t count,
                           Chunk *chunk) {
    if (!mr_holds_floats(file) || mr_sample_size(coding) == sizeof *scalars)
        return 0;
    const MrSampleRange range = mr_sample_range(coding);
    int64_t first = 0;
    for (; first + GROUP <= count; first += GROUP) {
        int32_t samples[GROUP];
        file->clipped += scale_up(scalars + first, samples, range);
        if (coding == MR_CODING_S16)
            NARROW(s16, int16_t);
        else
            NARROW(u8, uint8_t);
    }
    return first;
}

static void pack(MrFile *file, const MrScalar *scalars, int64_t count, Chunk *chunk) {
    const MrCoding coding = mr_sample_coding(file);
    const MrSampleRange range = mr_sample_range(coding);
    const bool scales = mr_holds_floats(file);
    for (int64_t i = pack_groups(file, coding, scalars, count, chunk); i < count; i++) {
        const double value =
            scales ? (double)(scalars[i].f * range.scale + range.centre) : scalars[i].i;
        const int32_t sample = (int32_t)round_into(file, value, range);
        if (coding == MR_CODING_F32)
            chunk->f32[i] = (float)sample;
        else if (coding == MR_CODING_S32)
            chunk->s32[i] = sample;
        else if (coding == MR_CODING_S16)
            chunk->s16[i] = (int16_t)sample;
        else
            chunk->u8[i] = (uint8_t)sample;
    }
}

bool mr_encode_samples(MrFile *file, const MrScalar *scalars, int64_t count) {
    Chunk chunk;
    if (file->coding != MR_CODING_BITS) {
        pack(file, scalars, count, &chunk);
        return mr_file_write_samples(file, &chunk, count);
    }
    if (mr_file_write(file, &chunk, pack_bits(file, scalars, count, chunk.u8)))
        return true;
    file->bit_count = 0;
    return false;
}

const MrCodec mr_sample_codec = {decode_samples, .encode = mr_encode_samples};
