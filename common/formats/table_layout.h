/* Finds how a text file is laid out, from its head: the lines that have come so far.
 *
 * A row is a line of numbers, perhaps with a few cells of text such as dates. The preamble is the
 * titles, settings and headings before the first row. Headings are a line of it with a name for
 * each column. */
#ifndef COMMON_FORMATS_TABLE_LAYOUT_H
#define COMMON_FORMATS_TABLE_LAYOUT_H

#include "common/formats/lines.h"
#include "common/formats/number.h"

enum { MR_MOST_HEAD_LINES = 2000 }; /* that are neither blank nor comments */

/* What the reader of a file wants. */
typedef struct {
    MrNumberType type;
    int64_t frame;       /* the values that belong together; 0 if that is not known */
    const char *columns; /* as for --columns, or NULL */
    MrDecimalMark mark;
    bool is_tab_separated; /* by its name */
} MrTableRequest;

typedef struct {
    int32_t rows; /* in the head */
    MrTextPlace first_row;
    bool has_preamble, has_headings;
    MrTextPlace headings;        /* the line of them that is nearest to the rows */
    bool has_commented_headings; /* a comment with a word for each column, and no others */
    int64_t doubtful_line; /* which might belong to the rows as well as to the preamble; or 0 */
    const char *doubt;     /* what to say of it */

    char delimiter;
    bool tabs_separate; /* so two of them enclose an empty cell, rather than align numbers */
    MrDecimalMark mark;
    bool has_grouping;        /* so the other mark groups thousands */
    bool has_doubtful_commas; /* that may be decimal marks as well as delimiters */
    bool starts_with_text;    /* as settings do, so the rows may be more of the preamble */

    int32_t margin, extent; /* the first column that is in use, and one past the last */
    int32_t cell_count;     /* of the headings, or else of a typical row */
} MrTableLayout;

/* With `may_cut`, a first line that has yet to end counts as far as it goes. */
MrTableLayout mr_find_layout(MrLineReader *lines, const MrTableRequest *request, bool may_cut);

/* Gives the column, from 0, that has this heading. */
enum { MR_NO_COLUMN = -1, MR_SEVERAL_COLUMNS = -2 };
int32_t mr_find_column(MrLineReader *lines, const MrTableLayout *layout, const char *name,
                       size_t length);
MrCells mr_split_headings(MrLineReader *lines, const MrTableLayout *layout, const char *content);

/* Whether a line has nothing but delimiters. */
bool mr_is_blank_row(const char *content);

#endif
