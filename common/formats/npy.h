/* The header of NumPy's .npy files, in versions 1 to 3. An element is one entry of the array. It is
 * one number, or two if it is complex. */
#ifndef COMMON_FORMATS_NPY_H
#define COMMON_FORMATS_NPY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MR_NPY_MAGIC "\x93NUMPY"

enum {
    MR_NPY_PREFIX = 12,       /* bytes that are enough to tell a header's size */
    MR_NPY_LONGEST = 1 << 16, /* bytes in a header */
    MR_NPY_MOST_AXES = 32,
    MR_NPY_WRITTEN_SIZE = 128, /* of the header that mr_npy_format writes */
};

typedef struct {
    char kind;    /* of a number: 'b', 'i', 'u' or 'f' */
    int32_t size; /* bytes in a number */
    bool is_complex, is_big_endian;
    bool is_transposed; /* the first axis varies fastest, as in Fortran, and that matters */
    int32_t axes;
    int64_t shape[MR_NPY_MOST_AXES];
    int64_t elements, bytes; /* in the whole array */
} MrNpyHeader;

/* These return NULL, or else the rest of a sentence that starts with the file's name. */
const char *mr_npy_measure(const uint8_t prefix[MR_NPY_PREFIX], size_t *size);
/* Takes as many bytes as mr_npy_measure gave. */
const char *mr_npy_parse(const uint8_t *bytes, size_t size, MrNpyHeader *header);

/* Where an element is stored, given its index with the last axis varying fastest. */
int64_t mr_npy_position(const MrNpyHeader *header, int64_t index);

/* For one or two axes of little-endian numbers. */
void mr_npy_format(const MrNpyHeader *header, char text[MR_NPY_WRITTEN_SIZE]);

#endif
