/* "Did you mean": the known name that is the fewest slips of the hand away. */
#ifndef SUPPORT_SPELLING_H
#define SUPPORT_SPELLING_H

typedef struct {
    const char *typed, *best;
    int distance;
} Spelling;

void spelling_offer(Spelling *spelling, const char *name);

#endif
