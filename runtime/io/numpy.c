/* NumPy's .npy files: a header, then samples. The first axis is time, and the others are
 * channels. */
#include "common/formats/npy.h"
#include "runtime/base/support.h"
#include "runtime/io/spool.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_CHANNELS = 1024 };

struct MrArray {
    MrNpyHeader header;
    off_t start; /* in the file: of an input's samples, or of an output's header */
    int spool;   /* or -1 */

    /* Of an input in Fortran's order. */
    uint8_t *mapping;
    size_t mapped;
    int64_t next; /* byte, in C's order */
};

static bool read_exactly(MrFile *file, uint8_t *buffer, int64_t bytes) {
    for (int64_t done = 0, count = 0; done < bytes; done += count)
        if (!(count = mr_file_read(file, buffer + done, bytes - done)))
            return !file->files->has_failed &&
                   mr_error("%s is not a NumPy file, or its header is truncated",
                            mr_file_name(file));
    return true;
}

static bool read_header(MrFile *file) {
    uint8_t bytes[MR_NPY_LONGEST];
    size_t size = 0;
    if (!read_exactly(file, bytes, MR_NPY_PREFIX))
        return false;
    const char *problem = mr_npy_measure(bytes, &size);
    if (!problem && !read_exactly(file, bytes + MR_NPY_PREFIX, (int64_t)size - MR_NPY_PREFIX))
        return false;
    problem = problem ? problem : mr_npy_parse(bytes, size, &file->array->header);
    return !problem || mr_error("%s %s", mr_file_name(file), problem);
}

static bool check_size(const MrFile *file, int64_t bytes) {
    const int64_t claimed = file->array->header.bytes;
    if (bytes < claimed)
        return mr_error("%s is truncated: it has %" PRId64 " of its array's %" PRId64 " bytes",
                        mr_file_name(file), bytes, claimed);
    return bytes == claimed ||
           mr_error("%s goes on after the %" PRId64 " bytes that its header states; it may hold "
                    "several arrays, or not have been closed",
                    mr_file_name(file), claimed);
}

static int64_t read_transposed(const MrFile *file, void *buffer, int64_t bytes) {
    MrArray *array = file->array;
    const int64_t size = array->header.bytes / array->header.elements;
    const int64_t total = mr_min(bytes, array->header.bytes - array->next);
    for (int64_t done = 0, count = 0; done < total; done += count, array->next += count) {
        const int64_t offset = array->next % size;
        const int64_t position = mr_npy_position(&array->header, array->next / size);
        count = mr_min(size - offset, total - done);
        memcpy((char *)buffer + done, array->mapping + array->start + position * size + offset,
               count);
    }
    return total;
}

static bool is_always_ready(MR_UNUSED const MrFile *file, MR_UNUSED double deadline) {
    return true;
}

static const MrMedium transposed = {read_transposed, .is_ready_by = is_always_ready};

/* The first frame is spread over the whole file, so a pipe has to end first. */
static bool start_transposing(MrFile *file) {
    MrArray *array = file->array;
    if (file->is_live) {
        array->start = 0;
        array->spool = mr_spool_input(file);
        if (array->spool < 0 || !check_size(file, lseek(array->spool, 0, SEEK_CUR)))
            return false;
    }
    const size_t size = array->start + array->header.bytes;
    void *mapping = mmap(NULL, size, PROT_READ, MAP_PRIVATE,
                         file->is_live ? array->spool : file->descriptor, 0);
    if (mapping == MAP_FAILED)
        return mr_file_fail(file, "read");
    array->mapping = mapping;
    array->mapped = size;
    file->medium = &transposed;
    return true;
}

static bool describe_input(MrFile *file) {
    const MrNpyHeader *header = &file->array->header;
    /* No converter gives 64 bits. They are NumPy's default for plain whole numbers. */
    const bool keeps_values = header->kind == 'b' || (header->kind != 'f' && header->size == 8);
    const MrCoding coding = mr_make_coding(header->kind == 'b' ? 'u' : header->kind, header->size,
                                           header->is_big_endian);
    mr_file_set_coding(file, coding | (keeps_values ? MR_UNSCALED : 0), header->is_complex);
    const int64_t frames = header->axes ? header->shape[0] : 1;
    const int64_t row = frames > 1 ? (header->elements << header->is_complex) / frames : 0;
    const bool has_pairs = header->axes > 1 && header->shape[header->axes - 1] % 2 == 0;
    if (file->node->item.is_complex && !header->is_complex && !has_pairs)
        return mr_error("%s holds real numbers, but the program takes complex ones, or rows of I "
                        "and Q",
                        mr_file_name(file));
    if (row && row <= MOST_CHANNELS)
        file->channels = (int32_t)row;
    else if (row && file->program_frame == file->width)
        mr_warning("%s has %" PRId64 " rows of %" PRId64 ", which are read one after another; if "
                   "they are channels, save its transpose",
                   mr_file_name(file), frames, header->elements / frames);
    return true;
}

static bool open_input(MrFile *file) {
    MrArray *array = file->array;
    if (!read_header(file) || !describe_input(file))
        return false;
    array->start = file->is_live ? file->position : lseek(file->descriptor, 0, SEEK_CUR);
    if (!file->is_live && !check_size(file, file->status.st_size - array->start))
        return false;
    return !array->header.is_transposed || start_transposing(file);
}

/* A pipe's size shows only as it is read. */
static int64_t check_count(MrFile *file, int64_t count) {
    const MrArray *array = file->array;
    if (!file->is_live || array->mapping)
        return count;
    const int64_t left = array->header.bytes / array->header.size - file->numbers;
    const int64_t bytes = file->position - array->start;
    const bool has_ended = file->is_exhausted && !file->files->is_stopping;
    if ((has_ended || bytes > array->header.bytes) && !check_size(file, bytes))
        mr_file_give_up(file);
    return mr_min(count, left);
}

static int64_t decode(MrFile *file, MrScalar *scalars, int64_t room) {
    return check_count(file, mr_decode_samples(file, scalars, room));
}

static int64_t read_samples(MrFile *file, void *samples, int64_t room) {
    return check_count(file, mr_read_samples(file, samples, room));
}

static bool rewind_array(const MrFile *file) {
    file->array->next = 0;
    return lseek(file->descriptor, file->array->start, SEEK_SET) >= 0 ||
           mr_file_fail(file, "rewind");
}

/* Values that end short of a frame make the array flat, so that none is lost. */
static void format_header(const MrFile *file, int64_t bytes, char text[MR_NPY_WRITTEN_SIZE]) {
    const MrCoding coding = mr_stored_coding(file);
    MrNpyHeader header = {(char)mr_number_kind(coding), mr_sample_size(coding),
                          .is_complex = file->node->item.is_complex, .axes = 1};
    const int64_t elements = header.shape[0] = bytes / header.size >> header.is_complex;
    const int64_t columns = header.shape[1] = mr_choose_row(file) >> header.is_complex;
    if (columns > 1 && elements % columns == 0) {
        header.axes = 2;
        header.shape[0] /= columns;
    }
    mr_npy_format(&header, text);
}

static int64_t write_to_spool(const MrFile *file, void *buffer, int64_t bytes) {
    return write(file->array->spool, buffer, bytes);
}

static const MrMedium spool = {.transfer = write_to_spool};

/* The header states the length, so it is written last. */
static bool open_output(MrFile *file) {
    MrArray *array = file->array;
    array->start = lseek(file->descriptor, 0, SEEK_CUR);
    if (array->start < 0 || fcntl(file->descriptor, F_GETFL) & O_APPEND) {
        array->spool = mr_spool_open(file);
        file->medium = &spool;
        return array->spool >= 0;
    }
    char text[MR_NPY_WRITTEN_SIZE];
    format_header(file, 0, text);
    return mr_file_write(file, text, sizeof text);
}

static bool finish_output(MrFile *file) {
    const MrArray *array = file->array;
    char text[MR_NPY_WRITTEN_SIZE];
    format_header(file, file->position - (file->medium ? 0 : MR_NPY_WRITTEN_SIZE), text);
    if (!file->medium)
        return pwrite(file->descriptor, text, sizeof text, array->start) == sizeof text ||
               mr_file_fail(file, "write");
    file->medium = NULL;
    return array->spool >= 0 && mr_file_write(file, text, sizeof text) &&
           mr_spool_drain(file, array->spool, mr_file_write);
}

static bool open_array(MrFile *file) {
    file->array = MR_NEW(MrArray, 1);
    file->array->spool = -1;
    return file->is_output ? open_output(file) : open_input(file);
}

static bool close_array(MrFile *file) {
    MrArray *array = file->array;
    if (!array)
        return true;
    const bool is_stored = !file->is_committed || finish_output(file);
    if (array->mapping)
        munmap(array->mapping, array->mapped);
    if (array->spool >= 0)
        close(array->spool);
    free(array);
    return is_stored;
}

const MrCodec mr_numpy_codec = {decode,       mr_encode_samples, open_array,
                                rewind_array, close_array,       read_samples};
