/* "Did you mean": offer each known name, and `best` becomes the one that is the fewest edits away
 * from `typed`. It stays NULL if none is close. */
#ifndef SUPPORT_SPELLING_H
#define SUPPORT_SPELLING_H

typedef struct {
    const char *typed, *best;
    int distance;
} Spelling;

void spelling_offer(Spelling *spelling, const char *name);

#endif
