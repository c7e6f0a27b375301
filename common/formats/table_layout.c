#include "common/formats/table_layout.h"

#include <ctype.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <wchar.h>

#define DIGITS "0123456789"

typedef enum {
    CELL_EMPTY,
    CELL_NUMBER,
    CELL_MISSING, /* a spreadsheet's error, or a word for a missing value */
    CELL_DIGITS,  /* it starts like a number, as a date or "5 V" does */
    CELL_TEXT,
    CELL_KINDS
} CellKind;

/* A line of the head. Bit i of a mask stands for column i, and the last bit for the rest too. */
typedef struct {
    MrTextPlace place;
    bool follows_blank;
    CellKind first; /* of its first cell that is not empty */
    uint64_t masks[CELL_KINDS];
    int32_t count, margin, extent, numbers;
} Summary;

typedef struct {
    MrLineReader *lines;
    char cut;
    int32_t count;
    int32_t start; /* the first row */
    Summary list[MR_MOST_HEAD_LINES];
} Head;

bool mr_is_blank_row(const char *content) {
    /* An empty cell in a table of one column is written so. */
    return !content[strspn(content, ",;\" \t\f\v")] && strcmp(content, "\"\"") != 0;
}

static bool are_numbers(const char *text) {
    MrSpelling spelling;
    bool found = false;
    for (size_t length = 0; *(text += strspn(text, " \t,;\"")); text += length, found = true) {
        length = strcspn(text, " \t,;\"");
        if (!mr_respell_number(text, length, &spelling))
            return false;
    }
    return found;
}

static CellKind kind_of(const char *cell) {
    static const char *const missing[] = {"n/a",  "na",       "n.a.",  "null", "none",
                                          "-",    "?",        "error", "err",  "missing",
                                          "over", "overload", "true",  "false"};
    if (!*cell)
        return CELL_EMPTY;
    if (are_numbers(cell))
        return CELL_NUMBER;
    for (size_t i = 0; i < sizeof missing / sizeof *missing; i++)
        if (strcasecmp(cell, missing[i]) == 0)
            return CELL_MISSING;
    if ((*cell == '#' && cell[1]) || strncmp(cell, "Err:", 4) == 0)
        return CELL_MISSING;
    /* The latter are full-width digits. */
    const bool has_digit = isdigit((unsigned char)cell[strspn(cell, "+-.(<>~$'")]) ||
                           (strncmp(cell, "\uff10", 3) >= 0 && strncmp(cell, "\uff19", 3) <= 0);
    return has_digit ? CELL_DIGITS : CELL_TEXT;
}

static const char *content_of(const Head *head, int32_t index) {
    MrLine line;
    mr_lines_take(head->lines, head->list[index].place, head->cut, &line);
    return line.content;
}

static const Summary *summarise(Head *head, int32_t index, char delimiter) {
    const MrCells cells = mr_lines_split(head->lines, content_of(head, index), delimiter);
    Summary *line = &head->list[index];
    *line =
        (Summary){line->place, line->follows_blank, .count = cells.count, .extent = cells.extent};
    for (int32_t i = 0; i < cells.count; i++) {
        const CellKind kind = kind_of(cells.list[i]);
        line->masks[kind] |= UINT64_C(1) << (i < 63 ? i : 63);
        line->numbers += kind == CELL_NUMBER;
        line->first = line->first ? line->first : kind;
        line->margin += !line->first;
    }
    return line;
}

static void collect(Head *head, bool may_cut) {
    MrLine line = {.next.line = 1};
    bool follows_blank = false;
    while (head->count < MR_MOST_HEAD_LINES && mr_lines_take(head->lines, line.next, 0, &line)) {
        const bool is_blank = mr_is_blank_row(line.content);
        /* Dashes underline headings, or stand for no unit. A lone one is a missing value. */
        const bool is_dashes = head->count && strlen(line.content) > 1 &&
                               !line.content[strspn(line.content, "-=,; \t")];
        if (!is_blank && !is_dashes)
            head->list[head->count++] = (Summary){line.start, .follows_blank = follows_blank};
        follows_blank = is_blank;
    }
    if (!may_cut || head->count == MR_MOST_HEAD_LINES ||
        (head->count && are_numbers(content_of(head, head->count - 1))))
        return;
    const MrTextPlace place = line.start;
    for (const char *cut = ";\t, "; *cut && !head->cut; cut++) {
        /* The comma after a first whole number may yet prove to be a decimal mark. */
        if (mr_lines_take(head->lines, place, *cut, &line) && are_numbers(line.content) &&
            (*cut != ',' || line.content[strspn(line.content, "+-" DIGITS)])) {
            head->cut = *cut;
            head->list[head->count++] = (Summary){place, .follows_blank = follows_blank};
        }
    }
}

/* Each line with a number votes for the delimiters that it holds. Decimal commas are in as many
 * lines as the semicolons or tabs between them, so those need only half of the votes. */
static char choose_delimiter(Head *head) {
    static const char delimiters[] = ";\t, ";
    int32_t votes[4] = {0};
    int32_t most = 0;
    for (int32_t i = 0; i < head->count; i++) {
        bool has_voted = false;
        for (int k = 0; k < 4; k++) {
            const char *content = content_of(head, i);
            const bool is_present = k == 3 ? !has_voted : mr_has_delimiter(content, delimiters[k]);
            if (!is_present || (k == 1 && strstr(content, ",\t")))
                continue;
            const Summary *line = summarise(head, i, delimiters[k]);
            has_voted |= line->numbers > 0;
            votes[k] += !line->numbers ? 0 : line->first == CELL_TEXT ? 1 : 8;
            most = votes[k] > most ? votes[k] : most;
        }
    }
    for (int k = 0; k < 3; k++)
        if (2 * votes[k] > most)
            return delimiters[k];
    return (char)(head->cut ? head->cut : ' ');
}

/* Of the last few lines with numbers, the one that has the most. */
static const Summary *find_typical_row(const Head *head) {
    const Summary *typical = NULL;
    for (int32_t i = head->count - 1, seen = 0; i >= 0 && seen < 8; i--) {
        const Summary *line = &head->list[i];
        if (!line->numbers || (typical && line->first == CELL_TEXT && typical->first != CELL_TEXT))
            continue;
        seen++;
        typical = !typical || line->numbers > typical->numbers ? line : typical;
    }
    return typical;
}

/* Whether it has words where rows have numbers. Two or more may also be the like of "50Hz". */
static bool is_words(const Summary *line, const Summary *typical) {
    const uint64_t columns = typical->masks[CELL_NUMBER];
    const uint64_t digits = line->masks[CELL_DIGITS] & columns;
    const bool starts_with_date = line->first == CELL_DIGITS && typical->first == CELL_DIGITS;
    if ((line->masks[CELL_NUMBER] | line->masks[CELL_MISSING]) & columns || starts_with_date)
        return false;
    return line->masks[CELL_TEXT] & columns || digits & (digits - 1) ||
           (line->first == CELL_TEXT && line->count < typical->count);
}

static bool is_whole_row(const Summary *line, const Summary *typical) {
    const uint64_t columns = typical->masks[CELL_NUMBER];
    const bool has_words = line->masks[CELL_TEXT] || line->masks[CELL_DIGITS];
    if (line->first == CELL_TEXT && typical->first != CELL_TEXT)
        return false;
    return (line->masks[CELL_NUMBER] & columns) == columns || (line->numbers && !has_words);
}

/* The preamble ends with the last line of words, or the last title above a blank line, before the
 * first whole row. Lines between the two are damaged rows, which reading then reports. */
static int32_t find_first_row(const Head *head, const Summary *typical) {
    int32_t start = 0;
    /* Settings look like rows that start with a label, so a gap must set them apart. */
    for (int32_t i = 0; &head->list[i] < typical && head->list[i].first == CELL_TEXT; i++)
        if (head->list[i].follows_blank && is_words(&head->list[i], typical))
            start = i + 1;
    for (int32_t i = start; &head->list[i] < typical; i++) {
        const Summary *line = &head->list[i];
        const bool is_labelled_row = i > 0 && !line->follows_blank && typical->first == CELL_TEXT &&
                                     typical->masks[CELL_TEXT] & line->masks[CELL_TEXT] & 1 &&
                                     line[-1].extent == typical->extent &&
                                     is_words(line - 1, typical);
        if (is_whole_row(line, typical) || is_labelled_row)
            break;
        const bool is_title = line->first == CELL_TEXT ||
                              (line->first == CELL_DIGITS && !line->numbers) ||
                              (line->masks[CELL_TEXT] && line->count != typical->count);
        if (is_words(line, typical) || (is_title && line[1].follows_blank))
            start = i + 1;
    }
    return start;
}

static void doubt(MrTableLayout *layout, const Summary *line, const char *text) {
    layout->doubtful_line = line->place.line;
    layout->doubt = text;
}

static bool is_unit(const char *word) {
    static const char *const units[] = {"V",    "A",    "W",     "s",   "Hz",  "Pa",  "N",   "m",
                                        "g",    "K",    "C",     "F",   "%",   "dB",  "dBm", "dBV",
                                        "dBFS", "volt", "volts", "rpm", "deg", "rad", "bar", "ohm"};
    const bool has_prefix = *word && strchr("numkMG", *word);
    for (size_t i = 0; i < sizeof units / sizeof *units; i++)
        if (strcasecmp(word, units[i]) == 0 || (has_prefix && strcmp(word + 1, units[i]) == 0))
            return true;
    return strncmp(word, "\u00b5", 2) == 0 || strncmp(word, "\u00b0", 2) == 0;
}

/* In a single column, a word under a heading may be a unit, or what a meter wrote for a sample. */
static void doubt_lone_word(const Head *head, MrTableLayout *layout) {
    const Summary *line = &head->list[head->start - 1];
    if (head->start < 2 || line->follows_blank || line[1].follows_blank || line[-1].extent > 1 ||
        strpbrk(content_of(head, head->start - 2), ":="))
        return;
    const MrCells cells =
        mr_lines_split(head->lines, content_of(head, head->start - 1), layout->delimiter);
    if (cells.extent == 1 && !strpbrk(*cells.list, ":=([") && !is_unit(*cells.list))
        doubt(layout, line, "this word is skipped as a heading, but may stand for a missing value");
}

/* The like of "Time,1,2" may be headings, or a row whose first cell is damaged. */
static void doubt_first_row(const Head *head, const Summary *typical, MrTableLayout *layout) {
    const Summary *line = &head->list[head->start];
    if (line->first == CELL_TEXT && typical->first != CELL_TEXT && !layout->has_headings &&
        line->numbers == typical->extent - 1)
        doubt(layout, line, "this line starts like headings, but is read as a row");
}

/* In a single column, the like of "about 0.5" may be a title or a damaged first row. */
static void doubt_last_line(Head *head, MrTableLayout *layout) {
    static const char text[] = "this line holds a number, but is skipped as a title";
    const Summary *line = &head->list[head->start - 1];
    const char *content = content_of(head, head->start - 1);
    const char *last_word = strpbrk(content, ":=") ? NULL : strrchr(content, ' ');
    if (line->first == CELL_NUMBER)
        doubt(layout, line, text);
    if (line[1].follows_blank || line[1].numbers > 1 || !last_word || !are_numbers(last_word))
        return;
    if (head->start > 1 && !line->follows_blank && strpbrk(last_word, ".,-"))
        head->start--;
    else
        doubt(layout, line, text);
}

MrCells mr_split_headings(MrLineReader *lines, const MrTableLayout *layout, const char *content) {
    if (layout->delimiter != ' ')
        return mr_lines_split(lines, content, layout->delimiter);
    if (layout->extent == 1)
        return mr_lines_split(lines, content, '\t');
    /* A unit in brackets belongs to the word before it. */
    MrCells cells = mr_lines_split(lines, content, ' ');
    cells.extent = 0;
    for (int32_t i = 0; i < cells.count; i++)
        if (i == 0 || !strchr("([", *cells.list[i]))
            cells.list[cells.extent++] = cells.list[i];
    cells.count = cells.extent;
    return cells;
}

static void find_columns(Head *head, const Summary *typical, MrTableLayout *layout) {
    layout->margin = typical->margin;
    layout->extent = typical->extent;
    layout->cell_count = typical->count;
    if (!head->start || !is_words(&head->list[head->start - 1], typical))
        return;
    const Summary *line = &head->list[head->start - 1];
    if (layout->delimiter == ' ') {
        const char *content = content_of(head, head->start - 1);
        layout->has_headings =
            mr_split_headings(head->lines, layout, content).count == typical->count;
    } else if (line->extent > 1 || typical->extent == 1 || line->count == typical->count) {
        layout->has_headings = true;
        layout->margin = line->margin < layout->margin ? line->margin : layout->margin;
        layout->extent = line->extent;
        layout->cell_count = line->count;
        if (line->count >= typical->extent && line->extent < typical->extent)
            layout->extent = typical->extent;
    }
    layout->headings = line->place;
}

/* pandas heads unnamed columns with their numbers, beside a column that numbers the rows. */
static void mark_numbered_headings(Head *head) {
    const char *content = content_of(head, 0);
    const bool is_numbered = strcmp(content, ",0") == 0 || strncmp(content, ",0,1", 4) == 0;
    if (!is_numbered || strncmp(content_of(head, 1), "0,", 2) != 0)
        return;
    Summary *line = &head->list[0];
    line->masks[CELL_TEXT] |= line->masks[CELL_NUMBER];
    line->masks[CELL_NUMBER] = line->numbers = 0;
    line->first = CELL_TEXT;
}

static void find_rows(Head *head, char delimiter, MrTableLayout *layout) {
    *layout = (MrTableLayout){.first_row.line = 1, .delimiter = delimiter, .extent = 1};
    for (int32_t i = 0; i < head->count; i++)
        summarise(head, i, delimiter);
    if (head->count > 1)
        mark_numbered_headings(head);
    const Summary *typical = find_typical_row(head);
    if (!typical) {
        /* Reading then reports the first line that was meant as a number. */
        for (int32_t i = head->count - 1; i >= 0; i--)
            layout->first_row =
                head->list[i].first == CELL_DIGITS ? head->list[i].place : layout->first_row;
        return;
    }
    head->start = find_first_row(head, typical);
    if (head->start)
        doubt_last_line(head, layout);
    layout->rows = head->count - head->start;
    layout->first_row = head->list[head->start].place;
    layout->has_preamble = head->start > 0;
    layout->starts_with_text = typical->first == CELL_TEXT;
    find_columns(head, typical, layout);
    if (head->start && typical->extent == 1)
        doubt_lone_word(head, layout);
    doubt_first_row(head, typical, layout);
}

/* Counts the words of the form 1,5. Gives 0 unless all others are whole numbers. Nobody writes a
 * whole number as the parts of 1,05 or -0,5 are written, so those make it certain. */
static int32_t count_lone_commas(const Head *head, bool *is_certain) {
    int32_t count = 0;
    for (int32_t i = head->start; i < head->count; i++) {
        const char *at = content_of(head, i);
        while (*(at += strspn(at, " \t"))) {
            *is_certain |= strncmp(at, "-0,", 3) == 0;
            at += strncmp(at, "\u2212", 3) == 0 ? 3 : *at == '-' || *at == '+';
            const size_t whole = strspn(at, DIGITS);
            at += whole;
            if (*at == ',' && isdigit((unsigned char)at[1])) {
                count++;
                *is_certain |= at[1] == '0' && isdigit((unsigned char)at[2]);
                at += 1 + strspn(at + 1, DIGITS);
            }
            at += *at == 'e' || *at == 'E' ? 1 + strspn(at + 1, "+-" DIGITS) : 0;
            if (!whole || !strchr(" \t", *at))
                return 0;
        }
    }
    return count;
}

/* Lines such as 1,5 hold either one number or two. */
static void weigh_lone_commas(Head *head, const MrTableRequest *request, MrTableLayout *layout) {
    bool is_certain = false;
    const int32_t count = count_lone_commas(head, &is_certain);
    const bool names_columns = layout->has_headings && layout->extent > 1;
    const bool has_name = layout->has_preamble && !head->list[head->start].follows_blank;
    const bool wants_pairs =
        request->frame == 2 || (request->columns && strchr(request->columns, '2'));
    if (!count || (names_columns && layout->delimiter == ',') || !mr_is_floating(request->type) ||
        (wants_pairs && !is_certain))
        return;
    if (is_certain || has_name) {
        find_rows(head, ' ', layout);
        layout->mark = is_certain ? MR_MARK_COMMA : MR_MARK_UNKNOWN;
    } else {
        layout->has_doubtful_commas = true;
    }
}

/* The first cell that leaves no doubt decides. */
static void find_mark(const Head *head, MrTableLayout *layout) {
    for (int32_t i = head->start; i < head->count; i++) {
        const char *content = content_of(head, i);
        if (layout->delimiter == ' ' && !head->start && mr_has_delimiter(content, ','))
            continue;
        const MrCells cells = mr_lines_split(head->lines, content, layout->delimiter);
        for (int32_t k = 0; k < cells.count; k++) {
            MrSpelling spelling;
            if (!mr_respell_number(cells.list[k], strlen(cells.list[k]), &spelling) ||
                spelling.may_be_grouping)
                continue;
            layout->mark = layout->mark ? layout->mark : spelling.mark;
            layout->has_grouping |= spelling.has_grouping && spelling.mark == layout->mark;
        }
    }
}

/* Tabs that only align numbers vary from row to row, or leave gaps in every row. */
static bool tabs_separate(const Head *head) {
    bool has_full_row = false;
    for (int32_t i = head->start; i < head->count; i++) {
        const Summary *line = &head->list[i];
        const char *content = content_of(head, i);
        if (line->count != head->list[head->start].count ||
            (strchr(content, ' ') && strchr(content, ',') && strchr(content, '.')))
            return false;
        has_full_row |= line->numbers == line->extent;
    }
    return has_full_row;
}

/* np.savetxt puts its headings in a comment, directly above the rows. */
static bool has_commented_headings(MrLineReader *lines, const MrTableLayout *layout) {
    MrLine line = {.next.line = 1};
    while (line.next.offset < layout->first_row.offset && mr_lines_take(lines, line.next, 0, &line))
        continue;
    if (!line.comment || layout->has_preamble)
        return false;
    *(char *)mempcpy(line.content, line.comment, strcspn(line.comment, "\n")) = 0;
    const MrCells cells = mr_split_headings(lines, layout, line.content);
    for (int32_t i = 0; i < cells.extent; i++)
        if (kind_of(cells.list[i]) != CELL_TEXT)
            return false;
    return cells.extent == layout->extent;
}

MrTableLayout mr_find_layout(MrLineReader *lines, const MrTableRequest *request, bool may_cut) {
    MrTableLayout layout;
    Head head = {.lines = lines};
    collect(&head, may_cut);
    find_rows(&head, choose_delimiter(&head), &layout);
    if (request->mark == MR_MARK_COMMA && layout.delimiter == ',' &&
        !(layout.has_headings && layout.extent > 1))
        find_rows(&head, ' ', &layout);
    if (!request->mark && strchr(", ", layout.delimiter))
        weigh_lone_commas(&head, request, &layout);
    layout.mark = request->mark ? request->mark : layout.mark;
    find_mark(&head, &layout);
    layout.tabs_separate =
        layout.delimiter == '\t' && (request->is_tab_separated || tabs_separate(&head));
    layout.has_commented_headings = layout.rows && has_commented_headings(lines, &layout);
    return layout;
}

/* Compares in any letter case, whatever the process's locale is. */
static bool is_same_name(const char *a, size_t a_length, const char *b, size_t b_length) {
    enum { LONGEST_NAME = 256 };
    wchar_t wide[2][LONGEST_NAME] = {0};
    const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    const locale_t old = uselocale(unicode);
    const bool is_same =
        mbsnrtowcs(wide[0], &a, a_length, LONGEST_NAME - 1, &(mbstate_t){0}) != (size_t)-1 &&
        mbsnrtowcs(wide[1], &b, b_length, LONGEST_NAME - 1, &(mbstate_t){0}) != (size_t)-1 &&
        wcscasecmp(wide[0], wide[1]) == 0;
    uselocale(old);
    if (unicode)
        freelocale(unicode);
    return is_same;
}

/* A name matches a whole heading, or else one without its unit, as "time" does "Time (s)". */
static int32_t match(MrCells cells, const char *name, size_t length) {
    int32_t found = MR_NO_COLUMN;
    for (int pass = 0; pass < 2 && found == MR_NO_COLUMN; pass++) {
        for (int32_t i = 0; i < cells.count; i++) {
            size_t size = strcspn(cells.list[i], pass ? "([" : "");
            while (size && cells.list[i][size - 1] == ' ')
                size--;
            if (is_same_name(cells.list[i], size, name, length))
                found = found == MR_NO_COLUMN ? i : MR_SEVERAL_COLUMNS;
        }
    }
    return found;
}

int32_t mr_find_column(MrLineReader *lines, const MrTableLayout *layout, const char *name,
                       size_t length) {
    /* Units or the names of groups may have lines of their own, and NumPy puts headings in a
     * comment. The nearest line that has the name and enough cells counts. */
    int32_t found = MR_NO_COLUMN;
    MrLine line = {.next.line = 1};
    while (line.next.offset < layout->first_row.offset &&
           mr_lines_take(lines, line.next, 0, &line)) {
        if (line.comment)
            *(char *)mempcpy(line.content, line.comment, strcspn(line.comment, "\n")) = 0;
        const MrCells cells = mr_split_headings(lines, layout, line.content);
        const bool fits = layout->delimiter == ' ' ? cells.count == layout->extent
                                                   : cells.count >= layout->extent;
        const int32_t column = fits ? match(cells, name, length) : MR_NO_COLUMN;
        found = column == MR_NO_COLUMN || (column < 0 && found >= 0) ? found : column;
    }
    return found;
}
