/* Choices that a user or the tuner makes in the mapper's place. Any values give a correct plan: a
 * partition that cannot follow one keeps the mapper's choice. */
#ifndef MAPPER_PROFILE_KNOBS_H
#define MAPPER_PROFILE_KNOBS_H

#include "support/arena.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    KNOB_ROOM, /* KB for a partition's working set, which decides the cuts */
    KNOB_LANES,
    KNOB_STEP,
    KNOB_JAM,
    KNOB_INLINE,
    KNOB_SHAPE,
    KNOB_W,
    KNOB_S,
    KNOB_F,
    KNOB_QUEUES,
    KNOB_BATCH,
    KNOB_PLACE,    /* of the parallel regions, under --device auto */
    KNOB_FFT,      /* never, or the points of each transform */
    KNOB_COMBINE,  /* linear neighbours and branches into one filter */
    KNOB_SEGMENTS, /* for a recurrence, in place of one loop */
    KNOB_LENGTH,   /* the firings in a segment that batches must allow */
    KNOB_COUNT,
} Knob;

enum { KNOB_NEVER, KNOB_ALWAYS };
enum { KNOB_SHAPE_THREAD, KNOB_SHAPE_TILE };
enum { KNOB_PLACE_HOST, KNOB_PLACE_DEVICE };

enum { KNOBS_EVERYWHERE = -1, KNOBS_MOST_SETTINGS = 64 };

/* "step=4" holds everywhere. "step@7=4" holds where the filter numbered 7 runs, and there it takes
 * the place of the former. */
typedef struct {
    Knob knob;
    int32_t filter; /* or KNOBS_EVERYWHERE */
    int32_t value;
} KnobSetting;

typedef struct {
    int32_t count;
    KnobSetting settings[KNOBS_MOST_SETTINGS]; /* in order of filter, and then of knob */
} Knobs;

/* These two see only the settings that hold everywhere. */
int32_t knobs_get(const Knobs *knobs, Knob knob, int32_t otherwise);

static inline bool knobs_has(const Knobs *knobs, Knob knob) {
    return knobs_get(knobs, knob, -1) >= 0;
}

/* Returns false, and changes nothing, if the knob has no such value or there is no room. */
bool knobs_set(Knobs *knobs, KnobSetting setting);

/* The knobs of one part of a program: `holds` says whether that has a filter. */
const Knobs *knobs_within(Arena *arena, const Knobs *knobs,
                          bool (*holds)(const void *part, int32_t filter), const void *part);

/* Reads "lanes=8,jam@3=4" or "none" over the knobs. It takes every setting that is right, and
 * returns what is wrong with the first that is not, or NULL. */
const char *knobs_parse(Arena *arena, const char *text, Knobs *knobs);
const char *knobs_format(Arena *arena, const Knobs *knobs);
/* Such as "jam" or "jam@3". */
const char *knobs_name(Arena *arena, KnobSetting setting);

#endif
