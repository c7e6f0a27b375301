/* Codings. A coding is the form that a file gives one number, and a sample is a number in that
 * form. A sample of fixed size is a signed integer, an unsigned integer or an IEEE float, in either
 * byte order. On a tape of floats, an integer's range stands for [-1, 1). */
#ifndef RUNTIME_IO_CODING_H
#define RUNTIME_IO_CODING_H

#include "common/scalar.h"

#include <stdbool.h>

/* One of the names below, or what mr_make_coding gives. Equal codings compare equal. */
typedef int32_t MrCoding;

typedef enum {
    MR_NO_NUMBER,
    /* These are NumPy's letters, and SigMF's. */
    MR_INTEGER = 'i',
    MR_NATURAL = 'u',
    MR_REAL = 'f',
    /* Telephony's logarithmic bytes, of G.711, each of which stands for a 16-bit integer. */
    MR_MU_LAW = 'm',
    MR_A_LAW = 'a',
} MrNumberKind;

#define MR_CODING(kind, bytes) ((kind) << 8 | (bytes) << 4)

enum {
    MR_CODING_NONE = -1,
    MR_CODING_WORDS, /* as on the tape */
    MR_CODING_BITS,  /* eight to a byte, the most significant first */
    MR_CODING_TEXT,
    MR_CODING_SOUND,
    MR_CODING_U8 = MR_CODING(MR_NATURAL, 1),
    MR_CODING_S8 = MR_CODING(MR_INTEGER, 1),
    MR_CODING_S16 = MR_CODING(MR_INTEGER, 2),
    MR_CODING_S24 = MR_CODING(MR_INTEGER, 3),
    MR_CODING_S32 = MR_CODING(MR_INTEGER, 4),
    MR_CODING_S64 = MR_CODING(MR_INTEGER, 8),
    MR_CODING_F32 = MR_CODING(MR_REAL, 4),
    MR_CODING_F64 = MR_CODING(MR_REAL, 8),
    MR_CODING_MU_LAW = MR_CODING(MR_MU_LAW, 1),
    MR_CODING_A_LAW = MR_CODING(MR_A_LAW, 1),

    /* Flags, for a coding of numbers. */
    MR_BIG_ENDIAN = 1 << 16,
    MR_UNSCALED = 1 << 17, /* integers keep their values on a tape of floats too */
    MR_BIASED = 1 << 18,   /* a signed integer's top bit is inverted, as in an 8-bit WAV file */
};

enum { MR_WIDEST_SAMPLE = 8 }; /* bytes */

/* Integers have 1 to 8 bytes, and floats 2, 4 or 8. Anything else gives MR_CODING_NONE. */
MrCoding mr_make_coding(int kind, int64_t bytes, bool is_big_endian);
/* The coding that a tape of that type has itself. */
MrCoding mr_own_coding(MrNumberType type);
MrNumberKind mr_number_kind(MrCoding coding);
/* In bytes; 0 if it is not fixed. */
int32_t mr_sample_size(MrCoding coding);

/* The values of an integer sample. A float x is the sample x * scale + centre. */
typedef struct {
    double least, most;
    float scale, centre;
} MrSampleRange;

MrSampleRange mr_sample_range(MrCoding coding);

/* These convert between a coding of numbers and a tape of that type. They round to the
 * nearest, and return how many values were out of range and so were clipped. */
int64_t mr_decode(MrCoding coding, MrNumberType type, const void *samples, int64_t count,
                  MrScalar *scalars);
int64_t mr_encode(MrCoding coding, MrNumberType type, const MrScalar *scalars, int64_t count,
                  void *samples);

#endif
