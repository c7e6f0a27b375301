/* Convolves blocks of real numbers by way of their spectra, in double precision.
 *
 * The spectrum of 2n numbers is the value of their polynomial at each of the n roots of z^n = i, in
 * an order of no interest. Multiplying spectra multiplies the polynomials modulo z^2n + 1, so only
 * the lower half of a product is disturbed by what wraps round. n is a power of 4, and at least 16.
 */
#ifndef RUNTIME_CONVOLVE_SPECTRA_H
#define RUNTIME_CONVOLVE_SPECTRA_H

#include "runtime/convolve/arena.h"

#include <stdint.h>

enum { MR_SHORTEST_SPECTRUM = 16 };

typedef struct MrSpectrum MrSpectrum;
/* The roots of unity that spectra of up to some size need. */
typedef struct MrRoots MrRoots;

MrRoots *mr_roots_create(MrArena *arena, int64_t size);
MrSpectrum *mr_spectrum_create(MrArena *arena, int64_t size);

/* Takes the lower and the upper `size` numbers. The upper may be NULL for zeros. */
void mr_spectrum_of(const MrRoots *roots, int64_t size, const double *lower, const double *upper,
                    MrSpectrum *spectrum);

/* Multiplies `count` pairs of spectra, at least one, which are listed one pair after another. Gives
 * the upper half of the sum of the products, times `size`. */
void mr_sum_products(const MrRoots *roots, int64_t size, const MrSpectrum *const *pairs,
                     int64_t count, MrSpectrum *scratch, double *upper);

#endif
