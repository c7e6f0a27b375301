/* The affine map that one firing applies to some cells of a filter's state, and its powers. The map
 * is measured, by firing from states that differ in one place. The compiler does so to classify
 * fields, and the run time does it again, since handlers may change the coefficients. */
#ifndef COMMON_AFFINE_H
#define COMMON_AFFINE_H

#include "common/recurrence.h"

#include <stddef.h>

enum { MR_MOST_AFFINE_CELLS = 64, MR_MOST_AFFINE_COLUMNS = 320 };

typedef struct {
    int32_t place; /* in the state */
    MrAlgebra algebra;
    uint32_t modulus; /* as in MrField */
    MrScalar base;    /* its value in the state at which the map was measured */
    uint64_t sources; /* of a real: a bit for itself, and for each cell that ever reaches it */
} MrAffineCell;

/* It starts as all zeros. */
typedef struct {
    int32_t count;
    MrAffineCell cells[MR_MOST_AFFINE_CELLS];
    int32_t column_count; /* one for each cell, or for each bit of a cell of bits */
    double *matrices;     /* the caller's, of mr_affine_length: for 1, 2, 4 ... firings */
    int32_t squared;      /* how many of them have been computed */
} MrAffineMap;

/* Fires once, on the same input each time. Returns false after a fault. */
typedef bool MrUpdate(void *context, MrScalar *state);

/* Adds the field's cells, or returns false if they would be too many. */
bool mr_affine_add(MrAffineMap *map, MrField field);
size_t mr_affine_length(const MrAffineMap *map);
/* `trial` is room for a copy of the state. Fails if a firing faults or gives no finite number. */
bool mr_affine_measure(MrAffineMap *map, const MrScalar *state, MrScalar *trial, int32_t length,
                       MrUpdate *update, void *context);

/* Takes cells that no input reaches so many firings on. */
void mr_affine_jump(MrAffineMap *map, int64_t firings, MrScalar *state);
/* So many firings led from `start` to `end`. This makes `end` what they give from `wanted`. */
void mr_affine_correct(MrAffineMap *map, int64_t firings, const MrScalar *start,
                       const MrScalar *wanted, MrScalar *end);

/* Of the real cells. */
typedef struct {
    int64_t firings;   /* after which a state is lost in rounding; 0 if that takes millions */
    double noise_gain; /* by which the roundings of all those firings exceed that of one */
} MrFading;

MrFading mr_affine_fading(MrAffineMap *map);

#endif
