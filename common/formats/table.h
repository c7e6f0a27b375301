/* Reads the numbers of a text file as its bytes come, in bounded memory. table_layout.h defines
 * rows, headings and the preamble.
 *
 * A file with headings, or whose columns are chosen, is a grid: every row has the same columns. Any
 * other is a list, whose numbers are read in order however many each line holds. */
#ifndef COMMON_FORMATS_TABLE_H
#define COMMON_FORMATS_TABLE_H

#include "common/formats/table_layout.h"

enum { MR_LONGEST_TABLE_MESSAGE = 400, MR_MOST_CHOSEN_COLUMNS = 1024 };

typedef enum {
    MR_TABLE_SOUND,
    MR_TABLE_BAD_CELL,
    MR_TABLE_NOT_TEXT,
    MR_TABLE_DOUBTFUL_MARK, /* a request with a mark would settle it */
} MrTableFault;

typedef struct {
    int64_t line; /* 0 if there is no message */
    char text[MR_LONGEST_TABLE_MESSAGE];
} MrTableMessage;

typedef struct {
    MrTableRequest request;
    void (*take)(void *context, MrNumber value);
    void *context;

    bool has_layout; /* the next four are known, and numbers may have been taken */
    MrTableLayout layout;
    bool is_grid;
    int32_t columns;                             /* values in a row, or in the first of a list */
    char headings[MR_LONGEST_TABLE_MESSAGE / 2]; /* for messages */

    MrTableFault fault;
    MrTableMessage error, warning;
    struct MrTableProgress *progress;
} MrTable;

/* Takes a table whose first three members are set. Each of these fails with `fault` and `error`. */
bool mr_table_start(MrTable *table);
/* Takes at most MR_MOST_FED bytes. None means that the file has ended. */
bool mr_table_feed(MrTable *table, const void *bytes, size_t count);
/* No more bytes are ready, so the layout is decided now if the head has a row. */
bool mr_table_pause(MrTable *table);
void mr_table_free(MrTable *table);

#endif
