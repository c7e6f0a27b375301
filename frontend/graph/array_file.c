#include "frontend/graph/array_file.h"

#include "common/formats/npy.h"
#include "common/formats/table.h"

#include <glib/gstdio.h>
#include <inttypes.h>
#include <string.h>

enum { LARGEST_FILE = 1 << 30 };

typedef struct {
    Diagnostics *diagnostics;
    MrLocation location;
    const char *path;
    MrNumberType type;
    int64_t length;
    const char *bytes;
    size_t size;
    GArray *values; /* of the file's `count`, enough for two columns of the array's length */
    int64_t count;
} Reading;

const char *array_file_find(Arena *arena, MrLocation location, const char *name) {
    if (g_path_is_absolute(name) || g_file_test(name, G_FILE_TEST_EXISTS))
        return name;
    g_autofree char *folder = g_path_get_dirname(location.file);
    g_autofree char *beside = g_build_filename(folder, name, NULL);
    return g_file_test(beside, G_FILE_TEST_EXISTS) ? arena_format(arena, "%s", beside) : name;
}

static void keep_value(void *context, MrNumber value) {
    Reading *reading = context;
    if (reading->count++ < 2 * reading->length)
        g_array_append_val(reading->values, value);
}

static bool parse_table(Reading *reading, MrDecimalMark mark, MrTable *table) {
    reading->count = 0;
    g_array_set_size(reading->values, 0);
    *table = (MrTable){{reading->type, .mark = mark}, keep_value, .context = reading};
    bool is_sound = mr_table_start(table);
    for (size_t done = 0, count = 1; is_sound && count; done += count) {
        count = MIN(reading->size - done, MR_MOST_FED);
        is_sound = mr_table_feed(table, reading->bytes + done, count);
    }
    mr_table_free(table);
    return is_sound;
}

static double value_at(const Reading *reading, int64_t index) {
    return mr_number_value(reading->type, g_array_index(reading->values, MrNumber, index));
}

/* Spreadsheets and pandas number the rows, from 0 or 1, in a column of their own. */
static bool drop_row_numbers(Reading *reading) {
    if (reading->count != 2 * reading->length)
        return false;
    for (int64_t i = 0; i < reading->length; i++)
        if (value_at(reading, 2 * i) != (double)(i + (value_at(reading, 0) == 1)))
            return false;
    MrNumber *values = &g_array_index(reading->values, MrNumber, 0);
    for (int64_t i = 0; i < reading->length; i++)
        values[i] = values[2 * i + 1];
    reading->count = reading->length;
    return true;
}

/* A part of several columns is hardly what was meant. */
static bool check_columns(Reading *reading, int64_t columns) {
    return columns <= 1 || reading->count <= MAX(reading->length, columns) ||
           (columns == 2 && drop_row_numbers(reading)) ||
           diagnostics_error(reading->diagnostics, reading->location,
                             "%s has %" PRId64 " numbers in %" PRId64 " columns, but the array "
                             "takes %" PRId64 "; save only the column that it needs",
                             reading->path, reading->count, columns, reading->length);
}

/* GNU Radio's filter designer saves settings, and then a row that is labelled as the taps. The
 * lines before it become blank, so that messages count them. */
static void blank_settings(char *text) {
    const char *label = g_str_has_prefix(text, "restype,") ? strstr(text, "\ntaps,") : NULL;
    for (; label && text < label + strlen("\ntaps,"); text++)
        *text = *text == '\n' ? '\n' : ' ';
}

static bool read_text(Reading *reading) {
    MrTable table;
    bool is_sound = parse_table(reading, MR_MARK_UNKNOWN, &table);
    /* The array's length tells whether the like of 1,5 is one number or two. */
    const bool has_doubt = table.layout.has_doubtful_commas;
    for (MrDecimalMark mark = MR_MARK_POINT; has_doubt && mark <= MR_MARK_COMMA; mark++) {
        MrTable trial;
        if (parse_table(reading, mark, &trial) && reading->count == reading->length)
            return true;
    }
    if (has_doubt && is_sound)
        is_sound = parse_table(reading, MR_MARK_UNKNOWN, &table);
    if (!is_sound)
        return diagnostics_error(
            reading->diagnostics, reading->location, "line %" PRId64 " of %s: %s%s",
            table.error.line, reading->path, table.error.text,
            table.fault == MR_TABLE_DOUBTFUL_MARK ? "; save it with decimal points alone" : "");
    if (table.warning.line)
        diagnostics_warning(reading->diagnostics, reading->location, "line %" PRId64 " of %s: %s",
                            table.warning.line, reading->path, table.warning.text);
    return check_columns(reading, table.columns);
}

/* Integers keep their values, as they do in text. */
static bool read_number(const MrNpyHeader *header, const uint8_t *bytes, MrNumberType type,
                        MrNumber *value) {
    union {
        uint64_t bits;
        double f64;
        float f32;
    } number = {0};
    for (int32_t i = 0; i < header->size; i++)
        number.bits = number.bits << 8 | bytes[header->is_big_endian ? i : header->size - 1 - i];
    const int unused = 64 - 8 * header->size;
    if (header->kind == 'f')
        return mr_number_from(header->size == 8 ? number.f64 : number.f32, type, value);
    value->l =
        header->kind == 'i' ? (int64_t)(number.bits << unused) >> unused : (int64_t)number.bits;
    return type == MR_TYPE_LONG ||
           mr_number_from(header->kind == 'i' ? (double)value->l : (double)number.bits, type,
                          value);
}

static const char *parse_array(Reading *reading, MrNpyHeader *header) {
    const uint8_t *bytes = (const uint8_t *)reading->bytes;
    size_t start = 0;
    const char *problem = mr_npy_measure(bytes, &start);
    if (problem || start > reading->size)
        return problem ? problem : "is truncated";
    if ((problem = mr_npy_parse(bytes, start, header)))
        return problem;
    if ((size_t)header->bytes != reading->size - start)
        return "is truncated, or holds more than one array";
    if (header->is_complex || (header->kind == 'f' && header->size == 2))
        return "holds complex numbers or 16-bit floats; save it as float64";
    for (int64_t i = 0; i < header->elements; i++) {
        MrNumber value;
        const uint8_t *element = bytes + start + mr_npy_position(header, i) * header->size;
        if (!read_number(header, element, reading->type, &value))
            return reading->type == MR_TYPE_INT
                       ? "holds a number that is not a whole number of 32 bits"
                       : "holds a number that is not a whole number of 64 bits";
        keep_value(reading, value);
    }
    return NULL;
}

static bool read_array(Reading *reading) {
    MrNpyHeader header;
    const char *problem = parse_array(reading, &header);
    if (problem)
        return diagnostics_error(reading->diagnostics, reading->location, "%s %s", reading->path,
                                 problem);
    return check_columns(reading, header.axes > 1 ? header.shape[header.axes - 1] : 1);
}

GBytes *array_file_read(Diagnostics *diagnostics, MrLocation location, const char *path,
                        IrType type, MrScalar *values, int32_t length) {
    g_autofree char *bytes = NULL;
    g_autoptr(GError) failure = NULL;
    g_autoptr(GArray) numbers = g_array_new(false, false, sizeof(MrNumber));
    Reading reading = {diagnostics,           location, path,
                       ir_types[type].number, length,   .values = numbers};
    GStatBuf status;
    if (g_stat(path, &status) == 0 && (!S_ISREG(status.st_mode) || status.st_size > LARGEST_FILE)) {
        diagnostics_error(diagnostics, location, "%s is not a regular file of at most 1 GB", path);
        return NULL;
    }
    if (!g_file_get_contents(path, &bytes, &reading.size, &failure)) {
        diagnostics_error(diagnostics, location, "%s", failure->message);
        return NULL;
    }
    g_autoptr(GBytes) contents = g_bytes_new(bytes, reading.size);
    blank_settings(bytes);
    reading.bytes = bytes;
    const bool is_array = reading.size >= MR_NPY_PREFIX && g_str_has_prefix(bytes, MR_NPY_MAGIC);
    if (!(is_array ? read_array(&reading) : read_text(&reading)))
        return NULL;
    if (reading.count < length) {
        diagnostics_error(diagnostics, location, "%s has only %d of the %d numbers needed", path,
                          (int)reading.count, length);
        return NULL;
    }
    if (reading.count > length)
        diagnostics_warning(diagnostics, location,
                            "%s has %d numbers, of which the first %d are used", path,
                            (int)reading.count, length);
    for (int64_t i = 0; i < length; i++)
        mr_store_number(values + i * ir_words(type), ir_words(type),
                        g_array_index(numbers, MrNumber, i));
    return g_steal_pointer(&contents);
}
