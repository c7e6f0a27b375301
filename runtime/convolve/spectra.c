/* A pass splits a polynomial modulo z^n - r^4 into its remainders modulo z^(n/4) - r i^k, for k
 * from 0 to 3. These splits form a tree, in which node j has the children 4j + 1 to 4j + 4. All the
 * butterflies of a node share its root r. */
#include "runtime/convolve/spectra.h"

#include "common/processor.h"

#include <math.h>

/* Vectors only pass between functions that are inlined, so no calling convention is involved. */
#pragma GCC diagnostic ignored "-Wpsabi"
#define INLINE static inline __attribute__((always_inline))
#ifdef __x86_64__
#define WIDE __attribute__((target("avx2,fma")))
#else
#define WIDE
#endif

/* No result here has to match the evaluator's bit for bit. */
#ifdef __clang__
#pragma clang fp contract(fast)
#else
#pragma GCC optimize("fp-contract=fast")
#endif

enum {
    LANES = 4,
    CHUNK = 64, /* vectors of a spectrum that are worked on while they are in the first cache */
    PAIRS_AT_ONCE = 3,
};

typedef double Vector __attribute__((vector_size(LANES * sizeof(double)), aligned(8), may_alias));

/* A spectrum is an array of these. */
struct MrSpectrum {
    Vector real, imaginary;
};
typedef struct MrSpectrum Points;

struct MrRoots {
    int64_t count;
    double parts[]; /* the cosines of the nodes' roots, and then their sines */
};

MrRoots *mr_roots_create(MrArena *arena, int64_t size) {
    const int64_t count = size / 3;
    MrRoots *roots = mr_arena_take(arena, sizeof *roots + 2 * sizeof(double) * count);
    double *angles = roots->parts + count;
    roots->count = count;
    angles[0] = M_PI / 8;
    for (int64_t node = 1; node < count; node++)
        angles[node] = (angles[(node - 1) / 4] + (double)((node - 1) % 4) * M_PI_2) / 4;
    for (int64_t node = 0; node < count; node++)
        sincos(angles[node], &angles[node], &roots->parts[node]);
    return roots;
}

MrSpectrum *mr_spectrum_create(MrArena *arena, int64_t size) {
    return MR_ARENA_NEW(arena, Points, size / LANES);
}

INLINE Points multiply(Points a, Points b) {
    return (Points){a.real * b.real - a.imaginary * b.imaginary,
                    a.real * b.imaginary + a.imaginary * b.real};
}

INLINE Points add(Points a, Points b) {
    return (Points){a.real + b.real, a.imaginary + b.imaginary};
}

INLINE Points subtract(Points a, Points b) {
    return (Points){a.real - b.real, a.imaginary - b.imaginary};
}

/* The inverse butterfly takes the conjugates of the powers, and multiplies by 4. */
INLINE void butterfly(Points *restrict at, int64_t stride, const Points *restrict powers,
                      bool is_inverse) {
    const Points a = at[0];
    const Points b = is_inverse ? at[stride] : multiply(at[stride], powers[0]);
    const Points c = is_inverse ? at[2 * stride] : multiply(at[2 * stride], powers[1]);
    const Points d = is_inverse ? at[3 * stride] : multiply(at[3 * stride], powers[2]);
    const Points evens = add(a, c);
    const Points odds = add(b, d);
    const Points even_step = subtract(a, c);
    const Points odd_step = subtract(b, d);
    const Points left = {even_step.real - odd_step.imaginary, even_step.imaginary + odd_step.real};
    const Points right = {even_step.real + odd_step.imaginary, even_step.imaginary - odd_step.real};
    const Points opposite = subtract(evens, odds);
    at[0] = add(evens, odds);
    at[stride] = is_inverse ? multiply(right, powers[0]) : left;
    at[2 * stride] = is_inverse ? multiply(opposite, powers[1]) : opposite;
    at[3 * stride] = is_inverse ? multiply(left, powers[2]) : right;
}

INLINE void find_powers(Points root, bool is_inverse, Points *powers) {
    powers[0] = (Points){root.real, is_inverse ? -root.imaginary : root.imaginary};
    powers[1] = multiply(powers[0], powers[0]);
    powers[2] = multiply(powers[1], powers[0]);
}

/* The same root in every lane. */
INLINE Points root_at(const MrRoots *roots, const double *cosine) {
    return (Points){(Vector){0} + *cosine, (Vector){0} + cosine[roots->count]};
}

INLINE void transpose(Points *points) {
    const Points a = points[0];
    const Points b = points[1];
    const Points c = points[2];
    const Points d = points[3];
#pragma GCC unroll 4
    for (int i = 0; i < LANES; i++)
        points[i] = (Points){{a.real[i], b.real[i], c.real[i], d.real[i]},
                             {a.imaginary[i], b.imaginary[i], c.imaginary[i], d.imaginary[i]}};
}

/* The nodes that split `span` vectors each, for the vectors from `begin` to `end`. The first of all
 * such nodes is `first`. A node of one vector is a lane of a butterfly. */
INLINE void pass(const MrRoots *roots, Points *points, int64_t span, int64_t first, int64_t begin,
                 int64_t end, bool is_inverse) {
    const double *cosine = roots->parts + first + begin / span;
    Points powers[3];
    for (int64_t at = begin; span == 1 && at < end; at += LANES, cosine += LANES) {
        find_powers((Points){*(const Vector *)cosine, *(const Vector *)(cosine + roots->count)},
                    is_inverse, powers);
        if (!is_inverse)
            transpose(points + at);
        butterfly(points + at, 1, powers, is_inverse);
        if (is_inverse)
            transpose(points + at);
    }
    for (int64_t at = begin; span > 1 && at < end; at += span, cosine++) {
        find_powers(root_at(roots, cosine), is_inverse, powers);
        for (int64_t i = 0; i < span / 4; i++)
            butterfly(points + at + i, span / 4, powers, is_inverse);
    }
}

/* Both directions go depth first, so that most passes find their points in a cache. */
INLINE void transform(const MrRoots *roots, int64_t size, const double *lower, const double *upper,
                      Points *points) {
    const int64_t count = size / LANES;
    const int64_t chunk = count < CHUNK ? count : CHUNK;
    /* The first pass takes its points straight from the numbers. */
    Points powers[3];
    find_powers(root_at(roots, roots->parts), false, powers);
    for (int64_t i = 0; i < count / 4; i++) {
        Points four[4];
#pragma GCC unroll 4
        for (int64_t k = 0, at = i; k < 4; k++, at += count / 4)
            four[k] = (Points){((const Vector *)lower)[at],
                               upper ? ((const Vector *)upper)[at] : (Vector){0}};
        butterfly(four, 1, powers, false);
#pragma GCC unroll 4
        for (int64_t k = 0; k < 4; k++)
            points[i + k * (count / 4)] = four[k];
    }
    for (int64_t at = 0; at < count; at += chunk)
        for (int64_t span = count / 4, first = 1; span > 0; span /= 4, first = 4 * first + 1)
            if ((at & (span - 1)) == 0)
                pass(roots, points, span, first, at, at + chunk, false);
}

/* The spectra are seldom in the nearer caches, and the processor fetches ahead only in a few long
 * streams. So this goes through whole spectra, a few pairs at a time. */
INLINE void multiply_pairs(const Points *const *pairs, int64_t pair_count, int64_t count,
                           Points *points) {
    for (int64_t done = 0; done < pair_count; done += PAIRS_AT_ONCE) {
        const Points *const *pair = pairs + 2 * done;
        for (int64_t i = 0; i < count; i++) {
            Points sum = multiply(pair[0][i], pair[1][i]);
#pragma GCC unroll 4
            for (int64_t j = 1; j < PAIRS_AT_ONCE; j++)
                if (done + j < pair_count)
                    sum = add(sum, multiply(pair[2 * j][i], pair[2 * j + 1][i]));
            points[i] = done ? add(points[i], sum) : sum;
        }
    }
}

INLINE void sum_products(const MrRoots *roots, int64_t size, const Points *const *pairs,
                         int64_t pair_count, Points *points, double *upper) {
    const int64_t count = size / LANES;
    const int64_t chunk = count < CHUNK ? count : CHUNK;
    multiply_pairs(pairs, pair_count, count, points);
    for (int64_t end = chunk; end <= count; end += chunk)
        for (int64_t span = 1, first = count / 3; span < count && (end & (span - 1)) == 0;
             span *= 4, first /= 4)
            pass(roots, points, span, first, end - (span > chunk ? span : chunk), end, true);
    /* The last pass gives only the parts that are wanted, straight to the numbers. */
    Points powers[3];
    find_powers(root_at(roots, roots->parts), true, powers);
    for (int64_t i = 0; i < count / 4; i++) {
        Points four[4];
#pragma GCC unroll 4
        for (int64_t k = 0; k < 4; k++)
            four[k] = points[i + k * (count / 4)];
        butterfly(four, 1, powers, true);
#pragma GCC unroll 4
        for (int64_t k = 0; k < 4; k++)
            ((Vector *)upper)[i + k * (count / 4)] = four[k].imaginary;
    }
}

WIDE static void transform_wide(const MrRoots *roots, int64_t size, const double *lower,
                                const double *upper, Points *points) {
    transform(roots, size, lower, upper, points);
}

WIDE static void sum_products_wide(const MrRoots *roots, int64_t size, const Points *const *pairs,
                                   int64_t count, Points *points, double *upper) {
    sum_products(roots, size, pairs, count, points, upper);
}

void mr_spectrum_of(const MrRoots *roots, int64_t size, const double *lower, const double *upper,
                    MrSpectrum *spectrum) {
    if (mr_processor_runs(8))
        transform_wide(roots, size, lower, upper, spectrum);
    else
        transform(roots, size, lower, upper, spectrum);
}

void mr_sum_products(const MrRoots *roots, int64_t size, const MrSpectrum *const *pairs,
                     int64_t count, MrSpectrum *scratch, double *upper) {
    if (mr_processor_runs(8))
        sum_products_wide(roots, size, pairs, count, scratch, upper);
    else
        sum_products(roots, size, pairs, count, scratch, upper);
}
