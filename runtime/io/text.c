/* Numbers as text. They are read a byte at a time, since a pipe may pause anywhere. */
#include "runtime/base/support.h"
#include "runtime/io/files.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct MrText {
    char word[400]; /* %f of the largest double fits */
    size_t length;
    int64_t line;
    int previous;
    bool is_wide; /* UTF-16, whose ASCII has zero bytes between */
    bool in_comment, in_quotes;
    bool has_commas, has_semicolons; /* on this line */
    bool is_in_empty_cell, has_empty_cell, has_warned;
};

bool mr_parse_scalar(const char *word, bool is_float, MrScalar *value) {
    char *end = NULL;
    if (is_float) {
        value->f = strtof(word, &end);
        return end > word && !*end;
    }
    /* Spreadsheets and NumPy write whole numbers as 3.0 or 3e+00. */
    const double number = strtod(word, &end);
    const bool is_whole = end > word && !*end && number >= INT32_MIN && number <= INT32_MAX &&
                          number == floor(number);
    value->i = is_whole ? (int32_t)number : 0;
    return is_whole;
}

static void refuse(MrFile *file, const char *problem, const char *word) {
    mr_error("%s, line %" PRId64 ": %s%s%.40s%s", mr_file_name(file), file->text->line + 1, problem,
             word ? " '" : "", word ? word : "", word ? "'" : "");
    if (file->path == file->node->file && file->text->line == 0 && strcmp(file->path, "-") != 0)
        mr_note("its extension makes it text; --input-format raw reads the items' own form");
    mr_file_give_up(file);
}

/* Gives the scalars that it makes. */
static int end_word(MrFile *file, MrScalar *scalar) {
    MrText *text = file->text;
    if (text->length == 0)
        return 0;
    text->word[text->length] = 0;
    text->length = 0;
    if (text->has_empty_cell && !text->has_warned)
        mr_warning("%s, line %" PRId64 ": empty cells are skipped, so later values move up",
                   mr_file_name(file), text->line + 1);
    text->has_warned |= text->has_empty_cell;
    if (mr_parse_scalar(text->word, mr_holds_floats(file), scalar))
        return 1;
    refuse(file,
           strchr(text->word, ',') ? "numbers need a decimal point and no grouping, unlike"
           : mr_holds_floats(file) ? "expected a number or a # comment, not"
                                   : "expected a whole number of 32 bits or a # comment, not",
           text->word);
    return 0;
}

static bool is_in_mark(MrText *text, int byte) {
    const bool is_first = text->line == 0 && text->length == 0 && text->previous == 0;
    text->is_wide |= is_first && byte >= 0xFE;
    return (text->is_wide && byte == 0) ||
           (is_first && (byte >= 0xFE || byte == 0xEF || byte == 0xBB || byte == 0xBF));
}

/* A spreadsheet's errors start like comments. */
static int watch_comment(MrFile *file, int byte) {
    static const char *const errors[] = {"N/A", "DIV/0!", "VALUE!", "REF!", "NUM!", "NAME?"};
    MrText *text = file->text;
    if (text->length + 1 == sizeof text->word)
        return 0;
    text->word[text->length++] = (char)byte;
    text->word[text->length] = 0;
    text->previous = byte;
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++)
        if (strcmp(text->word, errors[i]) == 0)
            refuse(file, "a cell holds the error", errors[i]);
    return 0;
}

static int take_byte(MrFile *file, int byte, MrScalar *scalar) {
    MrText *text = file->text;
    if (is_in_mark(text, byte))
        return 0;
    const bool ends_line = byte == '\r' || byte == '\n';
    const bool separates = !text->in_quotes &&
                           ((byte == ',' && strcmp(file->format->name, "tsv") != 0) || byte == ';');
    int made = 0;
    if (text->in_comment && !ends_line)
        return watch_comment(file, byte);
    text->length = text->in_comment ? 0 : text->length;
    if (separates && text->is_in_empty_cell)
        text->has_empty_cell = true;
    text->is_in_empty_cell = separates || (text->is_in_empty_cell && isblank(byte));
    text->has_commas |= separates && byte == ',';
    text->has_semicolons |= separates && byte == ';';
    if (text->has_commas && text->has_semicolons)
        refuse(file, "commas separate numbers, so save it with decimal points", NULL);
    else if (separates || isspace(byte) || byte == '#' || byte == '"')
        made = end_word(file, scalar);
    else if (iscntrl(byte) || text->length + 1 == sizeof text->word)
        refuse(file, "this is not text; --input-format raw reads the items' own form", NULL);
    else
        text->word[text->length++] = (char)byte;
    text->in_quotes ^= byte == '"';
    text->in_comment = byte == '#';
    if (ends_line) {
        text->line += byte == '\r' || text->previous != '\r';
        text->in_quotes = text->has_commas = text->has_semicolons = text->has_empty_cell = false;
    }
    text->previous = byte;
    return made;
}

static int64_t decode(MrFile *file, MrScalar *scalars, int64_t room) {
    (void)room;
    if (!file->text)
        file->text = MR_NEW(MrText, 1);
    uint8_t bytes[MR_CHUNK];
    const int64_t length = mr_file_read(file, bytes, sizeof bytes);
    int64_t count = 0;
    for (int64_t i = 0; i < length && !file->is_exhausted; i++)
        count += take_byte(file, bytes[i], scalars + count);
    return length || file->files->is_stopping || file->text->in_comment ? count
                                                                        : end_word(file, scalars);
}

/* An item to a line, in as many digits as give the same float back. */
static bool encode(MrFile *file, const MrScalar *scalars, int64_t count) {
    enum { LONGEST = 17 };
    char *text = MR_NEW(char, LONGEST *count + 1);
    const char separator = strcmp(file->format->name, "csv") == 0 ? ',' : ' ';
    int64_t length = 0;
    for (int64_t i = 0; i < count; i++) {
        length += mr_holds_floats(file)
                      ? snprintf(text + length, LONGEST, "%.9g",
                                 isnan(scalars[i].f) ? (double)NAN : (double)scalars[i].f)
                      : snprintf(text + length, LONGEST, "%d", scalars[i].i);
        text[length++] = (char)((file->scalars + i + 1) % file->width ? separator : '\n');
    }
    const bool written = mr_file_write(file, text, length);
    free(text);
    return written;
}

const MrCodec mr_text_codec = {decode, .encode = encode};
