/* A vector holds a difference of two states, with an entry for each cell. A matrix is a list of
 * such columns, and a last one for the constant term. Only cells of one algebra and width weigh
 * each other. */
#include "common/affine.h"

#include <math.h>
#include <string.h>

enum { MATRICES = 32 };
enum { SLOWEST_FADING = 22, SLOWEST_WIDE_FADING = 30 }; /* log2 of firings */

static const double large_float = 0x1p60;

static int columns_of(const MrAffineCell *cell) {
    return cell->algebra != MR_BITS ? 1 : cell->is_wide ? 64 : 32;
}

bool mr_affine_add(MrAffineMap *map, MrField field) {
    const int32_t words = 1 + field.is_wide;
    const int32_t count = field.length / words;
    MrAffineCell cell = {field.first, field.is_wide, field.algebra, .modulus = field.modulus};
    const int64_t columns = map->column_count + (int64_t)count * columns_of(&cell);
    if (count > MR_MOST_AFFINE_CELLS - map->count || columns > MR_MOST_AFFINE_COLUMNS)
        return false;
    for (int32_t i = 0; i < count; i++, cell.place += words)
        map->cells[map->count++] = cell;
    map->column_count = (int32_t)columns;
    return true;
}

static size_t matrix_length(const MrAffineMap *map) {
    return (size_t)(map->column_count + 1) * map->count;
}

size_t mr_affine_length(const MrAffineMap *map) {
    return MATRICES * matrix_length(map);
}

__extension__ typedef unsigned __int128 Product;

static uint64_t reduced(const MrAffineCell *cell, Product value) {
    return cell->modulus   ? (uint64_t)(value % cell->modulus)
           : cell->is_wide ? (uint64_t)value
                           : (uint32_t)value;
}

static MrEntry difference(const MrAffineCell *cell, MrNumber a, MrNumber b) {
    if (cell->algebra == MR_REALS)
        return (MrEntry){cell->is_wide ? a.d - b.d : (double)a.f - b.f};
    if (cell->algebra == MR_BITS)
        return (MrEntry){.whole = (uint64_t)(a.l ^ b.l)};
    const Product least = (Product)(uint64_t)a.l + cell->modulus;
    return (MrEntry){.whole = reduced(cell, least - reduced(cell, (uint64_t)b.l))};
}

static MrEntry one_in(const MrAffineCell *cell) {
    return cell->algebra == MR_REALS ? (MrEntry){1} : (MrEntry){.whole = 1};
}

static bool is_zero(const MrAffineCell *cell, MrEntry entry) {
    return cell->algebra == MR_REALS ? entry.real == 0 : entry.whole == 0;
}

/* sum + factor * term, in the cell's arithmetic. */
static MrEntry add_product(const MrAffineCell *cell, MrEntry sum, MrEntry factor, MrEntry term) {
    if (cell->algebra == MR_REALS)
        return (MrEntry){sum.real + factor.real * term.real};
    if (cell->algebra == MR_BITS)
        return (MrEntry){.whole = sum.whole ^ term.whole};
    return (MrEntry){.whole = reduced(cell, sum.whole + (Product)factor.whole * term.whole)};
}

static MrNumber moved(const MrAffineCell *cell, MrNumber value, MrEntry distance) {
    if (cell->algebra != MR_REALS)
        return (MrNumber){.l = (int64_t)add_product(cell, (MrEntry){.whole = (uint64_t)value.l},
                                                    one_in(cell), distance)
                                   .whole};
    const MrNumberType type = cell->is_wide ? MR_TYPE_DOUBLE : MR_TYPE_FLOAT;
    return distance.real == 0 ? value
                              : mr_number_of(type, mr_number_value(type, value) + distance.real);
}

/* The factor is 1 if it is NULL. */
static void add_column(const MrAffineMap *map, MrEntry *sum, const MrEntry *factor,
                       const MrEntry *column) {
    for (int32_t row = 0; row < map->count; row++) {
        const MrAffineCell *cell = &map->cells[row];
        if (!is_zero(cell, column[row]))
            sum[row] = add_product(cell, sum[row], factor ? *factor : one_in(cell), column[row]);
    }
}

static void multiply(const MrAffineMap *map, const MrEntry *matrix, MrEntry *vector,
                     bool adds_constant) {
    MrEntry product[MR_MOST_AFFINE_CELLS];
    memset(product, 0, sizeof *product * map->count);
    for (int32_t i = 0; i < map->count; i++) {
        if (map->cells[i].algebra == MR_BITS)
            for (uint64_t bits = vector[i].whole; bits; bits &= bits - 1)
                add_column(map, product, NULL, matrix + (size_t)__builtin_ctzll(bits) * map->count);
        else if (!is_zero(&map->cells[i], vector[i]))
            add_column(map, product, &vector[i], matrix);
        matrix += (size_t)columns_of(&map->cells[i]) * map->count;
    }
    if (adds_constant)
        add_column(map, product, NULL, matrix);
    /* Arithmetic on denormal doubles is slow, and no normal state could show them. */
    for (int32_t i = 0; i < map->count; i++) {
        const MrAffineCell *cell = &map->cells[i];
        const bool vanishes = cell->algebra == MR_REALS &&
                              fabs(product[i].real) < (cell->is_wide ? 0x1p-1000 : 0x1p-400);
        vector[i] = vanishes ? (MrEntry){0} : product[i];
    }
}

/* For 2^exponent firings. */
static const MrEntry *matrix_of(MrAffineMap *map, int exponent) {
    const size_t length = matrix_length(map);
    for (; map->squared <= exponent; map->squared++) {
        MrEntry *next = map->matrices + map->squared * length;
        memcpy(next, next - length, sizeof *next * length);
        for (int32_t column = 0; column <= map->column_count; column++)
            multiply(map, next - length, next + (size_t)column * map->count,
                     column == map->column_count);
    }
    return map->matrices + exponent * length;
}

static void advance(MrAffineMap *map, int64_t firings, MrEntry *vector, bool adds_constant) {
    for (int exponent = 0; firings >> exponent; exponent++)
        if (firings >> exponent & 1)
            multiply(map, matrix_of(map, exponent), vector, adds_constant);
}

void mr_affine_jump(MrAffineMap *map, int64_t firings, MrScalar *state) {
    const MrAffineCell *cells = map->cells;
    MrEntry vector[MR_MOST_AFFINE_CELLS] = {{0}};
    for (int32_t i = 0; i < map->count; i++)
        vector[i] = difference(&cells[i], mr_cell_value(&cells[i], state), cells[i].base);
    advance(map, map->count ? firings : 0, vector, true);
    for (int32_t i = 0; i < map->count; i++)
        mr_set_cell(&cells[i], state, moved(&cells[i], cells[i].base, vector[i]));
}

void mr_affine_correct(MrAffineMap *map, int64_t firings, const MrScalar *start,
                       const MrScalar *wanted, MrScalar *end) {
    const MrAffineCell *cells = map->cells;
    MrEntry vector[MR_MOST_AFFINE_CELLS] = {{0}};
    for (int32_t i = 0; i < map->count; i++) {
        const MrNumber from = mr_cell_value(&cells[i], start);
        const MrNumber to = mr_cell_value(&cells[i], wanted);
        vector[i] = to.l == from.l ? (MrEntry){0} : difference(&cells[i], to, from);
    }
    advance(map, map->count ? firings : 0, vector, false);
    for (int32_t i = 0; i < map->count; i++)
        mr_set_cell(&cells[i], end, moved(&cells[i], mr_cell_value(&cells[i], end), vector[i]));
}

typedef struct {
    MrAffineMap *map;
    const MrScalar *state;
    MrScalar *trial;
    int32_t length;
    MrUpdate *update;
    void *context;
    MrNumber next[MR_MOST_AFFINE_CELLS]; /* what a firing makes of the base */
} Probe;

/* Fires from the base, with one cell moved unless that is NULL. */
static bool fire(const Probe *probe, const MrAffineCell *cell, MrEntry distance) {
    memcpy(probe->trial, probe->state, sizeof *probe->trial * probe->length);
    for (int32_t i = 0; i < probe->map->count; i++)
        mr_set_cell(&probe->map->cells[i], probe->trial, probe->map->cells[i].base);
    if (cell)
        mr_set_cell(cell, probe->trial, moved(cell, cell->base, distance));
    return probe->update(probe->context, probe->trial);
}

/* A column stays 0 if no real state could differ in that way. A real cell is moved so far that
 * what the input adds is lost in rounding. */
static void measure_column(const Probe *probe, const MrAffineCell *cell, int bit, MrEntry *column) {
    const bool is_real = cell->algebra == MR_REALS;
    const double large = cell->is_wide ? 0x1p400 : large_float;
    if ((cell->algebra == MR_BITS && !(cell->modulus >> bit & 1)) ||
        !fire(probe, cell, is_real ? (MrEntry){large} : (MrEntry){.whole = UINT64_C(1) << bit}))
        return;
    for (int32_t row = 0; row < probe->map->count; row++) {
        const MrAffineCell *other = &probe->map->cells[row];
        if (other->algebra != cell->algebra || other->is_wide != cell->is_wide)
            continue;
        column[row] = difference(other, mr_cell_value(other, probe->trial), probe->next[row]);
        if (is_real)
            column[row].real /= large;
    }
}

/* Warshall's algorithm. */
static void find_sources(MrAffineMap *map) {
    MrAffineCell *cells = map->cells;
    const MrEntry *column = map->matrices;
    for (int32_t i = 0; i < map->count; i++)
        cells[i].sources = UINT64_C(1) << i;
    for (int32_t i = 0; i < map->count; i++) {
        for (int32_t row = 0; row < map->count && cells[i].algebra == MR_REALS; row++)
            cells[row].sources |= (uint64_t)(column[row].real != 0) << i;
        column += (size_t)columns_of(&cells[i]) * map->count;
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
        cell->base = cell->algebra == MR_REALS ? (MrNumber){0} : mr_cell_value(cell, state);
    if (!fire(&probe, NULL, (MrEntry){0}))
        return false;
    MrEntry *column = memset(map->matrices, 0, sizeof *column * matrix_length(map));
    MrEntry *constant = column + (size_t)map->column_count * map->count;
    for (int32_t i = 0; i < map->count; i++) {
        probe.next[i] = mr_cell_value(&map->cells[i], trial);
        constant[i] = difference(&map->cells[i], probe.next[i], map->cells[i].base);
    }
    for (const MrAffineCell *cell = map->cells; cell < map->cells + map->count; cell++)
        for (int bit = 0; bit < columns_of(cell); bit++, column += map->count)
            measure_column(&probe, cell, bit, column);
    map->squared = 1;
    find_sources(map);
    for (size_t i = 0; i < matrix_length(map); i++)
        if (map->cells[i % map->count].algebra == MR_REALS && !isfinite(map->matrices[i].real))
            return false;
    return true;
}

static bool is_float(const MrAffineCell *cell) {
    return cell->algebra == MR_REALS && !cell->is_wide;
}

/* The distances are spread over one binade, so their results round both ways. A weight that already
 * gives every result is exact, and stays. */
static void refine_column(const Probe *probe, const MrAffineCell *cell, MrEntry *column) {
    enum { DISTANCES = 251 };
    const MrAffineMap *map = probe->map;
    const MrEntry *constant = map->matrices + (size_t)map->column_count * map->count;
    double sums[MR_MOST_AFFINE_CELLS] = {0};
    bool is_rounded[MR_MOST_AFFINE_CELLS] = {0};
    double total = 0;
    for (int i = 0; i < DISTANCES; i++) {
        const double distance = (float)(large_float * (1 + (i + 0.5) / DISTANCES));
        if (!fire(probe, cell, (MrEntry){distance}))
            return;
        total += distance;
        for (int32_t row = 0; row < map->count; row++) {
            if (!is_float(&map->cells[row]))
                continue;
            const double change = mr_cell_real(&map->cells[row], probe->trial) - constant[row].real;
            sums[row] += change;
            is_rounded[row] |= (float)change != (float)(column[row].real * distance);
        }
    }
    for (int32_t row = 0; row < map->count; row++)
        if (is_rounded[row] && isfinite(sums[row]))
            column[row].real = sums[row] / total;
}

void mr_affine_refine(MrAffineMap *map, const MrScalar *state, MrScalar *trial, int32_t length,
                      MrUpdate *update, void *context) {
    const Probe probe = {map, state, trial, length, update, .context = context};
    MrEntry *column = map->matrices;
    for (const MrAffineCell *cell = map->cells; cell < map->cells + map->count; cell++) {
        if (is_float(cell))
            refine_column(&probe, cell, column);
        column += (size_t)columns_of(cell) * map->count;
    }
    map->squared = 1;
    find_sources(map);
}

/* The greatest sum of squares along a real cell's row. `excess` is the greatest ratio of such a sum
 * to what is lost in the rounding of its cell. */
static double squared_norm(const MrAffineMap *map, const MrEntry *matrix, double *excess) {
    double greatest = 0;
    *excess = 0;
    for (int32_t row = 0; row < map->count; row++) {
        double sum = 0;
        for (size_t i = row; i < (size_t)map->column_count * map->count; i += map->count)
            sum += map->cells[row].algebra == MR_REALS ? matrix[i].real * matrix[i].real : 0;
        sum = isnan(sum) ? INFINITY : sum;
        greatest = fmax(greatest, sum);
        *excess = fmax(*excess, sum * (map->cells[row].is_wide ? 0x1p110 : 0x1p52));
    }
    return greatest;
}

/* The matrix for 2^n firings stands for all those up to the next. */
MrFading mr_affine_fading(MrAffineMap *map) {
    /* Doubles can bear the roundings of many more firings. */
    int slowest = SLOWEST_WIDE_FADING;
    for (int32_t i = 0; i < map->count; i++)
        if (map->cells[i].algebra == MR_REALS && !map->cells[i].is_wide)
            slowest = SLOWEST_FADING;
    double power = 1;
    double before = INFINITY;
    for (int exponent = 0; exponent <= slowest && map->count; exponent++) {
        double excess = 0;
        power += ldexp(squared_norm(map, matrix_of(map, exponent), &excess), exponent);
        if (excess < 1) {
            /* Between the last two matrices, the decay is taken to be exponential. */
            const double part =
                excess > 0 && isfinite(before) ? log(before) / (log(before) - log(excess)) : 1;
            return (MrFading){(int64_t)ceil(ldexp(1 + part, exponent - 1)), sqrt(power)};
        }
        before = excess;
    }
    return (MrFading){.firings = !map->count};
}
