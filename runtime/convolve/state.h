/* What the files of the convolver share. convolver.h explains the method and its terms. */
#ifndef RUNTIME_CONVOLVE_STATE_H
#define RUNTIME_CONVOLVE_STATE_H

#include "runtime/convolve/convolver.h"
#include "runtime/convolve/spectra.h"

enum { LEVEL_RATIO = 16, MOST_LEVELS = 8 };

/* What is known of some input. */
typedef struct {
    double peak; /* the largest magnitude */
    bool has_fraction;
} Size;

typedef struct {
    int64_t end; /* the frame after it; 0 if the place holds no block */
    Size size;
    bool is_transformed;
    MrSpectrum *spectrum;
} Block;

/* The weights that one row gives to one column, by frame. */
typedef struct {
    double *weights;
    int32_t *counts;      /* of the weights before each that are not 0 */
    int32_t stretch, run; /* where the longest run of such weights starts, and its length */
} Phase;

typedef struct {
    int32_t column;
    int64_t start; /* its first frame */
} Square;

typedef struct {
    Square *squares;
    int64_t count;
    Size floor; /* every output of the block weighs an input as large, and a fraction if it says so
                 */
} Deferred;

typedef struct {
    int64_t length;         /* of its blocks */
    Block *blocks;          /* by column, for the frames in the history */
    MrSpectrum **responses; /* by phase, and by distance in blocks; NULL until they are needed */
    Deferred *deferred;     /* by row: what its current block of output leaves to the next level */
} Level;

/* Frames and outputs are numbered from the last rewind. */
struct MrConvolver {
    const MrLinear *filter;
    MrArena arena;
    int64_t taps;
    Phase *phases;      /* by row and column */
    double *magnitudes; /* by row: the sum of those of its weights */
    MrRoots *roots;
    Level levels[MOST_LEVELS];
    int level_count;

    int64_t next_firing, outputs, frames;
    int64_t capacity; /* in frames, a power of two */
    double *history;  /* by column, and by frame modulo the capacity */
    double *sums;     /* by row, for the current block of the first level */

    double *numbers; /* working space for two blocks */
    MrSpectrum *scratch;
    const MrSpectrum **pairs;
};

static inline int64_t distances_of(const MrConvolver *convolver, const Level *level) {
    return convolver->taps / level->length + 2;
}

/* A window is padded at its start to whole frames, so that it ends with the newest one. */
static inline int64_t padding_of(const MrConvolver *convolver) {
    return convolver->taps * convolver->filter->rates.pop - convolver->filter->rates.peek;
}

static inline double *history_at(const MrConvolver *convolver, int64_t column, int64_t frame) {
    return convolver->history + column * convolver->capacity + (frame & (convolver->capacity - 1));
}

static inline double *sums_at(const MrConvolver *convolver, int64_t row, int64_t output) {
    const int64_t length = convolver->levels->length;
    return convolver->sums + row * length + (output & (length - 1));
}

/* tapes.c: takes the frames up to `end` into the history. `input` is the tape of the firing at
 * `output`. */
void mr_convolver_take_frames(MrConvolver *convolver, const MrScalar *input, int64_t output,
                              int64_t end);
/* tapes.c: writes a row's next `count` outputs, whose sums are complete. */
void mr_convolver_push_row(const MrConvolver *convolver, int64_t row, int64_t count,
                           MrScalar *output);

/* squares.c: completes the sums of a row's outputs in that range, from this level down. */
void mr_convolver_complete(MrConvolver *convolver, Level *level, int64_t row, int64_t from,
                           int64_t to);

#endif
