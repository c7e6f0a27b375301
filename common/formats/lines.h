/* Turns the bytes of a text file into lines, and a line into cells. libcsv splits the cells, and is
 * loaded only when text is read. A line ends at a line break outside quotes. Its content is what
 * remains without its comment, and without the brackets of an array. */
#ifndef COMMON_FORMATS_LINES_H
#define COMMON_FORMATS_LINES_H

#include "common/formats/unicode.h"

#include <stdint.h>

enum {
    MR_LONGEST_LINE = 1 << 20, /* bytes */
    MR_MOST_CELLS = 1 << 16,   /* in a line */
};

typedef struct MrLineReader MrLineReader;

/* A place in the text that has been added and not yet dropped. */
typedef struct {
    size_t offset;
    int64_t line; /* from 1 */
} MrTextPlace;

/* What these point to lasts until the next line is taken or split. */
typedef struct {
    MrTextPlace start, next;
    char *content;
    const char *comment; /* its text up to the line break, if the line has nothing else */
    bool is_partial;     /* its rest has yet to come */
    const char *problem; /* or NULL */
} MrLine;

typedef struct {
    char **list; /* trimmed, and without their quotes */
    int32_t count;
    int32_t extent; /* the count without the empty ones at the end */
    bool has_overflowed;
} MrCells;

/* Returns NULL if memory or libcsv is missing. */
MrLineReader *mr_lines_new(void);
void mr_lines_free(MrLineReader *lines);
/* No bytes means that the text has ended. At most MR_LONGEST_LINE bytes may be held already. */
void mr_lines_add(MrLineReader *lines, const void *bytes, size_t count);
size_t mr_lines_held(const MrLineReader *lines);
/* The offset of the place becomes 0. */
void mr_lines_drop_before(MrLineReader *lines, MrTextPlace *place);

/* Fails if no line is complete there. Then, unless `cut` is 0, it gives the part of the line that
 * lies before the last such delimiter, if it can. */
bool mr_lines_take(MrLineReader *lines, MrTextPlace place, char cut, MrLine *line);
/* A space as the delimiter stands for any run of blanks. */
MrCells mr_lines_split(MrLineReader *lines, const char *content, char delimiter);

bool mr_has_delimiter(const char *content, char delimiter);

#endif
