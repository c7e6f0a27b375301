/* The table by which a long linear filter describes itself to the run time, which can then fire it
 * by convolution in place of its code. */
#ifndef COMMON_LINEAR_H
#define COMMON_LINEAR_H

#include "common/flow.h"
#include "common/scalar.h"

/* One of the numbers that a firing pushes: a weighted sum, scaled, plus an offset. */
typedef struct {
    double scale, offset; /* each is 0 where there is none */
    bool divides;         /* by the scale, instead of multiplying */
    double unit;          /* a power of two of which the weights are small multiples, or 0 */
} MrLinearRow;

typedef struct {
    MrNumberType type;       /* float or double; the rates and `behind` count such numbers */
    MrRates rates;           /* of the window that is weighed */
    int32_t behind;          /* of that window, what the filter keeps of earlier firings' input */
    const MrScalar *weights; /* doubles: a window's worth for each row */
    const MrLinearRow *rows;
} MrLinear;

#endif
