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
    KNOB_PLACE,   /* of the parallel regions, under --device auto */
    KNOB_FFT,     /* never, or the points of each transform */
    KNOB_COMBINE, /* linear neighbours and branches into one filter */
    KNOB_COUNT,
} Knob;

enum { KNOB_NEVER, KNOB_ALWAYS };
enum { KNOB_SHAPE_THREAD, KNOB_SHAPE_TILE };
enum { KNOB_PLACE_HOST, KNOB_PLACE_DEVICE };

typedef struct {
    int32_t values[KNOB_COUNT];
    bool is_set[KNOB_COUNT];
} Knobs;

static inline int32_t knobs_get(const Knobs *knobs, Knob knob, int32_t otherwise) {
    return knobs->is_set[knob] ? knobs->values[knob] : otherwise;
}

const char *knobs_name(Knob knob);

/* Returns false, and changes nothing, if the knob has no such value. */
bool knobs_set(Knobs *knobs, Knob knob, int64_t value);

/* Reads "lanes=8,jam=4" or "none" over the knobs. Returns what is wrong, or NULL. */
const char *knobs_parse(Arena *arena, const char *text, Knobs *knobs);
const char *knobs_format(Arena *arena, const Knobs *knobs);

#endif
