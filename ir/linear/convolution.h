/* Writes a linear stream as overlap-save convolution, with its FFTs as ordinary loops. */
#ifndef IR_LINEAR_CONVOLUTION_H
#define IR_LINEAR_CONVOLUTION_H

#include "ir/linear/linear.h"

enum { IR_FEWEST_POINTS = 64, IR_MOST_POINTS = 1 << 16 };

/* A form as complex streams, the planes. A frame is one point of each plane. */
typedef struct {
    IrType type;
    int32_t pairing;         /* firings of the form in a frame */
    int32_t inputs, outputs; /* planes */
    int32_t taps;            /* frames in a window */
    int32_t run_length;      /* of the guard (see guard.h); 0 if the form cannot run by FFT */
    bool has_whole_row;
} IrPlanes;

IrPlanes ir_find_planes(const IrLinear *form);

typedef struct {
    int32_t points;              /* of each FFT */
    int32_t block;               /* firings of the form that one transform yields */
    int32_t run_length, retries; /* of its guard */
    bool is_shared;              /* work-items share each pass, which rules out retries */
} IrConvolution;

/* Gives one without retries, or of 0 points if that size does not suit the planes. */
IrConvolution ir_plan_convolution(IrPlanes planes, int32_t points);
IrSketch ir_sketch_convolution(IrPlanes planes, IrConvolution plan);

/* A filter that does `block` firings at once. Its window starts `behind` numbers earlier than the
 * form's. An FFT spreads every item over the whole block, so it zeroes what is not real input. */
IrFilter *ir_convolution_filter(Arena *arena, const char *name, const IrLinear *form,
                                IrConvolution plan, int32_t *behind);

#endif
