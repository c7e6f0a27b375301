/* The pages of an Ogg file. A file is a chain of one or more links, each a whole recording with
 * headers of its own. libsndfile reads only the first link, and skips a damaged or missing page
 * without a word, so it is given one link at a time, and only pages that have been checked. */
#ifndef RUNTIME_SOUND_OGG_H
#define RUNTIME_SOUND_OGG_H

#include "runtime/sound/window.h"

typedef struct {
    int64_t end; /* of the pages that have been checked */
    int64_t pages, serial, sequence;
    bool has_sound, has_ended;
    const char *problem, *detail; /* as mr_sound_end takes them; NULL if there is none */
} MrOggLink;

/* Checks one more page. Fails without a message at the end of the link, or at a problem. */
bool mr_ogg_extend(MrOggLink *link, MrWindow *window);

#endif
