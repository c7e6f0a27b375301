#include "common/formats/npy.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DAMAGED "has a damaged header"

enum { MAGIC_SIZE = sizeof MR_NPY_MAGIC - 1 };

static size_t prefix_size(const uint8_t *prefix) {
    return MAGIC_SIZE + (prefix[MAGIC_SIZE] == 1 ? 4 : 6);
}

const char *mr_npy_measure(const uint8_t prefix[MR_NPY_PREFIX], size_t *size) {
    if (memcmp(prefix, "PK", 2) == 0)
        return "is an archive, as np.savez writes; save one array with np.save";
    if (memcmp(prefix, MR_NPY_MAGIC, MAGIC_SIZE) != 0)
        return "does not start as NumPy's files do";
    if (prefix[MAGIC_SIZE] < 1 || prefix[MAGIC_SIZE] > 3)
        return "is in a version of NumPy's format other than 1, 2 or 3";
    *size = 0;
    for (size_t i = prefix_size(prefix); i > MAGIC_SIZE + 2; i--)
        *size = *size << 8 | prefix[i - 1];
    *size += prefix_size(prefix);
    return *size > MR_NPY_LONGEST   ? "has a header of more than 64 KB"
           : *size <= MR_NPY_PREFIX ? DAMAGED
                                    : NULL;
}

/* The header is a dictionary in Python's notation. */
static const char *find_value(const char *text, const char *key) {
    const char *at = strstr(text, key);
    at = at ? at + strlen(key) + strspn(at + strlen(key), "'\" ") : "";
    return *at == ':' ? at + 1 + strspn(at + 1, " ") : "";
}

static const char *parse_type(const char *text, MrNpyHeader *header) {
    if (*text == '[')
        return "holds records with named fields; save one field, or a plain array";
    if (*text != '\'' && *text != '"')
        return DAMAGED;
    text++;
    header->is_big_endian = *text == '>';
    text += *text && strchr("<>|=", *text);
    if (!*text || !strchr("biufc", *text))
        return "holds text, dates or Python objects rather than numbers";
    header->is_complex = *text == 'c';
    header->kind = (char)(header->is_complex ? 'f' : *text);
    const long bytes = strtol(text + 1, NULL, 10);
    const long size = header->is_complex && bytes % 2 == 0 ? bytes / 2 : bytes;
    header->size = (int32_t)size;
    const bool is_known = size == 1 ? header->kind != 'f'
                                    : header->kind != 'b' && (size == 2 || size == 4 || size == 8);
    return is_known ? NULL : "holds numbers of a size other than 1, 2, 4 or 8 bytes";
}

static const char *parse_shape(const char *text, MrNpyHeader *header) {
    if (*text++ != '(')
        return DAMAGED;
    int32_t long_axes = 0;
    header->elements = 1;
    for (char *end = NULL; *(text += strspn(text, ", L")) != ')'; text = end) {
        if (!isdigit((unsigned char)*text) || header->axes == MR_NPY_MOST_AXES)
            return DAMAGED;
        const int64_t length = header->shape[header->axes++] = strtoll(text, &end, 10);
        if (length > INT64_MAX / 32 / (header->elements ? header->elements : 1))
            return "claims more elements than a file can hold";
        header->elements *= length;
        long_axes += length > 1;
    }
    header->is_transposed &= long_axes > 1 && header->elements > 0;
    header->bytes = header->elements * header->size * (1 + header->is_complex);
    return NULL;
}

const char *mr_npy_parse(const uint8_t *bytes, size_t size, MrNpyHeader *header) {
    char text[MR_NPY_LONGEST];
    *(char *)mempcpy(text, bytes + prefix_size(bytes), size - prefix_size(bytes)) = 0;
    const char *order = find_value(text, "fortran_order");
    *header = (MrNpyHeader){.is_transposed = strncmp(order, "True", 4) == 0};
    if (!header->is_transposed && strncmp(order, "False", 5) != 0)
        return DAMAGED;
    const char *problem = parse_type(find_value(text, "descr"), header);
    return problem ? problem : parse_shape(find_value(text, "shape"), header);
}

int64_t mr_npy_position(const MrNpyHeader *header, int64_t index) {
    if (!header->is_transposed)
        return index;
    int64_t position = 0;
    for (int32_t axis = header->axes - 1; axis >= 0; axis--) {
        position = position * header->shape[axis] + index % header->shape[axis];
        index /= header->shape[axis];
    }
    return position;
}

void mr_npy_format(const MrNpyHeader *header, char text[MR_NPY_WRITTEN_SIZE]) {
    char columns[24] = "";
    if (header->axes == 2)
        snprintf(columns, sizeof columns, " %" PRId64, header->shape[1]);
    memset(text, ' ', MR_NPY_WRITTEN_SIZE);
    const int length = snprintf(
        text, MR_NPY_WRITTEN_SIZE,
        MR_NPY_MAGIC "\1%c%c%c{'descr': '<%c%d', 'fortran_order': False, 'shape': (%" PRId64
                     ",%s), }",
        0, MR_NPY_WRITTEN_SIZE - MAGIC_SIZE - 4, 0, header->is_complex ? 'c' : header->kind,
        header->size * (1 + header->is_complex), header->shape[0], columns);
    text[length] = ' ';
    text[MR_NPY_WRITTEN_SIZE - 1] = '\n';
}
