#include "support/spelling.h"

#include <glib.h>
#include <string.h>

enum { LONGEST_NAME = 64 };

/* Insertions, deletions, changes and swaps of neighbours. Case counts for nothing. */
static int edit_distance(const char *a, int rows, const char *b, int columns) {
    int table[LONGEST_NAME + 1][LONGEST_NAME + 1] = {0};
    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= columns; j++) {
            int edits = MAX(i, j);
            if (i && j)
                edits = MIN(MIN(table[i - 1][j], table[i][j - 1]) + 1,
                            table[i - 1][j - 1] +
                                (g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1])));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                edits = MIN(edits, table[i - 2][j - 2] + 1);
            table[i][j] = edits;
        }
    }
    return table[rows][columns];
}

void spelling_offer(Spelling *spelling, const char *name) {
    const size_t typed = strlen(spelling->typed);
    if (MAX(typed, strlen(name)) > LONGEST_NAME)
        return;
    const int distance = edit_distance(spelling->typed, (int)typed, name, (int)strlen(name));
    if ((size_t)distance > typed / 3 ||
        (spelling->best && (distance > spelling->distance ||
                            (distance == spelling->distance && strcmp(name, spelling->best) > 0))))
        return;
    spelling->best = name;
    spelling->distance = distance;
}
