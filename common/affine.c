/* A vector holds a difference of two states, with a double for each cell, which is exact for ints.
 * A matrix is a list of such columns, and a last one for the constant term. */
#include "common/affine.h"

#include <math.h>
#include <string.h>

enum { BITS = 32, MATRICES = 32, SLOWEST_FADING = 22 /* log2 of firings */ };

/* A real cell is probed with this, so that what the input adds is lost in rounding. */
static const float large = 0x1p60F;

static int columns_of(MrAlgebra algebra) {
    return algebra == MR_BITS ? BITS : 1;
}

bool mr_affine_add(MrAffineMap *map, MrField field) {
    const int64_t columns = map->column_count + (int64_t)field.length * columns_of(field.algebra);
    if (field.length > MR_MOST_AFFINE_CELLS - map->count || columns > MR_MOST_AFFINE_COLUMNS)
        return false;
    for (int32_t i = 0; i < field.length; i++)
        map->cells[map->count++] =
            (MrAffineCell){field.first + i, field.algebra, .modulus = field.modulus};
    map->column_count = (int32_t)columns;
    return true;
}

static size_t matrix_length(const MrAffineMap *map) {
    return (size_t)(map->column_count + 1) * map->count;
}

size_t mr_affine_length(const MrAffineMap *map) {
    return MATRICES * matrix_length(map);
}

static uint32_t reduced(const MrAffineCell *cell, uint64_t value) {
    return (uint32_t)(cell->modulus ? value % cell->modulus : value);
}

static double difference(const MrAffineCell *cell, MrScalar a, MrScalar b) {
    if (cell->algebra == MR_REALS)
        return (double)a.f - b.f;
    if (cell->algebra == MR_BITS)
        return (uint32_t)(a.i ^ b.i);
    return reduced(cell, (uint64_t)(uint32_t)a.i + cell->modulus - reduced(cell, (uint32_t)b.i));
}

/* sum + factor * term, in the cell's arithmetic. */
static double add_product(const MrAffineCell *cell, double sum, double factor, double term) {
    if (cell->algebra == MR_REALS)
        return sum + factor * term;
    if (cell->algebra == MR_BITS)
        return (uint32_t)sum ^ (uint32_t)term;
    return reduced(cell, (uint64_t)sum + (uint64_t)factor * (uint64_t)term);
}

static MrScalar moved(const MrAffineCell *cell, MrScalar value, double distance) {
    if (cell->algebra == MR_REALS)
        return distance == 0 ? value : (MrScalar){.f = (float)(value.f + distance)};
    return (MrScalar){.i = (int32_t)(uint32_t)add_product(cell, (uint32_t)value.i, 1, distance)};
}

static void add_column(const MrAffineMap *map, double *sum, double factor, const double *column) {
    for (int32_t row = 0; row < map->count && factor != 0; row++)
        if (column[row] != 0)
            sum[row] = add_product(&map->cells[row], sum[row], factor, column[row]);
}

static void multiply(const MrAffineMap *map, const double *matrix, double *vector,
                     bool adds_constant) {
    double product[MR_MOST_AFFINE_CELLS];
    memset(product, 0, sizeof *product * map->count);
    for (int32_t i = 0; i < map->count; i++) {
        if (map->cells[i].algebra != MR_BITS)
            add_column(map, product, vector[i], matrix);
        else
            for (uint32_t bits = (uint32_t)vector[i]; bits; bits &= bits - 1)
                add_column(map, product, 1, matrix + (size_t)__builtin_ctz(bits) * map->count);
        matrix += (size_t)columns_of(map->cells[i].algebra) * map->count;
    }
    add_column(map, product, adds_constant, matrix);
    /* Arithmetic on denormal doubles is slow, and no float could show them. */
    for (int32_t i = 0; i < map->count; i++)
        vector[i] = fabs(product[i]) < 0x1p-400 ? 0 : product[i];
}

/* For 2^exponent firings. */
static const double *matrix_of(MrAffineMap *map, int exponent) {
    const size_t length = matrix_length(map);
    for (; map->squared <= exponent; map->squared++) {
        double *next = map->matrices + map->squared * length;
        memcpy(next, next - length, sizeof *next * length);
        for (int32_t column = 0; column <= map->column_count; column++)
            multiply(map, next - length, next + (size_t)column * map->count,
                     column == map->column_count);
    }
    return map->matrices + exponent * length;
}

static void advance(MrAffineMap *map, int64_t firings, double *vector, bool adds_constant) {
    for (int exponent = 0; firings >> exponent; exponent++)
        if (firings >> exponent & 1)
            multiply(map, matrix_of(map, exponent), vector, adds_constant);
}

void mr_affine_jump(MrAffineMap *map, int64_t firings, MrScalar *state) {
    double vector[MR_MOST_AFFINE_CELLS];
    for (int32_t i = 0; i < map->count; i++)
        vector[i] = difference(&map->cells[i], state[map->cells[i].place], map->cells[i].base);
    advance(map, map->count ? firings : 0, vector, true);
    for (int32_t i = 0; i < map->count; i++)
        state[map->cells[i].place] = moved(&map->cells[i], map->cells[i].base, vector[i]);
}

void mr_affine_correct(MrAffineMap *map, int64_t firings, const MrScalar *start,
                       const MrScalar *wanted, MrScalar *end) {
    double vector[MR_MOST_AFFINE_CELLS];
    for (int32_t i = 0; i < map->count; i++) {
        const int32_t place = map->cells[i].place;
        vector[i] = wanted[place].i == start[place].i
                        ? 0
                        : difference(&map->cells[i], wanted[place], start[place]);
    }
    advance(map, map->count ? firings : 0, vector, false);
    for (int32_t i = 0; i < map->count; i++)
        end[map->cells[i].place] = moved(&map->cells[i], end[map->cells[i].place], vector[i]);
}

typedef struct {
    MrAffineMap *map;
    const MrScalar *state;
    MrScalar *trial;
    int32_t length;
    MrUpdate *update;
    void *context;
    MrScalar next[MR_MOST_AFFINE_CELLS]; /* what a firing makes of the base */
} Probe;

/* Fires from the base, with one cell moved unless that is NULL. */
static bool fire(const Probe *probe, const MrAffineCell *cell, double distance) {
    memcpy(probe->trial, probe->state, sizeof *probe->trial * probe->length);
    for (int32_t i = 0; i < probe->map->count; i++)
        probe->trial[probe->map->cells[i].place] = probe->map->cells[i].base;
    if (cell)
        probe->trial[cell->place] = moved(cell, cell->base, distance);
    return probe->update(probe->context, probe->trial);
}

/* A column stays 0 if no real state could differ in that way. */
static void measure_column(const Probe *probe, const MrAffineCell *cell, int bit, double *column) {
    const bool is_real = cell->algebra == MR_REALS;
    if ((cell->algebra == MR_BITS && !(cell->modulus >> bit & 1)) ||
        !fire(probe, cell, is_real ? large : ldexp(1, bit)))
        return;
    for (int32_t row = 0; row < probe->map->count; row++) {
        const MrAffineCell *other = &probe->map->cells[row];
        if (other->algebra == cell->algebra)
            column[row] = difference(other, probe->trial[other->place], probe->next[row]) /
                          (is_real ? large : 1);
    }
}

/* Warshall's algorithm. */
static void find_sources(MrAffineMap *map) {
    MrAffineCell *cells = map->cells;
    const double *column = map->matrices;
    for (int32_t i = 0; i < map->count; i++)
        cells[i].sources = UINT64_C(1) << i;
    for (int32_t i = 0; i < map->count; i++) {
        for (int32_t row = 0; row < map->count && cells[i].algebra == MR_REALS; row++)
            cells[row].sources |= (uint64_t)(column[row] != 0) << i;
        column += (size_t)columns_of(cells[i].algebra) * map->count;
    }
    for (int32_t via = 0; via < map->count; via++)
        for (int32_t i = 0; i < map->count; i++)
            cells[i].sources |= cells[i].sources >> via & 1 ? cells[via].sources : 0;
}

bool mr_affine_measure(MrAffineMap *map, const MrScalar *state, MrScalar *trial, int32_t length,
                       MrUpdate *update, void *context) {
    if (!map->count)
        return true;
    Probe probe = {map, state, trial, length, update, .context = context};
    for (MrAffineCell *cell = map->cells; cell < map->cells + map->count; cell++)
        cell->base = cell->algebra == MR_REALS ? (MrScalar){0} : state[cell->place];
    if (!fire(&probe, NULL, 0))
        return false;
    double *column = memset(map->matrices, 0, sizeof *column * matrix_length(map));
    double *constant = column + (size_t)map->column_count * map->count;
    for (int32_t i = 0; i < map->count; i++) {
        probe.next[i] = trial[map->cells[i].place];
        constant[i] = difference(&map->cells[i], probe.next[i], map->cells[i].base);
    }
    for (const MrAffineCell *cell = map->cells; cell < map->cells + map->count; cell++)
        for (int bit = 0; bit < columns_of(cell->algebra); bit++, column += map->count)
            measure_column(&probe, cell, bit, column);
    map->squared = 1;
    find_sources(map);
    for (size_t i = 0; i < matrix_length(map); i++)
        if (!isfinite(map->matrices[i]))
            return false;
    return true;
}

/* The greatest sum of squares along a real cell's row. */
static double squared_norm(const MrAffineMap *map, const double *matrix) {
    double greatest = 0;
    for (int32_t row = 0; row < map->count; row++) {
        double sum = 0;
        for (size_t i = row; i < (size_t)map->column_count * map->count; i += map->count)
            sum += map->cells[row].algebra == MR_REALS ? matrix[i] * matrix[i] : 0;
        greatest = sum <= greatest ? greatest : isnan(sum) ? INFINITY : sum;
    }
    return greatest;
}

/* The matrix for 2^n firings stands for all those up to the next. */
MrFading mr_affine_fading(MrAffineMap *map) {
    double power = 1;
    for (int exponent = 0; exponent <= SLOWEST_FADING && map->count; exponent++) {
        const double norm = squared_norm(map, matrix_of(map, exponent));
        power += ldexp(norm, exponent);
        if (norm < 0x1p-52)
            return (MrFading){INT64_C(1) << exponent, sqrt(power)};
    }
    return (MrFading){.firings = !map->count};
}
