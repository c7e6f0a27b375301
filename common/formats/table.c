#include "common/formats/table.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { HEAD_BYTES = 2 * MR_MOST_FED, LONGEST_QUOTE = 40 };

/* A row of a list. */
typedef struct {
    int64_t line;
    int64_t cells, extent, values;
} Row;

typedef struct MrTableProgress {
    MrLineReader *lines;
    MrTextPlace place;
    MrDecimalMark mark;
    bool has_both_marks, has_relied_on_mark;
    int32_t chosen[MR_MOST_CHOSEN_COLUMNS];
    Row first, previous, current;
    bool continues; /* the line, of which a part has been read */
} Progress;

__attribute__((format(printf, 3, 4))) static bool fail(MrTable *table, MrTableFault fault,
                                                       const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(table->error.text, sizeof table->error.text, format, arguments);
    va_end(arguments);
    table->fault = fault;
    table->error.line = table->progress ? table->progress->place.line : 1;
    return false;
}

static void warn(MrTable *table, int64_t line, const char *text) {
    table->warning.line = line;
    snprintf(table->warning.text, sizeof table->warning.text, "%s", text);
}

/* How much of a text a message shows: whole characters, from its first line. */
static int shown(const char *text, size_t length) {
    size_t size = 0;
    while (size < length && size < LONGEST_QUOTE && text[size] != '\n')
        size++;
    while (size && size < length && (text[size] & 0xC0) == 0x80)
        size--;
    return (int)size;
}

bool mr_table_start(MrTable *table) {
    MrLineReader *lines = mr_lines_new();
    table->progress = lines ? calloc(1, sizeof *table->progress) : NULL;
    if (!table->progress) {
        mr_lines_free(lines);
        return fail(table, MR_TABLE_BAD_CELL, "text needs libcsv, from the package libcsv3");
    }
    table->progress->lines = lines;
    table->progress->place.line = 1;
    return true;
}

void mr_table_free(MrTable *table) {
    if (table->progress)
        mr_lines_free(table->progress->lines);
    free(table->progress);
    table->progress = NULL;
}

static const char *name_of(MrDecimalMark mark) {
    return mark == MR_MARK_POINT ? "point" : "comma";
}

/* The like of 1,234 is read by the mark of the file's other numbers, or else by custom. */
static bool settle_doubt(MrTable *table, MrSpelling *spelling, const char *text, int length) {
    Progress *progress = table->progress;
    const char delimiter = table->layout.delimiter;
    /* Where spreadsheets put these between cells, they often put points between thousands. */
    if (!progress->mark && spelling->mark == MR_MARK_POINT && strchr(";\t", delimiter)) {
        table->warning.line = progress->place.line;
        snprintf(table->warning.text, sizeof table->warning.text,
                 "the point in '%.*s' is taken for a decimal mark, not for grouping", length, text);
    }
    if (!progress->mark && (spelling->mark == MR_MARK_POINT || delimiter == ';'))
        progress->mark = spelling->mark;
    const bool is_grouping =
        spelling->mark != progress->mark && (table->request.mark || table->layout.has_grouping);
    if (progress->has_both_marks || (spelling->mark != progress->mark && !is_grouping))
        return fail(table, MR_TABLE_DOUBTFUL_MARK,
                    "the %s in '%.*s' may be a decimal mark, or may group thousands",
                    name_of(spelling->mark), length, text);
    char *mark = strchr(spelling->plain, '.');
    if (is_grouping)
        memmove(mark, mark + 1, strlen(mark));
    progress->has_relied_on_mark = true;
    return true;
}

/* The columns of a grid may differ in their marks, as long as no number is then in doubt. */
static bool settle_mark(MrTable *table, MrSpelling *spelling, const char *text, int length) {
    Progress *progress = table->progress;
    if (spelling->may_be_grouping)
        return settle_doubt(table, spelling, text, length);
    progress->mark = progress->mark ? progress->mark : spelling->mark;
    progress->has_both_marks |= spelling->mark != progress->mark;
    return !progress->has_both_marks ||
           (table->is_grid && !table->request.mark && !progress->has_relied_on_mark) ||
           fail(table, MR_TABLE_BAD_CELL, "the decimal mark here is a %s, unlike in '%.*s'",
                name_of(progress->mark), length, text);
}

static bool take_number(MrTable *table, const char *text, size_t length) {
    MrSpelling spelling;
    MrNumber value;
    if (!mr_respell_number(text, length, &spelling))
        return fail(table, MR_TABLE_BAD_CELL, "%s '%.*s'",
                    *text == '#' ? "a cell holds the error" : "expected a number, not",
                    shown(text, length), text);
    if (spelling.mark && !settle_mark(table, &spelling, text, shown(text, length)))
        return false;
    if (!mr_parse_number(spelling.plain, table->request.type, &value))
        return fail(table, MR_TABLE_BAD_CELL, "expected a whole number of %d bits, not '%.*s'",
                    32 * mr_words_of(table->request.type), shown(text, length), text);
    table->take(table->context, value);
    return true;
}

static bool refuse_empty(MrTable *table, int64_t line, int64_t column) {
    fail(table, MR_TABLE_BAD_CELL, "the cell in column %d is empty", (int)column + 1);
    table->error.line = line;
    return false;
}

static bool is_total(const char *cell) {
    static const char *const words[] = {"total", "totals",  "sum",    "summe",
                                        "mean",  "average", "gesamt", "grand total"};
    const size_t length = strcspn(cell, ":");
    for (size_t i = 0; *cell > '9' && i < sizeof words / sizeof *words; i++)
        if (length == strlen(words[i]) && strncasecmp(cell, words[i], length) == 0)
            return true;
    return false;
}

static bool take_grid_row(MrTable *table, MrCells cells) {
    const MrTableLayout *layout = &table->layout;
    if (layout->delimiter == ' ' && layout->extent > 1
            ? cells.count != layout->cell_count
            : cells.extent > layout->extent && cells.count > layout->cell_count)
        return fail(table, MR_TABLE_BAD_CELL, "this row has %d cells, but the table has %d%s",
                    cells.extent, layout->extent,
                    layout->delimiter == ',' ? "; a number with a comma in it needs quotes" : "");
    if (layout->margin < cells.count && is_total(cells.list[layout->margin]))
        return fail(table, MR_TABLE_BAD_CELL, "the row '%.20s' is no sample; delete it",
                    cells.list[layout->margin]);
    for (int32_t i = 0; i < table->columns; i++) {
        const int32_t column =
            table->request.columns ? table->progress->chosen[i] : layout->margin + i;
        if (column >= cells.count || !*cells.list[column])
            return refuse_empty(table, table->progress->place.line, column);
        if (!take_number(table, cells.list[column], strlen(cells.list[column])))
            return false;
    }
    return true;
}

/* Rows of a list may end in a delimiter, so an empty last cell shows only beside the first row. */
static bool end_list_row(MrTable *table) {
    Progress *progress = table->progress;
    const Row row = progress->previous = progress->current;
    progress->current = (Row){0};
    if (!progress->first.line)
        progress->first = row;
    const Row first = progress->first;
    if (row.extent < first.extent && row.cells > row.extent &&
        (row.cells == first.cells || first.cells == first.extent))
        return refuse_empty(table, row.line, row.extent);
    return row.extent <= first.extent || row.cells != first.cells ||
           refuse_empty(table, first.line, first.extent);
}

/* Only the last row of a list is short for a good reason. */
static bool check_previous_row(MrTable *table) {
    const Row *row = &table->progress->previous;
    const int64_t width = table->progress->first.values;
    if (row->values == width || table->warning.line)
        return true;
    const bool splits_frames = table->request.frame == width && width > 1 && row->values % width;
    MrTableMessage *message = splits_frames ? &table->error : &table->warning;
    message->line = row->line;
    snprintf(message->text, sizeof message->text, "this row has %lld value%s, and the first %lld%s",
             (long long)row->values, row->values == 1 ? "" : "s", (long long)width,
             splits_frames ? "" : "; all are read in order");
    table->fault = splits_frames ? MR_TABLE_BAD_CELL : MR_TABLE_SOUND;
    return !splits_frames;
}

static bool take_list_row(MrTable *table, const MrLine *line, MrCells cells, char delimiter) {
    Progress *progress = table->progress;
    Row *row = &progress->current;
    if (!progress->continues && !check_previous_row(table))
        return false;
    row->line = line->start.line;
    if (!progress->continues && !cells.extent)
        return refuse_empty(table, row->line, 0);
    /* Where the comma is the decimal mark, a space may group thousands. */
    const char *blanks = progress->mark == MR_MARK_COMMA && delimiter != ' ' ? "\t" : " \t\f\v";
    for (int32_t i = progress->continues && cells.count && !*cells.list[0]; i < cells.count; i++) {
        const char *word = cells.list[i];
        if (*word && row->extent < row->cells)
            return refuse_empty(table, row->line, row->extent);
        row->cells++;
        row->extent += *word != 0;
        for (; *(word += strspn(word, blanks)); word += strcspn(word, blanks), row->values++)
            if (!take_number(table, word, strcspn(word, blanks)))
                return false;
    }
    progress->continues = line->is_partial;
    return line->is_partial || end_list_row(table);
}

/* Each line of a list may have a delimiter of its own. */
static char delimiter_of(const MrTable *table, const MrLine *line) {
    const char *content = line->content;
    const MrTableLayout *layout = &table->layout;
    if (table->is_grid)
        return (char)(layout->delimiter == ' ' && layout->extent == 1 ? ';' : layout->delimiter);
    /* The delimiter at which a partial line was cut is not in it. */
    if (mr_has_delimiter(content, ';') || (line->is_partial && layout->delimiter == ';'))
        return ';';
    if (layout->tabs_separate && strchr(content, '\t'))
        return '\t';
    const bool commas_separate = layout->delimiter == ',' ||
                                 (table->progress->mark != MR_MARK_COMMA && !layout->tabs_separate);
    if (commas_separate && mr_has_delimiter(content, ','))
        return ',';
    return (char)(layout->delimiter == ';' && table->progress->mark == MR_MARK_COMMA ? ';' : ' ');
}

/* Some spreadsheets' errors, such as #YOK and #Error, look like a comment of one word. */
static bool may_be_error(const MrLine *line) {
    const char *word = line->comment;
    return word && word[-1] == '#' && isupper((unsigned char)*word) &&
           strcspn(word, "\n") <= strcspn(word, " ") + strlen(" ?");
}

static bool take_line(MrTable *table, const MrLine *line) {
    if (table->layout.extent == 1 && !table->warning.line && may_be_error(line))
        warn(table, line->start.line,
             "this line is skipped as a comment, but may be a spreadsheet's error");
    if (!table->progress->continues && mr_is_blank_row(line->content))
        return true;
    const char delimiter = delimiter_of(table, line);
    const MrCells cells = mr_lines_split(table->progress->lines, line->content, delimiter);
    if (cells.has_overflowed)
        return fail(table, MR_TABLE_BAD_CELL, "a row may have at most %d cells", MR_MOST_CELLS);
    return table->is_grid ? take_grid_row(table, cells)
                          : take_list_row(table, line, cells, delimiter);
}

static bool take_lines(MrTable *table) {
    Progress *progress = table->progress;
    const char cut = (char)(table->is_grid ? 0 : table->layout.delimiter);
    for (MrLine line; mr_lines_take(progress->lines, progress->place, cut, &line);) {
        if (line.problem)
            return fail(table, MR_TABLE_NOT_TEXT, "%s", line.problem);
        if (line.start.line >= table->layout.first_row.line && !take_line(table, &line))
            return false;
        progress->place = line.next;
    }
    mr_lines_drop_before(progress->lines, &progress->place);
    return mr_lines_held(progress->lines) <= MR_LONGEST_LINE ||
           fail(table, MR_TABLE_BAD_CELL, "a row may have at most %d MB", MR_LONGEST_LINE >> 20);
}

static void list_headings(MrTable *table) {
    MrLineReader *lines = table->progress->lines;
    MrLine line;
    mr_lines_take(lines, table->layout.headings, 0, &line);
    const MrCells cells = mr_split_headings(lines, &table->layout, line.content);
    char *at = table->headings;
    const char *end = at + sizeof table->headings - LONGEST_QUOTE - sizeof ", '', ...";
    for (int32_t i = 0; i < cells.extent && !line.problem; i++) {
        if (at > end) {
            memcpy(at, ", ...", sizeof ", ...");
            break;
        }
        at += snprintf(at, LONGEST_QUOTE + sizeof ", ''", "%s'%.*s'", i ? ", " : "",
                       shown(cells.list[i], strlen(cells.list[i])), cells.list[i]);
    }
}

static bool choose_column(MrTable *table, const char *name, size_t length) {
    const MrTableLayout *layout = &table->layout;
    const bool is_number = length && length < 9 && strspn(name, "0123456789") == length;
    const int32_t column = is_number ? (int32_t)strtol(name, NULL, 10) - 1
                                     : mr_find_column(table->progress->lines, layout, name, length);
    if (table->columns == MR_MOST_CHOSEN_COLUMNS)
        return fail(table, MR_TABLE_BAD_CELL, "--columns may name at most %d", table->columns);
    if (column == MR_SEVERAL_COLUMNS)
        return fail(table, MR_TABLE_BAD_CELL,
                    "several columns are called '%.*s'; give --columns a number",
                    shown(name, length), name);
    if (column < 0 || column >= layout->extent)
        return fail(table, MR_TABLE_BAD_CELL, "--columns names '%.*s', but the table has %d%s%s",
                    shown(name, length), name, layout->extent,
                    *table->headings ? ": " : ", without headings", table->headings);
    table->progress->chosen[table->columns++] = column;
    return true;
}

static bool choose_columns(MrTable *table) {
    table->columns = 0;
    for (const char *name = table->request.columns;; name++) {
        name += strspn(name, " ");
        size_t length = strcspn(name, ",");
        while (length && name[length - 1] == ' ')
            length--;
        if (!choose_column(table, name, length))
            return false;
        name += strcspn(name, ",");
        if (!*name)
            return true;
    }
}

static bool adopt(MrTable *table, const MrTableLayout *layout) {
    Progress *progress = table->progress;
    table->has_layout = true;
    table->layout = *layout;
    table->is_grid = layout->rows && (layout->has_headings || table->request.columns);
    table->columns = layout->extent - layout->margin;
    progress->mark = layout->mark;
    progress->place = layout->has_headings ? layout->headings : layout->first_row;
    if (layout->has_headings)
        list_headings(table);
    if (layout->has_doubtful_commas && layout->rows > 1)
        return fail(table, MR_TABLE_DOUBTFUL_MARK,
                    "each comma may be a decimal mark, or may separate two whole numbers");
    if (table->is_grid && table->request.columns && !choose_columns(table))
        return false;
    if (layout->doubtful_line)
        warn(table, layout->doubtful_line, layout->doubt);
    progress->place = (MrTextPlace){.line = 1};
    return take_lines(table);
}

bool mr_table_feed(MrTable *table, const void *bytes, size_t count) {
    MrLineReader *lines = table->progress->lines;
    mr_lines_add(lines, bytes, count);
    if (!table->has_layout) {
        const size_t held = mr_lines_held(lines);
        if (count && held < HEAD_BYTES)
            return true;
        MrLine first;
        if (mr_lines_take(lines, table->progress->place, 0, &first) && first.problem)
            return fail(table, MR_TABLE_NOT_TEXT, "%s", first.problem);
        /* Each try costs the whole head, so they become rarer as it grows. */
        const size_t steps = held / MR_MOST_FED;
        if (count && held <= MR_LONGEST_LINE && steps > 8 && steps % 16)
            return true;
        const MrTableLayout layout = mr_find_layout(lines, &table->request, count > 0);
        if (count && !layout.rows)
            return held <= MR_LONGEST_LINE ||
                   fail(table, MR_TABLE_BAD_CELL,
                        "there is no number in the first %d lines or %d MB", MR_MOST_HEAD_LINES,
                        MR_LONGEST_LINE >> 20);
        if (!adopt(table, &layout))
            return false;
    }
    return take_lines(table) && (count || !table->progress->continues || end_list_row(table));
}

bool mr_table_pause(MrTable *table) {
    if (table->has_layout)
        return true;
    const MrTableLayout layout = mr_find_layout(table->progress->lines, &table->request, true);
    const int32_t needed = layout.starts_with_text && !layout.has_headings ? 8
                           : layout.has_doubtful_commas                    ? 2
                                                                           : 1;
    return layout.rows < needed || adopt(table, &layout);
}
