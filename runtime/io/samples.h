/* Files of samples that have a fixed size. */
#ifndef RUNTIME_IO_SAMPLES_H
#define RUNTIME_IO_SAMPLES_H

#include "runtime/io/coding.h"

typedef struct MrFile MrFile;

/* Says what a file's samples are, for a format that learns it from a header. It sets the channels
 * to 1, or to 2 if the samples or the items are complex. */
void mr_file_set_coding(MrFile *file, MrCoding coding, bool is_complex);
/* The file's coding, with MR_CODING_WORDS spelled out as the numbers that they are. */
MrCoding mr_stored_coding(const MrFile *file);
/* Warns if any of its samples were out of range. */
void mr_report_clipping(const MrFile *file);

/* Waits for the file at most once, and leaves the samples as they are. */
int64_t mr_read_samples(MrFile *file, void *samples, int64_t most);
/* The two halves of mr_sample_codec, for a codec that has a header before such samples. */
int64_t mr_decode_samples(MrFile *file, MrScalar *scalars, int64_t room);
bool mr_encode_samples(MrFile *file, const MrScalar *scalars, int64_t count);

#endif
