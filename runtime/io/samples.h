/* How files hold scalars. */
#ifndef RUNTIME_IO_SAMPLES_H
#define RUNTIME_IO_SAMPLES_H

#include <stdint.h>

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

#endif
