/* FFTs as code. Forward passes leave the frequencies in digit-reversed order, and inverse passes
 * take them so, which spares a convolution any sorting. */
#ifndef IR_LINEAR_FOURIER_H
#define IR_LINEAR_FOURIER_H

#include "ir/code/code.h"

#include <complex.h>

enum { IR_LARGEST_RADIX = 8 };

typedef struct {
    const IrExpression *real, *imaginary;
} IrComplex;

/* The radix of the pass that splits transforms of so many points. The first is the largest. */
int32_t ir_fourier_radix(int32_t points, int32_t span);
/* Where the forward passes leave a frequency. */
int32_t ir_fourier_place(int32_t points, int32_t frequency);

/* A pass's twiddle factors; NULL for the last pass, which has none. */
const IrVariable *ir_fourier_twiddles(Arena *arena, IrType type, int32_t span, int32_t radix);

/* The twiddle factors of the butterfly with that number in its transform. */
typedef struct {
    const IrVariable *table;
    const IrExpression *number;
    int32_t radix;
    bool is_inverse;
} IrTwiddles;

/* Applies a leg's factor: after a forward butterfly, or before an inverse one. */
IrComplex ir_fourier_twiddle(Arena *arena, IrBlock *output, IrComplex value, IrTwiddles twiddles,
                             int32_t leg);
/* Appends a butterfly, and replaces the values by its results. */
void ir_fourier_butterfly(Arena *arena, IrBlock *output, IrComplex *values, int32_t radix,
                          bool is_inverse);

/* Computes a DFT at compile time, in natural order and with positive exponents. */
void ir_fourier_transform(double complex *values, int32_t points);

#endif
