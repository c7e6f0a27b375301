/* Numbers as text. common/formats/table.h reads them. */
#include "common/formats/table.h"
#include "common/printing.h"
#include "runtime/base/support.h"
#include "runtime/io/files.h"

#include <float.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Of an input. */
struct MrText {
    MrTable table;
    MrNumber *values; /* read, and not yet handed on */
    int64_t start, end, capacity;
    bool has_ended, has_warned;
};

static void keep_value(void *context, MrNumber value) {
    MrText *text = context;
    if (text->end == text->capacity) {
        MrNumber *old = text->values;
        text->capacity = 2 * text->capacity + MR_CHUNK;
        text->values = MR_NEW(MrNumber, text->capacity);
        if (old)
            memcpy(text->values, old, sizeof *old * text->end);
        free(old);
    }
    text->values[text->end++] = value;
}

static bool is_called(const MrFile *file, const char *format) {
    return strcmp(file->format->name, format) == 0;
}

static bool report(const MrFile *file) {
    const MrTable *table = &file->text->table;
    mr_error("%s, line %" PRId64 ": %s", mr_file_name(file), table->error.line, table->error.text);
    if (table->fault == MR_TABLE_DOUBTFUL_MARK)
        mr_note("--decimal-mark point or --decimal-mark comma settles it");
    else if (table->fault == MR_TABLE_NOT_TEXT ||
             (file->path == file->node->file && !mr_file_is_standard(file) && !table->layout.rows))
        mr_note("--input-format raw reads the items' own form");
    return false;
}

static bool start_table(const MrFile *file) {
    const MrOptions *options = file->files->options;
    MrText *text = file->text;
    mr_table_free(&text->table);
    text->table = (MrTable){{file->node->item.type, file->program_frame, options->columns,
                             (MrDecimalMark)options->decimal_mark, is_called(file, "tsv")},
                            keep_value,
                            .context = text};
    text->start = text->end = 0;
    text->has_ended = false;
    return mr_table_start(&text->table) || report(file);
}

/* Whether an option or the build says what to do with several channels, which columns then are. */
static bool has_channel_mode(const MrFile *file) {
    return file->files->options->channel_mode || file->files->program->defaults.input_channels;
}

/* A column of times must not be taken for samples. */
static bool check_columns(const MrFile *file) {
    const MrTable *table = &file->text->table;
    const bool is_named = table->is_grid || (table->layout.headings.line && table->layout.rows > 1);
    if (table->request.columns || table->columns <= 1 || has_channel_mode(file) ||
        table->columns == file->program_frame || table->columns == file->width)
        return true;
    if (table->layout.has_commented_headings)
        mr_warning("%s seems to have headings for %d columns in a comment, but all are read in "
                   "order; choose with --columns",
                   mr_file_name(file), table->columns);
    if (!is_named)
        return true;
    return mr_error("%s has %d columns%s%s; choose with --columns, by heading or number",
                    mr_file_name(file), table->columns, *table->headings ? ": " : "",
                    table->headings);
}

static bool read_more(MrFile *file) {
    MrText *text = file->text;
    MrTable *table = &text->table;
    const bool had_layout = table->has_layout;
    char bytes[MR_MOST_FED];
    const int64_t count = mr_file_read(file, bytes, sizeof bytes);
    const bool is_cut_off = !count && (file->files->is_stopping || file->files->has_failed);
    text->has_ended = count == 0;
    file->is_exhausted = false;
    bool is_sound = is_cut_off ? mr_table_pause(table) : mr_table_feed(table, bytes, count);
    if (is_sound && !table->has_layout && file->is_live &&
        !mr_file_is_ready_by(file, mr_seconds() + file->files->options->latency))
        is_sound = mr_table_pause(table);
    if (table->has_layout && !had_layout) {
        file->text_row = table->columns;
        if (!(table->layout.has_doubtful_commas && table->fault) && !check_columns(file)) {
            text->end = 0;
            return false;
        }
    }
    if (table->warning.line && !text->has_warned)
        mr_warning("%s, line %" PRId64 ": %s", mr_file_name(file), table->warning.line,
                   table->warning.text);
    text->has_warned |= table->warning.line != 0;
    return is_sound || report(file);
}

static bool open_text(MrFile *file) {
    if (file->is_output)
        return true;
    MrText *text = file->text = MR_NEW(MrText, 1);
    if (!start_table(file))
        return false;
    const bool has_channels = has_channel_mode(file);
    /* The run does not wait for a pipe's first row, unless it must know the channels. */
    while (!text->table.has_layout && !text->has_ended &&
           (!file->is_live || text->table.request.columns || has_channels))
        if (!read_more(file))
            return false;
    if ((text->table.is_grid || has_channels) && text->table.columns % file->width == 0)
        file->channels = text->table.columns;
    return true;
}

static int64_t decode(MrFile *file, MrScalar *scalars, int64_t room) {
    MrText *text = file->text;
    if (text->start == text->end && !text->has_ended) {
        text->start = text->end = 0;
        if (!read_more(file)) {
            text->has_ended = true;
            mr_file_give_up(file);
        }
    }
    const int64_t count = mr_min(room, text->end - text->start);
    const int32_t words = (int32_t)mr_file_words(file);
    for (int64_t i = 0; i < count; i++)
        mr_store_number(scalars + i * words, words, text->values[text->start + i]);
    text->start += count;
    file->is_exhausted = text->has_ended && text->start == text->end;
    return count;
}

static bool rewind_text(const MrFile *file) {
    return (lseek(file->descriptor, 0, SEEK_SET) == 0 || mr_file_fail(file, "rewind")) &&
           start_table(file);
}

/* A frame to a line, in as many digits as give the same number back. */
static bool encode(MrFile *file, const MrScalar *scalars, int64_t count) {
    enum { LONGEST = 26 };
    const MrNumberType type = file->node->item.type;
    const int32_t words = mr_words_of(type);
    if (!file->text_row)
        file->text_row = mr_choose_row(file);
    const int64_t row = file->text_row;
    const int separator = is_called(file, "csv") ? ',' : is_called(file, "tsv") ? '\t' : ' ';
    char *text = MR_NEW(char, LONGEST *count + 1);
    int64_t length = 0;
    for (int64_t i = 0; i < count; i++) {
        const MrNumber number = mr_load_number(scalars + i * words, words);
        length += mr_is_floating(type)
                      ? snprintf(text + length, LONGEST, "%.*g",
                                 type == MR_TYPE_DOUBLE ? DBL_DECIMAL_DIG : FLT_DECIMAL_DIG,
                                 mr_printable(mr_number_value(type, number)))
                      : snprintf(text + length, LONGEST, "%" PRId64,
                                 type == MR_TYPE_LONG ? number.l : number.i);
        text[length++] = (char)((file->numbers + i + 1) % row ? separator : '\n');
    }
    const bool written = mr_file_write(file, text, length);
    free(text);
    return written;
}

static bool close_text(MrFile *file) {
    if (file->text) {
        mr_table_free(&file->text->table);
        free(file->text->values);
        free(file->text);
    }
    const bool is_in_row = file->is_output && file->text_row && file->numbers % file->text_row;
    return !is_in_row || mr_file_write(file, "\n", 1);
}

bool mr_text_check_options(const MrFiles *files) {
    const MrOptions *options = files->options;
    for (const MrFile *file = files->list; file < files->prints; file++)
        if (file->text)
            return true;
    return (!options->columns && !options->decimal_mark) ||
           mr_error("%s does not apply: no input is a table of text, such as csv",
                    options->columns ? "--columns" : "--decimal-mark");
}

const MrCodec mr_text_codec = {decode, encode, open_text, rewind_text, .close = close_text};
