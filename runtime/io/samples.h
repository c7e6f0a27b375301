/* How files hold scalars. A coding is the form of one sample. */
#ifndef RUNTIME_IO_SAMPLES_H
#define RUNTIME_IO_SAMPLES_H

#include "common/scalar.h"

typedef struct MrFile MrFile;

typedef enum {
    MR_CODING_WORDS, /* as on the tape */
    MR_CODING_BITS,
    MR_CODING_F32,
    MR_CODING_S32,
    MR_CODING_S16,
    MR_CODING_S8,
    MR_CODING_U8,
    MR_CODING_TEXT,
    MR_CODING_SOUND,
} MrCoding;

/* The values of an integer sample. A float x is the sample x * scale + centre. */
typedef struct {
    double least, most;
    float scale, centre;
} MrSampleRange;

MrSampleRange mr_sample_range(MrCoding coding);
/* In bytes; 0 if it is not fixed. */
int32_t mr_sample_size(MrCoding coding);

/* Waits for the file at most once, and leaves the samples as they are. */
int64_t mr_read_samples(MrFile *file, void *samples, int64_t most);
void mr_unpack_samples(const MrFile *file, const void *samples, int64_t count, MrScalar *scalars);
bool mr_encode_samples(MrFile *file, const MrScalar *scalars, int64_t count);

#endif
