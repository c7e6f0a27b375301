/* A candidate is a tuning that the search may try. Its neighbours differ from it in one knob. */
#ifndef TUNER_SEARCH_CANDIDATES_H
#define TUNER_SEARCH_CANDIDATES_H

#include "tuner/search/tune.h"

typedef struct {
    Tuning tuning;
    const char *change;    /* what sets it apart from the one that it was derived from */
    const char *signature; /* the same for any two that would run alike */
    double score;          /* predicted */
    bool needs_device;     /* under --device auto */

    const char *executable; /* once it is built */
    int64_t batch;          /* as it ran */
} Candidate;

Candidate *candidates_create(Arena *arena, const Subject *subject, Tuning tuning);

/* Gives the neighbours, those with the best predictions first. It leaves out the signatures
 * that were `tried`, puts last the changes that were, and stops looking at the `deadline`. */
GPtrArray *candidates_around(Arena *arena, const Subject *subject, const Candidate *centre,
                             GHashTable *tried, bool may_place, double deadline);

#endif
