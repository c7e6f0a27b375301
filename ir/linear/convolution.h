/* Writes a linear stream as overlap-save convolution, with its FFTs as ordinary loops. */
#ifndef IR_LINEAR_CONVOLUTION_H
#define IR_LINEAR_CONVOLUTION_H

#include "ir/linear/linear.h"

typedef struct {
    int32_t points;              /* of each FFT; 0 if none suits */
    int32_t block;               /* firings of the form that one transform yields */
    int32_t run_length, retries; /* of its guard (see guard.h) */
    double cost;                 /* of one of those firings, in the time of a multiply-add */
} IrConvolution;

/* Retries put the transform in a loop, which work-items cannot share. */
IrConvolution ir_plan_convolution(const IrLinear *form, bool may_retry);

/* A filter that does `block` firings at once. Its window starts `behind` numbers earlier than the
 * form's. An FFT spreads every item over the whole block, so it zeroes what is not real input. */
IrFilter *ir_convolution_filter(Arena *arena, const char *name, const IrLinear *form,
                                IrConvolution plan, int32_t *behind);

#endif
