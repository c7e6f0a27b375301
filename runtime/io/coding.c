#include "runtime/io/coding.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files hold little-endian items");

enum { GROUP = 16 }; /* a loop of so many is vectorised even at -O2 */

MrCoding mr_make_coding(int kind, int64_t bytes, bool is_big_endian) {
    const bool exists = kind == MR_REAL ? bytes == 2 || bytes == 4 || bytes == 8
                                        : (kind == MR_INTEGER || kind == MR_NATURAL) &&
                                              bytes >= 1 && bytes <= MR_WIDEST_SAMPLE;
    return exists ? MR_CODING(kind, (int)bytes) | (is_big_endian && bytes > 1 ? MR_BIG_ENDIAN : 0)
                  : MR_CODING_NONE;
}

MrCoding mr_own_coding(MrNumberType type) {
    return MR_CODING(mr_is_floating(type) ? MR_REAL : MR_INTEGER, 4 * mr_words_of(type));
}

MrNumberKind mr_number_kind(MrCoding coding) {
    return coding == MR_CODING_NONE ? MR_NO_NUMBER : (MrNumberKind)(coding >> 8 & 0xff);
}

int32_t mr_sample_size(MrCoding coding) {
    return mr_number_kind(coding)      ? coding >> 4 & 0xf
           : coding == MR_CODING_WORDS ? (int32_t)sizeof(MrScalar)
                                       : coding == MR_CODING_BITS;
}

/* Unsigned bytes come from radios, whose zero lies between two values. Wider unsigned samples have
 * theirs where sox and SigMF put it. */
MrSampleRange mr_sample_range(MrCoding coding) {
    const int32_t size =
        coding == MR_CODING_MU_LAW || coding == MR_CODING_A_LAW ? 2 : mr_sample_size(coding);
    const double half = ldexp(1, 8 * size - 1);
    const double least = mr_number_kind(coding) == MR_NATURAL ? 0 : -half;
    const double most = floor(nextafter(least + 2 * half, 0));
    if (coding & MR_UNSCALED)
        return (MrSampleRange){least, most, 1, 0};
    return (MrSampleRange){least, most, (float)half,
                           (float)(least < 0   ? 0
                                   : size == 1 ? 127.5
                                               : half)};
}

static double round_into(double value, const MrSampleRange *range, int64_t *clipped) {
    const double rounded = isnan(value) ? range->centre : rint(value);
    if (rounded >= range->least && rounded <= range->most)
        return rounded;
    ++*clipped;
    return rounded < range->least ? range->least : range->most;
}

static double from_half(uint64_t bits) {
    const int exponent = (int)(bits >> 10 & 31);
    const double fraction = (double)(bits & 1023);
    const double size = exponent == 31  ? (fraction > 0 ? (double)NAN : HUGE_VAL)
                        : exponent == 0 ? ldexp(fraction, -24)
                                        : ldexp(fraction + 1024, exponent - 25);
    return bits >> 15 ? -size : size;
}

static uint64_t to_half(double value) {
    const uint64_t sign = signbit(value) ? 0x8000 : 0;
    const double size = fabs(value);
    if (isnan(value) || size >= 65520)
        return sign | (isnan(value) ? 0x7e00 : 0x7c00);
    const int exponent = size < 0x1p-14 ? -14 : ilogb(size);
    return sign | (uint64_t)(((exponent + 14) << 10) + (int)rint(ldexp(size, 10 - exponent)));
}

/* A byte of G.711 is a sign, an exponent of three bits and a fraction of four, with some of its
 * bits inverted. */
enum { MU_LAW_BIAS = 0x84, MU_LAW_MASK = 0xff, A_LAW_MASK = 0xd5 };

static int from_g711(bool is_mu_law, uint64_t bits) {
    const int byte = (int)bits ^ (is_mu_law ? MU_LAW_MASK : A_LAW_MASK);
    const int exponent = byte >> 4 & 7;
    const int middle = 2 * (byte & 15) + 1;
    const int size = is_mu_law  ? ((32 + middle) << (exponent + 2)) - MU_LAW_BIAS
                     : exponent ? (32 + middle) << (exponent + 2)
                                : middle << 3;
    return byte >> 7 ? -size : size;
}

static uint64_t to_g711(bool is_mu_law, double value) {
    const int size = (int)fmin(fabs(value) + (is_mu_law ? MU_LAW_BIAS : 0), INT16_MAX);
    const int exponent = size < 256 ? 0 : ilogb(size) - 7;
    const int fraction = size >> (exponent || is_mu_law ? exponent + 3 : 4) & 15;
    return ((value < 0) << 7 | exponent << 4 | fraction) ^ (is_mu_law ? MU_LAW_MASK : A_LAW_MASK);
}

typedef union {
    uint64_t bits;
    float f32;
    double f64;
} Sample;

/* The callers of these give a constant size, so that the copy is one instruction. A signed integer
 * is extended to all the bits. */
static inline Sample load_bits(MrCoding coding, int size, const char *place) {
    const int spare = (64 - 8 * size) % 64;
    Sample sample = {0};
    memcpy(&sample, place, size);
    if (coding & MR_BIG_ENDIAN)
        sample.bits = __builtin_bswap64(sample.bits) >> spare;
    if (coding & MR_BIASED)
        sample.bits ^= 1ULL << 63 >> spare;
    if ((coding >> 8 & 0xff) == MR_INTEGER)
        sample.bits = (uint64_t)((int64_t)(sample.bits << spare) >> spare);
    return sample;
}

static inline void store_bits(MrCoding coding, int size, Sample sample, char *place) {
    const int spare = (64 - 8 * size) % 64;
    if (coding & MR_BIASED)
        sample.bits ^= 1ULL << 63 >> spare;
    if (coding & MR_BIG_ENDIAN)
        sample.bits = __builtin_bswap64(sample.bits << spare);
    memcpy(place, &sample, size);
}

static inline double load(MrCoding coding, int size, const char *place) {
    const Sample sample = load_bits(coding, size, place);
    switch (coding >> 8 & 0xff) {
    case MR_INTEGER: return (double)(int64_t)sample.bits;
    case MR_NATURAL: return (double)sample.bits;
    case MR_MU_LAW: return from_g711(true, sample.bits);
    case MR_A_LAW: return from_g711(false, sample.bits);
    default: return size == 8 ? sample.f64 : size == 4 ? sample.f32 : from_half(sample.bits);
    }
}

static inline void store(MrCoding coding, int size, double value, char *place) {
    Sample sample = {0};
    if (coding == MR_CODING_MU_LAW || coding == MR_CODING_A_LAW)
        sample.bits = to_g711(coding == MR_CODING_MU_LAW, value);
    else if (mr_number_kind(coding) != MR_REAL)
        sample.bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    else if (size == 8)
        sample.f64 = value;
    else if (size == 4)
        sample.f32 = (float)value;
    else
        sample.bits = to_half(value);
    store_bits(coding, size, sample, place);
}

#define WIDEN(type, member, value)                                                                 \
    for (; first + GROUP <= count; first += GROUP) {                                               \
        type group[GROUP];                                                                         \
        memcpy(group, samples + first * sizeof(type), sizeof group);                               \
        for (int i = 0; i < GROUP; i++)                                                            \
            scalars[first + i].member = value(group[i]);                                           \
    }
#define SCALED(sample) (((float)(sample)-centre) * step)
#define DECODE(type)                                                                               \
    if (to_floats)                                                                                 \
        WIDEN(type, f, SCALED)                                                                     \
    else                                                                                           \
        WIDEN(type, i, (int32_t))

/* The common codings, in vectors. Returns how many samples it has done. */
static int64_t decode_groups(MrCoding coding, bool to_floats, const char *restrict samples,
                             int64_t count, MrScalar *restrict scalars) {
    const MrSampleRange range = mr_sample_range(coding);
    const float centre = range.centre;
    const float step = 1 / range.scale;
    int64_t first = 0;
    switch (coding) {
    case MR_CODING_U8: DECODE(uint8_t) break;
    case MR_CODING_S8: DECODE(int8_t) break; /* NOLINT(bugprone-signed-char-misuse): numbers */
    case MR_CODING_S16: DECODE(int16_t) break;
    case MR_CODING_S32: DECODE(int32_t) break;
    default: break;
    }
    return first;
}

__attribute__((always_inline)) static inline int64_t decode_each(MrCoding coding, int size,
                                                                 MrNumberType type,
                                                                 const char *samples, int64_t count,
                                                                 MrScalar *scalars) {
    const MrSampleRange range =
        mr_sample_range(mr_number_kind(coding) == MR_REAL ? coding | MR_UNSCALED : coding);
    const MrSampleRange ints = mr_sample_range(mr_own_coding(type));
    const double step = 1 / (double)range.scale;
    const int32_t words = mr_words_of(type);
    int64_t clipped = 0;
    for (int64_t i = 0; i < count; i++) {
        const double value = load(coding, size, samples + i * size);
        if (type == MR_TYPE_FLOAT)
            scalars[i].f = (float)((value - range.centre) * step);
        else
            mr_store_number(scalars + i * words, words,
                            mr_number_of(type, type == MR_TYPE_DOUBLE
                                                   ? (value - range.centre) * step
                                                   : round_into(value, &ints, &clipped)));
    }
    return clipped;
}

/* Between longs and integers of their own size, a double would lose digits. */
static bool is_between_longs(MrCoding coding, MrNumberType type) {
    return type == MR_TYPE_LONG && mr_number_kind(coding) != MR_REAL && mr_sample_size(coding) == 8;
}

static int64_t decode_longs(MrCoding coding, const char *samples, int64_t count,
                            MrScalar *scalars) {
    int64_t clipped = 0;
    for (int64_t i = 0; i < count; i++) {
        const int64_t value = (int64_t)load_bits(coding, 8, samples + 8 * i).bits;
        const bool is_clipped = value < 0 && mr_number_kind(coding) == MR_NATURAL;
        mr_store_number(scalars + 2 * i, 2, (MrNumber){.l = is_clipped ? INT64_MAX : value});
        clipped += is_clipped;
    }
    return clipped;
}

static int64_t encode_longs(MrCoding coding, const MrScalar *scalars, int64_t count,
                            char *samples) {
    int64_t clipped = 0;
    for (int64_t i = 0; i < count; i++) {
        const int64_t value = mr_load_number(scalars + 2 * i, 2).l;
        const bool is_clipped = value < 0 && mr_number_kind(coding) == MR_NATURAL;
        store_bits(coding, 8, (Sample){is_clipped ? 0 : (uint64_t)value}, samples + 8 * i);
        clipped += is_clipped;
    }
    return clipped;
}

#define FOR_SIZE(convert, ...)                                                                     \
    (size == 2   ? convert(coding, 2, __VA_ARGS__)                                                 \
     : size == 3 ? convert(coding, 3, __VA_ARGS__)                                                 \
     : size == 4 ? convert(coding, 4, __VA_ARGS__)                                                 \
     : size == 8 ? convert(coding, 8, __VA_ARGS__)                                                 \
                 : convert(coding, size, __VA_ARGS__))

int64_t mr_decode(MrCoding coding, MrNumberType type, const void *samples, int64_t count,
                  MrScalar *scalars) {
    const int size = mr_sample_size(coding);
    if ((coding & ~MR_UNSCALED) == mr_own_coding(type)) {
        memcpy(scalars, samples, size * count);
        return 0;
    }
    if (is_between_longs(coding, type))
        return decode_longs(coding, samples, count, scalars);
    const int64_t done = mr_words_of(type) == 1
                             ? decode_groups(coding, type == MR_TYPE_FLOAT, samples, count, scalars)
                             : 0;
    return FOR_SIZE(decode_each, type, (const char *)samples + done * size, count - done,
                    scalars + done);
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

/* The same for ints, which are not scaled. */
static int32_t clip(const MrScalar *restrict scalars, int32_t *restrict samples,
                    MrSampleRange range) {
    const int32_t least = (int32_t)range.least;
    const int32_t most = (int32_t)range.most;
    int32_t clipped = 0;
    for (int i = 0; i < GROUP; i++) {
        const int32_t sample = scalars[i].i;
        samples[i] = sample < least ? least : sample > most ? most : sample;
        clipped += samples[i] != sample;
    }
    return clipped;
}

#define NARROW(type)                                                                               \
    do {                                                                                           \
        type group[GROUP];                                                                         \
        for (int i = 0; i < GROUP; i++)                                                            \
            group[i] = (type)wide[i];                                                              \
        memcpy(samples + first * sizeof(type), group, sizeof group);                               \
    } while (0)

/* The common codings, in vectors. Returns how many samples it has done. */
static int64_t encode_groups(MrCoding coding, bool from_floats, const MrScalar *scalars,
                             int64_t count, char *samples, int64_t *clipped) {
    if (coding != MR_CODING_S16 && coding != MR_CODING_S8 && coding != MR_CODING_U8)
        return 0;
    const MrSampleRange range = mr_sample_range(coding);
    int64_t first = 0;
    for (; first + GROUP <= count; first += GROUP) {
        int32_t wide[GROUP];
        *clipped += from_floats ? scale_up(scalars + first, wide, range)
                                : clip(scalars + first, wide, range);
        if (coding == MR_CODING_S16)
            NARROW(int16_t);
        else
            NARROW(uint8_t);
    }
    return first;
}

__attribute__((always_inline)) static inline int64_t encode_each(MrCoding coding, int size,
                                                                 MrNumberType type,
                                                                 const MrScalar *scalars,
                                                                 int64_t count, char *samples) {
    const MrSampleRange range = mr_sample_range(coding);
    const bool rounds = mr_number_kind(coding) != MR_REAL;
    const int32_t words = mr_words_of(type);
    int64_t clipped = 0;
    for (int64_t i = 0; i < count; i++) {
        double value = mr_number_value(type, mr_load_number(scalars + i * words, words));
        if (mr_is_floating(type) && rounds)
            value = value * range.scale + range.centre;
        /* The vectors and the devices add a byte's centre in single precision. */
        if (type == MR_TYPE_FLOAT && size == 1)
            value = (float)value;
        store(coding, size, rounds ? round_into(value, &range, &clipped) : value,
              samples + i * size);
    }
    return clipped;
}

int64_t mr_encode(MrCoding coding, MrNumberType type, const MrScalar *scalars, int64_t count,
                  void *samples) {
    const int size = mr_sample_size(coding);
    if ((coding & ~MR_UNSCALED) == mr_own_coding(type)) {
        memcpy(samples, scalars, size * count);
        return 0;
    }
    if (is_between_longs(coding, type))
        return encode_longs(coding, scalars, count, samples);
    int64_t clipped = 0;
    const int64_t done = mr_words_of(type) == 1 ? encode_groups(coding, type == MR_TYPE_FLOAT,
                                                                scalars, count, samples, &clipped)
                                                : 0;
    return clipped +
           FOR_SIZE(encode_each, type, scalars + done, count - done, (char *)samples + done * size);
}
