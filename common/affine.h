/* The affine map that one firing applies to some cells of a filter's state, and its powers. The map
 * is measured, by firing from states that differ in one place. The compiler does so to classify
 * fields, and the run time does it again, since handlers may change the coefficients. */
#ifndef COMMON_AFFINE_H
#define COMMON_AFFINE_H

#include "common/recurrence.h"

#include <stddef.h>

enum { MR_MOST_AFFINE_CELLS = 64, MR_MOST_AFFINE_COLUMNS = 320 };

/* One number of the state, be it wide or not. */
typedef struct {
    int32_t place; /* in the state */
    bool is_wide;
    MrAlgebra algebra;
    uint64_t modulus; /* as in MrField */
    MrNumber base;    /* its value in the state at which the map was measured */
    uint64_t sources; /* of a real: a bit for itself, and for each cell that ever reaches it */
} MrAffineCell;

static inline MrNumber mr_cell_value(const MrAffineCell *cell, const MrScalar *state) {
    return mr_load_number(state + cell->place, 1 + cell->is_wide);
}

static inline void mr_set_cell(const MrAffineCell *cell, MrScalar *state, MrNumber value) {
    mr_store_number(state + cell->place, 1 + cell->is_wide, value);
}

/* The value of a real cell. */
static inline double mr_cell_real(const MrAffineCell *cell, const MrScalar *state) {
    const MrNumber value = mr_cell_value(cell, state);
    return cell->is_wide ? value.d : value.f;
}

/* Below this, a real cell's rounding is no longer relative, and a fading value sticks. */
static inline double mr_cell_least_normal(const MrAffineCell *cell) {
    return cell->is_wide ? 0x1p-900 : 0x1p-100;
}

/* An entry of a vector or a matrix, in the arithmetic of its row's cell. */
typedef union {
    double real;
    uint64_t whole;
} MrEntry;

/* It starts as all zeros. */
typedef struct {
    int32_t count;
    MrAffineCell cells[MR_MOST_AFFINE_CELLS];
    int32_t column_count; /* one for each cell, or for each bit of a cell of bits */
    MrEntry *matrices;    /* the caller's, of mr_affine_length: for 1, 2, 4 ... firings */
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

/* One firing rounds a weight such as 1 - 1e-5 to a float, and a slow filter multiplies that error
 * by the length of its memory. This follows a measurement, with the same arguments, and averages
 * each such weight over many firings. */
void mr_affine_refine(MrAffineMap *map, const MrScalar *state, MrScalar *trial, int32_t length,
                      MrUpdate *update, void *context);

/* Takes cells that no input reaches so many firings on. */
void mr_affine_jump(MrAffineMap *map, int64_t firings, MrScalar *state);
/* So many firings led from `start` to `end`. This makes `end` what they give from `wanted`. */
void mr_affine_correct(MrAffineMap *map, int64_t firings, const MrScalar *start,
                       const MrScalar *wanted, MrScalar *end);

/* Of the real cells. */
typedef struct {
    int64_t firings;   /* after which a state is lost in rounding; 0 if that takes too many */
    double noise_gain; /* by which the roundings of all those firings exceed that of one */
} MrFading;

MrFading mr_affine_fading(MrAffineMap *map);

#endif
