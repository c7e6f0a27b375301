/* The JSON that describes a SigMF recording. Jansson is loaded only for a run that has one.
 *
 * The dataset is the file of samples. A capture is a stretch of it with one set of settings. A gap
 * is bytes before a capture that are not samples. Every function here that fails does so after a
 * message. */
#ifndef RUNTIME_IO_SIGMF_METADATA_H
#define RUNTIME_IO_SIGMF_METADATA_H

#include "runtime/io/coding.h"

#include <stddef.h>

enum { MR_LONGEST_METADATA = 64 << 20 }; /* bytes */

typedef struct {
    int64_t frame; /* that it precedes */
    int64_t bytes;
} MrGap;

typedef struct {
    MrCoding coding;
    bool is_complex;
    int32_t channels; /* a complex one counts once */
    double rate;      /* or 0 */

    /* Of an input. */
    struct json_t *document;
    const char *dataset; /* its name, if it is not the usual one */
    int64_t offset;      /* the index that the metadata gives to the first frame */
    int64_t trailing_bytes;
    MrGap *gaps; /* in order */
    int64_t gap_count;
} MrMetadata;

/* `name` is for messages. */
bool mr_metadata_can_load(const char *name);
bool mr_metadata_parse(MrMetadata *metadata, const char *name, const char *text);
void mr_metadata_free(MrMetadata *metadata);

/* Gives a text that the caller frees. It keeps what still holds of `source`, which may be NULL, for
 * an output of so many frames. Each frame of the source made `ratio` of them, or an unknown number
 * if that is 0. */
char *mr_metadata_format(const MrMetadata *metadata, const MrMetadata *source, double ratio,
                         int64_t frames);

#endif
